"""Generate one of the benchmark's tables from a fixed seed: generate.py NAME ROWS PATH."""

import sys
from collections.abc import Iterable, Iterator

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet
from panels import panel_batches

BATCH_CELLS = 2_000_000
LEVELS = {"factor40": 40, "factor50": 50, "factor500": 500, "groups": 10_000}


def batch(name: str, rows: int, random: np.random.Generator) -> dict[str, pa.Array]:
    x = random.normal(size=(200 if name == "wide" else 10, rows)).round(5)
    signal = np.linspace(0.5, -0.3, len(x)) @ x
    labels = {}
    if name in LEVELS:
        codes = random.integers(min(LEVELS[name], max(rows // 30, 2)) if rows < 10_000 else LEVELS[name], size=rows)
        labels["g"] = pa.array(np.char.add("g", codes.astype(str)))
        signal += np.sin(codes)
    if name == "quoted":
        labels["g"] = pa.array(random.choice(['"North, upper"', '"South, lower"', '"The ""East"""', '"West"'], rows))
        labels["memo"] = pa.array([f'"claim {number}, open"' for number in random.integers(10**8, size=rows)])
    y = (
        (signal + random.logistic(size=rows) > 0) * 1.0
        if name == "binary"
        else (signal + random.normal(size=rows)).round(5)
    )
    share = {"missing": 0.01, "stray": 1e-5}.get(name, 0)
    numbers = {"y": y} | {f"x{index + 1}": column for index, column in enumerate(x)}
    return {key: pa.array(values, mask=random.random(rows) < share) for key, values in numbers.items()} | labels


def five_batch(rows: int, random: np.random.Generator) -> dict[str, pa.Array]:
    """Five predictors, a response with skewed errors of uneven spread, and negative binomial counts with θ = 2."""
    x = random.normal(size=(5, rows)).round(5)
    signal = np.linspace(0.5, -0.3, len(x)) @ x
    y = (signal + np.exp(x[0] / 4) * random.gumbel(size=rows)).round(5)
    count = random.poisson(np.exp(1 + signal) * random.gamma(2, 1 / 2, rows))
    numbers = {"y": y, "count": count} | {f"x{index + 1}": column for index, column in enumerate(x)}
    return {key: pa.array(values) for key, values in numbers.items()}


def in_uneven_groups(batches: Iterable[dict], rows: int, random: np.random.Generator) -> Iterator[dict]:
    """A group for every 200 rows, in no order. Their sizes run from tens to thousands."""
    sizes = 0.4 + random.lognormal(size=max(rows // 200, 2))
    for columns in batches:
        codes = random.choice(len(sizes), len(columns["y"]), p=sizes / sizes.sum())
        y = (columns["y"].to_numpy() + np.sin(codes)).round(5)
        yield columns | {"y": pa.array(y), "g": pa.array(np.char.add("g", codes.astype(str)))}


def as_text(name: str, columns: dict[str, pa.Array]) -> bytes:
    cells = [pc.fill_null(column.cast(pa.string()), "n/a" if name == "stray" else "") for column in columns.values()]
    lines = pc.binary_join_element_wise(*cells, ",")
    text = ("\n".join(lines.to_pylist()) + "\n").encode()
    return text.translate(bytes.maketrans(b",.", b";,")) if name == "european" else text


def generate(name: str, rows: int, path: str) -> None:
    random = np.random.default_rng(1)
    step = BATCH_CELLS // (200 if name == "wide" else 10)
    batches = (batch(name, min(step, rows - start), random) for start in range(0, rows, step))
    if name == "five":
        batches = (five_batch(min(step, rows - start), random) for start in range(0, rows, step))
    if name == "uneven":
        batches = in_uneven_groups(batches, rows, random)
    if name.startswith("panel"):
        batches = panel_batches(name, rows, random)
    if name == "parquet":
        pyarrow.parquet.write_table(pa.concat_tables(map(pa.table, batches)), path)
        return
    with pa.output_stream(path, compression=None) as file:
        for number, columns in enumerate(batches):
            text = ((";" if name == "european" else ",").join(columns) + "\n").encode() * (number == 0) + as_text(
                name, columns
            )
            file.write(pa.Codec("gzip", 4).compress(text) if name == "gzip" else text)


if __name__ == "__main__":
    generate(sys.argv[1], int(sys.argv[2]), sys.argv[3])
