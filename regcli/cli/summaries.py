"""The result of `fit`."""

from functools import partial

from regcli.analysis import summary
from regcli.analysis.table import ResultTable
from regcli.cli.output import Result
from regcli.model.estimators.estimator import Ability
from regcli.model.fit import FitWithRows
from regcli.model.model_set import Model
from regcli.render.text.summary import summary_text


def summary_result(model: Model, fitted: FitWithRows, exponentiate: bool, in_words: bool) -> Result:
    fit, reading = model.fit, []
    tables = {"coefficients": partial(summary.coefficients, fit, exponentiate), "model": partial(summary.model, fit)}
    if fit.has(Ability.ADDITIVE_ERRORS):
        tables["residuals"] = partial(summary.residual_quartiles, fitted)
    tables["covariance"] = partial(summary.covariance, fit)
    if in_words:
        from regcli.analysis.explain import explain

        reading = explain(fit, model.baseline)
        tables["explanation"] = partial(ResultTable.of, {"sentence": reading})

    def text(digits: int | None) -> str:
        coefficients, residuals = tables["coefficients"](), summary.residual_summary(fitted)
        return summary_text(summary.Summary(fit, coefficients, exponentiate, residuals, reading), digits)

    return Result(tables, text)
