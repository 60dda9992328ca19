"""Every answer that oracle/record.R and oracle/panels.R recorded."""

import json

import pytest
from conftest import ORACLE, near

from regcli.data.collation import collation_key

ANSWERS = [
    json.loads(line)
    for name in ("answers.jsonl", "panels.jsonl")
    for line in (ORACLE / name).read_text(encoding="utf-8").splitlines()
]


def lines(text):
    return [line.rstrip() for line in text.strip("\n").splitlines()]


@pytest.mark.parametrize("is_chunked", [False, True], ids=["whole", "chunked"])
@pytest.mark.parametrize("answer", ANSWERS, ids=lambda answer: " ".join(answer["args"]))
def test_agrees_with_r(regcli, chunks_of, monkeypatch, answer, is_chunked):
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
            assert (found if table == "coefficients" else found[: len(expected)]) == wanted, (table, name)


def test_levels_sort_as_on_a_desktop():
    labels = (ORACLE / "collation.txt").read_text(encoding="utf-8").splitlines()
    assert sorted(set(labels), key=collation_key) == labels
