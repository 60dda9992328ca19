"""How a command is declared: its help, its arguments, and the session in which it runs."""

from __future__ import annotations

import inspect
import os
import shlex
from collections.abc import Callable, Sequence
from typing import Any

import click

from regcli.cli.completion import complete_columns
from regcli.errors import UsageError

DATA = click.Argument(["data"], type=click.Path(readable=False))
MODEL_FILE = click.Argument(["model"], type=click.Path(readable=False), metavar="MODEL.json")
SOURCE = click.Argument(["data"], type=click.Path(readable=False), metavar="DATA|MODEL.json")
OR_MORE_MODELS = " | MODEL.json..."
_MOST_FORMULAS = 100


def formulas(metavar: str) -> click.Argument:
    """Any number of words are taken, so that a formula split by the shell can be told as such."""
    return click.Argument(["formulas"], nargs=-1, metavar=metavar, shell_complete=complete_columns)


FORMULA, OPTIONAL_FORMULA = formulas("FORMULA"), formulas("[FORMULA]")


class Command(click.Command):
    examples: Sequence[str] = ()

    def format_help_text(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        formatter.write("\n" + "".join(f"  {example}\n" for example in self.examples))
        super().format_help_text(ctx, formatter)

    def sections(self, context: click.Context) -> dict[str, list[tuple[str, str]]]:
        """Each option's names and help, under its heading."""
        sections: dict[str, list[tuple[str, str]]] = {}
        for option in self.params:
            if record := isinstance(option, click.Option) and option.get_help_record(context):
                sections.setdefault(getattr(option, "section", ""), []).append((record[0], getattr(option, "help", "")))
        return sections

    def format_options(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        for section, records in self.sections(ctx).items():
            with formatter.section(section):
                formatter.write_dl(records)


def are_files(words: Sequence[str]) -> bool:
    """Whether the words name files, and none is a formula."""
    return all("~" not in word or os.path.isfile(word) for word in words)


def _check_formulas(texts: Sequence[str], metavar: str, data: str) -> None:
    # The shell splits an unquoted formula at its spaces, and turns a lone ~ into the home folder.
    words = ["~" if word == os.path.expanduser("~") else word for word in texts]
    if metavar.endswith(OR_MORE_MODELS) and are_files(words):
        return
    if len(words) > 1 and any("~" not in word.strip("~") for word in words):
        if os.path.isfile(words[0]):
            raise UsageError(
                "several data files were given", "To read them as one table, put the glob in quotes: 'data/*.csv'."
            )
        if sum("~" in word for word in words) == 1:
            raise UsageError(
                "the shell has split the formula into words", f"Put it in quotes: {shlex.quote(' '.join(words))}"
            )
    metavar = metavar.removesuffix(OR_MORE_MODELS)
    is_optional, most = metavar.startswith("["), _MOST_FORMULAS if metavar.endswith("...") else 1
    if not words and not is_optional:
        saved = " This command needs the rows, and takes no saved model." if data.endswith(".json") else ""
        raise UsageError("a formula is missing", f"Write each in quotes, as in 'y ~ x'.{saved}")
    if len(words) > most:
        raise UsageError(
            f"{len(words)} formulas were given, and the limit here is {most}", "regcli compare and anova take several."
        )


def define(
    summary: str, examples: Sequence[str], *parameters: click.Parameter
) -> Callable[[Callable[..., None]], Command]:
    """The function gets the session, and the parameters that it names; the session gets them all."""

    def build(function: Callable[..., None]) -> Command:
        def callback(**settings: Any) -> int:
            for parameter in parameters:
                if parameter.name == "formulas":
                    _check_formulas(settings["formulas"], parameter.metavar or "", settings["data"])
            if "~" in settings["data"].lstrip("~") and any(map(os.path.exists, settings.get("formulas", ()))):
                raise UsageError("the data file goes before the formula")
            from regcli.cli.session import Session
            from regcli.cli.settings import Settings

            context = click.get_current_context()
            own = list(inspect.signature(function).parameters)[1:]
            with Session(Settings.of(settings), shlex.join(["regcli", *context.obj])) as session:
                function(session, **{name: settings[name] for name in own})
            return session.exit_code

        name = function.__module__.rpartition(".")[2]
        command = Command(name, callback=callback, params=list(parameters), help=function.__doc__, short_help=summary)
        command.examples = examples
        return command

    return build
