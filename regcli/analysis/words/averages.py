"""Sentences from average effects, for predictors whose coefficients cannot be read one at a time."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from regcli.analysis.margins.answers import WITH_BOUNDS, effects
from regcli.analysis.margins.averages import Averaging
from regcli.analysis.margins.focals import Focal, find_focals, is_absorbed, is_date
from regcli.analysis.margins.parts import Inputs, Settable, Values
from regcli.analysis.words.reader import MOST_LEVELS_READ, Reader, is_overdispersed
from regcli.data.cells.dates import spell_date
from regcli.data.chunk import picked
from regcli.design.values import numeric
from regcli.engine.quantiles import quantiles
from regcli.errors import DataError, UsageError
from regcli.formula.syntax import Name
from regcli.formula.terms import indicator
from regcli.model.baseline import input_names
from regcli.model.fit import Fit, FitWithRows
from regcli.model.rows import ModelRows
from regcli.notes import figure, listed
from regcli.numeric.arrays import Floats
from regcli.numeric.links import LINKS, Link

_MOST_PREDICTORS, _MOST_PLACES = 12, 4
_SPREAD = (0.1, 0.5, 0.9)
_LEVEL = 0.95


def _first_levels(focal: Focal, most: int) -> Focal:
    if not focal.levels or len(focal.levels.labels) <= most:
        return focal
    part, labels, column = focal.levels
    return replace(focal, levels=Values(part, labels[:most], picked(column, np.arange(most))))


def _numbers(fit: Fit, names: Sequence[str], part: Settable, rows: ModelRows) -> Floats:
    return np.asarray(numeric(Inputs.of(rows, names).value(part, fit)))


def _step(focal: Focal) -> float:
    """A round amount that is small beside the spread, so that the slope holds over it."""
    assert focal.moments
    sd, low, high = focal.moments.sd / 2, focal.moments.low, focal.moments.high
    is_counted = low.is_integer() and high.is_integer() and high - low > 1
    return max(10.0 ** math.floor(math.log10(sd)), 1.0 if is_counted else 0.0) if sd > 0 else 1.0


@dataclass
class _Teller:
    averaging: Averaging
    reader: Reader

    @property
    def fit(self) -> Fit:
        return self.averaging.fitted.fit

    def terms_of(self, focal: Focal) -> list[int]:
        main = self.fit.formula.main
        return [
            at for at, term in enumerate(main.terms) if any(focal.part.is_in(main.variables[each]) for each in term)
        ]

    def name(self, focal: Focal) -> str:
        return self.reader.spelled(focal.part.step) if focal.part.step else focal.name

    def _spell(self, focal: Focal) -> Callable[[float], str]:
        if is_date(focal.part, self.fit):
            return lambda value: spell_date(round(value))
        assert focal.moments
        # Three digits of the spread, so that years and other large offsets stay apart.
        decimals = 2 - math.floor(math.log10(focal.moments.high - focal.moments.low or 1))
        return lambda value: f"{round(value, decimals) + 0.0:.12g}"

    def _places(self, focal: Focal) -> Values:
        """Its first levels, or a low, a middle and a high value."""
        if values := _first_levels(focal, _MOST_PLACES).levels or focal.two_values:
            return values
        fitted = self.averaging.fitted
        found = quantiles(
            fitted.frame.weighted_data(), partial(_numbers, self.fit, input_names(fitted.frame), focal.part), _SPREAD
        )
        places = dict(zip(map(self._spell(focal), found.tolist()), found.tolist(), strict=True))
        return Values(focal.part, list(places), np.array(list(places.values())))

    def _varying_with(self, focal: Focal) -> list[Focal]:
        """Those that share a term with it, and then itself if its slope bends."""
        own, main = set(self.terms_of(focal)), self.fit.formula.main
        others = [each for each in self.averaging.focals if each is not focal and own & set(self.terms_of(each))]
        is_bent = any(focal.part.is_in(node) and not isinstance(node, Name) for node in main.variables.values())
        found = [*others, focal] if is_bent and not focal.levels and not focal.two_values else others
        return [each for each in found if not is_absorbed(each.part, self.fit)]

    def _change(self, focal: Focal, level: int) -> tuple[str, float]:
        """What is compared, and what the effect is multiplied by."""
        if focal.levels:
            return f"where {self.name(focal)} is {focal.levels.labels[level]} rather than {focal.levels.labels[0]}", 1.0
        step = _step(focal)
        unit = "" if not is_date(focal.part, self.fit) else " day" if step == 1 else " days"
        return f"per rise of {step:,.12g}{unit} in {self.name(focal)}", step

    def _turn(self, focal: Focal) -> Iterator[str]:
        """Where a parabola turns, if that is within the data. Its slopes lie on a line."""
        assert focal.moments
        low, high = focal.moments.low, focal.moments.high
        x = np.linspace(low, high, 7)[1:-1]
        averaging = replace(self.averaging, scale=LINKS["identity"])
        slopes = effects(averaging, [focal], [Values(focal.part, list(map(str, x)), x)], _LEVEL).estimates
        first, rise = slopes.take(np.array([0])), slopes.take(np.array([-1])).minus(slopes.take(np.array([0])))
        is_parabola = np.abs(np.diff(slopes.values, 2)).max() < 1e-5 * abs(rise.values[0])
        if not (is_parabola and rise.columns(_LEVEL)["p_value"][0] < 1 - _LEVEL):
            return
        share, width = -first.values / rise.values, x[-1] - x[0]
        gradients = -width * (first.gradients + share * rise.gradients) / rise.values
        figures = replace(first, values=x[0] + share * width, gradients=gradients).columns(_LEVEL)
        at, *ends = (float(figures[name][0]) for name in WITH_BOUNDS)
        if low < at < high:
            spell, has_interval = self._spell(focal), not is_overdispersed(self.fit, self.reader.baseline)
            interval = f" (95% interval {' to '.join(map(spell, ends))})" if has_interval else ""
            extreme = "lowest" if rise.values[0] > 0 else "highest"
            yield f"The fitted curve is {extreme} where {self.name(focal)} is {spell(at)}{interval}."

    def sentences(self, focal: Focal) -> Iterator[str]:
        read = _first_levels(focal, MOST_LEVELS_READ + 1)
        for level, row in enumerate(effects(self.averaging, [read], [], _LEVEL).with_bounds(), 1):
            change, step = self._change(focal, level)
            if np.isfinite(row).all():
                yield f"Over all rows, {change}, expect {self.reader.outcome(*(row * step))}."
        if focal.levels and (more := len(focal.levels.labels) - MOST_LEVELS_READ - 1) > 0:
            yield f"regcli effects gives the other {more} levels of {self.name(focal)}."
        if focal.levels and len(focal.levels.labels) > 2:
            return
        varying = self._varying_with(focal)
        for other in varying[:2]:
            places = self._places(other)
            values = effects(self.averaging, [focal], [places], _LEVEL).figures["estimate"] * self._change(focal, 1)[1]
            if len(values) > 1 and np.isfinite(values).all() and not np.allclose(values, values[0], 1e-6, 0):
                pairs = zip(places.labels, values.tolist(), strict=True)
                each = (f"{self.reader.amount(value)} where {self.name(other)} is {label}" for label, value in pairs)
                yield f"In the fit, that is {listed(each)}."
            if other is focal and len(varying) == 1:
                yield from self._turn(focal)


def average_readings(fitted: FitWithRows, reader: Reader, scale: Link, terms: Sequence[str]) -> Iterator[str]:
    """For the predictors in these terms. Those of i() have sentences of their own, and a separated one has none."""
    teller, main = _Teller(Averaging(fitted, scale, find_focals(fitted)), reader), fitted.fit.formula.main
    unread = {label for label in main.variables if indicator(main.variables[label])} | set(fitted.fit.separated)
    focals = []
    for focal in teller.averaging.focals:
        own = {main.labels[at] for at in teller.terms_of(focal)}
        in_offset = any(map(focal.part.is_in, main.offsets))
        is_constant = focal.levels is not None and len(focal.levels.labels) < 2
        if own & set(terms) and not (own & unread or in_offset or is_constant or is_absorbed(focal.part, fitted.fit)):
            focals.append(focal)
    for focal in focals[:_MOST_PREDICTORS]:
        try:
            yield from teller.sentences(focal)
        except (DataError, UsageError) as error:
            yield f"The effect of {teller.name(focal)} is not read in full: {error.message}."
    if len(focals) > _MOST_PREDICTORS:
        yield f"regcli effects gives the other {figure(len(focals) - _MOST_PREDICTORS)} predictors."
