"""Feeding a lagged response forward, and following how far each step's error carries."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from regcli import limits
from regcli.analysis.predict import Carried, Request
from regcli.data.chunk import Chunk
from regcli.design.lags import Input, inputs_of
from regcli.errors import UsageError
from regcli.model.estimators.estimator import Ability
from regcli.model.fit import Fit
from regcli.model.new_rows import evaluate_new, spread_over
from regcli.model.time.inverse import solved_for
from regcli.numeric.arrays import Floats

_NUDGE = 1e-6


def fed_column(fit: Fit) -> str | None:
    """The response's column, if the predictors read earlier values of it."""
    own = next((each.column for each in inputs_of(fit.formula.response) if not each.steps), None)
    lags = {each.name for each in fit.spec.lagged_inputs if each.column == own}
    return own if lags & set(fit.spec.inputs) else None


@dataclass
class _Step:
    """One step ahead on every path."""

    fit: Fit
    column: str
    rows: Chunk

    def __post_init__(self) -> None:
        new = evaluate_new(self.fit, self.rows)
        self._usable = new.usable()
        self._evaluated = new.rows.take(self._usable)
        self.eta = spread_over(self.fit.predictor(self._evaluated)[0], self._usable, len(self.rows))

    def value(self, error: Floats | float = 0.0) -> Floats:
        """That of the column, if the linear predictor is off by so much."""
        fit = self.fit
        mean = fit.family.link.mean(self.eta + error)
        return solved_for(self.column, fit.formula.response, mean, fit.evaluator.scopes.response, self.rows)

    def estimation_errors(self) -> Floats:
        """For each path, what the predictor owes to each of the coefficients' independent errors."""
        covariance = self.fit.covariance
        errors = np.full((len(self.rows), covariance.root.shape[1]), np.nan)
        errors[self._usable] = self.fit.design.matrix(self._evaluated).to_array(covariance.shift).T @ covariance.root
        return errors

    def slopes(self, name: str) -> tuple[Floats, Floats]:
        """How the predictor and the column's value move with one earlier value."""
        values = self.rows.numbers(name)
        nudge = _NUDGE * np.where(values == 0, 1, np.abs(values))
        up, down = (_Step(self.fit, self.column, self.rows.adding({name: values + sign * nudge})) for sign in (1, -1))
        return (up.eta - down.eta) / (2 * nudge), (up.value() - down.value()) / (2 * nudge)


def fed_forward(fit: Fit, column: str, rows: Chunk, ahead: int, request: Request) -> tuple[Chunk, Carried]:
    """`rows` has the steps of one path after those of another. Gives them back with the column's lags filled in.

    Errors are followed to first order, as sums over the coefficients' errors and one new error at each step.
    """
    lags: list[Input] = sorted(each for each in fit.spec.lagged_inputs if each.column == column)
    paths, rank, reach = len(rows) // ahead, fit.covariance.root.shape[1], min(lags[-1].steps, ahead)
    if ahead > lags[0].steps:
        fit.estimator.require(Ability.MEAN, f"It can forecast only as far as its lags reach: --ahead {lags[0].steps}.")
    if request.back_transform:
        fit.estimator.require(Ability.PREDICTION_INTERVAL, "--back-transform needs one to follow a lagged response.")
    follows_errors = request.wants_variance or request.back_transform
    if follows_errors and paths * (rank + ahead) * reach > limits.FORECAST_CELLS:
        raise UsageError("the intervals of this forecast would take too much memory", "Lower --ahead, or use --by.")
    filled = {each.name: rows.numbers(each.name).reshape(paths, ahead).copy() for each in lags}
    values, variance, noise = np.zeros((3, paths, ahead))
    errors: dict[int, Floats] = {}
    for index in range(ahead):
        fed = [each for each in lags if each.steps <= index]
        for each in fed:
            filled[each.name][:, index] = values[:, index - each.steps]
        now = rows.take(np.arange(index, len(rows), ahead)).adding(
            {name: each[:, index] for name, each in filled.items()}
        )
        step, is_needed_later = _Step(fit, column, now), index + lags[0].steps < ahead
        if is_needed_later:
            values[:, index] = step.value()
        if not follows_errors:
            continue
        own = np.hstack([step.estimation_errors(), np.zeros((paths, ahead))])
        in_predictor, in_value = own.copy(), np.zeros_like(own)
        for each in fed:
            of_predictor, of_value = step.slopes(each.name)
            in_predictor += of_predictor[:, None] * errors[index - each.steps]
            in_value += of_value[:, None] * errors[index - each.steps]
        variance[:, index], noise[:, index] = ((part**2).sum(axis=1) for part in np.hsplit(in_predictor, [rank]))
        if is_needed_later:
            own[:, rank + index] = np.sqrt(request.noise(fit, now))
            nudge = _NUDGE * np.where(step.eta == 0, 1, np.abs(step.eta))
            errors[index] = in_value + ((step.value(nudge) - step.value(-nudge)) / (2 * nudge))[:, None] * own
            errors.pop(index - reach, None)
    carried = Carried(list(filled), variance.ravel(), noise.ravel())
    return rows.adding({name: each.ravel() for name, each in filled.items()}), carried
