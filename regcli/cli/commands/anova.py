from __future__ import annotations

from typing import TYPE_CHECKING

import click

from regcli.cli import options
from regcli.cli.command import DATA, define, formulas
from regcli.cli.options import Option
from regcli.errors import UsageError

if TYPE_CHECKING:
    from collections.abc import Sequence

    from regcli.cli.session import Session
    from regcli.engine.load import Table
    from regcli.notes import Notes


@define(
    "Test a model's terms, or nested models",
    [
        'regcli anova sample_data/Utilities.csv "ccf ~ temp + factor(month)"',
        'regcli anova sample_data/Utilities.csv "ccf ~ temp" "ccf ~ poly(temp, 2)"',
    ],
    DATA,
    formulas("FORMULA..."),
    Option(
        "--type",
        "kind",
        type=click.Choice(["1", "2", "3"]),
        help="1 adds the terms in turn; 2 tests each after those that do not contain it; 3 after all others.",
    ),
    *options.MODEL,
    *options.USUAL,
)
def command(session: Session, data: str, formulas: Sequence[str], kind: str | None) -> None:
    """Print the analysis of variance or deviance, as R's anova() and car's Anova() do.

    Several formulas are fitted on the same rows and each is tested against the one before. With --vcov the tests
    are Wald's. Type 3 always codes factors so that their effects sum to zero. The table is anova.
    """
    from functools import partial

    from regcli.analysis import anova
    from regcli.cli.models import load_for, specify
    from regcli.cli.output import Result
    from regcli.model.estimators.estimator import Ability
    from regcli.model.fitting import fit_on_same_rows, fit_summing_to_zero
    from regcli.render.text.tests import anova_text

    specs = [specify(session, formula) for formula in formulas]
    for spec in specs:
        spec.estimator.require(Ability.LEAST_LOSS, "regcli hypothesis tests any of its coefficients together.")
    if kind and len(specs) > 1:
        raise UsageError("--type is for the terms of one model")
    if len({spec.formula.response.text for spec in specs}) > 1:
        raise UsageError(
            "the models have different responses, so they are not nested", "regcli compare sets them side by side."
        )
    specs, table = load_for(session, data, specs)

    def analyse(rows: Table, notes: Notes) -> Result:
        models = [fit_summing_to_zero(specs[0], rows, notes)] if kind == "3" else fit_on_same_rows(specs, rows, notes)
        result = anova.of_models(models, notes) if len(models) > 1 else anova.of_terms(models[0], int(kind or 1), notes)
        return Result.of({"anova": result.table}, partial(anova_text, result))

    session.output.results(session.by, session.each(table, analyse))
