from __future__ import annotations

from typing import TYPE_CHECKING

import click

from regcli.cli import options
from regcli.cli.command import DATA, FORMULA, define
from regcli.cli.options import Option

if TYPE_CHECKING:
    from collections.abc import Sequence

    from regcli.cli.session import Session
    from regcli.model.fit import FitWithRows
    from regcli.notes import Notes


@define(
    "Fit a model and print R's summary",
    [
        'regcli fit sample_data/litigation.csv "result ~ policylimits + reserve"',
        'regcli fit sample_data/faithful.csv "waiting > 70 ~ eruptions" --family binomial',
    ],
    DATA,
    FORMULA,
    Option(
        "--save", type=click.Path(readable=False), metavar="MODEL.json", help="Save the model for predict and check."
    ),
    Option("--explain", is_flag=True, help="Add a reading of the model in plain words."),
    options.EXPONENTIATE,
    *options.MODEL,
    *options.USUAL,
)
def command(
    session: Session, data: str, formulas: Sequence[str], save: str | None, explain: bool, exponentiate: bool
) -> None:
    """Fit a linear model, or with --family a generalised one, and print what R's summary() prints.

    DATA is a file, - for standard input, a folder or a quoted glob. The tables are coefficients, model,
    residuals and covariance.
    """
    from functools import partial

    from regcli.analysis import summary
    from regcli.analysis.table import ResultTable
    from regcli.cli.models import each_fit, load_one
    from regcli.cli.output import Result
    from regcli.model import baseline
    from regcli.model.estimators.estimator import Ability
    from regcli.model.model_set import Model, ModelSet
    from regcli.render import destination
    from regcli.render.text.summary import summary_text

    spec, table = load_one(session, data, formulas[0])
    if exponentiate:
        summary.check_exponentiable(spec)
    models = ModelSet(spec, table.readings, session.by, {})

    def analyse(fitted: FitWithRows, notes: Notes) -> tuple[FitWithRows, Model | None]:
        return fitted, Model(fitted.fit, baseline.full_baseline(fitted)) if save else None

    def result(key: tuple[str, ...], fitted: FitWithRows, model: Model | None) -> Result:
        fit, reading = fitted.fit, []
        if model:
            models.groups[key] = model
        tables = {
            "coefficients": partial(summary.coefficients, fit, exponentiate),
            "model": partial(summary.model, fit),
        }
        if fit.has(Ability.ADDITIVE_ERRORS):
            tables["residuals"] = partial(summary.residual_quartiles, fitted)
        tables["covariance"] = partial(summary.covariance, fit)
        if explain:
            from regcli.analysis.explain import explain as in_words

            reading = in_words(fit)
            tables["explanation"] = partial(ResultTable.of, {"sentence": reading})

        def text(digits: int | None) -> str:
            coefficients, residuals = tables["coefficients"](), summary.residual_summary(fitted)
            return summary_text(summary.Summary(fit, coefficients, exponentiate, residuals, reading), digits)

        return Result(tables, text)

    results = ((key, result(key, *answer)) for key, answer in each_fit(session, spec, table, analyse))
    show = session.output.prepare(session.by, results)
    if save:
        from regcli.model.saved.file import dump

        destination.write(save, dump(models))
    if save != "-":
        show()
