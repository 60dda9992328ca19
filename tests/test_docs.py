"""The docs, the help and the man pages say what the program does."""

import re
import shlex
import shutil
import subprocess

import click
import examples
import manpages
import numpy as np
import pytest
from conftest import ORACLE, ROOT, table_of

from regcli import limits
from regcli.analysis.check.rules import MEASURES
from regcli.cli.main import EXIT_CODES, group
from regcli.design.functions import FUNCTIONS

COMMANDS = {name: group.get_command(click.Context(group), name) for name in group.list_commands(click.Context(group))}
DOCS = {page.name: page.read_text(encoding="utf-8") for page in examples.PAGES}


@pytest.mark.parametrize(
    "page", [page for page in examples.PAGES if "```console" in DOCS[page.name]], ids=lambda page: page.name
)
def test_the_examples_print_what_the_page_shows(page):
    for tool in ("jq", "mlr"):
        if re.search(rf"\| {tool} ", DOCS[page.name]) and not shutil.which(tool):
            pytest.skip(f"the page uses {tool}")
    assert examples.with_real_output(page) == DOCS[page.name], "python tools/examples.py updates the page"


@pytest.mark.parametrize("name", COMMANDS)
def test_each_help_opens_with_a_working_example(regcli, tmp_path, name):
    assert regcli(name, "--help").out.splitlines()[2] == f"  {COMMANDS[name].examples[0]}"
    for example in COMMANDS[name].examples:
        run = examples.shell(example, tmp_path)
        assert run.returncode == 0, run.stdout


def test_the_main_help_fits_one_screen(regcli):
    lines = regcli("--help").out.splitlines()
    assert len(lines) <= 24
    assert max(map(len, lines)) <= 80
    assert "Did you mean predict?" in regcli("perdict", code=2).err


@pytest.mark.parametrize(
    ("typed", "hint"),
    [
        ("margins", "regcli effects"),
        ("emmeans", "regcli means"),
        ("glm.nb", "--family negative-binomial"),
        ("qreg", "--quantile 0.5"),
        ("esttab", "regcli compare"),
        ("fit data.csv y~x --family nbreg", "--family negative-binomial"),
        ("fit data.csv y~x --tau 0.5", "--quantile"),
        ("effects data.csv y~x --dydx x", "--of"),
    ],
)
def test_the_words_of_stata_and_r_lead_to_ours(regcli, typed, hint):
    assert hint in regcli(*typed.split(), code=2).err


def test_the_readme_counts_the_commands_and_the_answers_of_r():
    answers = sum(len(path.read_bytes().splitlines()) for path in ORACLE.glob("*.jsonl"))
    assert f"the {len(COMMANDS)} commands" in DOCS["README.md"]
    assert f" {answers} answers" in DOCS["README.md"]


def test_the_man_pages_are_fresh():
    found = {path.name: path.read_text(encoding="utf-8") for path in (ROOT / "man").iterdir()}
    assert found == manpages.pages(), "python tools/manpages.py updates them"


@pytest.mark.skipif(not shutil.which("mandoc"), reason="needs mandoc")
def test_the_man_pages_pass_mandoc():
    run = subprocess.run(["mandoc", "-Tlint", "-Wwarning", *(ROOT / "man").iterdir()], capture_output=True, text=True)
    assert (run.returncode, run.stdout) == (0, "")


def test_everything_is_documented():
    everything = "".join(DOCS.values())
    options = {
        name
        for command in COMMANDS.values()
        for option in command.params
        if isinstance(option, click.Option)
        for name in option.opts[-1:]
    }
    assert not [name for name in options if name not in everything]
    assert not [name for name in COMMANDS if f"regcli {name} " not in everything]
    assert not [name for name in FUNCTIONS if not re.search(rf"`{re.escape(name)}[`(]", DOCS["formulas.md"])]
    assert not [name for name in MEASURES if f"`{name}`" not in DOCS["check.md"]]
    assert all(f"| {code} | {meaning} |" in DOCS["cron.md"] for code, meaning in EXIT_CODES.items())
    for name, value in vars(limits).items():
        if name.isupper():
            assert (f"{value >> 20} MB" if name.endswith("BYTES") else f"{value:,}") in DOCS["limits.md"], name


def test_links_lead_somewhere():
    for page in examples.PAGES:
        for target in re.findall(r"\]\(([\w./-]+\.\w+)", DOCS[page.name]):
            assert (page.parent / target).exists(), (page.name, target)
    assert all(f"docs/{name}" in DOCS["README.md"] for name in DOCS if name != "README.md")


def test_every_command_for_users_of_r_and_stata_runs(regcli, write):
    random, row = np.random.default_rng(1), np.arange(40)
    columns = {name: random.uniform(1, 5, 40) for name in "yxwabz"}
    columns |= {"n": row % 7 * (row % 3) ** 2, "won": row % 2, "g": list("abcd") * 10, "id": row // 4, "year": row % 4}
    for name in ("D", "NEW"):
        write(table_of(**columns, date=np.datetime64("2024-01-01") + row), name)
    command = []
    for cell in re.findall(r"(?m)^\| `.* \| (`.*`) \|$", DOCS["from-r.md"]):
        for text in re.findall(r"`(.*?)`", cell):
            words = shlex.split(text.replace("\\|", "|"))
            if words[0] in COMMANDS:
                command, words = words, []
            regcli(*command, *words)
    assert command
