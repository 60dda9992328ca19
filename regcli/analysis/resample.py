"""The spread of the coefficients over samples of the rows."""

from __future__ import annotations

import math
from dataclasses import dataclass

import numpy as np

from regcli import limits
from regcli.analysis.samples import Sampling, numbered_clusters, samples_of_clusters, samples_of_rows
from regcli.analysis.table import ResultTable, free_name
from regcli.engine.dataset import Dataset
from regcli.engine.workers import Workers
from regcli.errors import DataError, UsageError
from regcli.model.fit import FitWithRows
from regcli.model.rows import ModelRows
from regcli.notes import Notes, counted, listed
from regcli.numeric.arrays import Floats


@dataclass
class Resampled:
    fitted: FitWithRows
    plan: Sampling
    unit: str
    """What is drawn: 'row' or 'cluster'."""
    size: int
    available: int
    """The units in a sample, and in the fit."""
    draws: Floats
    """A row of coefficients for each sample that has estimates."""

    @property
    def description(self) -> str:
        return f"{counted(len(self.draws), 'sample')} of {counted(self.size, self.unit)}"

    def table(self) -> ResultTable:
        fit, tail = self.fitted.fit, (1 - self.plan.level) / 2
        low, high = np.quantile(self.draws, [tail, 1 - tail], axis=0)
        errors = fit.std_errors * math.sqrt(self.available / self.size)
        spreads = self.draws.std(axis=0, ddof=1)
        columns = {"estimate": fit.coefficients, "std_error": errors, "resample_sd": spreads}
        return ResultTable.of({"term": fit.design.names, **columns, "conf_low": low, "conf_high": high})

    def rows(self) -> ResultTable:
        names = self.fitted.fit.design.names
        return ResultTable(
            [free_name("sample", names), *names], [(n, *row) for n, row in enumerate(self.draws.tolist(), 1)]
        )


def _refit(fitted: FitWithRows, sample: Dataset[ModelRows]) -> Floats | str:
    """The coefficients, or what the samples without any did."""
    columns = np.flatnonzero(fitted.fit.is_estimated)
    try:
        refit = fitted.refit(sample, columns)
    except DataError:
        return "did not converge"
    if refit.solution.rank < len(columns):
        return "lost rank"
    if refit.is_separated():
        return "were separated"
    return refit.solution.coefficients if refit.converged else "did not converge"


def _check_size(fitted: FitWithRows, plan: Sampling) -> None:
    count = fitted.frame.observations
    size = plan.size or count
    if size < fitted.solution.rank:
        raise UsageError(f"--size {size} is too small for {counted(fitted.solution.rank, 'coefficient')}")
    if plan.times * fitted.fit.design.width > limits.RESAMPLED_COEFFICIENTS or size > 1000 * max(count, 1000):
        message = f"the limits are {limits.RESAMPLED_COEFFICIENTS:,} resampled coefficients and 1,000 times the rows"
        raise UsageError(message, "Lower --times or --size.")


def resample(fitted: FitWithRows, plan: Sampling, workers: Workers, notes: Notes) -> Resampled:
    fit, data, count = fitted.fit, fitted.frame.weighted_data(), fitted.frame.observations
    if fit.separated:
        message = f"the estimates for {listed(fit.separated)} run off towards infinity in every sample"
        raise DataError(message, "Leave out the term, or with --subset the rows that it predicts perfectly.")
    _check_size(fitted, plan)
    unit, available, size = "row", count, plan.size or count
    if column := fit.spec.vcov.cluster:
        data, available = numbered_clusters(data, column)
        unit, size = "cluster", round(size * available / count)
        if size < 2:
            raise UsageError(f"--size {plan.size} is too small for two clusters of {count / available:,.0f} rows")
        samples = samples_of_clusters(data, plan, available, size)
    else:
        samples = samples_of_rows(data, plan, size, fit.design.dense_width + len(fit.design.codings) + 4, workers)
    if not plan.with_replacement and size >= available:
        raise UsageError(f"--no-replace needs a --size below the {counted(count, 'row')} of the fit")
    refits = [_refit(fitted, sample) for sample in workers.tracked(samples, "Resampling", plan.times)]
    draws = [refit for refit in refits if not isinstance(refit, str)]
    troubles = listed(sorted({refit for refit in refits if isinstance(refit, str)}), joiner="or")
    if len(draws) < 2:
        raise DataError(f"{'all' if not draws else 'all but one'} of the samples {troubles}", "Try a larger --size.")
    if troubles:
        notes.warn(f"{plan.times - len(draws):,} of {counted(plan.times, 'sample')} {troubles} and are left out")
    if not plan.with_replacement:
        share = math.sqrt(1 - size / available)
        notes.note(f"without replacement, expect resample_sd to be about {share:.2f} of std_error")
    return Resampled(fitted, plan, unit, size, available, np.array(draws))
