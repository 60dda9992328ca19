"""check: the model's tests, its options and its page. The feed's tests are in test_feed.py."""

from datetime import date

import numpy as np
import pandas as pd
import pytest
from conftest import GRID, ORACLE, failures, same_numbers, table_of
from worlds import BREAKAGES, WORLDS, World

from regcli.analysis.pictures.picture import Points

FORMULA = "result ~ policylimits + reserve"
REGIONS = ["centre", "east", "north", "south", "west"]


def claims(seed, rows=50, regions=REGIONS, shift=0.0, spread=1.0, moved=0.0):
    """The changes apply to the east alone."""
    random = np.random.default_rng(seed)
    region = np.repeat(regions, rows)
    is_east = region == "east"
    limits, reserve = random.normal(10, 2, len(region)) + moved * is_east, random.normal(5, 1, len(region))
    noise = random.normal(size=len(region)) * np.where(is_east, spread, 1) + shift * is_east
    return {
        "region": region,
        "policylimits": limits.round(3),
        "reserve": reserve.round(3),
        "result": (limits + reserve + noise).round(3),
    }


@pytest.fixture
def check(regcli, write):
    regcli("fit", write(table_of(**claims(0, 300)), "history.csv"), FORMULA, "--by", "region", "--save", "model.json")
    return lambda columns, *more, code: regcli("check", "model.json", write(table_of(**columns)), *more, code=code)


def test_a_healthy_quiet_run_prints_no_text_but_any_other_format(check):
    run = check(claims(1), "-q", code=0)
    assert run.out + run.err == ""
    assert check(claims(1), "-q", "-f", "json", code=0).json["checks"]


@pytest.mark.parametrize(
    ("columns", "expected"),
    [
        (claims(1, shift=1), ("east", "bias")),
        (claims(1, spread=2), ("east", "error_size")),
        (claims(1, spread=3), ("east", "coverage")),
        (claims(1, regions=REGIONS[1:]), (None, "missing_groups")),
        (claims(1, regions=[*REGIONS, "abroad"]), (None, "new_groups")),
        (claims(1, rows=0), (None, "rows")),
        (claims(1) | {"reserve": ["", "5"] * 125}, ("west", "lost_rows")),
    ],
    ids=lambda value: value[1] if isinstance(value, tuple) else "",
)
def test_each_change_fails_its_check(check, columns, expected):
    assert expected in failures(check(columns, "-f", "json", code=3), "region")
    assert expected[1] in check(columns, "-q", code=3).out


def test_the_headline_says_which_part_failed(check):
    def headline(columns):
        return check(columns, code=3).out.splitlines()[0]

    assert headline(claims(1, shift=1)) == "The model no longer holds for region = east"
    assert headline(claims(1, shift=1000)) == "The feed is broken: wild values"
    assert headline(claims(1, regions=REGIONS[1:], shift=1)) == "The feed is broken, and the model no longer holds"


def test_a_small_shift_in_every_group_is_found_by_pooling(check):
    columns = claims(2, rows=25)
    columns["result"] += 0.5
    assert failures(check(columns, "-f", "json", code=3), "region") == {(None, "bias")}


def test_a_real_but_trivial_shift_is_no_alarm(check):
    assert "still holds" in check(claims(1, rows=5000, shift=0.1), code=0).out


def test_moved_inputs_are_noted_while_there_are_outcomes(check):
    moved = claims(1, moved=3)
    assert "region = east, shift:policylimits" in check(moved, code=0).out
    del moved["result"]
    assert failures(check(moved, "-f", "json", code=3), "region") == {
        (None, "response"),
        ("east", "shift:policylimits"),
    }
    check(moved, "--inputs-only", code=3)
    check(moved, "--inputs-only", "--ignore", "shift:reserve", code=3)
    for name in ("shift:policylimits", "shift", "feed", "all"):
        check(moved, "--inputs-only", "--ignore", name, code=0)


def test_only_what_exists_can_be_ignored(check):
    assert "no such test" in check(claims(1), "--ignore", "bais", code=2).err
    assert "no input 'x'" in check(claims(1), "--ignore", "shift:x", code=2).err
    check(claims(1, rows=0), "--ignore", "all", code=3)
    check(claims(1, rows=0), "--ignore", "rows", code=0)


def test_a_broken_job_is_exit_1(check):
    assert "no column 'reserve'" in check({"region": ["east"], "policylimits": [1], "result": [2]}, "-q", code=1).err


def test_a_stray_new_group_is_exit_4(check):
    columns = claims(1)
    columns["region"][0] = "other"
    assert "1 row with an unseen level or group" in check(columns, "-q", code=4).err
    check(columns, "--ignore", "new_groups", code=0)


def test_own_rules_add_to_the_tests(check):
    doubled = claims(1, spread=2)
    found = failures(check(doubled, "--fail-if", "rmse_ratio > 1.5", "-f", "json", code=3), "region")
    assert {("east", "rmse_ratio > 1.5"), ("east", "error_size")} <= found
    check(doubled, "--fail-if", "rmse_ratio > 5", code=3)
    check(doubled, "--fail-if", "rmse_ratio > 5 | abs(bias) > 9", "--ignore", "all", code=0)
    assert "no measure rmes" in check(doubled, "--fail-if", "rmes > 1", code=2).err


def logistic(seed, intercept=0, slope=1, levels="ab"):
    random = np.random.default_rng(seed)
    x = random.normal(size=2000)
    y = (intercept + slope * x + random.logistic(size=2000) > 0) * 1
    return table_of(y=y, x=x, g=random.choice(list(levels), 2000))


@pytest.mark.parametrize(
    ("changes", "name"),
    [
        ({"intercept": -1}, "bias"),
        ({"slope": -1}, "error_size"),
        ({"slope": 0.4}, "calibration_slope"),
        ({"levels": "abc"}, "unseen_levels"),
    ],
)
def test_a_glm_is_checked(regcli, write, changes, name):
    regcli("fit", write(logistic(0)), "y ~ x + g", "--family", "binomial", "--save", "model.json")
    regcli("check", "model.json", write(logistic(1)))
    assert name in failures(regcli("check", "model.json", write(logistic(1, **changes)), "-f", "json", code=3))


@pytest.mark.parametrize("family", [[], ["--family", "binomial"], ["--family", "binomial", "--link", "probit"]])
def test_the_calibration_slope_is_that_of_the_outcomes_on_the_predictor(regcli, write, family):
    regcli("fit", write(logistic(0)), "y ~ x + g", *family, "--save", "model.json")
    regcli("predict", "model.json", "--new", write(logistic(1, slope=0.4)), "--type", "link", "-o", "scored.csv")
    expected = regcli("fit", "scored.csv", "y ~ fit", *family, "-f", "json").column("coefficients", "estimate")[1]
    found = regcli("check", "model.json", "data.csv", "-f", "json", code=3).json["checks"]
    assert [row["value"] for row in found if row["check"] == "calibration_slope"] == [pytest.approx(expected, 1e-5)]


def is_past(row):
    value, threshold, name = row["value"], row["threshold"], row["check"]
    if name == "calibration_slope":
        return abs(value - 1) > abs(threshold - 1)
    return value < threshold if name in ("rows", "few_rows", "coverage") else abs(value) > threshold


@pytest.mark.parametrize("name", WORLDS)
def test_a_healthy_batch_passes_and_no_value_past_its_threshold_does(feed, name):
    world = WORLDS[name]
    check = feed(world)
    runs = [check(check.days(start, world.batch), "-f", "json") for start in (5, 41, 120)]
    if world.outcome == "number":
        runs += [check(change(check.days(9, world.batch)), "-f", "json", code=None) for change in BREAKAGES.values()]
        assert runs[3].code == 3
    for row in (row for run in runs for row in run.json["checks"]):
        assert (row["verdict"] == "pass") != is_past(row), row


def test_the_history_sets_the_threshold(feed):
    def after_a_shift(world, code):
        check = feed(world)
        rows = check.days(3)
        rows = rows.assign(
            y=rows.y - check(rows, "--table", "measures", "-f", "json").column("measures", "bias")[0] + 5
        )
        return check(rows, code=code)

    assert "bias" in after_a_shift(World(), 3).out
    for world in (World(shared=0.4), World(shared=0.4, order="site"), World(shared=0.4, has_dates=False)):
        after_a_shift(world, 0)


def test_a_healthy_check_of_many_groups_is_a_few_lines(feed):
    check = feed(WORLDS["the same, a model for each site"])
    assert len(check(check.days(5)).out.splitlines()) <= 5


def test_one_day_of_the_week_or_of_the_winter_has_not_moved(feed):
    check = feed(World())
    for day in (5, 6, 90):
        check(check.days(day), "--inputs-only")
    rows = check.days(90)
    assert "shift:temp" in failures(
        check(rows.assign(temp=rows.temp * 1.8 + 32), "--inputs-only", "-f", "json", code=3)
    )


def test_by_finds_one_site_that_a_pooled_model_hides(feed):
    check = feed(World())
    rows = check.days(0, 14)
    rows = rows.assign(y=rows.y + 7 * (rows.site == "s07"))
    check(rows)
    assert failures(check(rows, "--by", "site", "-f", "json", code=3), "site") >= {("s07", "bias")}
    check(rows, "--by", "site", "--subset", 'site != "s07"')


def test_subset_replaces_that_of_the_fit(regcli):
    regcli("fit", GRID, "y ~ a", "--subset", "n <= 30", "--save", "model.json")
    data = pd.read_csv(GRID)
    for subset, rows in (([], data.n <= 30), (["--subset", "n > median(n)"], data.n > data.n.median())):
        assert regcli("check", "model.json", GRID, *subset, "-f", "json", code=None).column("measures", "rows") == [
            rows.sum()
        ]
    data[data.n > 30].to_csv("later.csv", index=False)
    assert "which --subset replaces" in " ".join(regcli("check", "model.json", "later.csv", code=3).out.split())


def test_the_worst_rows_have_their_keys_and_the_units_of_the_response(feed, regcli, drawn):
    check = feed(World(("log(y) ~ temp",), outcome="growth"))
    rows = check.days(2).reset_index(drop=True)
    rows.loc[4, "y"] = 250_000
    worst = check(rows, "--plot", "batch.png", "-f", "json", code=3).json["worst"][0]
    fits = regcli("predict", "model.json", "--new", "batch.csv", "--back-transform", "-f", "json").column(
        "predictions", "fit"
    )
    assert (worst["date"], worst["site"], worst["line"], worst["observed"]) == ("2025-01-02", "s04", 6, 250_000)
    assert (worst["fit"], worst["error"]) == pytest.approx((fits[4], 250_000 - fits[4]))
    cloud, marked = (layer for layer in drawn[0].panels[0].layers if isinstance(layer, Points))
    assert (list(cloud.x), list(cloud.y), list(marked.y)) == (pytest.approx(fits), list(rows.y), [250_000])


@pytest.mark.parametrize("by", [[], ["--by", "site"]])
def test_rows_gives_each_row_its_fit_error_and_flag(feed, regcli, by):
    check = feed(World(("y ~ temp + weekend", "--subset", "temp < 90", *by), sites=6))
    rows = check.days(2).reset_index(drop=True).astype({"date": str})
    rows.loc[1, "y"], rows.loc[2, "y"], rows.loc[3, "temp"], rows.loc[4, "weekend"] = 9999, np.nan, 95, "maybe"
    run = check(rows, "--rows", "-f", "json", code=3)
    fits = regcli("predict", "model.json", "--new", "batch.csv", "-f", "json", code=4).column("predictions", "fit")
    assert run.column("rows", "flag")[1:5] == ["wild error", "missing y", "outside subset", "unseen level of weekend"]
    assert run.column("rows", "fit") == pytest.approx([*fits[:3], None, None, fits[5]])
    assert run.column("rows", "error")[:3] == pytest.approx([rows.y[0] - fits[0], 9999 - fits[1], None])
    assert "wild_error failed" in run.err


def test_age_is_the_days_since_the_newest_time(feed):
    check = feed(World())
    age = (date.today() - date(2025, 1, 3)).days
    assert check(check.days(1, 3), "-f", "json").column("measures", "age") == [age]
    assert check(check.days(3), "--fail-if", "age > 2", code=3).out.startswith("The feed is broken: age > 2")


def test_a_model_with_lags_takes_them_from_the_batch(feed):
    check = feed(World(("y ~ site + temp + weekend + lag(y)", "--time", "date", "--panel", "site"), memory=0.7))
    run = check(check.days(0, 2), "-f", "json")
    assert (run.column("measures", "scored"), run.column("measures", "lost_share")) == ([30], [0])
    assert "earlier rows that the lags need" in " ".join(check(check.days(0), code=3).out.split())
    assert "repeated_rows" in failures(check(pd.concat([check.days(0, 2)] * 2), "-f", "json", code=3))


@pytest.mark.parametrize("name", ["the same, with no dates", "rows and values go missing", "overdispersed counts"])
def test_the_result_is_the_same_in_any_chunks(feed, chunks_of, name):
    def result():
        check = feed(WORLDS[name])
        return check(check.days(0, 9), "-f", "json").json

    whole = result()
    chunks_of(97)
    found = result()
    for row in (*found["checks"], *whole["checks"]):
        del row["p_value"]
    same_numbers(found, whole, 1e-3)


def test_a_perfect_or_exact_fit_can_be_checked(regcli, write):
    regcli("fit", write(table_of(x=range(9), y=np.arange(9) * 0.1)), "y ~ x", "--save", "model.json")
    regcli("check", "model.json", write(table_of(x=range(3, 12), y=np.arange(3, 12) / 10)))
    regcli("check", "model.json", write(table_of(x=[1, 2], y=[0.1, 0.3])), code=3)
    regcli("fit", "data.csv", "y ~ x", "--save", "model.json")
    assert "errors are not judged" in regcli("check", "model.json", "data.csv").err


def test_format_1_uses_what_it_holds(regcli):
    model, data = ORACLE.parent / "files" / "model-1-lm.json", pd.read_csv(GRID)
    data.assign(y=data.y * 3).to_csv("tripled.csv", index=False)
    assert "bias" in failures(regcli("check", model, "tripled.csv", "-f", "json", code=3))


def test_the_subset_of_the_fit_is_applied_as_it_was(regcli):
    model = ["y ~ a", "--center", "a", "--subset", "a > median(a) & line() != 2", "--subset", "b < 9"]
    regcli("fit", GRID, *model, "--save", "model.json")
    run = regcli("check", "model.json", GRID, "-f", "json")
    assert run.column("measures", "rows") == [60]
    assert "line() != 2 was about the lines of the fit's own file" in run.err
