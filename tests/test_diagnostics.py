"""Verdicts and remedies."""

import shlex

import numpy as np
import pytest
import verdicts
from conftest import GRID, ORACLE, SAMPLES, table_of


def checks(regcli, write, y, formula="y ~ x + z", *more, **columns):
    write(table_of(y=y, **columns))
    run = regcli("diagnostics", "data.csv", formula, *more, "-f", "json")
    return {row["check"]: row for row in run.json["checks"]}, run.json


def problems(found):
    return {name for name, row in found.items() if row["verdict"] == "problem"}


def test_each_fault_is_found_and_a_sound_model_passes(regcli, write, draws):
    x, z, noise = draws
    assert problems(checks(regcli, write, x + noise, x=x, z=z)[0]) == set()
    faults = {
        "reset": x**2 + noise,
        "breusch_pagan": x * noise,
        "durbin_watson": noise.cumsum(),
        "shapiro_wilk": noise**2,
    }
    for name, y in faults.items():
        assert name in problems(checks(regcli, write, y, x=x, z=z)[0])
    assert problems(checks(regcli, write, x + noise, x=x, z=x + z / 10)[0]) == {"vif"}


def test_an_influential_row_is_given_by_its_line(regcli, write, draws):
    x, z, noise = (np.append(values, last) for values, last in zip(draws, (60, 0, -60), strict=True))
    found, result = checks(regcli, write, x + noise, x=x, z=z)
    assert {"outlier", "leverage", "cooks_distance"} <= problems(found)
    assert result["influential"][0]["line"] == 402
    assert "line 402" in found["cooks_distance"]["advice"]


def test_a_trivial_effect_in_many_rows_is_no_alarm(regcli, write):
    random = np.random.default_rng(1)
    x = random.uniform(-1, 1, 60_000)
    y = x + 0.1 * x**2 + random.standard_t(25, len(x)) * (1 + 0.04 * x)
    found, _ = checks(regcli, write, y.round(4), "y ~ x", x=x.round(4))
    assert [found[name]["verdict"] for name in ("reset", "breusch_pagan", "jarque_bera")] == ["negligible"] * 3
    assert problems(found) == set()


def test_a_check_that_cannot_be_computed_says_why(regcli):
    reset = regcli("diagnostics", GRID, "y ~ f", "-f", "json").json["checks"][0]
    assert (reset["statistic"], reset["verdict"]) == (None, "not computed")
    assert "too few distinct values" in reset["advice"]


def test_overdispersion(regcli, write, draws):
    x, _, noise = draws
    counts = np.random.default_rng(2).poisson(np.exp(x / 2 + noise))
    found, _ = checks(regcli, write, counts, "y ~ x", "--family", "poisson", x=x)
    assert "--family quasipoisson" in found["dispersion"]["advice"]


def test_overdispersion_does_not_pass_for_a_curve(regcli, write, draws):
    x = draws[0]
    for seed in range(3):
        counts = np.random.default_rng(seed).negative_binomial(2, 2 / (2 + 100 * np.exp(x / 2)))
        assert problems(checks(regcli, write, counts, "y ~ x", "--family", "poisson", x=x)[0]).isdisjoint(
            {"reset", "curvature"}
        )


def test_rare_counts_are_not_taken_for_overdispersed_ones(regcli, write):
    found, _ = checks(regcli, write, [2, 2, *[1] * 6, *[0] * 192], "y ~ 1", "--family", "poisson")
    assert found["dispersion"]["statistic"] / found["dispersion"]["df"] > 1.3
    assert found["dispersion"]["verdict"] == "ok"


@pytest.mark.parametrize("world", verdicts.CORRECT)
def test_a_correct_model_seldom_has_a_problem(world):
    assert sum(verdicts.finds_problem(world, rows, seed) for rows in (15, 200) for seed in range(15)) <= 4


@pytest.mark.parametrize("world", verdicts.FAULTY)
def test_a_clear_fault_is_found(world):
    assert all(verdicts.finds_problem(world, 1000, seed) for seed in range(3))


def test_a_p_value_between_the_levels_calls_for_caution(regcli):
    run = regcli("diagnostics", ORACLE / "data" / "cars.csv", "dist ~ speed", "-f", "json")
    (normality,) = (row for row in run.json["checks"] if row["check"] == "shapiro_wilk")
    assert (round(normality["p_value"], 3), normality["verdict"]) == (0.022, "caution")
    assert "Chance could" not in normality["finding"]


def test_a_bend_in_a_minor_predictor_is_found(regcli, write, draws):
    x, z, noise = draws
    found, _ = checks(regcli, write, 20 * x + z**2 + noise, x=x, z=z)
    assert (found["reset"]["verdict"], found["curvature"]["verdict"]) == ("ok", "problem")
    assert found["curvature"]["remedy"] == "'y ~ x + z + I(z^2)'"


def test_curvature_is_the_t_test_of_the_best_square(regcli):
    (found,) = (
        r
        for r in regcli("diagnostics", GRID, "y ~ a + b + f", "-f", "json").json["checks"]
        if r["check"] == "curvature"
    )
    squares = (regcli("fit", GRID, f"y ~ a + b + f + I({x}^2)", "-f", "json").json["coefficients"][-1] for x in "ab")
    best = min(squares, key=lambda square: square["p_value"])
    assert (found["statistic"], found["p_value"]) == pytest.approx((best["statistic"] ** 2, 2 * best["p_value"]))


def test_a_table_of_frequencies_is_checked_as_its_observations_are(regcli, write):
    columns = verdicts.tabulated(verdicts.logit, np.random.default_rng(3), 50)
    expanded = {name: np.repeat(values, columns["w"].astype(int)) for name, values in columns.items()}
    table, _ = checks(regcli, write, columns.pop("y"), "y ~ x + z", "--family", "binomial", "--weights", "w", **columns)
    rows, _ = checks(regcli, write, expanded.pop("y"), "y ~ x + z", "--family", "binomial", **expanded)
    for name in ("outlier", "leverage", "cooks_distance"):
        assert table[name]["statistic"] == pytest.approx(rows[name]["statistic"], rel=1e-3)


def test_rounded_rates_with_exposures_can_still_be_overdispersed(regcli, write, draws):
    x, _, noise = draws
    rates = np.random.default_rng(1).poisson(500 * np.exp(x + noise / 10)) // 500
    found, _ = checks(regcli, write, rates, "y ~ x", "--family", "poisson", "--weights", "n", x=x, n=[500] * 400)
    assert found["dispersion"]["verdict"] == "problem"


def test_an_order_that_follows_the_outcome_is_not_judged_unless_it_follows_time(regcli, write, draws):
    x, z, noise = draws
    assert checks(regcli, write, np.sort(noise), x=x, z=z)[0]["durbin_watson"]["verdict"] == "not judged"
    dated = checks(regcli, write, np.sort(noise), x=x, z=z, year=range(1600, 2000))[0]
    assert dated["durbin_watson"]["verdict"] == "problem"


def test_robust_errors_carry_into_the_test_of_linearity(regcli, write):
    def alarms(*more):
        count = 0
        for seed in range(12):
            random = np.random.default_rng(seed)
            x, shared = random.uniform(1, 5, 30).repeat(20), random.normal(size=30).repeat(20)
            columns = {"x": x, "firm": np.arange(600) // 20}
            found, _ = checks(regcli, write, x + shared + random.normal(size=600), "y ~ x", *more, **columns)
            count += found["reset"]["verdict"] == "problem"
        return count

    assert alarms() > 4
    assert alarms("--vcov", "cluster:firm") == 0


def faulty_tables():
    random = np.random.default_rng(8)
    x, z, noise, firm = (
        random.uniform(1, 5, 300),
        random.normal(size=300),
        random.normal(size=300),
        np.arange(300) // 10,
    )
    slip, shared = 12 * (np.arange(300) == 40), random.normal(size=30)[firm]
    return {
        "x": x,
        "z": z,
        "firm": firm,
        "twin": x + random.normal(size=300) / 10,
        "far": np.where(slip, 60, x),
        "square": x + z**2 + noise,
        "cube": x + z**2 + z**3 + noise,
        "product": x * (z + 2) + noise,
        "wave": np.sin(2 * x) + z + noise / 9,
        "growth": np.exp(x + z / 3 + noise / 3),
        "fan": x + z + noise * x**2,
        "slip": x + z + noise + slip,
        "grouped": x + z + shared + noise,
        "count": random.poisson(np.exp(x / 2 + noise)),
        "flag": 1 * (2 * z**2 + x - 4 + random.logistic(size=300) > 0),
    }


@pytest.mark.parametrize(
    ("model", "check"),
    [
        (["square ~ x + z"], "curvature"),
        (["square ~ x + z", "--center", "z", "--weights", "x", "--vcov", "hc3", "--subset", "x < 4.9"], "curvature"),
        (
            ["square ~ . - cube - product - wave - growth - fan - slip - grouped - count - flag - twin - far"],
            "curvature",
        ),
        (["cube ~ x + z + I(z^2)"], "reset"),
        (["product ~ x + z"], "reset"),
        (["wave ~ x + z"], "curvature"),
        (["growth ~ x + z"], "reset"),
        (["growth ~ x + z"], "shapiro_wilk"),
        (["flag ~ x + z", "--family", "binomial"], "curvature"),
        (["fan ~ x + z"], "breusch_pagan"),
        (["count ~ x", "--family", "poisson"], "dispersion"),
        (["grouped ~ x + z"], "durbin_watson"),
        (["slip ~ x + z", "--subset", "x > 1.01"], "outlier"),
        (["grouped ~ far + z"], "leverage"),
        (["grouped ~ far + z"], "cooks_distance"),
        (["slip ~ x + twin + z"], "vif"),
        (["slip ~ x + I(x^2) + z"], "vif"),
    ],
    ids=lambda value: value if isinstance(value, str) else " ".join(value)[:30],
)
@pytest.mark.parametrize("files", [1, 2])
def test_each_remedy_works_when_typed(regcli, write, model, check, files):
    header, *lines = table_of(**faulty_tables()).splitlines(keepends=True)
    for number, part in enumerate(np.array_split(lines, files)):
        write(header + "".join(part), f"data/{number}.csv")

    def run(command, words):
        return regcli(command, "data", *words, "-f", "json").json

    before = {row["check"]: row for row in run("diagnostics", model)["checks"]}[check]
    assert before["verdict"] in ("problem", "caution")
    assert before["remedy"] in before["advice"]
    typed = shlex.split(before["remedy"])
    if not typed[0].startswith("--"):
        mended = [*typed, *model[1:]]
    else:
        mended = [model[0], *typed] if typed[0] == "--family" else [*model, *typed]
    old, new = run("fit", model), run("fit", mended)
    assert new["coefficients"] != old["coefficients"]
    assert None not in [row["estimate"] for row in new["coefficients"]]
    assert old["model"][0]["nobs"] - new["model"][0]["nobs"] == (typed[0] == "--subset")
    after = {row["check"]: row for row in run("diagnostics", mended)["checks"]}
    assert after[check]["verdict"] != "problem"
    assert before["remedy"] not in [row["remedy"] for row in after.values()]


def test_no_clusters_are_suggested_where_each_row_is_its_own(regcli, write, draws):
    x, z, noise = draws
    found, _ = checks(regcli, write, noise.cumsum(), x=x, z=z, id=range(400))
    assert found["durbin_watson"]["verdict"] == "problem"
    assert "cluster" not in found["durbin_watson"]["advice"]


def test_a_remedy_stays_on_one_line(regcli):
    text = regcli("diagnostics", SAMPLES / "litigation.csv", "result ~ policylimits + reserve").out
    assert "'log(result) ~ policylimits + reserve'" in text
    assert "--subset 'line() != 16'" in text


@pytest.mark.parametrize("name", ["hat", "predictor", "pearson", "working residual", "std_residual"])
def test_a_columns_name_changes_nothing(regcli, write, name):
    write(GRID.read_text().replace('"a"', f'"{name}"', 1))
    renamed = regcli("diagnostics", "data.csv", f"y ~ `{name}` * b", "--plot", "plot.svg", "-f", "json")
    plain = regcli("diagnostics", GRID, "y ~ a * b", "-f", "json")
    assert renamed.column("checks", "statistic") == plain.column("checks", "statistic")


def test_centring_is_not_suggested_where_it_would_change_the_fit(regcli, write, draws):
    x, z, noise = draws
    found, _ = checks(regcli, write, x + noise, "y ~ x + x:z", x=x, z=z + 50)
    assert (found["vif"]["verdict"], found["vif"]["remedy"]) == ("caution", "")


def test_a_row_that_prevents_separation_is_not_to_be_left_out(regcli, write):
    found, _ = checks(
        regcli, write, [1, *[0] * 30, *[1] * 30], "y ~ x", "--family", "binomial", x=[-90, *range(-30, 30)]
    )
    assert found["cooks_distance"]["remedy"] == ""
    assert "no finite estimates" in found["cooks_distance"]["advice"]


@pytest.mark.parametrize("seed", range(40))
def test_a_few_odd_rows_end_in_verdicts_or_a_message(regcli, write, seed):
    random = np.random.default_rng(seed)
    y, x, w = random.integers(0, [[seed % 3 + 1], [4], [3]], (3, random.integers(3, 9)))
    family = [[], ["--family", "poisson"], ["--family", "binomial"]][random.integers(3)]
    run = regcli("diagnostics", write(table_of(y=y, x=x, w=w + 1)), "y ~ x", *family, "--weights", "w", code=None)
    assert "Findings" in run.out if run.code in (0, 4) else "error: " in run.err
