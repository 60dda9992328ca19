"""The files that a run will write, checked before the work and not after it."""

import os
import stat
from collections.abc import Sequence

from regcli.cli.settings import MailOptions, Settings
from regcli.data.content import STANDARD_INPUT
from regcli.data.source import Source
from regcli.data.text.delimited import DelimitedFile
from regcli.errors import UsageError
from regcli.notes import listed
from regcli.render.destination import descriptor_behind

_FORMATS = {f".{name}": name for name in ("json", "csv", "tsv", "md", "html", "eml")}
_FORMATS |= {".txt": "text", ".tex": "latex", ".htm": "html", ".markdown": "md", ".tab": "tsv"}
_IMAGES = (".png", ".svg", ".pdf")
_COMPRESSED = (".gz", ".bz2", ".xz", ".zst", ".zip", ".7z", ".tar", ".tgz")
_DOCUMENTS = (".docx", ".doc", ".docm", ".dotx", ".rtf", ".odt", ".pages", ".epub", ".pptx", ".ppt", ".odp")
_WORKBOOKS = (".xlsx", ".xls", ".xlsm", ".xlsb", ".ods", ".numbers")
_STORED = (".parquet", ".arrow", ".feather", ".orc", ".avro", ".h5", ".pkl", ".sqlite", ".duckdb", ".jsonl")
_STATISTICAL = (".dta", ".sav", ".zsav", ".por", ".sas7bdat", ".xpt", ".rds", ".rda", ".rdata", ".mat")
_OTHER_IMAGES = (".jpg", ".jpeg", ".gif", ".bmp", ".tif", ".tiff", ".webp", ".eps", ".ps", ".emf")
_OTHER_TEXT = (".xml", ".yaml", ".yml", ".toml", ".rst", ".typ", ".ipynb", ".ndjson")
"""These are text, so with -f they are only names."""
_WRITTEN = "Write .csv, .tsv, .json, .md, .tex, .html or .txt."
_INSTEAD = {
    **dict.fromkeys(_IMAGES + _OTHER_IMAGES + _STORED + _STATISTICAL, _WRITTEN),
    **dict.fromkeys(_DOCUMENTS, "Write .html, which Word and LibreOffice open, or .md for pandoc to convert."),
    **dict.fromkeys(_WORKBOOKS, "Write .csv, which a spreadsheet opens."),
    **dict.fromkeys(_COMPRESSED, "Pipe the output to the program that compresses it, as in | gzip > FILE."),
    ".pdf": "Write .tex for pdflatex, or .html to print from a browser.",
}
_ELSEWHERE = "Write to another file."


def extension(path: str | None) -> str:
    return os.path.splitext(path or "")[1].lower()


def _identity(path: str) -> tuple[int, int] | None:
    """That of a regular file, which standard input may be too."""
    try:
        status = os.stat(0 if path == STANDARD_INPUT else path)
    except OSError:
        return None
    return (status.st_dev, status.st_ino) if stat.S_ISREG(status.st_mode) else None


def _is_among(path: str | None, inputs: Sequence[str]) -> bool:
    identity = None if path is None or path == "-" else _identity(path)
    return identity is not None and identity in map(_identity, inputs)


class Targets:
    def __init__(self, settings: Settings) -> None:
        options = settings.output
        self._output = options.output
        self._paths = [path for path in (options.output, options.save, options.plot) if path and path != "-"]
        self.form = options.format or _FORMATS.get(extension(self._output))
        self._check_places()
        self._check_formats(settings)

    def _check_places(self) -> None:
        for path in self._paths:
            if os.path.isdir(path):
                raise UsageError(f"cannot write {path}: it is a folder")
            if not os.path.isdir(os.path.dirname(path) or "."):
                raise UsageError(f"cannot write {path}: there is no such folder")
        if len(set(map(os.path.realpath, self._paths))) < len(self._paths):
            raise UsageError("two outputs are given the same file")

    def _check_formats(self, settings: Settings) -> None:
        makes_tables, ending = settings.writes_tables, extension(self._output)
        picture = settings.output.plot if makes_tables else self._output
        if picture not in (None, "-") and extension(picture) not in _IMAGES:
            raise UsageError(f"a plot is written as {listed(_IMAGES, joiner='or')}, not as {picture}")
        is_mail = self.form == "eml"
        is_unwritten = ending in _INSTEAD or (ending in _OTHER_TEXT and not self.form)
        if makes_tables and (is_unwritten or (is_mail and not settings.mail)):
            raise UsageError(f"this command does not write {ending} files", _INSTEAD.get(ending, _WRITTEN))
        if (saved := extension(settings.output.save)) in _DOCUMENTS + _WORKBOOKS:
            raise UsageError(
                f"--save does not write {saved} files", "A model is saved as MODEL.json; -o is for tables."
            )
        if not is_mail and settings.mail not in (None, MailOptions()):
            raise UsageError("--to, --from and --subject go with -f eml or -o FILE.eml")

    def protect(self, inputs: Sequence[str], but: str | None = None) -> None:
        for path in self._paths:
            if path != but and _is_among(path, inputs):
                raise UsageError(f"{path} is an input, which the output would destroy", _ELSEWHERE)

    def protect_unless_copied_whole(self, source: Source) -> None:
        """Output that holds all of a file may take its place."""
        is_replaced = len(source.files) == 1 and descriptor_behind(self._output or "-") is None
        self.protect(source.paths, but=self._output if is_replaced else None)
        if type(source.first) is not DelimitedFile or self.form not in (None, "csv", "tsv"):
            self.refuse_to_lose(source, ["its format"])
        self.refuse_to_lose(source, source.first.left_out)
        if source.options.skip or source.options.last_line:
            self.refuse_to_lose(source, ["the skipped lines"])

    def refuse_to_lose(self, source: Source, lost: Sequence[str]) -> None:
        if lost and _is_among(self._output, source.paths):
            raise UsageError(f"writing over {self._output} would lose {listed(lost)}", _ELSEWHERE)
