"""What the rows of a fit looked like, so that new rows can be held against them."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import partial

import numpy as np

from regcli import limits
from regcli.data.chunk import Factor
from regcli.data.factors import Levels
from regcli.design.design import NUMERIC
from regcli.design.functions import traits
from regcli.design.lags import inputs_of
from regcli.engine.dataset import Dataset, add_each
from regcli.engine.quantiles import quantiles
from regcli.formula.parts import Formula
from regcli.formula.terms import indicator
from regcli.model.counts import counts_of, dispersion
from regcli.model.fit import FitWithRows
from regcli.model.frame import Frame
from regcli.model.rows import ModelRows
from regcli.model.selection import WEIGHTLESS
from regcli.model.smearing import Smearing, smearing
from regcli.numeric.arrays import Floats, Mask
from regcli.numeric.moments import Moments

# Scores are capped so that one far value cannot pass for a shift.
_CAP = 3.0
_MOST_LEVELS_KEPT, _FIRST_ROWS = 50, 20
_OVERDISPERSION_ALPHA = 0.01
_MEDIANS_AT_ONCE = 16


@dataclass(frozen=True)
class Range:
    min: float
    max: float
    mean: float
    sd: float

    def excludes(self, values: Floats) -> Mask:
        return (values < self.min) | (values > self.max)

    def standardised(self, values: Floats) -> Floats:
        return (values - self.mean) / (self.sd or 1e-9 * abs(self.mean) or 1e-30)

    def score(self, values: Floats) -> Floats:
        """Of the finite values."""
        return np.clip(
            self.standardised(values if math.isfinite(values.sum()) else values[np.isfinite(values)]), -_CAP, _CAP
        )


@dataclass
class Baseline:
    ranges: dict[str, Range] = field(default_factory=dict)
    """Of each predictor column of numbers or dates."""
    level_counts: dict[str, dict[str, int]] = field(default_factory=dict)
    """Of each other predictor column, its commonest levels."""
    medians: dict[str, float] = field(default_factory=dict)
    commonest: dict[str, float] = field(default_factory=dict)
    """Of each column of numbers that the model makes a factor of."""
    lone_levels: int = 0
    """Levels that were seen once, which is about as often as a new one may be expected.

    With absorbed effects, the rows of the levels that were left out.
    """
    smearing: Smearing | None = None
    two_values: dict[str, tuple[float, float]] = field(default_factory=dict)
    """Of each numeric variable that has only two."""
    overdispersion: float = 1.0
    """How many times the variance is what the family assumes, where that is clearly more than once."""


def input_names(frame: Frame) -> list[str]:
    """Constants such as pi are not columns."""
    return [name for name in frame.spec.inputs if name in frame.table.readings]


def describe_inputs(frame: Frame) -> Baseline:
    names = input_names(frame)

    def summarise(chunk: ModelRows) -> list[Levels | Moments]:
        columns = map(chunk.with_weight().input, names)
        return [Levels.of(column) if isinstance(column, Factor) else Moments.of(column) for column in columns]

    left_out = frame.account.unhelpful
    baseline = Baseline(lone_levels=left_out.total() - left_out[WEIGHTLESS])
    for name, summary in zip(names, frame.data.fold(summarise, add_each), strict=True):
        if isinstance(summary, Levels):
            baseline.level_counts[name] = dict(summary.counts.most_common(_MOST_LEVELS_KEPT))
            baseline.lone_levels += sum(count == 1 for count in summary.counts.values())
        elif summary.count:
            baseline.ranges[name] = Range(
                summary.low, summary.high, summary.mean, summary.sd if summary.count > 1 else 0.0
            )
    return baseline


def discrete_inputs(formula: Formula) -> set[str]:
    """Those whose every value the model makes a level."""
    nodes = (node for node in formula.variables.values() if any(traits(part).makes_levels for part in node.walk()))
    keys = (node for effect in formula.absorbed for node in effect.keys)
    factors = (call.factor if (call := indicator(node)) else node for node in nodes)
    return {each.name for node in (*factors, *keys) for each in inputs_of(node)}


def _value_counts(name: str, rows: ModelRows) -> Counter[float]:
    values, counts = np.unique(rows.input_numbers(name), return_counts=True)
    commonest = np.argsort(-counts)[: limits.DESIGN_COLUMNS]
    return Counter(dict(zip(values[commonest].tolist(), counts[commonest].tolist(), strict=True)))


def _only_inputs(names: Sequence[str], rows: ModelRows) -> ModelRows:
    return ModelRows({}, rows.rows).having(inputs={name: rows.input(name) for name in names})


def _medians(data: Dataset[ModelRows], names: Sequence[str]) -> dict[str, float]:
    medians = {}
    for start in range(0, len(names), _MEDIANS_AT_ONCE):
        some = names[start : start + _MEDIANS_AT_ONCE]
        # Each median takes passes of its own, and a pass loads every column that the rows have.
        narrow = data if len(some) == len(names) else data.derive(partial(_only_inputs, some))
        for name in some:
            medians[name] = float(quantiles(narrow, partial(ModelRows.input_numbers, name=name), [0.5])[0])
    return medians


def add_typical_values(baseline: Baseline, frame: Frame, with_medians: bool) -> None:
    data, discrete = frame.weighted_data(), discrete_inputs(frame.design.formula)
    if with_medians:
        baseline.medians = _medians(data, list(baseline.ranges))
    for name in baseline.ranges:
        if name in discrete:
            counts = data.fold(partial(_value_counts, name))
            baseline.commonest[name] = min(filter(math.isfinite, counts), key=lambda value: (-counts[value], value))


@dataclass(frozen=True)
class FewValues:
    """All the values of some numbers if they are at most two, and otherwise some more than two."""

    values: frozenset[float]

    @classmethod
    def of(cls, numbers: Floats) -> FewValues:
        # The first few rows nearly always settle it.
        few, rest = {value for value in numbers[:_FIRST_ROWS].tolist() if not math.isnan(value)}, numbers
        while len(few) < 3 and len(rest := rest[~np.isnan(rest) & ~np.isin(rest, list(few))]):
            few.add(float(rest[0]))
        return cls(frozenset(few))

    def __add__(self, other: FewValues) -> FewValues:
        return self if len(self.values) > 2 else FewValues(self.values | other.values)

    @property
    def pair(self) -> tuple[float, float] | None:
        return (min(self.values), max(self.values)) if len(self.values) == 2 else None


def two_values(data: Dataset[ModelRows], labels: Sequence[str]) -> dict[str, tuple[float, float]]:
    """Of those numeric variables that have only two."""
    found = data.fold(lambda rows: list(map(FewValues.of, map(rows.with_weight().numbers, labels))), add_each)
    return {label: few.pair for label, few in zip(labels, found, strict=True) if few.pair}


def readable_baseline(fitted: FitWithRows) -> Baseline:
    """With all that a reading in words needs."""
    numbers = [label for label, coding in fitted.fit.design.codings.items() if coding == NUMERIC]
    counts = counts_of(fitted)
    test = dispersion(fitted, counts) if counts else None
    is_overdispersed = test is not None and test.p_value < _OVERDISPERSION_ALPHA and test.ratio > 1
    return Baseline(
        two_values=two_values(fitted.frame.data, numbers),
        overdispersion=test.ratio if test and is_overdispersed else 1.0,
    )


def full_baseline(fitted: FitWithRows) -> Baseline:
    baseline = describe_inputs(fitted.frame)
    readable = readable_baseline(fitted)
    baseline.two_values, baseline.overdispersion = readable.two_values, readable.overdispersion
    baseline.smearing = smearing(fitted)
    add_typical_values(baseline, fitted.frame, with_medians=True)
    return baseline
