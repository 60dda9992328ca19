import csv
import gc
import io
import json
import os
import subprocess
import sys
from dataclasses import dataclass
from functools import partial
from pathlib import Path

# As the program has it, before numpy starts threads that would only get in each other's way.
os.environ["OPENBLAS_NUM_THREADS"] = "1"

import numpy as np
import pytest
from hypothesis import HealthCheck, settings

from regcli.cli import session
from regcli.cli.main import run
from regcli.data.options import InputOptions
from regcli.engine import partition
from regcli.engine.store import Store

ROOT = Path(__file__).parent.parent
SAMPLES = ROOT / "sample_data"
ORACLE = ROOT / "tests" / "oracle"
GRID = ORACLE / "data" / "grid.csv"
PROGRAM = [sys.executable, "-m", "regcli"]

settings.register_profile(
    "seeded", derandomize=True, deadline=None, database=None, max_examples=60, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")
gc.set_threshold(200_000, 50, 100)


@dataclass
class Run:
    code: int
    out: str
    err: str

    @property
    def json(self):
        return json.loads(self.out)

    @property
    def rows(self):
        return list(csv.DictReader(io.StringIO(self.out, newline="")))

    def column(self, table, name):
        return [row[name] for row in self.json[table]]


@pytest.fixture
def regcli(capsysbinary, monkeypatch, tmp_path):
    """Runs a command in this process, in an empty folder, and checks its exit code."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("REGCLI_TRACEBACK", "1")

    def invoke(*arguments, stdin=b"", code=0):
        monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(stdin)))
        found = run([str(argument) for argument in arguments])
        out, err = capsysbinary.readouterr()
        assert code is None or found == code, err.decode()
        return Run(found, out.decode(), err.decode())

    return invoke


@pytest.fixture
def write(tmp_path):
    def to_file(content, name="data.csv"):
        path = tmp_path / name
        path.parent.mkdir(exist_ok=True)
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return name

    return to_file


@pytest.fixture
def draws():
    random = np.random.default_rng(5)
    return random.uniform(1, 5, 400), random.normal(size=400), random.normal(size=400)


@pytest.fixture
def drawn(monkeypatch):
    """The pictures that commands make, in place of drawing them. With --by, the last group's."""
    pictures = []
    monkeypatch.setattr("regcli.cli.output.Output.draw", lambda _, path, by, made: pictures.append(made[-1][1]))
    return pictures


@pytest.fixture
def chunks_of(monkeypatch):
    """Makes a small file behave as a large one: many chunks, all spooled to disk."""

    def shrink(rows):
        monkeypatch.setattr(InputOptions, "__init__", _with_piece_rows(rows))
        monkeypatch.setattr(session, "Store", partial(Store, 0))
        monkeypatch.setattr(partition, "_BATCH_CELLS", 40 * rows)

    return shrink


_INITIALISE_OPTIONS = InputOptions.__init__


def _with_piece_rows(rows):
    return lambda self, *arguments, **named: _INITIALISE_OPTIONS(self, *arguments, **{**named, "piece_rows": rows})


def program(*arguments, env=None, **options):
    """Runs a command as a process of its own."""
    command = [*PROGRAM, *map(str, arguments)]
    return subprocess.run(command, capture_output=True, env=os.environ | (env or {}), timeout=120, **options)


def table_of(**columns):
    rows = zip(*columns.values(), strict=True)
    return ",".join(columns) + "\n" + "".join(",".join(map(str, row)) + "\n" for row in rows)


def near(value, relative, absolute):
    is_number = isinstance(value, float | int)
    return pytest.approx(value, rel=relative, abs=absolute) if is_number else value


def same_numbers(found, expected, tolerance=1e-9):
    """Asserts that two JSON results agree, apart from their notes."""
    assert found.keys() == expected.keys()
    for name in expected.keys() - {"notes"}:
        assert len(found[name]) == len(expected[name]), name
        for row, wanted in zip(found[name], expected[name], strict=True):
            assert row == {key: near(value, tolerance, tolerance / 100) for key, value in wanted.items()}, name


def failures(run, by=None):
    """The names of the checks that failed, with their groups if `by` names a column."""
    failed = (row for row in run.json["checks"] if row["verdict"] == "fail")
    return {(row[by], row["check"]) if by else row["check"] for row in failed}


@pytest.fixture
def feed(regcli):
    """Fits the history of a generated world. It gives a way to check rows, whose `days` are those after the history."""

    def fitted(world):
        rows = world.rows(np.random.default_rng(3))
        day = rows.pop("day") - world.history
        rows = rows if world.has_dates else rows.drop(columns="date")
        world.in_order(rows[day < 0]).to_csv("history.csv", index=False)
        regcli("fit", "history.csv", *world.model, "--save", "model.json")

        def check(batch, *more, code=0):
            batch.to_csv("batch.csv", index=False)
            return regcli("check", "model.json", "batch.csv", *more, code=code)

        check.days = lambda first, count=1: rows[(day >= first) & (day < first + count)]
        return check

    return fitted
