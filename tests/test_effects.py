"""effects and means. R's answers for them are in test_against_r.py."""

import math

import numpy as np
import pandas as pd
import pytest
from conftest import GRID, same_numbers, table_of
from scipy import stats

from regcli.analysis.pictures.picture import Band, Line, Points
from regcli.numeric.links import LINKS
from regcli.numeric.tukey import tukey_critical, tukey_p_value


def generated(seed=1, count=240):
    random, row = np.random.default_rng(seed), np.arange(count)
    data = pd.DataFrame(
        {
            "x": random.uniform(1, 5, count),
            "z": random.normal(size=count),
            "k": random.integers(1, 8, count),
            "d": random.integers(0, 2, count),
            "g": random.choice(list("abcd"), count),
            "firm": row // 12,
            "t": row % 12,
            "w": random.integers(0, 4, count),
        }
    )
    mean = np.exp(1 + data.x / 4 + data.z * data.d / 3 + (data.g == "b") / 2 + np.sin(data.firm) / 3)
    return data.assign(y=random.poisson(mean) + 1, hit=random.uniform(size=count) < mean / (mean + 8))


@pytest.fixture
def data(regcli):
    rows = generated()
    rows.to_csv("data.csv", index=False)
    return rows


def table(regcli, command, *words, name=None):
    return regcli(command, "data.csv", *words, "-f", "json").json[name or command]


def figures(rows, *names):
    return np.array([[row[name] for name in names or ("estimate", "std_error")] for row in rows], float)


MODELS = [
    ["y ~ poly(x, 3) * g + z"],
    ["y ~ ns(x, 3) + x:z + sqrt(x):d + g", "--family", "poisson", "--weights", "w"],
    ["y ~ g + log(x) + offset(log(x + 1))", "--family", "gamma", "--link", "log"],
    ["y ~ x * g + I(x^2)", "--family", "gamma", "--center", "x"],
    ["y ~ x + g", "--family", "inverse-gaussian"],
    ["hit ~ bs(x, 4) + scale(x):z + g", "--family", "binomial", "--link", "cloglog"],
    ["hit ~ i(g, x) + g + pmax(x - 3, 0)", "--family", "binomial", "--link", "cauchit"],
    ["y ~ x * d + g | firm + t", "--family", "poisson"],
    ["y ~ g + I(x^2) | z ~ k + d"],
    ["log(y + 2) ~ x * g"],
]


@pytest.mark.parametrize("model", MODELS, ids=lambda model: model[0])
def test_effects_and_means_are_averages_of_what_predict_gives(regcli, data, model):
    more = ["--back-transform"] if model[0].startswith("log") else []

    def mean_prediction(rows, **changes):
        rows.assign(**changes).to_csv("new.csv", index=False)
        fits = [float(row["fit"]) for row in regcli("predict", "data.csv", *model, *more, "--new", "new.csv").rows]
        return np.average(fits, weights=rows.w if "--weights" in model else None)

    rows = data[data.d == 1]
    slope = (mean_prediction(rows, x=rows.x + 1e-5) - mean_prediction(rows, x=rows.x - 1e-5)) / 2e-5
    assert table(regcli, "effects", *model, *more, "--of", "x", "--over", "d")[1]["estimate"] == pytest.approx(slope)
    means = [mean_prediction(data, g=level, x=2.5) for level in "abcd"]
    found = table(regcli, "means", *model, *more, "--of", "g", "--at", "x=2.5")
    assert [row["estimate"] for row in found] == pytest.approx(means, rel=1e-10)
    found = table(regcli, "effects", *model, *more, "--of", "g", "--at", "x=2.5")
    assert [row["contrast"] for row in found] == ["b - a", "c - a", "d - a"]
    assert [row["estimate"] for row in found] == pytest.approx(np.array(means[1:]) - means[0], rel=1e-9)


@pytest.mark.parametrize("link", LINKS.values(), ids=LINKS)
def test_a_links_curvature_is_the_derivative_of_its_slope(link):
    eta = np.linspace(0.2, 2, 7)
    above, below = (link.slope(eta + step, link.mean(eta + step)) for step in (1e-6, -1e-6))
    assert link.curvature(eta, link.mean(eta)) == pytest.approx((above - below) / 2e-6, rel=1e-6, abs=1e-8)


def test_a_plain_terms_effect_is_its_coefficient_even_at_a_large_offset(regcli, data):
    data.assign(epoch=1.7e9 + 50 * data.x).to_csv("data.csv", index=False)
    model, names = ["y ~ epoch + d + g", "--vcov", "cluster:firm", "--ref", "g=c"], ("estimate", "std_error", "p_value")
    effects = table(regcli, "effects", *model)
    assert [row["contrast"] for row in effects] == ["dY/dX", "1 - 0", "a - c", "b - c", "d - c"]
    coefficients = table(regcli, "fit", *model, name="coefficients")[1:]
    assert figures(effects, *names) == pytest.approx(figures(coefficients, *names), rel=1e-10)


def test_a_slope_keeps_its_digits_over_twelve_decades(regcli, data):
    x = 10 ** (3 * data.x - 9)
    data.assign(x=x).to_csv("data.csv", index=False)
    (coefficient,) = figures(table(regcli, "fit", "y ~ log(x)", name="coefficients")[1:])
    assert figures(table(regcli, "effects", "y ~ log(x)"))[0] == pytest.approx(coefficient * (1 / x).mean(), rel=1e-8)


def test_rows_on_a_step_do_not_blow_a_slope_up(regcli, data):
    """A numerical slope across the jump at k = 4 would be the jump over the size of the nudge."""
    formula = "y ~ k + I(k > 4) + ifelse(k > 4, k - 4, 0)"
    _, slope, jump, bend = figures(table(regcli, "fit", formula, name="coefficients"))[:, 0]
    found = table(regcli, "effects", formula)
    assert [(row["term"], row["contrast"]) for row in found] == [("k", "dY/dX"), ("k > 4", "TRUE - FALSE")]
    assert found[0]["estimate"] == pytest.approx(slope + bend * (data.k > 4).mean())
    assert table(regcli, "effects", formula, "--of", "k > 4", "--at", "k=4")[0]["estimate"] == pytest.approx(jump)


@pytest.mark.parametrize(
    ("right", "name"),
    [
        ("cut(x, 3)", "cut(x, 3)"),
        ("factor(k %% 3)", "k%%3"),
        ('relevel(factor(k), "5")', "k"),
        ("i(k, ref = 3)", "k"),
        ("floor(x)", "floor(x)"),
        ('factor(d, labels = c("off", "on"))', "d"),
        ('I(g == "b")', None),
    ],
)
def test_a_column_that_enters_in_steps_gets_the_steps_own_effects(regcli, data, right, name):
    coefficients = figures(table(regcli, "fit", f"y ~ {right} + z", name="coefficients")[1:])
    found = table(regcli, "effects", f"y ~ {right} + z")
    found = found if name else [found[0], found[-1]]
    assert figures(found) == pytest.approx(coefficients)
    assert found[0]["term"] == (name or "g")


def test_each_lag_has_an_effect_of_its_own(regcli, data):
    model = ["y ~ diff(x) + lag(z, 2) + lag(g)", "--time", "t", "--panel", "firm"]
    _, change, earlier, *levels = figures(table(regcli, "fit", *model, name="coefficients"))[:, 0]
    found = table(regcli, "effects", *model)
    assert [row["term"] for row in found] == ["x", "lag(x)", "lag(z, 2)", *["lag(g)"] * 3]
    assert figures(found)[:, 0] == pytest.approx([change, -change, earlier, *levels])
    assert table(regcli, "effects", *model, "--of", "lag(z,2)") == found[2:3]


def test_rows_that_lack_the_number_do_not_dilute_its_slope(regcli, data):
    data.assign(x=data.x.where(data.k > 2)).to_csv("data.csv", index=False)
    formula = "y ~ ifelse(is.na(x), 0, x) + is.na(x)"
    slope = figures(table(regcli, "fit", formula, name="coefficients"))[1]
    assert figures(row for row in table(regcli, "effects", formula) if row["term"] == "x")[0] == pytest.approx(slope)


def test_a_predictor_that_has_no_effect_does_not_stop_the_others(regcli, data):
    run = regcli("effects", "data.csv", "y ~ sqrt(w) + x", "-f", "json")
    assert run.column("effects", "term") == ["x"]
    assert "warning: no effect is given for w" in run.err


def test_a_gap_in_over_leaves_the_fit_alone(regcli, data):
    data.assign(g=data.g.where(data.k > 2)).to_csv("data.csv", index=False)
    run = regcli("effects", "data.csv", "y ~ x", "--over", "g", "-f", "json")
    assert figures(run.json["effects"]) == pytest.approx(np.tile(figures(table(regcli, "effects", "y ~ x")), (4, 1)))
    assert f"{(data.k <= 2).sum()} rows with a missing g" in run.err


@pytest.mark.parametrize("family", [[], ["--family", "poisson"], ["--family", "gamma", "--link", "log"]], ids=str)
@pytest.mark.parametrize("vcov", [[], ["--vcov", "hc0"], ["--vcov", "cluster:k"]], ids=str)
@pytest.mark.parametrize("absorbed", ["firm + t", "firm[z]"])
def test_absorbed_effects_give_the_errors_of_dummies(regcli, data, chunks_of, family, vcov, absorbed):
    dummies = "factor(firm) + factor(t)" if "+" in absorbed else "factor(firm) * z"
    chunks_of(100)
    found, expected = [], []
    for formula, results in ((f"y ~ x * g | {absorbed}", found), (f"y ~ x * g + {dummies}", expected)):
        model = [formula, *family, *vcov, "--weights", "w + 1"]
        results += table(regcli, "fit", *model, name="coefficients")[formula.count("factor") > 0 :][:1]
        results += table(regcli, "effects", *model, "--of", "x,g", "--over", "d") + table(
            regcli, "means", *model, "--of", "g"
        )
    ratios = figures(found) / figures(expected)
    # fixest corrects a clustered glm for its coefficients and sandwich does not, so all the errors share one factor.
    assert ratios == pytest.approx(np.tile(ratios[0], (len(ratios), 1)), rel=1e-6)


def test_what_rests_on_an_aliased_coefficient_has_no_estimate(regcli, data):
    data[(data.g != "c") | (data.d == 0)].assign(x2=2 * data.x, size=np.sin(data.firm)).to_csv("data.csv", index=False)

    def known(command, *words):
        return [row["estimate"] is not None for row in table(regcli, command, *words)]

    assert known("means", "y ~ g * d", "--of", "g") == [True, True, False, True]
    assert known("means", "y ~ g * d", "--of", "g", "--balanced") == [True, True, False, True]
    assert known("means", "y ~ g * d", "--of", "g", "--at", "d=0") == [True] * 4
    assert known("effects", "y ~ x + x2 + z") == [False, False, True]
    assert known("effects", "y ~ x + I(2 * x)") == [True]
    for family in ([], ["--family", "poisson"]):
        assert known("effects", "y ~ size + x | firm", *family) == [False, True]
    assert "aliased" in regcli("effects", "data.csv", "y ~ x + x2", "-q").err


def test_a_balanced_grid_of_many_factors_is_never_built(regcli):
    random, names = np.random.default_rng(4), [f"f{number}" for number in range(12)]
    columns = {name: random.choice(list("abcdef"), 600) for name in names}
    pd.DataFrame(columns).assign(y=random.normal(size=600)).to_csv("data.csv", index=False)
    coefficients = figures(table(regcli, "fit", "y ~ .", name="coefficients"))[:, 0]
    found = table(regcli, "means", "y ~ .", "--of", "f0", "--balanced")
    assert figures(found)[:, 0] == pytest.approx(
        coefficients[0] + coefficients[6:].sum() / 6 + np.append(0, coefficients[1:6])
    )


def test_pairs_are_compared_within_each_value_of_at(regcli, data):
    model = ["y ~ g * x", "--of", "g", "--pairwise"]
    both = table(regcli, "means", *model, "--at", "x=1,4", name="contrasts")
    apart = [row for x in (1, 4) for row in table(regcli, "means", *model, "--at", f"x={x}", name="contrasts")]
    same_numbers({"contrasts": both}, {"contrasts": apart})
    assert [row["contrast"] for row in both[:6]] == ["b - a", "c - a", "d - a", "c - b", "d - b", "d - c"]


@pytest.mark.parametrize(("count", "df"), [(3, 1), (3, 4), (5, 30), (40, 7), (200, 5000), (12, math.inf)])
def test_the_studentised_range_is_scipys(count, df):
    for statistic in (0.3, 2.5, 4.5):
        expected = stats.studentized_range.sf(statistic * math.sqrt(2), count, df)
        assert tukey_p_value(statistic, count, df) == pytest.approx(expected, rel=1e-7, abs=1e-10)
    assert tukey_p_value(tukey_critical(0.9, count, df), count, df) == pytest.approx(0.1, rel=1e-10)


@pytest.mark.parametrize("df", [1, 3, 50, 1e6, math.inf])
@pytest.mark.parametrize("statistic", [0, 1, 9, 30])
def test_for_two_means_it_is_the_t_test_however_small(statistic, df):
    assert tukey_p_value(statistic, 2, df) == pytest.approx(2 * stats.t.sf(statistic, df), rel=1e-9, abs=0)


@pytest.mark.parametrize(
    ("words", "code", "message"),
    [
        (["effects", "y ~ x", "--of", "z"], 2, "Its predictors are x"),
        (["effects", "y ~ 1"], 2, "no predictor"),
        (["effects", "y ~ x", "--over", "nope"], 2, "nope"),
        (["effects", "y ~ x + g", "--of", "g", "--at", "g=a"], 2, "--at cannot set it"),
        (["effects", "y ~ x + g", "--at", "g=q"], 1, "'q', which the model has not seen"),
        (["effects", "y ~ log(x)", "--at", "x=0"], 1, "log(x) is not a finite number"),
        (["effects", "y ~ x", "--at", "x="], 2, "missing value"),
        (["effects", "y ~ sqrt(w)"], 1, "sqrt(w) has no finite slope where w is 0"),
        (["effects", "y ~ x | firm", "--of", "firm"], 2, "absorbed"),
        (["effects", "y ~ x | firm[t]", "--at", "t=3"], 2, "absorbed"),
        (["effects", "y ~ x", "--back-transform"], 2, "logged response"),
        (["effects", "y ~ x + z", "--at", "x=1:100", "--at", "z=1:100"], 2, "the limit is 5,000"),
        (["means", "y ~ x"], 2, "needs --of"),
        (["means", "y ~ x", "--of", "x"], 2, "--at x=A,B"),
        (["means", "y ~ g", "--of", "g", "--adjust", "holm"], 2, "--pairwise"),
        (["means", "y ~ x", "--at", "x=1", "--pairwise"], 2, "at least two"),
        (["means", "y ~ g", "--of", "g", "--balanced", "--over", "d"], 2, "--over"),
    ],
    ids=lambda value: " ".join(value) if isinstance(value, list) else "",
)
def test_what_has_no_answer_is_refused(regcli, data, words, code, message):
    assert message in regcli(words[0], "data.csv", *words[1:], code=code).err


def test_a_column_may_have_the_name_of_a_figure(regcli, write):
    write(table_of(y=[1, 2, 4, 7], estimate=list("aabb")))
    rows = table(regcli, "means", "y ~ estimate", "--of", "estimate")
    assert {row["estimate_1"]: row["estimate"] for row in rows} == pytest.approx({"a": 1.5, "b": 5.5})


def test_the_plots_draw_the_tables(regcli, data, drawn):
    def drawing(command, *words):
        rows = table(regcli, command, "y ~ poly(x, 2) * g", "--family", "poisson", *words, "--plot", "p.png")
        return figures(rows, "estimate", "conf_low", "conf_high"), [
            each for panel in drawn[-1].panels for each in panel.layers
        ]

    for words in (["means", "--of", "g", "--at", "x=2,1,4"], ["effects", "--of", "g", "--at", "x=2,1,4"]):
        expected, layers = drawing(*words)
        expected = expected.reshape(-1, 3, 3)[:, [1, 0, 2]]
        lines = [each for each in layers if isinstance(each, Line) and each.style == "solid"]
        assert [list(each.x) for each in lines] == [[1, 2, 4]] * len(expected)
        assert np.array([each.y for each in lines]) == pytest.approx(expected[..., 0])
        assert np.array([[each.low, each.high] for each in layers if isinstance(each, Band)]) == pytest.approx(
            expected[..., 1:].transpose(0, 2, 1)
        )
    expected, layers = drawing("effects")
    assert np.concatenate([each.x for each in layers if isinstance(each, Points)]) == pytest.approx(expected[:, 0])
    assert [each.x for each in layers if isinstance(each, Line) and each.style == "solid"] == pytest.approx(
        expected[:, 1:]
    )


def test_intervals_beside_the_summary_are_confints(regcli):
    for model in (["y ~ a + f"], ["flag ~ b", "--family", "binomial", "--exponentiate"]):
        for more in ([], ["--level", "0.8", "--method", "wald"]):
            found = regcli("fit", GRID, *model, *more, "--ci", "-f", "json").json["coefficients"]
            expected = regcli("confint", GRID, *model, *more, "-f", "json").json["intervals"]
            assert [{key: row[key] for key in expected[0]} for row in found] == expected
    text = regcli("fit", GRID, *model, "--ci").out
    assert ["exp(Est.)", "2.5", "%", "97.5", "%", "Pr(>|z|)"] in [line.split() for line in text.splitlines()]
    assert "--ci" in regcli("fit", GRID, "y ~ a", "--level", "0.9", code=2).err


def test_restrictions_that_follow_from_others_are_tested_at_their_rank(regcli, data):
    def joint(*tests, code=0):
        run = regcli(
            "hypothesis", "data.csv", "y ~ x + z + g", *(f"--test={test}" for test in tests), "-f", "json", code=code
        )
        return run.err if code else run.json["hypothesis"][0]

    assert joint("gb = gc", "gc = gd", "gb = gd") == pytest.approx(joint("gb = gc", "gc = gd"))
    assert joint("g", "gb + gc", "2 * gd") == pytest.approx(joint("gb", "gc", "gd"))
    assert joint("x = 1", "z = 2", "x + z = 3")["df"] == 2
    assert "contradicts" in joint("x = 1", "z = 2", "x + z = 3.001", code=2)
    assert "no finite value" in joint("log(-exp(x))", code=1)
    assert "not a restriction" in joint("floor(x) = 1", code=2)
