"""All that goes to standard error: notes, warnings, errors and progress."""

import contextlib
import os
import sys
import time
from typing import Any

import click

from regcli.errors import FormulaError, RegcliError
from regcli.notes import Notes
from regcli.render.escape import visible
from regcli.render.grid import width_of

_COLOURS = {"note": "cyan", "warning": "yellow", "error": "red"}
_MOST_NOTES = 30
_CARET_REACH = 60
_SECONDS_BEFORE_PROGRESS = 1.0


def say(sort: str, text: str, *more: str) -> None:
    label = f"{sort}:" if os.environ.get("NO_COLOR") else click.style(f"{sort}:", fg=_COLOURS[sort], bold=True)
    lines = [f"{label} {visible(text)}", *(f"  {visible(line)}" for line in more if line)]
    # That nobody is listening is no reason to fail the run.
    with contextlib.suppress(OSError):
        click.echo("\n".join(lines), err=True)


def say_error(error: RegcliError) -> None:
    caret = []
    if isinstance(error, FormulaError):
        text = error.text.replace("\n", " ").replace("\t", " ")
        start = max(error.offset - _CARET_REACH, 0)
        before = ("..." if start else "") + visible(text[start : error.offset])
        caret = [before + text[error.offset : error.offset + _CARET_REACH], " " * width_of(before) + "^"]
    say("error", error.message, *caret, error.hint)


def say_notes(notes: Notes, quiet: bool) -> None:
    """Every warning, and as many notes as can be read."""
    plain = [note for note in notes.items if not note.is_warning]
    hidden = set(plain if quiet else plain[_MOST_NOTES:])
    for note in notes.items:
        if note not in hidden:
            say("warning" if note.is_warning else "note", note.text)
    if hidden and not quiet:
        say("note", f"{len(hidden):,} more notes are in the output of -f json")


class ProgressBar:
    """Appears on a terminal once the work has taken a second."""

    def __init__(self) -> None:
        self._due = time.monotonic() + _SECONDS_BEFORE_PROGRESS if sys.stderr.isatty() else float("inf")
        self._bar: Any = None

    def __call__(self, activity: str, done: int, total: int | None) -> None:
        if self._bar is None and time.monotonic() > self._due:
            from rich.console import Console
            from rich.progress import Progress

            self._bar = Progress(
                console=Console(stderr=True), transient=True, redirect_stdout=False, redirect_stderr=False
            )
            self._task = self._bar.add_task(activity, total=total)
            self._bar.start()
        if self._bar is not None:
            self._bar.update(self._task, description=activity, completed=done, total=total)

    def close(self) -> None:
        self._due = float("inf")
        if self._bar is not None:
            self._bar.stop()
            self._bar = None
