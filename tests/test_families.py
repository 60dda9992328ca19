"""The negative binomial, Tweedie and quantile fits. R's answers for them are in test_against_r.py."""

import numpy as np
import pandas as pd
import pytest
from conftest import GRID, failures, same_numbers, table_of
from scipy import optimize, stats

from regcli.numeric.families import tweedie

NEGATIVE_BINOMIAL = ("--family", "negative-binomial")


def fit(regcli, *model, data="data.csv"):
    return regcli("fit", data, *model, "-f", "json")


@pytest.mark.parametrize("theta", [0.05, 2, 3000])
def test_theta_and_the_coefficients_maximise_the_likelihood(regcli, write, theta):
    random = np.random.default_rng(1)
    x = random.normal(size=500)
    mean = np.exp(x / 2) * max(theta, 3)
    y = random.negative_binomial(theta, theta / (theta + mean))
    write(table_of(y=y, x=x))
    run = fit(regcli, "y ~ x", *NEGATIVE_BINOMIAL)
    (model,), found = run.json["model"], np.array(run.column("coefficients", "estimate"))

    def log_lik(point):
        size = np.exp(point[2])
        return stats.nbinom.logpmf(y, size, size / (size + np.exp(point[0] + point[1] * x))).sum()

    best, steps = np.append(found, np.log(model["theta"])), 1e-3 * np.eye(3)
    assert model["log_lik"] == pytest.approx(log_lik(best), rel=1e-10)
    assert max(log_lik(best + step) for step in (*steps, *-steps)) < log_lik(best)
    bend = (2 * log_lik(best) - log_lik(best + 10 * steps[2]) - log_lik(best - 10 * steps[2])) / 1e-4
    assert model["theta_std_error"] == pytest.approx(model["theta"] / bend**0.5, rel=1e-3)


def test_without_overdispersion_the_fit_is_poissons(regcli, write, draws):
    x, _, _ = draws
    write(table_of(y=np.random.default_rng(2).binomial(10, x / 6), x=x))
    run, poisson = fit(regcli, "y ~ x", *NEGATIVE_BINOMIAL), fit(regcli, "y ~ x", "--family", "poisson")
    assert "theta runs off to infinity" in run.err
    assert run.json["coefficients"] == poisson.json["coefficients"]
    assert run.json["model"][0]["theta"] is None
    fresh = regcli("fit", "data.csv", "y ~ x", *NEGATIVE_BINOMIAL, "--save", "model.json").out
    assert "Theta:  Inf" in fresh
    assert regcli("fit", "model.json").out == fresh


@pytest.fixture
def counts(regcli):
    random, site = np.random.default_rng(3), np.arange(1200) % 2
    x, theta = random.normal(size=1200), np.where(site, 20, 0.7)
    rows = pd.DataFrame(
        {"y": random.negative_binomial(theta, theta / (theta + 9 * np.exp(x / 3))), "x": x, "site": site}
    )
    rows[:800].to_csv("data.csv", index=False)
    return rows[800:]


def test_each_saved_group_keeps_its_own_theta(regcli, counts):
    regcli("fit", "data.csv", "y ~ x", *NEGATIVE_BINOMIAL, "--by", "site", "--save", "model.json")
    assert regcli("fit", "model.json", "-f", "json").column("model", "theta") == pytest.approx([0.7, 20], rel=0.3)
    counts.to_csv("new.csv", index=False)
    regcli("check", "model.json", "new.csv")
    counts.assign(site=1 - counts.site).to_csv("new.csv", index=False)
    assert ("1", "error_size") in failures(regcli("check", "model.json", "new.csv", "-f", "json", code=3), "site")


def test_a_sample_gets_its_own_theta(regcli, counts, monkeypatch):
    rows = pd.read_csv("data.csv")
    monkeypatch.setattr(
        "regcli.analysis.resample.samples_of_rows",
        lambda data, *_: [data.derive(lambda each: each.where(each.positions() % 2 == 1))] * 2,
    )
    drawn = regcli("resample", "data.csv", "y ~ x", *NEGATIVE_BINOMIAL, "--times", "2", "--rows").rows[0]
    rows[1::2].to_csv("half.csv", index=False)
    slope = fit(regcli, "y ~ x", *NEGATIVE_BINOMIAL, data="half.csv").column("coefficients", "estimate")[1]
    assert float(drawn["x"]) == pytest.approx(slope, rel=1e-8)


@pytest.mark.parametrize(("power", "limit"), [(1 + 1e-9, "quasipoisson"), (2 - 1e-9, "gamma")])
def test_tweedie_runs_from_poisson_to_gamma(regcli, power, limit):
    found, expected = (
        fit(regcli, "I(count + 1) ~ a", "--family", family, "--link", "log", data=GRID).json
        for family in (f"tweedie:{power}", limit)
    )
    same_numbers({"coefficients": found["coefficients"]}, {"coefficients": expected["coefficients"]}, 1e-4)
    assert found["model"][0]["deviance"] == pytest.approx(expected["model"][0]["deviance"], rel=1e-7)


def test_the_tweedie_deviance_of_a_zero():
    assert tweedie(1.4).unit_deviance(np.zeros(1), np.array([3.0])) == pytest.approx(2 * 3**0.6 / 0.6)


def test_a_level_of_nothing_but_zeros_is_told_as_separation(regcli, write):
    write(table_of(y=[0, 0, 0, 2.5, 0, 7.1, 3.3, 1.2], g="aaabbbbb"))
    assert "separation by g" in regcli("fit", "data.csv", "y ~ g", "--family", "tweedie:1.5", code=4).err


def _worlds(random, count):
    x, noise, g = random.normal(size=count), random.normal(size=count), random.integers(0, 5, count)
    return {
        "plain": (x + noise, x, g),
        "long tails": (x + random.standard_cauchy(count), x, g),
        "counts": (random.poisson(np.exp(x / 3)), x, g),
        "all in steps": (random.poisson(2 + g), x.round(), g),
        "half zeros": (np.where(noise < x / 2, 0, np.exp(noise)), x, g),
        "zeros in one level": (np.where((g == 0) & (noise < 1), 0, np.exp(noise) + g), x, g),
        "spreads far apart": (noise * 10.0 ** (g - 2), x, g),
        "rare levels": (x + noise, x, np.minimum(random.zipf(1.8, count), 15)),
        "wild rows": (np.where(np.arange(count) % 200 == 7, 1e9, x + noise), x, g),
        "tiny units": ((x + noise) * 1e-12, x * 1e8, g),
        "sorted": (np.sort(np.exp(2 * noise)), np.arange(count), g),
    }


def _least_loss(columns, y, weights, tau):
    """By one linear programme over all rows."""
    unit = np.median(np.abs(y)) or 1
    bounds = np.outer(weights, [tau - 1, tau])
    answer = optimize.linprog(-y / unit, A_eq=columns.T, b_eq=np.zeros(columns.shape[1]), bounds=bounds)
    residuals = y + columns @ answer.eqlin.marginals * unit
    return weights @ np.maximum(tau * residuals, (tau - 1) * residuals)


@pytest.mark.parametrize("world", _worlds(np.random.default_rng(0), 1))
@pytest.mark.parametrize(("count", "tau"), [(40, 0.5), (1500, 0.07), (1500, 0.5)])
def test_a_quantile_fit_reaches_the_least_loss(regcli, write, chunks_of, monkeypatch, world, count, tau):
    monkeypatch.setattr("regcli.model.estimators.quantile_search._FEWEST_HELD", 80)
    random = np.random.default_rng([count, len(world)])
    y, x, g = _worlds(random, count)[world]
    weights = random.integers(0, 4, count) if tau == 0.5 else np.ones(count)
    write(table_of(y=y, x=x, g=g, w=weights))
    chunks_of(600)
    run = fit(regcli, "y ~ x + factor(g)", "--quantile", tau, "--weights", "w", "--na", "NA")
    dummies = pd.get_dummies(g, dtype=float).to_numpy()
    least = _least_loss(np.column_stack([x / x.std(), dummies]), y, weights, tau)
    assert run.json["model"][0]["pinball"] == pytest.approx(least, rel=1e-11, abs=0)
    intercept, slope, *levels = np.nan_to_num(np.array(run.column("coefficients", "estimate"), float))
    residuals = y - intercept - slope * x - dummies @ [0, *levels]
    assert weights @ np.maximum(tau * residuals, (tau - 1) * residuals) == pytest.approx(least, rel=1e-11, abs=0)


def test_a_fit_is_called_not_unique_just_where_a_nudge_moves_it(regcli, write):
    verdicts = []
    for seed in range(40):
        random = np.random.default_rng(seed)
        x, g, y = random.integers(0, 4, 12), np.arange(12) % 2, random.integers(0, 5, 12)
        write(table_of(y=y, x=x, g=g))
        columns = np.array([np.ones(12), x, g])
        pulls = (sign * 1e-5 * np.array([1, 0.37, -0.71]) for sign in (1, -1))
        first, second = (
            optimize.linprog(-y, A_eq=columns, b_eq=pull, bounds=(-0.5, 0.5)).eqlin.marginals for pull in pulls
        )
        verdicts.append("not unique" in fit(regcli, "y ~ x + g", "--quantile", 0.5).err)
        assert verdicts[-1] == (not np.allclose(first, second)), seed
    assert 5 < sum(verdicts) < 35


def test_a_quantile_fit_takes_any_units_and_any_size_of_outlier(regcli, write, draws):
    x, _, noise = draws
    y = x + noise
    write(table_of(y=y, small=y * 1e-10, wild=np.where(y == y.max(), 1e13, y), x=x))
    plain, small, wild = (
        np.array([[row["estimate"], row["std_error"]] for row in run.json["coefficients"]])
        for run in (fit(regcli, f"{name} ~ x", "--quantile", 0.3, "--na", "NA") for name in ("y", "small", "wild"))
    )
    assert small * 1e10 == pytest.approx(plain, rel=1e-9)
    assert wild == pytest.approx(plain, rel=1e-9)


def test_ties_give_exact_zeros_and_no_made_up_errors(regcli, write, draws):
    x, z, _ = draws
    write(table_of(y=np.where(z > 1, x, 0.3), x=x))
    run = fit(regcli, "y ~ x", "--quantile", 0.25)
    assert run.column("coefficients", "estimate") == [pytest.approx(0.3), 0]
    assert run.column("coefficients", "std_error") == [None, None]
    assert "regcli resample" in run.err


def test_a_quantile_of_a_logarithm_is_undone_without_smearing(regcli):
    model = ["predict", GRID, "log(a) ~ b", "--quantile", 0.8, "--at", "b=1"]
    logged, undone = (float(regcli(*model, *more).rows[0]["fit"]) for more in ([], ["--back-transform"]))
    assert undone == pytest.approx(np.exp(logged))


def test_check_holds_a_quantile_to_the_share_below_it(regcli, write):
    """Where the spread grows, the mean error of a high quantile does too, and that is no fault."""
    random = np.random.default_rng(6)

    def rows(x, shift=0.0):
        return table_of(y=x * (random.normal(size=len(x)) + shift), x=x)

    write(rows(random.uniform(1, 10, 4000)))
    regcli("fit", "data.csv", "y ~ x", "--quantile", 0.9, "--save", "model.json")
    regcli("check", "model.json", write(rows(random.uniform(1, 2, 500)), "new.csv"))
    run = regcli("check", "model.json", write(rows(random.uniform(1, 2, 500), 1), "new.csv"), code=3)
    assert "lie below their predictions, where 90% should" in " ".join(run.out.split())


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["fit", "y ~ a", "--quantile", "1"], "0.5 for the median"),
        (["fit", "y ~ a", "--quantile", "nan"], "0.5 for the median"),
        (["fit", "y ~ a | f", "--quantile", "0.5"], "factor(g)"),
        (["fit", "y ~ a", "--quantile", "0.5", "--family", "gamma"], "cannot go with"),
        (["fit", "y ~ a", "--quantile", "0.5", "--vcov", "hc1"], "no scores"),
        (["anova", "y ~ a", "--quantile", "0.5"], "regcli hypothesis"),
        (["predict", "y ~ lag(y)", "--quantile", "0.9", "--time", "line()", "--ahead", "2"], "--ahead 1"),
        (["fit", "count ~ a", "--family", "tweedie"], "tweedie:1.5"),
        (["fit", "count ~ a", "--family", "tweedie:2"], "between 1 and 2"),
        (["fit", "count ~ a", "--family", "poisson:1.5"], "is not one of"),
        (["fit", "count ~ a", *NEGATIVE_BINOMIAL, "--link", "logit"], "log, sqrt or identity"),
    ],
    ids=lambda value: " ".join(value) if isinstance(value, list) else "",
)
def test_what_cannot_be_fitted_is_refused(regcli, words, message):
    assert message in regcli(words[0], GRID, *words[1:], code=2).err


def test_diagnostics_names_them_as_remedies(regcli, write, counts, draws):
    def check(name, *model):
        return {row["check"]: row for row in regcli("diagnostics", "data.csv", *model, "-f", "json").json["checks"]}[
            name
        ]

    assert (
        check("dispersion", "y ~ x", "--family", "poisson", "--subset", "site == 0")["remedy"]
        == "--family negative-binomial"
    )
    x, z, noise = draws
    write(table_of(cost=np.where(z > 0, 0, np.exp(noise)), slip=noise + 30 * (x == x[9]), x=x))
    assert check("shapiro_wilk", "cost ~ x")["remedy"] == "--family tweedie:1.5"
    assert "--quantile 0.5" in check("outlier", "slip ~ x")["advice"]
