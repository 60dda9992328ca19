"""Formats, and users' text staying text in each."""

import csv
import io
import json
import re
from pathlib import Path

import numpy as np
import pytest
from conftest import GRID, SAMPLES, table_of
from hypothesis import example, given, settings
from hypothesis import strategies as st
from test_engine import COMMANDS

from regcli.analysis.table import ResultTable
from regcli.cli.options import FORMATS
from regcli.render import tables
from regcli.render.escape import for_html, for_markdown
from regcli.render.latex import for_latex
from regcli.render.numbers import column_style

HOSTILE = [
    "<script>alert(1)</script>",
    "=cmd|' /C calc'!A0",
    "[bold]$x_1$ & 50% \\input{a}",
    "\x1b[31mred\x07",
    "![a](http://b) | *c*",
]


@pytest.fixture
def hostile(write):
    levels = [f'"{level}"' for level in HOSTILE] * 4
    return write(table_of(y=[n % 7 + n / 9 for n in range(20)], **{"<b>$x$": range(20)}, g=levels))


@pytest.mark.parametrize("form", FORMATS)
@pytest.mark.parametrize("command", COMMANDS[:-1], ids=" ".join)
def test_every_command_has_every_format(regcli, command, form):
    out = regcli(command[0], GRID, *command[1:], "-f", form).out
    shapes = {
        "json": r'\{\n  "',
        "csv": r"\w+,",
        "tsv": r"\w+\t",
        "md": r"\| ",
        "latex": r"\\begin\{tabular",
        "html": "<table>",
    }
    assert re.match(shapes.get(form, r"\s*\S"), out)
    assert not re.search(r"\b(nan|None)\b", out)


def test_table_chooses_and_the_extension_picks_the_format(regcli):
    regcli("fit", GRID, "y ~ a", "--table", "model", "-o", "model.tsv")
    assert Path("model.tsv").read_text().startswith("nobs\tn_dropped")
    assert list(regcli("fit", GRID, "y ~ a", "--table", "covariance", "-f", "json").json) == ["covariance", "notes"]
    assert "It has coefficients, model" in regcli("fit", GRID, "y ~ a", "--table", "anova", code=2).err
    assert "does not write .xlsx" in regcli("fit", GRID, "y ~ a", "-o", "fit.xlsx", code=2).err
    assert "no such folder" in regcli("fit", GRID, "y ~ a", "-o", "none/fit.txt", code=2).err


def test_quiet_keeps_warnings_and_json_keeps_notes(regcli):
    run = regcli("fit", GRID, "y ~ gappy + y", "-q", "-f", "json")
    assert [line.split(":")[0] for line in run.err.splitlines()] == ["warning"]
    assert len(run.json["notes"]) == 2


@pytest.mark.parametrize(
    "command",
    [
        ["fit", "y ~ .", "--explain"],
        ["fit", "y ~ 1", "--by", "g"],
        ["predict", "y ~ ."],
        ["describe", "--table", "levels"],
        ["compare", "y ~ g", "y ~ ."],
    ],
)
def test_text_stays_text(regcli, hostile, command):
    out = {form: regcli(command[0], hostile, *command[1:], "-f", form).out for form in FORMATS}
    assert not any("\x1b" in out[form] or "\x07" in out[form] for form in ("text", "md", "latex", "html", "json"))
    assert "<script" not in out["html"] + out["md"]
    assert "&lt;script&gt;" in out["html"]
    assert "![a]" not in out["md"]
    assert r"\$x\_1\$ \& 50\% \textbackslash{}input\{a\}" in out["latex"]
    assert not re.search(r'(?m)(^|[,\t])"?=', out["csv"] + out["tsv"])
    assert json.dumps(HOSTILE[0])[1:] in out["json"]


def test_pages_plots_and_errors_keep_text_as_text(regcli, hostile):
    page = regcli("report", hostile, "y ~ .").out
    assert "<script" not in page and "<b>" not in page and "\x1b" not in page
    regcli("plot", hostile, "y ~ .", "-o", "plot.svg")
    assert "$x$" in Path("plot.svg").read_text()
    assert "\x1b" not in regcli("plot", hostile, "y ~ g").out
    assert "\\x1b[31mred" in regcli("fit", hostile, "y ~ g", "--ref", "g=none", code=1).err


def test_formula_cells_are_guarded_and_read_back(regcli, write):
    cells = ["=A1", "@x", "+cmd", "-2+3", "-5", "-", "+1.5e3", "-$4"]
    write(table_of(x=range(8), **{"=head": cells}))
    run = regcli("center", "data.csv", "-c", "x", "--suffix", "c")
    assert [row["'=head"] for row in run.rows] == ["'=A1", "'@x", "'+cmd", "'-2+3", *cells[4:]]
    assert "--verbatim" in run.err
    assert [row["=head"] for row in regcli("center", "data.csv", "-c", "x", "--verbatim").rows] == cells
    again = regcli("fit", "-", "x ~ factor(`=head`)", "-f", "json", stdin=run.out.encode())
    assert "factor(`=head`)=A1" in again.column("coefficients", "term")


def test_json_rows_have_numbers_where_the_column_does(regcli, write):
    write('id,x,memo\n007,1.50,"say ""hi"""\n123,NA,\n124,3,5\n')
    rows = regcli("center", "data.csv", "-c", "x", "--suffix", "c", "-f", "json").json["rows"]
    assert rows[:2] == [
        {"id": "007", "x": 1.5, "memo": 'say "hi"', "xc": -0.75},
        {"id": "123", "x": None, "memo": None, "xc": None},
    ]


def test_a_wide_table_of_intervals_is_folded_as_r_folds_it(regcli):
    lines = regcli("fit", SAMPLES / "daily.csv", "kwh ~ weekdays(date) * site", "--ci").out.splitlines()
    assert max(map(len, lines)) <= 80
    figures, test = (line.split() for line in lines if line.startswith("(Intercept)"))
    assert (len(figures), test[-2:]) == (5, ["2e-16", "***"])


def test_a_figure_that_rounds_up_to_a_power_of_ten_keeps_its_number_of_digits(regcli, write):
    data = write(table_of(y=[9.89999, 10.09999]))
    assert re.search(r"\(Intercept\) +10\.00\*", regcli("compare", data, "y ~ 1").out)


def test_the_first_day_of_1970_is_an_iso_date_like_any_other(regcli, write):
    data = write(table_of(y=[1, 2, 4], day=["01 01 1970", "02 01 1970", "03 01 1970"]))
    run = regcli("predict", data, "y ~ day", "--date-format", "%d %m %Y", "--at", "day=1970-01-01,1970-01-02")
    assert [round(float(row["fit"]), 2) for row in run.rows] == [0.83, 2.33]


def test_a_command_that_needs_rows_says_that_it_takes_no_saved_model(regcli):
    regcli("fit", GRID, "y ~ a", "--save", "model.json")
    assert "takes no saved model" in regcli("effects", "model.json", code=2).err
    assert "saved" not in regcli("effects", GRID, code=2).err


_CELLS = st.none() | st.floats(allow_nan=False, allow_infinity=False) | st.text('ab1 ,"\t\r\n', max_size=4)


@given(st.integers(1, 3).flatmap(lambda n: st.lists(st.tuples(*[_CELLS] * n), min_size=1)), st.sampled_from(",\t"))
def test_a_delimited_table_reads_back_cell_for_cell(monkeypatch, rows, delimiter):
    monkeypatch.setattr(tables, "_BLOCK_ROWS", 2)
    header = ['a,"b"', "c\td", "e"][: len(rows[0])]
    text, _ = tables.delimited(ResultTable(header, rows), delimiter, guard=False)
    found = list(csv.reader(io.StringIO(text, newline=""), delimiter=delimiter))
    assert found[0] == header
    for cells, row in zip(found[1:], rows, strict=True):
        for text, cell in zip(cells, row, strict=True):
            assert float(text) == cell if isinstance(cell, float) else text == (cell or "")


def _style_from_every_value(values, digits):
    parts = [f"{abs(value):.{digits - 1}e}".split("e") for value in values]
    needed = [max(len(mantissa.rstrip("0")) - 1, 1) for mantissa, _ in parts]
    exponents = [int(exponent) for _, exponent in parts]
    decimals = max(0, *(count - exponent - 1 for count, exponent in zip(needed, exponents, strict=True)))
    whole = max(max(exponent, 0) + 1 + (value < 0) for value, exponent in zip(values, exponents, strict=True))
    scientific = (min(values) < 0) + max(needed) + (max(needed) > 1) + 4 + (max(map(abs, exponents)) >= 100)
    return f".{decimals}f" if whole + decimals + (decimals > 0) <= scientific else f".{max(needed) - 1}e"


_ROUND = st.builds(lambda whole, power: whole * 10.0**power, st.integers(-99999, 99999), st.integers(-7, 3))


@given(st.lists(_ROUND | st.floats(-1e150, 1e150), min_size=1, max_size=8), st.integers(2, 7))
@settings(max_examples=300)
def test_a_few_values_settle_the_style_of_a_column(values, digits):
    assert column_style(np.array(values), digits) == _style_from_every_value(values, digits)


@given(st.lists(st.text("-1a_*<\n\\é", max_size=3), max_size=5), st.sampled_from([for_html, for_markdown, for_latex]))
@example(["a\nb"], for_html)
def test_a_column_is_escaped_as_its_cells_are(cells, escape):
    assert list(tables.escaped(escape, cells)) == list(map(escape, cells))


@pytest.mark.parametrize("form", ["text", "md", "html", "latex"])
def test_rows_for_people_may_be_none_or_have_no_fit(regcli, write, form):
    regcli("fit", write("y,x\n1,1\n2,3\n4,4\n"), "y ~ x", "--save", "model.json")
    header = regcli("predict", "model.json", "--new", write("x\n"), "-f", form).out
    blank = regcli("predict", "model.json", "--new", write("x,z\nNA,1\n"), "-f", form).out
    assert (header.count("fit"), blank.count("missing x")) == (1, 1)
    assert blank.count("\n") == header.count("\n") + 1


def test_numbers_with_a_space_before_them_are_set_to_the_right(regcli, write):
    table = regcli("predict", write("y, x\n1, 1\n2, 3\n4, 4\n"), "y ~ x", "-f", "md").out
    assert table.splitlines()[1] == "|---:|---:|---:|:---|"
