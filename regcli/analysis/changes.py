"""What moved from one saved model to the next."""

from collections.abc import Callable, Iterator, Sequence

import numpy as np

from regcli.analysis.comparison import Comparison
from regcli.analysis.summary import coefficients
from regcli.analysis.table import Cell, ResultTable
from regcli.model.fit import Fit
from regcli.notes import listed
from regcli.numeric.distributions import ratio


def changes(comparison: Comparison) -> ResultTable:
    """The two fits may share rows, so a change is set against the old standard error and is not tested."""
    tables = (comparison.as_shown(fit, coefficients(fit)) for fit in comparison.fits)
    before, after = ({row["term"]: row for row in table.records()} for table in tables)
    scale: Callable[[float], float] = np.exp if comparison.choices.exponentiate else float
    rows: list[Sequence[Cell]] = []
    for term in before | after:
        first, second = (table.get(term, {}).get("estimate") for table in (before, after))
        if first is None or second is None:
            rows.append((term, *(None if value is None else scale(value) for value in (first, second)), None, None))
        else:
            old, new = scale(first), scale(second)
            rows.append((term, old, new, new - old, ratio(second - first, before[term]["std_error"])))
    return ResultTable(("term", "old", "new", "change", "std_errors"), rows)


def differences_in_meaning(old: Fit, new: Fit) -> Iterator[str]:
    """Why coefficients of the same name may not be the same thing."""
    if old.formula.response.text != new.formula.response.text or old.design.outcomes != new.design.outcomes:
        yield "the models have different responses"
    if old.family.link.name != new.family.link.name:
        yield "the models have different links"
    rebased = [
        label
        for label, coding in old.design.codings.items()
        if coding.is_factor and (other := new.design.codings.get(label)) and other.labels[0] != coding.labels[0]
    ]
    if rebased:
        yield f"{listed(rebased)} has another baseline"
    first, second = old.evaluator.scopes.terms, new.evaluator.scopes.terms
    centred = [
        name for name in {**first.centres, **second.centres} if first.centres.get(name) != second.centres.get(name)
    ]
    if centred:
        yield f"{listed(centred)} is centred elsewhere"
    calls = [call for call, value in first.constants.items() if second.constants.get(call, value) != value]
    if calls:
        yield f"{listed(calls)} has other constants"
