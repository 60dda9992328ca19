"""The list of commands, and the one place where errors become messages and exit codes."""

from __future__ import annotations

import os
from collections.abc import Sequence
from importlib import import_module

import click

import regcli
from regcli.cli.messages import say, say_error
from regcli.errors import RegcliError, UsageError
from regcli.notes import quoted

SECTIONS = {
    "Look": ("describe", "plot", "center"),
    "Fit": ("fit", "confint", "predict", "diagnostics"),
    "Interpret": ("effects", "means"),
    "Test": ("anova", "compare", "hypothesis", "ttest", "validate"),
    "Learn": ("likelihood", "resample"),
    "Automate": ("check", "report"),
}
EXIT_CODES = {
    0: "Done.",
    1: "The data, the fit or the machine is at fault, or there is a bug.",
    2: "The command line or the formula is at fault, an unknown column included.",
    3: "check failed: the feed is broken or the model no longer holds. This outranks 4.",
    4: "Output was written, but a fit failed for a group or did not converge, or a row had an unseen level or group.",
}
_INTERRUPTED, _PIPE_CLOSED = 130, 141


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return [name for names in SECTIONS.values() for name in names]

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in self.list_commands(ctx):
            return None
        return import_module(f"regcli.cli.commands.{cmd_name}").command

    def resolve_command(
        self, ctx: click.Context, args: list[str]
    ) -> tuple[str | None, click.Command | None, list[str]]:
        if not ctx.resilient_parsing and not args[0].startswith("-") and args[0] not in self.list_commands(ctx):
            import difflib

            from regcli.cli.other_words import command_hint

            near = difflib.get_close_matches(args[0], self.list_commands(ctx), n=1)
            usual = f"Did you mean {near[0]}?" if near else "regcli --help lists them."
            raise UsageError(f"there is no command {quoted(args[0])}", command_hint(args[0]) or usual)
        return super().resolve_command(ctx, args)

    def format_options(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        formatter.write_paragraph()
        for section, names in SECTIONS.items():
            for index, name in enumerate(names):
                summary = import_module(f"regcli.cli.commands.{name}").command.short_help
                formatter.write(f"  {'' if index else section:<11}{name:<13}{summary}\n")


@click.group(
    "regcli",
    cls=_Commands,
    context_settings={"help_option_names": ["-h", "--help"]},
    epilog="regcli COMMAND --help shows a command's options, and --version the version.",
)
@click.version_option(regcli.__version__, message="regcli %(version)s")
def group() -> None:
    """Regression with R's formulas and R's answers: regcli fit data.csv 'y ~ x'"""


def _invoke(arguments: Sequence[str]) -> int:
    if instruction := os.environ.get("_REGCLI_COMPLETE"):
        from click.shell_completion import shell_complete

        return shell_complete(group, {}, "regcli", "_REGCLI_COMPLETE", instruction)
    with group.make_context("regcli", list(arguments or ["--help"]), obj=list(arguments)) as context:
        return group.invoke(context) or 0


def run(arguments: Sequence[str]) -> int:
    try:
        return _invoke(arguments)
    except click.exceptions.Exit as stop:
        return stop.exit_code
    except click.UsageError as error:
        from regcli.cli.other_words import explained

        usual = error.format_message(), f"See {error.ctx.command_path if error.ctx else 'regcli'} --help."
        say("error", *(explained(error) or usual))
        return UsageError.exit_code
    except RegcliError as error:
        say_error(error)
        return error.exit_code
    except BrokenPipeError:
        return _PIPE_CLOSED
    except KeyboardInterrupt:
        return _INTERRUPTED
    except MemoryError:
        say("error", "there is not enough memory", "Try --threads 1, or a model with fewer columns.")
    except Exception as error:
        if os.environ.get("REGCLI_TRACEBACK"):
            raise
        say(
            "error",
            f"a bug in regcli: {type(error).__name__}: {error}",
            "Please report it; REGCLI_TRACEBACK=1 shows where.",
        )
    return RegcliError.exit_code
