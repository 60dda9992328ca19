"""One pass over new rows that gathers all that `check` judges."""

from __future__ import annotations

from collections import Counter
from dataclasses import dataclass, field, replace

import numpy as np

from regcli.analysis.new_rows import evaluate_new, linear_predictor
from regcli.data.cells import Reading
from regcli.data.chunk import Chunk, Factor
from regcli.data.factors import Levels
from regcli.data.source import Source
from regcli.design.design import numbers_per_row
from regcli.design.values import as_column
from regcli.model.baseline import add_by_name, error_scores, power_sums
from regcli.model.regression import weights_of
from regcli.model.response import RESPONSE, WEIGHTS, as_numbers
from regcli.model.saved import Model, Models
from regcli.model.selection import condition
from regcli.model.spec import Spec
from regcli.notes import Notes, listed
from regcli.numeric.arrays import Floats
from regcli.numeric.families import GAUSSIAN


@dataclass
class Scored:
    counts: Counter[str]
    """Rows in all, lost, with an unseen level, outside the fitted range, and scored."""
    lost_by_column: Counter[str]
    unseen: Counter[str]
    predictor_scores: dict[str, Floats]
    predictor_sums: dict[str, Floats]
    levels: dict[str, Levels]
    error_scores: dict[str, Floats] = field(default_factory=dict)
    error_sums: dict[str, Floats] = field(default_factory=dict)

    def __add__(self, other: Scored) -> Scored:
        return Scored(
            self.counts + other.counts,
            self.lost_by_column + other.lost_by_column,
            self.unseen + other.unseen,
            add_by_name(self.predictor_scores, other.predictor_scores),
            add_by_name(self.predictor_sums, other.predictor_sums),
            {name: levels + other.levels[name] for name, levels in self.levels.items()},
            add_by_name(self.error_scores, other.error_scores),
            add_by_name(self.error_sums, other.error_sums),
        )


def columns_to_score(models: Models, source: Source, notes: Notes) -> tuple[Spec, dict[str, Reading], bool]:
    """The model as it applies to this data, the columns to read, and whether the response is among them."""
    spec, uses = models.spec, models.inputs()
    outcome = models.columns(spec.formula.response.names)
    has_response = all(map(source.has, outcome))
    if has_response:
        uses |= outcome | models.columns(spec.weights.names if spec.weights else ())
    else:
        lacking = listed(name for name in outcome if not source.has(name))
        notes.note(f"{source.label} has no column {lacking}, so only the inputs are checked")
    models.require(uses, source)
    if spec.subset and all(map(source.has, choosing := models.columns(spec.subset.names))):
        notes.note(f"as in the fit, only rows where {spec.subset.text} are checked")
        return spec, uses | choosing, has_response
    return replace(spec, subset=None), uses, has_response


@dataclass(frozen=True)
class Scorer:
    spec: Spec
    model: Model
    has_response: bool

    def __call__(self, chunk: Chunk) -> Scored:
        spec, (fit, baseline) = self.spec, self.model
        scope = fit.design.scope
        if spec.subset:
            chunk = chunk.take(np.flatnonzero(condition(spec.subset, replace(scope, centres={}), chunk) == 1))
        new = evaluate_new(fit.design, chunk)
        if self.has_response:
            response = scope.per_row(spec.formula.response, chunk)
            column = new.variables.columns[RESPONSE] = as_column(response)
            new.gaps.examine(spec.formula.response, column, chunk)
            if fit.design.outcomes and isinstance(column, Factor):
                new.unseen[RESPONSE] = column.lookup(
                    [level not in fit.design.outcomes for level in column.levels], False
                )
            if spec.weights:
                new.variables.columns[WEIGHTS] = numbers_per_row(scope, spec.weights, chunk)
                new.gaps.examine(spec.weights, new.variables.columns[WEIGHTS], chunk)
        unseen: Counter[str] = Counter()
        for label, rows in new.unseen.items():
            name = spec.formula.response.text if label == RESPONSE else label
            unseen.update(
                {f"{name} = {level}": n for level, n in Levels.of(new.variables.factor(label)[rows]).counts.items()}
            )
        lost = {name: int(rows.sum()) for name, rows in new.gaps.missing.items()}
        lost |= {node.text: int(rows.sum()) for node, rows in new.gaps.invalid}
        usable, is_outside = new.usable(), np.zeros(len(chunk), bool)
        inputs = chunk.take(usable)
        for name, span in baseline.ranges.items():
            is_outside |= span.excludes(chunk.numbers(name))
        masks = {"lost": new.has_gap(), "unseen": new.has_unseen(), "outside": is_outside}
        scored = Scored(
            Counter(
                {"rows": len(chunk), "scored": len(inputs)} | {name: int(rows.sum()) for name, rows in masks.items()}
            ),
            Counter(lost),
            unseen,
            {name: power_sums(span.score(inputs.numbers(name))) for name, span in baseline.ranges.items()},
            {name: np.nansum(inputs.numbers(name), keepdims=True) for name in baseline.ranges},
            {name: Levels.of(inputs.factor(name)) for name in baseline.level_counts},
        )
        if self.has_response:
            text, outcomes = spec.formula.response.text, fit.design.outcomes
            self._add_errors(as_numbers(new.variables.take(usable), text, spec.family, outcomes), scored)
        return scored

    def _add_errors(self, rows: Chunk, scored: Scored) -> None:
        fit = self.model.fit
        family = fit.family or GAUSSIAN
        y, weights = rows.numbers(RESPONSE), weights_of(rows)
        eta, variance = linear_predictor(fit, rows, with_variance=True)
        mu = family.link.mean(eta)
        # How many standard deviations of the noise one unit of the predictor is.
        scale = np.nan_to_num(
            np.abs(family.link.slope(eta, mu)) * np.sqrt(weights / (fit.dispersion * family.variance(mu))), posinf=0
        )
        relative_variance = 1 + variance * scale**2
        scores = error_scores(fit, rows, eta, relative_variance)
        scored.error_scores = {name: power_sums(values) for name, values in scores.items()}
        matrix = fit.design.matrix(rows).shifted(fit.covariance.shift).scale(scale / np.sqrt(relative_variance))
        scored.error_sums = {
            "totals": np.array([weights.sum(), weights @ y, weights @ mu, weights @ (y - mu) ** 2]),
            "deviance": weights @ family.unit_deviance(y, mu),
            "direction": matrix.group_sums(np.zeros(len(rows), np.intp), 1)[0],
        }
