"""Functions that turn a column of numbers into one or more others, using constants learnt from all its rows."""

import math
from functools import partial
from itertools import product

import numpy as np

from regcli import limits
from regcli.design.context import Context, Survey
from regcli.design.values import Basis, Misuse, Value, is_per_row, numeric, vector
from regcli.engine.quantiles import QUARTILES
from regcli.errors import DataError
from regcli.numeric import bases
from regcli.numeric.arrays import Floats


def column(x: Value) -> Floats:
    if not is_per_row(x):
        raise Misuse("this needs a column of the data")
    return numeric(x)


def whole_number(value: Value, what: str, most: int = limits.BASIS_COLUMNS) -> int:
    if not isinstance(value, float) or not value.is_integer() or not 1 <= value <= most:
        raise Misuse(f"{what} must be a whole number from 1 to {most:,}")
    return int(value)


def flag(value: Value, what: str) -> bool:
    if not isinstance(value, bool | float):
        raise Misuse(f"{what} must be TRUE or FALSE")
    return bool(value)


def constants(value: Value, what: str, infinite: bool = False) -> list[float]:
    values = np.sort(numeric(vector(value, what)))
    if np.isnan(values).any() or (not infinite and np.isinf(values).any()):
        raise Misuse(f"{what} must be finite numbers")
    return values.tolist()


def quantile(
    call: Context, x: Value, probs: Value = QUARTILES, na_rm: Value = False, names: Value = True, type: Value = 7.0
) -> Value:
    column(x)
    shares = numeric(vector(probs, "probs"))
    if not 0 < len(shares) <= limits.DESIGN_COLUMNS or not ((shares >= 0) & (shares <= 1)).all():
        raise Misuse(f"probs must be 1 to {limits.DESIGN_COLUMNS:,} numbers from 0 to 1", "The quartiles are 0:4/4.")
    if not isinstance(type, float) or type != 7:
        raise Misuse("the only type of quantile is 7, which is R's default")

    def learn(survey: Survey) -> list[float]:
        found = survey.quantiles(shares.tolist())
        if math.isnan(found[0]):
            raise DataError(f"{survey.text} has no finite values")
        return found

    values = tuple(map(float, call.learnt(learn)))
    return values if len(values) > 1 else values[0]


def scale(call: Context, x: Value, center: Value = True, scale: Value = True) -> Value:
    if not isinstance(center, bool | float) or not isinstance(scale, bool | float):
        raise Misuse("center and scale must each be TRUE, FALSE or a number")
    values = column(x)

    def learn(survey: Survey) -> list[float]:
        moments = survey.moments()
        origin = moments.mean if center is True else float(center)
        if isinstance(scale, bool):
            squares = moments.squares + moments.count * (moments.mean - origin) ** 2
            unit = math.sqrt(squares / max(moments.count - 1, 1)) if scale else 1.0
        else:
            unit = scale
        if not unit:
            raise DataError(f"{call.text} cannot be computed, because {survey.text} does not vary")
        return [origin, unit]

    origin, unit = call.learnt(learn)
    return (values - origin) / unit


def _recurrence_sums(centres: list[float], norms: list[float], origin: float, x: Floats) -> Floats:
    x = x[np.isfinite(x)] - origin
    last = bases.recurrence_step(x, centres, norms)[-1]
    return np.array([last @ last, (x * last) @ last])


def _learn_recurrence(degree: int, call: str, survey: Survey) -> dict[str, float | list[float]]:
    moments = survey.moments()
    centres: list[float] = []
    norms: list[float] = []
    for step in range(degree + 1):
        squares, first_moment = survey.fold(partial(_recurrence_sums, centres, norms, moments.mean))
        if step and not math.sqrt(squares) > 1e-7 * (moments.high - moments.low):
            raise DataError(f"{call} needs more than {degree} distinct values of {survey.text}", "Lower the degree.")
        centres.append(first_moment / squares)
        norms.append(math.sqrt(squares))
    return {"origin": moments.mean, "centres": centres[:-1], "norms": norms}


def poly(call: Context, x: Value, *others: Value, degree: Value = 1.0, raw: Value = False) -> Value:
    if len(others) == 1 and not is_per_row(others[0]):
        degree, others = others[0], ()
    highest = whole_number(degree, "the degree")
    if math.comb(highest + len(others) + 1, highest) > limits.BASIS_COLUMNS + 1 or len(others) > 4:
        raise Misuse(f"this makes more than {limits.BASIS_COLUMNS} columns or has more than 5 variables")
    singles = []
    for index, values in enumerate(map(column, (x, *others))):
        if flag(raw, "raw"):
            singles.append(np.array([values**power for power in range(1, highest + 1)]))
        else:
            learnt = call.learnt(partial(_learn_recurrence, highest, call.text), index)
            singles.append(bases.orthogonal_polynomials(values - learnt["origin"], learnt["centres"], learnt["norms"]))
    if not others:
        return _numbered(singles[0])
    powers = [p[::-1] for p in product(range(highest + 1), repeat=len(singles)) if 0 < sum(p) <= highest]
    columns = [math.prod(single[n - 1] for single, n in zip(singles, p, strict=True) if n) for p in powers]
    return Basis(np.array(columns), [".".join(map(str, p)) for p in powers])


def _numbered(columns: Floats) -> Value:
    return columns[0] if len(columns) == 1 else Basis(columns, [str(n + 1) for n in range(len(columns))])


def _off_the_boundary(knots: list[float], low: float, high: float) -> list[float]:
    """Knots that ties have put on the boundary move an eighth of the way to the next knot, as in R."""
    above, below = [knot for knot in knots if knot > low], [knot for knot in knots if knot < high]
    if above:
        knots = [low + (above[0] - low) / 8 if knot == low else knot for knot in knots]
        below = [knot for knot in knots if knot < high]
    return [high - (high - below[-1]) / 8 if knot == high and below else knot for knot in knots]


def _spline(
    call: Context, x: Value, df: Value, knots: Value, degree: int, intercept: Value, ends: Value, natural: bool
) -> Value:
    values, has_intercept = column(x), flag(intercept, "intercept")
    given = None if knots is None else constants(knots, "knots")
    count = 0 if df is None else max(whole_number(df, "df") - (1 if natural else degree) - has_intercept, 0)
    if given and len(given) > limits.BASIS_COLUMNS:
        raise Misuse(f"a spline may have at most {limits.BASIS_COLUMNS} knots")

    def learn(survey: Survey) -> dict[str, list[float]]:
        moments = survey.moments()
        boundary = [moments.low, moments.high] if ends is None else constants(ends, "Boundary.knots") or [0.0]
        low, high = boundary[0], boundary[-1]
        inner = given or []
        if given is None and count:
            shares = np.linspace(0, 1, count + 2)[1:-1].tolist()
            inner = _off_the_boundary(survey.quantiles(shares, lambda x: x[(x >= low) & (x <= high)]), low, high)
        if len(boundary) != 2 or not low < high or not all(low < knot < high for knot in inner):
            message = f"the knots of {call.text} must lie strictly between two boundaries, here {low:g} and {high:g}"
            raise DataError(message, "Give other knots or a lower df.")
        return {"knots": inner, "boundary": boundary}

    learnt = call.learnt(learn)
    return _numbered(bases.spline_basis(values, learnt["knots"], learnt["boundary"], degree, has_intercept, natural))


def natural_spline(
    call: Context,
    x: Value,
    df: Value = None,
    knots: Value = None,
    intercept: Value = False,
    Boundary_knots: Value = None,
) -> Value:
    return _spline(call, x, df, knots, 3, intercept, Boundary_knots, natural=True)


def b_spline(
    call: Context,
    x: Value,
    df: Value = None,
    knots: Value = None,
    degree: Value = 3.0,
    intercept: Value = False,
    Boundary_knots: Value = None,
) -> Value:
    return _spline(call, x, df, knots, whole_number(degree, "the degree", 20), intercept, Boundary_knots, natural=False)
