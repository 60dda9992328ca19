"""Subtracting column means, and dividing by standard deviations."""

from collections.abc import Sequence

from regcli.data.chunk import AnyChunk, Chunk, Column
from regcli.engine.dataset import Dataset, add_each
from regcli.engine.rows import Annotate
from regcli.errors import DataError
from regcli.notes import Notes
from regcli.numeric.moments import Moments


def column_moments(data: Dataset[AnyChunk], names: Sequence[str]) -> dict[str, Moments]:
    moments = data.fold(lambda chunk: [Moments.of(chunk.numbers(name)) for name in names], add_each)
    return dict(zip(names, moments, strict=True))


def centring(data: Dataset[Chunk], names: Sequence[str], scale: bool, notes: Notes) -> Annotate:
    moments = column_moments(data, names)
    for name, column in moments.items():
        if scale and column.count and not column.sd > 0:
            raise DataError(f"{name} does not vary, so it cannot be scaled", "Choose the other columns with -c.")
        if column.count:
            notes.note(f"{name}: mean {column.mean:.12g}" + (f", sd {column.sd:.12g}" if scale else ""))

    def centred(chunk: Chunk) -> dict[str, Column]:
        return {name: (chunk.numbers(name) - m.mean) / (m.sd if scale else 1) for name, m in moments.items()}

    return centred
