"""Answers do not depend on chunks, threads, pipes or groups."""

import operator
from collections import Counter
from dataclasses import replace
from functools import reduce

import numpy as np
import pytest
from conftest import GRID, program, same_numbers, table_of
from hypothesis import given
from hypothesis import strategies as st

from regcli.data.chunk import Chunk, Factor
from regcli.data.factors import Levels
from regcli.engine import partition, quantiles
from regcli.engine.dataset import Dataset, Threads
from regcli.engine.store import Store
from regcli.engine.workers import Workers

COMMANDS = [
    ["fit", "y ~ poly(a, 2) + f * b + ns(gappy, 3)", "--weights", "w", "--center", "b"],
    ["fit", "flag ~ a + factor(k)", "--family", "binomial", "--vcov", "cluster:n"],
    ["confint", "count ~ b", "--family", "poisson"],
    ["predict", "y ~ scale(a) + f + gappy", "--interval", "prediction", "--se"],
    ["diagnostics", "y ~ a + b + f"],
    ["diagnostics", "y ~ a + gappy", "--rows"],
    ["center", "-c", "a,gappy", "--scale"],
    ["describe", "-c", "a,gappy,f", "--correlations"],
    ["anova", "y ~ a * f", "--type", "2"],
    ["anova", "y ~ a", "y ~ poly(a, 2) + gappy"],
    ["compare", "y ~ a", "y ~ a + gappy"],
    ["hypothesis", "y ~ a + b", "-t", "a = 1", "--vcov", "hc3"],
    ["effects", "count ~ ns(a, 2) * f + cut(b, 2)", "--family", "poisson", "--weights", "w", "--over", "g"],
    ["means", "count ~ a * f | k", "--family", "poisson", "--of", "f", "--balanced", "--pairwise", "--vcov", "hc1"],
    ["fit", "count ~ a + f", "--family", "negative-binomial", "--weights", "w"],
    ["fit", "y ~ a + b + f", "--quantile", "0.31"],
    ["ttest", "y ~ flag"],
    ["likelihood", "y ~ a", "--coef", "3,1"],
    ["resample", "y ~ a", "--seed", "1", "--times", "20"],
    ["validate", "y ~ a + gappy", "y ~ a + b | k", "--weights", "w", "--folds", "3"],
    ["report", "y ~ a + f"],
]
each_command = pytest.mark.parametrize("command", COMMANDS, ids=lambda command: " ".join(command))


@each_command
@pytest.mark.parametrize("rows", [1, 17])
def test_chunks_and_pipes_change_nothing(regcli, chunks_of, command, rows):
    whole = regcli(command[0], GRID, *command[1:], "-f", "json").json
    chunks_of(rows)
    piped = regcli(command[0], "-", *command[1:], "-f", "json", stdin=GRID.read_bytes()).json
    for row in (*whole.get("influential", ()), *piped.get("influential", ())):
        del row["file"]
    same_numbers(piped, whole, 1e-7)
    assert piped["notes"] == whole["notes"]


@each_command
def test_threads_change_no_bit(regcli, chunks_of, command):
    chunks_of(9)
    one, four = (regcli(command[0], GRID, *command[1:], "-f", "json", "--threads", n).out for n in (1, 4))
    assert one == four


@each_command
@pytest.mark.parametrize("rows", [7, 1000])
def test_a_group_gets_the_result_of_its_rows_alone(regcli, write, chunks_of, command, rows):
    header, *lines = GRID.read_text().splitlines(keepends=True)
    chunks_of(rows)
    grouped = regcli(command[0], GRID, *command[1:], "--by", "g", "-f", "json").json
    for level in ("east", "West"):
        write(header + "".join(line for line in lines if level in line))
        alone = regcli(command[0], "data.csv", *command[1:], "-f", "json").json
        for name in alone.keys() - {"notes", "influential"}:
            columns = [column for column in alone[name][0] if column != "finding"] if alone[name] else []
            found, expected = (
                [{c: row[c] for c in columns} for row in t if row.get("g", level) == level]
                for t in (grouped[name], alone[name])
            )
            if name == "checks":
                found, expected = (
                    [{**row, "advice": "", "remedy": ""} for row in table] for table in (found, expected)
                )
            same_numbers({name: found}, {name: expected}, 1e-7)


@pytest.mark.parametrize(
    "command", [["fit", "y ~ a + gappy", "--table", "coefficients"], ["predict", "y ~ gappy"], ["describe", "-c", "f"]]
)
def test_many_groups_are_sorted_by_branches_into_few_slices(regcli, chunks_of, monkeypatch, command):
    arguments = [command[0], GRID, *command[1:], "--by", "k,f", "-f", "json"]
    at_once = regcli(*arguments, code=None)
    chunks_of(3)
    slices, sort = [], partition._sorted_batch
    monkeypatch.setattr(partition, "_MOST_SLICES", 2)
    monkeypatch.setattr(partition, "_sorted_batch", lambda *given: slices.append(len(given[1]) - 1) or sort(*given))
    by_branches = regcli(*arguments, code=None)
    assert by_branches.err == at_once.err
    same_numbers(by_branches.json, at_once.json)
    assert max(slices) < 8


@pytest.mark.parametrize("how", [[], ["--size", "30", "--no-replace"]])
def test_a_seed_draws_the_same_large_samples_from_any_chunks(regcli, chunks_of, monkeypatch, how):
    monkeypatch.setattr("regcli.analysis.samples._LARGEST_GATHERED_SAMPLE", 0)
    monkeypatch.setattr("regcli.analysis.samples._BLOCK_ROWS", 16)
    arguments = ["resample", GRID, "y ~ gappy", "--seed", "1", "--times", "5", *how, "-f", "json"]
    whole = regcli(*arguments).json
    chunks_of(7)
    same_numbers(regcli(*arguments).json, whole)


def test_groups_come_in_level_order_and_failures_are_named(regcli, write):
    write("k,g,y,x\n10,b,1,1\n10,b,2,3\n10,b,5,4\n9,b,1,1\n9,b,3,2\n9,b,4,4\n9,A,,1\n,b,1,1\n")
    run = regcli("fit", "data.csv", "y ~ .", "--by", "k,g", "-f", "csv", code=4)
    assert [(row["k"], row["g"], row["term"]) for row in run.rows[1::2]] == [("9", "b", "x"), ("10", "b", "x")]
    assert "no result for k = 9, g = A: no rows are left to fit" in run.err
    assert "no group for 1 row with a missing k or g" in run.err


def test_codes_with_leading_zeros_or_many_digits_stay_apart(regcli, write):
    write(table_of(zip=["01", "01", "1", "1"], id=[10**18 + n for n in (1, 1, 2, 2)], y=[1, 2, 5, 7]))
    assert regcli("fit", "data.csv", "y ~ 1", "--by", "zip", "-f", "json").column("model", "zip") == ["01", "1"]
    estimates = regcli("fit", "data.csv", "y ~ factor(id)", "-f", "json").column("coefficients", "estimate")
    assert estimates == pytest.approx([1.5, 4.5], rel=1e-14)


def test_a_late_chunk_may_bring_the_baseline_and_change_the_type(regcli, write, chunks_of):
    chunks_of(50)
    write(table_of(y=range(1500), g=["b", "c"] * 749 + ["a", "a"], code=[1, 2] * 200 + ["p", "q"] * 550))
    assert regcli("fit", "data.csv", "y ~ g", "-f", "json").column("coefficients", "term") == [
        "(Intercept)",
        "gb",
        "gc",
    ]
    assert regcli("fit", "data.csv", "y ~ code", "-f", "json").column("coefficients", "term")[1:] == [
        "code2",
        "codep",
        "codeq",
    ]


@given(
    seed=st.integers(0, 10**6), size=st.integers(1, 3000), chunks=st.integers(1, 8), decimals=st.sampled_from([0, 1, 9])
)
def test_quantiles_are_exact_in_a_small_budget(monkeypatch, seed, size, chunks, decimals):
    monkeypatch.setattr(quantiles, "_SAMPLE_BUDGET", 40)
    random = np.random.default_rng(seed)
    values = np.append(random.standard_cauchy(size).round(decimals), [np.nan, np.inf, -np.inf])
    values = np.sort(values) if seed % 2 else values
    threads = Threads(Workers(1), Store())
    parts = [threads.put(Chunk({"x": part}, range(len(part)))) for part in np.array_split(values, chunks)]
    shares = [0, 0.01, 0.25, 0.5, 0.9, 1]
    found = quantiles.quantiles(Dataset(threads, parts, None), lambda chunk: chunk.numbers("x"), shares)
    assert found == pytest.approx(np.quantile(values[np.isfinite(values)], shares), rel=1e-12)


def test_a_file_that_changes_between_passes_is_an_error(regcli, write, monkeypatch, tmp_path):
    write(GRID.read_bytes())
    monkeypatch.setattr("regcli.cli.output.Output.add_columns", lambda *_: write(GRID.read_bytes()[:-60]))
    assert "changed while it was being read" in regcli("predict", "data.csv", "y ~ a", "-o", "out.csv", code=1).err
    assert [path.name for path in tmp_path.iterdir()] == ["data.csv"]


def test_a_named_pipe_is_read_once():
    run = program("predict", "/dev/stdin", "y ~ a", input=GRID.read_bytes())
    assert (run.returncode, len(run.stdout.splitlines())) == (0, 121)


@given(st.lists(st.lists(st.sampled_from([*"abcdef", None]), max_size=8), min_size=1, max_size=6), st.booleans())
def test_levels_are_counted_over_chunks_that_each_have_their_own(chunks, are_ranked):
    def levels_of(cells):
        factor = Factor.merging(np.arange(len(cells)), [*cells, "unused"])
        return Levels.of(replace(factor, ranks=[-ord(level[0]) for level in factor.levels]) if are_ranked else factor)

    levels = reduce(operator.add, map(levels_of, chunks))
    expected = Counter(cell for cells in chunks for cell in cells if cell)
    assert list(levels.counts.items()) == list(expected.items())
    assert levels.ordered() == sorted(expected, reverse=are_ranked)
