"""Text in a plot neither overlaps nor leaves it, and a tick's label says where the tick is."""

import re
from itertools import combinations, pairwise

import numpy as np
import pytest
from conftest import GRID, SAMPLES, table_of
from hypothesis import given
from hypothesis import strategies as st
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure

from regcli.analysis.pictures.extent import Extent
from regcli.analysis.pictures.picture import Scale
from regcli.data.cells.dates import YEAR_FIRST, days
from regcli.render.plots.ticks import value_ticks

LONG = "Northern and Western Mountain Division, "
RANDOM = np.random.default_rng(2)
EVEN, NOISE = np.linspace(0, 1, 300), RANDOM.normal(size=300)


@pytest.fixture
def figures(monkeypatch):
    """The figures that a command would save."""
    kept = []
    monkeypatch.setattr(Figure, "savefig", lambda figure, *_, **__: kept.append(figure))
    return kept


def texts_of(figure):
    yield from figure.texts
    for legend in figure.legends:
        yield from legend.get_texts()
    for axes in figure.axes:
        yield from (axes.title, axes.xaxis.label, axes.yaxis.label, *axes.get_xticklabels(), *axes.get_yticklabels())


def assert_legible(figure):
    figure.set_dpi(150)
    renderer = FigureCanvasAgg(figure).get_renderer()
    figure.draw_without_rendering()
    for axes in figure.axes:
        assert len(axes.get_xticks()) >= 2
        assert len(axes.get_yticks()) >= 1
    keys = [("the legend", legend.get_window_extent(renderer)) for legend in figure.legends]
    boxes = [(text.get_text(), text.get_window_extent(renderer)) for text in texts_of(figure) if text.get_text()]
    assert [text for text, box in boxes + keys if figure.bbox.count_contains(box.corners()) < 4] == []
    boxes += [("a panel", axes.bbox) for axes in figure.axes]
    assert [(a, b) for (a, one), (b, other) in combinations(boxes, 2) if one.overlaps(other)] == []


@pytest.mark.parametrize(
    ("start", "span"),
    [(0, 1e-12), (0, 7e-5), (-1, 2), (1999, 11), (0, 1e6), (-4e7, 9e7), (0, 3e15), (1e9, 10), (0.5, 1e-7)],
)
def test_numbers_of_any_size(regcli, write, figures, start, span):
    write(table_of(x=start + span * EVEN, z=start + span * EVEN**3, y=start + span * (EVEN + NOISE / 9)))
    regcli("plot", "data.csv", "y ~ x + z", "-o", "plot.png")
    assert_legible(figures[0])
    for axes in figures[0].axes:
        labels = [float(label.get_text().replace(",", "")) for label in axes.get_xticklabels()]
        assert labels == axes.get_xticks().tolist()


@pytest.mark.parametrize("name", ["{}", "L{}", LONG + "{}"], ids=["numbers", "short", "long"])
@pytest.mark.parametrize("count", [3, 14, 60])
def test_any_number_of_levels(regcli, write, figures, count, name):
    levels = ['"' + name.format(1990 + row % count) + '"' for row in range(300)]
    write(table_of(g=levels, h=[f'"{LONG}{row // 7 % 8}"' for row in range(300)], y=NOISE))
    regcli("plot", "data.csv", "y ~ factor(g)" + " + h" * (count == 14), "-o", "plot.png")
    regcli("confint", "data.csv", "y ~ factor(g)", "--plot", "plot.png")
    for figure in figures:
        assert_legible(figure)
    across, down = figures[0].axes[0].get_xticklabels(), figures[1].axes[0].get_yticklabels()
    assert len({label.get_text() for label in down}) == count - 1
    assert name == "{}" or len({label.get_text() for label in across}) == count


@pytest.mark.parametrize(
    "command",
    [
        ["plot", SAMPLES / "litigation.csv", "result ~ policylimits + reserve", "-o"],
        ["plot", SAMPLES / "litigation.csv", "-c", "result,policylimits,reserve", "-o"],
        ["plot", SAMPLES / "daily.csv", "kwh ~ date", "--by", "site", "-o"],
        ["plot", GRID, "y ~ a", "--title", LONG * 9, "--xlabel", LONG * 5, "--ylabel", LONG * 5, "-o"],
        ["diagnostics", SAMPLES / "litigation.csv", "result ~ reserve", "--plot"],
        ["confint", SAMPLES / "panel.csv", "sales ~ price + i(year, chosen, ref = 2019) | firm", "--plot"],
    ],
    ids=["readme", "matrix", "dates", "long labels", "residuals", "event study"],
)
def test_each_kind_of_plot(regcli, figures, command):
    regcli(*command, "plot.png")
    assert_legible(figures[0])


def test_a_panel_of_many_levels_does_not_widen_the_others(regcli, write, figures):
    write(table_of(g=[f"L{row % 48}" for row in range(300)], x=EVEN, z=EVEN**3, y=NOISE))
    regcli("plot", "data.csv", "y ~ g + x + z", "-o", "plot.png")
    assert_legible(figures[0])
    levels, first, second = (axes.bbox.width for axes in figures[0].axes)
    assert levels > first + second


def test_a_report_has_each_plot_again_for_a_phone(regcli, write, figures):
    write(table_of(g=[f'"{LONG}{row % 4}"' for row in range(300)], x=EVEN * 1e6, z=EVEN**3, y=NOISE))
    page = regcli("report", "data.csv", "y ~ g + x + z").out
    assert page.count("<source media=") == page.count("<img") == 3
    assert 'class="scroll stacked"' in page
    for figure in figures[3:]:
        assert_legible(figure)
        # On a screen of 343 pixels, type of 9 points is then at least 10 pixels high.
        assert figure.get_figwidth() * 72 < 343 * 9 / 10


def test_a_legend_keeps_a_users_text(regcli, write, figures):
    write(table_of(_g=["$a$", "b"] * 150, x=EVEN, y=NOISE))
    regcli("plot", "data.csv", "y ~ x + `_g`", "-o", "plot.png")
    assert [text.get_text() for text in figures[0].legends[0].get_texts()] == ["_g = $a$", "_g = b"]


@given(st.floats(-12, 12), st.floats(-6, 9), st.booleans())
def test_a_tick_is_labelled_exactly(power, width, is_log):
    low = 10**power
    extent = Extent(low, low * (1 + 10**width), Scale(is_log))
    ticks = value_ticks(extent, 70, lambda text: len(text) + 2)
    assert len(ticks) >= 2
    assert all(extent.low <= value <= extent.high and float(text.replace(",", "")) == value for value, text in ticks)


@pytest.mark.parametrize(
    ("first", "last", "expected"),
    [
        ("1978-03-01", "2011-01-01", ["1980", "1990", "2000", "2010"]),
        ("2026-08-20", "2026-11-10", ["Sep 2026", "Oct 2026", "Nov 2026"]),
        ("2026-09-01", "2026-09-25", ["2026-09-07", "2026-09-14", "2026-09-21"]),
        ("2026-09-01 08:30", "2026-09-01 12:10", ["09:00", "10:00", "11:00", "12:00"]),
    ],
)
def test_dates_are_ticked_at_round_dates(first, last, expected):
    extent = Extent(days(first, YEAR_FIRST), days(last, YEAR_FIRST), Scale(), is_date=True)
    assert [tick.text for tick in value_ticks(extent, 48, lambda text: max(len(text), 8) + 2)] == expected


@pytest.mark.parametrize(("start", "span"), [(0, 10), (1999, 11), (0, 1e6), (0, 1e-9)])
@pytest.mark.parametrize("columns", [50, 80])
def test_the_terminals_ticks_stand_under_their_values(regcli, write, monkeypatch, start, span, columns):
    monkeypatch.setenv("COLUMNS", str(columns))
    write(table_of(x=start + span * EVEN, y=NOISE))
    lines = regcli("plot", "data.csv", "y ~ x", f"--xlim={start},{start + span}").out.splitlines()
    assert max(map(len, lines)) <= columns
    rule, labels = next(pair for pair in pairwise(lines) if "└" in pair[0])
    rule = rule.partition("└")[2]
    places = [start + span * (tick.start() + 0.5) / len(rule) for tick in re.finditer("┬", rule)]
    assert len(places) > 1
    assert [float(label.replace(",", "")) for label in labels.split()] == pytest.approx(places, abs=span / len(rule))
    assert ("," in labels) == (span == 1e6)


@pytest.mark.parametrize("by", [[], ["--by", "g"]])
def test_a_wide_table_is_folded_on_a_terminal_only(regcli, monkeypatch, by):
    command = ["fit", GRID, "y ~ a", "--table", "model", *by]
    whole = regcli(*command).out
    monkeypatch.setenv("COLUMNS", "80")
    monkeypatch.setenv("NO_COLOR", "1")
    monkeypatch.setattr("regcli.render.destination.is_terminal", lambda path: True)
    folded = regcli(*command).out
    assert max(map(len, folded.splitlines())) <= 80 < max(map(len, whole.splitlines()))
    assert set(folded.split()) == set(whole.split())
