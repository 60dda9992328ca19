"""Standard errors that allow for any dependence among the rows of a cluster, in one way or in several."""

from __future__ import annotations

import math
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from itertools import combinations
from typing import TYPE_CHECKING, Self

import numpy as np

from regcli import limits
from regcli.data.factors import places_among_distinct
from regcli.engine.numbering import Grouping, groupings
from regcli.errors import DataError, UsageError
from regcli.model.covariances.vcov import Sandwich, Scores, Vcov
from regcli.model.rows import ModelRows
from regcli.notes import listed
from regcli.numeric.arrays import Floats, Integers
from regcli.numeric.matrix import Covariance, symmetric_root

if TYPE_CHECKING:
    from regcli.model.absorbed.levels import EffectLevels

FEW_CLUSTERS = 10
_NEARLY_ALL = 0.9
_CLIPPED = "the covariance clustered in several ways had negative eigenvalues, which are set to zero"


def _owners(levels: EffectLevels, clusters: Grouping, key: str, rows: ModelRows) -> tuple[Integers, Integers] | None:
    """The levels that occur, and the one cluster of each. None if any has several."""
    (present, places), codes = places_among_distinct(levels.codes(rows)), clusters.codes([rows.key(key)])
    owners = np.empty(len(present), np.int32)
    owners[places] = codes
    return (present, owners) if (owners[places] == codes).all() else None


def _is_nested(scores: Scores, levels: EffectLevels, clusters: Grouping, key: str) -> bool:
    if any(node.text == key for node in levels.effect.keys):
        return True
    if len(levels) < len(clusters):
        return False
    owners = np.full(len(levels), -1, np.int32)
    for found in scores.data.map(partial(_owners, levels, clusters, key)):
        if found is None or ((owners[found[0]] != found[1]) & (owners[found[0]] >= 0)).any():
            return False
        owners[found[0]] = found[1]
    return True


def _clipped(scores: Scores, meat: Floats) -> Covariance:
    """As in fixest, the eigenvalues are those of the covariance of the coefficients as they are reported."""
    bread, shift = scores.bread.unshifted_root(), scores.bread.shift
    values, vectors = np.linalg.eigh(bread @ meat @ bread.T)
    root = (vectors * np.sqrt(np.maximum(values, 0)))[:, -len(meat) :]
    root[:1] += shift @ root
    return Covariance(shift, root)


@dataclass(frozen=True)
class Clustered(Vcov):
    keys: tuple[str, ...]

    spellings = "cluster:COLUMN, cluster:A,B"
    allows_for_dependence = True

    @classmethod
    def parse(cls, name: str, argument: str | None) -> Self | None:
        # A comma between backticks is part of a name.
        parts = (argument or "").split("`")
        marked = "".join(part if index % 2 else part.replace(",", "\0") for index, part in enumerate(parts))
        keys = tuple(dict.fromkeys(key.strip() for key in marked.split("\0")))
        if name == "cluster" and len(keys) > limits.CLUSTER_WAYS:
            raise UsageError(f"--vcov can cluster in at most {limits.CLUSTER_WAYS} ways")
        return cls(keys) if name == "cluster" and all(keys) else None

    @property
    def text(self) -> str:
        return "cluster:" + ",".join(f"`{key}`" if "," in key else key for key in self.keys)

    @property
    def columns(self) -> tuple[str, ...]:
        return self.keys

    @property
    def cluster(self) -> str | None:
        return self.keys[0] if len(self.keys) == 1 else None

    def _doubts(self, counts: list[int], rows: int) -> Iterator[str]:
        for key, count in zip(self.keys, counts, strict=True):
            if count < 2:
                raise DataError(f"{key} has one value in the rows used; clustering needs at least two")
            if count < FEW_CLUSTERS:
                yield f"{key} has only {count} clusters, so the standard errors are unreliable and often too small"
            elif count > _NEARLY_ALL * rows:
                yield f"nearly all clusters of {key} are single rows, so clustering by it allows for no dependence"

    def sandwich(self, scores: Scores) -> Sandwich:
        ways = [each for size in range(len(self.keys)) for each in combinations(self.keys, size + 1)]
        columns = [ModelRows.key_columns(way) for way in ways]
        found = groupings(scores.data, columns)
        single = dict(zip(self.keys, found, strict=False))
        counts = list(map(len, single.values()))
        warnings, least = list(self._doubts(counts, scores.observations)), min(counts)
        nested = frozenset(
            levels.effect.name
            for levels in scores.absorbed
            if any(_is_nested(scores, levels, clusters, key) for key, clusters in single.items())
        )
        scale = math.sqrt(least / (least - 1) * scores.cluster_correction(nested))
        roots = [
            np.transpose(np.linalg.qr(scores.totals(grouping, own), mode="r")) * scale
            for grouping, own in zip(found, columns, strict=True)
        ]
        covariance = scores.between_bread(roots[0])
        if len(ways) > 1 and len(roots[0]):
            # Rows that share two clusters are counted twice, and so on.
            signs = (1 if len(way) % 2 else -1 for way in ways)
            meat = np.sum([sign * root @ root.T for sign, root in zip(signs, roots, strict=True)], axis=0)
            values = np.linalg.eigvalsh(meat)
            covariance = scores.between_bread(symmetric_root(meat))
            if values[0] < -1e-12 * values[-1]:
                covariance, warnings = _clipped(scores, meat), [*warnings, _CLIPPED]
        df_test = math.inf if math.isinf(scores.df_test) else least - 1
        label = f"clustered by {listed(self.keys)} ({listed(f'{count:,}' for count in counts)} clusters)"
        return Sandwich(covariance, df_test, label, tuple(warnings))
