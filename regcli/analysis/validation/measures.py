"""The losses of held-out predictions, and their weighted means."""

from __future__ import annotations

from dataclasses import dataclass
from functools import partial

import numpy as np

from regcli.analysis.validation.held_out import HeldOut
from regcli.analysis.validation.predictions import FIT, LOG_LOSS, column_name
from regcli.engine.dataset import add_each
from regcli.model.estimators.target import Target
from regcli.model.rows import ModelRows
from regcli.numeric.arrays import Floats

SQUARED, ABSOLUTE, BRIER = "squared", "mae", "brier"


@dataclass(frozen=True)
class Losses:
    """It holds no rows, so it can travel to a cluster."""

    models: int
    target: Target
    kept: tuple[str, ...]
    """Those that were worked out with each fold's own family."""
    is_binary: bool
    """Whether the response is 0 or 1, or a share of such trials."""

    @property
    def criterion(self) -> str:
        """The loss that decides which model is best."""
        if own := list(self.target.losses(np.zeros(0))):
            return own[0]
        return self.kept[-1] if self.kept else SQUARED

    def errors(self, model: int, rows: ModelRows) -> Floats:
        return rows.response - rows.derived(column_name(model, FIT))

    def of(self, model: int, rows: ModelRows) -> dict[str, Floats]:
        y, errors = rows.response, self.errors(model, rows)
        losses = {SQUARED: errors**2, ABSOLUTE: np.abs(errors), **self.target.losses(errors)}
        for name in self.kept:
            if rows.has_derived(column_name(model, name)):
                losses[name] = rows.derived(column_name(model, name))
        if self.is_binary:
            fit = rows.derived(column_name(model, FIT))
            log_loss = -np.where(y > 0, y * np.log(fit), 0) - np.where(y < 1, (1 - y) * np.log1p(-fit), 0)
            losses.setdefault(LOG_LOSS, np.where((fit >= 0) & (fit <= 1), log_loss, np.inf))
            losses[BRIER] = errors**2 + y * (1 - y)
        return losses


@dataclass(frozen=True)
class Measures:
    losses: Losses
    means: list[dict[str, float]]
    """Of each loss, for each model."""
    weight: float
    variance: float
    """That of the outcomes about their own mean."""


def _outcome_sums(rows: ModelRows) -> Floats:
    y, weights = rows.response, rows.weights_or_ones
    return np.array([weights.sum(), weights @ y, np.count_nonzero((y != 0) & (y != 1))])


def _loss_sums(losses: Losses, mean: float, rows: ModelRows) -> tuple[float, Floats]:
    weights = rows.weights_or_ones
    sums = [[weights @ loss for loss in losses.of(model, rows).values()] for model in range(losses.models)]
    return float(weights @ (rows.response - mean) ** 2), np.array(sums)


def measure(held: HeldOut) -> Measures:
    first = held.candidates[0]
    weight, total, neither_0_nor_1 = held.data.fold(_outcome_sums).tolist()
    is_binomial, target, kept = first.whole.fit.family.is_binomial, first.whole.fit.estimator.target, first.names[1:]
    is_binary = is_binomial or not (neither_0_nor_1 or target.losses(np.zeros(0)))
    losses = Losses(len(held.candidates), target, (*kept, LOG_LOSS) if is_binomial else kept, is_binary)
    squares, sums = held.data.fold(partial(_loss_sums, losses, total / weight), add_each)
    names = list(losses.of(0, held.data.template()))
    return Measures(
        losses, [dict(zip(names, row, strict=True)) for row in (sums / weight).tolist()], weight, squares / weight
    )
