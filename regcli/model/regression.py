"""Least squares over a dataset: the one implementation under lm, glm and the tests that regress."""

from collections.abc import Callable
from functools import partial

import numpy as np

from regcli.data.chunk import Chunk
from regcli.design.design import OFFSET, Design
from regcli.engine.dataset import Dataset
from regcli.model.response import RESPONSE, WEIGHTS
from regcli.numeric.arrays import Floats
from regcli.numeric.crossproducts import Gram, exact_gram
from regcli.numeric.leastsquares import LeastSquares
from regcli.numeric.matrix import Matrix

Rows = Callable[[Chunk], tuple[Matrix, Floats | None]]
"""A chunk's matrix, with the response as its last column, and its weights."""


def least_squares(data: Dataset, rows: Rows, centred: bool, gram: Gram | None = None) -> LeastSquares:
    """`gram` spares a pass if the caller has it already."""
    gram = gram or data.fold(lambda chunk: Gram.of(*rows(chunk), centred))
    return LeastSquares(gram, lambda shift: data.fold(lambda chunk: exact_gram(*rows(chunk), shift)), centred)


def _linear_rows(design: Design, chunk: Chunk) -> tuple[Matrix, Floats | None]:
    response, offset = chunk.numbers(RESPONSE), chunk.optional(OFFSET)
    return design.matrix(chunk).beside(response if offset is None else response - offset), chunk.optional(WEIGHTS)


def linear_problem(design: Design, data: Dataset) -> LeastSquares:
    return least_squares(data, partial(_linear_rows, design), design.formula.main.intercept)


def weights_of(chunk: Chunk) -> Floats:
    weights = chunk.optional(WEIGHTS)
    return np.ones(len(chunk)) if weights is None else weights
