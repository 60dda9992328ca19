"""Finding the body of a table among titles, labels, comments, totals and notes."""

import csv
import io

import numpy as np
import pytest
from conftest import same_numbers, table_of
from hypothesis import given, settings
from hypothesis import strategies as st

PREAMBLES = [
    ["Monthly figures for the northern depots"],
    ["# exported nightly", "# y is in thousands, x is not"],
    [["Station", "Hill top"], ["Latitude", "51.25"], ""],
    [["Source", "Office of figures", ""], "", ["Updated", "2024-05-01", ""], ""],
    ["Three more words here", "Position: 51.2 N, 1.3 W, 60 m up", ""],
    [["LOG1", "mast", "1", "OS 9", "77", "hourly"]],
]
LABELS = [
    [["", "kg", "cm", ""]],
    [["Which site?", "How much, in all?", "How far?", "When?"], ["{a}", "{b}", "{c}", "{d}"]],
    [["---"] * 4],
]
FOOTERS = [
    ["Source: the depots' own books"],
    ["", "1. Figures for March are provisional.", "Page 1 of 1"],
    [["Note: rounded", "", "", ""]],
    ["# end"],
    ["", ["Notes:"], ["1", "Two depots merged,\nand are counted as one."]],
]


def rows_of(count, seed=0):
    random = np.random.default_rng(seed)
    sites, days = random.choice(["north", "south", "far east"], count), np.datetime64("2024-01-01") + np.arange(count)
    return [
        [site, f"{random.normal(50, 9):.2f}", f"{random.normal(9, 2):.1f}", str(day)]
        for site, day in zip(sites, days, strict=True)
    ]


def saved(rows, delimiter=",", quoting=csv.QUOTE_MINIMAL, end="\n"):
    """A string stands as it is, and a list as a row."""
    text = io.StringIO()
    writer = csv.writer(text, delimiter=delimiter, quoting=quoting, lineterminator=end)
    for row in rows:
        text.write(row + end) if isinstance(row, str) else writer.writerow(row)
    return text.getvalue()


HEADER = ["site", "y", "x", "day"]


def total_of(rows, name="Total"):
    return [name, *(f"{sum(float(row[column]) for row in rows):.2f}" for column in (1, 2)), ""]


@given(
    count=st.sampled_from([6, 13, 40]),
    preamble=st.sampled_from([[], *PREAMBLES]),
    labels=st.sampled_from([[], *LABELS]),
    footer=st.sampled_from([[], *FOOTERS]),
    extras=st.sets(st.sampled_from(["total", "comment", "empty", "joined", "commas"])),
    delimiter=st.sampled_from(",;\t| "),
    quoting=st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
    end=st.sampled_from(["\n", "\r\n"]),
    piece=st.sampled_from([1, 4, 1000]),
)
@settings(max_examples=200)
def test_a_dressed_table_gives_the_clean_answer_or_a_refusal(
    regcli, write, chunks_of, count, preamble, labels, footer, extras, delimiter, quoting, end, piece
):
    rows = rows_of(count)
    chunks_of(1000)
    commands = (["fit", "y ~ x + day"], ["describe"])
    expected = [regcli(name, write(saved([HEADER, *rows])), *more, "-f", "json").json for name, *more in commands]
    body = [*rows, *([total_of(rows)] if "total" in extras else [])]
    if "commas" in extras:
        body = [[cell.replace(".", ",") for cell in row] for row in body]
    inner = {"comment": ["# probe swapped"], "empty": [""], "joined": [*preamble, HEADER, *labels]}
    body[4:4] = [row for name, each in inner.items() if name in extras for row in each]
    write(saved([*preamble, HEADER, *labels, *body, *footer], delimiter, quoting, end))
    chunks_of(piece)
    for (name, *more), clean in zip(commands, expected, strict=True):
        run = regcli(name, "data.csv", *more, "-f", "json", code=None)
        # Only between spaces can prose be taken for names, or an empty cell go unseen.
        assert not run.code or (delimiter == " " and "error: " in run.err), run.err
        if not run.code:
            same_numbers(run.json, clean)


def nobs(regcli, *more, formula="y ~ x"):
    return regcli("fit", "data.csv", formula, *more, "-f", "json").column("model", "nobs")[0]


@pytest.mark.parametrize("count", [12, 4000])
@pytest.mark.parametrize("name", ["Total", "Total sales", "Gesamt", "World", ""])
def test_a_closing_total_is_left_out_at_any_length(regcli, write, chunks_of, count, name):
    chunks_of(700)
    rows = rows_of(count)
    write(saved([HEADER, *rows, total_of(rows, name), "Source: the books"]))
    assert nobs(regcli) == nobs(regcli, formula="y ~ 1") == count
    assert len(regcli("predict", "data.csv", "y ~ x").rows) == count
    assert nobs(regcli, "--totals", "keep") == count + 1
    assert "would lose" in regcli("center", "data.csv", "-o", "data.csv", code=2).err


@pytest.mark.parametrize("last", [["Total", "51.00", "9.5", ""], ["Capital", "900000", "10", ""]])
def test_a_last_row_that_is_no_sum_is_data(regcli, write, last):
    write(saved([HEADER, *rows_of(3000), last]))
    assert nobs(regcli) == 3001


def test_subtotals_are_found_at_any_depth_and_the_user_says_what_to_do(regcli, write, chunks_of):
    chunks_of(700)
    first, second = rows_of(3000), rows_of(50, 1)
    write(
        saved(
            [
                HEADER,
                *first,
                total_of(first, "Subtotal"),
                *second,
                total_of(second, "South total"),
                total_of(first + second),
            ]
        )
    )
    for command in (["fit", "data.csv", "y ~ 1"], ["describe", "data.csv", "-c", "site"]):
        assert "line 3,002: 'Subtotal' is a total of other rows" in regcli(*command, code=1).err
    assert (nobs(regcli, "--totals", "drop"), nobs(regcli, "--totals", "keep")) == (3050, 3053)


@pytest.mark.parametrize("name", ["All ages", "Canada"])
def test_a_total_may_come_first(regcli, write, name):
    rows = rows_of(20)
    write(saved([HEADER, total_of(rows, name), *rows]))
    assert "line 2" in regcli("fit", "data.csv", "y ~ x", code=1).err
    assert nobs(regcli, "--totals", "drop") == 20


@pytest.mark.parametrize("delimiter", ",;\t")
@pytest.mark.parametrize(
    "cells",
    [
        ["1,125", "2,625", "3,375", "1,875", "2,5", "3,1", "14,6"],
        ["1,125", "2,625", "3,375", "1,875", "2,500", "3,500", "15"],
        ["1,125", "2,625", "3,375", "1,875", "900", "100.5", "10000.5"],
    ],
)
def test_a_total_is_found_under_cells_that_could_have_either_mark(regcli, write, delimiter, cells):
    rows = [[site, cell, cell] for site, cell in zip([*"abcdef", "Land"], cells, strict=True)]
    write(saved([["site", "y", "x"], *rows], delimiter))
    mark = [] if cells[-1] != "15" else ["--decimal", ","]
    assert regcli("describe", "data.csv", *mark, "-f", "json").column("numeric", "n") == [6, 6]


def test_a_total_that_does_not_quite_add_up_is_asked_about(regcli, write):
    rows = rows_of(30)
    write(saved([HEADER, *rows[1:], total_of(rows)]))
    assert "line 31: 'Total' may be a total" in regcli("fit", "data.csv", "y ~ x", code=1).err
    assert nobs(regcli, "--totals", "drop") == 29


def test_a_level_with_total_in_its_name_is_data(regcli, write):
    random = np.random.default_rng(0)
    write(table_of(series=["Total fertility", "Births", "Deaths"] * 200, y=random.integers(1, 5, 600)))
    assert nobs(regcli, formula="y ~ series") == 600


@pytest.mark.parametrize("piece", [1, 1000])
@pytest.mark.parametrize("title", ["Yearly figures", ["Yearly figures", "", "", ""]])
def test_a_second_table_is_refused_and_each_hint_leads_to_one(regcli, write, chunks_of, title, piece):
    chunks_of(piece)
    write(saved([HEADER, *rows_of(9), "", title, HEADER, *rows_of(20, 1)]))
    error = regcli("fit", "data.csv", "y ~ x", code=1).err
    assert "--last-line" in error
    assert "line 12" in error or "line 13" in error
    assert (nobs(regcli, "--last-line", "10"), nobs(regcli, "--skip", "12")) == (9, 20)


def test_a_short_table_above_a_long_one_is_not_passed_over(regcli, write):
    write(saved([["a", "b", "c"], *[["1", "2", "3"]] * 4, "", HEADER, *rows_of(30)]))
    assert "line 2: these rows are like a table" in regcli("describe", "data.csv", code=1).err


def test_a_marked_row_that_could_be_data_is_asked_about(regcli, write):
    rows = rows_of(9)
    write(saved([HEADER, *rows[:4], ["#5", *rows[4][1:]], *rows[5:]]))
    assert "line 6" in regcli("fit", "data.csv", "y ~ x", code=1).err
    assert (nobs(regcli, "--comment", "#"), nobs(regcli, "--comment", "")) == (8, 9)
    write(saved([HEADER, *(["#ff0000", *row[1:]] for row in rows)]))
    assert nobs(regcli) == 9
    write("y,x\n1,1\n#N/A,2\n3,5\n4,4\n")
    assert nobs(regcli) == 3


def test_stray_quotes_do_not_swallow_rows(regcli, write):
    write('name\tx\ty\nA\t1\t2\n"Odd\t2\t4\nB\t3\t7\n12"\t4\t8\nC\t5\t11\n')
    assert "line 3: a quote opens here" in regcli("fit", "data.csv", "y ~ x", code=1).err
    assert nobs(regcli, "--quotes", "none") == 5
    assert [row["name"] for row in regcli("predict", "data.csv", "y ~ x", "--quotes", "none").rows][1:4] == [
        '"Odd',
        "B",
        '12"',
    ]


def test_quotes_behind_backslashes(regcli, write):
    write('x,y,memo\n1,2,"a \\"b\\", c\\\\"\n2,4,"d"\n3,7,"e"\n')
    assert "--quotes backslash" in regcli("fit", "data.csv", "y ~ x", code=1).err
    assert regcli("predict", "data.csv", "y ~ x", "--quotes", "backslash").rows[0]["memo"] == 'a "b", c\\'


def test_cells_that_end_in_a_line_break_are_cut_into_pieces_rightly(regcli, write):
    write("memo,y,x\n" + "".join(f'"{"word " * 5}\n",{n % 7},{n % 11}\n' for n in range(100_000)))
    assert nobs(regcli) == 100_000


def test_comments_that_name_other_columns_are_no_header(regcli, write):
    rows = "".join(f" 2001 {month:3} {2001 + month / 12:11.3f} {370 + month / 7:10.2f}\n" for month in range(1, 9))
    write(f"#            decimal    monthly\n#               date    average  of it\n{rows}")
    assert "line 3: the table begins here" in regcli("fit", "data.csv", "average ~ date", code=1).err
    assert nobs(regcli, "--no-header", formula="V4 ~ V3") == 8
    write(f"# means\n# year month    date    average\n{rows}")
    assert nobs(regcli, formula="average ~ date") == 8


def test_fixed_width_rows_may_leave_cells_blank(regcli, write):
    write(
        "     x     y     z\n   1.0   2.5   3.0\n         4.5   1.0\n"
        "  10.0  22.0\n   2.0   5.5   1.5\n   3.0   7.0   2.5\n"
    )
    numbers = regcli("describe", "data.csv", "-f", "json").json["numeric"]
    assert [(row["n"], row["mean"]) for row in numbers] == [(4, 4), (5, 8.3), (4, 2)]


@pytest.mark.parametrize(
    ("text", "means"),
    [
        ("Datum;Umsatz\n13.01.2024;12,50\n14.01.2024;13,50\n", {"Datum": 19735.5, "Umsatz": 13}),
        (
            "id,ok,shift\n,Response,Response\n1,Yes,Day\n2,No,Day\n3,Yes,Day\n4,No,Night\n5,Yes,Night\n6,No,Day\n",
            {"id": 3.5},
        ),
        ("a\tb\tc\n5s\t8n\t8n\n" + "x\t1\t2\nx\t3\t5\nx\t2\t2\n", {"b": 2, "c": 3}),
        ("y x x\n1 2 3\n3 4 9\n", {"y": 2, "x (2)": 3, "x (3)": 6}),
        ("g,2019,2020\na,1,2\nb,3,5\ng,2019,2020\nc,2,2\n", {"2019": 2, "2020": 3}),
    ],
    ids=range(5),
)
def test_describe_finds_the_table(regcli, write, text, means):
    rows = regcli("describe", write(text), "-f", "json").json["numeric"]
    assert {row["column"]: row["mean"] for row in rows} == means


_DAY = "day,x,y\n" + "".join(f"d{n % 3},{n + 1}.5,{n * n % 11 + 1}\n" for n in range(12))


@pytest.mark.parametrize(
    "text",
    [
        _DAY * 3,
        (_DAY * 2).replace("\n", "\r\n"),
        _DAY + "Next year,,\n" + _DAY,
        _DAY + '"d1\nd1,2.5,3\nday,x,y\nsee above",1.5,2\n',
        (_DAY * 2).replace(",", " \t ").replace("\n", "  \n").replace("d1", "  d1"),
        (_DAY * 2).replace(",", "   ").replace("\n", "  \r\n").replace("d1", "\t d1"),
    ],
)
def test_headers_and_spaces_go_in_bulk_as_they_would_row_by_row(regcli, write, monkeypatch, text):
    write(text)
    formulas = ("y ~ x", "y ~ line()")
    found = [regcli("predict", "data.csv", formula, code=None) for formula in formulas]
    monkeypatch.setattr("regcli.data.text.delimited.trimmed", lambda data, _: (data, 0))
    assert found == [regcli("predict", "data.csv", formula, code=None) for formula in formulas]
