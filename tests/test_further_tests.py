"""Type 3 tests, one-sided t tests, subsets to describe, and quantiles. test_against_r.py has R's answers for them."""

import numpy as np
import pandas as pd
import pytest
from conftest import GRID, same_numbers, table_of

QUARTERS = "y ~ cut(a, quantile(a, 0:4/4), include.lowest = TRUE) + asinh(b)"


@pytest.mark.parametrize("options", [[], ["--vcov", "hc1"], ["--family", "gamma"]], ids=" ".join)
def test_type_3_does_not_depend_on_the_baseline_or_the_order(regcli, options):
    def tests(*model):
        rows = regcli("anova", GRID, *model, *options, "--type", "3", "-f", "json").json["anova"]
        return {frozenset(row["term"].split(":")): row["statistic"] for row in rows if row["term"] != "Residuals"}

    assert tests("y ~ g * f", "--ref", "f=top", "--ref", "g=West") == pytest.approx(tests("y ~ f * g"), rel=1e-6)


def test_type_3_is_type_1_where_the_cells_are_equal(regcli, write, draws):
    write(table_of(y=draws[0], f=list("abcde") * 80, g=list("wxyz") * 100))
    first, third = (regcli("anova", "data.csv", "y ~ f * g", "--type", kind, "-f", "json").json for kind in "13")
    assert third["anova"].pop(0)["sum_sq"] == pytest.approx(400 * draws[0].mean() ** 2)
    same_numbers(third, first)


def test_type_3_says_what_it_cannot_test_and_where_it_tests(regcli):
    def said(*model, code=0):
        return regcli("anova", GRID, *model, "--type", "3", code=code).err

    assert "some of f:g have none" in said("y ~ f * g", "--subset", 'f != "low" | g != "east"', code=1)
    assert "absorbed effects say the same" in said("y ~ f * g | g", code=1)
    assert "Leave out its ref" in said("y ~ i(k, ref = 2) * g", code=2)
    assert "one model" in said("y ~ a", "y ~ a + b", code=2)
    assert "interacts with a is tested where that is 0" in said("y ~ a * f")
    assert "interacts" not in said("y ~ a * f", "--center", "a") + said("y ~ a + f * g")


@pytest.mark.parametrize("formula", ["y ~ g", "y ~ 1"])
@pytest.mark.parametrize(("side", "ends"), [("less", ["high"]), ("greater", ["low"]), ("two-sided", ["low", "high"])])
def test_the_end_of_an_interval_is_just_rejected(regcli, formula, side, ends):
    command = ["ttest", GRID, formula, "--alternative", side, "--level", "0.9", "-f", "json"]
    (test,) = regcli(*command).json["ttest"]
    assert [end for end in ("low", "high") if test[f"conf_{end}"] is not None] == ends
    for end in ends:
        assert regcli(*command, "--mu", test[f"conf_{end}"]).column("ttest", "p_value") == [pytest.approx(0.1)]
    assert "finite" in regcli(*command, "--mu", "nan", code=2).err


@pytest.mark.parametrize("options", [["--correlations"], ["-c", "y,f"], ["--by", "g"]], ids=" ".join)
def test_a_subset_is_described_as_a_file_of_its_rows(regcli, chunks_of, options):
    pd.read_csv(GRID).query("gappy > 0 and f != 'top'").to_csv("few.csv", index=False)
    chunks_of(25)
    run = regcli("describe", GRID, "--subset", "gappy > 0", "--subset", 'f != "top"', *options, "-f", "json")
    same_numbers(run.json, regcli("describe", "few.csv", *options, "-f", "json").json)
    assert "outside --subset" in run.err


@pytest.mark.parametrize(
    ("condition", "code", "message"),
    [
        ("a > 99", 1, "no rows are left"),
        ("z > 0", 2, "no column 'z'"),
        ("a", 2, "true or false"),
        ("lag(a) > 0", 2, "--time"),
    ],
)
def test_a_subset_that_cannot_be_described_is_refused(regcli, condition, code, message):
    assert message in regcli("describe", GRID, "--subset", condition, code=code).err


def test_quantiles_are_frozen_at_the_fit(regcli):
    regcli("fit", GRID, QUARTERS, "--save", "model.json")
    rows = pd.read_csv(GRID)
    rows[rows.a < 4].to_csv("low.csv", index=False)
    fitted = np.array(regcli("predict", GRID, QUARTERS, "-f", "json").column("predictions", "fit"))
    again = regcli("predict", "model.json", "--new", "low.csv", "-f", "json").column("predictions", "fit")
    assert again == pytest.approx(fitted[rows.a < 4])


def test_quantiles_that_coincide_fail_their_own_group_only(regcli, write, draws):
    write(table_of(y=draws[1], x=np.where(np.arange(400) < 150, 0, draws[0]), g=["a"] * 200 + ["b"] * 200))
    run = regcli("fit", "data.csv", "y ~ cut(x, quantile(x))", "--by", "g", "-f", "json", code=4)
    assert set(run.column("coefficients", "g")) == {"b"} and "0 is among them more than once" in run.err
    assert "different numbers" in regcli("fit", "data.csv", "y ~ cut(x, c(1, 1, 2))", code=2).err


@pytest.mark.parametrize(
    ("call", "message"),
    [("a, 90", "from 0 to 1"), ("a, NA", "from 0 to 1"), ("a, 0.5, type = 6", "is 7"), ("f, 0.5", "needs numbers")],
)
def test_a_misused_quantile_is_refused(regcli, call, message):
    assert message in regcli("fit", GRID, f"y ~ I(a > quantile({call}))", code=2).err
