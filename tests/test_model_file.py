import json
import re
from datetime import UTC, datetime
from pathlib import Path

import pytest
from conftest import GRID, ORACLE, table_of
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
    for form in ("text", "json"):
        fresh, loaded = (regcli("fit", *source, "-f", form).out for source in ([GRID, *model], ["model.json"]))
        assert loaded.partition('"notes"')[0] == fresh.partition('"notes"')[0]
    fresh, loaded = (
        regcli("fit", *source, "--explain", "-f", "json").column("explanation", "sentence")
        for source in ([GRID, *model], ["model.json"])
    )
    # Average effects need the rows.
    assert {each for each in loaded if "regcli effects" not in each} <= set(fresh)
    assert [each for each in loaded if each.startswith("Where")] == [each for each in fresh if each.startswith("Where")]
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
    assert len(Path("model.json").read_bytes()) < 5000


def test_a_saved_model_keeps_the_time_and_the_warnings_of_its_fit(regcli, write):
    data = write(table_of(y=[1, 2, 3, 1, 5, 2], x=[1, 2, 3] * 2, g="aaabbb"))
    regcli("fit", data, "y ~ x", "--by", "g", "--save", "model.json")
    said = regcli("fit", "model.json").err
    assert abs(datetime.fromisoformat(re.search(r"fitted at (\S+)", said)[1]) - datetime.now(UTC)).seconds < 60
    assert "warning: g = a: the fit is essentially perfect" in said
    assert "saved already" in regcli("fit", "model.json", "--save", "again.json", code=2).err


def test_compare_shows_what_moved_between_two_saved_models(regcli):
    old, new = (
        regcli("fit", GRID, *model, "--save", name, "-f", "json").json["coefficients"]
        for name, model in (("old.json", ["y ~ a + b + f"]), ("new.json", ["y ~ a + f", "--subset", "n > 10"]))
    )
    run = regcli("compare", "old.json", "new.json", "-f", "json")
    change = new[1]["estimate"] - old[1]["estimate"]
    assert list(run.json["changes"][1].values())[3:] == pytest.approx([change, change / old[1]["std_error"]])
    assert run.json["changes"][2] == {
        "term": "b",
        "old": old[2]["estimate"],
        "new": None,
        "change": None,
        "std_errors": None,
    }
    assert "warning" not in run.err
    assert f"{change / old[1]['std_error']:+.1f}" in regcli("compare", "old.json", "new.json").out
    regcli("fit", GRID, "y ~ a + f", "--center", "a", "--save", "new.json")
    assert "a is centred elsewhere" in regcli("compare", "old.json", "new.json").err
    regcli("fit", GRID, "y ~ a", "--by", "g", "--save", "new.json")
    assert "same groups" in regcli("compare", "old.json", "new.json", code=1).err


@pytest.mark.parametrize("name", ["1-lm", "1-glm", "1-centred", "2-lm", "2-glm"])
def test_each_format_opens_for_ever(regcli, name):
    """These files are never written again: they stand for what users have saved."""
    model = FILES / f"model-{name}.json"
    expected = json.loads((FILES / f"model-{name}-predictions.json").read_text())
    found = regcli("predict", model, "--new", GRID, "--se", "--interval", "confidence", "-f", "json")
    for column, values in expected.items():
        assert found.column("predictions", column)[: len(values)] == pytest.approx(values, rel=1e-10)
    assert regcli("check", model, GRID, "-f", "json", code=None).column("measures", "scored")
    assert "Coefficients" in regcli("fit", model).out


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
    path=st.lists(st.integers(0, 30), min_size=1, max_size=9),
    value=st.sampled_from([None, 0, -1.5, "", "system('ls')", [], [[]], {}, True]),
    is_signed=st.booleans(),
    version=st.sampled_from([1, 2]),
)
@settings(max_examples=400)
def test_any_change_to_a_file_ends_in_a_result_or_a_message(regcli, write, path, value, is_signed, version):
    document = json.loads((FILES / f"model-{version}-lm.json").read_text())
    holder, key = document, "history" if version == 2 and path[0] % 4 == 1 else "groups"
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
        ["fit", "model.json", "--explain"],
    ):
        run = regcli(*command, code=None)
        assert run.out if run.code in (0, 3, 4) else "error: " in run.err
