import json
from pathlib import Path

import pytest
from conftest import GRID, ORACLE
from hypothesis import given, settings
from hypothesis import strategies as st

from regcli.model.saved import file as saved

FILES = ORACLE.parent / "files"
MODELS = [
    ["log(y) ~ poly(a, 2) + ns(b, 3) + f + cut(n, 3) + offset(tied)", "--center", "a", "--vcov", "cluster:k"],
    ["g ~ . - y - count - gappy + I(2 * a)", "--family", "binomial", "--link", "probit", "--weights", "k"],
    ["y ~ ordered(k) + scale(a) * flag", "--by", "g", "--subset", "n > 10"],
]


@pytest.mark.parametrize("model", MODELS)
def test_a_loaded_model_gives_the_numbers_of_the_fresh_one(regcli, model):
    regcli("fit", GRID, *model, "--save", "model.json")
    for command, *more in (
        ["predict", "--new", GRID, "--se", "--interval", "confidence"],
        ["confint", "--method", "wald"],
        ["hypothesis", "-t", "(Intercept) = 1"],
    ):
        fresh = regcli(command, GRID, *model, *more, "-f", "csv").rows
        loaded = regcli(command, "model.json", *more, "-f", "csv").rows
        assert loaded == fresh


def test_the_file_is_small_and_holds_no_rows(regcli):
    regcli("fit", GRID, "y ~ a + f", "--save", "model.json")
    assert len(Path("model.json").read_bytes()) < 3500


@pytest.mark.parametrize("name", ["lm", "glm", "centred"])
def test_version_1_opens_for_ever(regcli, name):
    """These files are never written again: they stand for what users have saved."""
    model = FILES / f"model-1-{name}.json"
    expected = json.loads((FILES / f"model-1-{name}-predictions.json").read_text())
    found = regcli("predict", model, "--new", GRID, "--se", "--interval", "confidence", "-f", "json")
    for column, values in expected.items():
        assert found.column("predictions", column)[: len(values)] == pytest.approx(values, rel=1e-10)
    assert regcli("check", model, GRID, "-f", "json", code=None).column("measures", "scored")


def test_version_1_keeps_its_verdict_and_its_kind_of_errors(regcli):
    for name in ("lm", "glm"):
        assert "still holds" in regcli("check", FILES / f"model-1-{name}.json", GRID).out
    assert "clustered by k (4 clusters)" in regcli("confint", FILES / "model-1-centred.json").out
    assert (
        "lacks the constants of n > median(n)" in regcli("check", FILES / "model-1-centred.json", GRID, code=None).err
    )


def test_a_file_survives_reformatting(regcli, write):
    document = json.loads((FILES / "model-1-lm.json").read_text(), parse_int=float)
    write(json.dumps(document, sort_keys=True), "model.json")
    assert regcli("confint", "model.json").out == regcli("confint", FILES / "model-1-lm.json").out


@pytest.mark.parametrize(
    ("damage", "code", "message"),
    [
        (lambda text: text[:500], 1, "is damaged"),
        (lambda text: "", 1, "is damaged"),
        (lambda text: text.replace('"nobs":', '"nobs":1'), 1, "does not match its checksum"),
        (lambda text: text.replace('"version": 1', '"version": 99'), 1, "from a newer regcli"),
        (lambda text: '{"coefficients": []}', 1, "not a model saved by regcli"),
        (lambda text: "y,x\n1,2\n", 2, "give a formula"),
    ],
)
def test_a_bad_file_is_refused(regcli, write, damage, code, message):
    write(damage((FILES / "model-1-lm.json").read_text()), "model.json")
    assert message in regcli("confint", "model.json", code=code).err


def test_a_saved_model_cannot_be_changed_or_profiled(regcli):
    assert "--method wald" in regcli("confint", FILES / "model-1-glm.json", code=2).err
    assert "cannot change a saved model" in regcli("confint", FILES / "model-1-lm.json", "--vcov", "hc3", code=2).err


@given(
    path=st.lists(st.integers(0, 30), min_size=1, max_size=7),
    value=st.sampled_from([None, 0, -1.5, "", "system('ls')", [], [[]], {}, True]),
    is_signed=st.booleans(),
)
@settings(max_examples=400)
def test_any_change_to_a_file_ends_in_a_result_or_a_message(regcli, write, path, value, is_signed):
    document = json.loads((FILES / "model-1-lm.json").read_text())
    holder, key = document, "groups"
    for step in path[1:] if path[0] % 4 else ():
        if not isinstance(holder[key], dict | list) or not holder[key]:
            break
        holder = holder[key]
        key = list(holder)[step % len(holder)] if isinstance(holder, dict) else step % len(holder)
    holder[key if path[0] % 4 else list(document)[path[-1] % len(document)]] = value
    if is_signed and isinstance(document["groups"], list):
        document["checksum"] = saved._checksum(document, map(saved._digest, document["groups"]))
    write(json.dumps(document), "model.json")
    for command in (
        ["predict", "model.json", "--new", GRID, "--se"],
        ["check", "model.json", GRID],
        ["confint", "model.json"],
    ):
        run = regcli(*command, code=None)
        assert run.out if run.code in (0, 3, 4) else "error: " in run.err
