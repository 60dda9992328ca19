"""validate equals refitting on each fold, and its verdict allows for noise."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from conftest import GRID, same_numbers
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats

from regcli import limits
from regcli.analysis.validation import shortcuts
from regcli.engine import ordering
from regcli.engine.store import Store
from regcli.model.estimators import irls


def world(seed=0, n=60):
    random = np.random.default_rng(seed)
    x, z, e = random.normal(size=(3, n))
    rows = pd.DataFrame({"x": x, "z": z, "y": np.exp(1 + x / 2 + e / 3), "inst": z + random.normal(size=n) / 2})
    rows["f"], rows["g"] = random.choice(list("abc"), n), random.integers(7, size=n)
    rows["w"], rows["t"] = random.integers(1, 4, n), random.permutation(n) // 2
    rows["count"] = random.negative_binomial(2, 2 / (2 + np.exp(1.5 + x / 2)))
    rows["hits"], rows["flag"] = random.binomial(5, stats.norm.cdf(x / 2)), (x + 2 * e > 0).astype(int)
    return rows


@pytest.fixture
def validate(regcli):
    def run(rows, *arguments, code=0):
        rows.to_csv("data.csv", index=False)
        return regcli("validate", "data.csv", *arguments, "-f", "json", code=code)

    return run


def held(run):
    """The output of --rows."""
    rows = pd.DataFrame(run.json["rows"])
    return rows.astype({name: float for name in rows if name.startswith(("fit", "fold"))})


def refitted(rows, columns, is_forward=False):
    """By weighted least squares for each fold, with NaN for a row outside the span of the training rows."""
    design, fits = np.column_stack(columns).astype(float), np.full(len(rows), np.nan)
    for fold in rows.fold.dropna().unique():
        is_held = (rows.fold == fold).to_numpy()
        known = (rows.t < rows.t[is_held].min()).to_numpy() if is_forward else ~is_held
        roots = np.sqrt(rows.w.to_numpy()[known])
        inverse = np.linalg.pinv(design[known] * roots[:, None], 1e-10)
        outside = design[is_held] - design[is_held] @ inverse @ (design[known] * roots[:, None])
        fit = design[is_held] @ inverse @ (rows.y[known] * roots)
        fits[is_held] = np.where(np.abs(outside).max(axis=1) < 1e-7, fit, np.nan)
    return fits


SPLITS = [["--folds", "4"], ["--folds", "loo"], ["--leave-out", "g"], ["--folds", "3", "--vcov", "cluster:g"]]


@settings(max_examples=20)
@given(st.integers(0, 1000), st.integers(14, 70), st.sampled_from([*SPLITS, ["--time", "t"]]), st.integers(1, 3))
def test_it_equals_refitting_on_each_fold(validate, monkeypatch, seed, n, split, folds_at_once):
    monkeypatch.setattr(shortcuts, "_CELLS_AT_ONCE", 300 * folds_at_once**2)
    rows = world(seed, n)
    rows["fold"] = held(validate(rows, "y ~ 1", *split, "--rows")).fold
    # A level of its own, which is the baseline, and a column that varies in only one row.
    rows.loc[seed % n, "f"], rows["rare"] = "A", 3.0 + (rows.index == seed // 7 % n)
    ones, is_forward = np.ones(n), "--time" in split
    first = refitted(rows, [ones, rows.x, rows.rare], is_forward)
    second = refitted(rows, [ones, rows.z, pd.get_dummies(rows.f)], is_forward)
    is_scored = ~np.isnan(first + second)
    run = validate(rows, "y ~ x + rare", "y ~ z + f", "--weights", "w", *split)
    y, w = rows.y[is_scored], rows.w[is_scored]
    for found, fit in zip(run.json["validation"], (first[is_scored], second[is_scored]), strict=True):
        squares = np.average((y - fit) ** 2, weights=w)
        spread = np.average((y - np.average(y, weights=w)) ** 2, weights=w)
        expected = [is_scored.sum(), squares**0.5, np.average(abs(y - fit), weights=w), 1 - squares / spread]
        assert [found[name] for name in ("n", "rmse", "mae", "r_squared")] == pytest.approx(expected, rel=1e-6)
    lost = rows.fold.count() - is_scored.sum()
    assert (f"left out {lost} of {rows.fold.count()} held-out rows for all models" in run.err) == (lost > 0)


@pytest.mark.parametrize(
    "model",
    [
        ["y ~ x + offset(z) + f", "--center", "x", "--ref", "f=b", "--weights", "w"],
        ["y ~ x | f", "--weights", "w"],
        ["y ~ x | z ~ inst"],
        ["y ~ x", "--quantile", "0.63"],
        ["cbind(hits, 5 - hits) ~ x", "--family", "binomial"],
        ["count ~ x + offset(log(w)) | f", "--family", "poisson"],
        ["count ~ x", "--family", "negative-binomial"],
        ["count ~ x", "--family", "tweedie:1.5"],
    ],
    ids=" ".join,
)
def test_each_estimator_predicts_as_it_does_without_the_fold(regcli, validate, model):
    rows = held(validate(world(), *model, "--folds", "2", "--subset", "z < 1.5", "--rows"))
    assert (rows.fit.isna() == (rows.z >= 1.5)).all()
    rows[rows.fold == 1].drop(columns="fit").to_csv("new.csv", index=False)
    rows[rows.fold == 2].to_csv("known.csv", index=False)
    expected = regcli("predict", "known.csv", *model, "--new", "new.csv", "-f", "json").column("predictions", "fit")
    assert rows.fit[rows.fold == 1].tolist() == pytest.approx(expected, rel=1e-6)
    tested = held(regcli("validate", "known.csv", *model, "--test", "new.csv", "--rows", "-f", "json"))
    assert tested.fit.tolist() == pytest.approx(expected, rel=1e-9)


def test_folds_are_even_and_follow_only_the_seed_and_the_order(regcli, validate, chunks_of):
    rows = world(n=53)
    folds = held(validate(rows, "y ~ x", "--rows")).fold
    assert sorted(folds.value_counts()) == [5] * 7 + [6] * 3
    assert not folds.equals(held(validate(rows, "y ~ x", "--rows", "--seed", "2")).fold)
    Path("parts").mkdir()
    rows[:21].to_csv("parts/1.csv", index=False)
    rows[21:].to_csv("parts/2.csv", index=False)
    chunks_of(4)
    assert folds.equals(held(regcli("validate", "parts", "y ~ z", "--rows", "--seed", "1", "-f", "json")).fold)


def test_clusters_stay_whole_in_folds_of_like_size(validate):
    rows = world(n=200).assign(g=np.sqrt(np.arange(200) * 4).astype(int))
    rows.loc[5, "g"] = None
    run = validate(rows, "y ~ x", "--quantile", "0.5", "--vcov", "cluster:g", "--folds", "4", "--rows")
    rows = held(run)
    assert (rows.groupby("g").fold.nunique() == 1).all()
    assert np.ptp(rows.fold.value_counts()) <= 5
    assert "left out 1 row with a missing g" in run.err


@pytest.mark.parametrize("split", [[], ["--folds", "loo"], ["--leave-out", "year"], ["--vcov", "cluster:year"]])
def test_folds_in_time_use_only_earlier_rows_and_their_lags(validate, split):
    rows = world().sort_values("t").assign(unit=[0, 1] * 30, year=lambda rows: rows.t // 5)
    rows["before"] = rows.groupby("unit").y.shift()
    rows = held(
        validate(
            rows.sample(frac=1, random_state=1),
            "y ~ lag(y)",
            "--time",
            "t",
            "--panel",
            "unit",
            "--weights",
            "w",
            *split,
            "--rows",
        )
    )
    rows = rows.dropna(subset="before").sort_values("t")
    assert rows.fold.fillna(0).is_monotonic_increasing
    assert (rows.groupby("year" if "year" in "".join(split) else "t").fold.nunique(dropna=False) == 1).all()
    assert 35 < rows.fit.count() < 58
    assert rows.fit.tolist() == pytest.approx(refitted(rows, [np.ones(58), rows.before], True), nan_ok=True)


def test_digits_survive_an_outlier_and_a_large_offset(validate):
    rows = world().assign(w=1)
    rows.loc[0, "y"] = 1e13
    found = held(validate(rows, "y ~ x", "--rows"))
    own = found.fold == found.fold[0]
    assert found.fit[own].tolist() == pytest.approx(refitted(found, [np.ones(60), found.x])[own], rel=1e-10)
    rows = world().assign(far=lambda rows: rows.t + 1e6)
    fits = held(validate(rows, "y ~ t + I(t^2)", "y ~ far + I(far^2)", "--rows"))
    assert fits.fit_2.tolist() == pytest.approx(fits.fit_1.tolist(), rel=1e-8)


def test_what_absorbed_effects_cannot_tell_is_left_out_for_all(validate):
    rows = world().assign(w=1, rare=lambda rows: (rows.f == "a") + (rows.index == 9) * 1.0)
    rows.loc[3, "f"] = "alone"
    run = validate(rows, "y ~ x", "y ~ x + rare | f", "--rows")
    rows = held(run)
    assert rows.index[rows.fit_1.isna()].tolist() == [3, 9]
    assert "left out 2 of 60 held-out rows" in run.err
    # The row of the lone level still serves the model without the effects.
    rows["fold"] = held(validate(world(), "y ~ x", "--rows")).fold
    assert rows.fit_1.dropna().tolist() == pytest.approx(np.delete(refitted(rows, [np.ones(60), rows.x]), [3, 9]))
    assert "no held-out row can be predicted" in validate(world(), "y ~ x | g", "--leave-out", "g", code=1).err


def test_a_logarithm_is_undone_with_the_training_rows_smearing(validate):
    rows = held(validate(world(), "log(y) ~ x", "y ~ x", "--leave-out", "f", "--rows"))
    known, new = rows[rows.f != "a"], rows[rows.f == "a"]
    line = np.polynomial.Polynomial.fit(known.x, np.log(known.y), 1)
    assert new.fit_1.tolist() == pytest.approx(np.exp(line(new.x)) * np.mean(known.y / np.exp(line(known.x))))
    found = validate(world(), "log(y) ~ x", "log10(y) ~ x", "--leave-out", "f").column("validation", "mae")
    assert found == pytest.approx([np.mean(abs(rows.y - rows.fit_1))] * 2)


def test_binary_measures_count_ties_weights_and_trials(validate, chunks_of, monkeypatch):
    model = ["cbind(hits, 5 - hits) ~ round(x)", "--family", "binomial", "--weights", "w", "--folds", "2"]
    rows = held(validate(world(), *model, "--rows"))
    p, good, bad = rows.fit.to_numpy(), (rows.w * rows.hits).to_numpy(), (rows.w * (5 - rows.hits)).to_numpy()
    total, order = good.sum() + bad.sum(), np.sign(np.round(p[:, None] - p, 10))
    expected = [
        -(good @ np.log(p) + bad @ np.log(1 - p)) / total,
        (good @ (1 - p) ** 2 + bad @ p**2) / total,
        good @ (order + 1) @ bad / 2 / good.sum() / bad.sum(),
    ]
    chunks_of(7)
    monkeypatch.setattr(ordering, "_BUCKET_CELLS", 30)
    (found,) = validate(world(), *model).json["validation"]
    assert [found["log_loss"], found["brier"], found["auc"]] == pytest.approx(expected)


def test_a_model_is_judged_by_its_own_loss(regcli, validate):
    def scored(*model):
        arguments = (*model, "--leave-out", "f")
        return held(validate(world(), *arguments, "--rows")), validate(world(), *arguments).json["validation"][0]

    rows, found = scored("y ~ x", "--quantile", "0.9")
    errors = rows.y - rows.fit
    assert found[found["criterion"]] == pytest.approx(np.mean(errors * (0.9 - (errors < 0))))
    rows, found = scored("count ~ x", "--family", "poisson")
    best = stats.poisson.logpmf(rows["count"], rows["count"])
    assert found[found["criterion"]] == pytest.approx(2 * np.mean(best - stats.poisson.logpmf(rows["count"], rows.fit)))
    rows, found = scored("count ~ x", "--family", "negative-binomial")
    fit = ("fit", "data.csv", "count ~ x", "--family", "negative-binomial", "-f", "json", "--subset")
    theta = rows.f.map({level: regcli(*fit, f"f != '{level}'").json["model"][0]["theta"] for level in "abc"})
    densities = stats.nbinom.logpmf(rows["count"], theta, theta / (theta + rows.fit))
    assert found[found["criterion"]] == pytest.approx(-densities.mean())


def test_an_impossible_mean_loses_and_excuses_no_row(validate):
    rows = world().assign(y=lambda rows: rows.y + 5)
    rows.loc[0, "x"] = 40
    run = validate(rows, "y ~ x", "y ~ z", "--family", "gamma", "--folds", "3")
    assert [(row["n"], row["verdict"]) for row in run.json["validation"]] == [(60, "worse"), (60, "best")]
    assert "y ~ x predicts a mean that its family cannot have" in run.err


def test_folds_that_are_separated_or_do_not_converge_are_told(validate, monkeypatch):
    rows = world().assign(flag=lambda rows: (rows.x > 0) != (rows.index == rows.x.idxmax()))
    run = validate(rows, "flag ~ x", "--family", "binomial", "--folds", "3", code=None)
    assert "separated by x in the fits for 1 of 3 folds" in run.err
    monkeypatch.setattr(irls, "MOST_ITERATIONS", 2)
    run = validate(world(), "flag ~ x", "--family", "binomial", "--folds", "3", code=4)
    assert "did not converge in the fits for 3 of 3 folds" in run.err


def test_test_rows_are_read_as_the_fitted_ones_and_accounted_for(validate):
    new = world(1, 12).assign(f=list("abcabcabcabd"), w=[0] + [1] * 11, z=[0, 9] + [0] * 10)
    new.loc[2, "x"] = None
    new.to_csv("new.csv", index=False)
    options = ("--test", "new.csv", "--weights", "w", "--subset", "z < 5")
    run = validate(world(), "y ~ x", "y ~ f", *options, code=4)
    assert run.column("validation", "n") == [8, 8]
    assert "1 outside --subset, 1 with a missing or unusable value, 1 with a level that a model has not seen" in run.err
    run = validate(world(), "y ~ x", *options, "--by", "f", "--rows", code=4)
    assert held(run).fit.isna().tolist() == [True] * 3 + [False] * 8 + [True]
    assert "no result for f = d: only new.csv has rows of this group" in run.err
    assert "not after all that were fitted" in validate(world(), "y ~ x", *options, "--time", "t").err
    assert "value of g that was fitted too" in validate(world(), "y ~ x", *options, "--vcov", "cluster:g").err
    assert "which the model needs" in validate(world().assign(v=1), "y ~ v", "--test", "new.csv", code=1).err


def test_a_test_row_that_breaks_a_tie_of_the_fit_is_left_out(validate):
    world(1, 5).assign(twice=lambda rows: 2 * rows.x + (rows.index == 2)).to_csv("new.csv", index=False)
    run = validate(
        world().assign(twice=lambda rows: 2 * rows.x), "y ~ x + twice", "--test", "new.csv", "--rows", code=4
    )
    assert held(run).fit.isna().tolist() == [False, False, True, False, False]


def test_rows_of_groups_come_in_the_order_of_the_input(validate):
    rows = held(validate(world(), "y ~ x", "--by", "f", "--rows"))
    alone = held(validate(world().query("f == 'b'"), "y ~ x", "--rows"))
    assert rows.x.tolist() == pytest.approx(world().x.tolist())
    assert rows.fit[rows.f == "b"].tolist() == pytest.approx(alone.fit.tolist())


def test_rows_that_are_sorted_into_many_folds_get_their_own_predictions(validate, chunks_of):
    chunks_of(11)
    rows = held(validate(world(n=140).assign(w=1), "y ~ x", "y ~ z", "--leave-out", "t", "--rows"))
    assert rows.fold.nunique() == 70
    assert rows.fit_1.tolist() == pytest.approx(refitted(rows, [np.ones(140), rows.x]))


@pytest.mark.parametrize("model", [["y ~ x + z"], ["y ~ x + z | t"], ["y ~ x + z", "--quantile", "0.5"]], ids=" ".join)
def test_no_fold_is_a_copy_of_the_data(validate, monkeypatch, model):
    kept, put = [], Store.put
    monkeypatch.setattr(Store, "put", lambda store, chunk, *more: kept.append(len(chunk)) or put(store, chunk, *more))
    totals = []
    for folds in (2, 6):
        kept.clear()
        validate(world().assign(t=lambda rows: rows.t // 2), *model, "--folds", folds)
        totals.append(sum(kept))
    assert totals[1] - totals[0] < len(world())


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--folds", "5", "--leave-out", "g"], "not both"),
        (["--test", "data.csv", "--folds", "loo"], "not both"),
        (["--seed", "3", "--time", "t"], "nothing is random"),
        (["--folds", "1"], "from 2 up"),
        (["--leave-out", ""], "needs the name of a column"),
        (["--vcov", "hc1"], "no effect here"),
        (["--vcov", "cluster:f,g"], "no effect here"),
        (["--vcov", "cluster:f", "--leave-out", "g"], "cannot follow the clusters"),
        (["sqrt(y) ~ x"], "cannot be compared"),
        (["log(y) ~ x", "--family", "gaussian"], "no way to undo"),
        (["--family", "gamma", "--folds", "loo"], "60 folds; the limit is 50"),
    ],
)
def test_options_that_clash_are_refused(validate, monkeypatch, arguments, message):
    monkeypatch.setattr(limits, "REFITTED_FOLDS", 50)
    assert message in validate(world(), "y ~ x", *arguments, code=2).err


def test_folds_that_the_rows_cannot_make_are_refused(validate):
    assert "more than the 60" in validate(world(), "y ~ x", "--folds", "61", code=1).err
    assert "overlap in time" in validate(world(), "y ~ x", "--leave-out", "g", "--time", "t", code=1).err
    assert "only one value of g" in validate(world().assign(g=1), "y ~ x", "--leave-out", "g", code=1).err


def test_a_useless_term_is_noise_and_a_strong_one_is_not(regcli, validate):
    rows = world(n=100)
    # With a slope of exactly zero, the extra term adds a little to every row's error.
    columns = np.column_stack([np.ones(100), rows.x, rows.y])
    rows["z"] -= columns @ np.linalg.lstsq(columns, rows.z)[0]
    verdicts = validate(rows, "y ~ x + z", "y ~ x", "y ~ 1", "--folds", "loo").column("validation", "verdict")
    assert verdicts == ["within noise", "best", "worse"]
    text = " ".join(regcli("validate", "data.csv", "y ~ x + z", "y ~ x", "y ~ 1", "--folds", "loo").out.split())
    assert "Model 2, y ~ x, has the lowest rmse. Its lead over model 3 is more than noise." in text
    assert "Its lead over model 1 could be noise." in text


@pytest.mark.parametrize("split", [["--leave-out", "id"], ["--vcov", "cluster:id"], ["--time", "id"], []])
def test_repeating_each_row_does_not_make_a_gap_more_certain(validate, split):
    rows = world(n=30).assign(id=range(30))
    once = validate(rows, "y ~ x", "y ~ z", *split).json["validation"][1]
    run = validate(rows.loc[rows.index.repeat(25)], "y ~ x", "y ~ z", *split)
    assert run.json["validation"][1]["gap_std_error"] == pytest.approx(once["gap_std_error"], rel=0.35)
    assert ("neighbouring rows have like errors" in run.err) == (not split)


@pytest.mark.parametrize(("units", "is_wider"), [(3, False), (30, True)])
def test_lasting_differences_among_many_units_are_noise(validate, units, is_wider):
    rows = world(n=units).assign(id=range(units)).merge(pd.DataFrame({"day": range(60)}), how="cross")
    rows["y"] += np.random.default_rng(1).normal(size=len(rows)) / 10
    errors = [
        validate(rows, "y ~ x", "y ~ 1", "--time", "day", *panel).json["validation"][1]["gap_std_error"]
        for panel in ([], ["--panel", "id"])
    ]
    assert errors[1] > 2 * errors[0] if is_wider else errors[1] == errors[0]


def test_sorting_by_the_outcome_is_not_taken_for_dependence(validate):
    arguments = ("y ~ 1", "y ~ x", "--folds", "loo")
    same_numbers(
        validate(world().sort_values("y", ascending=False), *arguments).json, validate(world(), *arguments).json
    )


def test_plots_show_the_held_out_predictions(validate, drawn):
    rows = held(validate(world(), "y ~ x", "y ~ z", "--rows", "--plot", "a.png"))
    cloud = drawn[0].panels[1].layers[0]
    assert [*cloud.x, *cloud.y] == pytest.approx([*rows.fit_2, *rows.y])
    (found,) = validate(world(), "flag ~ x", "--family", "binomial", "--plot", "a.png").json["validation"]
    calibration, curve = (panel.layers[1] for panel in drawn[1].panels)
    assert abs(np.trapezoid(curve.y, curve.x)) == pytest.approx(found["auc"])
    assert calibration.y.mean() == pytest.approx(world().flag.mean())


@pytest.mark.parametrize(
    ("form", "expected"), [("html", "&lt;"), ("md", "rmse"), ("latex", "tabular"), ("tsv", "\tn\t")]
)
def test_each_format_has_the_table(regcli, form, expected):
    assert expected in regcli("validate", GRID, "y ~ I(a < 3)", "-f", form).out
