"""How many errors any rival halfspace can save, from the moments of strips.

Negate each row on the negative side of w, and its label with it. Write a rival's normal as
``cos(a) w - sin(a) u``. A row at distance s from the boundary of w changes sides when
``u.z > s cot(a)``; such rows form the *wedge*. The rival saves the mistakes of w in the wedge, and
loses the other rows in it. Within one strip and one interval of angles the wedge lies between two
thresholds on ``u.z``, and so between two polynomials, whose sums the moments bound for every u.
"""

from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from tlcore.numerics.rounding import rounding_error
from tlcore.numerics.validation import Array
from tlcore.polynomials.basis import Basis
from tlcore.polynomials.sandwich import Sandwich
from tlcore.testers.partition import Strips

TABLE_STEPS = 2**22  # a generous count of the roundings behind a coefficient of a sandwich
THRESHOLDS = np.concatenate([[-np.inf], np.sinh(np.linspace(-4, 4, 401)), [np.inf]])
ANGLE_STEP = 0.03  # the relative width of an interval of small angles
STRIP_GROWTH = 0.08  # the relative width of a strip far from the boundary
REACH = 4  # where the tail bin starts
POOLS = (1, 2, 4, 8)  # the spectral test tries joining this many strips, to steady its eigenvalues


@dataclass(frozen=True, eq=False)
class Wedges:
    """Proved bounds for each interval of angles to w, as shares of all the rows."""

    angles: Array  # the ends of the intervals, from 0 to pi
    least_rows: Array  # in any wedge, by the disagreement tester on all rows
    most_mistakes: Array  # in any wedge, by the spectral tester on the mistakes of w
    saving_by_moments: Array  # the most, by the disagreement tester on mistakes and on other rows

    @property
    def saving_by_spectrum(self) -> Array:
        """The most that a rival saves, by a bound that suits any Massart noise."""
        return 2 * self.most_mistakes - self.least_rows

    @property
    def saving(self) -> float:
        """The most that any rival saves, by the better bound at each angle."""
        return float(np.minimum(self.saving_by_moments, self.saving_by_spectrum).max())

    @classmethod
    def measure(
        cls, mistakes: Array, others: Array, direction: Array, degree: int, width: float
    ) -> "Wedges":
        """Measure rows that were moved to the positive side. Neither group may be empty."""
        n, d = len(mistakes) + len(others), len(direction)
        steps = np.arange(1, np.arcsinh(REACH * STRIP_GROWTH / width) / STRIP_GROWTH + 1)
        edges = width / STRIP_GROWTH * np.sinh(STRIP_GROWTH * steps)
        wrong, right = (Strips(A, direction, edges, degree).moments for A in (mistakes, others))
        sums = np.array([m.count * m.means for m in wrong + right]) / n
        grams = np.array([m.count * m.gram for m in wrong]) / n
        energy = sum(m.count * np.trace(m.gram) for m in wrong + right) / n
        if not np.isfinite(energy):
            raise OverflowError("The moments of the strips overflowed.")
        rounding = rounding_error(energy, n + TABLE_STEPS)
        blur = rounding_error(max(np.abs(mistakes).max(), np.abs(others).max()), 8 * d**2)

        acute = np.sinh(np.arange(0, np.arcsinh(THRESHOLDS[-2] / width), ANGLE_STEP))
        # A rival at an obtuse angle loses many rows, so coarse intervals will do there.
        cotangents = np.concatenate([[np.inf], acute[::-1], -acute[8::8], [-np.inf]])
        first, last = _threshold_range(cotangents, edges, blur)
        least_rows, saving, joined = [], [], sums[: len(wrong)] + sums[len(wrong) :]
        for lesser in range(2, degree + 1, 2):  # high moments are noisy, so a lower degree may win
            basis, (lower, upper) = Basis(d - 1, lesser), sandwich_table(lesser)
            least_rows.append(-_largest_sum(-lower[last], joined, basis))
            saving.append(_largest_sum(np.hstack([upper[first], -lower[last]]), sums, basis))
        most_mistakes = [_spectral_sum(first, grams, basis, pool) for pool in POOLS]
        return cls(
            np.arctan2(1, cotangents),
            np.max(least_rows, axis=0) - rounding,
            np.min(most_mistakes, axis=0) + rounding,
            np.min(saving, axis=0) + rounding,
        )


@lru_cache
def sandwich_table(degree: int) -> tuple[Array, Array]:
    """Hermite coefficients of the polynomials below and above the step at each threshold."""
    one, zero = np.eye(degree + 1)[0], np.zeros(degree + 1)
    finite = [Sandwich(degree, threshold).coefficients() for threshold in THRESHOLDS[1:-1]]
    lower, upper = np.swapaxes([(one, one), *finite, (zero, zero)], 0, 1)
    return lower, upper


def _threshold_range(cotangents: Array, edges: Array, blur: float) -> tuple[Array, Array]:
    """For each interval and strip, the places in THRESHOLDS just outside ``s cot(a)``."""
    distances = np.append(0, edges) - blur, np.append(edges, np.inf) + blur
    with np.errstate(invalid="ignore"):  # 0 times infinity, whose range the other corners span
        corners = [np.outer(c, s) for c in (cotangents[:-1], cotangents[1:]) for s in distances]
    least, most = np.fmin.reduce(corners) - blur, np.fmax.reduce(corners) + blur
    return np.searchsorted(THRESHOLDS, least, "right") - 1, np.searchsorted(THRESHOLDS, most)


def _largest_sum(polynomials: Array, sums: Array, basis: Basis) -> Array:
    """The disagreement tester: bound the sum of each strip's polynomial in ``u.z``, for every u.

    ``h_m(u.z)`` is a unit combination of the features of degree m, so Cauchy-Schwarz applies.
    Strips are added first, which lets their sampling errors cancel.
    """
    degrees, sums = np.array([len(term) for term in basis.terms]), sums[:, : basis.size]
    total = polynomials[:, :, 0] @ sums[:, 0]
    for m in range(1, basis.degree + 1):
        total += np.linalg.norm(polynomials[:, :, m] @ sums[:, degrees == m], axis=1)
    return total


def _spectral_sum(first: Array, grams: Array, basis: Basis, pool: int) -> Array:
    """The spectral tester: bound the sum of the upper polynomials over the mistakes.

    A nonnegative polynomial in one variable is a sum of squares, so its sum over a strip is at most
    its Gaussian mean times the top eigenvalue. Deleting rows can only lower that eigenvalue.
    Each strip uses its best degree, since a few far rows inflate the eigenvalues of the high ones.
    """
    starts = np.arange(0, len(grams), pool)
    pooled, first = np.add.reduceat(grams, starts), np.minimum.reduceat(first, starts, axis=1)
    sums = []
    for half in range(basis.degree // 2 + 1):
        side, (_, upper) = Basis(basis.d, half).size, sandwich_table(2 * half)
        sums.append(upper[first, 0] * np.linalg.eigvalsh(pooled[:, :side, :side])[:, -1])
    return np.min(sums, axis=0).sum(axis=1)
