from __future__ import annotations

from typing import TYPE_CHECKING

from regcli.cli import options
from regcli.cli.command import DATA, define
from regcli.cli.options import Option

if TYPE_CHECKING:
    from collections.abc import Sequence

    from regcli.cli.session import Session


@define(
    "Subtract the means of columns",
    ['regcli center sample_data/Utilities.csv -c temp | regcli fit - "ccf ~ temp"'],
    DATA,
    options.COLUMNS,
    Option("--scale", is_flag=True, help="Divide by the standard deviations too."),
    Option("--suffix", metavar="TEXT", help="Add the results as new columns, named with this ending."),
    options.BY,
    *options.USUAL,
)
def command(session: Session, data: str, columns: Sequence[str], scale: bool, suffix: str | None) -> None:
    """Write the same table with its numeric columns centred, as R's scale() does.

    All other cells pass through as they were written, and the means go to standard error. -o may name the input.
    """
    from regcli.analysis.center import centring
    from regcli.cli.rows import annotated
    from regcli.engine.rows import Annotation

    source = session.open(data, columns, is_copied=True)
    table, names = session.load_columns(source, columns)
    names = table.of_kind(names, ("number",), are_required=bool(columns))
    rows = annotated(
        session, table, names, lambda rows, notes: Annotation(centring(rows.data, names, scale, notes)), not suffix
    )
    if suffix:
        session.output.add_columns(rows, {name: name + suffix for name in names})
    else:
        rows.replaced = {name: source.first.names.index(name) for name in names}
    if not session.settings.output.format:
        rows.delimiter, rows.decimal = source.first.delimiter, table.readings[names[0]].style
    session.output.rows(rows, "rows")
