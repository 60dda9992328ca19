"""How often the default `regcli check` fails, on generated batches that are healthy and on some that are not."""

import argparse
import json
import os
import tempfile
from collections import Counter
from concurrent.futures import ProcessPoolExecutor
from functools import partial

import numpy as np
import pandas as pd
from worlds import BREAKAGES, LATER_DAYS, WORLDS

from regcli.cli.main import run

BATCHES_PER_HISTORY, GROUPS = 20, 5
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


def failures(history, model, batches):
    """For each batch, the checks that fail."""
    with tempfile.TemporaryDirectory() as folder:
        data, saved, output = (os.path.join(folder, name) for name in ("data.csv", "model.json", "out.json"))
        quietly = ["-q", "-o", output, "--threads", "1"]
        history.to_csv(data, index=False)
        assert run(["fit", data, *model, "--save", saved, *quietly]) == 0
        found = []
        for batch in batches:
            batch.to_csv(data, index=False)
            code = run(["check", saved, data, "--table", "checks", *quietly])
            with open(output) as file:
                found.append({row["check"] for row in json.load(file)["checks"] if row["verdict"] == "fail"})
            assert code == (3 if found[-1] else 0)
    return found


def in_world(world, changes, count, seed):
    """For each change, the failures of so many batches."""
    random = np.random.default_rng(seed)
    rows = world.rows(random)
    days = rows.pop("day")
    rows = rows if world.has_dates else rows.drop(columns="date")
    history = world.in_order(rows[days < world.history])
    starts = world.history + random.choice(LATER_DAYS - world.batch, count, replace=False)
    batches = [rows[(days >= start) & (days < start + world.batch)] for start in starts]
    changed = (BREAKAGES[name](batch) if name else batch for name in changes for batch in batches)
    found = failures(history, world.model, changed)
    return [found[start : start + count] for start in range(0, len(found), count)]


def independent_rows(random, errors, rows, shift, spread):
    group = np.repeat(np.arange(GROUPS), rows)
    x, z = random.normal(size=len(group)), random.lognormal(sigma=0.7, size=len(group))
    noise = ERRORS[errors](random, len(group))
    y = group + x + z / 2 + np.where(group == 0, noise * spread + shift, noise)
    return pd.DataFrame({"g": group, "y": y, "x": x, "z": z}).round(5)


def among_groups(errors, day, history, seed):
    random = np.random.default_rng([seed, *day])
    batches = (independent_rows(random, errors, *day) for _ in range(BATCHES_PER_HISTORY))
    return failures(independent_rows(random, errors, history, 0, 1), ("y ~ x + z", "--by", "g"), batches)


def rate(found):
    return f"{np.mean([bool(checks) for checks in found]):.1%}"


def causes(found):
    return ", ".join(
        f"{name} {count}" for name, count in Counter(name for each in found for name in each).most_common(3)
    )


def print_worlds(pool, seeds):
    print("| Healthy world | Batches that fail | By |\n|---|--:|---|")
    for name, world in WORLDS.items():
        runs = pool.map(partial(in_world, world, [None], BATCHES_PER_HISTORY), seeds)
        found = [checks for (each,) in runs for checks in each]
        print(f"| {name} | {rate(found)} | {causes(found)} |", flush=True)


def print_breakages(pool, seeds):
    worlds = {name: world for name, world in WORLDS.items() if world.outcome == "number" and world.sites > 4}
    found = {name: {} for name in BREAKAGES}
    for name, world in worlds.items():
        for each in pool.map(partial(in_world, world, list(BREAKAGES), 2), seeds[:5]):
            for breakage, checks in zip(BREAKAGES, each, strict=True):
                found[breakage].setdefault(name, []).extend(checks)
    print("| Breakage | Caught | Missed in |\n|---|--:|---|")
    for breakage, by_world in found.items():
        missed = "; ".join(f"{name} {rate(each)}" for name, each in by_world.items() if not all(each))
        print(f"| {breakage} | {rate([checks for each in by_world.values() for checks in each])} | {missed} |")


def print_groups(pool, seeds, history):
    print(f"| Batch | {' | '.join(f'{name.capitalize()} errors' for name in ERRORS)} |\n|---|{'--:|' * len(ERRORS)}")
    for name, day in DAYS.items():
        runs = (pool.map(partial(among_groups, errors, day, history), seeds) for errors in ERRORS)
        rates = (rate([checks for each in run for checks in each]) for run in runs)
        print(f"| {name} | {' | '.join(rates)} |", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tables", nargs="*", default=["worlds", "breakages", "groups"])
    parser.add_argument("--batches", type=int, default=400, help="for each rate of false alarms")
    parser.add_argument("--history", type=int, default=500, help="rows a group, for the table of groups")
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    seeds = [options.seed * 10**6 + n for n in range(options.batches // BATCHES_PER_HISTORY)]
    tables = {
        "worlds": print_worlds,
        "breakages": print_breakages,
        "groups": partial(print_groups, history=options.history),
    }
    with ProcessPoolExecutor() as pool:
        for name in options.tables:
            tables[name](pool, seeds)
            print()


if __name__ == "__main__":
    main()
