"""What the rows of a fit looked like, so that new rows can be held against them."""

from __future__ import annotations

from collections.abc import Callable, Sequence, Set
from dataclasses import dataclass, field
from functools import partial

import numpy as np

from regcli.data.chunk import Factor
from regcli.data.factors import Levels
from regcli.design.design import NUMERIC
from regcli.engine.dataset import Dataset, add_each
from regcli.model.counts import counts_of, dispersion
from regcli.model.estimators.estimator import Ability
from regcli.model.fit import Fit, FitWithRows, RowFit
from regcli.model.frame import Frame
from regcli.model.rows import ModelRows
from regcli.model.smearing import Smearing, smearing
from regcli.numeric.arrays import Floats, Mask
from regcli.numeric.distributions import t_critical
from regcli.numeric.matrix import Covariance
from regcli.numeric.moments import Moments

COVERAGE_LEVEL = 0.95
# Scores are capped so that one wild row cannot pass for a shift, whatever the errors' tails.
_CAP = 3.0
_MOST_LEVELS_KEPT = 50
_OVERDISPERSION_ALPHA = 0.01


@dataclass(frozen=True)
class Range:
    min: float
    max: float
    mean: float
    sd: float

    def excludes(self, values: Floats) -> Mask:
        return (values < self.min) | (values > self.max)

    def score(self, values: Floats) -> Floats:
        values = values[np.isfinite(values)]
        return np.clip((values - self.mean) / (self.sd or 1e-9 * abs(self.mean) or 1e-300), -_CAP, _CAP)


@dataclass(frozen=True)
class Score:
    """The distribution of a capped score over some rows."""

    rows: float
    mean: float
    sd: float
    skewness: float

    @classmethod
    def from_sums(cls, sums: Floats) -> Score:
        mean, square, cube = sums[1:] / sums[0]
        sd = np.sqrt(max(square - mean**2, 0.0))
        skewness = (cube - 3 * mean * square + 2 * mean**3) / sd**3 if sd > 1e-6 else 0.0
        return cls(*map(float, (sums[0], mean, sd, skewness)))


def power_sums(scores: Floats) -> Floats:
    return np.array([len(scores), scores.sum(), scores @ scores, (scores * scores) @ scores])


@dataclass
class Baseline:
    ranges: dict[str, Range] = field(default_factory=dict)
    """Of each predictor column of numbers or dates."""
    level_counts: dict[str, dict[str, int]] = field(default_factory=dict)
    """Of each other predictor column, its commonest levels."""
    lone_levels: int = 0
    """Levels that were seen once, which is about as often as a new one may be expected."""
    smearing: Smearing | None = None
    two_values: dict[str, tuple[float, float]] = field(default_factory=dict)
    """Of each numeric variable that has only two."""
    overdispersion: float = 1.0
    """How many times the variance is what the family assumes, where that is clearly more than once."""
    predictor_scores: dict[str, Score] = field(default_factory=dict)
    error_scores: dict[str, Score] = field(default_factory=dict)

    def suits(self, fit: Fit, numbers: Set[str], labels: Set[str]) -> bool:
        """Whether it can belong to a fit with these columns."""
        errors = {"bias", "size", "outside" if fit.has(Ability.PREDICTION_INTERVAL) else "slope"}
        return (
            self.predictor_scores.keys() <= self.ranges.keys() <= numbers
            and self.level_counts.keys() <= labels
            and self.error_scores.keys() in (set(), errors)
            and all(score.rows >= 1 for score in (*self.error_scores.values(), *self.predictor_scores.values()))
        )


def describe_inputs(frame: Frame) -> Baseline:
    names = [name for name in frame.design.formula.predictor_columns if name in frame.table.readings]

    def summarise(chunk: ModelRows) -> list[Levels | Moments]:
        columns = map(chunk.with_weight().input, names)
        return [Levels.of(column) if isinstance(column, Factor) else Moments.of(column) for column in columns]

    baseline = Baseline()
    for name, summary in zip(names, frame.data.fold(summarise, add_each), strict=True):
        if isinstance(summary, Levels):
            baseline.level_counts[name] = dict(summary.counts.most_common(_MOST_LEVELS_KEPT))
            baseline.lone_levels += sum(count == 1 for count in summary.counts.values())
        elif summary.count:
            baseline.ranges[name] = Range(
                summary.low, summary.high, summary.mean, summary.sd if summary.count > 1 else 0.0
            )
    return baseline


def _few_values(labels: Sequence[str], rows: ModelRows) -> list[set[float]]:
    """For each variable, all its values if they are at most two, and otherwise three of them."""
    found = []
    for values in map(rows.with_weight().numbers, labels):
        few: set[float] = set()
        while len(values) and len(few) < 3:
            few.add(float(values[0]))
            values = values[values != values[0]]
        found.append(few)
    return found


def two_values(data: Dataset[ModelRows], labels: Sequence[str]) -> dict[str, tuple[float, float]]:
    """Of those numeric variables that have only two."""

    def merged(first: list[set[float]], second: list[set[float]]) -> list[set[float]]:
        return [a if len(a) > 2 else a | b for a, b in zip(first, second, strict=True)]

    found = zip(labels, data.fold(partial(_few_values, labels), merged), strict=True)
    return {label: (min(values), max(values)) for label, values in found if len(values) == 2}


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


def error_scores(fit: Fit, chunk: ModelRows, eta: Floats, relative_variance: Floats) -> dict[str, Floats]:
    """Scores of each row's error, whose variance is `relative_variance` times that of the noise."""
    family = fit.family
    y, weights, mu = chunk.response, chunk.weights_or_ones, family.link.mean(eta)
    is_usable = (weights > 0) & (relative_variance > 1e-8)
    scale = np.sqrt(weights / (max(fit.dispersion, 1e-24 * (1 + np.abs(mu).max(initial=0) ** 2)) * relative_variance))
    standardised = ((y - mu) * scale / np.sqrt(family.variance(mu)))[is_usable]
    size = (np.sqrt(np.maximum(family.unit_deviance(y, mu), 0)) * scale)[is_usable]
    scores = {"bias": np.clip(standardised, -_CAP, _CAP), "size": np.sqrt(np.minimum(size, _CAP))}
    if fit.has(Ability.PREDICTION_INTERVAL):
        is_outside = size > t_critical(COVERAGE_LEVEL, fit.statistics.df_residual)
        return scores | {"outside": is_outside.astype(np.float64)}
    # The linear predictor at the fit's mean row parts high predictions from low ones.
    side = np.sign(eta - fit.linear.coefficients[0] * fit.design.intercept)
    return scores | {"slope": scores["bias"] * side[is_usable]}


def _score_sums(
    fit: Fit, residuals: Callable[[ModelRows], RowFit], unscaled: Covariance, ranges: dict[str, Range], chunk: ModelRows
) -> list[dict[str, Floats]]:
    chunk = chunk.with_weight()
    rows = residuals(chunk)
    errors = error_scores(fit, chunk, rows.predictor, 1 - rows.weights * rows.matrix.variances(unscaled))
    predictors = {name: span.score(chunk.input_numbers(name)) for name, span in ranges.items()}
    return [{name: power_sums(values) for name, values in scores.items()} for scores in (predictors, errors)]


def add_by_name(first: dict[str, Floats], second: dict[str, Floats]) -> dict[str, Floats]:
    return {name: sums + second[name] for name, sums in first.items()}


def full_baseline(fitted: FitWithRows) -> Baseline:
    baseline = describe_inputs(fitted.frame)
    readable = readable_baseline(fitted)
    baseline.two_values, baseline.overdispersion = readable.two_values, readable.overdispersion
    baseline.smearing = smearing(fitted)
    summarise = partial(_score_sums, fitted.fit, fitted.on_rows, fitted.solution.unscaled, baseline.ranges)
    sums = fitted.frame.data.fold(summarise, lambda a, b: list(map(add_by_name, a, b)))
    baseline.predictor_scores, baseline.error_scores = (
        {name: Score.from_sums(values) for name, values in part.items() if values[0] and np.isfinite(values).all()}
        for part in sums
    )
    return baseline
