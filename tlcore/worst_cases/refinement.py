"""Branch and bound over the one number that places the best halfspace."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from tlcore.numerics.validation import Array


@dataclass(frozen=True, order=True)
class Scored:
    """An error, with the distribution that attains it or the witness that bounds it."""

    error: float
    evidence: Any = field(compare=False)


def refine(
    worst: Scored,
    attain: Callable[[float], Scored],
    prove: Callable[[float, float, float], Scored],
    tolerance: float,
) -> tuple[Scored, Array, list[Any]]:
    """Return the worst distribution found, cuts from 0 to infinity, and a witness between each two.

    The interval with the largest bound is split until that bound is near what is attained, or the
    interval is too short to matter. ``prove(low, high, enough)`` may stop improving at ``enough``.
    """
    bounds = {(0.0, np.inf): Scored(np.inf, None)}
    for _ in range(round(4 / tolerance) + 10):
        (low, high), top = max(bounds.items(), key=lambda item: item[1])
        length = np.arcsinh(high) - np.arcsinh(low)
        near_enough = len(bounds) > 1 and min(top.error, 0.5) <= worst.error * (1 + tolerance)
        if near_enough or length < tolerance / 4:
            break
        middle = 4 * low + 1 if high == np.inf else np.sinh(np.arcsinh(low) + length / 2)
        if tolerance < length < 0.8:  # short enough to locate the peak, and not yet tried
            worst = max(worst, attain(middle))
        del bounds[low, high]
        for left, right in (low, middle), (middle, high):
            bounds[left, right] = min(prove(left, right, worst.error), top)  # top's proof holds too
    intervals = sorted(bounds)
    cuts = np.array([0, *(high for _, high in intervals)])
    return worst, cuts, [bounds[interval].evidence for interval in intervals]
