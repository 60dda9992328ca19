"""Types, missing values and faults in delimited text."""

import csv
import io

import numpy as np
import pytest
from conftest import table_of
from hypothesis import given, settings
from hypothesis import strategies as st

from regcli.data.text import records


def slope(regcli, *options, formula="y ~ x"):
    run = regcli("fit", "data.csv", formula, "-f", "json", *options)
    return run.column("coefficients", "estimate")[1], run.err


def long_table(last, count=5000):
    """Its last row is on line count + 2."""
    return table_of(y=[2 * n + n % 3 for n in range(count)], x=range(count), memo=["some text"] * count) + last


@pytest.mark.parametrize("token", ["n/a", "N/A", "NaN", "null", "?", ".", "-", "#N/A", "#DIV/0!", " N/a "])
def test_a_token_among_numbers_is_missing_and_named(regcli, write, chunks_of, token):
    chunks_of(500)
    write(long_table(f"1,{token},a\n"))
    value, notes = slope(regcli)
    assert value == pytest.approx(2, abs=1e-5)
    assert f"x has '{token.strip()}' in 1 cell" in notes
    assert "used 5,000 of 5,001 rows; left out 1 with a missing value (x: 1)" in notes


@pytest.mark.parametrize(
    ("last", "message"),
    [
        ("1,<5,a\n", "line 5,002: '<5' in column x is not a number"),
        ("1,12O,a\n", "line 5,002: '12O' in column x is not a number"),
        ("1,2\n3,4,a\n", "line 5,002: 2 cells where the header has 3"),
        ("1,2,a,b\n", "line 5,002: 4 cells where the header has 3"),
        ("1,2,a\n3,", "line 5,003: the file ends in the middle of a row"),
        ('1,2,"open\n3,4,a\n', "line 5,002: a quote opens here and is not closed"),
        ('1,2,"open\n3,4,"a"\n5,6,b\n', "line 5,002: a quote opens here and is not closed"),
        ('1,2,"open', "line 5,002: a quote opens here and is not closed"),
        ('1,2,"two\nlines"\n\n3,Inf,a\n', "line 5,005: x is not a finite number"),
        ("1,2," + "a" * 3_000_000 + "\n3,4,a\n", "longer than 1 MB"),
    ],
    ids=range(10),
)
@pytest.mark.parametrize("rows", [300, 10**6])
def test_a_fault_is_placed_by_the_files_own_line(regcli, write, chunks_of, last, message, rows):
    chunks_of(rows)
    assert message in regcli("fit", write(long_table(last)), "y ~ x", code=1).err


def test_line_numbers_count_titles_and_line_breaks(regcli, write):
    write('Title\n\ny,x,memo\n1,1,"a\nb"\n2,3,c\n0,2,d\n')
    error = regcli("fit", "data.csv", "log(y) ~ x", code=1).err
    assert "line 7: log(y) is not a finite number where y is 0" in error
    assert "--subset 'y > 0'" in error
    assert slope(regcli, "--subset", "y > 0", formula="log(y) ~ x")[0] == pytest.approx(np.log(2) / 2)


def test_a_negative_log_is_an_error_and_not_a_missing_row(regcli, write):
    write("y,x\n1,1\n2,-1\n3,\n4,5\n")
    assert "line 3: log(x) is not a finite number where x is -1" in regcli("fit", "data.csv", "y ~ log(x)", code=1).err


def test_a_late_accent_in_windows_1252(regcli, write, chunks_of):
    chunks_of(500)
    write(long_table("1,2,café\n").encode("cp1252"))
    assert regcli("describe", "data.csv", "-f", "json").column("levels", "level") == ["café", "some text"]


def test_other_encodings_are_named_with_e(regcli, write):
    write("y,g\n1,東京\n2,大阪\n4,東京\n".encode("shift_jis"))
    assert regcli("describe", "data.csv", "-e", "shift_jis", "-f", "json").column("levels", "level") == ["大阪", "東京"]
    assert "line 2: the text is not valid utf-8" in regcli("describe", "data.csv", "-e", "utf-8", code=1).err


def test_factor_says_that_mixed_cells_are_meant(regcli, write):
    write("y,x\n1,1\n2,1\n3,2\n4,2\n5,<5\n7,<5\n")
    assert regcli("fit", "data.csv", "y ~ factor(x)", "-f", "json").column("coefficients", "estimate") == pytest.approx(
        [6, -4.5, -2.5]
    )


def test_missing_text(regcli, write):
    write(table_of(y=range(8), g=["None", "None", "n/a", "n/a", "NA", "NA", "", ""]))
    run = regcli("fit", "data.csv", "y ~ g", "-f", "json")
    assert (run.column("coefficients", "term"), run.column("model", "n_dropped")) == (["(Intercept)", "gNone"], [4])
    assert "--na ''" in run.err
    assert regcli("fit", "data.csv", "y ~ g", "--na", "", "-f", "json").column("model", "n_dropped") == [2]


def test_na_replaces_the_tokens(regcli, write):
    write("y,x\n1,1\n3,2\n5,3\n9,-999.0\n9,-999\n")
    assert slope(regcli, "--na", "-999")[0] == pytest.approx(2)
    write("y,x\n1,1\n3,2\n5,n/a\n")
    assert "'n/a' in column x" in regcli("fit", "data.csv", "y ~ x", "--na", "-999", code=1).err


def test_yes_and_no_stay_text_and_twin_levels_are_warned_of(regcli, write):
    write(table_of(y=[1, 2, 3, 5, 8, 9], g=["yes", "no", "yes", "no", "Yes", "Yes"]))
    run = regcli("fit", "data.csv", "y ~ g", "-f", "json", "-q")
    assert run.column("coefficients", "term") == ["(Intercept)", "gyes", "gYes"]
    assert "'yes' and 'Yes'" in run.err


def test_day_and_month_are_settled_by_the_whole_column_or_refused(regcli, write, chunks_of):
    chunks_of(100)
    text = "y,x\n" + "0,01/02/2024\n1,01/03/2024\n" * 2000
    assert (
        "line 2: '01/02/2024' in column x could have the day or the month first"
        in regcli("fit", write(text), "y ~ x", code=1).err
    )
    assert slope(regcli, "--date-format", "%d/%m/%Y")[0] == pytest.approx(1 / 29)
    write(text + "11,01/13/2024\n")
    value, notes = slope(regcli)
    assert value == pytest.approx(1)
    assert "days since 1970-01-01" in notes
    assert slope(regcli, "--subset", 'x < "2024-01-10"')[0] == pytest.approx(1)
    assert (
        "does not fit the other dates"
        in regcli("fit", write(text + "1,01/13/2024\n1,13/01/2024\n"), "y ~ x", code=1).err
    )


def test_a_doubtful_mark_is_settled_by_other_cells_or_refused(regcli, write):
    assert "--decimal" in regcli("fit", write("y;x\n1;1.000\n2;2.000\n3;3.000\n"), "y ~ x", code=1).err
    assert slope(regcli, "--decimal", ",")[0] == pytest.approx(0.001)
    assert slope(regcli, "--decimal", ".")[0] == pytest.approx(1)
    write("y;x\n1,5;1.000\n2,5;2.000\n3,5;3.000\n")
    assert slope(regcli)[0] == pytest.approx(0.001)
    assert "does not fit the decimal mark" in regcli("fit", write('y,x\n1,1.5\n2,2.25\n3,"3,5"\n'), "y ~ x", code=1).err


def test_unquoted_decimal_commas_do_not_shift_the_columns(regcli, write):
    assert "3 cells where the header has 2" in regcli("fit", write("y,x\n1,2,5\n2,3,25\n3,4,75\n"), "y ~ x", code=1).err


def test_mixed_currencies_are_refused(regcli, write):
    assert "mixes amounts in $ and €" in regcli("fit", write("y,x\n1,$1\n2,€2\n3,$4\n"), "y ~ x", code=1).err


def test_a_last_row_called_total_that_is_no_sum_is_kept(regcli, write):
    write("firm,y,x\nShell,5,1\nBP,7,2\nEni,9,3\nTotal,3,0\n")
    run = regcli("fit", "data.csv", "y ~ x", "-f", "json")
    assert run.column("model", "nobs") == [4]
    assert "kept as data" in run.err


def test_a_typing_error_in_the_first_row_is_not_taken_for_units(regcli, write):
    assert "line 2: 'abc'" in regcli("fit", write("y,x\n1,abc\n2,2\n3,5\n4,4\n"), "y ~ x", code=1).err


def test_names_match_loosely_only_where_one_column_does(regcli, write):
    write("y,Leaf Width,ab,AB,x,x\n1,1,1,2,1,1\n3,2,5,1,1,1\n5,3,2,2,1,1\n")
    assert slope(regcli, formula="y ~ Leaf.Width")[0] == pytest.approx(2)
    assert slope(regcli, formula="y ~ AB")[0] == pytest.approx(0)
    assert "occurs twice" in regcli("fit", "data.csv", "y ~ Ab", code=1).err
    assert "occurs twice" in regcli("fit", "data.csv", "y ~ x", code=1).err


def test_a_dot_leaves_out_row_names_and_removed_text(regcli, write):
    write('"","y","x","Memo"\n"1",1,1,""\n"2",3,2,"a"\n"3",4,4,""\n')
    run = regcli("fit", "data.csv", "y ~ . - memo", "-f", "json")
    assert (run.column("coefficients", "term"), run.column("model", "nobs")) == (["(Intercept)", "x"], [3])


@pytest.mark.parametrize(
    ("text", "counts"),
    [
        ("y\n1,5\n2\n3,25\n", {"y": 3}),
        ("Report,2024\nAuthor,Bob\n\ny,x\n1,2\n3,4\n5,7\n", {"y": 3, "x": 3}),
        ("Title\ncountry,2019,2020\nA,1,2\nB,3,5\nC,4,4\n", {"2019": 3, "2020": 3}),
        ("y,x\n1,2\n3,5\n\ny,x\n4,4\n", {"y": 3, "x": 3}),
        ("g,y\na,1\nb,3\nc,5\nTotal,9\nAverage,3\n", {"y": 3}),
        ("g,y,x\na,1,2\nb,3,4\nc,5,7\nAll,2,\n", {"y": 4, "x": 3}),
        (table_of(y=[3 * 2**n for n in range(14)], x=[2**n for n in range(14)]), {"y": 14, "x": 14}),
    ],
    ids=range(7),
)
def test_the_table_is_found_without_a_formula_and_no_data_row_is_lost(regcli, write, text, counts):
    rows = regcli("describe", write(text), "-f", "json").json["numeric"]
    assert {row["column"]: row["n"] for row in rows} == counts


def test_a_level_or_a_word_in_a_data_row_makes_it_neither_header_nor_units(regcli, write):
    write("g,y,x\nA,pending,pending\ntreated,1,2\nC,3,4\nD,5,7\n")
    assert "line 2: 'pending'" in regcli("fit", "data.csv", "y ~ x", code=1).err
    assert "no column 'treated'" in regcli("describe", "data.csv", "-c", "treated", code=2).err


def test_a_header_written_as_a_comment_and_times_of_day(regcli, write):
    write("# y,x\n1,06:00\n2,12:00\n3,6:00 PM\n2,12:00\n")
    assert slope(regcli, "--center", "X")[0] == pytest.approx(4)
    assert (
        regcli("fit", "data.csv", "y ~ factor(x)", "-f", "json").column("coefficients", "term")[1] == "factor(x)12:00"
    )


def test_no_header_and_skip(regcli, write):
    write("notes\nmore,notes\n1,1\n3,2\n5,3\n")
    assert slope(regcli, "--no-header", "--skip", "2", formula="V1 ~ V2")[0] == pytest.approx(2)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"", "is empty"),
        (b"\n \n", "is empty"),
        (b"y,x\n", "has a header but no rows"),
        (b"\x89PNG\r\n\x1a\n" + bytes(range(256)) * 9, "binary data"),
        (bytes(5000), "binary data"),
        (b'{"y": [1, 2], "x": [3, 4]}', "one JSON object that holds lists"),
        (b"y,x," + b"a" * 3_000_000, "longer than 1 MB"),
    ],
    ids=range(7),
)
def test_a_file_without_a_table_gets_its_own_message(regcli, write, content, message):
    assert message in regcli("fit", write(content), "y ~ x", code=1).err


def test_an_identifier_used_as_a_factor_is_named(regcli, write):
    write(
        table_of(
            y=range(6000),
            id=[f"c{n // 2}" for n in range(6000)],
            a=[f"a{n % 70}" for n in range(6000)],
            b=[f"b{n % 71}" for n in range(6000)],
        )
    )
    assert "id has 3,000 levels" in regcli("fit", "data.csv", "y ~ .", code=1).err
    assert "4,970 columns, 4,830 of them from a:b" in regcli("fit", "data.csv", "y ~ a * b", code=1).err


@given(st.text('a,"\n', max_size=30))
@settings(max_examples=500)
def test_quote_tracking_agrees_with_the_csv_module(text):
    last = list(csv.reader(io.StringIO(text + "\nend\n", newline="")))[-1]
    assert records.ends_in_quotes(text.encode(), ",", len(text)) == (last != ["end"])


CELLS = st.sampled_from(
    [
        "1",
        "2.5",
        "-3",
        "1,5",
        "1.234",
        "",
        "NA",
        "n/a",
        "a",
        "T",
        '"',
        '"a\nb"',
        "$1",
        "5%",
        "(2)",
        "1e999",
        "2024-01-02",
        "1/2/24",
        "Total",
        " ",
        "é",
        "\0",
        "x",
        "y",
    ]
)
TABLES = st.builds(
    lambda rows, delimiter, end: end.join(map(delimiter.join, [["y", "x"], *rows])).encode(),
    st.lists(st.lists(CELLS, min_size=2, max_size=2) | st.lists(CELLS, max_size=3), max_size=8),
    st.sampled_from([",", ";", "\t", " "]),
    st.sampled_from(["\n", "\r\n", "\r"]),
)
SIGNATURES = [
    b"",
    b"y,x\n",
    b"\x1f\x8b",
    b"PAR1\x15",
    b"PK\x03\x04",
    b"ARROW1\0",
    b"<stata_dta>",
    b'{"y":',
    b"\xff\xfe",
    b"\xd0\xcf\x11\xe0",
]


@given(
    content=TABLES | st.builds(bytes.__add__, st.sampled_from(SIGNATURES), st.binary(max_size=40)),
    command=st.sampled_from([["fit", "y ~ x"], ["describe"], ["center"], ["predict", "y ~ x", "-f", "json"]]),
    rows=st.sampled_from([1, 1000]),
)
@settings(max_examples=800)
def test_any_file_ends_in_a_result_or_a_message(regcli, write, chunks_of, content, command, rows):
    chunks_of(rows)
    run = regcli(command[0], write(content), *command[1:], code=None)
    assert run.code in (0, 4) or (run.code in (1, 2) and "error: " in run.err and not run.out)


def test_an_identifier_is_refused_from_the_first_rows_only_if_they_settle_it(regcli, write, chunks_of):
    chunks_of(3000)
    rows = range(9900)
    ids = [f"c{n + 1000}" if n < 8900 else f"g{n % 3}" for n in rows]
    late = [n % 5 if n >= 8900 else "NA" for n in rows]
    write(table_of(y=[n % 7 for n in rows], id=ids, late=late, part=[1 + (n >= 8900) for n in rows]))
    assert "id has more than 2,500 levels" in regcli("fit", "data.csv", "y ~ id", code=1).err
    regcli("fit", "data.csv", "y ~ id", "--subset", "part == 2")
    regcli("fit", "data.csv", "y ~ id", "--by", "part", code=4)
    for term in ("late", "ifelse(part == 2, y %% 2, NA)", "cut(part + y / 9, c(1.9, 2.3, 3))"):
        regcli("fit", "data.csv", f"y ~ id + {term}")
