"""Steps, lags, the calendar and Newey-West errors."""

import numpy as np
import pandas as pd
import pytest
from conftest import ORACLE, same_numbers, table_of
from hypothesis import given
from hypothesis import strategies as st

DAILY = ORACLE / "data" / "daily.csv"
PANEL = ["--time", "date", "--panel", "site"]


def values_of(regcli, expression, *options):
    """An expression's value in each row of data.csv, which must have a column `one`."""
    run = regcli("predict", "data.csv", f"one ~ 0 + offset({expression})", *options, "-f", "json")
    return run.column("predictions", "fit"), run.err


@given(seed=st.integers(0, 10**6), rows=st.sampled_from([3, 17, 1000]), order=st.sampled_from(["unit", "time", "none"]))
def test_lags_are_those_of_a_join_however_the_rows_come(regcli, chunks_of, monkeypatch, seed, rows, order):
    random = np.random.default_rng(seed)
    units, steps = random.integers(1, 4), random.integers(1, 6)
    data = pd.DataFrame([(f"u{unit}", time) for unit in range(units) for time in range(40)], columns=["unit", "time"])
    data = data.drop(random.choice(len(data), 2)).assign(one=1)
    data["x"] = random.integers(100, size=len(data))
    data = data.sample(frac=1, random_state=seed) if order == "none" else data.sort_values(order, kind="stable")
    data.assign(time=data.time / 4 + 1990).to_csv("data.csv", index=False)
    chunks_of(rows)
    monkeypatch.setattr("regcli.engine.ordering._BUCKET_CELLS", 12 * rows)
    monkeypatch.setattr("regcli.engine.ordering._BATCH_CELLS", 30 * rows)
    known = data.set_index(["unit", "time"]).x

    def back(count):
        return known.reindex(zip(data.unit, data.time - count, strict=True)).to_numpy(float)

    options = ["--time", "time", *(["--panel", "unit"] if units > 1 else [])]
    found, _ = values_of(regcli, f"lag(x, {steps}) + 1000 * lag(diff(x))", *options)
    assert np.array(found, float) == pytest.approx(back(steps) + 1000 * (back(1) - back(2)), nan_ok=True)


def dates(frequency, count=30, start="2023-01-31"):
    return pd.date_range(start, periods=count, freq=frequency)


@pytest.mark.parametrize(
    ("times", "note"),
    [
        (dates("D"), "is 1 day"),
        (dates("W"), "is 1 week"),
        (dates("28D"), "is 4 weeks"),
        (dates("15min"), "is 15 minutes"),
        (dates("s"), "is 1 s"),
        (dates("MS"), "is 1 month"),
        (dates("ME"), "is 1 month"),
        (pd.DatetimeIndex([pd.Timestamp("2023-01-30") + pd.DateOffset(months=n) for n in range(30)]), "is 1 month"),
        (dates("QE"), "is 1 quarter"),
        (dates("YS"), "is 1 year"),
        (np.arange(30) / 12 + 1950, "is 0.083333"),
        (np.arange(30) * 5, "is 5"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
@pytest.mark.parametrize("rows", [4, 1000])
def test_an_absent_time_leaves_a_missing_lag(regcli, write, chunks_of, times, note, rows):
    chunks_of(rows)
    kept = np.arange(30) != 10
    write(table_of(t=times[kept], x=np.arange(30)[kept], one=[1] * 29))
    found, notes = values_of(regcli, "lag(x)", "--time", "t")
    assert found == [None, *range(9), None, *range(11, 29)]
    assert f"a step of t {note}" in notes


def test_without_a_regular_spacing_a_step_is_to_the_previous_time_of_any_unit(regcli, write):
    days = dates("B", 10).strftime("%F")
    write(table_of(t=[*days, *days.delete(4)], u=["a"] * 10 + ["b"] * 9, x=range(19), one=[1] * 19))
    found, notes = values_of(regcli, "lag(x)", "--time", "t", "--panel", "u")
    assert found == [None, *range(9), None, 10, 11, 12, None, 14, 15, 16, 17]
    assert "no regular spacing" in notes
    assert values_of(regcli, "lag(x)", "--time", "t", "--by", "u")[0] == [None, *range(9), None, *range(10, 18)]


def test_lags_come_from_all_rows_and_skip_those_with_no_time(regcli, write):
    write("t,x,g,one\n1,10,a,1\n,99,a,1\n2,,b,1\n3,30,b,1\n4,40,a,1\n")
    assert values_of(regcli, "lag(x)", "--time", "t", "--subset", "t > 1")[0] == [None, None, 10, None, 30]
    assert values_of(regcli, "1 * lag(is.na(x))", "--time", "t")[0] == [None, None, 0, 1, 0]
    assert values_of(regcli, '1 * (lag(g) == "b")', "--time", "t")[0] == [None, None, 0, 1, 1]
    assert values_of(regcli, "lag(x)", "--time", "line()")[0] == [None, 10, 99, None, 30]
    run = regcli("fit", "data.csv", "one ~ lag(x)", "--time", "t")
    assert "left out 3 with a missing value (lag(x): 3 and t: 1)" in run.err


def test_a_lag_of_a_call_uses_the_constants_of_the_whole_column(regcli, write):
    write(table_of(t=range(4), x=[1, 2, 3, 10], one=[1] * 4))
    assert values_of(regcli, "lag(x - mean(x))", "--time", "t")[0] == [None, -3, -2, -1]
    assert values_of(regcli, "lag(x) - mean(lag(x))", "--time", "t")[0] == [None, -1, 0, 1]


@pytest.mark.parametrize(
    ("model", "code", "message"),
    [
        (["y ~ lag(x)"], 2, "--time"),
        (["y ~ x", "--subset", "diff(x) > 0"], 2, "--time"),
        (["y ~ x", "--vcov", "nw"], 2, "--time"),
        (["y ~ x", "--panel", "site"], 2, "--time"),
        (["y ~ lag(x)", "--time", "date"], 1, "--panel"),
        (["y ~ x", "--time", "date", "--vcov", "nw"], 1, "--panel"),
        (["y ~ lag(x, -1)", *PANEL], 2, "whole number"),
        (["y ~ lag(lag(x, 9000), 9000)", *PANEL], 2, "the limit"),
        (["y ~ x", *PANEL, "--vcov", "nw:x"], 2, "whole number"),
        (["y ~ x", "--time", "site"], 2, "needs numbers"),
        (["y ~ month(x)"], 2, "needs a date"),
        (["y ~ lag(log(x))", *PANEL], 1, "not a finite number"),
        (['y ~ I(date > as.Date("01/02/2024"))'], 2, "2024-03-31"),
    ],
)
def test_what_needs_time_says_so(regcli, model, code, message):
    assert message in regcli("fit", DAILY, *model, code=code).err


def test_the_calendar_is_in_order_and_in_english(regcli, write):
    terms = regcli("fit", DAILY, "y ~ weekdays(date) + months(date + 30)", "-f", "json").column("coefficients", "term")
    assert [term.rpartition(")")[2] for term in terms[1:]] == [
        *("Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday"),
        *("February", "March", "April", "December"),
    ]
    hours = pd.date_range("1969-12-31", periods=48, freq="h")
    write(table_of(t=hours, one=[1] * 48))
    assert values_of(regcli, "hour(t) + 100 * mday(t)")[0] == (hours.hour + 100 * hours.day).tolist()


def test_today_is_frozen_at_the_fit(regcli, monkeypatch):
    monkeypatch.setattr("regcli.data.calendar.now", lambda: 19800.5)
    model = ["y ~ I(Sys.Date() - date)", "--subset", "date > Sys.Date() - 10"]
    assert regcli("fit", DAILY, *model, "--save", "model.json", "-f", "json").column("model", "nobs") == [30]
    then = regcli("predict", "model.json", "--at", "date=2024-03-20").out
    monkeypatch.setattr("regcli.data.calendar.now", lambda: 25000.5)
    assert regcli("predict", "model.json", "--at", "date=2024-03-20").out == then


def test_a_computed_date_is_still_a_date(regcli):
    run = regcli("fit", DAILY, "y ~ factor(date - wday(date))", "--subset", 'date < "2023-12-01"', "-f", "json")
    assert run.column("coefficients", "term")[1].endswith("2023-11-25")


def test_a_saved_model_takes_its_lags_from_the_new_rows_with_its_own_step(regcli, write):
    regcli("fit", DAILY, "y ~ lag(y)", *PANEL, "--save", "model.json")
    write("date,site,y\n2025-01-05,a,\n2025-01-03,a,20\n2025-01-01,a,20\n2025-01-06,b,\n2025-01-05,b,21\n", "new.csv")
    rows = regcli("predict", "model.json", "--new", "new.csv").rows
    assert [row["note"] for row in rows] == ["missing lag(y)"] * 3 + ["", "missing lag(y)"]
    assert rows[3]["fit"] == regcli("predict", "model.json", "--at", "lag(y)=21").rows[0]["fit"]


def test_durbin_watson_of_a_panel_pairs_rows_within_units_only(regcli, chunks_of, monkeypatch):
    def test():
        checks = regcli("diagnostics", DAILY, "y ~ x", *PANEL, "-f", "json").json["checks"]
        return next(row for row in checks if row["check"] == "durbin_watson")

    rows = pd.DataFrame(regcli("diagnostics", DAILY, "y ~ x", "--rows", "-f", "json").json["rows"]).sort_values("date")
    expected = (rows.groupby("site").residual.diff() ** 2).sum() / (rows.residual**2).sum()
    assert (test()["statistic"], test()["remedy"]) == (pytest.approx(expected), "--vcov nw")
    chunks_of(20)
    monkeypatch.setattr("regcli.analysis.diagnostics.durbin_watson.FEW_ROWS", 0)
    assert (test()["statistic"], test()["verdict"]) == (pytest.approx(expected), "problem")


@pytest.mark.parametrize("command", ["fit", "diagnostics", "anova"])
def test_the_order_of_the_file_never_matters(regcli, command):
    pd.read_csv(DAILY).sort_values(["site", "date"], ascending=False).to_csv("data.csv", index=False)
    model = [
        "y ~ lag(y) + diff(x)",
        *PANEL,
        "--vcov",
        "nw",
        "--table",
        {"fit": "coefficients", "diagnostics": "vif"}.get(command, command),
    ]
    same_numbers(*(regcli(command, data, *model, "-f", "json").json for data in ("data.csv", DAILY)))
