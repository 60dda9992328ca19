"""What is drawn is what `predict`, `confint` and `likelihood` print."""

import numpy as np
import pandas as pd
import pytest
from conftest import GRID, SAMPLES

from regcli.analysis.pictures.picture import Band, Contours, Histogram, Line, Points
from regcli.data.cells.dates import spell_date

PANEL = SAMPLES / "panel.csv"
STUDY = "log(sales) ~ price + i(year, chosen, ref = 2019) | firm + year"


@pytest.fixture
def shown(monkeypatch):
    """The pictures as they reach the image, with the groups joined and the options applied."""
    pictures = []
    monkeypatch.setattr("regcli.render.plot_image.image", lambda picture, *_: pictures.append(picture) or b"")
    return pictures


@pytest.fixture
def data(regcli):
    random, count = np.random.default_rng(4), 140
    x, d, exposure = random.lognormal(2, 1, count), np.arange(count) % 3 // 2, random.uniform(1, 30, count)
    table = pd.DataFrame({"x": x, "d": d, "exposure": exposure, "z": random.normal(size=count)})
    table["e"], table["k"] = np.arange(count) % 5 // 3, random.choice([0.1, 1 / 3, 2.5], count)
    table["date"] = pd.date_range("2026-01-01", periods=count).strftime("%Y-%m-%d")
    table["g"] = random.choice([f"G{n:02}" for n in range(35)], count)
    table["y"], table["claims"] = x**0.5 * np.exp(d + random.normal(0, 0.3, count)), random.poisson(exposure * x**0.2)
    table.to_csv("data.csv", index=False)
    return table


def layers(panel, kind):
    return [layer for layer in panel.layers if isinstance(layer, kind)]


def fits(panel):
    return [layer for layer in layers(panel, Line | Points) if layer.label]


def predicted(regcli, model, interval="confidence", **columns):
    pd.DataFrame(columns).to_csv("new.csv", index=False)
    run = regcli("predict", "data.csv", *model, "--new", "new.csv", "--interval", interval, "-f", "json")
    return np.array([run.column("predictions", name) for name in ("fit", "lwr", "upr")])


def test_each_0_1_column_gives_two_lines_where_it_interacts(regcli, data, shown):
    model = ["y ~ x * d + z * e"]
    regcli("plot", "data.csv", *model, "--bands", "prediction", "-o", "plot.png")
    for panel, hue in zip(shown[0].panels, "de", strict=False):
        assert [line.label for line in fits(panel)] == [f"{hue} = 0", f"{hue} = 1"]
        for level, (line, band) in enumerate(zip(fits(panel), layers(panel, Band), strict=True)):
            at = {"x": data.x.mean(), "z": data.z.mean(), "d": 0, "e": 0, hue: level, panel.x_label: line.x}
            assert np.array([line.y, band.low, band.high]) == pytest.approx(
                predicted(regcli, model, "prediction", **at)
            )
    assert len({line.series for panel in shown[0].panels[:2] for line in fits(panel)}) == 4


def test_logged_variables_give_parallel_lines_on_log_axes(regcli, data, shown):
    model = ["log(y) ~ log(x) + d"]
    regcli("plot", "data.csv", *model, "--bands", "confidence", "-o", "plot.png")
    (panel,) = shown[0].panels
    assert (panel.x_label, panel.y_label, panel.x_scale.is_log, panel.y_scale.is_log) == ("x", "y", True, True)
    for d, (line, band) in enumerate(zip(fits(panel), layers(panel, Band), strict=True)):
        assert np.log([line.y, band.low, band.high]) == pytest.approx(predicted(regcli, model, x=line.x, d=d))
        points = layers(panel, Points)[d]
        assert np.array([points.x, points.y]) == pytest.approx(data[data.d == d][["x", "y"]].T.to_numpy())
    regcli("plot", "data.csv", "log(y + 1) ~ log(x) + x", "-o", "plot.png")
    regcli("plot", "data.csv", *model, "--log", "none", "-o", "plot.png")
    assert not any(each.panels[0].x_scale.is_log or each.panels[0].y_scale.is_log for each in shown[1:])


@pytest.mark.parametrize(
    ("model", "response", "back"),
    [
        (["claims ~ x + offset(log(exposure))", "--family", "poisson"], "claims", np.positive),
        (["log(y) ~ x + offset(log(exposure))"], "y", np.exp),
    ],
)
def test_an_exposure_gives_rates(regcli, data, shown, model, response, back):
    regcli("plot", "data.csv", *model, "--bands", "confidence", "-o", "plot.png")
    (panel,) = shown[0].panels
    points, band, line = panel.layers
    assert panel.y_label == f"{response} / exposure"
    assert points.y == pytest.approx(data[response] / data.exposure)
    assert np.array([line.y, band.low, band.high]) == pytest.approx(
        back(predicted(regcli, model, x=line.x, exposure=1))
    )


@pytest.mark.parametrize(
    ("term", "at"),
    [
        ("factor(date %% 7)", {"date": [f"2026-01-0{day}" for day in range(1, 8)]}),
        ("weekdays(date)", {"date": [f"2026-01-{day:02}" for day in range(5, 12)]}),
        ("relevel(k, 2)", {"k": [0.1, 1 / 3, 2.5]}),
        ("factor(round(z) > 0)", {"z": [0, 1]}),
    ],
)
def test_a_factor_made_of_numbers_has_a_fit_at_each_level(regcli, data, shown, term, at):
    regcli("plot", "data.csv", f"y ~ {term}", "--bands", "confidence", "-o", "plot.png")
    points, band, fit = shown[0].panels[0].layers
    assert np.array([fit.y, band.low, band.high]) == pytest.approx(predicted(regcli, [f"y ~ {term}"], **at))
    assert pd.Series(points.y).groupby(np.rint(points.x)).mean().tolist() == pytest.approx(fit.y)


def test_a_column_that_is_a_trend_and_a_factor_is_drawn_and_held_at_its_own_values(regcli, data, shown):
    model = ["y ~ date + factor(date %% 7) + z"]
    regcli("plot", "data.csv", *model, "-o", "plot.png")
    (over_time,), (against_z,) = map(fits, shown[0].panels)
    assert list(map(spell_date, over_time.x)) == data.date.tolist()
    assert over_time.y == pytest.approx(predicted(regcli, model, date=data.date, z=data.z.mean())[0])
    assert against_z.y == pytest.approx(predicted(regcli, model, date=data.date[69], z=against_z.x)[0])


@pytest.mark.parametrize("time", [[], ["--time", "date"]])
@pytest.mark.parametrize(
    ("bands", "kinds"),
    [
        ("both", ["prediction", "confidence"]),
        ("confidence", ["confidence"]),
        ("prediction", ["prediction"]),
        ("none", []),
    ],
)
def test_bands_chooses_the_intervals(regcli, data, shown, time, bands, kinds):
    regcli("plot", "data.csv", "y ~ x", *time, "--bands", bands, "-o", "plot.png")
    for band, kind in zip(layers(shown[0].panels[0], Band), kinds, strict=True):
        assert band.high == pytest.approx(predicted(regcli, ["y ~ x"], kind, x=data.x if time else band.x)[2])


def test_a_level_keeps_its_colour_in_a_group_that_lacks_another(regcli, data, shown):
    data[(data.e == 1) | (data.k > 0.2)].to_csv("data.csv", index=False)
    regcli("plot", "data.csv", "y ~ x + factor(k)", "--by", "e", "-o", "plot.png")
    pairs = {(line.label, line.series) for panel in shown[0].panels for line in fits(panel)}
    assert len(pairs) == len(dict(pairs)) == len(set(dict(pairs).values())) == 3


def bounds_in(run):
    return {row["term"]: [row["estimate"], row["conf_low"], row["conf_high"]] for row in run.json["intervals"]}


def drawn_rows(panel):
    (marks,), bars = layers(panel, Points), layers(panel, Line)[1:]
    return {panel.y_names[int(y)]: [x, *bar.x] for x, y, bar in zip(marks.x, marks.y, bars, strict=True)}


@pytest.mark.parametrize("more", [[], ["--method", "wald", "--level", "0.8"], ["--exponentiate"]])
def test_confint_draws_its_table(regcli, shown, more):
    run = regcli("confint", GRID, "flag ~ a + f", "--family", "binomial", *more, "--plot", "plot.png", "-f", "json")
    (panel,), is_ratio = shown[0].panels, "--exponentiate" in more
    expected = {name: pytest.approx(row) for name, row in bounds_in(run).items() if name != "(Intercept)"}
    assert drawn_rows(panel) == expected
    assert (panel.layers[0].x[0], panel.x_scale.is_log) == (is_ratio, is_ratio)
    assert ("80%" if "--level" in more else "95%") in panel.x_label


@pytest.mark.parametrize("more", [["--level", "0.9"], ["--exponentiate"]])
def test_an_event_study_of_a_saved_model(regcli, shown, more):
    regcli("fit", PANEL, STUDY, "--vcov", "cluster:firm", "--save", "model.json")
    run = regcli("confint", "model.json", *more, "--drop", "price,*2017*", "--plot", "plot.png", "-f", "json")
    (panel,), null, rows = shown[0].panels, "--exponentiate" in more, list(bounds_in(run).values())
    guide, band, marks = panel.layers
    assert list(panel.x_names) == ["2016", "2018", "2019", "2020", "2021", "2022", "2023"]
    assert (guide.y[0], marks.y[2], panel.y_scale.is_log) == (null, null, null)
    assert pytest.approx(np.array(rows)) == np.delete([marks.y, band.low, band.high], 2, axis=1).T


def test_keep_chooses_rows_and_marks_in_each_group(regcli, shown):
    run = regcli("confint", GRID, "y ~ a + b", "--by", "g", "--keep", "b,(Intercept)", "--plot", "p.png", "-f", "json")
    rows = run.json["intervals"]
    assert {row["term"] for row in rows} == {"(Intercept)", "b"}
    assert [row[0] for panel in shown[0].panels for row in drawn_rows(panel).values()] == [r["estimate"] for r in rows]


def test_dummies_do_not_push_the_other_terms_out_of_a_report(regcli, data, shown):
    regcli("report", "data.csv", "y ~ g + x + d", "-f", "md")
    assert list(shown[0].panels[0].y_names) == ["d", "x (per sd)"]
    assert "coefficients of g" in shown[0].captions[-1]


def test_a_report_has_the_instruments_tests_and_its_plots(regcli, shown):
    model = [PANEL, "log(sales) ~ grant | log(price) ~ log(cost)"]
    tests = regcli("fit", *model, "-f", "json").json["instruments"]
    assert regcli("report", *model, "-f", "json").json["instruments"] == tests
    assert f"| Wu-Hausman | {tests[1]['statistic']:.4g} |" in regcli("report", *model, "-f", "md").out
    assert len(shown) == 2


def test_the_surface_holds_sigma_at_the_guess(regcli, shown):
    regcli("likelihood", GRID, "y ~ a", "--sigma", "7", "--plot", "plot.png")
    (surface,) = layers(shown[0].panels[0], Contours)
    guess = regcli("likelihood", GRID, "y ~ a", "--sigma", "7", f"--coef={surface.x[9]},{surface.y[25]}", "-f", "json")
    assert surface.z[25, 9] == pytest.approx(guess.column("likelihood", "log_lik")[1])
    assert surface.z.min() < min(surface.levels) < max(surface.levels) < surface.z.max()


@pytest.mark.parametrize("more", [["-c", "x"], ["-c", "x", "--log", "x"], ["-c", "claims"]])
def test_a_histogram_counts_rows(regcli, data, shown, chunks_of, more):
    chunks_of(50)
    regcli("plot", "data.csv", *more, "-o", "plot.png")
    (bars,) = shown[0].panels[0].layers
    assert bars.heights.tolist() == np.histogram(pd.read_csv("data.csv")[more[1]], bars.edges)[0].tolist()
    assert bars.heights.sum() == len(data)
    assert np.ptp(np.diff(np.log(bars.edges) if "--log" in more else bars.edges)) < 1e-9


def test_the_histogram_of_samples_counts_them(regcli, shown):
    regcli("resample", GRID, "y ~ a", "--times", "200", "--seed", "1", "--plot", "plot.png")
    (bars,), curve = layers(shown[0].panels[1], Histogram), layers(shown[0].panels[1], Line)[0]
    assert bars.heights.sum() == 200
    assert curve.y.mean() == pytest.approx(bars.heights.mean(), rel=0.1)


def test_cells_are_counted_again_on_the_scale_that_is_asked_for(regcli, data, shown, monkeypatch):
    monkeypatch.setattr("regcli.analysis.pictures.clouds.MOST_POINTS", 10)
    regcli("plot", "data.csv", "y ~ x", "--log", "x", "--xlim", ",20", "-o", "plot.png")
    cloud, kept = shown[0].panels[0].layers[0], data.x[data.x <= 20]
    assert np.log10(np.repeat(cloud.x, cloud.counts.astype(int))) == pytest.approx(np.log10(sorted(kept)), abs=0.01)
