"""What only a real process can show: imports, signals, pipes, terminals and full disks."""

import os
import pty
import resource
import shlex
import signal
import subprocess
import sys
import time

import pytest
from conftest import GRID, PROGRAM, SAMPLES, program


def imported(*arguments):
    lines = program(*arguments, env={"PYTHONPROFILEIMPORTTIME": "1"}).stderr.decode().splitlines()
    return {line.rpartition("|")[2].strip() for line in lines}


def test_help_imports_no_numpy():
    modules = imported("--help") | imported("fit", "--help")
    assert "click" in modules
    assert "numpy" not in modules


@pytest.mark.parametrize("command", [["fit", "y ~ a + f + flag + gappy"], ["predict", "y ~ a + f"], ["center"]])
def test_the_plain_path_imports_nothing_heavy(command):
    modules = imported(command[0], GRID, *command[1:])
    assert "pyarrow.csv" in modules
    assert not modules & {"pandas", "scipy.stats", "matplotlib", "rich"}


@pytest.fixture(scope="module")
def large(tmp_path_factory):
    header, rows = GRID.read_bytes().split(b"\n", 1)
    path = tmp_path_factory.mktemp("large") / "large.csv"
    path.write_bytes(header + b"\n" + rows * 4000)
    return path


def test_a_closed_pipe_ends_quietly(large):
    process = subprocess.Popen([*PROGRAM, "predict", large, "y ~ a"], stdout=subprocess.PIPE, stderr=subprocess.PIPE)
    assert process.stdout.readline().endswith(b"fit,note\n")
    process.stdout.close()
    assert (process.stderr.read(), process.wait()) == (b"", 141)


@pytest.mark.skipif(not os.path.exists("/dev/full"), reason="needs /dev/full")
def test_a_full_output_device_is_a_message():
    with open("/dev/full", "wb") as full:
        run = subprocess.run([*PROGRAM, "fit", GRID, "y ~ a"], stdout=full, stderr=subprocess.PIPE)
    assert (run.returncode, run.stderr) == (1, b"error: cannot write to standard output: No space left on device\n")


def with_file_size_limit():
    resource.setrlimit(resource.RLIMIT_FSIZE, (5000, 5000))


def test_a_full_disk_leaves_the_old_output_and_no_other_file(tmp_path):
    (tmp_path / "out.csv").write_text("old")
    run = program(
        "predict",
        GRID,
        "y ~ a",
        "-o",
        tmp_path / "out.csv",
        preexec_fn=with_file_size_limit,
        env={"PYTHONDONTWRITEBYTECODE": "1"},
    )
    assert run.returncode == 1
    assert b"cannot write" in run.stderr
    assert [(path.name, path.read_text()) for path in tmp_path.iterdir()] == [("out.csv", "old")]


def test_a_full_temporary_disk_names_tmpdir(tmp_path):
    environment = {"TMPDIR": str(tmp_path), "PYTHONDONTWRITEBYTECODE": "1"}
    run = program("fit", "-", "y ~ a", input=GRID.read_bytes(), env=environment, preexec_fn=with_file_size_limit)
    assert run.returncode == 1
    assert f"cannot write temporary data in {tmp_path}".encode() in run.stderr
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL], ids=lambda number: number.name)
def test_a_signal_while_writing_leaves_no_partial_output(large, tmp_path, number):
    (tmp_path / "spool").mkdir()
    (tmp_path / "out.md").write_text("old")
    process = subprocess.Popen(
        [*PROGRAM, "predict", large, "y ~ .", "-q", "-o", tmp_path / "out.md"],
        stderr=subprocess.PIPE,
        env=os.environ | {"TMPDIR": str(tmp_path / "spool")},
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    )
    while not list(tmp_path.glob(".out.md.*")):
        assert process.poll() is None
        time.sleep(0.005)
    process.send_signal(number)
    assert process.stderr.read() == b""
    assert process.wait() == (-number if number == signal.SIGKILL else 128 + number)
    assert (tmp_path / "out.md").read_text() == "old"
    assert not list((tmp_path / "spool").iterdir())
    assert number == signal.SIGKILL or not list(tmp_path.glob(".*"))


def on_a_terminal(*arguments, **environment):
    ours, theirs = pty.openpty()
    inherited = {name: value for name, value in os.environ.items() if name != "NO_COLOR"}
    process = subprocess.Popen(
        [*PROGRAM, *arguments], stdout=theirs, stderr=theirs, env=inherited | {"TERM": "xterm"} | environment
    )
    os.close(theirs)
    screen = b""
    try:
        while block := os.read(ours, 4096):
            screen += block
    except OSError:
        pass
    assert process.wait() == 0
    return screen.decode()


def test_colour_and_aligned_rows_appear_only_on_a_terminal():
    arguments = ["fit", SAMPLES / "faithful.csv", "waiting ~ eruptions"]
    assert "\x1b[1mCoefficients:" in on_a_terminal(*arguments)
    assert "\x1b" not in on_a_terminal(*arguments, NO_COLOR="1")
    assert b"\x1b" not in program(*arguments).stdout
    assert "eruptions       fit  note" in on_a_terminal("predict", *arguments[1:], "--at", "eruptions=3")


@pytest.mark.parametrize("shell", ["bash", "zsh", "fish"])
def test_completion_offers_column_names(shell):
    assert b"_regcli_completion" in program(env={"_REGCLI_COMPLETE": f"{shell}_source"}).stdout
    for typed, expected in (("y~a+fl", "y~a+flag"), ("y~a --by f,ga", "f,gappy")):
        words = f"regcli fit {GRID} {typed}"
        last = words.split()[-1] if shell == "fish" else str(len(words.split()) - 1)
        run = program(env={"_REGCLI_COMPLETE": f"{shell}_complete", "COMP_WORDS": words, "COMP_CWORD": last})
        assert expected in run.stdout.decode()


@pytest.mark.parametrize(
    ("command", "typed", "expected"),
    [
        ("effects", "--of a,fl", "a,flag"),
        ("means", "--over fl", "flag"),
        ("validate", "--leave-out fl", "flag"),
        ("compare", "--drop a,fl", "a,flag"),
        ("fit", "--family neg", "negative-binomial"),
        ("fit", "--family tw", "tweedie:1.5"),
        ("fit", "--vcov hc3", "hc3"),
        ("fit", "--vcov cluster:f,fl", "cluster:f,flag"),
    ],
)
def test_completion_offers_an_options_values(regcli, monkeypatch, command, typed, expected):
    monkeypatch.setenv("_REGCLI_COMPLETE", "bash_complete")
    monkeypatch.setenv("COMP_WORDS", f"regcli {command} {GRID} y~a {typed}")
    monkeypatch.setenv("COMP_CWORD", "5")
    assert regcli().out.split() == [f"plain,{expected}"]


def test_libraries_clean_up_before_the_process_ends():
    script = """
import atexit, regcli.__main__, regcli.cli.main
regcli.cli.main.run = lambda arguments: atexit.register(print, "cleaned") and 4
regcli.__main__.main()
"""
    run = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert (run.returncode, run.stdout) == (4, "cleaned\n")


def test_output_is_utf_8_in_an_ascii_locale(tmp_path):
    (tmp_path / "data.csv").write_text("y,é\n1,東\n2,西\n4,東\n", encoding="utf-8")
    environment = {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}
    run = subprocess.run(
        [sys.executable, "-m", "regcli", "fit", tmp_path / "data.csv", "y ~ é".encode()],
        env=environment,
        capture_output=True,
    )
    assert "é西".encode() in run.stdout


def in_shell(script, folder):
    (folder / "a.csv").write_bytes(GRID.read_bytes())
    command = f'regcli() {{ {shlex.join(PROGRAM)} "$@"; }}; {script}'
    return subprocess.run(["sh", "-c", command], cwd=folder, capture_output=True, text=True)


@pytest.mark.parametrize(
    "redirection", ["/dev/stdout >> log", "/dev/stderr 2>> log", "/dev/fd/3 3>> log", "link >> log"]
)
def test_output_to_an_open_file_is_appended(tmp_path, redirection):
    in_shell(f"echo old > log; ln -s /dev/stdout link; regcli fit a.csv 'y ~ a' -o {redirection}", tmp_path)
    assert (tmp_path / "log").read_text().startswith("old\n\nCall:")


@pytest.mark.parametrize("command", ["fit - 'y ~ a' -o a.csv < a.csv", "center a.csv -o /dev/stdout >> a.csv"])
def test_an_input_behind_a_redirection_is_protected(tmp_path, command):
    run = in_shell(f"regcli {command}", tmp_path)
    assert (run.returncode, (tmp_path / "a.csv").read_bytes()) == (2, GRID.read_bytes())


@pytest.mark.parametrize("closed", [">&-", "2>&-", ">&- 2>&- <&-", "2>/dev/full"])
def test_a_closed_stream_does_not_fail_the_run(tmp_path, closed):
    run = in_shell(f"regcli fit a.csv 'y ~ gappy' --save model.json {closed} && regcli confint model.json", tmp_path)
    assert run.returncode == 0
    assert "97.5 %" in run.stdout


def test_a_file_is_on_the_disk_before_it_gets_its_name(regcli, monkeypatch):
    synced = []
    monkeypatch.setattr(os, "fsync", lambda file: synced.append((os.fstat(file).st_size, os.path.exists("out.txt"))))
    regcli("fit", GRID, "y ~ a", "-o", "out.txt")
    assert synced == [(os.path.getsize("out.txt"), False)]
