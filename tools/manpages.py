"""Write man/ from the commands' own help and from docs/formulas.md: python tools/manpages.py."""

import inspect
import re
import textwrap
from collections.abc import Iterator
from pathlib import Path

import click

import regcli
from regcli.cli.command import Command
from regcli.cli.main import EXIT_CODES, SECTIONS, group

ROOT = Path(__file__).parent.parent
DATE = "2027-01-02"


def escaped(text: str) -> str:
    text = text.replace("\\", r"\e")
    for character, name in {"-": r"\-", "'": r"\(aq", "`": r"\(ga", "~": r"\(ti", "^": r"\(ha"}.items():
        text = text.replace(character, name)
    return rf"\&{text}" if text.startswith(".") else text


def filled(text: str) -> list[str]:
    lines = textwrap.wrap(" ".join(text.split()), 70, break_on_hyphens=False, break_long_words=False)
    return list(map(escaped, lines))


def verbatim(lines: list[str]) -> list[str]:
    return [".PP", ".nf", *map(escaped, lines), ".fi"]


def entries(pairs: list[tuple[str, str]]) -> Iterator[str]:
    for name, text in pairs:
        yield from (".TP", rf"\fB{escaped(name)}\fR", *filled(text))


def page(name: str, section: int, summary: str, body: list[str], see_also: list[str]) -> str:
    lines = [
        f'.TH {name.upper()} {section} {DATE} "regcli {regcli.__version__}" "regcli manual"',
        ".SH NAME",
        rf"{escaped(name)} \- {escaped(summary[0].lower() + summary[1:])}",
        *body,
        ".SH EXIT STATUS",
        *entries([(str(code), meaning) for code, meaning in EXIT_CODES.items()]),
        ".SH SEE ALSO",
        *filled(", ".join(see_also)),
    ]
    # A heading starts a paragraph by itself.
    return re.sub(r"(?m)^(\.S[HS] .*\n)\.PP\n", r"\1", "\n".join(lines) + "\n")


def command_page(command: Command) -> str:
    context = click.Context(command)
    body = [".SH SYNOPSIS", *filled(" ".join([f"regcli {command.name}", *command.collect_usage_pieces(context)]))]
    body.append(".SH DESCRIPTION")
    for paragraph in inspect.cleandoc(command.help or "").split("\n\n"):
        body += [".PP", *filled(paragraph)]
    body += [".SH EXAMPLES", *verbatim(list(command.examples)), ".SH OPTIONS"]
    for heading, options in command.sections(context).items():
        if heading != "Options":
            body.append(f".SS {heading}")
        body += entries(options)
    return page(f"regcli-{command.name}", 1, command.short_help or "", body, ["regcli(1)", "regcli-formula(7)"])


def main_page(commands: dict[str, Command]) -> str:
    summary, example = (group.help or "").split(": ")
    body = [
        ".SH SYNOPSIS",
        "regcli COMMAND [OPTIONS] [ARGS]...",
        ".SH DESCRIPTION",
        *filled(f"{summary}. {group.epilog}"),
    ]
    body += [".SH EXAMPLES", *verbatim([example.strip()]), ".SH COMMANDS"]
    for heading, names in SECTIONS.items():
        body += [f".SS {heading}", *entries([(name, f"{commands[name].short_help}.") for name in names])]
    others = [*(f"regcli-{name}(1)" for name in commands), "regcli-formula(7)"]
    return page("regcli", 1, summary, body, others)


def plain(markdown: str) -> str:
    without_code = re.sub(r"`` (.+?) ``|`([^`]+)`", lambda code: code[1] or code[2], markdown)
    return re.sub(r"\[([^\]]+)\]\(\w+\.md\)", r"\1", without_code).replace("\\|", "|")


def formula_page() -> str:
    body = []
    for block in (ROOT / "docs" / "formulas.md").read_text(encoding="utf-8").strip().split("\n\n"):
        lines = block.splitlines()
        if block.startswith("#"):
            body.append(f".SH {block[3:].upper() if block.startswith('##') else 'DESCRIPTION'}")
        elif block.startswith("```"):
            body += verbatim([line[2:] for line in lines if line.startswith("$ ")])
        elif block.startswith("|"):
            body += entries([tuple(map(plain, line.strip("| ").split(" | "))) for line in lines[2:]])
        else:
            body += [".PP", *filled(plain(block))]
    return page("regcli-formula", 7, "The formulas and expressions of regcli", body, ["regcli(1)", "regcli-fit(1)"])


def pages() -> dict[str, str]:
    context = click.Context(group)
    commands = {name: group.get_command(context, name) for name in group.list_commands(context)}
    each = {f"regcli-{name}.1": command_page(command) for name, command in commands.items()}
    return {"regcli.1": main_page(commands), **each, "regcli-formula.7": formula_page()}


if __name__ == "__main__":
    for name, text in pages().items():
        (ROOT / "man" / name).write_text(text, encoding="utf-8")
