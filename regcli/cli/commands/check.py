from __future__ import annotations

from typing import TYPE_CHECKING

from regcli.cli import options
from regcli.cli.command import DATA, MODEL_FILE, define
from regcli.cli.completion import complete_columns
from regcli.cli.options import Option
from regcli.cli.plot_options import APPEARANCE
from regcli.errors import UsageError

if TYPE_CHECKING:
    from collections.abc import Sequence

    from regcli.cli.session import Session


@define(
    "Test a feed, and whether a saved model still holds",
    [
        'regcli fit sample_data/daily.csv "kwh ~ site + temp" --save model.json -q',
        "regcli check model.json sample_data/daily.csv",
    ],
    MODEL_FILE,
    DATA,
    Option(
        "--fail-if",
        "rules",
        metavar="EXPR",
        multiple=True,
        help="Fail by this rule as well as by the tests, as in 'age > 2'. Repeatable.",
    ),
    Option(
        "--ignore", metavar="NAME", multiple=True, help="Take a test away, such as bias, shift:temp or all. Repeatable."
    ),
    Option("--inputs-only", is_flag=True, help="Check the feed's predictors, and expect no outcomes."),
    Option(
        "--subset",
        metavar="EXPR",
        multiple=True,
        shell_complete=complete_columns,
        help="Check these rows, in place of the fit's subset.",
    ),
    options.column_list("--by", help="Check a model that was fitted on all rows group by group."),
    Option("--rows", is_flag=True, help="Write each row with its fit, error and flag."),
    options.PLOT,
    *APPEARANCE,
    *options.INPUT,
    *options.output((*options.FORMATS, "eml")),
    *options.MAIL,
    *options.RUNNING,
)
def command(
    session: Session,
    model: str,
    data: str,
    rules: Sequence[str],
    ignore: Sequence[str],
    inputs_only: bool,
    subset: Sequence[str],
    rows: bool,
    plot: str | None,
) -> None:
    """Score new rows with a saved model, and hold them against the periods of its history.

    Is the feed sound: as many rows as usual, none repeated, missing or wild? Does the model still hold: no bias,
    errors of the usual size? If not, the exit code is 3. With -q a healthy run prints no text. The tables are checks,
    measures and worst.
    """
    from functools import cache, partial

    from regcli.analysis.check.findings import FAIL
    from regcli.analysis.check.rules import check_ignorable, parse_rule
    from regcli.analysis.check.verdict import judge
    from regcli.analysis.subset import without_lags
    from regcli.cli import checking
    from regcli.cli.batch import BatchScorer, plan_batch
    from regcli.cli.output import Result
    from regcli.cli.pages import PageWriter

    output, parsed = session.output, [parse_rule(rule) for rule in rules]
    conditions = without_lags(subset, "the --subset of check cannot use lags")
    if model == data == "-":
        raise UsageError("only one input can be standard input")
    if rows and output.form() == "eml":
        raise UsageError("--rows writes a table, not a mail")
    if plot and inputs_only:
        raise UsageError("--plot draws the outcomes, which --inputs-only leaves out")
    writer, models = PageWriter(session, "text"), checking.load_to_check(session, model)
    check_ignorable(ignore, models.spec.inputs)
    needs_age = any("age" in rule.names for rule in parsed)
    plan = plan_batch(session, models, data, conditions, inputs_only, needs_age, rows)
    is_drawn = bool(plot) or (writer.has_images and not rows)
    scorer = BatchScorer(session, plan, keeps_rows=rows or is_drawn)
    batch = scorer.batch()
    verdict = judge(batch, parsed, ignore)
    session.has_failed_check = bool(verdict.with_verdict(FAIL))
    checking.tell_of_unchecked(batch, verdict, session.notes)
    picture = checking.picture_of(batch, scorer) if is_drawn else None
    if plot and picture:
        output.draw(plot, (), [((), picture)])
    worst = cache(partial(checking.worst_rows, batch, scorer.table))
    if rows:
        checking.write_rows(session, batch, verdict, scorer)
    elif session.settings.output.quiet and output.form() == "text" and not (session.has_failed_check or output.path):
        return
    elif writer.is_wanted:
        from regcli.render.alert import check_page

        shown = picture if writer.has_images else None
        writer.write(check_page(batch, verdict, worst, shown, plan.source.label, output.digits), plan.source)
    else:
        output.results(
            (), [((), Result({"checks": verdict.checks, "measures": verdict.measures_table, "worst": worst}))]
        )
