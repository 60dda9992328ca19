from __future__ import annotations

from typing import TYPE_CHECKING

import click

from regcli.cli import options
from regcli.cli.command import DATA, FORMULA, define
from regcli.cli.options import Option

if TYPE_CHECKING:
    from collections.abc import Iterator, Sequence

    from regcli.cli.output import Result
    from regcli.cli.session import Session
    from regcli.engine.groups import Key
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
    from regcli.analysis import summary
    from regcli.cli.models import each_fit, load_one
    from regcli.cli.summaries import summary_result
    from regcli.model.baseline import Baseline, full_baseline, readable_baseline
    from regcli.model.model_set import Model, ModelSet
    from regcli.render import destination

    spec, table = load_one(session, data, formulas[0])
    if exponentiate:
        summary.check_exponentiable(spec)
    models = ModelSet(spec, table.readings, session.by, {})

    def analyse(fitted: FitWithRows, notes: Notes) -> tuple[Model, FitWithRows]:
        baseline = full_baseline(fitted) if save else readable_baseline(fitted) if explain else Baseline()
        if save and not fitted.fit.converged:
            notes.fall_short("a fit that did not converge is not saved")
        return Model(fitted.fit, baseline, notes.warnings()), fitted

    def results() -> Iterator[tuple[Key, Result]]:
        for key, (model, fitted) in each_fit(session, spec, table, analyse):
            if save and model.fit.converged:
                models.groups[key] = model
            yield key, summary_result(model, fitted, exponentiate, explain)

    show = session.output.prepare(session.by, results())
    if models.groups:
        from regcli.model.saved.file import dump

        destination.write(save, dump(models))
    if save != "-":
        show()
