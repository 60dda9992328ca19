"""Analysis of variance or deviance: the terms of one model, or a sequence of nested models."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

from regcli.analysis.added_last import AddedLast, whitened
from regcli.analysis.table import ResultTable, stacked
from regcli.data.chunk import Chunk
from regcli.design.design import INTERCEPT, Design
from regcli.errors import DataError, UsageError
from regcli.model.estimators.estimator import Ability
from regcli.model.evaluator import Evaluator
from regcli.model.fit import Fit, FitWithRows, with_offset
from regcli.model.regression import least_squares
from regcli.model.rows import ModelRows
from regcli.notes import Notes, listed
from regcli.numeric.arrays import Floats
from regcli.numeric.distributions import f_p_value, ratio
from regcli.numeric.matrix import Matrix

# Well short of where a covariance counts as singular.
_WORST_WALD_CONDITION = 1e10


@dataclass
class Anova:
    table: ResultTable
    fit: Fit
    """The model, or the first of several."""
    kind: int | None
    """1, 2 or 3 for the terms of one model, None for several models."""


def _test(fit: Fit, gain: float, df: int) -> tuple[float | None, float | None]:
    """The statistic and p-value of a fall in deviance or residual sum of squares."""
    if not df:
        return None, None
    statistic = ratio(max(gain, 0) / df, fit.dispersion)
    return statistic * df if math.isinf(fit.df_test) else statistic, f_p_value(statistic, df, fit.df_test)


def _wald_gain(fit: Fit, tested: Sequence[int], beyond: Sequence[int]) -> float:
    """With a robust covariance: what `tested` adds to the Wald statistic of `beyond`, in units of the loss."""

    def chi_squared(columns: Sequence[int]) -> float:
        known = np.array([column for column in columns if fit.is_estimated[column]], np.intp)
        return len(known) * fit.wald_of_zeros(known) if len(known) else 0.0

    return (chi_squared([*tested, *beyond]) - chi_squared(beyond)) * fit.dispersion


def _wald_shares(fit: Fit) -> Floats | None:
    """The `_wald_gain` of each column beyond all later ones, found together. None if the covariance is singular."""
    last_first, shares = fit.slopes[::-1], np.zeros(fit.design.width)
    found = whitened(fit.coefficients[last_first], fit.covariance_root[last_first], _WORST_WALD_CONDITION)
    if found is None:
        return None
    shares[last_first] = found[0] ** 2 * fit.dispersion
    return shares


class _Submodels:
    """The loss and rank of the model on some of its columns."""

    def __init__(self, fitted: FitWithRows, notes: Notes) -> None:
        self.fitted, self._notes = fitted, notes
        self._known = {tuple(range(fitted.fit.design.width)): (fitted.fit.statistics.loss, fitted.solution.rank)}

    def loss(self, columns: Sequence[int]) -> tuple[float, int]:
        key = tuple(sorted(columns))
        if key not in self._known:
            refit = self.fitted.refit(columns=np.array(key, np.intp))
            if not refit.converged:
                self._notes.fall_short("a fit on some of the terms did not converge, so its deviance may be too large")
            self._known[key] = refit.loss, refit.solution.rank
        return self._known[key]

    @cached_property
    def _added_last(self) -> AddedLast:
        return AddedLast(self.fitted.problem, self.fitted.solution)

    def gain(self, before: list[int], added: range, aside: list[int]) -> tuple[float, int]:
        """The fall in the loss when some columns join others, and the rise in rank. `aside` are all the rest."""
        if self.fitted.fit.has(Ability.SUMS_OF_SQUARES):
            # Summing the added columns' own shares avoids subtracting two large sums of squares.
            solution = self.fitted.solution
            if before != list(range(added.start)):
                if found := self._added_last.gain(added, aside):
                    return found
                solution = self.fitted.refit(columns=np.array([*before, *added], np.intp)).solution
            return float(solution.explained[added].sum()), int((~np.isnan(solution.coefficients[added])).sum())
        (without, rank_without), (with_it, rank) = self.loss(before), self.loss([*before, *added])
        return max(without - with_it, 0.0), rank - rank_without


def _later_columns(design: Design, index: int, kind: int) -> list[int]:
    """The columns that a term's test leaves aside: later terms; for type 2 those that contain it; for 3 none."""
    if kind == 3:
        return []
    terms = design.formula.main.terms
    others = (
        range(index + 1, len(terms)) if kind == 1 else (i for i, t in enumerate(terms) if set(terms[index]) < set(t))
    )
    return [column for other in others for column in design.term_columns[other]]


class _TermTest(NamedTuple):
    term: str
    df: int
    gain: float
    statistic: float | None
    p_value: float | None
    columns: list[int]
    """Those of the model that has the term."""


def _term_tests(submodels: _Submodels, kind: int) -> Iterator[_TermTest]:
    fit = submodels.fitted.fit
    design, is_robust = fit.design, fit.spec.vcov.is_robust
    shares = _wald_shares(fit) if is_robust and kind == 1 else None
    for index, (label, columns) in enumerate(zip(fit.formula.main.labels, design.term_columns, strict=True)):
        aside = _later_columns(design, index, kind)
        before = sorted(set(range(design.width)) - {*aside, *columns})
        gain, df = submodels.gain(before, columns, aside)
        tested = gain
        if is_robust:
            tested = _wald_gain(fit, columns, aside) if shares is None else float(shares[columns].sum())
        yield _TermTest(label, df, gain, *_test(fit, tested, df), [*before, *columns])


def _intercept_test(fit: Fit) -> tuple[float | None, float | None]:
    return _test(fit, _wald_gain(fit, [0], []), 1)


def _variance_table(submodels: _Submodels, kind: int) -> ResultTable:
    fit = submodels.fitted.fit
    rows: list[Sequence[Any]] = [
        (test.term, test.df, test.gain, test.gain / test.df if test.df else None, test.statistic, test.p_value)
        for test in _term_tests(submodels, kind)
        if test.df or kind == 2
    ]
    if kind == 3 and fit.design.intercept:
        # The cross-products are centred, so the intercept cannot be solved for last.
        root = submodels.fitted.solution.unscaled.unshifted_root()[0]
        gain = float(fit.coefficients[0] ** 2 / (root @ root))
        rows.insert(0, (INTERCEPT, 1, gain, gain, *_intercept_test(fit)))
    rows.append(("Residuals", fit.statistics.df_residual, fit.statistics.loss, fit.dispersion, None, None))
    return ResultTable(["term", "df", "sum_sq", "mean_sq", "statistic", "p_value"], rows)


def _sequential_deviance_table(submodels: _Submodels) -> ResultTable:
    fit = submodels.fitted.fit
    df_left = fit.statistics.df_residual + len(fit.slopes)
    null_loss = submodels.loss([])[0] if fit.effects else fit.statistics.null_loss
    rows: list[Sequence[Any]] = [("NULL", None, None, df_left, null_loss, None, None)]
    for test in _term_tests(submodels, 1):
        df_left -= test.df
        left = submodels.loss(test.columns)[0]
        rows.append((test.term, test.df, test.gain, df_left, left, test.statistic, test.p_value))
    return ResultTable(["term", "df", "deviance", "df_residual", "residual_deviance", "statistic", "p_value"], rows)


def _marginal_deviance_table(submodels: _Submodels, kind: int) -> ResultTable:
    fit = submodels.fitted.fit
    rows: list[Sequence[Any]] = []
    # As in car, Wald tests take in the intercept and ratios of likelihoods do not.
    if kind == 3 and fit.design.intercept and fit.spec.vcov.is_robust:
        rows.append((INTERCEPT, 1, None, *_intercept_test(fit)))
    for term, df, gain, statistic, p_value, _ in _term_tests(submodels, kind):
        if statistic is not None and not math.isinf(fit.df_test) and not fit.spec.vcov.is_robust:
            # car tests a ratio of likelihoods by chi-squared even where the dispersion is estimated.
            statistic, p_value = statistic * df, f_p_value(statistic, df, math.inf)
        rows.append((term, df, gain, statistic, p_value))
    return ResultTable(["term", "df", "deviance", "statistic", "p_value"], rows)


def _check_for_type_3(fit: Fit, notes: Notes) -> None:
    design, main = fit.design, fit.formula.main
    for label, coding in design.codings.items():
        if coding.references:
            message = f"--type 3 needs effects that sum to zero, and {label} sets some to zero"
            raise UsageError(message, "Leave out its ref, or use --type 2.")
    terms = zip(main.labels, design.term_columns, strict=True)
    if aliased := [label for label, columns in terms if not fit.is_estimated[columns].all()]:
        others = "other terms or absorbed effects" if fit.effects else "other terms"
        raise DataError(
            f"--type 3 needs an estimate of every coefficient, and some of {listed(aliased)} have none: "
            f"a combination of levels has no rows, or {others} say the same",
            "--type 2 tests what can be estimated.",
        )
    centred = fit.evaluator.scopes.terms.centres
    at_zero = dict.fromkeys(
        label
        for term in main.terms
        for label in term
        if set(term) - {label} in map(set, main.terms)
        and not design.codings[label].is_factor
        and not centred.keys() & main.variables[label].names
    )
    if at_zero:
        notes.note(f"a term that interacts with {listed(at_zero, joiner='or')} is tested where that is 0")


def of_terms(fitted: FitWithRows, kind: int, notes: Notes) -> Anova:
    """For type 3, the fit's effects must sum to zero."""
    if kind == 3:
        _check_for_type_3(fitted.fit, notes)
    submodels = _Submodels(fitted, notes)
    if fitted.fit.has(Ability.SUMS_OF_SQUARES):
        table = _variance_table(submodels, kind)
    else:
        table = _sequential_deviance_table(submodels) if kind == 1 else _marginal_deviance_table(submodels, kind)
    return Anova(table, fitted.fit, kind)


_Encoder = tuple[Evaluator, Callable[[ModelRows], Matrix]]


def _span_rows(small: _Encoder, large: _Encoder, mix: Floats, chunk: Chunk) -> tuple[Matrix, None]:
    inner, outer = (evaluator.select(chunk).rows for evaluator, _ in (small, large))
    target = with_offset(small[1](inner).dot(mix), inner) - with_offset(np.zeros(len(outer)), outer)
    return large[1](outer).beside(target), None


def _is_nested(small: FitWithRows, large: FitWithRows) -> bool:
    """Whether the larger model can reproduce an arbitrary mix of the smaller one's columns."""
    inner, outer = small.fit.design, large.fit.design
    same_offsets = [node.text for node in inner.formula.main.offsets] == [
        node.text for node in outer.formula.main.offsets
    ]
    if not all(any(map(effect.lies_within, outer.formula.absorbed)) for effect in inner.formula.absorbed):
        return False
    names = set(inner.names[inner.intercept and outer.has_constant :])
    if same_offsets and names <= set(outer.names):
        return True
    if outer.formula.absorbed:
        return False
    sizes = np.nan_to_num(np.linalg.norm(small.solution.unscaled.root, axis=1))
    mix = np.random.default_rng(0).uniform(1, 2, inner.width) * sizes
    rows = partial(_span_rows, (small.fit.evaluator, small.regressors), (large.fit.evaluator, large.regressors), mix)
    solution = least_squares(small.frame.table.data, rows, outer.formula.main.intercept).solve()
    return solution.rss <= 1e-12 * max(solution.explained.sum(), 1)


def _robust_step(largest: Fit, small: Fit, large: Fit) -> float:
    names = largest.design.names
    if len({frozenset(effect.label for effect in fit.formula.absorbed) for fit in (largest, small, large)}) > 1:
        raise UsageError(
            "with --vcov, the models must have the same absorbed effects, which have no covariance to test"
        )
    if not set(small.design.names) <= set(large.design.names) <= set(names):
        raise UsageError("with --vcov, each model's coefficients must be among those of the next larger one")
    beyond = [index for index, name in enumerate(names) if name not in large.design.names]
    tested = [index for index, name in enumerate(names) if name not in small.design.names and index not in beyond]
    return _wald_gain(largest, tested, beyond)


def of_models(models: Sequence[FitWithRows], notes: Notes) -> Anova:
    def df_residual(model: FitWithRows) -> int:
        return model.fit.statistics.df_residual

    largest = min(models, key=df_residual).fit
    formulas = [model.fit.formula.text for model in models]
    rows: list[Sequence[Any]] = [(formulas[0], df_residual(models[0]), models[0].fit.statistics.loss, *[None] * 4)]
    for number, (first, second) in enumerate(pairwise(models), 1):
        df, fall = df_residual(first) - df_residual(second), first.fit.statistics.misfit - second.fit.statistics.misfit
        small, large = (first, second) if df >= 0 else (second, first)
        if _is_nested(small, large):
            gain = _robust_step(largest, small.fit, large.fit) if largest.spec.vcov.is_robust else fall * np.sign(df)
            test = _test(largest, float(gain), abs(df))
        else:
            how = "plainly " if small.fit.effects or large.fit.effects else ""
            notes.warn(
                f"models {number} and {number + 1} are not {how}nested, so no test applies; "
                "regcli compare gives their AIC"
            )
            test = (None, None)
        rows.append((formulas[number], df_residual(second), second.fit.statistics.loss, df, fall, *test))
    sizes = ("rss", "df", "sum_sq") if largest.has(Ability.SUMS_OF_SQUARES) else ("residual_deviance", "df", "deviance")
    table = ResultTable(["model", "df_residual", *sizes, "statistic", "p_value"], rows)
    more = stacked([], (([], ResultTable.of_row(model.fit.statistics.beside_misfit())) for model in models))
    return Anova(table.beside(more), models[0].fit, None)
