from __future__ import annotations

from typing import TYPE_CHECKING

import click

from regcli.cli import options
from regcli.cli.command import DATA, FORMULA, define
from regcli.cli.options import Option
from regcli.cli.plot_options import APPEARANCE
from regcli.errors import UsageError

if TYPE_CHECKING:
    from collections.abc import Sequence

    from regcli.analysis.pictures.picture import Picture
    from regcli.cli.session import Session
    from regcli.model.fit import FitWithRows
    from regcli.notes import Notes


@define(
    "Refit on random samples of the rows",
    ['regcli resample sample_data/faithful.csv "waiting ~ eruptions" --seed 1'],
    DATA,
    FORMULA,
    Option(
        "--times", type=click.IntRange(2), default=1000, metavar="N", help="The number of samples; 1000 by default."
    ),
    Option("--size", type=click.IntRange(1), metavar="N", help="Rows in each; by default as many as the fit uses."),
    Option("--no-replace", is_flag=True, help="Draw a row at most once in a sample."),
    Option("--seed", type=click.IntRange(0), metavar="N", help="The same seed gives the same samples."),
    Option("--rows", "per_sample", is_flag=True, help="Write each sample's coefficients."),
    options.LEVEL,
    options.PLOT,
    *options.MODEL,
    *APPEARANCE,
    *options.USUAL,
)
def command(
    session: Session,
    data: str,
    formulas: Sequence[str],
    times: int,
    size: int | None,
    no_replace: bool,
    seed: int | None,
    per_sample: bool,
    level: float,
    plot: str | None,
) -> None:
    """Set the spread of the coefficients over many samples beside the model's standard errors.

    With --vcov cluster:COL whole clusters are drawn. The intervals are percentiles of the samples, and
    --plot draws their histograms. The table is resample.
    """
    import secrets
    from functools import partial

    from regcli.analysis.pictures.estimates import resample_picture
    from regcli.analysis.resample import resample
    from regcli.analysis.samples import Sampling
    from regcli.cli.models import each_fit, load_one
    from regcli.cli.output import Result
    from regcli.render.text.findings import resample_text

    plan = Sampling(times, size, not no_replace, secrets.randbelow(10**6) if seed is None else seed, level)
    if seed is None:
        session.notes.note(f"--seed {plan.seed} draws these samples again")

    def analyse(fitted: FitWithRows, notes: Notes) -> tuple[Result, Picture | None]:
        answer = resample(fitted, plan, session.workers, notes)
        result = Result({"resample": answer.table}, partial(resample_text, answer))
        if per_sample:
            result = Result({"rows": answer.rows})
        return result, resample_picture(answer) if plot else None

    spec, table = load_one(session, data, formulas[0])
    if spec.vcov.allows_for_dependence and not spec.vcov.cluster:
        raise UsageError(
            f"samples of rows would break up the dependence that --vcov {spec.vcov.text} allows for",
            "--vcov cluster:COL, with one column, draws whole units or periods.",
        )
    form = session.output.row_form() if per_sample else None
    session.output.results_and_pictures(session.by, each_fit(session, spec, table, analyse), form)
