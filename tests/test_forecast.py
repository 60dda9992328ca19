"""predict --ahead, and the plot of a series."""

import numpy as np
import pandas as pd
import pytest
from conftest import SAMPLES, table_of
from scipy import stats

from regcli.analysis.pictures.picture import Band, Line

DAILY = SAMPLES / "daily.csv"
PANEL = ["--time", "date", "--panel", "site"]


@pytest.fixture
def series(write):
    random, y = np.random.default_rng(3), [50.0]
    for _ in range(199):
        y.append(10 + 0.8 * y[-1] + random.normal())
    write(table_of(t=range(200), y=y))
    return np.array(y)


def ahead(regcli, formula, *more, data="data.csv"):
    return pd.DataFrame(regcli("predict", data, formula, *more, "-f", "json").json["predictions"])


def estimates(regcli, formula, *more, data="data.csv"):
    return regcli("fit", data, formula, *more, "-f", "json").column("coefficients", "estimate")


@pytest.mark.parametrize(
    ("times", "following"),
    [
        (["2023-10-31", "2023-11-30", "2023-12-31"], ["2024-01-31", "2024-02-29"]),
        (["2023-07-01", "2023-08-01", "2023-09-01"], ["2023-10-01", "2023-11-01"]),
        (["2021-01-01", "2022-01-01", "2023-01-01"], ["2024-01-01", "2025-01-01"]),
        (["2024-01-01 21:00", "2024-01-01 22:00", "2024-01-01 23:00"], ["2024-01-02", "2024-01-02 01:00:00"]),
        (["2024-01-05", "2024-01-08", "2024-01-09", "2024-01-10", "2024-01-11"], ["2024-01-12", "2024-01-15"]),
        ([1990, 1995, 2000], [2005, 2010]),
    ],
)
def test_the_next_times(regcli, write, times, following):
    write(table_of(t=times, y=np.arange(len(times)) ** 2))
    found = ahead(regcli, "y ~ t", "--time", "t", "--ahead", "2")
    assert (found.t.tolist(), found.note.tolist()) == (following, [None, None])


def test_a_lagged_response_is_fed_forward_and_its_intervals_widen(regcli, series):
    fit = regcli("fit", "data.csv", "y ~ lag(y)", "--time", "t", "-f", "json")
    (a, b), (sigma,) = fit.column("coefficients", "estimate"), fit.column("model", "sigma")
    covariance = np.array([list(row.values())[1:] for row in fit.json["covariance"]])
    found = ahead(regcli, "y ~ lag(y)", "--time", "t", "--ahead", "6", "--interval", "prediction", "--se")
    value, gradient, noise = series[-1], np.zeros(2), 0
    for row in found.itertuples():
        value, gradient, noise = a + b * value, [1, value] + b * gradient, sigma**2 + b**2 * noise
        variance = gradient @ covariance @ gradient
        margin = stats.t.ppf(0.975, 197) * (variance + noise) ** 0.5
        assert (row.fit, row.se_fit, row.upr) == pytest.approx((value, variance**0.5, value + margin))


def test_a_forecast_of_growth_goes_back_through_the_log_and_the_difference(regcli, series):
    formula = "100 * diff(log(y)) ~ lag(log(y), 2)"
    (a, b), logs = estimates(regcli, formula, "--time", "t"), np.log(series).tolist()
    for _ in range(5):
        logs.append(logs[-1] + (a + b * logs[-2]) / 100)
    assert ahead(regcli, formula, "--time", "t", "--ahead", "5").fit.tolist() == pytest.approx(100 * np.diff(logs)[-5:])


def test_the_same_model_in_levels_or_differences_has_the_same_intervals(regcli, series):
    options = ["--time", "t", "--ahead", "4", "--interval", "prediction", "--back-transform"]
    plain, nested = (
        ahead(regcli, f"log(y) ~ {right}", *options)
        for right in ("lag(log(y)) + lag(log(y), 2)", "log(lag(y)) + lag(diff(log(y)))")
    )
    assert nested[["fit", "lwr", "upr"]].to_numpy() == pytest.approx(plain[["fit", "lwr", "upr"]].to_numpy())


def test_a_glm_feeds_its_mean_forward(regcli, series):
    model = ["y ~ log(lag(y))", "--time", "t", "--family", "gamma", "--link", "log"]
    a, b = estimates(regcli, *model)
    first = np.exp(a) * series[-1] ** b
    assert ahead(regcli, *model, "--ahead", "2").fit.tolist() == pytest.approx([first, np.exp(a) * first**b])


def test_each_unit_goes_on_from_its_own_last_row_with_the_predictors_given(regcli, write):
    data = pd.read_csv(DAILY).iloc[:-1].sample(frac=1, random_state=1)
    data.to_csv("data.csv", index=False)
    model = ["kwh ~ temp + lag(temp) + lag(kwh)", *PANEL]
    a, now, before, own = estimates(regcli, *model)
    write("temp,date\n7,2027-01-02\n5,2027-01-01\n3,2026-12-31\n", "new.csv")
    found = ahead(regcli, *model, "--ahead", "2", "--new", "new.csv")
    assert list(found.columns[:3]) == ["site", "date", "temp"]
    assert found.date.tolist() == ["2027-01-01", "2027-01-02"] * 2 + ["2026-12-31", "2027-01-01"]
    for site, (first, second) in (("depot", (5, 7)), ("shop", (3, 5))):
        last = data[data.site == site].sort_values("date").iloc[-1]
        next_day = a + now * first + before * last.temp + own * last.kwh
        assert found.fit[found.site == site].tolist() == pytest.approx(
            [next_day, a + now * second + before * first + own * next_day]
        )


def test_at_makes_a_path_for_each_value_and_the_rest_are_held(regcli):
    model = ["kwh ~ site + temp + lag(kwh)", *PANEL, "--ahead", "3"]
    both, cold = (ahead(regcli, *model, "--at", at, data=DAILY) for at in ("temp=0,10", "temp=0"))
    assert both[both.temp == 0].fit.tolist() == pytest.approx(cold.fit.tolist())
    run = regcli("predict", DAILY, *model)
    assert "held at the mean or the commonest level of the fit: temp" in run.err
    assert run.out == regcli("predict", DAILY, *model, "--at", "temp=mean").out


def test_groups_get_their_own_rows_of_new(regcli, write):
    write("site,date,temp\nshop,2027-01-01,1\ndepot,2027-01-01,2\noffice,2027-01-01,3\n", "new.csv")
    found = ahead(
        regcli, "kwh ~ temp", "--time", "date", "--by", "site", "--ahead", "1", "--new", "new.csv", data=DAILY
    )
    assert list(zip(found.site, found.temp, strict=True)) == [("depot", 2), ("office", 3), ("shop", 1)]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["kwh ~ temp"], "--time"),
        (["abs(kwh) ~ lag(kwh)", *PANEL], "does not say what kwh will be"),
        (["kwh ~ site", *PANEL, "--at", "site=shop"], "sets site itself"),
        (["kwh ~ lag(kwh)", *PANEL, "--at", "kwh=3"], "cannot be given"),
    ],
)
def test_a_forecast_that_cannot_be_made_is_refused(regcli, arguments, message):
    assert message in regcli("predict", DAILY, *arguments, "--ahead", "2", code=2).err


def test_the_plot_shows_the_series_the_fit_and_the_forecast(regcli, drawn, series):
    model = ["y ~ lag(y)", "--time", "t"]
    regcli("plot", "data.csv", *model, "--ahead", "4")
    points, around, fit, band, line = drawn[0].panels[0].layers
    assert (type(band), type(line)) == (Band, Line)
    forecast = ahead(regcli, *model, "--ahead", "4", "--interval", "prediction")
    assert np.array([line.x, line.y, band.low, band.high]) == pytest.approx(
        forecast[["t", "fit", "lwr", "upr"]].T.to_numpy()
    )
    assert points.y == pytest.approx(series[1:])
    assert fit.y == pytest.approx(ahead(regcli, *model).fit[1:])
    assert around.high == pytest.approx(ahead(regcli, *model, "--interval", "confidence").upr[1:])


def test_the_report_has_the_series_and_the_forecast(regcli):
    model = ["kwh ~ site + temp", *PANEL, "--ahead", "2"]
    page = regcli("report", DAILY, *model, "-f", "md").out
    assert all(part in page for part in ("## Over time", "## Forecast", "2027"))
    found = regcli("report", DAILY, *model, "-f", "json").json["predictions"]
    assert found == regcli("predict", DAILY, *model, "--interval", "prediction", "-f", "json").json["predictions"]
