"""A guess that changes a number has evidence, or else asks."""

import random
from datetime import date, datetime, timedelta

import numpy as np
import pytest
from conftest import table_of
from hypothesis import given
from hypothesis import strategies as st

from regcli.data import arrow
from regcli.data.cells import dates
from regcli.data.cells.convert import convert
from regcli.data.cells.reading import Reading, Tokens


def column(regcli, name, *more):
    return next(
        row for row in regcli("describe", "data.csv", *more, "-f", "json").json["numeric"] if row["column"] == name
    )


def terms(regcli, formula, *more):
    return regcli("fit", "data.csv", formula, *more, "-f", "json").column("coefficients", "term")[1:]


def day(*parts):
    return (date(*parts) - date(1970, 1, 1)).days


@pytest.mark.parametrize("cell", [":", "***", "—", "_", "+/-"])
def test_among_numbers_a_cell_with_no_letter_or_digit_is_missing(regcli, write, cell):
    write(table_of(y=[1, 2, 3, 4], x=[1, cell, 3, 8]))
    assert (column(regcli, "x")["n"], column(regcli, "x")["mean"]) == (3, 4)


def test_a_list_is_no_decimal_comma_in_a_file_of_points(regcli, write):
    write('y,picks\n1.5,1\n2.5,"1,3"\n3.5,2\n4.5,"2,3"\n')
    assert "'1,3' in column picks does not fit the decimal mark" in regcli("fit", "data.csv", "y ~ picks", code=1).err
    assert len(terms(regcli, "y ~ factor(picks)")) == 3


@pytest.mark.parametrize("first", ["x,y\n1,1.5\n2,2.5\n", "x;y\n1;1,5\n2;2,5\n"])
def test_one_file_does_not_settle_the_marks_of_another(regcli, write, first):
    write(first, "parts/a.csv")
    write("x;y\n3;4.125\n4;5.250\n", "parts/b.csv")
    assert "b.csv, line 2" in regcli("describe", "parts", code=1).err


def test_new_dates_follow_the_fit_only_if_it_showed_an_order(regcli, write):
    def predicted(dates, *more, code=0):
        write(table_of(day=dates, y=[day(2024, 1, each) for each in (13, 14, 16)]))
        regcli("fit", "data.csv", "y ~ day", "--save", "model.json", *more)
        run = regcli("predict", "model.json", "--new", write("day\n03/04/2024\n", "new.csv"), code=code)
        return run.err if code else float(run.rows[0]["fit"])

    assert "--date-format" in predicted(["2024-01-13", "2024-01-14", "2024-01-16"], code=1)
    assert predicted(["13/01/2024", "14/01/2024", "16/01/2024"]) == pytest.approx(day(2024, 4, 3))
    for more in ([], ["--date-format", "%m/%d/%Y"]):
        assert predicted(["01/13/2024", "01/14/2024", "01/16/2024"], *more) == pytest.approx(day(2024, 3, 4))


@pytest.mark.parametrize("more", [[], ["--date-format", "%m/%d/%y"]])
def test_a_year_of_two_digits_is_at_most_ten_years_ahead(regcli, write, more):
    latest = date.today().year + 10
    write(table_of(born=[f"01/20/{latest % 100:02}", f"01/20/{(latest + 1) % 100:02}"]))
    found = column(regcli, "born", *more)
    assert (found["min"], found["max"]) == (day(latest - 99, 1, 20), day(latest, 1, 20))
    assert f"read as {latest - 99} to {latest}" in regcli("describe", "data.csv", *more).err


def test_the_year_may_come_first_between_dashes(regcli, write):
    write("day\n24-03-01\n24-03-15\n")
    assert "could have the day or the year first" in regcli("describe", "data.csv", code=1).err
    for text, last in (("24-03-01\n99-03-15\n", day(2024, 3, 1)), ("24-03-01\n15-03-99\n", day(2001, 3, 24))):
        write(f"day\n{text}")
        assert column(regcli, "day")["max"] == last


def test_hours_may_run_past_24_if_seconds_show_them_to_be_hours(regcli, write):
    write(table_of(y=[1, 2, 4], took=["12:00:00", "36:00:00", "60:00:00"]))
    assert column(regcli, "took")["mean"] == 1.5
    write(table_of(y=[1, 2, 4], took=["12:00", "18:00", "30:00"]))
    assert "line 4: '30:00'" in regcli("fit", "data.csv", "y ~ took", code=1).err


def test_describe_shows_an_afternoon_on_its_own_day(regcli, write):
    out = regcli("describe", write("at\n2024-01-01 15:00\n2024-03-01 18:00\n")).out
    assert "2024-01-01" in out
    assert "2024-03-01" in out


def test_currency_codes_must_agree(regcli, write):
    write(table_of(y=[1, 2, 4], x=["1 USD", "$2", "US$4"]))
    assert column(regcli, "x")["max"] == 4
    write(table_of(y=[1, 2, 4], x=["1 USD", "2 USD", "4 CHF"]))
    assert "mixes amounts in CHF and USD" in regcli("fit", "data.csv", "y ~ x", code=1).err


@pytest.mark.parametrize("flag", [" b", "*", " kg", " (p)"])
def test_flagged_numbers_are_not_a_level_each(regcli, write, flag):
    write(
        table_of(
            y=range(12),
            x=[f"{n * n}{flag if n else ''}" for n in range(12)],
            dose=[f"{n % 3}{flag}" for n in range(12)],
        )
    )
    assert f"line 3: '1{flag}' in column x is not quite a number" in regcli("fit", "data.csv", "y ~ x", code=1).err
    assert "not quite a number" in regcli("describe", "data.csv").err
    assert (len(terms(regcli, "y ~ factor(x)")), len(terms(regcli, "y ~ dose"))) == (11, 2)


def test_describe_goes_on_past_a_column_that_is_mostly_numbers(regcli, write):
    write(table_of(y=range(5), ticket=[113, 114, "PC 17", 116, 117]))
    assert "ticket is taken as text for 1 cell" in regcli("describe", "data.csv").err
    assert "line 4: 'PC 17'" in regcli("describe", "data.csv", "-c", "ticket", code=1).err


@pytest.mark.parametrize("rows", [7, 1000])
@pytest.mark.parametrize(
    ("usual", "odd", "outcome"),
    [
        ((300, 420), -999, "error"),
        ((-20, 35), -99.99, "error"),
        ((0, 200_000), -999, "error"),
        ((1, 5), 99, "error"),
        ((10, 60), 9999.9, "error"),
        ((1, 20), -200, "warning"),
        ((18, 90), 99, ""),
        ((0, 10), -1, ""),
        ((5, 900), 999, ""),
    ],
)
def test_a_repeated_far_value_may_stand_for_missing(regcli, write, chunks_of, usual, odd, outcome, rows):
    chunks_of(rows)
    x = np.linspace(*usual, 40).round(1)
    x[[3, 30]] = odd
    write(table_of(y=np.arange(40) % 7, x=x))
    said = regcli("fit", "data.csv", "y ~ x", code=int(outcome == "error")).err
    assert said.partition(":")[0] == outcome
    assert (f"--na {odd} " in said) == bool(outcome)
    assert not regcli("fit", "data.csv", "y ~ x", "--na", "NA").err
    assert column(regcli, "x", "--na", odd)["n"] == 38


@pytest.mark.parametrize("rows", [50, 1000])
@pytest.mark.parametrize(
    "late", [["2.1", "2.10"], ["1", "01"], ["1E2", "10E1"], [str(2**60), str(2**60 + 1)]], ids=lambda codes: codes[1]
)
def test_codes_are_as_written_at_any_depth(regcli, write, chunks_of, late, rows):
    chunks_of(rows)
    write(
        table_of(y=np.arange(500) % 7, x=np.arange(500) % 11, g=[5] * 3 + [3, 4] * 245 + [late[0]] * 3 + [late[1]] * 4)
    )
    assert {f"factor(g){code}" for code in late} <= set(terms(regcli, "y ~ 0 + x + factor(g)"))
    assert set(late) <= set(regcli("fit", "data.csv", "y ~ 1", "--by", "g", "-f", "json").column("model", "g"))


def test_numbers_that_lose_nothing_stay_numbers_as_codes(regcli, write):
    write(table_of(y=range(8), g=["0.50", "2", "10", "2.0"] * 2, month=["01", "02"] * 4))
    assert terms(regcli, "y ~ factor(g)") == ["factor(g)2", "factor(g)10"]
    assert terms(regcli, "y ~ factor(month, c(2, 1))") == ["factor(month, c(2, 1))1"]


def test_a_file_has_one_encoding(regcli, write, chunks_of):
    chunks_of(500)
    rows = "1,Zürich\n" * 9000
    assert (
        "line 9,002" in regcli("describe", write(f"y,g\n{rows}".encode() + "2,Zürich\n".encode("cp1252")), code=1).err
    )
    for start in ("", "1,Bern\n" * 20_000):
        run = regcli("describe", write(f"y,g\n{start}{rows}".encode("cp1252")))
        assert "Zürich (9,000)" in run.out
        assert "read as Windows-1252; --encoding" in run.err


def written_moments(form, draw):
    """Some have a digit changed, which gives the likes of 02/30 and 25:61, and some lack their leading zeros."""
    cells = []
    for _ in range(40):
        moment = datetime(2023, 12, 30) + timedelta(draw.randrange(70), draw.randrange(86400), draw.randrange(10**6))
        cell = moment.strftime(form.replace("%z", "-0530"))
        at = draw.choice([at for at, character in enumerate(cell) if character.isdigit()])
        changed = cell[:at] + draw.choice("0123456789") + cell[at + 1 :]
        cells.append(draw.choice([cell, changed, changed, cell.replace("0", "", 1)]))
    return [*cells, "02/30/2024 01:05:00 PM", "2024-02-30 10:00"]


def read_dates(cells, style, na=()):
    return convert(arrow.from_strings(cells), Reading("date", style), Tokens(na), style)


def test_a_column_of_dates_is_read_as_strptime_reads_each_cell():
    def expected(cell, form):
        try:
            moment = datetime.strptime(cell, form)
        except ValueError:
            return np.nan
        return (
            moment.replace(tzinfo=None) - (moment.utcoffset() or timedelta()) - datetime(1970, 1, 1)
        ).total_seconds()

    draw = random.Random(1)
    for _ in range(60):
        days = draw.choice(["%m/%d/%Y", "%Y%m%d", "%d %b %Y", "%Y年%m月%d日", "%A %j %Y"])
        clock = draw.choice(["%H:%M:%S", "%I:%M:%S %p", "%H%M%S", "%I.%M", "%X.%f", "%H%M%z", "%M:%S", "%p %Ih"])
        form = draw.choice(["", " ", "T", "_1_"]).join(draw.sample([days, clock], 2))
        cells = written_moments(form, draw)
        seconds = read_dates(cells, form)[0] * 86400
        np.testing.assert_allclose(seconds, [expected(cell, form) for cell in cells], 1e-15, 0, err_msg=form)


@pytest.mark.parametrize("order", dates.ORDERS)
def test_a_column_of_dates_is_read_as_each_cell_is_alone(order):
    draw = random.Random(2)
    for form in ("%m/%d/%Y %I:%M:%S %p", "%d.%m.%y %H:%M", "%a, %d %b %Y %X,%f %z", "%y-%m-%d %X", "%X", "-%X"):
        cells = written_moments(form, draw)
        alone = np.array([dates.days(cell, order) for cell in cells], float)
        values, tally = read_dates(cells, order)
        np.testing.assert_allclose(values, alone, 1e-15, 0, err_msg=form)
        first = int(np.isnan(alone).argmax())
        assert (tally.counts["misfit"], tally.first["misfit"]) == (np.isnan(alone).sum(), (first, cells[first]))


def test_a_moment_that_stands_for_missing_is_told_from_others_of_its_hour():
    cells = ["1/1/1900 00:00:00", "1/1/1900 00:30:00", " 1/1/1900 05:05:05", "1/1/1900 05:05:06"]
    values, _ = read_dates(cells, dates.MONTH_FIRST, na=("1/1/1900 00:00:00", "1/1/1900 05:05:05"))
    assert np.isnan(values).tolist() == [True, False, True, False]


def test_a_date_format_with_a_field_twice_fits_no_cell(regcli, write):
    write(table_of(y=[1, 2, 4], t=["2024-01-01 10:10", "2024-01-02 10:20", "2024-01-03 10:30"]))
    assert "line 2" in regcli("fit", "data.csv", "y ~ t", "--date-format", "%Y-%m-%d %H:%H", code=1).err


_LABEL_PARTS = [
    "g",
    "na",
    "N/A",
    "true",
    "T",
    "chf",
    "kr",
    "jan",
    "Inf",
    "12",
    " ",
    "\xa0",
    "-",
    "'=",
    "é",
    "５",
    "",
    "$",
]


@given(st.lists(st.lists(st.sampled_from(_LABEL_PARTS), max_size=3).map("".join), min_size=1, max_size=40))
def test_many_labels_are_sifted_as_a_few_are(monkeypatch, cells):
    def read(many):
        monkeypatch.setattr("regcli.data.cells.convert._MANY_LABELS", many)
        return convert(arrow.from_strings(cells), Reading("text", role="value"), Tokens(()), dates.DAY_FIRST)[1]

    assert read(0) == read(1000)
