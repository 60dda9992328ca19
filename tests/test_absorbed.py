"""Absorbed effects against the same model with dummies, on generated panels."""

import json

import numpy as np
import pytest
from conftest import ROOT, SAMPLES, failures, same_numbers, table_of


def panel(shape, seed=0):
    """Workers at firms over years. Every level has at least two rows."""
    random = np.random.default_rng(seed)
    lengths = random.integers(4, 9, 40)
    worker = np.repeat(np.arange(40), lengths)
    year = np.concatenate([np.sort(random.choice(8, length, replace=False)) for length in lengths]) + 2001
    rows = len(worker)
    firm = {
        "unbalanced": random.integers(0, 9, rows),
        "disconnected": random.integers(0, 3, rows) + 3 * (worker % 3),
        "nested": worker % 7,
        "chain": worker // 2 + (np.arange(rows) % 2),
    }[shape]
    x, z = random.normal(size=rows) + worker / 20, random.normal(size=rows) + firm / 5
    noise = random.normal(size=rows)
    return {
        "worker": worker * 1000,
        "firm": [f"f{each}" for each in firm],
        "year": year,
        "x": x,
        "z": z,
        "g": random.choice(["a", "b", "c"], rows),
        "w": random.uniform(0.1, 5, rows),
        "d": z + noise + random.normal(size=rows),
        "y": x + np.sin(worker) + np.cos(firm) + noise,
        "count": 1 + random.poisson(np.exp(x / 3 + np.sin(worker) / 2)),
    }


def slopes(run):
    rows = [row for row in run.json["coefficients"] if row["term"] in ("x", "d", "gb", "gc", "x:gb", "x:gc")]
    return {"slopes": sorted(rows, key=lambda row: row["term"])}


def statistics(run, *names):
    return {"model": [{name: run.json["model"][0][name] for name in ("nobs", "df_residual", *names)}]}


EFFECTS = {
    "worker": "factor(worker)",
    "worker + firm": "factor(worker) + firm",
    "year + firm + worker": "factor(worker) + firm + factor(year)",
    "worker + firm[year]": "factor(worker) + firm * I(year - 2004)",
    "worker[year]": "factor(worker) * I(year - 2004)",
}


@pytest.mark.parametrize("effects", EFFECTS)
@pytest.mark.parametrize("shape", ["unbalanced", "disconnected", "nested", "chain"])
@pytest.mark.parametrize("options", [[], ["--weights", "w"], ["--family", "quasipoisson"]], ids=" ".join)
def test_a_model_is_that_with_dummies(regcli, write, chunks_of, shape, effects, options):
    write(table_of(**panel(shape)))
    is_glm = "--family" in options
    left = "count ~ offset(z / 9) +" if is_glm else "y ~"
    dummies = regcli("fit", "data.csv", f"{left} {EFFECTS[effects]} + x * g", *options, "-f", "json")
    chunks_of(50)
    absorbed = regcli("fit", "data.csv", f"{left} x * g | {effects}", *options, "-f", "json")
    same_numbers(slopes(absorbed), slopes(dummies), 1e-7)
    names = ["deviance", "null_deviance", "iterations"] if is_glm else ["sigma", "r_squared", "adj_r_squared", "aic"]
    same_numbers(statistics(absorbed, *names), statistics(dummies, *names), 1e-8)


@pytest.mark.parametrize("effects", ["worker + firm", "year + firm + worker", "worker + firm[year]"])
@pytest.mark.parametrize("shape", ["unbalanced", "disconnected", "nested", "chain"])
@pytest.mark.parametrize("way", ["plain", "band", "implicit"])
def test_iteration_agrees_with_the_direct_solution(regcli, write, monkeypatch, chunks_of, shape, effects, way):
    write(table_of(**panel(shape, seed=1)))
    arguments = ["data.csv", f"y ~ x + z | {effects}", "--weights", "w", "-f", "json"]
    direct, fits = regcli("fit", *arguments), regcli("predict", *arguments).column("predictions", "fit")
    chunks_of(70)
    monkeypatch.setattr("regcli.numeric.effects.MOST_SOLVED_DIRECTLY", 0)
    monkeypatch.setattr("regcli.numeric.effects._ENTRIES_AT_ONCE", 50)
    monkeypatch.setattr("regcli.model.absorbed.sums._FEW_LEVELS", 0)
    monkeypatch.setattr("regcli.model.absorbed.sums._LEAST_MERGED", 30)
    if way != "plain":
        monkeypatch.setattr("regcli.numeric.effects." + {"band": "_ITERATIONS_BEFORE_BAND"}.get(way, "_MOST_FILL"), 0)
    found = regcli("fit", *arguments)
    assert found.column("coefficients", "estimate") == pytest.approx(direct.column("coefficients", "estimate"), 1e-9)
    assert regcli("predict", *arguments).column("predictions", "fit") == pytest.approx(fits, abs=1e-7)
    (exact,), (df,) = direct.column("model", "df_residual"), found.column("model", "df_residual")
    assert df == exact if effects == "worker + firm" else df <= exact


def long_chain(firms):
    """Each worker has two rows at a firm and two at the next. The effects explain all but x."""
    worker = np.repeat(np.arange(firms), 4)
    firm = worker + np.tile([0, 0, 1, 1], firms)
    x = np.random.default_rng(2).normal(size=len(worker))
    return table_of(
        worker=worker, firm=firm, x=x, y=2 * x + firm / 10 + np.sin(worker) + np.tile([1e-3, -1e-3], 2 * firms)
    )


def test_a_long_chain_is_solved_or_said_not_to_be(regcli, write, monkeypatch):
    write(long_chain(4000))
    run = regcli("fit", "data.csv", "y ~ x | worker + firm", "-f", "json")
    assert run.column("coefficients", "estimate") == [pytest.approx(2, abs=1e-4)]
    assert run.column("model", "df_residual") == [16000 - 8000 - 1]
    assert run.column("model", "sigma") == [pytest.approx(1e-3 * 2**0.5, 1e-3)]
    monkeypatch.setattr("regcli.numeric.semidefinite._MOST_BAND_WORK", 0)
    monkeypatch.setattr("regcli.numeric.semidefinite.MOST_ITERATIONS", 100)
    assert "did not converge" in regcli("fit", "data.csv", "y ~ x | worker + firm", code=4).err


@pytest.mark.parametrize(
    "formula", ["y ~ x + I(year - worker / 7)", "y ~ x + I(1e9 + year)", "y ~ x + I(x + year / 3)"]
)
@pytest.mark.parametrize("most", [0, 2500])
def test_a_term_that_the_effects_explain_has_no_estimate(regcli, write, monkeypatch, formula, most):
    write(table_of(**panel("chain")))
    monkeypatch.setattr("regcli.numeric.effects.MOST_SOLVED_DIRECTLY", most)
    run = regcli("fit", "data.csv", f"{formula} | worker + firm + year", "-f", "json")
    alone = regcli("fit", "data.csv", "y ~ x | worker + firm + year", "-f", "json")
    assert run.column("coefficients", "estimate") == [pytest.approx(alone.column("coefficients", "estimate")[0]), None]
    assert f"no estimate for {formula[8:]}".replace(" / ", "/").replace("1e9", "1e+09") in run.err


def test_rows_that_say_nothing_are_left_out_and_counted(regcli, write):
    write(
        "g,h,f,x,y,w\n1,a,p,1,0,1\n1,a,q,2,1,1\n1,a,q,4,0,1\n2,a,p,3,1,1\n2,a,p,1,0,1\n2,b,p,1,1,1\n3,b,A,5,1,1\n4,a,p,1,1,0\n"
    )
    run = regcli("fit", "data.csv", "y ~ x + f | g + h", "--weights", "w", "-f", "json")
    assert "used 5 of 8 rows; left out 1 of weight zero and 2 in a level of g or h with only one row" in run.err
    assert run.column("coefficients", "term") == ["x", "fq"]
    assert "no rows are left to fit" in regcli("fit", "data.csv", "y ~ x | line()", code=1).err


def test_an_endless_tail_of_single_rows_is_not_followed_to_its_end(regcli, write):
    columns = panel("unbalanced")
    plain = regcli("fit", write(table_of(**columns)), "y ~ x | worker + year", "-f", "json")
    tail = {
        "worker": -1 - np.arange(600) // 2,
        "year": 2008 + (np.arange(600) + 1) // 2,
        "x": range(600),
        "y": [1] * 600,
    }
    write(table_of(**{name: [*columns[name], *values] for name, values in tail.items()}))
    run = regcli("fit", "data.csv", "y ~ x | worker + year", "-f", "json")
    assert "left out 100 in a level" in run.err
    same_numbers(slopes(run), slopes(plain))


def test_codes_are_levels_as_they_are_written(regcli, write):
    write(table_of(g=["2.1", "2.1", "2.10", "2.10"], x=[1, 2, 4, 7], y=[1, 3, 2, 5]))
    assert regcli("fit", "data.csv", "y ~ x | g", "-f", "json").column("absorbed", "level") == ["2.1", "2.10"]


def test_the_table_of_effects_gives_the_fitted_values(regcli, write):
    columns = panel("unbalanced")
    write(table_of(**columns))
    arguments = ["data.csv", "y ~ x | g^firm + worker[year]", "-f", "json"]
    run = regcli("fit", *arguments)
    effect = {(row["effect"], row["level"]): row["estimate"] for row in run.json["absorbed"]}
    expected = [
        run.column("coefficients", "estimate")[0] * x
        + effect["g^firm", f"{g}^{firm}"]
        + effect["worker", str(worker)]
        + effect["worker[year]", str(worker)] * year
        for x, g, firm, worker, year in zip(
            *(columns[name] for name in ("x", "g", "firm", "worker", "year")), strict=True
        )
    ]
    assert regcli("predict", *arguments).column("predictions", "fit") == pytest.approx(expected, abs=1e-8)


@pytest.mark.parametrize(
    "model",
    [
        ["y ~ x | worker + firm[year]"],
        ["count ~ x | firm^g + year", "--family", "poisson", "--vcov", "cluster:worker,year"],
        ["y ~ x + i(year, z, ref = c(2002, 2005)) | worker"],
        ["y ~ x | d ~ z + w"],
        ["y ~ x | worker | d ~ z", "--vcov", "hc1"],
        ["y ~ x | worker", "--by", "g"],
    ],
    ids=" ".join,
)
def test_a_saved_model_is_whole(regcli, write, model):
    write(table_of(**panel("unbalanced")))
    fitted = regcli("fit", "data.csv", *model, "--save", "m.json")
    assert regcli("fit", "m.json").out == fitted.out
    same_numbers(regcli("fit", "m.json", "-f", "json").json, regcli("fit", "data.csv", *model, "-f", "json").json)
    saved = regcli("predict", "m.json", "--new", "data.csv", "-f", "json", code=None)
    direct = regcli("predict", "data.csv", *model, "--new", "data.csv", "-f", "json", code=saved.code)
    assert saved.column("predictions", "fit") == direct.column("predictions", "fit")
    assert not failures(regcli("check", "m.json", "data.csv", "-f", "json", code=saved.code))


def test_an_unseen_level_or_an_unconnected_pair_has_no_prediction(regcli, write):
    write(table_of(**panel("disconnected")))
    regcli("fit", "data.csv", "y ~ x | worker + firm", "--save", "m.json")
    write("worker,firm,x\n0,f1,1\n500,f1,1\n0,f77,1\n0,f4,1\n,f1,1\n", "new.csv")
    run = regcli("predict", "m.json", "--new", "new.csv", "-f", "json", code=4)
    assert [fit is None for fit in run.column("predictions", "fit")] == [False, True, True, True, True]
    assert run.column("predictions", "note")[1:] == [
        "unseen level '500' of worker",
        "unseen level 'f77' of firm",
        "unseen level '0 + f4' of worker + firm",
        "missing worker",
    ]


@pytest.mark.parametrize("family", [[], ["--family", "poisson"]], ids=" ".join)
def test_tests_of_terms_and_of_effects_are_those_with_dummies(regcli, write, family):
    write(table_of(**panel("unbalanced")))

    def p_values(*arguments):
        return regcli("anova", "data.csv", *arguments, *family, "-f", "json").column("anova", "p_value")

    dummies = p_values("count ~ firm + x + g")
    assert [each for each in p_values("count ~ x + g | firm") if each] == pytest.approx(
        [each for each in dummies if each][1:]
    )
    assert p_values("count ~ x", "count ~ x | firm") == pytest.approx(p_values("count ~ x", "count ~ x + firm"))
    assert p_values("count ~ x | g", "count ~ x | firm") == [None, None]


@pytest.mark.parametrize(
    "model", [["y ~ x | worker"], ["count ~ x | worker", "--family", "quasipoisson"], ["y ~ 1 | worker | d ~ z"]]
)
def test_samples_of_clusters_spread_as_the_clustered_errors_say(regcli, write, model):
    write(table_of(**panel("unbalanced")))
    run = regcli("resample", "data.csv", *model, "--vcov", "cluster:worker", "--times", 60, "--seed", 1, "-f", "csv")
    assert float(run.rows[0]["resample_sd"]) == pytest.approx(float(run.rows[0]["std_error"]), 0.3)


def test_models_on_different_rows_are_not_compared(regcli, write):
    write(table_of(g=[1, 1, 1, 2, 2, 3], x=[1, 2, 4, 7, 3, 2], y=[1, 3, 2, 5, 5, 1]))
    assert "different rows" in regcli("compare", "data.csv", "y ~ x", "y ~ x | g", code=1).err


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (["diagnostics", "y ~ x | firm"], "has no leverages"),
        (["diagnostics", "y ~ x | d ~ z"], "has no leverages"),
        (["fit", "y ~ x | firm", "--vcov", "hc3"], "hc1 does not"),
        (["predict", "y ~ x | firm", "--se"], "no standard errors for its fitted values"),
        (["predict", "y ~ x | d ~ z", "--interval", "prediction"], "no prediction interval"),
        (["likelihood", "y ~ x | firm"], "factor(g)"),
        (["anova", "y ~ x | d ~ z"], "regcli hypothesis"),
        (["ttest", "y ~ 1 | firm"], "no absorbed effects"),
        (["resample", "y ~ x", "--vcov", "cluster:firm,year"], "with one column"),
        (["fit", "count ~ x | d ~ z", "--family", "poisson"], "for linear models"),
        (["fit", "y ~ d | d ~ z"], "both exogenous and endogenous"),
        (["fit", "y ~ x | d ~ d"], "both endogenous and an instrument"),
        (["fit", "y ~ x | d ~ z + z^2"], "I(z^2)"),
        (["fit", "y ~ x | d + g ~ z + w"], "3 endogenous columns and 2 instruments"),
        (["fit", "y ~ x | firm * year"], "cannot be absorbed"),
        (["fit", "y ~ x | worker[firm]"], "a slope needs numbers"),
        (["fit", "y ~ x | worker[year"], "this [ is never closed"),
        (["fit", "y ~ x + (1 | firm)"], "end the formula with | firm"),
        (["fit", "y ~ i(year, g)"], "must be numbers"),
        (["fit", "y ~ x + i.firm"], "factor(firm)"),
        (["fit", "y ~ x | g", "--ref", "g=b"], "an absorbed effect has no baseline"),
        (["fit", "y ~ x", "--robust"], "--vcov hc1"),
        (["fit", "y ~ x", "--vcov", "robust"], "--vcov hc1"),
        (["fit", "y ~ x", "--cluster", "firm"], "--vcov cluster:COLUMN"),
        (["fit", "y ~ x", "--family", "logit"], "--family binomial"),
        (["fit", "y ~ x", "--offset=w"], "offset()"),
    ],
    ids=str,
)
def test_a_refusal_says_why_and_what_to_type(regcli, write, arguments, words):
    write(table_of(**panel("unbalanced")))
    assert words in regcli(arguments[0], "data.csv", *arguments[1:], code=2).err


def test_a_factor_of_too_many_levels_is_told_to_be_absorbed(regcli, write):
    write(long_chain(2600))
    assert "end the formula with | worker" in regcli("fit", "data.csv", "y ~ x + factor(worker)", code=1).err


@pytest.mark.parametrize("options", [[], ["--weights", "w"]], ids=" ".join)
@pytest.mark.parametrize("shape", ["unbalanced", "disconnected"])
def test_instruments_with_effects_are_those_with_dummies(regcli, write, chunks_of, shape, options):
    write(table_of(**panel(shape)))
    dummies = regcli("fit", "data.csv", "y ~ x + g + factor(worker) + firm | d ~ z + w", *options, "-f", "json")
    chunks_of(60)
    absorbed = regcli("fit", "data.csv", "y ~ x + g | worker + firm | d ~ z + w", *options, "-f", "json")
    same_numbers(slopes(absorbed), slopes(dummies))
    same_numbers(statistics(absorbed, "sigma", "r_squared"), statistics(dummies, "sigma", "r_squared"))
    same_numbers({"tests": absorbed.json["instruments"]}, {"tests": dummies.json["instruments"]}, 1e-8)


def test_weak_and_useless_instruments_are_told(regcli, write):
    write(table_of(**panel("unbalanced")))
    assert "the instruments for d are weak" in regcli("fit", "data.csv", "y ~ x | d ~ w").err
    assert "weak" not in regcli("fit", "data.csv", "y ~ x | d ~ z").err
    for formula in ("y ~ x | d ~ I(2 * x)", "y ~ x | year | d ~ I(year^2)"):
        assert "the instruments say too little of d" in regcli("fit", "data.csv", formula, code=1).err


@pytest.mark.parametrize("right", ["d | worker", "1 | worker | d ~ z", "worker | d ~ z"])
def test_a_perfect_fit_is_told(regcli, write, right):
    write(table_of(**panel("unbalanced")))
    assert "essentially perfect" in regcli("fit", "data.csv", f"I(2 * d + worker / 3) ~ {right}").err


def test_errors_that_follow_an_endogenous_term_are_not_held_to_a_slope_of_one(regcli, write):
    z, noise = np.random.default_rng(3).normal(size=(2, 2000))
    write(table_of(z=z, d=z + noise, y=z + 2 * noise))
    regcli("fit", "data.csv", "y ~ 1 | d ~ z", "--save", "m.json")
    checks = regcli("check", "m.json", "data.csv", "-f", "json").column("checks", "check")
    assert "bias" in checks and "calibration_slope" not in checks


@pytest.mark.parametrize(
    ("kind", "options"),
    [
        ("feiv", ["--vcov", "cluster:firm"]),
        ("fenegbin", ["--family", "negative-binomial"]),
        ("tweedie", ["--family", "tweedie:1.5"]),
        ("rq", ["--quantile", "0.37"]),
    ],
)
def test_a_model_that_an_earlier_release_saved_predicts_as_a_new_fit_does(regcli, kind, options):
    saved, data = ROOT / "tests" / "files" / f"model-2-{kind}.json", SAMPLES / "panel.csv"
    model = [data, json.loads(saved.read_text())["formula"], *options]
    then = regcli("predict", saved, "--new", data, "-f", "json").column("predictions", "fit")
    assert then == pytest.approx(regcli("predict", *model, "-f", "json").column("predictions", "fit"), 1e-8)
    assert regcli("fit", saved).out == regcli("fit", *model).out


def test_doubtful_clusters_are_warned_of(regcli, write):
    write(table_of(**panel("unbalanced")))
    for key, words in {"g": "g has only 3 clusters", "x": "nearly all clusters of x are single rows"}.items():
        assert words in regcli("fit", "data.csv", "y ~ z", "--vcov", f"cluster:{key}").err
    assert not regcli("fit", "data.csv", "y ~ z", "--vcov", "cluster:worker").err


def test_an_event_study_is_drawn_with_its_reference_at_zero(regcli, write, drawn):
    write(table_of(**panel("unbalanced")))
    arguments = ["data.csv", "y ~ x + i(year, worker > 20000, ref = 2003) | worker + year"]
    estimates = regcli("fit", *arguments, "-f", "json").column("coefficients", "estimate")
    regcli("plot", *arguments)
    study, within = drawn[0].panels
    assert study.layers[-1].y.tolist() == [*estimates[1:3], 0, *estimates[3:]]
    assert np.diff(within.layers[-1].y) / np.diff(within.layers[-1].x) == pytest.approx(estimates[0])
