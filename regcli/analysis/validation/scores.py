"""The result of `validate`: each model's measures, and its gap to the best."""

from __future__ import annotations

import math
from dataclasses import dataclass
from functools import cached_property

from regcli.analysis.table import Cell, ResultTable
from regcli.analysis.validation.gaps import Gap, gaps_to
from regcli.analysis.validation.held_out import HeldOut
from regcli.analysis.validation.measures import ABSOLUTE, SQUARED, Measures, measure
from regcli.analysis.validation.predictions import FIT, column_name
from regcli.analysis.validation.ranking import Ranking, ranking
from regcli.model.logarithm import logarithm
from regcli.notes import Notes

ALPHA = 0.05
BEST, WORSE, WITHIN_NOISE, UNKNOWN = "best", "worse", "within noise", "cannot tell"
# Models that are the same but for rounding keep their order, whatever the chunks.
_TIE = 1e-9


@dataclass
class Validation:
    held: HeldOut
    measures: Measures
    best: int
    gaps: list[Gap | None]
    """In the units of `criterion`. The best model has none."""

    @property
    def criterion(self) -> str:
        name = self.measures.losses.criterion
        return "rmse" if name == SQUARED else name

    @property
    def subject(self) -> str:
        """What the errors are of."""
        first = self.held.candidates[0]
        response = first.frame.spec.formula.response
        logged = logarithm(response)
        return logged.of.quantity.text if logged and first.is_unlogged else response.text

    @cached_property
    def rankings(self) -> list[Ranking]:
        """Empty unless the response is 0 or 1."""
        candidates = self.held.candidates if self.measures.losses.is_binary else ()
        return [ranking(self.held.data, column_name(candidate.index, FIT)) for candidate in candidates]

    def verdict(self, model: int) -> str:
        gap = self.gaps[model]
        if not math.isfinite(self.measures.means[self.best][self.measures.losses.criterion]):
            return UNKNOWN
        if gap is None:
            return BEST
        if gap.p_value < ALPHA or math.isinf(gap.size):
            return WORSE
        return UNKNOWN if math.isnan(gap.p_value) and gap.size else WITHIN_NOISE

    def _record(self, model: int) -> dict[str, Cell]:
        means, gap = dict(self.measures.means[model]), self.gaps[model]
        squared = means.pop(SQUARED)
        return {
            "model": self.held.candidates[model].label,
            "n": self.held.data.rows,
            "rmse": math.sqrt(squared),
            "mae": means.pop(ABSOLUTE),
            "r_squared": 1 - squared / self.measures.variance if self.measures.variance else math.nan,
            **means,
            **({"auc": self.rankings[model].auc} if self.rankings else {}),
            "criterion": self.criterion,
            "gap": gap.size if gap else 0.0,
            "gap_std_error": gap.std_error if gap else None,
            "p_value": gap.p_value if gap else None,
            "verdict": self.verdict(model),
        }

    def table(self) -> ResultTable:
        records = [self._record(model) for model in range(len(self.gaps))]
        return ResultTable(list(records[0]), [list(record.values()) for record in records])


def _in_rmse(gap: Gap, least: float) -> Gap:
    """From a gap in the mean squared error above `least`."""
    if math.isinf(gap.size):
        return gap
    both = math.sqrt(least) + math.sqrt(least + gap.size) or 1.0
    return gap._replace(size=gap.size / both, std_error=gap.std_error / both)


def validate(held: HeldOut, notes: Notes) -> Validation:
    measures = measure(held)
    criterion = measures.losses.criterion
    scores = [means[criterion] for means in measures.means]
    best = next((model for model, score in enumerate(scores) if score <= min(scores) * (1 + _TIE)), 0)
    for candidate, score in zip(held.candidates, scores, strict=True):
        if not math.isfinite(score):
            notes.warn(f"{candidate.label} predicts a mean that its family cannot have, so its loss is infinite")
    gaps = gaps_to(best, held, measures, notes)
    if criterion == SQUARED:
        gaps = [_in_rmse(gap, scores[best]) for gap in gaps]
    return Validation(held, measures, best, [None if model == best else gap for model, gap in enumerate(gaps)])
