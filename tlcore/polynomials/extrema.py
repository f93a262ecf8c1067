"""Proved bounds on polynomials of one variable, with no root finder to trust."""

import numpy as np

from tlcore.numerics.rounding import EPS, TINY
from tlcore.numerics.validation import Array

MOST_HALVINGS = 100


@np.errstate(all="ignore")
def largest_value(
    polynomials: Array, low: Array | float, high: Array | float, tolerance: float = 1e-7
) -> Array:
    """For each row of coefficients, constant first, a bound on its values from low to high.

    The ends may be infinite. The bound is within about ``tolerance`` of the maximum. It allows for
    rounding, here and once in each coefficient. It is minus infinity on an empty range, and
    infinity if nothing can be proved.

    Beyond the roots of its derivative a polynomial is monotone. The rest of the range is halved
    until, on every piece, Taylor's expansion rules out a value above the largest one seen.
    """
    count, terms = polynomials.shape
    low, high = np.broadcast_to(low, count), np.broadcast_to(high, count)
    degree = ((polynomials != 0) * np.arange(terms)).max(axis=1)
    leading, depth = polynomials[np.arange(count), degree], degree[:, None] - np.arange(terms)
    ratios = np.abs(polynomials / leading[:, None]) ** (1 / depth)
    radius = 1 + 2.01 * np.where(depth > 0, ratios, 0).max(axis=1)  # Fujiwara, then Gauss-Lucas
    rises = (high == np.inf) & (leading > 0) | (low == -np.inf) & (leading * (-1) ** degree > 0)
    empty = (low > high) | (low == np.inf) | (high == -np.inf)
    left = np.where(low == -np.inf, np.minimum(-radius, high), low)
    right = np.where(high == np.inf, np.maximum(radius, low), high)
    hopeless = rises & (degree > 0) | ~np.isfinite(right - left + polynomials.sum(axis=1))

    bound, seen = np.where(hopeless & ~empty, np.inf, -np.inf), np.full(count, -np.inf)
    owner = np.flatnonzero(~hopeless & ~empty)
    left, right = left[owner], right[owner]
    for halvings in range(MOST_HALVINGS + 1):
        middle = left / 2 + right / 2
        reach = np.maximum(right - middle, middle - left)
        value, spread, rounding = _expand(polynomials[owner].T, middle, reach)
        np.fmax.at(seen, owner, value)
        ceiling = np.fmin(value + spread + rounding, np.inf)  # a NaN proves nothing
        unsettled = (ceiling > seen[owner] + tolerance + 2 * rounding) & (halvings < MOST_HALVINGS)
        unsettled &= ceiling < np.inf  # after an overflow the pieces could double without end
        np.maximum.at(bound, owner[~unsettled], ceiling[~unsettled])
        if not unsettled.any():
            break
        owner, left, middle, right = (a[unsettled] for a in (owner, left, middle, right))
        owner, left, right = np.tile(owner, 2), np.append(left, middle), np.append(middle, right)
    return bound


def _expand(coefficients: Array, centre: Array, reach: Array) -> tuple[Array, Array, Array]:
    """The value at the centre, the most that it changes within reach, and the rounding of both."""
    taylor, size, spread = np.array(coefficients, order="C", dtype=float), 0 * reach, 0 * reach
    for row in taylor[::-1]:
        size = size * (np.abs(centre) + reach) + np.abs(row)
    for start in range(len(taylor) - 1):
        for power in range(len(taylor) - 2, start - 1, -1):
            taylor[power] += centre * taylor[power + 1]
    for row in taylor[:0:-1]:
        spread = (spread + np.abs(row)) * reach
    return taylor[0], spread, 8 * len(taylor) * EPS * size + TINY
