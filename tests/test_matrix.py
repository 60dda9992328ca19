"""A matrix with factors kept as codes is the same as one with their dummies written out."""

import numpy as np
import pytest

from regcli.numeric.matrix import Covariance, Indicators, Linear, Matrix


@pytest.mark.parametrize("seed", range(8))
def test_codes_and_dummies_agree_under_any_shift(seed):
    random, rows = np.random.default_rng(seed), 30
    first = Indicators(np.array([1, 2, 4]), random.integers(0, 4, rows), None)
    second = Indicators(np.array([5, 6]), random.integers(0, 3, rows), random.normal(size=rows))
    coded = Matrix(rows, 7, [np.ones(rows), random.normal(size=rows)], np.array([0, 3]), [first, second])
    shift = random.normal(size=7) * [0, *[seed % 2] * 2, 1, seed % 2, *[seed // 2 % 2] * 2]
    plain = coded.to_array() - shift[:, None]
    coefficients, root, factors = random.normal(size=7), random.normal(size=(7, 7)), random.normal(size=rows)
    assert coded.to_array(shift) == pytest.approx(plain)
    assert coded.times(Linear(shift, coefficients)) == pytest.approx(coefficients @ plain)
    assert coded.variances(Covariance(shift, root)) == pytest.approx(((root.T @ plain) ** 2).sum(axis=0))
    assert coded.shifted(shift).sums(factors) == pytest.approx(plain @ factors)
    assert coded.shifted(shift).scale(factors).gram() == pytest.approx(plain * factors**2 @ plain.T)
