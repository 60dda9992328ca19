"""--title, --xlabel, --ylabel, --xlim, --ylim, --log and --bands take effect, or are refused with the cause."""

import pytest
from conftest import GRID, SAMPLES
from matplotlib.figure import Figure

DAILY = SAMPLES / "daily.csv"
WORDS = ["--title", "My title", "--xlabel", "Across", "--ylabel", "Up"]


@pytest.fixture
def figures(monkeypatch):
    kept = []
    monkeypatch.setattr(Figure, "savefig", lambda figure, *_, **__: kept.append(figure))
    return kept


@pytest.mark.parametrize(
    "command",
    [
        ["plot", "y ~ a", "-o"],
        ["plot", "-c", "a", "-o"],
        ["confint", "y ~ a", "--plot"],
        ["resample", "y ~ 1", "--times", "20", "--plot"],
        ["likelihood", "y ~ a + b", "--plot"],
    ],
    ids=" ".join,
)
def test_the_words_and_the_limits_reach_the_image_and_the_terminal(regcli, figures, command):
    arguments = [command[0], GRID, *WORDS, "--xlim=-200,600", *command[1:]]
    regcli(*arguments, "plot.png")
    (axes,) = figures[0].axes
    assert [figures[0].texts[0].get_text(), axes.get_xlabel(), axes.get_ylabel()] == WORDS[1::2]
    assert axes.get_xlim() == (-200, 600)
    lines = [line.split() for line in regcli(*arguments, "-").out.splitlines()]
    assert all(words.split() in lines for words in WORDS[1::2])
    assert any(line[:1] == ["-200"] and line[-1] == "600" for line in lines)


def test_log_axes_in_the_image_and_the_terminal(regcli, figures):
    arguments = ["plot", GRID, "n ~ a", "--log", "xy", "--ylim", "1,1000"]
    regcli(*arguments, "-o", "plot.png")
    (axes,) = figures[0].axes
    assert (axes.get_xscale(), axes.get_yscale(), axes.get_ylim()) == ("log", "log", (1, 1000))
    rows = {line.split()[0]: n for n, line in enumerate(regcli(*arguments).out.splitlines()) if "┤" in line}
    assert rows["1"] - rows["10"] == pytest.approx(rows["100"] - rows["1000"], abs=1)


def test_each_axis_has_its_own_label_and_limits_of_its_own_kind(regcli, figures):
    limits = ["--xlim", "1970-01-11,2027-01-01", "--xlim", "Tuesday,Thursday", "--xlabel", "Day", "--xlabel", "Weekday"]
    days = "factor(weekdays(as.Date(round(temp))))"
    regcli("plot", DAILY, f"kwh ~ date + {days} + site", *limits, "-o", "plot.png")
    dates, levels = figures[0].axes
    assert (dates.get_xlabel(), dates.get_xlim()[0], levels.get_xlabel()) == ("Day", 10, "Weekday")
    assert [label.get_text() for label in levels.get_xticklabels()] == ["Tuesday", "Wednesday", "Thursday"]


def test_a_users_text_cannot_move_the_cursor(regcli):
    drawn = regcli("plot", GRID, "y ~ a", *(word + "\x1b[2J" * (word[0] != "-") for word in WORDS)).out
    assert "\x1b" not in drawn
    assert drawn.count(r"\x1b[2J") == 3


@pytest.mark.parametrize(
    ("command", "message"),
    [
        (["confint", GRID, "y ~ a", "--title", ""], "--plot, which is not given"),
        (["diagnostics", GRID, "y ~ a", "--log", "x"], "--plot, which is not given"),
        (["plot", GRID, "y ~ b", "--log", "x"], "the x axis, b, goes down to -"),
        (["plot", GRID, "y ~ f", "--log", "x"], "is of levels"),
        (["plot", DAILY, "kwh ~ date", "--log", "xy"], "is of dates"),
        (["plot", GRID, "y ~ a + b", "--xlabel", "A"], "once for each of a and b"),
        (["plot", GRID, "y ~ a", "--xlim", "5"], "two ends"),
        (["plot", GRID, "y ~ a", "--xlim", "5,1"], "leaves nothing"),
        (["plot", GRID, "y ~ a", "--ylim", "0,nan"], "needs numbers"),
        (["plot", DAILY, "kwh ~ date", "--xlim", "1,2"], "needs dates"),
        (["plot", GRID, "y ~ f", "--xlim", "1,2"], "is of levels, and has no '1'"),
        (["plot", GRID, "y ~ log(a)", "--xlim", "0,5"], "must be above zero"),
        (["plot", GRID, "--bands", "none"], "needs a formula"),
        (["plot", GRID, "count ~ a", "--family", "poisson", "--bands", "both"], "has no prediction interval"),
    ],
)
def test_what_cannot_take_effect_is_refused(regcli, command, message):
    assert message in regcli(*command, code=2).err
