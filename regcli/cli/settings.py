"""The shared options of one run, as typed records. A field has the name of its option."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple, TypeVar

from regcli.analysis.pictures.appearance import Appearance
from regcli.data.options import InputOptions

Record = TypeVar("Record", "ModelOptions", InputOptions, "OutputOptions", "MailOptions", "RunOptions", Appearance)


class ModelOptions(NamedTuple):
    family: str | None = None
    link: str | None = None
    quantile: float | None = None
    weights: str | None = None
    subset: Sequence[str] = ()
    center: tuple[str, ...] = ()
    ref: Sequence[tuple[str, str]] = ()
    vcov: str | None = None
    time: str | None = None
    panel: tuple[str, ...] = ()
    by: tuple[str, ...] = ()

    def given(self) -> list[str]:
        """The options that were typed."""
        return [f"--{name}" for name, value in self._asdict().items() if value]


class OutputOptions(NamedTuple):
    output: str | None = None
    format: str | None = None
    table: str | None = None
    digits: int | None = None
    verbatim: bool = False
    quiet: bool = False
    save: str | None = None
    plot: str | None = None


class MailOptions(NamedTuple):
    to: Sequence[str] = ()
    sender: str | None = None
    subject: str | None = None


class RunOptions(NamedTuple):
    threads: int | None = None
    scheduler: str | None = None


def _record(kind: type[Record], values: Mapping[str, Any]) -> Record:
    return kind(**{name: values[name] for name in kind.__annotations__ if name in values})


class Settings(NamedTuple):
    model: ModelOptions
    input: InputOptions
    output: OutputOptions
    running: RunOptions
    appearance: Appearance
    mail: MailOptions | None
    """None for a command that writes no mail."""
    writes_tables: bool
    """Otherwise -o is for a picture."""

    @classmethod
    def of(cls, values: Mapping[str, Any]) -> Settings:
        """From the values of the options that the command has."""
        return cls(
            _record(ModelOptions, values),
            _record(InputOptions, values),
            _record(OutputOptions, values),
            _record(RunOptions, values),
            _record(Appearance, values),
            _record(MailOptions, values) if "to" in values else None,
            writes_tables="format" in values,
        )
