"""How predictions of a 0/1 response order its rows: the ROC curve, the area under it, and calibration."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial

import numpy as np

from regcli.data.chunk import Chunk
from regcli.engine.dataset import Dataset
from regcli.engine.ordering import sorted_by
from regcli.model.rows import ModelRows
from regcli.numeric.arrays import Floats
from regcli.numeric.distributions import ratio

_SCORE, _SUCCESSES, _FAILURES = "score", "successes", "failures"
# Equal rows can get predictions that differ in the last bits, and must still tie.
_BITS_COMPARED = 40
_CURVE_STEPS, _CALIBRATION_BINS = 1000, 10


@dataclass(frozen=True)
class Ranking:
    auc: float
    curve: Floats
    """The shares of the failures and of the successes that lie above each of some thresholds."""
    calibration: Floats
    """The mean prediction and the mean outcome of bins with about the same weight."""


def _tallied(column: str, rows: ModelRows) -> tuple[Chunk, Floats]:
    """A row for each distinct prediction, so that ties do not crowd the sort; and the weights of both outcomes."""
    mantissas, exponents = np.frexp(rows.derived(column))
    rounded = np.ldexp(np.round(np.ldexp(mantissas, _BITS_COMPARED)), exponents - _BITS_COMPARED)
    scores, places = np.unique(rounded, return_inverse=True)
    shares = (rows.response, 1 - rows.response)
    successes, failures = (np.bincount(places, rows.weights_or_ones * each).astype(np.float64) for each in shares)
    tally = Chunk({_SCORE: scores, _SUCCESSES: successes, _FAILURES: failures}, range(len(scores)))
    return tally, np.array([successes.sum(), failures.sum()])


def _as_array(chunk: Chunk) -> Floats:
    return np.array([chunk.numbers(name) for name in (_SCORE, _SUCCESSES, _FAILURES)])


def _steps(tallies: Dataset[Chunk]) -> Iterator[Floats]:
    """Each distinct prediction once and in rising order, with its successes and failures."""
    waiting = np.empty((3, 0))
    for block in sorted_by(tallies, _SCORE).map(_as_array):
        block = np.hstack([waiting, block])
        starts = np.flatnonzero(np.append(True, block[0, 1:] != block[0, :-1]))
        merged = np.vstack([block[0, starts], np.add.reduceat(block[1:], starts, axis=1)])
        # The last may go on in the next chunk.
        waiting = merged[:, -1:]
        yield merged[:, :-1]
    yield waiting


def ranking(data: Dataset[ModelRows], column: str) -> Ranking:
    """A share counts as so many successes and failures, and a tie as half a pair in the right order."""
    tallies, totals = data.transform(partial(_tallied, column))
    below, pairs_in_order = np.zeros((2, 1)), 0.0
    corners, bins = [below], np.zeros((3, _CALIBRATION_BINS))
    for scores, successes, failures in _steps(tallies):
        through = below + np.cumsum([successes, failures], axis=1)
        pairs_in_order += float(successes @ (through[1] - failures / 2))
        weights, reached = successes + failures, np.hstack([below, through]).sum(axis=0) / totals.sum()
        corners.append(through[:, np.diff(np.floor(reached * _CURVE_STEPS)) > 0])
        middles = (reached[:-1] + reached[1:]) / 2
        places = np.minimum(middles * _CALIBRATION_BINS, _CALIBRATION_BINS - 1).astype(np.intp)
        bins += [np.bincount(places, each, _CALIBRATION_BINS) for each in (weights, weights * scores, successes)]
        below = np.hstack([below, through])[:, -1:]
    curve = 1 - np.hstack([*corners, below]) / totals[:, None]
    bins = bins[:, bins[0] > 0]
    return Ranking(ratio(pairs_in_order, totals.prod()), curve[::-1], bins[1:] / bins[0])
