"""Choosing the format and the destination, and writing results there."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import TYPE_CHECKING, Any

from regcli.analysis.table import ResultTable, free_name, stacked
from regcli.data.delimited import DelimitedFile
from regcli.data.source import Source
from regcli.engine.groups import Key, group_name
from regcli.errors import UsageError
from regcli.notes import Notes, listed, quoted
from regcli.render import destination, tables

if TYPE_CHECKING:
    from regcli.analysis.pictures.picture import Picture
    from regcli.engine.rows import Rows

_FORMATS = {
    **{f".{name}": name for name in ("json", "csv", "tsv", "md", "html", "eml")},
    ".txt": "text",
    ".tex": "latex",
    ".htm": "html",
    ".markdown": "md",
    ".tab": "tsv",
}
_IMAGES = (".png", ".svg", ".pdf")
_NOT_WRITTEN = (
    *_IMAGES,
    ".gz",
    ".bz2",
    ".xz",
    ".zst",
    ".zip",
    ".parquet",
    ".arrow",
    ".feather",
    ".xlsx",
    ".xls",
    ".ods",
    ".dta",
    ".jsonl",
)
_MOST_PANELS = 64


@dataclass
class Result:
    tables: Mapping[str, Callable[[], ResultTable]]
    """Each is worked out only if it is to be printed. The first is the default."""
    text: Callable[[int | None], str]
    """From the number of digits."""
    markup: Callable[[str, int | None], str] | None = None
    """For md, latex and html, if not the first table."""

    @classmethod
    def of(cls, tables: Mapping[str, ResultTable], text: Callable[[int | None], str]) -> Result:
        return cls({name: partial(tables.__getitem__, name) for name in tables}, text)


def _extension(path: str | None) -> str:
    return os.path.splitext(path or "")[1].lower()


def _is_same_file(a: str | None, b: str | None) -> bool:
    return bool(a and b and os.path.isfile(a) and os.path.isfile(b) and os.path.samefile(a, b))


class Output:
    def __init__(self, settings: Mapping[str, Any], notes: Notes, clear_screen: Callable[[], None]) -> None:
        self._settings, self._notes, self._clear_screen = settings, notes, clear_screen
        self.path: str | None = settings["output"]
        self.table: str | None = settings.get("table")
        self.digits: int | None = settings.get("digits")
        self._guard = not settings.get("verbatim")
        self._paths = [path for key in ("output", "save", "plot") if (path := settings.get(key)) not in (None, "-")]
        self._check_paths()

    def _check_paths(self) -> None:
        """Before the work, not after it."""
        settings, makes_tables = self._settings, "format" in self._settings
        for path in self._paths:
            if os.path.isdir(path) or not os.path.isdir(os.path.dirname(path) or "."):
                raise UsageError(
                    f"cannot write {path}: {'it is a folder' if os.path.isdir(path) else 'there is no such folder'}"
                )
        if len(set(map(os.path.realpath, self._paths))) < len(self._paths):
            raise UsageError("two outputs are given the same file")
        picture = settings.get("plot") if makes_tables else self.path
        if picture not in (None, "-") and _extension(picture) not in _IMAGES:
            raise UsageError(f"a plot is written as {listed(_IMAGES, joiner='or')}, not as {picture}")
        is_mail = (settings.get("format") or _FORMATS.get(_extension(self.path))) == "eml"
        if makes_tables and (_extension(self.path) in _NOT_WRITTEN or (is_mail and "to" not in settings)):
            raise UsageError(
                f"this command does not write {_extension(self.path)} files",
                "Write .csv, .tsv, .json, .md, .tex, .html or .txt.",
            )
        if not is_mail and any(settings.get(key) for key in ("to", "sender", "subject")):
            raise UsageError("--to, --from and --subject go with -f eml or -o FILE.eml")

    def protect(self, source: Source | str, is_copied: bool = False) -> None:
        """Refuse to write over an input unless all of it goes into the output."""
        for path in self._paths:
            if not any(_is_same_file(path, each) for each in ([source] if isinstance(source, str) else source.paths)):
                continue
            if isinstance(source, str) or not (is_copied and path == self.path and len(source.files) == 1):
                raise UsageError(f"{path} is an input, which the output would destroy", "Write to another file.")
            if type(source.first) is not DelimitedFile or self.form("csv") not in tables.DELIMITERS:
                raise UsageError(f"writing over {path} would change its format", "Write to another file.")
            self.refuse_to_lose(source, source.first.left_out or ["the skipped lines"] * bool(source.options.skip))

    def refuse_to_lose(self, source: Source, lost: Sequence[str]) -> None:
        if lost and any(_is_same_file(self.path, path) for path in source.paths):
            raise UsageError(f"writing over {self.path} would lose {listed(lost)}", "Write to another file.")

    def form(self, default: str = "text") -> str:
        return self._settings["format"] or _FORMATS.get(_extension(self.path), default)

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
            if self.table is None and (form == "text" or (result.markup and form in tables.MARKUPS)):
                text = result.markup(form, self.digits) if result.markup else result.text(self.digits)
                sections.append(tables.MARKUPS[form].heading(group_name(by, key)) * bool(by) + text)
            else:
                for name in self._chosen(list(result.tables), form):
                    parts.setdefault(name, []).append((key, result.tables[name]()))
        whole = {name: stacked(by, each) for name, each in parts.items()}
        return lambda: self.write("\n".join(sections) or self._tables_text(whole, form), form == "text")

    def results(self, by: Sequence[str], results: Iterable[tuple[Key, Result]], form: str | None = None) -> None:
        self.prepare(by, results, form)()

    def results_and_pictures(
        self, by: Sequence[str], answers: Iterable[tuple[Key, tuple[Result, Picture | None]]], form: str | None = None
    ) -> None:
        """The pictures go to --plot."""
        pictures = []

        def results() -> Iterator[tuple[Key, Result]]:
            for key, (result, picture) in answers:
                pictures.extend([(key, picture)] if picture else [])
                yield key, result

        show = self.prepare(by, results(), form)
        if pictures:
            self.draw(self._settings["plot"], by, pictures)
        show()

    def _tables_text(self, whole: Mapping[str, ResultTable], form: str) -> str:
        if form == "json":
            members = (tables.json_member(name, tables.json_rows(table)) + ",\n" for name, table in whole.items())
            return "{\n" + "".join(members) + tables.json_notes(self._notes.texts())
        (table,) = whole.values()
        if form in tables.MARKUPS:
            return tables.MARKUPS[form].whole(tables.display(table, self.digits))
        text, has_guarded = tables.delimited(table, tables.DELIMITERS[form], self._guard)
        if has_guarded:
            self._notes.note(tables.GUARD_NOTE)
        return text

    def add_columns(self, rows: Rows, headings: Mapping[str, str]) -> None:
        """Under names that the input does not have."""
        for key, heading in headings.items():
            rows.added[key] = free_name(heading, [name.strip() for name in rows.header])
            if rows.added[key] != heading:
                self._notes.note(f"the input has a column {heading}, so the new one is {rows.added[key]}")

    def rows(self, rows: Rows, name: str, finish: Callable[[], None] = lambda: None) -> None:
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
        picture = pictures[0][1]
        if by:
            panels = [
                replace(panel, title=": ".join(filter(None, [group_name(by, key), panel.title])))
                for key, each in pictures
                for panel in each.panels
            ]
            if len(panels) > _MOST_PANELS:
                raise UsageError(
                    f"the plot would have {len(panels):,} panels; the limit is {_MOST_PANELS}",
                    "Choose some groups with --subset.",
                )
            columns = picture.columns if len(picture.panels) > 1 else min(len(panels), 3)
            shared = [caption for caption in picture.captions if all(caption in each.captions for _, each in pictures)]
            picture = replace(picture, panels=panels, columns=columns, captions=shared)
        self._clear_screen()
        if path is None or path == "-":
            from regcli.render.plot_terminal import drawing

            coloured = destination.is_terminal(None) and not os.environ.get("NO_COLOR")
            destination.write(None, [drawing(picture, coloured).encode()], coloured)
        else:
            from regcli.render.plot_image import image

            destination.write(path, [image(picture, _extension(path)[1:])])
