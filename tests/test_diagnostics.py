"""Verdicts, remedies, plain readings and plots."""

import re
import shlex
from pathlib import Path

import numpy as np
import pytest
from conftest import GRID, table_of

from regcli.analysis.pictures.clouds import clouds
from regcli.data.chunk import Chunk
from regcli.engine.dataset import Dataset, Threads
from regcli.engine.store import Store
from regcli.engine.workers import Workers


def checks(regcli, write, y, formula="y ~ x + z", *more, **columns):
    write(table_of(y=y, **columns))
    run = regcli("diagnostics", "data.csv", formula, *more, "-f", "json")
    return {row["check"]: row for row in run.json["checks"]}, run.json


def problems(found):
    return {name for name, row in found.items() if row["verdict"] == "problem"}


@pytest.fixture
def draws():
    random = np.random.default_rng(5)
    return random.uniform(1, 5, 400), random.normal(size=400), random.normal(size=400)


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


def test_the_remedy_can_be_typed_and_works(regcli, write, draws):
    x, z, noise = draws
    advice = checks(regcli, write, x**2 + noise, x=x, z=z)[0]["reset"]["advice"]
    (formula,) = shlex.split(re.search("'.*?'", advice)[0])
    assert problems(checks(regcli, write, x**2 + noise, formula, "--center", "x", x=x, z=z)[0]) == set()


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


def reading(regcli, *model, data=GRID):
    return " ".join(regcli("fit", data, *model, "--explain", "-f", "json").column("explanation", "sentence"))


def test_log_models_are_read_as_elasticities_and_ratios(regcli, write, draws):
    x, z, noise = draws
    d = (z > 0) * 1
    write(table_of(y=np.exp(0.627 * np.log(x) + 1.176 * d + noise * 1e-5), x=x, d=d))
    for response in ("log(y)", "log10(y)"):
        text = reading(regcli, f"{response} ~ log(x) + d", data="data.csv")
        assert "elasticity for x is 0.627" in text
        assert "Where d is 1 higher, expect y to be about 3.24 times as much" in text


def test_glms_are_read_as_odds_and_rate_ratios(regcli, write):
    write("g,hits,misses\na,10,20\nb,30,20\n")
    odds = reading(regcli, "cbind(hits, misses) ~ g", "--family", "binomial", data="data.csv")
    assert "Where g is b rather than a, expect the odds of hits to be about 3 times as high" in odds
    rates = reading(regcli, "hits ~ g + offset(log(hits + misses))", "--family", "poisson", data="data.csv")
    assert "the rate of hits to be about 1.8 times as high" in rates


@pytest.mark.parametrize("right", ["a * f", "a + I(a^2)", "poly(a, 2)", "ordered(k)", "0 + f", "a + I(2 * a)"])
def test_terms_with_no_reading_of_their_own_get_none(regcli, right):
    assert "expect" not in reading(regcli, f"y ~ {right}")


PLOTS = [
    ["plot", "y ~ a", "-o"],
    ["plot", "y ~ poly(a, 2) * g + f + factor(k) + gappy", "--weights", "w", "-o"],
    ["plot", "flag ~ f", "--family", "binomial", "--by", "g", "-o"],
    ["plot", "-c", "a,gappy,y", "-o"],
    ["diagnostics", "y ~ a + f", "--plot"],
    ["diagnostics", "count ~ f", "--family", "poisson", "--plot"],
    ["likelihood", "y ~ a", "--coef", "3,1", "--parameters", "a,sigma", "--plot"],
    ["likelihood", "flag ~ a + b", "--family", "binomial", "--plot"],
    ["resample", "y ~ a", "--times", "50", "--plot"],
]


@pytest.mark.parametrize("is_binned", [False, True], ids=["points", "binned"])
@pytest.mark.parametrize("command", PLOTS, ids=" ".join)
def test_each_plot_is_drawn_in_a_file_and_in_the_terminal(regcli, monkeypatch, command, is_binned):
    if is_binned:
        monkeypatch.setattr("regcli.analysis.pictures.clouds.MOST_POINTS", 10)
        monkeypatch.setattr("regcli.analysis.pictures.residuals.MOST_POINTS", 10)
    regcli(command[0], GRID, *command[1:], "plot.svg")
    assert Path("plot.svg").read_text().count('<g id="axes_') >= 1
    drawn = regcli(command[0], GRID, *command[1:], "-").out
    assert len(re.findall("[\u2801-\u28ff]", drawn)) > 10
    assert "\x1b" not in drawn


@pytest.mark.parametrize(("name", "signature"), [("plot.png", b"\x89PNG"), ("plot.PDF", b"%PDF")])
def test_the_extension_picks_the_image_format(regcli, name, signature):
    regcli("plot", GRID, "y ~ a", "-o", name)
    assert Path(name).read_bytes().startswith(signature)


def test_binning_keeps_every_row_and_the_extreme_ones_in_place():
    x = np.append(np.random.default_rng(1).normal(size=20_000), 50)
    threads = Threads(Workers(1), Store())
    data = Dataset(threads, [threads.put(Chunk({"x": part}, range(len(part)))) for part in np.array_split(x, 3)], None)
    (cloud,) = clouds(data, lambda chunk: [chunk.numbers("x"), -chunk.numbers("x")], [(0, 1)])
    assert cloud.counts.sum() == len(x)
    assert (cloud.x.max(), cloud.y.min(), cloud.x.min()) == pytest.approx((50, -50, x.min()))
