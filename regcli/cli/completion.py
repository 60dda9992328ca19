"""Shell completion of column names, from the data file on the command line."""

import os
import re

import click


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
    words = [context.params.get("data"), *context.args]
    path = next((p for word in words if isinstance(word, str) and os.path.exists(p := os.path.expanduser(word))), None)
    if path is None:
        return []
    before = re.sub(r"`[^`]*$|[\w.]*$", "", typed, count=1) if typed.count("`") % 2 else re.sub(r"[\w.]*$", "", typed)
    names = map(spell_name, _column_names(path))
    return [before + name for name in names if name.isprintable() and name.startswith(typed[len(before) :])]
