from __future__ import annotations

from typing import TYPE_CHECKING

from regcli.cli import options
from regcli.cli.command import DATA, define
from regcli.cli.options import Option

if TYPE_CHECKING:
    from collections.abc import Sequence

    from regcli.cli.session import Session
    from regcli.engine.load import Table
    from regcli.notes import Notes


@define(
    "Summarise the columns",
    ["regcli describe sample_data/Utilities.csv -c temp,ccf,kwh --correlations"],
    DATA,
    options.COLUMNS,
    Option("--correlations", is_flag=True, help="Add the correlation of each pair of numeric columns."),
    options.SUBSET,
    options.BY,
    *options.USUAL,
)
def command(session: Session, data: str, columns: Sequence[str], correlations: bool, subset: Sequence[str]) -> None:
    """Print the quartiles, mean, standard deviation and missing count of numbers, and the level counts of text.

    The tables are numeric, levels and correlations.
    """
    from regcli.analysis.describe import Description
    from regcli.analysis.subset import Subset
    from regcli.cli.output import Result
    from regcli.render.text.findings import describe_text

    chosen = Subset.of(subset)
    source = session.open(data, [*columns, *chosen.names])
    table, names = session.load_columns(source, columns, "survey", chosen.uses(source))

    def analyse(rows: Table, notes: Notes) -> Result:
        description = Description(chosen.rows_of(rows, notes), names, notes)
        tables = {"numeric": description.numeric(), "levels": description.levels()}
        if correlations or session.output.table == "correlations":
            tables["correlations"] = description.correlations()
        return Result.of(tables, lambda digits: describe_text(tables, rows.dates, digits))

    session.output.results(session.by, session.each(table, analyse))
