"""check: whether the feed is sound, and the time that fit --save finds."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from conftest import failures, table_of
from worlds import BREAKAGES, WORLDS, World

from regcli.data.chunk import Chunk
from regcli.model.history import repeats

CAUGHT_BY = {
    "other units": "wild_error",
    "one row a hundred times too large": "wild_error",
    "four sites zero": "large_errors",
    "three sigma higher": "bias",
    "noise of four sigma added": "error_size",
    "outcomes matched to the wrong rows": "calibration_slope",
    "temp in Fahrenheit": "wild_error",
    "half the outcomes empty": "lost_rows",
    "a third sent twice": "repeated_rows",
    "a fifth arrived": "few_rows",
}


@pytest.mark.parametrize("name", BREAKAGES)
def test_each_breakage_is_caught_by_its_test(feed, name):
    check = feed(World(shared=0.2))
    assert CAUGHT_BY[name] in failures(check(BREAKAGES[name](check.days(2)), "-f", "json", code=3))


def test_rows_are_counted_by_day(feed):
    check = feed(World())
    week, late = check.days(7, 7), check.days(2)[:1]
    check(pd.concat([late, week]))
    assert failures(check(pd.concat([check.days(7, 3), check.days(11, 3)]), "-f", "json", code=3)) == {"gap"}
    assert failures(check(week[:-20], "-f", "json", code=3)) == {"few_rows"}
    assert failures(check(week.assign(date=week.date.min()), "-f", "json", code=3)) == {"many_rows"}
    assert "not counted by period" in check(week[:-20].drop(columns="date")).err


def test_a_day_may_run_from_noon_to_noon(feed):
    check = feed(WORLDS["hourly"])
    check(check.days(0, 2)[48:-48])
    check(check.days(0, 4)[48:-48])
    assert "few_rows" in failures(check(check.days(0)[:20], "-f", "json", code=3))


def test_a_test_set_from_the_days_of_the_history_is_no_delivery(feed):
    check = feed(World(("y ~ temp + weekend", "--by", "site")))
    check(check.days(-365, 365).sample(100, random_state=1))


def test_a_site_may_be_shut_as_long_as_it_was_before(feed):
    check = feed(WORLDS["most sites shut at weekends"])
    weekend, week = check.days(4, 2), check.days(6, 7)
    assert set(weekend.weekend) == {"yes"}
    check(weekend)
    assert "site = s01" in check(weekend[weekend.site != "s01"], code=3).out
    assert "site = s20" in check(week[week.site != "s20"], code=3).out


def test_an_outage_like_those_of_the_history_is_no_alarm(regcli, write):
    rows = World().rows(np.random.default_rng(1))
    rows.loc[(rows.day % 50 == 0) & (rows.site < "s10"), "temp"] = np.nan
    rows[rows.day < 365].to_csv("history.csv", index=False)
    regcli("fit", "history.csv", "y ~ site + weekend + temp", "--save", "model.json")
    regcli("check", "model.json", write(rows[rows.day == 400].to_csv(index=False)))


@pytest.mark.parametrize(
    ("world", "column", "value", "expected"),
    [
        ("a logged response", "y", 0, "impossible_values"),
        ("counts", "y", -1, "impossible_values"),
        ("0 and 1", "y", 2, "impossible_values"),
        ("0 and 1", "temp", -999, "wild_value:temp"),
    ],
)
def test_one_impossible_or_wild_value_fails(feed, world, column, value, expected):
    check = feed(WORLDS[world])
    rows = check.days(1).reset_index(drop=True)
    rows.loc[3, column] = value
    assert expected in failures(check(rows, "-f", "json", code=3))
    assert "line 5" in " ".join(check(rows, code=3).out.split())


def test_rows_that_are_often_alike_are_not_repeats(regcli, write):
    def coins(seed, rows):
        return write(table_of(**dict(zip("xy", np.random.default_rng(seed).integers(0, 2, (2, rows)), strict=True))))

    regcli("fit", coins(0, 60), "y ~ x", "--save", "model.json")
    regcli("check", "model.json", coins(1, 2000))


def test_repeated_inputs_are_found_without_outcomes(feed):
    check = feed(World())
    rows = check.days(0).drop(columns="y")
    assert failures(check(pd.concat([rows, rows[:9]]), "--inputs-only", "-f", "json", code=3)) == {"repeated_rows"}


@pytest.mark.parametrize("distinct", [50, 200_000, 400_000])
def test_repeats_are_counted_in_bounded_memory(distinct):
    values = np.random.default_rng(0).permutation(np.arange(400_000) % distinct).astype(float)
    parts = [repeats.Distinct.of(Chunk({"x": part}, range(len(part))), ["x"]) for part in np.split(values, 8)]
    whole = sum(parts[1:], parts[0])
    fewest, most = whole.repeats()
    assert fewest <= 400_000 - distinct <= most <= fewest + 0.025 * distinct
    assert len(whole.hashes) <= 1 << 17


def test_an_empty_file_fails_the_check(feed, regcli, write):
    feed(World())
    for more in ([], ["--by", "region"], ["--subset", "temp > 0"], ["-f", "html"]):
        assert "The file has no rows" in regcli("check", "model.json", write(""), "-q", *more, code=3).out


DAYS = [f"2024-03-{day:02}" for day in range(1, 13)]


@pytest.mark.parametrize(
    ("columns", "options", "time", "said"),
    [
        ({"Read on": DAYS}, [], "`Read on`", "take Read on as the time"),
        ({"a": DAYS, "b": DAYS}, [], None, "a and b all hold dates"),
        ({"a": DAYS, "b": DAYS}, ["--time", "b"], "b", ""),
        ({"a": DAYS, "at": ["12:30"] * 12}, [], "a", ""),
        ({"a": [f"01/{month:02}/2024" for month in range(1, 13)]}, [], None, "day or the month first"),
        ({"a": [*DAYS[1:], "soon"]}, [], None, ""),
    ],
)
def test_the_only_date_column_is_the_time(regcli, write, columns, options, time, said):
    data = write(table_of(x=range(12), y=np.arange(12) ** 2, **columns))
    run = regcli("fit", data, "y ~ x", *options, "--save", "model.json")
    assert json.loads(Path("model.json").read_text())["history"]["clock"]["time"] == time
    assert said in run.err
    assert run.out == regcli("fit", data, "y ~ x").out
    regcli("check", "model.json", data)
    regcli("predict", "model.json", "--new", write("x\n1\n", "new.csv"))
