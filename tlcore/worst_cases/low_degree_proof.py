"""The proof that L1 regression trails opt by little on every accepted distribution, and its check.

Let f be the best halfspace, which is +1 where ``t = w.x`` is above a threshold. By symmetry the
threshold is not negative. For any polynomial q of the learner's degree, the learner's best cut errs
on at most ``opt + mean|f - q| / 2`` (Kalai, Klivans, Mansour and Servedio, 2008). Suppose that

    |f(t) - q(t)|  <=  c + r(t)     everywhere,

for a constant c and a polynomial r of the tester's degree. Then ``q - c - r`` and ``q + c + r`` are
a sandwich. Matched moments fix the mean of r. If r is nonnegative it is a sum of squares, so the
spectral test bounds its mean. Under the Gaussian itself, we integrate ``|f - q|``.
"""

from dataclasses import dataclass

import numpy as np

from tlcore.numerics.rounding import round_up
from tlcore.numerics.validation import Array
from tlcore.polynomials.extrema import largest_value
from tlcore.worst_cases.gaussian import gaussian_mass, gaussian_moments


@dataclass(frozen=True, eq=False)
class LowDegreeProof:
    """Polynomials q and r, in powers of t, for each interval between ``thresholds``."""

    degree: int
    moments: int | None  # the degree that the tester reads, or None for the Gaussian itself
    inflation: float | None  # the spectral test's bound on squares, or None if the moments match
    thresholds: Array
    sandwiches: list[Array]

    def bound(self, opt: float) -> float:
        """The most that the learner can err. An excess of one half needs no proof."""
        cuts = self.thresholds
        if not (cuts[0] == 0 and cuts[-1] == np.inf and len(self.sandwiches) == len(cuts) - 1):
            return opt + 0.5
        excesses = [self.part(*interval) for interval in zip(cuts, cuts[1:], self.sandwiches)]
        return opt + float(np.fmin(np.max(excesses), 0.5))

    @np.errstate(all="ignore")  # a NaN proves nothing
    def part(self, low: float, high: float, sandwich: Array) -> float:
        """A bound on the excess error, for all thresholds from low to high."""
        q, r = sandwich
        if q[self.degree + 1 :].any() or r[(self.moments or 0) + 1 :].any():
            return np.inf
        moments = gaussian_moments(2 * len(q))
        if self.moments is None:
            edges = np.union1d(np.sinh(np.arange(-400, 401) / 125), np.clip([low, high], 0, 12))
            left, right = edges[:-1], edges[1:]
            distance = _distance(q, 0 * r, low, high, left, right)
            # Beyond 12 the mass is below 1e-32, and Cauchy-Schwarz applies.
            tails = 1e-16 * (1 + np.abs(q) @ np.sqrt(moments[: 2 * len(q) : 2]))
            return float(round_up(distance @ gaussian_mass(left, right) + tails) / 2)
        line = np.array([-np.inf]), np.array([np.inf])
        constant, inflation = _distance(q, r, low, high, *line)[0], self.inflation or 1.0
        below_zero = largest_value(-r[None], *line)[0].clip(0) if self.inflation else 0.0
        mean = constant - below_zero + inflation * (r @ moments[: len(r)] + below_zero)
        size = 1 + abs(constant) + inflation * (np.abs(r) @ moments[: len(r)] + below_zero)
        return float(np.nan_to_num(round_up(mean, size, 100) / 2, nan=np.inf))


def _distance(q: Array, r: Array, low: float, high: float, left: Array, right: Array) -> Array:
    """On each range, a bound on ``|f - q| - r`` for any f that steps up between low and high."""
    bounds = []
    for f, start, end in (-1, left, np.minimum(right, high)), (1, np.maximum(left, low), right):
        for sign in (-1, 1):
            polynomial = sign * (f * np.eye(len(q))[0] - q) - r
            # largest_value allows for one rounding in each. The constant's second is in our size.
            bounds.append(largest_value(np.tile(polynomial, (len(left), 1)), start, end, 1e-5))
    return np.max(bounds, axis=0)
