"""How often `regcli diagnostics` finds a problem in generated data: with a correct model, and with a clear fault."""

import argparse
import json
import os
import tempfile
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from contextlib import redirect_stderr
from functools import partial
from io import StringIO
from typing import NamedTuple

import numpy as np

from regcli.cli.main import run

SIZES = (15, 50, 200, 1000, 5000)
BINOMIAL, POISSON = ["--family", "binomial"], ["--family", "poisson"]
Columns = dict[str, np.ndarray]


class World(NamedTuple):
    draw: Callable[[np.random.Generator, int], Columns]
    model: list[str]
    checks: tuple[str, ...] = ()
    """Those that should find its fault. A correct model has none."""


def predictors(random, rows):
    return {"x": random.uniform(1, 5, rows), "z": random.normal(size=rows)}


def linear(random, rows, curve=0.0, spread=0.0, slip=0.0):
    columns = predictors(random, rows)
    x, z = columns["x"], columns["z"]
    y = x + z / 2 + curve * (x - 3) ** 2 + random.normal(size=rows) * np.exp(spread * (x - 3))
    y[random.integers(rows)] += slip
    return columns | {"y": y}


def skewed_predictors(random, rows):
    x, z = random.lognormal(size=(2, rows))
    return {"x": x, "z": z, "y": x + z + random.normal(size=rows)}


def with_factor(random, rows):
    columns, g = linear(random, rows), np.arange(rows) % 3
    return columns | {"g": g, "y": columns["y"] + g}


def weighted(random, rows):
    columns, w = predictors(random, rows), random.integers(1, 20, rows)
    return columns | {"w": w, "y": columns["x"] + random.normal(size=rows) / np.sqrt(w)}


def doses(random, rows):
    """Six rows, with as many trials at each dose as the other worlds have rows."""
    dose = np.arange(6)
    dead = random.binomial(rows, 1 / (1 + np.exp(2 - 0.8 * dose)))
    return {"dose": dose, "dead": dead, "alive": rows - dead}


def logit(random, rows, curve=0.0):
    columns = predictors(random, rows)
    x = columns["x"] - 3
    return columns | {"y": 1 * (0.7 * x + columns["z"] / 2 + curve * (x**2 - 1.3) + random.logistic(size=rows) > 0)}


def counts(random, rows, mean=5.0, curve=0.0, spread=0.0):
    columns = predictors(random, rows)
    x = columns["x"] - 3
    noise = spread * random.normal(size=rows)
    return columns | {"y": random.poisson(mean * np.exp(0.3 * x + columns["z"] / 5 + curve * x**2 + noise))}


def costs(random, rows):
    columns = predictors(random, rows)
    return columns | {"y": random.gamma(3, np.exp(columns["x"] / 3 + columns["z"] / 5))}


def clumped_counts(random, rows, theta):
    columns = predictors(random, rows)
    mean = 5 * np.exp(0.3 * (columns["x"] - 3) + columns["z"] / 5)
    return columns | {"y": random.negative_binomial(theta, theta / (theta + mean))}


def claims(random, rows):
    """Sums of a Poisson number of gamma amounts: Tweedie with the power 1.5, and about a third zeros."""
    columns = predictors(random, rows)
    root = np.exp(0.15 * (columns["x"] - 3) + columns["z"] / 10)
    return columns | {"y": random.gamma(random.poisson(root), root)}


def tabulated(draw, random, rows):
    """Ten times the observations, with rounded predictors, as a table of frequencies."""
    columns = draw(Rounding(random), 10 * rows)
    cells, frequencies = np.unique(np.column_stack(list(columns.values())), axis=0, return_counts=True)
    return dict(zip(columns, cells.T, strict=True)) | {"w": frequencies}


class Rounding:
    """A generator whose predictors take few values."""

    def __init__(self, random):
        self.random, self.logistic, self.poisson = random, random.logistic, random.poisson

    def uniform(self, *arguments):
        return self.random.uniform(*arguments).round()

    def normal(self, size):
        return self.random.normal(size=size).round()


def in_order(keys, draw, random, rows):
    columns = draw(random, rows)
    order = np.lexsort([columns[key] for key in reversed(keys)])
    return {name: values[order] for name, values in columns.items()}


PLAIN = ["y ~ x + z"]
CORRECT = {
    "lm": World(linear, PLAIN),
    "lm, skewed predictors": World(skewed_predictors, PLAIN),
    "lm with a factor and an interaction": World(with_factor, ["y ~ x * z + factor(g)"]),
    "lm with weights": World(weighted, [*PLAIN, "--weights", "w"]),
    "lm, sorted by outcome": World(partial(in_order, ["y"], linear), PLAIN),
    "lm, sorted by group and outcome": World(partial(in_order, ["g", "y"], with_factor), ["y ~ x + z + factor(g)"]),
    "lm, sorted by a predictor": World(partial(in_order, ["x"], linear), PLAIN),
    "binomial, six doses": World(doses, ["cbind(dead, alive) ~ dose", *BINOMIAL]),
    "logit": World(logit, [*PLAIN, *BINOMIAL]),
    "logit, sorted by outcome": World(partial(in_order, ["y"], logit), [*PLAIN, *BINOMIAL]),
    "logit with frequency weights": World(partial(tabulated, logit), [*PLAIN, *BINOMIAL, "--weights", "w"]),
    "Poisson": World(counts, [*PLAIN, *POISSON]),
    "Poisson, mean 0.3": World(partial(counts, mean=0.3), [*PLAIN, *POISSON]),
    "Poisson, sorted by outcome": World(partial(in_order, ["y"], counts), [*PLAIN, *POISSON]),
    "Poisson with frequency weights": World(partial(tabulated, counts), [*PLAIN, *POISSON, "--weights", "w"]),
    "gamma": World(costs, [*PLAIN, "--family", "gamma", "--link", "log"]),
    "negative binomial, theta 1.5": World(
        partial(clumped_counts, theta=1.5), [*PLAIN, "--family", "negative-binomial"]
    ),
    "Tweedie, a third zeros": World(claims, [*PLAIN, "--family", "tweedie:1.5"]),
}
FAULTY = {
    "lm, a curve of 1.5 (x − 3)²": World(partial(linear, curve=1.5), PLAIN, ("reset", "curvature")),
    "lm, the spread grows tenfold with x": World(partial(linear, spread=0.58), PLAIN, ("breusch_pagan",)),
    "lm, one row slips by ten sigma": World(partial(linear, slip=10), PLAIN, ("outlier",)),
    "logit, a curve": World(partial(logit, curve=1), [*PLAIN, *BINOMIAL], ("reset", "curvature")),
    "Poisson, a curve": World(partial(counts, curve=0.3), [*PLAIN, *POISSON], ("reset", "curvature")),
    "Poisson, three times the variance": World(partial(counts, spread=0.5), [*PLAIN, *POISSON], ("dispersion",)),
}


def finds_problem(name: str, rows: int, seed: int) -> bool:
    world = (CORRECT | FAULTY)[name]
    columns = world.draw(np.random.default_rng([seed, rows]), rows)
    with tempfile.TemporaryDirectory() as folder, redirect_stderr(StringIO()) as messages:
        data, output = os.path.join(folder, "data.csv"), os.path.join(folder, "out.json")
        np.savetxt(data, np.transpose(list(columns.values())), "%.7g", ",", header=",".join(columns), comments="")
        code = run(["diagnostics", data, *world.model, "--table", "checks", "-o", output, "--threads", "1"])
        assert code in (0, 4), messages.getvalue()
        with open(output) as file:
            problems = {check["check"] for check in json.load(file)["checks"] if check["verdict"] == "problem"}
    return bool(problems & set(world.checks) if world.checks else problems)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=400, help="for each cell of the tables")
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    seeds = range(options.seed * 10**6, options.seed * 10**6 + options.runs)
    with ProcessPoolExecutor() as pool:
        for heading, worlds in (("Correct model", CORRECT), ("Fault", FAULTY)):
            print(f"\n| {heading} | {' | '.join(f'{rows:,} rows' for rows in SIZES)} |\n|---|{'--:|' * len(SIZES)}")
            for name in worlds:
                found = (sum(pool.map(partial(finds_problem, name, rows), seeds, chunksize=10)) for rows in SIZES)
                print(f"| {name} | {' | '.join(f'{count / len(seeds):.0%}' for count in found)} |", flush=True)


if __name__ == "__main__":
    main()
