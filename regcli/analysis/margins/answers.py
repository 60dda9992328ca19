"""Average effects, adjusted means and the differences among them, each with what it is of."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import product

import numpy as np

from regcli import limits
from regcli.analysis.delta import Estimates
from regcli.analysis.margins.averages import Averaging, Quantity, check_count
from regcli.analysis.margins.balanced import balanced
from regcli.analysis.margins.focals import Focal
from regcli.analysis.margins.parts import Values, choices, scenarios
from regcli.analysis.table import ResultTable, free_name
from regcli.errors import DataError, UsageError
from regcli.notes import Notes
from regcli.numeric.arrays import Floats
from regcli.numeric.distributions import t_critical
from regcli.numeric.tukey import tukey_critical, tukey_p_value

SLOPE = "dY/dX"
WITH_BOUNDS = ("estimate", "conf_low", "conf_high")
_TESTS = ("statistic", "p_value")


@dataclass(frozen=True)
class Answers:
    headings: Sequence[str]
    labels: Sequence[Sequence[str]]
    """For each answer, a label under each heading."""
    figures: dict[str, Floats]
    estimates: Estimates

    def with_bounds(self) -> Floats:
        """A row for each answer: its estimate and its two bounds."""
        return np.array([self.figures[name] for name in WITH_BOUNDS]).T

    def table(self) -> ResultTable:
        names = list(self.figures)
        for heading in reversed(self.headings):
            names.insert(0, free_name(heading, names))
        rows = zip(self.labels, np.array(list(self.figures.values())).T.tolist(), strict=True)
        return ResultTable(names, [(*labels, *(None if math.isnan(x) else x for x in row)) for labels, row in rows])


def _places(averaging: Averaging, grid: Sequence[Values]) -> tuple[list[str], list[tuple[str, ...]]]:
    """The headings and the labels of each combination of the values and level of --over."""
    columns = [(values.part.name, values.labels) for values in grid]
    columns += [(averaging.over.name, averaging.over.labels)] if averaging.over else []
    check_count(math.prod(len(labels) for _, labels in columns))
    return [name for name, _ in columns], list(product(*(labels for _, labels in columns)))


def _wrapped(label: str) -> str:
    return f"({label})" if " - " in label or label.startswith("-") else label


def _difference(later: str, earlier: str) -> str:
    return f"{_wrapped(later)} - {_wrapped(earlier)}"


def effects(averaging: Averaging, focals: Sequence[Focal], at: Sequence[Values], level: float) -> Answers:
    headings, places = _places(averaging, at)
    check_count(len(places) * sum(len(focal.levels.labels) if focal.levels else 1 for focal in focals))
    # For each quantity under one scenario: its predictor, and the level that it is set to.
    asked = [(focal, choice) for focal in focals for choice in (choices(focal.levels) if focal.levels else [None])]
    quantities = [
        Quantity((*scenario, choice)) if choice else Quantity(scenario, focal)
        for scenario in scenarios(at)
        for focal, choice in asked
    ]
    found = averaging.estimates(quantities, for_differences=True)
    grid = np.arange(len(found.values)).reshape(-1, len(asked), averaging.groups)
    labels, later, earlier = list[Sequence[str]](), list[int](), list[int]()
    for index, (focal, choice) in enumerate(asked):
        if choice is None or choice.place:
            contrast = _difference(choice.label, choice.values.labels[0]) if choice else SLOPE
            labels += [(focal.name, contrast, *place) for place in places]
            later += grid[:, index].ravel().tolist()
            earlier += grid[:, index - choice.place].ravel().tolist() if choice else [-1] * len(places)
    # The place -1 is a zero, from which a slope is its own difference.
    padded = replace(found, values=np.append(found.values, 0), gradients=np.pad(found.gradients, ((0, 1), (0, 0))))
    estimates = padded.take(np.array(later, np.intp)).minus(padded.take(np.array(earlier, np.intp)))
    return Answers(["term", "contrast", *headings], labels, estimates.columns(level), estimates)


def available_effects(
    averaging: Averaging, focals: Sequence[Focal], at: Sequence[Values], level: float, notes: Notes
) -> Answers:
    """A predictor that has none, as sqrt(x) has no slope at 0, does not stop the others."""
    try:
        return effects(averaging, focals, at, level)
    except DataError:
        usable, faults = [], []
        for focal in focals:
            try:
                effects(averaging, [focal], at, level)
                usable.append(focal)
            except DataError as error:
                faults.append(f"no effect is given for {focal.name}: {error.message}")
        if not usable:
            raise
    for fault in faults:
        notes.warn(fault)
    return effects(averaging, usable, at, level)


def means(averaging: Averaging, grid: Sequence[Values], is_balanced: bool, level: float) -> Answers:
    headings, labels = _places(averaging, grid)
    if is_balanced:
        # As in emmeans, the mean and its interval are found on the link's scale and then mapped back.
        scale, linear = averaging.scale, balanced(averaging.fitted, averaging.focals, scenarios(grid))
        values, ends = scale.mean(linear.values), linear.columns(level)
        estimates = linear.mapped(values, scale.slope(linear.values, values))
        low, high = scale.interval(linear.values, ends["conf_low"], ends["conf_high"])
        figures = estimates.columns(level) | {"conf_low": low, "conf_high": high}
    else:
        estimates = averaging.estimates([Quantity(scenario) for scenario in scenarios(grid)])
        figures = estimates.columns(level)
    return Answers(headings, labels, {name: each for name, each in figures.items() if name not in _TESTS}, estimates)


def _holm(p_values: Floats) -> Floats:
    order = np.argsort(p_values)[: np.count_nonzero(~np.isnan(p_values))]
    adjusted = p_values.copy()
    adjusted[order] = np.minimum(np.maximum.accumulate(p_values[order] * np.arange(len(order), 0, -1)), 1)
    return adjusted


def pairwise(answers: Answers, compared: int, adjustment: str, level: float) -> Answers:
    """Among the combinations under the first `compared` headings. Those under the others are each a family apart."""
    names = list(dict.fromkeys(tuple(labels[:compared]) for labels in answers.labels))
    count, families = len(names), len(answers.labels) // len(names)
    if count < 2 or count * (count - 1) // 2 * families > limits.PAIRS:
        most = f"at least two means to compare, and at most {limits.PAIRS:,} pairs"
        raise UsageError(f"--pairwise needs {most}; there are {len(answers.labels):,} means")
    first, second = np.triu_indices(count, 1)
    later, earlier = ((each * families + np.arange(families)[:, None]).ravel() for each in (second, first))
    estimates = answers.estimates.take(later).minus(answers.estimates.take(earlier))
    figures, df = estimates.columns(level), estimates.parameters.df
    if adjustment != "none":
        if adjustment == "tukey":
            p_values = np.array([tukey_p_value(statistic, count, df) for statistic in figures["statistic"].tolist()])
            critical = tukey_critical(level, count, df)
        else:
            p_values = np.concatenate([_holm(family) for family in np.split(figures["p_value"], families)])
            critical = t_critical(1 - (1 - level) / len(first), df)
        centres, margins = figures["estimate"], critical * figures["std_error"]
        figures |= {"p_value": p_values, "conf_low": centres - margins, "conf_high": centres + margins}
    spelled = [", ".join(labels[:compared]) for labels in answers.labels]
    labels = [
        (_difference(spelled[b], spelled[a]), *answers.labels[b][compared:])
        for b, a in zip(later.tolist(), earlier.tolist(), strict=True)
    ]
    return Answers(["contrast", *answers.headings[compared:]], labels, figures, estimates)
