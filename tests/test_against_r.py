"""Every answer that the scripts in oracle/ recorded."""

import json
import re

import pytest
from conftest import ORACLE, near

from regcli.data.collation import collation_key

# These hold every row of each table. The others may hold only its first rows.
COMPLETE = ("effects.jsonl", "families.jsonl")
ANSWERS = [
    pytest.param(answer, name in COMPLETE, id=" ".join(answer["args"]))
    for name in ("answers.jsonl", "panels.jsonl", *COMPLETE)
    for answer in map(json.loads, (ORACLE / name).read_text(encoding="utf-8").splitlines())
]


def lines(text):
    """R stops its search for theta before the last two of the ten digits that its call shows have settled."""
    text = re.sub(r"(?<=init\.theta = )[\d.]+", lambda theta: f"{float(theta[0]):.7g}", text)
    return [line.rstrip() for line in text.strip("\n").splitlines()]


@pytest.mark.parametrize("is_chunked", [False, True], ids=["whole", "chunked"])
@pytest.mark.parametrize(("answer", "is_complete"), ANSWERS)
def test_agrees_with_r(regcli, chunks_of, monkeypatch, answer, is_complete, is_chunked):
    command, data, *rest = answer["args"]
    path, code = ORACLE / "data" / data, answer.get("exit", 0)
    if is_chunked:
        chunks_of(len(path.read_bytes().splitlines()) // 3)
        monkeypatch.setattr("regcli.design.design._FEW_DUMMIES", 0)
        monkeypatch.setattr("regcli.design.design._FEW_DUMMY_CELLS", 0)
    if "text" in answer:
        assert lines(regcli(command, path, *rest, code=code).out) == lines(answer["text"])
        return
    result = regcli(command, path, *rest, "-f", "json", code=code)
    for table in answer.keys() - {"args", "tolerance", "exit"}:
        for name, expected in answer[table].items():
            # R has no one function for the check of curvature.
            found = [row[name] for row in result.json[table] if row.get("check") != "curvature"]
            sizes = [abs(value) for value in expected if isinstance(value, float)]
            tolerance = answer.get("tolerance", 1e-8)
            wanted = [near(value, tolerance, max(sizes, default=0) * tolerance / 100) for value in expected]
            assert (found if is_complete or table == "coefficients" else found[: len(expected)]) == wanted, (
                table,
                name,
            )


def test_levels_sort_as_on_a_desktop():
    labels = (ORACLE / "collation.txt").read_text(encoding="utf-8").splitlines()
    assert sorted(set(labels), key=collation_key) == labels
