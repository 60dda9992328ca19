"""One pass over new rows that gathers all that `check` judges."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace

import numpy as np

from regcli.data.cells import Reading
from regcli.data.chunk import Chunk
from regcli.data.factors import Levels
from regcli.data.source import Source
from regcli.design.scope import Scope
from regcli.errors import FormulaError
from regcli.formula.syntax import LINE, Node, all_of, each_condition
from regcli.model.baseline import add_by_name, error_scores, power_sums
from regcli.model.evaluator import Role
from regcli.model.model_set import Model, ModelSet, made_up_rows, require_inputs
from regcli.model.new_rows import evaluate_new
from regcli.model.response import as_numbers
from regcli.model.rows import ModelRows
from regcli.model.selection import all_hold
from regcli.model.spec import Spec
from regcli.notes import Notes, listed
from regcli.numeric.arrays import Floats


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


def _applicable_conditions(models: ModelSet, source: Source, notes: Notes) -> Iterator[Node]:
    scope = next(iter(models.groups.values())).fit.evaluator.scopes.subset
    for node in (part for whole in models.spec.conditions for part in each_condition(whole)):
        columns = models.columns(node.names)
        if LINE in node.names:
            notes.note(f"{node.text} was about the lines of the fit's own file, and is not applied")
        elif lacking := [name for name in columns if not source.has(name)]:
            notes.note(f"{source.label} has no column {listed(lacking)}, so {node.text} is not applied")
        elif not _can_evaluate(node, scope, columns):
            notes.warn(f"the saved model lacks the constants of {node.text}, which is not applied; save it again")
        else:
            yield node


def _can_evaluate(node: Node, scope: Scope, columns: Mapping[str, Reading]) -> bool:
    try:
        scope.evaluate(node, made_up_rows(columns))
    except FormulaError:
        return False
    return True


def columns_to_score(models: ModelSet, source: Source, notes: Notes) -> tuple[Spec, dict[str, Reading], bool]:
    """The model as it applies to this data, the columns to read, and whether the response is among them."""
    spec, uses = models.spec, models.inputs()
    outcome = models.columns(spec.formula.response.names)
    has_response = all(map(source.has, outcome))
    if has_response:
        uses |= outcome | models.columns(spec.weights.names if spec.weights else ())
    else:
        lacking = listed(name for name in outcome if not source.has(name))
        notes.note(f"{source.label} has no column {lacking}, so only the inputs are checked")
    require_inputs(uses, source)
    conditions = tuple(_applicable_conditions(models, source, notes))
    if subset := all_of(conditions):
        notes.note(f"as in the fit, only rows where {subset.text} are checked")
        uses |= models.columns(subset.names)
    return replace(spec, conditions=conditions), uses, has_response


@dataclass(frozen=True)
class Scorer:
    spec: Spec
    model: Model
    has_response: bool

    def __call__(self, chunk: Chunk) -> Scored:
        spec, fit, baseline = self.spec, self.model.fit, self.model.baseline
        if spec.subset:
            chunk = chunk.where(all_hold(spec.conditions, fit.evaluator.scopes.subset, chunk) == 1)
        new = evaluate_new(fit, chunk, Role.RESPONSE | Role.WEIGHTS if self.has_response else Role.NONE)
        unseen: Counter[str] = Counter()
        for label, levels in new.unseen.items():
            unseen.update({f"{label} = {level}": count for level, count in Levels.of(levels).counts.items()})
        lost = {name: int(rows.sum()) for name, rows in new.gaps.missing.items()}
        lost |= {node.text: int(rows.sum()) for node, rows, _ in new.gaps.invalid}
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
            self._add_errors(as_numbers(new.rows.take(usable), text, spec.family, outcomes), scored)
        return scored

    def _add_errors(self, rows: ModelRows, scored: Scored) -> None:
        fit = self.model.fit
        family = fit.family
        y, weights = rows.response, rows.weights_or_ones
        eta, variance = fit.predictor(rows, with_variance=True)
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
