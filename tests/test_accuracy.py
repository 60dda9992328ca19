"""Against exact rational arithmetic, and at the edges of rank."""

from fractions import Fraction

import numpy as np
import pytest
from conftest import table_of
from hypothesis import given
from hypothesis import strategies as st


def exact_fit(columns, y):
    """Coefficients and variances, by Gauss-Jordan elimination on fractions."""
    vectors = [[Fraction(value) for value in column] for column in ([1] * len(y), *columns, y)]
    size = len(vectors) - 1
    gram = [[sum(a * b for a, b in zip(u, v, strict=True)) for v in vectors] for u in vectors]
    rows = [gram[i] + [Fraction(i == j) for j in range(size)] for i in range(size)]
    for k in range(size):
        rows[k] = [value / rows[k][k] for value in rows[k]]
        for i in set(range(size)) - {k}:
            rows[i] = [a - rows[i][k] * b for a, b in zip(rows[i], rows[k], strict=True)]
    estimates = [row[size] for row in rows]
    rss = gram[size][size] - sum(b * product for b, product in zip(estimates, gram[size], strict=False))
    return list(map(float, estimates)), [
        float(rss / (len(y) - size) * rows[i][size + 1 + i]) ** 0.5 for i in range(size)
    ]


@given(seed=st.integers(0, 10**6), kind=st.sampled_from(["powers", "offset", "twins"]), rows=st.sampled_from([4, 1000]))
def test_ill_conditioned_fits_match_exact_arithmetic(regcli, write, chunks_of, seed, kind, rows):
    random = np.random.default_rng(seed)
    x = random.uniform(3, 9, 25)
    columns = {
        "powers": [x**power for power in range(1, 7)],
        "offset": [1.7e9 + x, 1e6 + random.normal(size=25), x * 1e-6 + random.normal(size=25) * 1e-7],
        "twins": [x, x + random.normal(size=25) * 1e-6, random.normal(size=25)],
    }[kind]
    y = np.sin(x) + columns[-1] + random.normal(size=25) * 10.0 ** random.integers(-6, 1)
    chunks_of(rows)
    write(table_of(y=y.tolist(), **{f"x{n}": column.tolist() for n, column in enumerate(columns)}))
    run = regcli("fit", "data.csv", "y ~ .", "-f", "json")
    estimates, errors = exact_fit([column.tolist() for column in columns], y.tolist())
    assert run.column("coefficients", "std_error") == pytest.approx(errors, rel=1e-11, abs=0)
    for found, estimate, error in zip(run.column("coefficients", "estimate"), estimates, errors, strict=True):
        assert found == pytest.approx(estimate, rel=1e-11, abs=1e-11 * error)


def aliased_terms(regcli, formula):
    run = regcli("fit", "data.csv", formula, "-f", "json")
    return [row["term"] for row in run.json["coefficients"] if row["estimate"] is None]


def test_the_later_of_dependent_columns_goes(regcli, write):
    random = np.random.default_rng(1)
    shares = random.dirichlet([2, 2, 2], 40).round(9)
    start, duration = (1.79e9 + random.uniform(0, 1e5, 40)).round(3), random.uniform(1, 9, 40).round(3)
    columns = {"a": shares[:, 0], "b": shares[:, 1], "c": shares[:, 2], "start": start, "duration": duration}
    write(
        table_of(y=random.normal(size=40), **columns, end=(start + duration).round(3), tenth=[0.1] * 40, zero=[0] * 40)
    )
    assert aliased_terms(regcli, "y ~ a + b + c") == ["c"]
    assert aliased_terms(regcli, "y ~ c + b + a") == ["a"]
    assert aliased_terms(regcli, "y ~ start + end + duration") == ["duration"]
    assert aliased_terms(regcli, "y ~ tenth + zero + start") == ["tenth", "zero"]
    assert aliased_terms(regcli, "y ~ 0 + zero + tenth + a + I(2 * a)") == ["zero", "I(2 * a)"]
    assert aliased_terms(regcli, "y ~ I(a * 0.1 / a * 3)") == ["I(a * 0.1/a * 3)"]


def test_a_perfect_fit_is_exact_and_warned_of(regcli, write):
    write(table_of(x=range(10), y=[0.1 + 0.3 * x for x in range(10)], flat=[5] * 10))
    run = regcli("fit", "data.csv", "y ~ x", "-f", "json")
    assert run.column("coefficients", "estimate") == pytest.approx([0.1, 0.3], rel=1e-14)
    assert run.column("model", "sigma") == [0]
    assert "essentially perfect" in run.err
    assert regcli("fit", "data.csv", "flat ~ x", "-f", "json").column("coefficients", "estimate") == [5, 0]


def test_more_coefficients_than_rows(regcli, write):
    write("y,a,b\n1,2,7\n4,3,1\n")
    run = regcli("fit", "data.csv", "y ~ a + b", "-f", "json")
    assert run.column("coefficients", "estimate") == [-5, 3, None]
    assert run.column("coefficients", "std_error") == [None] * 3


def test_numbers_too_large_to_square_are_refused(regcli, write):
    write("y,x\n1,1e200\n2,3e200\n4,2e200\n")
    assert "too large to square" in regcli("fit", "data.csv", "y ~ x", code=1).err


@pytest.mark.parametrize("unit", [1e-100, 1e-170, 1e100])
def test_extreme_units_are_fitted_or_refused_but_never_dropped(regcli, write, unit):
    write(table_of(y=[1, 2, 4, 3], x=[value * unit for value in (1, 2, 3, 4)]))
    run = regcli("fit", "data.csv", "y ~ x", "-f", "json", code=None)
    if run.code:
        assert "too small to square" in run.err
    else:
        assert run.column("coefficients", "estimate")[1] == pytest.approx(0.8 / unit, rel=1e-13, abs=0)
