"""Work that is saved by a shortcut gives what the long way gives, and the shortcut is really taken."""

import numpy as np
import pytest
from conftest import GRID, same_numbers, table_of
from scipy.stats import shapiro

from regcli.analysis import anova, confint
from regcli.analysis.added_last import AddedLast
from regcli.analysis.diagnostics.shapiro_wilk import statistic_and_p_value
from regcli.analysis.margins import averages
from regcli.model.estimators.linear import OrdinaryLeastSquares
from regcli.model.history.periods import PeriodSums
from regcli.model.saved.file import load_models


@pytest.fixture
def calls_of(monkeypatch):
    """Gives a list that gains the arguments of each call of a function."""

    def watch(owner, name):
        calls, function = [], getattr(owner, name)
        monkeypatch.setattr(owner, name, lambda *given: calls.append(given) or function(*given))
        return calls

    return watch


@pytest.mark.parametrize(
    ("formula", "kind", "is_refitted"),
    [
        ("y ~ a * g + b + f", 2, False),
        ("y ~ a * g + b + f", 3, False),
        ("y ~ 0 + a * g + b", 2, False),
        ("y ~ a * b + f | g", 2, False),
        ("y ~ a + b + I(a + b) + g + I(g == 'West') * f + I(0 * a + 0.1)", 2, False),
        ("y ~ b + I(a + 1e3) + I((a + 1e3)^2) + g", 2, False),
        ("y ~ poly(a + 1e3, 3, raw = TRUE) + b + g", 2, True),
    ],
)
def test_terms_added_last_have_the_sums_of_squares_of_refits(regcli, monkeypatch, calls_of, formula, kind, is_refitted):
    command, refits = ("anova", GRID, formula, "--type", kind, "-f", "json"), calls_of(OrdinaryLeastSquares, "refit")
    quick = regcli(*command).json
    assert len(refits) == is_refitted
    monkeypatch.setattr(AddedLast, "gain", lambda *_: None)
    same_numbers(quick, regcli(*command).json)


def test_robust_tests_in_turn_are_found_together(regcli, monkeypatch, calls_of):
    command = ("anova", GRID, "y ~ a * g + b + I(a + b)", "--vcov", "hc1", "-f", "json")
    one_by_one = calls_of(anova, "_wald_gain")
    quick = regcli(*command).json
    assert not one_by_one
    monkeypatch.setattr(anova, "_wald_shares", lambda _: None)
    same_numbers(quick, regcli(*command).json)


@pytest.mark.parametrize(
    ("words", "passed"),
    [
        (["effects", "y ~ a + b + g + f", "--over", "f", "--weights", "b^2"], 3),
        (["effects", "y ~ a * g + ns(b, 3) + offset(a)", "--of", "b", "--at", "b=0,1"], 1),
        (["effects", "y ~ a * b + a:I(a^2)", "--at", "b=0,1"], 4),
        (["means", "y ~ a + g * f", "--of", "g,f", "--pairwise"], 1),
        (["means", "y ~ a * g", "--of", "g"], None),
        (["means", "y ~ cut(a, 3) + b | g", "--of", "a", "--vcov", "hc1"], 1),
    ],
)
def test_what_is_alike_in_every_row_is_found_from_one(regcli, monkeypatch, calls_of, words, passed):
    command, sums = (words[0], GRID, *words[1:], "-f", "json"), calls_of(averages._Averager, "sums")
    quick = regcli(*command).json
    assert len(sums[0][0].quantities) == (passed or len(quick["means"]))
    monkeypatch.setattr(averages, "_anchors", lambda fit, quantities: list(range(len(quantities))))
    same_numbers(quick, regcli(*command).json)


@pytest.mark.parametrize("count", [3, 4, 5, 6, 11, 12, 300, 5000])
def test_shapiro_wilk_is_that_of_scipy(count):
    values = np.random.default_rng(count).standard_t(20, count)
    assert statistic_and_p_value(values) == pytest.approx(tuple(shapiro(values)), rel=1e-4)


def test_rows_with_a_plot_take_one_fit_for_each_group(regcli, calls_of):
    command, fits = ("diagnostics", GRID, "y ~ a + gappy", "--by", "g", "--rows"), calls_of(OrdinaryLeastSquares, "fit")
    rows, groups = regcli(*command).out, len(fits)
    assert regcli(*command, "--plot", "-").out.endswith(rows)
    assert len(fits) == 2 * groups


@pytest.mark.parametrize("model", [["y ~ a | g"], ["y ~ 1 | a ~ b"], ["y ~ a", "--quantile", "0.5"]], ids=" ".join)
def test_rows_get_no_influence_from_a_model_without_leverages(regcli, model):
    assert "The diagnostics rest on them" in regcli("diagnostics", GRID, *model, "--rows", code=2).err


@pytest.mark.parametrize(
    ("words", "fitted"), [(["plot"], 65), (["confint", "--plot", "-"], 65), (["diagnostics", "--plot", "-"], 17)]
)
def test_too_many_panels_are_refused_before_the_other_groups_are_fitted(regcli, write, draws, calls_of, words, fitted):
    write(table_of(y=draws[0], x=draws[1], g=np.arange(400) % 80))
    fits = calls_of(OrdinaryLeastSquares, "fit")
    assert "more than 64 panels" in regcli(words[0], "data.csv", "y ~ x", "--by", "g", *words[1:], code=2).err
    assert len(fits) == fitted


def test_saved_groups_share_a_design_only_where_it_is_the_same(regcli, write, draws):
    write(table_of(y=draws[0], f=list("ab") * 150 + list("ac") * 50, g=np.arange(400) // 100))
    regcli("fit", "data.csv", "y ~ f", "--by", "g", "--save", "m.json")
    first, second, _, last = (model.fit.design for model in load_models("m.json").groups.values())
    assert first is second
    assert last.names == ["(Intercept)", "fc"]


def test_the_periods_of_many_small_groups_do_not_pile_up():
    total = PeriodSums([(np.arange(1000.0), np.ones((1, 1000)))])
    for _ in range(500):
        total += PeriodSums([(np.zeros(1), np.ones((1, 1)))])
    assert len(total.pieces) < 100
    assert total.merged()[1][0, :2].tolist() == [501, 1]


@pytest.mark.parametrize(("formula", "are_all_smooth"), [("y > x ~ x + g", True), ("y > 2 * x ~ x + rare", False)])
def test_a_smooth_profile_takes_four_refits(regcli, write, monkeypatch, calls_of, formula, are_all_smooth):
    y, x = np.random.default_rng(1).normal(size=(2, 4000)).round(3)
    write(table_of(y=y, x=x / 4, g=np.arange(4000) % 2, rare=np.arange(4000) < 9))
    command = ("confint", "data.csv", formula, "--family", "binomial", "-f", "json")
    exact = regcli(*command).json
    monkeypatch.setattr(confint, "_MANY_ROWS", 1)
    refits = calls_of(confint, "_signed_root")
    same_numbers(regcli(*command).json, exact, 1e-6)
    assert (len(refits) == 3 * 4) == are_all_smooth


def test_medians_are_the_same_a_few_at_a_time(regcli, monkeypatch):
    command = ("predict", GRID, "y ~ a + b + gappy", "--at", "a=median", "--at", "gappy=median")
    together = regcli(*command).out
    monkeypatch.setattr("regcli.model.baseline._MEDIANS_AT_ONCE", 2)
    assert regcli(*command).out == together
