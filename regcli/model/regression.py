"""Least squares over a dataset: the one implementation under every estimator and the tests that regress."""

from collections.abc import Callable

from regcli.data.chunk import AnyChunk
from regcli.engine.dataset import Dataset
from regcli.numeric.arrays import Floats
from regcli.numeric.crossproducts import Gram, exact_gram
from regcli.numeric.leastsquares import LeastSquares
from regcli.numeric.matrix import Matrix


def least_squares(
    data: Dataset[AnyChunk],
    rows: Callable[[AnyChunk], tuple[Matrix, Floats | None]],
    centred: bool,
    gram: Gram | None = None,
) -> LeastSquares:
    """`rows` gives a chunk's matrix, with the response as its last column, and its weights.

    `gram` spares a pass if the caller has it already.
    """
    gram = gram or data.fold(lambda chunk: Gram.of(*rows(chunk), centred))
    return LeastSquares(gram, lambda shift: data.fold(lambda chunk: exact_gram(*rows(chunk), shift)), centred)
