"""The tables of `compare`: the coefficients that are to be shown, under their labels, and what each model is."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from regcli.analysis import confint, summary
from regcli.analysis.labels import Labels
from regcli.analysis.shown import shown_names
from regcli.analysis.table import ResultTable, stacked
from regcli.model.fit import Fit, FitWithRows
from regcli.notes import Notes

_USUAL_STARS = (0.05, 0.01, 0.001)


class Entry(NamedTuple):
    """One model of the table."""

    name: str
    fit: Fit
    intervals: ResultTable | None


class Choices(NamedTuple):
    keep: Sequence[str]
    drop: Sequence[str]
    labels: Sequence[str]
    stars: Sequence[float] | None
    """The p-values below which each further star is given, if they were chosen."""
    exponentiate: bool
    level: float | None
    """That of the intervals, if they are wanted."""
    method: str | None

    @property
    def thresholds(self) -> Sequence[float]:
        return _USUAL_STARS if self.stars is None else self.stars

    def stars_for(self, p_value: float | None) -> str:
        return "" if p_value is None else "*" * sum(p_value < threshold for threshold in self.thresholds)

    def entry(self, name: str, fit: Fit, fitted: FitWithRows | None, notes: Notes) -> Entry:
        if self.level is None:
            return Entry(name, fit, None)
        bounds = confint.bounds(fit, fitted, self.method, self.level, notes)
        return Entry(name, fit, confint.intervals(fit, bounds, self.exponentiate))


@dataclass(frozen=True)
class Comparison:
    entries: Sequence[Entry]
    choices: Choices
    shown: frozenset[str]
    labels: Labels

    @classmethod
    def for_each(cls, groups: Sequence[Sequence[Entry]], choices: Choices) -> list[Comparison]:
        """A name need only be in one of the groups, since each has its own levels."""
        designs = [entry.fit.design for entries in groups for entry in entries]
        shown, labels = frozenset(shown_names(designs, choices.keep, choices.drop)), Labels.of(choices.labels, designs)
        return [cls(entries, choices, shown, labels) for entries in groups]

    @property
    def fits(self) -> list[Fit]:
        return [entry.fit for entry in self.entries]

    def as_shown(self, fit: Fit, table: ResultTable) -> ResultTable:
        """From a table that has a row for each coefficient, led by its name."""
        rows = zip(self.labels.coefficients(fit.design), table.rows, strict=True)
        return ResultTable(table.columns, [(label, *rest) for label, (name, *rest) in rows if name in self.shown])

    def coefficients_of(self, entry: Entry) -> ResultTable:
        table = summary.coefficients(entry.fit, self.choices.exponentiate)
        columns = {name: table.column(name) for name in table.columns}
        if entry.intervals:
            columns |= {name: entry.intervals.column(name) for name in ("conf_low", "conf_high")}
        if self.choices.stars:
            columns["stars"] = list(map(self.choices.stars_for, columns["p_value"]))
        return self.as_shown(entry.fit, ResultTable.of(columns))

    def coefficients(self) -> ResultTable:
        return stacked(["model"], (([entry.name], self.coefficients_of(entry)) for entry in self.entries))

    def models(self) -> ResultTable:
        table = stacked(["model"], (([entry.name], summary.model(entry.fit)) for entry in self.entries))
        rows: list[Sequence[object]] = []
        for row, fit in zip(table.rows, self.fits, strict=True):
            absorbed = " + ".join(self.labels(effect.label) for effect in fit.formula.absorbed) or None
            rows.append((*row, self.labels(fit.formula.response.text), fit.family.name, fit.family.link.name, absorbed))
        return ResultTable([*table.columns, "response", "family", "link", "absorbed"], rows)
