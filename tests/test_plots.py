"""What plots show, and that they can be drawn."""

import re
from pathlib import Path

import numpy as np
import pytest
from conftest import GRID

from regcli.analysis.pictures.clouds import clouds
from regcli.analysis.pictures.picture import Band, Contours, Line, Points
from regcli.data.chunk import Chunk
from regcli.engine.dataset import Dataset, Threads
from regcli.engine.store import Store
from regcli.engine.workers import Workers

TABLE = np.genfromtxt(GRID, delimiter=",", names=True)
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


def layers(panel, kind):
    return [layer for layer in panel.layers if isinstance(layer, kind)]


@pytest.mark.parametrize(
    ("model", "weight"),
    [
        (["y ~ poly(a, 2)"], []),
        (["y ~ a", "--weights", "1/a^2", "--center", "a", "--vcov", "hc3"], []),
        (["y ~ a", "--weights", "k"], ["--at", f"k={TABLE['k'].mean()}"]),
        (["count ~ log(a)", "--family", "poisson"], None),
    ],
)
def test_the_curve_and_the_bands_are_those_of_predict(regcli, drawn, model, weight):
    regcli("plot", GRID, *model)
    (panel,) = drawn.pop().panels
    ((line,), bands) = layers(panel, Line), layers(panel, Band)
    at = ["--at", "a=" + ",".join(map(repr, line.x.tolist())), *(weight or []), "-f", "json"]
    for band, interval in zip(bands, ["confidence"] if weight is None else ["prediction", "confidence"], strict=True):
        run = regcli("predict", GRID, *model, *at, "--interval", interval)
        for values, column in ((line.y, "fit"), (band.low, "lwr"), (band.high, "upr")):
            assert values.tolist() == pytest.approx(run.column("predictions", column))


def test_the_points_are_the_data_and_the_residuals(regcli, drawn):
    rows = regcli("diagnostics", GRID, "y ~ a", "--rows", "--plot", "-", "-f", "json").json["rows"]
    regcli("plot", GRID, "y ~ a")
    for picture, names in zip(drawn, (("fitted", "residual"), ("a", "y")), strict=True):
        (points,) = layers(picture.panels[0], Points)
        assert np.transpose([points.x, points.y]) == pytest.approx(np.array([[row[n] for n in names] for row in rows]))


def test_a_relevelled_number_is_drawn_as_a_factor(regcli, drawn):
    regcli("plot", GRID, 'y ~ relevel(k, "5")')
    assert list(drawn[0].panels[0].x_names) == ["1", "2", "5", "10"]


def test_points_are_moved_with_the_predictors_that_are_held(regcli, drawn):
    regcli("plot", GRID, "y ~ a + b")
    slope = regcli("fit", GRID, "y ~ a + b", "-f", "json").column("coefficients", "estimate")[2]
    (points,) = layers(drawn[0].panels[0], Points)
    assert points.y == pytest.approx(TABLE["y"] - slope * (TABLE["b"] - TABLE["b"].mean()))


def test_the_other_residual_panels_show_rs_measures(regcli, drawn):
    run = regcli("diagnostics", GRID, "y ~ a", "--rows", "--plot", "-", "-f", "json")
    standardised, hat = (np.array(run.column("rows", name)) for name in ("std_residual", "hat"))
    quantiles, spread, leverage = (layers(panel, Points)[0] for panel in drawn[0].panels[1:])
    assert quantiles.y == pytest.approx(np.sort(standardised))
    assert spread.y == pytest.approx(np.abs(standardised) ** 0.5)
    assert np.array([leverage.x, leverage.y]) == pytest.approx(np.array([hat, standardised]))


@pytest.mark.parametrize(
    ("family", "is_large"), [([], False), (["--family", "poisson"], False), (["--family", "poisson"], True)]
)
def test_the_surface_is_the_likelihood_at_each_guess(regcli, drawn, monkeypatch, family, is_large):
    monkeypatch.setattr("regcli.analysis.pictures.surface._QUADRATIC_ABOVE", 0 if is_large else 1000)
    regcli("likelihood", GRID, "count ~ b", *family, "--plot", "-")
    (surface,) = layers(drawn[0].panels[0], Contours)
    guess = regcli("likelihood", GRID, "count ~ b", *family, f"--coef={surface.x[12]},{surface.y[25]}", "-f", "json")
    assert surface.z[25, 12] == pytest.approx(guess.column("likelihood", "log_lik")[1], abs=0.05 if is_large else 1e-8)


def test_each_panel_of_the_matrix_has_its_own_two_columns(regcli, drawn):
    regcli("plot", GRID, "-c", "a,b,y")
    for panel in drawn[0].panels:
        for points in layers(panel, Points):
            assert [points.x.tolist(), points.y.tolist()] == [
                TABLE[panel.x_label].tolist(),
                TABLE[panel.y_label].tolist(),
            ]


def test_a_reports_intervals_are_per_standard_deviation(regcli, monkeypatch):
    pictures = []
    monkeypatch.setattr("regcli.render.plot_image.image", lambda picture, *_: pictures.append(picture) or b"")
    regcli("report", GRID, "y ~ a")
    (slope,) = regcli("confint", GRID, "y ~ scale(a)", "-f", "json").json["intervals"][1:]
    assert layers(pictures[0].panels[0], Line)[1].x.tolist() == pytest.approx([slope["conf_low"], slope["conf_high"]])
