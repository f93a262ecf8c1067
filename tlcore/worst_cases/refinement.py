"""Branch and bound over the one number that places the best halfspace."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from tlcore.numerics.validation import Array


class Scored(NamedTuple):
    """An error, with the distribution that attains it or the witness that bounds it."""

    error: float
    evidence: Any


def refine(
    worst: Scored,
    attain: Callable[[float], Scored],
    prove: Callable[[float, float, float], Scored],
    tolerance: float,
) -> tuple[Scored, Array, list[Any]]:
    """Return the worst distribution found, cuts from 0 to infinity, and a witness between each two.

    The interval with the largest bound is split until that bound is near what is attained.
    ``prove(low, high, enough)`` may stop improving its bound at ``enough``.
    """
    bounds = {(0.0, np.inf): Scored(np.inf, None)}
    for _ in range(round(4 / tolerance) + 4):
        (low, high), top = max(bounds.items(), key=lambda item: item[1].error)
        length = np.arcsinh(high) - np.arcsinh(low)
        if min(top.error, 0.5) <= worst.error * (1 + tolerance) and len(bounds) > 1:
            break
        middle = 4 * low + 1 if high == np.inf else np.sinh(np.arcsinh(low) + length / 2)
        if 0.8 > length > tolerance:
            worst = max(worst, attain(middle), key=lambda found: found.error)
        del bounds[low, high]
        for part in (low, middle), (middle, high):
            found = prove(part[0], part[1], worst.error)
            bounds[part] = min(found, top, key=lambda bound: bound.error)  # a parent's proof holds
    intervals = sorted(bounds)
    cuts = np.array([0, *(high for _, high in intervals)])
    return worst, cuts, [bounds[interval].evidence for interval in intervals]
