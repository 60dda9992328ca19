"""Analysis of variance or deviance: the terms of one model, or a sequence of nested models."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from itertools import pairwise
from typing import Any

import numpy as np

from regcli.analysis.table import ResultTable
from regcli.data.chunk import Chunk
from regcli.design.design import OFFSET, Design
from regcli.errors import UsageError
from regcli.model.fit import Fit, Fitted
from regcli.model.frame import Evaluator
from regcli.model.irls import Iterate, iterate
from regcli.model.regression import least_squares
from regcli.notes import Notes
from regcli.numeric.arrays import Floats
from regcli.numeric.distributions import f_p_value, ratio
from regcli.numeric.matrix import Matrix


@dataclass
class Anova:
    table: ResultTable
    models: Sequence[Fitted]
    kind: int | None
    """1 or 2 for the terms of one model, None for several models."""


def _test(fit: Fit, gain: float, df: int) -> tuple[float | None, float | None]:
    """The statistic and p-value of a fall in deviance or residual sum of squares."""
    if not df:
        return None, None
    statistic = ratio(max(gain, 0) / df, fit.dispersion)
    return statistic * (df if math.isinf(fit.df_test) else 1), f_p_value(statistic, df, fit.df_test)


def _wald_gain(fit: Fit, tested: Sequence[int], beyond: Sequence[int]) -> float:
    """With a robust covariance: what `tested` adds to the Wald statistic of `beyond`, in units of deviance."""

    def chi_squared(columns: Sequence[int]) -> float:
        known = [column for column in columns if fit.is_estimated[column]]
        return len(known) * fit.wald(np.eye(fit.design.width)[known], np.zeros(len(known))) if known else 0.0

    return (chi_squared([*tested, *beyond]) - chi_squared(beyond)) * fit.dispersion


class _Submodels:
    """The deviance and rank of the model on some of its columns."""

    def __init__(self, fitted: Fitted) -> None:
        self.fitted = fitted
        self._known = {tuple(range(fitted.fit.design.width)): (fitted.fit.deviance, fitted.solution.rank)}

    def deviance(self, columns: Sequence[int]) -> tuple[float, int]:
        key, fit = tuple(sorted(columns)), self.fitted.fit
        if key not in self._known:
            assert fit.family
            refit = iterate(Iterate(fit.design, fit.family), self.fitted.frame.data, np.array(key, np.intp))
            self._known[key] = refit.deviance, refit.solution.rank
        return self._known[key]

    def gain(self, before: list[int], added: range) -> tuple[float, int]:
        if problem := self.fitted.problem:
            # Summing the added columns' own shares avoids subtracting two large sums of squares.
            is_sequential = (
                len(before) == added.start and before == sorted(before) and max(before, default=-1) < added.start
            )
            solution = self.fitted.solution if is_sequential else problem.solve(np.array([*before, *added], np.intp))
            return float(solution.explained[added].sum()), int((~np.isnan(solution.coefficients[added])).sum())
        (without, rank_without), (with_it, rank) = self.deviance(before), self.deviance([*before, *added])
        return max(without - with_it, 0.0), rank - rank_without


def _later_columns(design: Design, index: int, kind: int) -> list[int]:
    """The columns that a term's test leaves aside: later terms, or for type 2 those that contain it."""
    terms = design.formula.main.terms
    others = (
        range(index + 1, len(terms)) if kind == 1 else (i for i, t in enumerate(terms) if set(terms[index]) < set(t))
    )
    return [column for other in others for column in design.term_columns[other]]


def of_terms(fitted: Fitted, kind: int) -> Anova:
    fit, design, submodels = fitted.fit, fitted.fit.design, _Submodels(fitted)
    rows: list[Sequence[Any]] = []
    df_left, deviance_left = fit.statistics.get("df_null", 0), fit.statistics.get("null_deviance", 0.0)
    if fit.family and kind == 1:
        rows.append(("NULL", None, None, df_left, deviance_left, None, None))
    for index, (label, columns) in enumerate(zip(design.formula.main.labels, design.term_columns, strict=True)):
        aside = _later_columns(design, index, kind)
        before = sorted(set(range(design.width)) - {*aside, *columns})
        gain, df = submodels.gain(before, columns)
        test = _test(fit, _wald_gain(fit, columns, aside) if fit.vcov_label else gain, df)
        if fit.family and kind == 1:
            df_left, deviance_left = df_left - df, submodels.deviance([*before, *columns])[0]
            rows.append((label, df, gain, df_left, deviance_left, *test))
        elif fit.family:
            # car tests type 2 by chi-squared even where the dispersion is estimated.
            statistic = (test[0] or 0) * (1 if math.isinf(fit.df_test) else df)
            rows.append((label, df, gain, *((statistic, f_p_value(statistic / df, df, math.inf)) if df else test)))
        elif df or kind == 2:
            rows.append((label, df, gain, gain / df if df else None, *test))
    if fit.family:
        middle = ["df_residual", "residual_deviance"] * (kind == 1)
        return Anova(ResultTable(["term", "df", "deviance", *middle, "statistic", "p_value"], rows), [fitted], kind)
    rows.append(("Residuals", fit.statistics["df_residual"], fit.statistics["rss"], fit.dispersion, None, None))
    return Anova(ResultTable(["term", "df", "sum_sq", "mean_sq", "statistic", "p_value"], rows), [fitted], kind)


_Encoder = tuple[Evaluator, Design]


def _span_rows(small: _Encoder, large: _Encoder, mix: Floats, chunk: Chunk) -> tuple[Matrix, None]:
    inner, outer = (evaluator.evaluate(chunk)[0] for evaluator, _ in (small, large))
    offsets = [np.zeros(len(rows)) if OFFSET not in rows.columns else rows.numbers(OFFSET) for rows in (inner, outer)]
    return large[1].matrix(outer).beside(small[1].matrix(inner).dot(mix) + offsets[0] - offsets[1]), None


def _is_nested(small: Fitted, large: Fitted) -> bool:
    """Whether the larger model can reproduce an arbitrary mix of the smaller one's columns."""
    inner, outer = small.fit.design, large.fit.design
    same_offsets = [node.text for node in inner.formula.main.offsets] == [
        node.text for node in outer.formula.main.offsets
    ]
    if same_offsets and set(inner.names) <= set(outer.names):
        return True
    sizes = np.nan_to_num(np.linalg.norm(small.solution.unscaled.root, axis=1))
    mix = np.random.default_rng(0).uniform(1, 2, inner.width) * sizes
    rows = partial(_span_rows, (small.evaluator, inner), (large.evaluator, outer), mix)
    solution = least_squares(small.frame.table.data, rows, outer.formula.main.intercept).solve()
    return solution.rss <= 1e-12 * max(solution.explained.sum(), 1)


def _robust_step(largest: Fit, small: Fit, large: Fit) -> float:
    names = largest.design.names
    if not set(small.design.names) <= set(large.design.names) <= set(names):
        raise UsageError("with --vcov, each model's coefficients must be among those of the next larger one")
    beyond = [index for index, name in enumerate(names) if name not in large.design.names]
    tested = [index for index, name in enumerate(names) if name not in small.design.names and index not in beyond]
    return _wald_gain(largest, tested, beyond)


def of_models(models: Sequence[Fitted], notes: Notes) -> Anova:
    def df_residual(model: Fitted) -> int:
        return int(model.fit.statistics["df_residual"])

    largest = min(models, key=df_residual).fit
    formulas = [model.fit.design.formula.text for model in models]
    rows: list[Sequence[Any]] = [(formulas[0], df_residual(models[0]), models[0].fit.deviance, *[None] * 4)]
    for number, (first, second) in enumerate(pairwise(models), 1):
        df, fall = df_residual(first) - df_residual(second), first.fit.deviance - second.fit.deviance
        small, large = (first, second) if df >= 0 else (second, first)
        if _is_nested(small, large):
            gain = _robust_step(largest, small.fit, large.fit) if largest.vcov_label else fall * np.sign(df)
            test = _test(largest, float(gain), abs(df))
        else:
            notes.warn(
                f"models {number} and {number + 1} are not nested, so no test applies; regcli compare gives their AIC"
            )
            test = (None, None)
        rows.append((formulas[number], df_residual(second), second.fit.deviance, df, fall, *test))
    sizes = ("residual_deviance", "df", "deviance") if largest.family else ("rss", "df", "sum_sq")
    return Anova(ResultTable(["model", "df_residual", *sizes, "statistic", "p_value"], rows), models, None)
