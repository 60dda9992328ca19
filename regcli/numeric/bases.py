"""Polynomial and spline bases. Each gives one row for each basis function."""

from collections.abc import Sequence

import numpy as np

from regcli.numeric.arrays import Floats


def recurrence_step(x: Floats, centres: Sequence[float], norms: Sequence[float]) -> list[Floats]:
    """Orthonormal polynomials of degree 0 upwards by the three-term recurrence, the last not yet normalised."""
    polynomials = [np.zeros_like(x), np.ones_like(x)]
    for centre, norm in zip(centres, norms, strict=False):
        polynomials[-1] = polynomials[-1] / norm
        polynomials.append((x - centre) * polynomials[-1] - norm * polynomials[-2])
    return polynomials[1:]


def orthogonal_polynomials(x: Floats, centres: Sequence[float], norms: Sequence[float]) -> Floats:
    polynomials = recurrence_step(x, centres, norms)
    return np.array([*polynomials[1:-1], polynomials[-1] / norms[-1]])


def polynomial_contrasts(levels: int) -> Floats:
    """The coding of an ordered factor: one row for each degree, one column for each level."""
    scores = np.arange(levels) - (levels - 1) / 2
    basis = np.full((1, levels), levels**-0.5)
    for _ in range(levels - 1):
        following = scores * basis[-1]
        for _ in range(2):
            following -= (basis @ following) @ basis
        basis = np.vstack([basis, following / np.linalg.norm(following)])
    return basis[1:]


def spline_basis(
    x: Floats, knots: Sequence[float], boundary: Sequence[float], degree: int, intercept: bool, natural: bool
) -> Floats:
    """B-splines, which continue past the boundary as polynomials, or natural ones, which continue as lines."""
    from scipy.interpolate import BSpline

    padded = np.sort(np.append(knots, np.repeat(boundary, degree + 1)))
    mixing = np.eye(len(padded) - degree - 1)[:, 0 if intercept else 1 :]
    if not natural:
        return BSpline(padded, mixing, degree)(x).T
    curvature = BSpline(padded, mixing, degree)(boundary, nu=2)
    spline = BSpline(padded, mixing @ np.linalg.qr(curvature.T, mode="complete")[0][:, 2:], degree)
    inside = np.clip(x, boundary[0], boundary[1])
    basis = spline(inside)
    outside = np.flatnonzero(x != inside)
    basis[outside] += spline(inside[outside], nu=1) * (x - inside)[outside, None]
    return basis.T
