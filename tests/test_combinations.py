"""Every command with every pair of model options gives what an equivalent plainer run gives, or refuses the pair.

A new command or model option fails here until it has an entry in `COMMANDS` or `USES`.
"""

import re
from collections.abc import Callable
from dataclasses import dataclass, replace
from itertools import combinations

import click
import numpy as np
import pandas as pd
import pytest
from conftest import near

from regcli.analysis.pictures.picture import Band, Line
from regcli.cli import options
from regcli.cli.main import group

# {x} is the column as it was read, wherever --center must leave it alone. {lag} is a lag, where there is a time.
FORMULA, SMALLER = "y ~ x + z + g + offset(log({x})) + {lag}", "y ~ z + offset(log({x}))"
COMMANDS = {
    "fit": ["fit", FORMULA],
    "confint": ["confint", FORMULA, "--method", "wald"],
    "confint, by default": ["confint", FORMULA],
    "predict": ["predict", FORMULA, "--se", "--interval", "confidence"],
    "predict one": ["predict", FORMULA, "--interval", "prediction"],
    "diagnostics": ["diagnostics", FORMULA],
    "diagnostics --rows": ["diagnostics", FORMULA, "--rows"],
    "anova": ["anova", FORMULA, "--type", "2"],
    "anova of two": ["anova", SMALLER, FORMULA],
    "compare": ["compare", SMALLER, FORMULA],
    "hypothesis": ["hypothesis", FORMULA, "-t", "x = z"],
    "effects": ["effects", "y ~ x * z + g + {lag}", "--of", "z,g"],
    "means": ["means", FORMULA, "--at", "z=0,1", "--pairwise"],
    "validate": ["validate", SMALLER, FORMULA, "--test", "data.csv"],
    "ttest": ["ttest", "y ~ {x} > 3"],
    "likelihood": ["likelihood", FORMULA],
    "resample": ["resample", FORMULA, "--times", "4", "--seed", "1"],
    "report": ["report", FORMULA],
    "plot": ["plot", "y ~ x + g"],
    "describe": ["describe", "-c", "y"],
    "center": ["center", "-c", "y", "--suffix", "_c"],
    "check": ["check"],
}
TAKE_SAVED_MODELS = ("confint", "predict", "predict one", "hypothesis")
# Without these options the command shows something else.
NEEDED_BY_COMMAND = {
    ("check", "by"),
    *((command, name) for command in ("check", "plot", "validate") for name in ("time", "panel")),
}
ESTIMATES = {"estimate", "fit", "fitted", "sum_sq", "deviance", "rss", "curve"}
WORDS = {"verdict", "check"}
# Names that the code might use for columns of its own.
NEW_NAMES = {"x": "hat", "z": "predictor", "g": "pearson", "w": "(weights)", "firm": "(key)", "site": "(group)"}


def generated():
    random, count = np.random.default_rng(11), 144
    row = np.arange(count)
    data = pd.DataFrame(
        {
            "id": row,
            "x": random.uniform(1, 5, count).round(2),
            "z": random.normal(size=count).round(2),
            "g": np.array(list("abc"))[row % 3],
            "site": np.where(row < count / 2, "east", "west"),
            "firm": row // 6,
            "day": row % 6,
            "w": np.where(row // 6 == 3, 0, random.integers(1, 4, count)),
        }
    )
    return data.assign(y=random.poisson(4 * data.x * np.exp(data.z / 4)) + 1.0, x0=data.x)


@dataclass(frozen=True)
class Case:
    data: pd.DataFrame
    uses: dict[str, list[str]]
    x: str = "x"
    lag: str = "x0:z"
    compared: frozenset[str] | None = None
    """The columns of the result that must agree; None is all."""

    def without(self, name, **changes):
        return replace(self, uses={key: words for key, words in self.uses.items() if key != name}, **changes)

    @property
    def is_used(self):
        has_lag = self.data.day > 0 if "panel" in self.uses else self.data.id > (0 if "time" in self.uses else -1)
        has_lag |= self.lag != "lag(x0)"
        return has_lag & (self.data.z > (-1 if "subset" in self.uses else -np.inf))


@dataclass(frozen=True)
class Use:
    words: list[str]
    plainly: Callable[[Case], Case] | None = None
    """The same model without the option."""


def as_filtered_file(case):
    return case.without("subset", data=case.data[case.is_used])


def as_repeated_rows(case):
    return case.without("weights", data=case.data.loc[case.data.index.repeat(case.data.w)], compared=ESTIMATES)


def as_centred_column(case):
    data = case.data
    weights = case.is_used * (data.w if "weights" in case.uses else 1)
    groups = data.site if "by" in case.uses else 0 * data.id
    mean = (weights * data.x).groupby(groups).transform("sum") / weights.groupby(groups).transform("sum")
    return case.without("center", data=data.assign(x=data.x - mean), x="x0")


def as_first_level(case):
    return case.without("ref", data=case.data.replace({"g": {"c": "_c"}}))


def as_one_group(case):
    return case.without("by", data=case.data[case.data.site == "west"])


def as_lm(case):
    return case.without("gaussian", compared=ESTIMATES - {"deviance"})


def as_default_link(case):
    return replace(case, uses=case.uses | {"link": ["--family", "quasipoisson"]})


def as_named_clusters(case):
    return replace(case, data=case.data.assign(firm=[f"firm {number:02}" for number in case.data.firm]))


def as_lagged_column(case):
    """Lags come from all rows of a unit, whatever the subset or the weights."""
    data = case.data
    units = [data.firm] if "panel" in case.uses else [data.site] if "by" in case.uses else [0 * data.id]
    uses = {name: words for name, words in case.uses.items() if name not in ("time", "panel")}
    return replace(
        case,
        data=data.assign(x1=data.x0.groupby(units).shift()),
        uses=uses,
        lag="x1" if case.lag == "lag(x0)" else case.lag,
    )


USES = {
    "gaussian": Use(["--family", "gaussian"], as_lm),
    "poisson": Use(["--family", "poisson"]),
    "link": Use(["--link", "log", "--family", "quasipoisson"], as_default_link),
    "negative binomial": Use(["--family", "negative-binomial"]),
    "quantile": Use(["--quantile", "0.37"]),
    "weights": Use(["--weights", "w * ({x} > 0)"], as_repeated_rows),
    "subset": Use(["--subset", "z > -1", "--subset", "{x} > 0"], as_filtered_file),
    "center": Use(["--center", "x"], as_centred_column),
    "ref": Use(["--ref", "g=c"], as_first_level),
    "hc3": Use(["--vcov", "hc3"]),
    "cluster": Use(["--vcov", "cluster:firm"], as_named_clusters),
    "time": Use(["--time", "id"], as_lagged_column),
    "panel": Use(["--panel", "firm", "--time", "day"], as_lagged_column),
    "nw": Use(["--vcov", "nw:2", "--time", "id"]),
    "by": Use(["--by", "site"], as_one_group),
}


def test_every_command_and_model_option_takes_part():
    assert {words[0] for words in COMMANDS.values()} == set(group.list_commands(click.Context(group)))
    assert {use.words[0] for use in USES.values()} == {option.opts[-1] for option in options.MODEL}


def curves(picture):
    """The heights of the last group's curves and confidence bands."""
    layers = [layer for panel in picture.panels for layer in panel.layers]
    lines = [layer.y for layer in layers if isinstance(layer, Line)]
    bands = [layer.high for layer in layers if isinstance(layer, Band)]
    heights = zip(np.sort(np.concatenate(lines)[::20]), np.sort(np.concatenate(bands)[::20]), strict=False)
    return {"plot": [{"curve": curve, "band": band} for curve, band in heights]}


@pytest.fixture
def answer(regcli, drawn):
    """The result's tables, or None if the command line is refused."""

    def run(name, case, is_saved=False, names=None):
        def spelled(word):
            word = word.format(x=case.x, lag=case.lag)
            for old, new in (names or {}).items():
                is_expression = any(sign in word for sign in "~>") and "(" in new
                word = re.sub(rf"(?<![\w-]){old}\b", f"`{new}`" if is_expression else new, word)
            return word

        case.data.rename(columns=names or {}).to_csv("data.csv", index=False)
        command, *own = map(spelled, COMMANDS[name])
        model = [spelled(word) for words in case.uses.values() for word in words]
        arguments = ["data.csv", *own, *model]
        if is_saved or command == "check":
            if regcli("fit", "data.csv", spelled(FORMULA), *model, "--save", "model.json", code=None).code == 2:
                return None
            arguments = [
                "model.json",
                *own[1:],
                *{"predict": ["--new", "data.csv"], "check": ["data.csv"]}.get(command, []),
            ]
        result = regcli(command, *arguments, *([] if command == "plot" else ["-f", "json"]), code=None)
        assert result.code in (0, 2), result.err
        if result.code == 2:
            assert "--" in result.err or "has no" in result.err
            return None
        return curves(drawn.pop()) if command == "plot" else result.json

    return run


def figures(result, case, ids, site):
    """The figures and verdicts for one site and some rows of input."""
    tables = {}
    for name, rows in result.items():
        if name in ("notes", "influential", "covariance") or (name == "measures" and case.compared):
            continue
        rows = [row for row in rows if row.get("site", row.get("(group)", site)) == site and row.get("id") in ids]
        rows = list({row.get("id", number): row for number, row in enumerate(rows)}.values())
        tables[name] = [
            {
                column: value
                for column, value in row.items()
                if (column in WORDS or (not isinstance(value, str) and column != "note"))
                and column not in (*case.data.columns, *NEW_NAMES.values())
                and (case.compared is None or column in case.compared)
            }
            for row in rows
        ]
    return tables


def without_order(result):
    return result | {"checks": [row for row in result["checks"] if row["check"] != "durbin_watson"]}


def assert_same(found, expected, case, tolerance):
    assert expected is not None
    ids = {None, *case.data.id}
    found, expected = (figures(result, case, ids, "west") for result in (found, expected))
    for name in found.keys() & expected.keys():
        if case.compared is None:
            assert len(found[name]) == len(expected[name]), name
        elif len(found[name]) != len(expected[name]):
            continue
        for row, wanted in zip(found[name], expected[name], strict=True):
            shared = (row.keys() & wanted.keys()) - {"check"}
            assert {c: row[c] for c in shared} == {c: near(wanted[c], tolerance, tolerance) for c in shared}, name


@pytest.mark.parametrize("pair", list(combinations(USES, 2)), ids=" + ".join)
@pytest.mark.parametrize("command", COMMANDS)
def test_a_pair_of_options_equals_a_plainer_run(answer, command, pair):
    case = Case(generated(), {name: USES[name].words for name in pair})
    if {"time", "panel"} & set(pair) and "{lag}" in " ".join(COMMANDS[command]):
        case = replace(case, lag="lag(x0)")
    found = answer(command, case)
    if found is None:
        first, second = (USES[name].words for name in pair)
        is_clash = bool({word for word in first if word.startswith("--")} & set(second))
        is_clash |= "quantile" in pair and bool({"--family", "--vcov"} & {*first, *second})
        assert is_clash or any(answer(command, case.without(name)) is None for name in pair)
        return
    # Every option is paired with these two, which move columns about the most.
    if {"subset", "by"} & set(pair):
        assert_same(found, answer(command, case, names=NEW_NAMES), case, 1e-9)
    if command in TAKE_SAVED_MODELS:
        assert_same(found, answer(command, case, is_saved=True), case, 1e-9)
    if command == "check" and "center" in pair:
        # The plainer model has one more column to check.
        del found["checks"]
    for name in pair:
        if not USES[name].plainly or (command, name) in NEEDED_BY_COMMAND:
            continue
        plain = case
        if name in ("subset", "weights") and {"time", "panel", "nw"} & set(pair):
            # Lags must be columns before rows are filtered or repeated. Errors over time have no such equivalent.
            if "nw" in pair or command in ("check", "plot", "validate"):
                continue
            plain = as_lagged_column(case)
        plain = USES[name].plainly(plain)
        results = [found, answer(command, plain)]
        if "panel" in pair and command in ("diagnostics", "report"):
            results = [without_order(result) for result in results]
        # A glm starts its iteration elsewhere with repeated rows, and stops a little apart.
        assert_same(*results, plain, 1e-4 if plain.compared else 1e-7)


@pytest.mark.parametrize("name", ["weights", "subset", "poisson", "by"])
@pytest.mark.parametrize("command", COMMANDS)
def test_an_option_that_is_accepted_changes_the_result(answer, command, name):
    plain = Case(generated(), {})
    found = answer(command, replace(plain, uses={name: USES[name].words}))
    assert found is None or found | {"notes": []} != answer(command, plain) | {"notes": []}


@pytest.mark.parametrize(
    "twice",
    [
        ["--vcov", "hc1", "--vcov", "hc3"],
        ["--family", "poisson", "--family", "gamma"],
        ["--weights", "w", "--weights", "x"],
        ["--ref", "g=b", "--ref", "g=c"],
        ["--coef", "1,2,3", "--coef", "3,2,1"],
    ],
    ids=lambda words: words[0],
)
def test_two_values_for_one_option_are_refused(regcli, twice):
    generated().to_csv("data.csv", index=False)
    command = "likelihood" if twice[0] == "--coef" else "fit"
    assert twice[0] in regcli(command, "data.csv", "y ~ g", *twice, code=2).err
    regcli(command, "data.csv", "y ~ g", *twice[:2], *twice[:2])
