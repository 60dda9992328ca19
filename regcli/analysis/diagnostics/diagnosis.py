"""The one pass that measures every row, and what the checks and plots take from it."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any

import numpy as np

from regcli.analysis.diagnostics import curves
from regcli.analysis.diagnostics import residual_tests as tests
from regcli.analysis.diagnostics.influence import (
    MEASURES,
    PEARSON,
    PREDICTOR,
    WORKING_RESIDUAL,
    WORKING_WEIGHT,
    Influence,
    require_leverages,
)
from regcli.analysis.diagnostics.residual_tests import FEW_ROWS, ResidualSums, Test
from regcli.analysis.table import ResultTable
from regcli.data.chunk import concatenate
from regcli.engine.dataset import add_each
from regcli.errors import DataError
from regcli.model.counts import counts_of
from regcli.model.fit import FitWithRows
from regcli.model.rows import ModelRows
from regcli.numeric.moments import Moments

_LISTED_ROWS = 5
_RANKED = ("cooks_d", "stud_residual", "hat")
_KEPT = (PEARSON, PREDICTOR, WORKING_RESIDUAL, WORKING_WEIGHT)
_KEPT_FOR_PLOTS = (*_KEPT, "std_residual", "hat")


@dataclass
class _Extremes:
    """The rows that are worst by each ranked measure."""

    rows: ModelRows

    @classmethod
    def of(cls, rows: ModelRows) -> _Extremes:
        if len(rows) <= _LISTED_ROWS:
            return cls(rows)
        sizes = (np.fmax(np.abs(rows.derived(name)), 0) for name in _RANKED)
        return cls(rows.take(np.unique([np.argpartition(-size, _LISTED_ROWS)[:_LISTED_ROWS] for size in sizes])))

    def __add__(self, other: _Extremes) -> _Extremes:
        return self.of(concatenate([self.rows, other.rows]))

    def worst(self, name: str, count: int = 1) -> ModelRows:
        sizes = np.nan_to_num(np.abs(self.rows.derived(name)), nan=-1)
        return self.rows.take(np.argsort(-sizes, kind="stable")[:count])


def _measure(influence: Influence, kept: tuple[str, ...], rows: ModelRows) -> tuple[ModelRows, list[Any]]:
    rows = rows.with_weight()
    measures = influence(rows)
    summaries = [
        ResidualSums.of(measures[PEARSON]),
        Moments.of(measures[PREDICTOR]),
        _Extremes.of(ModelRows({}, rows.rows).having(derived=measures)),
        Moments.of(rows.response),
    ]
    derived = {name: measures[name] for name in kept}
    # Weights that are all one take no room.
    if influence.has_additive_errors and rows.weights is None:
        del derived[WORKING_WEIGHT]
    return rows.having(derived=derived), summaries


class Diagnosis:
    def __init__(self, fitted: FitWithRows, for_plots: bool = False) -> None:
        self.fitted, self.fit = fitted, fitted.fit
        require_leverages(self.fit)
        if self.fit.statistics.df_residual < 1 or not self.fit.statistics.loss > 0 or not fitted.solution.rank:
            raise DataError("there is nothing to check: the fit is exact, or has no coefficients")
        self.counts = counts_of(fitted)
        self.influence = Influence.of(fitted, self.counts)
        measure = partial(_measure, self.influence, _KEPT_FOR_PLOTS if for_plots else _KEPT)
        self.data, summaries = fitted.frame.data.transform(measure, add_each)
        self.sums: ResidualSums = summaries[0]
        self.predictor: Moments = summaries[1]
        self.extremes: _Extremes = summaries[2]
        self.response: Moments = summaries[3]
        self.few = self.data.collect() if self.data.rows <= FEW_ROWS else None

    @property
    def observations(self) -> float:
        return self.counts.observations if self.counts else self.data.rows

    @property
    def has_several_files(self) -> bool:
        return len(self.data.origin.source.files) > 1

    def place(self, position: int) -> str:
        """'line 12', with the file's name if there are several."""
        place = self.data.origin.locate(position)
        return place if self.has_several_files else place.rpartition(", ")[2]

    def influential(self) -> ResultTable:
        rows = self.extremes.worst("cooks_d", _LISTED_ROWS)
        files, lines = zip(*map(self.data.origin.file_and_line, rows.positions().tolist()), strict=True)
        return ResultTable.of({"line": lines, **{name: rows.derived(name) for name in MEASURES}, "file": files})

    @cached_property
    def vif(self) -> ResultTable:
        return ResultTable(("term", "gvif", "df"), list(tests.variance_inflation(self.fitted)))

    def reset(self) -> Test | None:
        return curves.reset(self.fitted, self.data, self.predictor, self.influence.df_residual)

    def curvature(self) -> tuple[str, Test] | None:
        return curves.curvature(self.fitted, self.data, self.influence.df_residual)

    def breusch_pagan(self) -> Test | None:
        return tests.breusch_pagan(self.fitted, self.data, self.sums)

    def normality(self) -> Test:
        return tests.jarque_bera(self.sums) if self.few is None else tests.shapiro_wilk(self.few, self.sums)
