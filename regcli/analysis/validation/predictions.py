"""A model's predictions for rows that it has not seen, and the form in which they are kept."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from regcli.analysis.validation.folds import FOLD, PLACE
from regcli.analysis.validation.undetermined import Undetermined, column_mix, undetermined_by
from regcli.errors import DataError
from regcli.model.fit import Fit, FitWithRows
from regcli.model.frame import Frame
from regcli.model.rows import ModelRows
from regcli.model.smearing import smearing, unlogging
from regcli.model.spec import Spec
from regcli.model.time.table import TIME
from regcli.numeric.arrays import Floats
from regcli.numeric.matrix import Linear

FIT, DEVIANCE, LOG_LOSS = "fit", "deviance", "log_loss"


def column_name(model: int, name: str) -> str:
    """Under this name the held-out rows keep a model's FIT, DEVIANCE or LOG_LOSS as a derived column."""
    return f"{name} of {model}"


@dataclass(frozen=True)
class Keeping:
    """Turns a model's rows into what is kept of them for scoring."""

    model: int
    spec: Spec

    def __call__(self, rows: ModelRows, values: Mapping[str, Floats]) -> ModelRows:
        names = (PLACE, FOLD, TIME, *ModelRows.key_columns([*self.spec.keys, *self.spec.carried]))
        kept = ModelRows({name: rows.columns[name] for name in names if name in rows.columns}, rows.rows)
        derived = {column_name(self.model, name): column for name, column in values.items()}
        return kept.having(response=rows.response, weights=rows.weights, derived=derived)


@dataclass(frozen=True)
class Predicting:
    """It holds no rows, so it can travel to a cluster."""

    fit: Fit
    names: tuple[str, ...]
    smearing: float | None
    """The factor, if a logarithm is to be undone."""
    undetermined: Undetermined | None

    def __call__(self, rows: ModelRows) -> dict[str, Floats]:
        """FIT is NaN where the fit's rows do not determine it."""
        fit, family, is_unknown = self.fit, self.fit.family, np.zeros(len(rows), bool)
        if fit.effects:
            # The rows may have codes that count levels which this fit lacks.
            codes = {each.codes_name: each.grouping.codes(each.keys(rows)) for each in fit.effects.absorbed}
            rows = rows.having(codes=codes)
            for _, levels in fit.effects.unseen(rows):
                is_unknown |= levels.codes >= 0
        if self.undetermined:
            is_unknown |= self.undetermined(rows)
        link = family.link if self.smearing is None else unlogging(fit, self.smearing)
        mean = link.mean(fit.predictor(rows)[0])
        # A link can lead to no mean at all, which is the model's failure and no reason to excuse the row.
        values = {FIT: np.where(is_unknown, np.nan, np.where(np.isnan(mean), np.inf, mean))}
        is_possible, ones = (family.bounds[0] < mean) & (mean < family.bounds[1]), np.ones(len(rows))
        if DEVIANCE in self.names:
            values[DEVIANCE] = np.where(is_possible, family.unit_deviance(rows.response, mean), np.inf)
        if LOG_LOSS in self.names:
            assert family.log_density
            values[LOG_LOSS] = np.where(is_possible, -family.log_density(rows.response, mean, ones, ones, 1.0), np.inf)
        return values


@dataclass
class Candidate:
    """One of the models that are compared."""

    index: int
    frame: Frame
    """With all the rows, those of the levels that a fit would prune too."""
    whole: FitWithRows
    """The fit to them all."""
    is_unlogged: bool

    @property
    def label(self) -> str:
        return self.frame.spec.formula.text

    @property
    def keeping(self) -> Keeping:
        return Keeping(self.index, self.frame.spec)

    @property
    def names(self) -> tuple[str, ...]:
        """What is kept of each prediction."""
        statistics = self.whole.fit.statistics
        if statistics.LOSS != DEVIANCE:
            return (FIT,)
        # Deviances cannot be compared where each fit estimates a family of its own, but likelihoods can.
        return (FIT, DEVIANCE) if statistics.misfit == statistics.loss else (FIT, DEVIANCE, LOG_LOSS)

    @cached_property
    def mix(self) -> Linear:
        return column_mix(self.frame)

    def predicting(self, fitted: FitWithRows, rank: int) -> Predicting:
        """For rows that may need a fit of this rank."""
        fit, factor, undetermined = fitted.fit, None, None
        if self.is_unlogged:
            found = smearing(fitted)
            if found is None:
                raise DataError(f"the residuals of {fit.formula.response.text} are too large to be unlogged")
            factor = found.factor
        if fit.is_estimated.sum() < rank:
            undetermined = undetermined_by(fitted.frame, fit.is_estimated, self.mix)
        return Predicting(fit, self.names, factor, undetermined)
