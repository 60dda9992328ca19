"""Which coefficients a table or a plot shows, by --keep and --drop."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from fnmatch import fnmatchcase
from glob import escape
from typing import NamedTuple

from regcli.design.design import INTERCEPT, Design
from regcli.errors import UsageError
from regcli.formula.syntax import unspaced
from regcli.model.fit import Fit
from regcli.notes import listed, quoted


class _Coefficient(NamedTuple):
    name: str
    term: str
    columns: frozenset[str]
    """Those of the data that its term uses."""


def _coefficients(design: Design) -> Iterator[_Coefficient]:
    if design.intercept:
        yield _Coefficient(INTERCEPT, INTERCEPT, frozenset())
    main = design.formula.main
    for term, label, places in zip(main.terms, main.labels, design.term_columns, strict=True):
        columns = frozenset(name for variable in term for name in design.formula.variables[variable].names)
        for place in places:
            yield _Coefficient(design.names[place], label, columns)


def _named(word: str, coefficients: Sequence[_Coefficient]) -> set[str]:
    """A coefficient or a term; failing that, the terms that use a column, or a pattern with *."""
    bare = unspaced(word)
    pattern = "*".join(map(escape, bare.split("*")))
    return (
        {each.name for each in coefficients if bare in (unspaced(each.name), unspaced(each.term))}
        or {each.name for each in coefficients if bare in map(unspaced, each.columns)}
        or {each.name for each in coefficients if fnmatchcase(unspaced(each.name), pattern)}
    )


def _matching(option: str, texts: Sequence[str], coefficients: Sequence[_Coefficient]) -> set[str]:
    names: set[str] = set()
    for text in texts:
        # A comma within brackets or backticks is part of a name.
        words = [text] if _named(text, coefficients) else re.findall(r"(?:`[^`]*`|\([^)]*\)|[^,])+", text)
        for word in words or [text]:
            if not (found := _named(word, coefficients)):
                terms = dict.fromkeys(each.term for each in coefficients)
                raise UsageError(
                    f"{option} {quoted(word.strip())} matches nothing", f"The terms are {listed(terms, 12)}."
                )
            names |= found
    return names


def shown_names(designs: Sequence[Design], keep: Sequence[str], drop: Sequence[str]) -> list[str]:
    """The coefficients of these models that are left, each once, in the models' order."""
    coefficients = [each for design in designs for each in _coefficients(design)]
    kept = _matching("--keep", keep, coefficients) if keep else {each.name for each in coefficients}
    kept -= _matching("--drop", drop, coefficients)
    if (keep or drop) and not kept:
        raise UsageError("--keep and --drop leave no coefficient")
    return list(dict.fromkeys(each.name for each in coefficients if each.name in kept))


def shows_a_slope(fit: Fit, keep: Sequence[str], drop: Sequence[str]) -> bool:
    """Whether one that has a meaningful estimate is surely left, whatever the other models are."""
    try:
        names = set(shown_names([fit.design], keep, drop))
    except UsageError:
        return False
    return any(fit.is_meaningful[column] and fit.design.names[column] in names for column in fit.slopes)
