"""How often validate calls a model worse, on generated data where it is and where it is not."""

import argparse
import json
import os
import tempfile
from concurrent.futures import ProcessPoolExecutor
from contextlib import redirect_stderr
from functools import partial
from io import StringIO

import numpy as np
from worlds import slow

from regcli.cli.main import run

SIZES = (20, 100, 400)


def normal(random, rows):
    return random.normal(size=(3, rows))


def long_tailed(random, rows):
    return random.standard_t(3, (3, rows)) / 3**0.5


def seasonal(random, rows):
    angle = np.arange(rows) * np.pi / 6
    return [np.sin(angle), np.cos(angle), np.sin(2 * angle + random.uniform(0, 7))] + 0.7 * normal(random, rows)


def lasting(random, rows):
    return slow(random, (rows, 3), 0.7).T


def clusters(rows):
    return np.arange(rows) // max(rows // 20, 4)


def clustered(random, rows):
    return 0.7 * (normal(random, rows)[:, clusters(rows)] + normal(random, rows))


def logistic(random, rows):
    return *random.normal(size=(2, rows)), random.logistic(size=rows)


SORTED = "sorted by `y`"
# How a, b and the error are drawn, and the options.
WORLDS = {
    "independent, normal": (normal, []),
    SORTED: (normal, []),
    "heavy tails (t with 3 degrees of freedom)": (long_tailed, []),
    "seasonal": (seasonal, []),
    "autocorrelation of 0.7, with `--time`": (lasting, ["--time", "t"]),
    "autocorrelation of 0.7, without": (lasting, []),
    "half the variance between 5 or 20 clusters, with `--vcov`": (clustered, ["--vcov", "cluster:g"]),
    "such clusters, without": (clustered, []),
    "logistic, with five folds": (logistic, ["--family", "binomial", "--folds", "5"]),
}
# The slope of b, the second model, and the models that it counts to call worse.
CASES = {
    "`y ~ a` and `y ~ b`, equally good": (1, "y ~ b", 2),
    "`y ~ a` and `y ~ a + b`, with `b` useless": (0, "y ~ a + b", 2),
    "the same, with `b` as strong as `a`": (1, "y ~ a + b", 1),
}


def says_worse(world, case, rows, seed):
    (draw, options), (slope, second, counted) = WORLDS[world], CASES[case]
    a, b, error = draw(np.random.default_rng([seed, rows]), rows)
    y = a + slope * b + error
    table = np.column_stack([y > 0 if draw is logistic else y, a, b, np.arange(rows), clusters(rows)])
    with tempfile.TemporaryDirectory() as folder, redirect_stderr(StringIO()):
        data, output = os.path.join(folder, "data.csv"), os.path.join(folder, "out.json")
        np.savetxt(
            data, table[np.argsort(y)] if world == SORTED else table, "%.5g", ",", header="y,a,b,t,g", comments=""
        )
        if run(["validate", data, "y ~ a", second, *options, "-o", output, "--threads", "1"]) not in (0, 4):
            return False
        with open(output) as file:
            return any(model["verdict"] == "worse" for model in json.load(file)["validation"][:counted])


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=200, help="for each figure")
    seeds = range(parser.parse_args().runs)
    print(f"| Data | {' | '.join(CASES)} |\n|---|{'---|' * len(CASES)}")
    with ProcessPoolExecutor() as pool:
        for world in WORLDS:
            cells = []
            for case in CASES:
                counts = (sum(pool.map(partial(says_worse, world, case, rows), seeds, chunksize=10)) for rows in SIZES)
                cells.append(", ".join(f"{100 * count / len(seeds):.0f}" for count in counts))
            print(f"| {world} | {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main()
