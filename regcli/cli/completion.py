"""Shell completion of options' values. Column names come from the data file on the command line."""

import os
import re

import click

_VCOVS = ("classical", "hc0", "hc1", "hc2", "hc3", "cluster:", "nw", "dk")


def _column_names(path: str) -> list[str]:
    from regcli.data.options import InputOptions
    from regcli.data.source import Source
    from regcli.errors import RegcliError
    from regcli.notes import Notes

    try:
        return Source(path, InputOptions(), (), Notes()).data_columns()
    except RegcliError:
        return []


def complete_columns(context: click.Context, parameter: click.Parameter, typed: str) -> list[str]:
    """Completes the last name in a list, a formula or an expression."""
    from regcli.formula.syntax import spell_name

    # While an option's value is being typed, click leaves the arguments before it unassigned.
    words = [word for word in (context.params.get("data"), *context.args) if isinstance(word, str)]
    path = next(filter(os.path.exists, map(os.path.expanduser, words)), None)
    if path is None:
        return []
    is_in_backticks = typed.count("`") % 2
    before = typed.rpartition("`")[0] if is_in_backticks else re.sub(r"[\w.]*$", "", typed)
    names = map(spell_name, _column_names(path))
    return [before + name for name in names if name.isprintable() and name.startswith(typed[len(before) :])]


def complete_vcov(context: click.Context, parameter: click.Parameter, typed: str) -> list[str]:
    if typed.startswith("cluster:"):
        return complete_columns(context, parameter, typed)
    return [kind for kind in _VCOVS if kind.startswith(typed)]
