from __future__ import annotations

from typing import TYPE_CHECKING

from regcli.cli import options
from regcli.cli.command import DATA, OR_TWO_MODELS, define, formulas

if TYPE_CHECKING:
    from collections.abc import Sequence

    from regcli.cli.session import Session


@define(
    "Set models side by side, as in a paper",
    ['regcli compare sample_data/Utilities.csv "ccf ~ temp" "ccf ~ temp + kwh"'],
    DATA,
    formulas(f"FORMULA FORMULA...{OR_TWO_MODELS}"),
    *options.MODEL,
    *options.USUAL,
)
def command(session: Session, data: str, formulas: Sequence[str]) -> None:
    """Fit the models on the same rows, and print their estimates, standard errors and measures of fit in one table.

    -f md, latex and html give that table for a paper. The other formats have the tables coefficients and model.
    For two saved models it shows how far each estimate moved, which is the table changes.
    """
    from regcli.cli.comparing import compare_formulas, compare_saved

    if len(formulas) == 1:
        compare_saved(session, [data, *formulas])
    else:
        compare_formulas(session, data, formulas)
