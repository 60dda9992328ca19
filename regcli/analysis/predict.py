"""Predictions, with intervals and a note on each row that needs one."""

from __future__ import annotations

from collections import Counter
from collections.abc import Collection, Iterator
from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np

from regcli.analysis.confint import wald_critical
from regcli.data.chunk import Chunk, Column, Factor
from regcli.data.factors import crossed
from regcli.design.scope import BUILT_IN
from regcli.errors import DataError, UsageError
from regcli.model.estimators.estimator import Ability, Estimator
from regcli.model.fit import Fit
from regcli.model.logarithm import logarithm
from regcli.model.model_set import Model
from regcli.model.new_rows import NewRows, evaluate_new, spread_over
from regcli.model.smearing import unlogging
from regcli.model.spec import Spec
from regcli.notes import Notes, counted, listed, quoted
from regcli.numeric.arrays import Floats, Mask
from regcli.numeric.links import Link

NOTE = "note"
_WITHOUT_ERRORS = "Leave out --interval and --se. With few levels, factor(g) in place of | g has them."
_TOLERABLE_SMEARING_ERROR = 0.03
MISSING, UNSEEN, EXTRAPOLATED, NO_MODEL, NO_WEIGHT = "missing", "unseen", "extrapolated", "no model", "no weight"


@dataclass(frozen=True)
class Request:
    interval: str | None = None
    level: float = 0.95
    with_se: bool = False
    on_link_scale: bool = False
    back_transform: bool = False
    weight: float | None = 1.0
    """That of every row in a prediction interval. None gives each row its own."""

    def __post_init__(self) -> None:
        if self.back_transform and self.on_link_scale:
            raise UsageError("give --back-transform or --type link, not both")

    @property
    def columns(self) -> list[str]:
        return ["fit", *(["lwr", "upr"] if self.interval else []), *(["se_fit"] if self.with_se else []), NOTE]

    @property
    def wants_variance(self) -> bool:
        return self.with_se or bool(self.interval)

    def for_rows_with(self, columns: Collection[str], spec: Spec, notes: Notes) -> Request:
        """With each row's own weight, if these columns give it."""
        if self.interval != "prediction" or not spec.weights:
            return self
        if lacking := [name for name in spec.weights.names if name not in columns and name not in BUILT_IN]:
            notes.note(f"the prediction intervals are for rows of weight 1, since {listed(lacking)} is not given")
            return self
        return replace(self, weight=None)

    def noise(self, fit: Fit, chunk: Chunk) -> Floats:
        """The variance of each row's own error; NaN without a weight above zero."""
        weights = fit.evaluator.weights(chunk) if self.weight is None else np.full(len(chunk), self.weight)
        return fit.dispersion / np.where(weights > 0, weights, np.nan)

    def check(self, spec: Spec) -> None:
        if self.interval == "prediction":
            has_other = Ability.FITTED_ERRORS in spec.estimator.abilities
            hint = "--interval confidence gives one for the mean." if has_other else _WITHOUT_ERRORS
            spec.estimator.require(Ability.PREDICTION_INTERVAL, hint)
        if self.wants_variance:
            spec.estimator.require(Ability.FITTED_ERRORS, _WITHOUT_ERRORS)
        if self.back_transform:
            spec.estimator.require(Ability.BACK_TRANSFORM, "--back-transform is for linear models.")
            if not logarithm(spec.formula.response):
                raise UsageError("--back-transform needs a logged response, such as log(y) ~ x")


def intervals_of(estimator: Estimator) -> list[str]:
    """Those that a model has, the widest first."""
    needs = {"prediction": Ability.PREDICTION_INTERVAL, "confidence": Ability.FITTED_ERRORS}
    return [interval for interval, ability in needs.items() if ability in estimator.abilities]


def widest_interval(estimator: Estimator, among: Collection[str] | None) -> str | None:
    return next((each for each in intervals_of(estimator) if among is None or each in among), None)


class Carried(NamedTuple):
    """What forecasts that were fed forward bring to the rows that use them."""

    inputs: Collection[str]
    variance: Floats
    """That of the fit, in place of its own."""
    noise: Floats
    """The variance from the errors at earlier steps."""


@dataclass
class NoteCounts:
    """Rows by the sort of their note. Threads only append, which needs no lock."""

    entries: list[Counter[str]] = field(default_factory=list)

    def tell(self, notes: Notes) -> None:
        total = sum(self.entries, Counter())
        sentences = {
            MISSING: (notes.note, "no fit for {} with a missing or unusable value"),
            NO_WEIGHT: (notes.note, "no prediction interval for {} without a weight above zero"),
            EXTRAPOLATED: (notes.note, "extrapolation in {}, outside the range of the fit"),
            UNSEEN: (notes.fall_short, "no fit for {} with a level that the model has not seen"),
            NO_MODEL: (notes.fall_short, "no fit for {} of a group that has no model"),
        }
        for sort, (tell, sentence) in sentences.items():
            if total[sort]:
                tell(sentence.format(counted(total[sort], "row")) + "; see the note column")


def tell_of_smearing(model: Model, group: str, notes: Notes) -> None:
    response, smearing = model.fit.formula.response, model.baseline.smearing
    logged = logarithm(response)
    assert logged
    if smearing is None:
        raise DataError(f"{group}the model has no smearing factor to undo {response.text} with", "Fit it again.")
    notes.note(f"the predictions are of {logged.of.quantity.text}")
    if smearing.error > _TOLERABLE_SMEARING_ERROR:
        notes.warn(
            f"{group}the spread of {response.text} differs between rows, so the back-transformed means are typically "
            f"off by {smearing.error:.0%}; --family quasipoisson models the mean of {logged.of.quantity.text} itself"
        )


def _flagged(rows: Mask, text: str) -> Factor:
    return Factor(rows.astype(np.int32), ["", text])


def unpredicted(request: Request, tally: NoteCounts, sort: str, reason: str, chunk: Chunk) -> dict[str, Column]:
    tally.entries.append(Counter({sort: len(chunk)}))
    blank: dict[str, Column] = dict.fromkeys(request.columns, np.full(len(chunk), np.nan))
    return blank | {NOTE: _flagged(np.ones(len(chunk), bool), reason)}


def _as_means(columns: dict[str, Floats], link: Link, link_of_ends: Link) -> dict[str, Floats]:
    eta = columns["fit"]
    means = {"fit": link.mean(eta)}
    if "lwr" in columns:
        means["lwr"], means["upr"] = link_of_ends.interval(eta, columns["lwr"], columns["upr"])
    if "se_fit" in columns:
        means["se_fit"] = columns["se_fit"] * np.abs(link.slope(eta, means["fit"]))
    return means


@dataclass(frozen=True)
class Predictor:
    model: Model
    request: Request
    tally: NoteCounts = field(default_factory=NoteCounts)

    def __call__(self, chunk: Chunk, carried: Carried | None = None) -> dict[str, Column]:
        fit, request = self.model.fit, self.request
        new = evaluate_new(fit, chunk)
        usable = new.usable()
        eta, variance = (
            spread_over(values, usable, len(chunk))
            for values in fit.predictor(new.rows.take(usable), request.wants_variance)
        )
        reasons = list(self._reasons(new, chunk, ~np.isnan(eta), carried.inputs if carried else ()))
        columns = {"fit": eta}
        if carried:
            variance = np.where(np.isnan(eta), np.nan, carried.variance)
        if request.interval:
            noise: Floats | float = 0.0
            if request.interval == "prediction":
                noise = request.noise(fit, chunk) + (carried.noise if carried else 0)
                if (lacks_weight := np.isnan(noise) & ~np.isnan(eta)).any():
                    reasons.append((NO_WEIGHT, _flagged(lacks_weight, "no weight for the interval")))
            margin = wald_critical(fit, request.level) * np.sqrt(variance + noise)
            columns |= {"lwr": eta - margin, "upr": eta + margin}
        if request.with_se:
            columns["se_fit"] = np.sqrt(variance)
        if request.back_transform:
            columns = self._unlogged(columns, carried.noise if carried else 0.0)
        elif not request.on_link_scale:
            columns = _as_means(columns, fit.family.link, fit.family.link)
        return {**columns, NOTE: self._notes(reasons, len(chunk))}

    def _unlogged(self, columns: dict[str, Floats], carried_noise: Floats | float) -> dict[str, Floats]:
        fit, smearing = self.model.fit, self.model.baseline.smearing
        logged, one_step = logarithm(fit.formula.response), smearing.factor if smearing else np.nan
        assert logged
        # The errors of earlier steps add to the variance, and so to the mean.
        link = unlogging(fit, one_step * np.exp(carried_noise * logged.log_of_base**2 / 2))
        # Smearing corrects a mean. The ends of a prediction interval are quantiles, which need no correction.
        return _as_means(columns, link, unlogging(fit, 1.0) if self.request.interval == "prediction" else link)

    def _reasons(self, new: NewRows, chunk: Chunk, has_fit: Mask, fed: Collection[str]) -> Iterator[tuple[str, Factor]]:
        for name, rows in new.gaps.missing.items():
            yield MISSING, _flagged(rows, f"missing {name}")
        for node, rows, _ in new.gaps.invalid:
            yield MISSING, _flagged(rows, f"{node.text} is not finite")
        for label, column in new.unseen.items():
            texts = ["", *(f"unseen level {quoted(level)} of {label}" for level in column.levels)]
            yield UNSEEN, Factor(column.codes + 1, texts)
        for name, span in self.model.baseline.ranges.items():
            values = chunk.numbers(name)
            if name in self.model.fit.evaluator.advancing_inputs:
                span = replace(span, max=np.inf)
            is_within = span.min <= values.min(initial=span.min) and values.max(initial=span.max) <= span.max
            if not is_within and name not in fed:
                yield EXTRAPOLATED, _flagged(span.excludes(values) & has_fit, f"extrapolation in {name}")

    def _notes(self, reasons: list[tuple[str, Factor]], count: int) -> Factor:
        if not reasons:
            return Factor(np.zeros(count, np.int32), [""])
        rows: dict[str, Mask] = {}
        for sort, reason in reasons:
            rows[sort] = (reason.codes > 0) | rows.get(sort, False)
        self.tally.entries.append(Counter({sort: int(mask.sum()) for sort, mask in rows.items()}))
        joined = crossed([replace(reason, ranks=[0] * len(reason.levels)) for _, reason in reasons], "\0", False)
        return Factor.merging(joined.codes, ["; ".join(filter(None, level.split("\0"))) for level in joined.levels])
