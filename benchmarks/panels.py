"""Generated panels of workers in firms, in order of worker and year, for `generate.py`."""

from collections.abc import Iterator

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

YEARS, FIRST_YEAR, ROWS_PER_FIRM = 10, 2010, 200
WORKERS_PER_BATCH = 20_000
CHANCE_OF_MOVING = 0.05
"""For a worker in a year."""
SLOPES = np.linspace(0.5, -0.3, 5)


def employers(workers: int, firms: int, is_chain: bool, random: np.random.Generator) -> np.ndarray:
    """Each row's firm. A mover goes to any firm, or in a chain only to the next one."""
    has_moved = random.random((workers, YEARS)) < CHANCE_OF_MOVING
    has_moved[:, 0] = False
    moves = has_moved.cumsum(axis=1)
    drawn = random.integers(firms, size=(workers, YEARS))
    return (np.minimum(drawn[:, :1] + moves, firms - 1) if is_chain else np.take_along_axis(drawn, moves, 1)).ravel()


def as_keys(prefix: str, numbers: np.ndarray) -> pa.Array:
    """Distinct labels whose order is not that of the numbers."""
    scrambled = pa.array(numbers * 2_654_435_761 % 2**32).cast(pa.string())
    return pc.binary_join_element_wise(prefix, pc.utf8_lpad(scrambled, 10, "0"), "-")


def panel_batches(name: str, rows: int, random: np.random.Generator) -> Iterator[dict[str, pa.Array]]:
    """`panel`, `panel-text` or `panel-chain`. The predictors go with the effects; z is an instrument for d."""
    firm_effects, year_effects = random.normal(size=max(rows // ROWS_PER_FIRM, 5)), random.normal(size=YEARS)
    for start in range(0, rows, WORKERS_PER_BATCH * YEARS):
        size = min(WORKERS_PER_BATCH * YEARS, rows - start)
        workers = -(-size // YEARS)
        worker, year = np.divmod(np.arange(size), YEARS)
        firm = employers(workers, len(firm_effects), name == "panel-chain", random)[:size]
        effects = random.normal(size=workers)[worker] + firm_effects[firm] + year_effects[year]
        x = random.normal(size=(len(SLOPES), size)) + 0.3 * effects
        z, error, noise = random.normal(size=(3, size))
        d = 0.5 * z + 0.3 * effects + 0.5 * error + noise
        signal = SLOPES @ x + effects
        numbers = {"y": signal + 0.5 * d + error} | {f"x{index + 1}": column for index, column in enumerate(x)}
        columns = {key: values.round(5) for key, values in (numbers | {"d": d, "z": z}).items()}
        keys = {"worker": worker + start // YEARS + 1, "firm": firm + 1}
        if name == "panel-text":
            keys = {key: as_keys(key[0].upper(), values) for key, values in keys.items()}
        columns |= {"count": random.poisson(np.exp(0.3 * signal))} | keys | {"year": year + FIRST_YEAR}
        yield {key: pa.array(values) for key, values in columns.items()}
