"""Writing a command's results in the format that was asked for."""

from __future__ import annotations

import os
import shutil
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING

from regcli.analysis.table import ResultTable, free_name, stacked
from regcli.cli.settings import Settings
from regcli.cli.targets import Targets, extension
from regcli.engine.groups import Key, group_name
from regcli.errors import DataError, UsageError
from regcli.notes import Notes, listed, quoted
from regcli.render import destination, tables
from regcli.render.folding import folded

if TYPE_CHECKING:
    from regcli.analysis.pictures.picture import Picture
    from regcli.engine.rows import RowOutput


@dataclass
class Result:
    tables: Mapping[str, Callable[[], ResultTable]]
    """Each is worked out only if it is to be printed. The first is the default."""
    text: Callable[[int | None], str] | None = None
    """From the number of digits. Without it, text is the first table."""
    markup: Callable[[str, int | None], str] | None = None
    """For every format that people read, from its name and the digits."""

    @classmethod
    def of(cls, tables: Mapping[str, ResultTable], text: Callable[[int | None], str] | None = None) -> Result:
        return cls({name: partial(tables.__getitem__, name) for name in tables}, text)


def _add_picture(pictures: list[tuple[Key, Picture]], key: Key, picture: Picture) -> None:
    """Too many panels are refused as soon as they are drawn, before the other groups are worked on."""
    from regcli.analysis.pictures.groups import check_panels

    pictures.append((key, picture))
    if key:
        check_panels(sum(len(each.panels) for _, each in pictures))


def gathered_pictures(drawn: Iterable[tuple[Key, Picture]]) -> list[tuple[Key, Picture]]:
    pictures: list[tuple[Key, Picture]] = []
    for key, picture in drawn:
        _add_picture(pictures, key, picture)
    return pictures


class Output:
    def __init__(self, settings: Settings, notes: Notes, clear_screen: Callable[[], None]) -> None:
        self._notes, self._clear_screen = notes, clear_screen
        options = settings.output
        self.path, self.table, self.digits = options.output, options.table, options.digits
        self._plot, self._guard = options.plot, not options.verbatim
        self.targets = Targets(settings)
        self._appearance = settings.appearance
        if settings.writes_tables and not options.plot and (given := settings.appearance.given()):
            raise UsageError(f"{given[0]} shapes the picture of --plot, which is not given")

    def form(self, default: str = "text") -> str:
        return self.targets.form or default

    def row_form(self) -> str:
        return self.form("text" if destination.is_terminal(self.path) else "csv")

    def write(self, content: str | bytes, coloured: bool = False) -> None:
        self._clear_screen()
        if isinstance(content, bytes):
            destination.write(self.path, [content])
        else:
            destination.write_text(self.path, content, coloured)

    def _chosen(self, names: Sequence[str], form: str) -> Sequence[str]:
        if self.table is not None and self.table not in names:
            raise UsageError(f"there is no table {quoted(self.table)} in this result", f"It has {listed(names, 10)}.")
        return [self.table] if self.table else names if form == "json" else names[:1]

    def prepare(
        self, by: Sequence[str], results: Iterable[tuple[Key, Result]], form: str | None = None
    ) -> Callable[[], None]:
        """Work out all that is to be printed. Calling the answer prints it."""
        form = form or self.form()
        sections: list[str] = []
        parts: dict[str, list[tuple[Key, ResultTable]]] = {}
        for key, result in results:
            layout = result.text if form == "text" else None
            if result.markup and form in tables.MARKUPS:
                layout = partial(result.markup, form)
            if layout and self.table is None:
                heading = tables.MARKUPS[form].heading(group_name(by, key)) if by else ""
                sections.append(heading + layout(self.digits))
            else:
                for name in self._chosen(list(result.tables), form):
                    parts.setdefault(name, []).append((key, result.tables[name]()))
        whole = {name: stacked(by, each) for name, each in parts.items()}
        return lambda: self.write("\n".join(sections) if sections else self._tables_text(whole, form), form == "text")

    def results(self, by: Sequence[str], results: Iterable[tuple[Key, Result]], form: str | None = None) -> None:
        self.prepare(by, results, form)()

    def results_and_pictures(
        self, by: Sequence[str], answers: Iterable[tuple[Key, tuple[Result, Picture | None]]], form: str | None = None
    ) -> None:
        """The pictures go to --plot."""
        pictures: list[tuple[Key, Picture]] = []

        def results() -> Iterator[tuple[Key, Result]]:
            for key, (result, picture) in answers:
                if picture:
                    _add_picture(pictures, key, picture)
                yield key, result

        show = self.prepare(by, results(), form)
        if pictures:
            self.draw(self._plot, by, pictures)
        show()

    def _tables_text(self, whole: Mapping[str, ResultTable], form: str) -> str:
        if form == "json":
            members = (tables.json_member(name, tables.json_rows(table)) + ",\n" for name, table in whole.items())
            return "{\n" + "".join(members) + tables.json_notes(self._notes.texts())
        (table,) = whole.values()
        if form == "text" and destination.is_terminal(self.path):
            return folded(tables.display(table, self.digits), shutil.get_terminal_size().columns)
        if form in tables.MARKUPS:
            return tables.MARKUPS[form].whole(tables.display(table, self.digits))
        text, has_guarded = tables.delimited(table, tables.DELIMITERS[form], self._guard)
        if has_guarded:
            self._notes.note(tables.GUARD_NOTE)
        return text

    def add_columns(self, rows: RowOutput, headings: Mapping[str, str]) -> None:
        """Under names that the input does not have."""
        for key, heading in headings.items():
            rows.added[key] = free_name(heading, [name.strip() for name in rows.header])
            if rows.added[key] != heading:
                self._notes.note(f"the input has a column {heading}, so the new one is {rows.added[key]}")

    def rows(self, rows: RowOutput, name: str, finish: Callable[[], None] = lambda: None) -> None:
        """`finish` runs after the last row, and may add notes."""
        from regcli.render.row_output import write_rows

        form = self.row_form()
        self._chosen([name], form)

        def blocks() -> Iterator[bytes]:
            yield from write_rows(rows, name, form, self.digits, self._guard, self._notes)
            finish()
            if form == "json":
                yield tables.json_notes(self._notes.texts()).encode(errors="backslashreplace")

        if destination.is_terminal(self.path):
            self._clear_screen()
        destination.write(self.path, blocks())

    def draw(self, path: str | None, by: Sequence[str], pictures: Sequence[tuple[Key, Picture]]) -> None:
        """The groups' panels follow one another in one picture."""
        from regcli.analysis.pictures.groups import joined
        from regcli.analysis.pictures.styling import styled

        picture = joined({group_name(by, key): each for key, each in pictures}) if by else pictures[0][1]
        if not picture.panels:
            raise DataError("there is no estimate to draw", "Leave out --plot.")
        picture = styled(picture, self._appearance)
        self._clear_screen()
        if path is None or path == "-":
            from regcli.render.plot_terminal import drawing

            coloured = destination.is_terminal(None) and not os.environ.get("NO_COLOR")
            destination.write(None, [drawing(picture, coloured).encode()], coloured)
        else:
            from regcli.render.plot_image import image

            destination.write(path, [image(picture, extension(path)[1:])])
