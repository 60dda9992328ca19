"""All the checks of one model, in the order in which they are shown."""

from collections.abc import Iterator, Sequence

from regcli.analysis.diagnostics import single_rows
from regcli.analysis.diagnostics.assumptions import Assumptions
from regcli.analysis.diagnostics.diagnosis import Diagnosis
from regcli.analysis.diagnostics.verdicts import CAUTION, Check, Subject
from regcli.analysis.table import ResultTable
from regcli.model.estimators.estimator import Ability
from regcli.notes import listed


def _checks(diagnosis: Diagnosis, by: Sequence[str]) -> Iterator[Check]:
    assumptions, is_additive = Assumptions(diagnosis, by), diagnosis.fit.has(Ability.ADDITIVE_ERRORS)
    yield from (assumptions.linearity(), assumptions.curvature())
    yield assumptions.constant_variance() if is_additive else assumptions.dispersion()
    yield assumptions.independence()
    if is_additive:
        yield assumptions.normality()
    influential = single_rows.influence(diagnosis)
    yield from (single_rows.outlier(diagnosis), single_rows.leverage(diagnosis, influential), influential)
    yield assumptions.collinearity()


def _separation(terms: Sequence[str]) -> Check:
    finding = f"Some rows are predicted perfectly by {listed(terms)}, which has no finite estimate."
    advice = "Merge the levels that have only one outcome, leave out the term, or gather more rows."
    return Check("separation", None, None, None, CAUTION, advice, "finite estimates", None, finding, "")


def check_table(diagnosis: Diagnosis, by: Sequence[str]) -> ResultTable:
    fit = diagnosis.fit
    checks = list(_checks(diagnosis, by))
    is_all_predicted = bool(fit.separated) and fit.statistics.loss < 1e-5
    if is_all_predicted or not fit.converged:
        reason = "Every row is predicted perfectly." if is_all_predicted else "The fit did not converge."
        checks = [Subject(check.check, check.assumption).not_computed(reason) for check in checks]
    return ResultTable(Check._fields, [*checks, _separation(fit.separated)] if fit.separated else list(checks))
