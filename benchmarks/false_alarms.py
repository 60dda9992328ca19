"""How often the default `regcli check` fires, on generated days that are healthy and on days that are not.

Five groups each have their own model, fitted on a history that is drawn afresh every ten days.
"""

import argparse
import os
import tempfile
from concurrent.futures import ProcessPoolExecutor
from functools import partial

import numpy as np

from regcli.cli.main import run

GROUPS, DAYS_PER_HISTORY = 5, 10
# Each has mean 0 and standard deviation 1.
ERRORS = {
    "normal": lambda random, size: random.normal(size=size),
    "exponential": lambda random, size: random.exponential(size=size) - 1,
    "lognormal": lambda random, size: (random.lognormal(size=size) - np.e**0.5) / (np.e**2 - np.e) ** 0.5,
}
DAYS = {
    "healthy, 5 rows a group": (5, 0, 1),
    "healthy, 50 rows a group": (50, 0, 1),
    "healthy, 2,000 rows a group": (2000, 0, 1),
    "one group of 50 rows shifts by one sigma": (50, 1, 1),
    "one group of 50 rows doubles its spread": (50, 0, 2),
}


def write_day(path: str, random: np.random.Generator, errors: str, rows: int, shift: float, spread: float) -> None:
    group = np.repeat(np.arange(GROUPS), rows)
    x, z = random.normal(size=len(group)), random.lognormal(sigma=0.7, size=len(group))
    noise = ERRORS[errors](random, len(group))
    y = group + x + z / 2 + np.where(group == 0, noise * spread + shift, noise)
    np.savetxt(path, np.transpose([group, y, x, z]), "%.6g", ",", header="g,y,x,z", comments="")


def alarms(errors: str, day: tuple[int, float, float], history: int, seed: int) -> int:
    """In the days that one fitted model serves."""
    random = np.random.default_rng([seed, *day])
    with tempfile.TemporaryDirectory() as folder:
        data, model, output = (os.path.join(folder, name) for name in ("data.csv", "model.json", "out.csv"))
        quietly = ["-q", "-o", output, "--threads", "1"]
        write_day(data, random, errors, history, 0, 1)
        assert run(["fit", data, "y ~ x + z", "--by", "g", "--save", model, *quietly]) == 0
        codes = []
        for _ in range(DAYS_PER_HISTORY):
            write_day(data, random, errors, *day)
            codes.append(run(["check", model, data, *quietly]))
    assert set(codes) <= {0, 3}
    return codes.count(3)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--days", type=int, default=2000, help="for each cell of the table")
    parser.add_argument("--history", type=int, default=500, help="rows a group that the model is fitted on")
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    seeds = [options.seed * 10**6 + n for n in range(options.days // DAYS_PER_HISTORY)]
    print(f"| Day | {' | '.join(f'{name.capitalize()} errors' for name in ERRORS)} |\n|---|{'--:|' * len(ERRORS)}")
    with ProcessPoolExecutor() as pool:
        for name, day in DAYS.items():
            counts = (sum(pool.map(partial(alarms, errors, day, options.history), seeds)) for errors in ERRORS)
            shares = (f"{count / (len(seeds) * DAYS_PER_HISTORY):.1%}" for count in counts)
            print(f"| {name} | {' | '.join(shares)} |", flush=True)


if __name__ == "__main__":
    main()
