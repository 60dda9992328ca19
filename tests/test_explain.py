"""Readings in plain words, and what the report says of them."""

import re

import numpy as np
import pytest
from conftest import GRID, table_of

from regcli.notes import figure


def reading(regcli, *model, data=GRID):
    return " ".join(regcli("fit", data, *model, "--explain", "-f", "json").column("explanation", "sentence"))


def test_log_models_are_read_as_elasticities_and_ratios(regcli, write, draws):
    x, z, noise = draws
    d = (z > 0) * 1
    write(table_of(y=np.exp(0.627 * np.log(x) + 1.176 * d + noise * 1e-5), x=x, d=d))
    for response in ("log(y)", "log10(y)"):
        text = reading(regcli, f"{response} ~ log(x) + d", data="data.csv")
        assert "elasticity for x is 0.627" in text
        assert "Where d is 1 rather than 0, expect y to be about 3.24 times as much" in text


def test_glms_are_read_as_odds_and_rate_ratios(regcli, write):
    write("g,hits,misses\na,10,20\nb,30,20\n")
    odds = reading(regcli, "cbind(hits, misses) ~ g", "--family", "binomial", data="data.csv")
    assert "Where g is b rather than a, expect the odds of hits to be about 3 times as high" in odds
    rates = reading(regcli, "hits ~ g + offset(log(hits + misses))", "--family", "poisson", data="data.csv")
    assert "the rate of hits to be about 1.8 times as high" in rates


@pytest.mark.parametrize("right", ["a * f", "a + I(a^2)", "poly(a, 2)", "ordered(k)", "0 + f"])
def test_terms_with_no_reading_of_their_own_are_read_by_their_average_effects(regcli, right):
    text = reading(regcli, f"y ~ {right}")
    assert "Where" not in text
    for effect in regcli("effects", GRID, f"y ~ {right}", "-f", "json").json["effects"]:
        assert (
            f"expect y to be {figure(abs(effect['estimate']))} {'lower' if effect['estimate'] < 0 else 'higher'}"
            in text
        )
    regcli("fit", GRID, f"y ~ {right}", "--save", "model.json")
    saved = reading(regcli, data="model.json")
    assert "expect" not in saved
    assert "regcli effects" in saved


def test_aliased_terms_are_not_read(regcli):
    assert "expect" not in reading(regcli, "y ~ a + I(2 * a)")


def test_an_interaction_is_read_at_each_level(regcli, write, draws):
    x, z, noise = draws
    write(table_of(y=np.where(z > 0, 2, -3) * 3 * x + noise * 1e-6, x=3 * x, g=np.where(z > 0, "up", "down")))
    assert "that is 3 lower where g is down and 2 higher where g is up" in reading(regcli, "y ~ x * g", data="data.csv")


@pytest.mark.parametrize("right", ["x + I(x^2)", "poly(x, 2)"])
def test_a_parabola_is_said_to_turn_only_where_the_data_show_it(regcli, write, draws, right):
    x, _, noise = draws
    write(table_of(x=x + 2000, peak=noise / 50 - (x - 3.5) ** 2, rising=noise / 50 + x**2, flat=noise))
    assert "highest where x is 2003.5 (95%" in reading(regcli, f"peak ~ {right}", data="data.csv")
    for formula in (f"rising ~ {right}", f"flat ~ {right}", "peak ~ poly(x, 3)"):
        assert "The fitted curve" not in reading(regcli, formula, data="data.csv")


@pytest.mark.parametrize("link", ["logit", "probit"])
def test_a_change_in_probability_is_given_in_points(regcli, write, link):
    write("g,hits,misses\na,10,20\nb,30,20\n")
    text = reading(regcli, "cbind(hits, misses) ~ g", "--family", "binomial", "--link", link, data="data.csv")
    assert "where g is b rather than a, expect the probability of hits to be 26.7 percentage points higher" in text


def test_a_column_of_two_values_is_read_as_two_groups(regcli, write):
    write(table_of(y=[100, 102, 100.1, 102.1], d=[1, 1, 5, 5]))
    for more in ([], ["--center", "d"]):
        text = reading(regcli, "log(y) ~ d", *more, data="data.csv")
        assert "Where d is 5 rather than 1, expect y to be about 1.001 times as much" in text


def test_an_interval_that_spans_zero_says_which_end_is_which(regcli, write):
    write(table_of(y=[5, 9, 4, 7, 2], x=[1, 2, 3, 4, 5]))
    (_, slope) = regcli("confint", "data.csv", "y ~ x", "-f", "json").json["intervals"]
    assert (round(slope["conf_low"], 2), round(slope["conf_high"], 2)) == (-3.57, 1.97)
    assert "0.8 lower on average (95% interval 3.57 lower to 1.97 higher" in reading(regcli, "y ~ x", data="data.csv")


def test_a_centred_column_inside_a_term_is_spelled_out(regcli):
    assert "Where I((a - 5.486)^2) is 1 higher" in reading(regcli, "y ~ I(a^2)", "--center", "a")
    assert "Where (a - 5.486) > 0 is TRUE" in reading(regcli, "y ~ I(a > 0)", "--center", "a")
    assert "with y measured from its mean" in reading(regcli, "y ~ a", "--center", "y")


def test_gross_overdispersion_takes_the_intervals_away(regcli):
    text = reading(regcli, "n ~ a", "--family", "poisson")
    assert "--family quasipoisson" in text
    assert "95%" not in text
    for allowing in (["--family", "quasipoisson"], ["--family", "poisson", "--vcov", "hc3"]):
        assert "95% interval" in reading(regcli, "n ~ a", *allowing)


def test_the_intervals_are_confints_or_it_is_said_that_they_are_not(regcli):
    assert "--method wald" in reading(regcli, "flag ~ b", "--family", "binomial")
    for model in (["y ~ b"], ["flag ~ b", "--family", "binomial", "--vcov", "hc1"]):
        assert "Wald" not in reading(regcli, *model)


def test_no_sentence_or_interval_reads_a_separated_term(regcli):
    model = ['flag & f != "top" ~ b + f', "--family", "binomial"]
    text = reading(regcli, *model)
    assert "Where b is" in text
    assert "here f is" not in text
    page = regcli("report", GRID, *model, "-f", "md").out
    assert "Read with care" in page
    assert not re.search(r"suits the data|e\\?\+\d{3} ", page)
    ends = regcli("report", GRID, *model, "-f", "json").column("coefficients", "conf_high")
    assert [end is not None for end in ends] == [False, True, False, False]


def test_a_condition_that_never_holds_is_passed_over(regcli):
    sentences = "".join(reading(regcli, "a > b ~ I(a > 1e9) * y", "--family", "binomial", "--link", "probit"))
    assert "per rise of" in sentences
    assert "1e9" not in sentences and "1e+09" not in sentences
