"""Every answer that oracle/effects.R recorded."""

import json

import pytest
import test_against_r
from conftest import ORACLE

ANSWERS = [json.loads(line) for line in (ORACLE / "effects.jsonl").read_text(encoding="utf-8").splitlines()]


@pytest.mark.parametrize("is_chunked", [False, True], ids=["whole", "chunked"])
@pytest.mark.parametrize("answer", ANSWERS, ids=lambda answer: " ".join(answer["args"]))
def test_agrees_with_r(regcli, chunks_of, monkeypatch, answer, is_chunked):
    def counting_rows(*arguments, **options):
        """The replay compares only a table's first rows, and these tables are recorded whole."""
        result = regcli(*arguments, **options)
        for table in answer.keys() - {"args", "tolerance"}:
            assert len(result.json[table]) == len(next(iter(answer[table].values()))), table
        return result

    test_against_r.test_agrees_with_r(counting_rows, chunks_of, monkeypatch, answer, is_chunked)
