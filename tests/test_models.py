"""Options of the model, identities between methods, and what a glm refuses or warns of."""

import numpy as np
import pytest
from conftest import GRID, SAMPLES, same_numbers, table_of
from scipy import stats

from regcli.cli import options
from regcli.numeric.families import FAMILIES, LINKS


def result(regcli, command, *arguments, data=GRID):
    return regcli(command, data, *arguments, "-f", "json")


def test_a_gaussian_glm_equals_lm(regcli):
    lm, glm = (
        result(regcli, "fit", "y ~ a * f", "--weights", "w", *more).json for more in ([], ["--family", "gaussian"])
    )
    same_numbers({"coefficients": glm["coefficients"]}, {"coefficients": lm["coefficients"]})
    assert glm["model"][0]["aic"] == pytest.approx(lm["model"][0]["aic"])


def test_a_two_level_factor_equals_the_pooled_t_test(regcli):
    slope = result(regcli, "fit", "y ~ g").json["coefficients"][1]
    (test,) = result(regcli, "ttest", "y ~ g", "--equal-variance").json["ttest"]
    assert (-test["statistic"], test["p_value"]) == pytest.approx((slope["statistic"], slope["p_value"]))


@pytest.mark.parametrize("vcov", ["classical", "hc3", "cluster:k"])
def test_one_restriction_gives_t_squared_and_the_covariance_carries_everywhere(regcli, vcov):
    model = ["y ~ b", "--vcov", vcov]
    fit = result(regcli, "fit", *model)
    intercept, slope = fit.json["coefficients"]
    for run, table in (
        (fit, "model"),
        (result(regcli, "hypothesis", *model, "-t", "b"), "hypothesis"),
        (result(regcli, "anova", *model), "anova"),
    ):
        row = run.json[table][0]
        assert (row["statistic"], row["p_value"]) == pytest.approx((slope["statistic"] ** 2, slope["p_value"]))
    (row,) = result(regcli, "predict", *model, "--at", "b=0", "--se", "--interval", "confidence").json["predictions"]
    bounds = result(regcli, "confint", *model).json["intervals"][0]
    assert (row["se_fit"], row["lwr"]) == pytest.approx((intercept["std_error"], bounds["conf_low"]))
    assert ("Standard errors: " in regcli("fit", GRID, *model).out) == (vcov != "classical")


def test_center_uses_the_weighted_mean_of_the_rows_used(regcli, write):
    write("y,x,w\n1,1,1\n2,2,1\n6,4,2\n,100,1\n9,50,1\n")
    run = result(regcli, "fit", "y ~ x", "--center", "x", "--weights", "w", "--subset", "x != 50", data="data.csv")
    assert run.column("coefficients", "estimate")[0] == pytest.approx(15 / 4)
    assert run.column("coefficients", "term") == ["(Intercept)", "x"]
    assert "centred x at 2.75" in run.err


def test_ref_chooses_the_baseline(regcli):
    run = result(regcli, "fit", "y ~ f + factor(k)", "--ref", "f=top", "--ref", "k=5")
    assert run.column("coefficients", "term")[1:] == ["flow", "fMid", "factor(k)1", "factor(k)2", "factor(k)10"]
    assert "Its levels are 'low', 'Mid' and 'top'" in regcli("fit", GRID, "y ~ f", "--ref", "f=Top", code=1).err
    assert "no factor of that name" in regcli("fit", GRID, "y ~ k", "--ref", "k=5", code=2).err


def test_every_row_is_accounted_for(regcli):
    run = result(regcli, "fit", "y ~ gappy", "--subset", "a > 3", "--weights", "w")
    table = np.genfromtxt(GRID, delimiter=",", names=True)
    inside, complete = table["a"] > 3, ~np.isnan(table["gappy"])
    missing, weightless = (inside & ~complete).sum(), (inside & complete & (table["w"] == 0)).sum()
    used = inside.sum() - missing - weightless
    assert run.column("model", "nobs") == [used]
    assert run.json["notes"] == [
        f"used {used} of 120 rows; left out {(~inside).sum()} outside --subset, "
        f"{missing} with a missing value (gappy: {missing}) and {weightless} of weight zero"
    ]


@pytest.mark.parametrize(
    ("arguments", "code", "message"),
    [
        (["y ~ f", "--subset", 'f == "low"'], 1, "f has only one level"),
        (["y ~ a", "--subset", "a > 99"], 1, "no rows are left to fit: of 120 rows, 120 outside --subset"),
        (["y ~ a", "--subset", "a"], 2, "true or false"),
        (["y ~ a", "--weights", "b"], 1, "is negative"),
        (["f ~ a"], 1, "the response f is text"),
        (["f ~ a", "--family", "binomial"], 1, "needs two levels, and has 3"),
        (["y ~ a", "--family", "binomial"], 1, "line 2: the value"),
        (["b ~ a", "--family", "poisson"], 1, "is not 0 or more"),
        (["b ~ a", "--family", "gaussian", "--link", "log"], 1, "cannot start"),
        (["cbind(n, k) ~ a"], 2, "goes with --family binomial"),
        (["y ~ poly(k, 4)"], 1, "needs more than 4 distinct values"),
        (["y ~ a", "--link", "log"], 2, "--link needs a --family"),
        (["y ~ a", "--exponentiate"], 2, "log scale"),
        (["y ~ a", "--vcov", "hc9"], 2, "hc0, hc1"),
        (["y ~ I(y == max(y))", "--vcov", "hc3"], 1, "leverage 1"),
    ],
)
def test_what_cannot_be_fitted_gets_a_message(regcli, arguments, code, message):
    assert message in regcli("fit", GRID, *arguments, code=code).err


def test_a_text_response_models_its_second_level(regcli):
    text = result(regcli, "fit", "g ~ a", "--family", "binomial")
    logical = result(regcli, "fit", 'g == "West" ~ a', "--family", "binomial")
    assert text.json["coefficients"] == logical.json["coefficients"]
    assert "g is 'West' rather than 'east'" in text.err


@pytest.mark.parametrize(
    ("formula", "model", "term"),
    [
        ("a > 5 ~ b + a", ["binomial"], "a"),
        ('flag & f != "top" ~ a + f', ["binomial"], "f"),
        ('flag | f == "low" ~ a + f', ["binomial", "--link", "probit"], "f"),
        ('flag | f == "low" ~ a + f', ["binomial", "--link", "cloglog"], "f"),
        ('count * (g == "east") ~ g + b', ["poisson"], "g"),
    ],
)
def test_separation_names_the_term(regcli, formula, model, term):
    assert f"separation by {term}:" in regcli("fit", GRID, formula, "-q", "--family", *model, code=None).err


def test_a_strong_but_finite_effect_is_not_separation(regcli):
    assert not regcli("fit", SAMPLES / "faithful.csv", "waiting > 70 ~ eruptions", "--family", "binomial").err


@pytest.mark.parametrize("command", ["fit", "confint", "predict", "anova", "report"])
def test_a_fit_that_does_not_converge_is_exit_4(regcli, monkeypatch, command):
    monkeypatch.setattr("regcli.model.estimators.irls.MOST_ITERATIONS", 1)
    run = regcli(command, GRID, "count ~ b", "--family", "poisson", "-f", "json", code=4)
    assert "the estimates for b were still moving" in run.err
    assert run.json


def test_a_fit_that_does_not_converge_is_not_saved(regcli, write, tmp_path):
    write("old", "model.json")
    model = ["a > 5 & (g == 'east' | b > 0) ~ a", "--family", "binomial", "--save", "model.json"]
    assert "is not saved" in regcli("fit", GRID, *model, "--subset", "g == 'east'", code=4).err
    assert (tmp_path / "model.json").read_text() == "old"
    regcli("fit", GRID, *model, "--by", "g", code=4)
    assert regcli("confint", "model.json", "--method", "wald", "-f", "json").column("intervals", "g") == ["West"] * 2


def test_a_saved_model_still_warns_of_separation(regcli):
    regcli("fit", GRID, 'flag & f != "top" ~ a + f', "--family", "binomial", "--save", "model.json")
    assert "separation by f" in regcli("predict", "model.json", "--at", "a=3", "--at", "f=top", "-q").err


def test_exponentiate(regcli):
    model = ["flag ~ a", "--family", "binomial"]
    for command, table, column in (("fit", "coefficients", "estimate"), ("confint", "intervals", "conf_high")):
        plain, ratios = (
            result(regcli, command, *model, *more).column(table, column) for more in ([], ["--exponentiate"])
        )
        assert ratios == pytest.approx(np.exp(plain))


def test_the_command_line_offers_every_family_and_link():
    assert set(options.FAMILIES) == {*FAMILIES, "negative-binomial", "tweedie:P"}
    assert set(options.LINKS) == set(LINKS) - {"1/mu^2"}


def test_models_are_compared_on_the_same_rows(regcli):
    run = result(regcli, "compare", "y ~ a", "y ~ a + gappy")
    assert run.column("model", "nobs") == [111, 111]
    assert "same rows" in run.err
    text = regcli("compare", GRID, "y ~ a", "y ~ a + gappy", "-f", "latex").out
    assert all(
        part in text for part in ("\\begin{tabular}{lrr}", "n & 111 & 111", "R-squared", "AIC", "BIC", "{*}{*}{*}")
    )


def test_nesting_is_judged_by_what_the_models_can_fit(regcli):
    nested = result(regcli, "anova", "y ~ k", "y ~ factor(k)", "y ~ factor(k) + poly(a, 2)")
    assert None not in nested.column("anova", "p_value")[1:]
    assert not nested.err
    apart = result(regcli, "anova", "y ~ a", "y ~ b + n")
    assert apart.column("anova", "p_value") == [None, None]
    assert "models 1 and 2 are not nested" in apart.err


def test_restrictions_may_name_any_coefficient(regcli, write):
    write(
        table_of(
            y=[1, 2, 4, 6, 9, 9.5, 3, 5], g=["a", "a", "b-1", "b-1", "b 2", "b 2", "b", "b"], x=[1, 5, 2, 7, 3, 9, 4, 4]
        )
    )
    estimates = dict(
        zip(
            *(
                result(regcli, "fit", "y ~ g + poly(x, 2)", data="data.csv").column("coefficients", c)
                for c in ("term", "estimate")
            ),
            strict=True,
        )
    )
    run = result(
        regcli,
        "hypothesis",
        "y ~ g + poly(x, 2)",
        "-t",
        "gb-1 - gb = 1",
        "-t",
        "2 poly(x,2)1 == gb 2 / 4",
        data="data.csv",
    )
    expected = [estimates["gb-1"] - estimates["gb"], 2 * estimates["poly(x, 2)1"] - estimates["gb 2"] / 4]
    assert run.column("restrictions", "estimate") == pytest.approx(expected)


@pytest.mark.parametrize(
    ("tests", "message"),
    [
        (["a > b"], "not a restriction"),
        (["z = 1"], "not a coefficient"),
        (["a = 1", "2 * a = 3"], "contradicts"),
        (["1 = 1"], "does not restrict"),
    ],
)
def test_a_bad_restriction_is_refused(regcli, tests, message):
    assert (
        message
        in regcli("hypothesis", GRID, "y ~ a + b", *(word for test in tests for word in ("-t", test)), code=2).err
    )


def test_likelihood_at_the_maximum_and_at_a_guess(regcli, write):
    write("y,x\n1,0\n2,1\n6,2\n")
    mle, given = result(regcli, "likelihood", "y ~ x", "--coef", "1,2", "--sigma", "2", data="data.csv").json[
        "likelihood"
    ]
    assert (mle["rss"], mle["sigma"]) == pytest.approx((1.5, 0.5**0.5))
    assert (given["rss"], given["log_lik"]) == pytest.approx((2, -1.5 * np.log(8 * np.pi) - 0.25))
    counts = result(regcli, "likelihood", "y ~ 1", "--family", "poisson", "--coef", "0", data="data.csv")
    assert counts.column("likelihood", "log_lik")[1] == pytest.approx(-3 - np.log(2 * 720))
    assert "(Intercept) and x" in regcli("likelihood", "data.csv", "y ~ x", "--coef", "1", code=2).err


@pytest.mark.parametrize("is_streamed", [False, True])
@pytest.mark.parametrize(
    ("more", "factor"), [([], 1), (["--size", "68"], 1), (["--size", "136", "--no-replace"], 0.5**0.5)]
)
def test_resampled_spread_matches_the_standard_error(regcli, chunks_of, monkeypatch, more, factor, is_streamed):
    if is_streamed:
        chunks_of(100)
        monkeypatch.setattr("regcli.analysis.samples._LARGEST_GATHERED_SAMPLE", 0)
    arguments = ["waiting ~ eruptions", "--seed", "4", "--times", "400", *more]
    run = result(regcli, "resample", *arguments, data=SAMPLES / "faithful.csv")
    slope = run.json["resample"][1]
    assert slope["resample_sd"] == pytest.approx(slope["std_error"] * factor, rel=0.15)
    draws = [float(row["eruptions"]) for row in regcli("resample", SAMPLES / "faithful.csv", *arguments, "--rows").rows]
    assert np.quantile(draws, 0.975) == pytest.approx(slope["conf_high"])


def test_samples_that_lose_rank_are_counted(regcli):
    run = regcli("resample", GRID, "y ~ f", "--size", "5", "--times", "50", "--seed", "1", "--rows")
    assert f"{50 - len(run.rows)} of 50 samples lost rank" in run.err


def test_samples_that_are_separated_are_left_out(regcli, write):
    write(table_of(y=[0, 0, 0, 0, 1, 0, 1, 0, 1, 1, 1, 1], x=range(12)))
    run = result(regcli, "resample", "y ~ x", "--family", "binomial", "--times", "99", "--seed", "1", data="data.csv")
    assert "were separated" in run.err
    assert run.column("resample", "resample_sd")[1] < 1


@pytest.fixture
def firms(write):
    """Twelve firms of ten rows, whose errors are mostly shared. Two have no weight."""
    random, firm = np.random.default_rng(2), np.arange(120) // 10
    y = random.normal(size=12)[firm] + random.normal(size=120) / 4
    return write(table_of(y=y + 5, x=random.normal(size=12)[firm], firm=firm, w=1 * (firm > 1)))


@pytest.mark.parametrize("family", [[], ["--family", "quasipoisson"]])
def test_clustered_tests_have_one_degree_of_freedom_less_than_the_clusters_with_weight(regcli, firms, family):
    model = ["y ~ x", *family, "--weights", "w", "--vcov", "cluster:firm"]
    slope = result(regcli, "fit", *model, data=firms).json["coefficients"][1]
    p_value = 2 * stats.t.sf(abs(slope["statistic"]), 9)
    assert slope["p_value"] == pytest.approx(p_value)
    for kind in "12":
        assert p_value == pytest.approx(
            next(filter(None, result(regcli, "anova", *model, "--type", kind, data=firms).column("anova", "p_value")))
        )
    upper = result(regcli, "confint", *model, data=firms).column("intervals", "conf_high")[1]
    assert upper == pytest.approx(slope["estimate"] + stats.t.ppf(0.975, 9) * slope["std_error"])
    assert "(10 clusters)" in regcli("fit", firms, *model).out


def test_resample_draws_whole_clusters(regcli, firms, chunks_of):
    arguments = ["y ~ 1", "--vcov", "cluster:firm", "--weights", "w", "--seed", "1", "--times", "300"]
    (whole,) = result(regcli, "resample", *arguments, data=firms).json["resample"]
    assert whole["resample_sd"] == pytest.approx(whole["std_error"], rel=0.15)
    (half,) = result(regcli, "resample", *arguments, "--size", "50", data=firms).json["resample"]
    assert (half["std_error"], half["resample_sd"]) == pytest.approx([2**0.5 * whole["std_error"]] * 2, rel=0.15)
    assert "300 samples of 10 clusters" in regcli("resample", firms, *arguments).out
    chunks_of(47)
    assert result(regcli, "resample", *arguments, data=firms).json["resample"] == [pytest.approx(whole)]


def test_center_refuses_a_column_that_it_would_not_change(regcli):
    error = regcli("fit", GRID, "y ~ a + offset(b)", "--weights", "k", "--center", "b", code=2).err
    assert "neither in a term nor in the response" in error


def test_center_leaves_the_response_alone_unless_the_column_is_only_there(regcli):
    def estimates(formula, *more):
        return result(regcli, "fit", formula, *more).column("coefficients", "estimate")

    assert estimates("I(y/a) ~ a", "--center", "a") == pytest.approx(estimates("I(y/a) ~ I(a - mean(a))"))
    assert estimates("y ~ 1", "--center", "y", "--weights", "y") == [pytest.approx(0, abs=1e-12)]


@pytest.mark.parametrize("rows", [2, 1000])
def test_line_is_the_line_in_the_file(regcli, write, chunks_of, rows):
    chunks_of(rows)
    write('A title\ny,memo\n3,a\n\n5,"two\nlines"\n7,b\ny,memo\n9,c\n')
    write('{"y": 1}\n\n{"y": 3}\n{"y": 4}\n', "data.jsonl")
    for name in ("data.csv", "data.jsonl"):
        assert result(regcli, "fit", "I(y == line()) ~ 1", data=name).column("coefficients", "estimate") == [1]
    at = result(regcli, "predict", "y ~ line()", "--at", "line()=20", data="data.csv")
    assert at.column("predictions", "fit") == [pytest.approx(20)]
