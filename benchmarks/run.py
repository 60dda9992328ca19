"""Time regcli beside the peers that are installed, on generated data, and print a Markdown table.

Peers are found on PATH: Rscript (with data.table, fixest, lmtest, car, marginaleffects and quantreg) and gretlcli;
statsmodels and Polars in this Python, from the extra `benchmark`.
"""

import argparse
import csv
import fnmatch
import importlib.util
import json
import math
import os
import re
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import NamedTuple

from jobs import JOBS, MODEL, Job, X

REGCLI = str(Path(sys.executable).with_name("regcli"))
SAMPLES = Path(__file__).resolve().parent.parent / "sample_data"
# These pin OpenBLAS to an old kernel on some machines, which would slow both sides.
UNSET = ("OPENBLAS_CORETYPE", "OPENBLAS_L2_SIZE", "PYTHONDONTWRITEBYTECODE")
ENVIRONMENT = {name: value for name, value in os.environ.items() if name not in UNSET}
IS_INSTALLED = {
    "R": shutil.which("Rscript"),
    "gretl": shutil.which("gretlcli"),
    "Python": importlib.util.find_spec("statsmodels"),
    "Polars": importlib.util.find_spec("polars"),
}
LONG_RUN_SECONDS = 10


class Measure(NamedTuple):
    seconds: float
    megabytes: float


def run_once(command: list[str], output: Path, piped: Path | None = None) -> Measure:
    for old in output.parent.glob("out*"):
        old.unlink()
    with output.open("wb") as file, tempfile.TemporaryFile() as errors:
        started = time.perf_counter()
        feeder = subprocess.Popen(["cat", piped], stdout=subprocess.PIPE) if piped else None
        process = subprocess.Popen(command, stdin=feeder and feeder.stdout, stdout=file, stderr=errors, env=ENVIRONMENT)
        _, status, usage = os.wait4(process.pid, 0)
        seconds = time.perf_counter() - started
        if status:
            errors.seek(0)
            raise RuntimeError(errors.read().decode()[-500:])
    return Measure(seconds, usage.ru_maxrss / (1e6 if sys.platform == "darwin" else 1e6 / 1024))


def best_of(repeats: int, *arguments) -> Measure:
    """The least time and the most memory. A long run is not repeated."""
    runs = [run_once(*arguments)]
    runs += [run_once(*arguments) for _ in range(repeats - 1 if runs[0].seconds < LONG_RUN_SECONDS else 0)]
    return Measure(min(run.seconds for run in runs), max(run.megabytes for run in runs))


def data_file(job: Job, rows: int, folder: Path) -> Path:
    if job.data.endswith(".csv"):
        return SAMPLES / job.data
    rows = max(int(rows * job.row_share), min(rows, 300))
    path = folder / f"{job.data}-{rows}{({'gzip': '.csv.gz', 'parquet': '.parquet'}).get(job.data, '.csv')}"
    if not path.exists():
        partial = path.with_name("partial")
        subprocess.run(
            [sys.executable, Path(__file__).with_name("generate.py"), job.data, str(rows), partial], check=True
        )
        partial.rename(path)
        os.sync()
    return path


def time_regcli(job: Job, path: Path, folder: Path, repeats: int) -> tuple[Measure, float | None]:
    """The usual output is timed; the figure comes from another run, as CSV."""
    model, output = folder / "model.json", folder / "out.txt"
    if job.needs_model:
        run_once([REGCLI, "fit", str(path), MODEL, "--save", str(model)], output)
    words = {"FILE": "-" if job.is_piped else str(path), "MODEL": str(model)}
    command = [REGCLI, *(words.get(word, word.replace("OUT", str(folder / "out"))) for word in job.arguments)]
    piped = path if job.is_piped else None
    measure = best_of(repeats, command, output, piped)
    if job.figure is None:
        return measure, None
    run_once([*command, "-f", "csv"], output, piped)
    with output.open(newline="") as file:
        row, column = job.figure
        return measure, next(float(cells[column]) for index, cells in enumerate(csv.DictReader(file)) if index == row)


def time_peer(language: str, script: str, path: Path, folder: Path, repeats: int) -> tuple[Measure, float]:
    words = {"FILE": json.dumps(str(path)), "OUT": json.dumps(str(folder / "out")), "X": X}
    source = folder / "peer.txt"
    source.write_text(re.sub(r"\b(FILE|OUT|X)\b", lambda word: words[word[0]], script))
    program = {"R": ["Rscript"], "gretl": ["gretlcli", "-b"]}.get(language, [sys.executable])
    measure = best_of(repeats, [*program, str(source)], folder / "out.txt")
    text = (folder / "out.txt").read_text()
    return measure, float((re.findall(r"^FIGURE (\S+)", text, re.MULTILINE) or text.split())[-1])


def table_rows(job: Job, rows: int, folder: Path, options: argparse.Namespace) -> list[str]:
    path = data_file(job, rows, folder)
    ours, figure = time_regcli(job, path, folder, options.repeats)
    # Two draws of folds give errors that differ by a few parts in the number of rows.
    tolerance = max(1e-5, 20 / rows if job.is_random else 0)
    peers = []
    for name, (language, script) in job.peers.items():
        if IS_INSTALLED[language] and not options.alone:
            theirs, their_figure = time_peer(language, script, path, folder, options.repeats)
            if figure is not None and not math.isclose(figure, their_figure, rel_tol=tolerance):
                sys.exit(f"{job.name}: regcli gives {figure} and {name} gives {their_figure}")
            peers.append((theirs, name))
    cells = [
        f"{name} | {peer.seconds:.2f} | {peer.megabytes:,.0f} | {peer.seconds / ours.seconds:.1f}"
        for peer, name in sorted(peers)
    ]
    own = f"{job.name} | {ours.seconds:.2f} | {ours.megabytes:,.0f}"
    return [f"| {' | | ' if index else own} | {cell} |" for index, cell in enumerate(cells or [" | | | "])]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("jobs", nargs="*", default=["*"], help="globs over the names of jobs")
    parser.add_argument("--rows", type=int, action="append", help="repeatable; 300 and 5,000,000 by default")
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("--alone", action="store_true", help="run no peers")
    parser.add_argument("--folder", type=Path, help="keep the data here, to use it again; it takes 8 GB")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        folder = options.folder or Path(scratch)
        folder.mkdir(exist_ok=True)
        for rows in options.rows or [300, 5_000_000]:
            print(
                f"\n| Job, {rows:,} rows | Seconds | MB | Peer | Seconds | MB | Ratio |\n|---|--:|--:|---|--:|--:|--:|"
            )
            for job in JOBS:
                if any(fnmatch.fnmatch(job.name, pattern) for pattern in options.jobs):
                    print(*table_rows(job, rows, folder.resolve(), options), sep="\n", flush=True)


if __name__ == "__main__":
    main()
