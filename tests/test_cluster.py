"""A real Dask scheduler and workers, on loopback."""

import json
import os
import socket
import subprocess
import sys
import threading
import time
from contextlib import ExitStack, contextmanager

import pytest
from conftest import GRID, ORACLE, program, same_numbers
from distributed import Client
from test_engine import COMMANDS
from test_folders import with_line

pytestmark = pytest.mark.xdist_group("cluster")
ON_LOOPBACK = ["--host", "127.0.0.1", "--dashboard-address", "127.0.0.1:0", "--no-dashboard"]


@contextmanager
def dask(*arguments, folder, **environment):
    command = [sys.executable, "-m", "dask", *map(str, arguments), *ON_LOOPBACK]
    process = subprocess.Popen(command, cwd=folder, env=os.environ | environment, stderr=subprocess.DEVNULL)
    try:
        yield process
    finally:
        process.kill()
        process.wait()


def worker(address, folder, **environment):
    return dask(
        "worker", address, "--nthreads", 1, "--no-nanny", "--local-directory", folder, folder=folder, **environment
    )


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    folder = tmp_path_factory.mktemp("cluster")
    with ExitStack() as stack:
        stack.enter_context(dask("scheduler", "--port", 0, "--scheduler-file", "scheduler.json", folder=folder))
        client = stack.enter_context(
            Client(scheduler_file=str(folder / "scheduler.json"), set_as_default=False, timeout=60)
        )
        address = json.loads((folder / "scheduler.json").read_text())["address"]
        workers = [stack.enter_context(worker(address, folder)) for _ in range(2)]
        client.wait_for_workers(2, timeout=60)
        yield address, client, workers


@pytest.fixture
def folder(write):
    header, *lines = GRID.read_text().splitlines(keepends=True)
    for part in range(3):
        write(header + "".join(lines[part::3]), f"parts/{part}.csv")
    return "parts"


@pytest.mark.parametrize("command", [*COMMANDS, ["fit", "y ~ a", "--by", "f", "--save", "model.json"]], ids=" ".join)
def test_the_numbers_are_those_of_one_machine(regcli, cluster, folder, command):
    arguments = [command[0], folder, *command[1:], "-f", "json"]
    same_numbers(regcli(*arguments, "--scheduler", cluster[0]).json, regcli(*arguments).json, 1e-11)


@pytest.mark.parametrize(
    "command",
    [
        ["fit", "y ~ a | f^g + k[b]", "--weights", "w", "--vcov", "cluster:n,k"],
        ["fit", "count ~ a | f + k", "--family", "poisson", "--vcov", "dk:1", "--time", "n"],
        ["fit", "y ~ b | f + g | a ~ n + tied", "--vcov", "hc1", "--save", "model.json"],
        ["predict", "y ~ i(k, a, ref = 1) | f + g"],
        ["resample", "count ~ a | k", "--family", "poisson", "--vcov", "cluster:n", "--times", "2", "--seed", "1"],
    ],
    ids=" ".join,
)
def test_absorbed_effects_and_instruments_run_on_the_cluster(regcli, cluster, folder, command):
    arguments = [command[0], folder, *command[1:], "-f", "json"]
    same_numbers(regcli(*arguments, "--scheduler", cluster[0]).json, regcli(*arguments).json)


def test_plots_and_checks_run_on_the_cluster(regcli, cluster, folder):
    regcli("fit", folder, "y ~ a + f", "--save", "model.json")
    for arguments in (
        ["plot", folder, "y ~ a + b + f"],
        ["diagnostics", folder, "y ~ a", "--plot", "-"],
        ["check", "model.json", folder],
    ):
        assert regcli(*arguments, "--scheduler", cluster[0]).out == regcli(*arguments).out


@pytest.mark.parametrize(
    "command",
    [
        ["fit", "y ~ lag(y) + diff(x)", "--panel", "site", "--vcov", "nw"],
        ["predict", "y ~ lag(x, 3)", "--by", "site"],
        ["predict", "y ~ lag(y)", "--panel", "site", "--ahead", "2", "--se"],
        ["diagnostics", "y ~ lag(x)", "--panel", "site", "--rows"],
        ["resample", "y ~ x", "--vcov", "cluster:date", "--times", "3", "--seed", "1"],
    ],
    ids=" ".join,
)
def test_shuffled_rows_are_put_in_order_on_the_cluster(regcli, cluster, chunks_of, monkeypatch, command):
    arguments = [command[0], ORACLE / "data" / "daily.csv", *command[1:], "--time", "date", "-f", "json"]
    whole = regcli(*arguments).json
    chunks_of(100)
    monkeypatch.setattr("regcli.engine.ordering._BUCKET_CELLS", 900)
    monkeypatch.setattr("regcli.engine.ordering._BATCH_CELLS", 1800)
    same_numbers(regcli(*arguments, "--scheduler", cluster[0]).json, whole)


def test_one_large_file_is_shared_out(regcli, cluster, chunks_of):
    chunks_of(4)
    arguments = ["fit", GRID, "y ~ a + f", "-f", "json"]
    assert regcli(*arguments, "--scheduler", cluster[0]).out == regcli(*arguments).out


def test_a_fault_on_a_worker_names_its_line(regcli, cluster, folder):
    arguments = ["fit", folder, "y ~ log(b)"]
    assert regcli(*arguments, "--scheduler", cluster[0], code=1).err == regcli(*arguments, code=1).err


def test_a_worker_joins_small_files_as_this_machine_does(regcli, cluster, write, chunks_of):
    chunks_of(25)
    for number in range(5):
        write(with_line(f"s1;{4 - number};2"), f"days/{number}.csv")
    arguments = ["predict", "days", "y ~ x + line()"]
    assert regcli(*arguments, "--scheduler", cluster[0]).out == regcli(*arguments).out
    assert "4.csv, line 32" in regcli("fit", "days", "y ~ log(x)", "--scheduler", cluster[0], code=1).err


@pytest.mark.parametrize("command", ["fit", "predict"])
def test_a_worker_cuts_a_later_file_as_this_machine_does(regcli, cluster, write, command):
    """The codes are mostly numbers in the first file alone, so only its layout suspects the row of 900."""
    for name, codes, total in (("1", "1234567ab", []), ("2", [*"1abcdefg", 900], ["Land,45,28\n"])):
        rows = (f"{code},{n},{n * n % 7 + 1}\n" for n, code in enumerate(codes, 1))
        write("".join(["code,x,y\n", *rows, *total]), f"days/{name}.csv")
    arguments = [command, "days", "y ~ x", "-f", "json"]
    alone = regcli(*arguments)
    assert "left out 1 totals row" in alone.err
    same_numbers(regcli(*arguments, "--scheduler", cluster[0]).json, alone.json)


def test_a_worker_notices_a_file_replaced_by_one_of_the_same_size(regcli, cluster, write, monkeypatch):
    from regcli.engine.cluster import Cluster

    path = write("y,x\n1,1\n2,3\n4,4\n")
    read = Cluster.read

    def read_after_a_change(*arguments):
        def replaced_first(*submitted, **options):
            write("y,x\n9,1\n2,3\n4,4\n")
            return submit(*submitted, **options)

        submit = arguments[0]._client.submit
        monkeypatch.setattr(arguments[0]._client, "submit", replaced_first)
        return read(*arguments)

    monkeypatch.setattr(Cluster, "read", read_after_a_change)
    assert "does not see the same" in regcli("fit", path, "y ~ x", "--scheduler", cluster[0], code=1).err


def test_a_worker_with_another_version_is_refused(regcli, cluster, folder):
    address, client, _ = cluster
    name = next(iter(client.nthreads()))
    client.run(lambda: setattr(__import__("regcli"), "__version__", "0.0.1"), workers=[name])
    try:
        assert f"{name} has regcli 0.0.1" in regcli("fit", folder, "y ~ a", "--scheduler", address, code=1).err
    finally:
        client.run(lambda: __import__("importlib").reload(__import__("regcli")) and None)


def test_a_worker_killed_mid_fit_changes_nothing(regcli, cluster, folder, chunks_of):
    address, client, workers = cluster
    chunks_of(5)
    arguments = ["confint", folder, "flag ~ 1", "--family", "binomial", "-f", "json"]
    expected, killed = regcli(*arguments).out, threading.Event()

    def kill_once_both_hold_chunks():
        while not all(any("getitem" in key for key in keys) for keys in client.has_what().values()):
            time.sleep(0.01)
        workers[0].kill()
        killed.set()

    threading.Thread(target=kill_once_both_hold_chunks, daemon=True).start()
    assert regcli(*arguments, "--scheduler", address).out == expected
    assert killed.is_set()
    assert len(client.nthreads()) == 1


def test_an_unreachable_scheduler(regcli, monkeypatch):
    monkeypatch.setattr("regcli.engine.cluster._CONNECT_SECONDS", 0.3)
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{unused.getsockname()[1]}"
        assert (
            f"no Dask scheduler answers at {address}"
            in regcli("fit", GRID, "y ~ a", "--scheduler", address, code=1).err
        )


def test_a_missing_extra(tmp_path):
    (tmp_path / "distributed.py").write_text("raise ImportError")
    run = program("fit", GRID, "y ~ a", "--scheduler", "tcp://127.0.0.1:1", env={"PYTHONPATH": str(tmp_path)})
    assert run.returncode == 2
    assert b"[dask]" in run.stderr


def test_small_groups_cost_the_cluster_no_pass_each(regcli, cluster, folder, monkeypatch):
    from regcli.engine.cluster import Cluster

    passes, apply = [], Cluster._apply
    monkeypatch.setattr(Cluster, "_apply", lambda *given: passes.append(1) or apply(*given))
    arguments = ["fit", folder, "y ~ a", "--by", "n", "-f", "json"]
    alone = regcli(*arguments, code=None).json
    same_numbers(regcli(*arguments, "--scheduler", cluster[0], code=None).json, alone)
    assert len(passes) < 6 < len(alone["model"])
    # Now every group is a large one, and stays on the cluster.
    monkeypatch.setattr("regcli.engine.partition._BATCH_CELLS", 100)
    monkeypatch.setattr("regcli.engine.partition._MOST_SLICES", 2)
    arguments = ["fit", folder, "y ~ a", "--by", "f", "-f", "json"]
    same_numbers(regcli(*arguments, "--scheduler", cluster[0]).json, regcli(*arguments).json)
