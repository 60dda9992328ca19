from __future__ import annotations

from typing import TYPE_CHECKING

from regcli.cli import options
from regcli.cli.command import DATA, MODEL_FILE, define
from regcli.cli.options import Option
from regcli.errors import EmptyError
from regcli.notes import counted

if TYPE_CHECKING:
    from collections.abc import Sequence

    from regcli.cli.session import Session


@define(
    "Test whether a saved model still holds on new data",
    [
        'regcli fit sample_data/Utilities.csv "ccf ~ temp" --save model.json -q',
        "regcli check model.json sample_data/Utilities.csv",
    ],
    MODEL_FILE,
    DATA,
    Option(
        "--fail-if",
        "rules",
        metavar="EXPR",
        multiple=True,
        help="Fail by this rule as well as by the tests, as in 'rmse_ratio > 1.5'. Repeatable.",
    ),
    Option("--ignore", metavar="NAME", multiple=True, help="Take a test away, such as bias, or all. Repeatable."),
    *options.INPUT,
    *options.output((*options.FORMATS, "eml")),
    *options.MAIL,
    *options.RUNNING,
)
def command(session: Session, model: str, data: str, rules: Sequence[str], ignore: Sequence[str]) -> None:
    """Score new rows with a saved model, and test its bias, its error size, its intervals and the inputs.

    The exit code is 3 if the model no longer holds. Without the response, only the inputs are checked. With -q a
    healthy run prints nothing. The tables are checks and measures.
    """
    from regcli.analysis.check import GroupCheck, judge, parse_rule
    from regcli.analysis.scoring import Scorer, columns_to_score
    from regcli.cli.models import load_saved
    from regcli.cli.output import Result
    from regcli.cli.pages import write_page
    from regcli.data.source import Source
    from regcli.render.pages import check_page

    parsed = [parse_rule(rule) for rule in rules]
    models = load_saved(session, model)
    try:
        source = session.open(data, list(models.readings))
    except EmptyError:
        # What a failed export leaves behind is a file with no rows, like any other.
        source = Source.of_rows(data, [list(models.readings)], session.input_options, session.notes)
    spec, uses, has_response = columns_to_score(models, source, session.notes)
    table = session.load(source, uses, may_be_empty=True)
    checks, sizes = {}, {}
    for key, rows in session.groups(table) if session.by else [((), table)]:
        sizes[key] = rows.data.rows
        if key is not None and (saved := models.groups.get(key)) and rows.data.rows:
            checks[key] = GroupCheck(saved, rows.data.fold(Scorer(spec, saved, has_response)))
    verdict = judge(models, checks, sizes, parsed, ignore, has_response)
    if verdict.failures():
        session.has_failed_check = True
    elif unseen := verdict.unseen_rows:
        session.notes.fall_short(f"{counted(unseen, 'row')} with an unseen level or group could not be checked")
    if session.settings.output.quiet and not verdict.failures() and not session.output.path:
        return
    page = check_page(verdict, spec.formula.text, source.label, session.output.digits)
    if not write_page(session, page, source, "text"):
        tables = {"checks": verdict.checks(), "measures": verdict.measures_table()}
        session.output.results((), [((), Result.of(tables))])
