"""The witness of a strips-and-moments bound, and its checker.

Whatever a well-formed witness holds, the result is true of the rows. One that does not suit them
proves little or nothing.

1. ``v = 0`` errs on every row. ``basis`` is proved invertible, so any other ``v`` is a positive
   multiple of ``basis @ (cos a, u sin a)``, with ``a`` in ``[0, pi]`` and ``u`` a unit vector. It
   errs on a row ``(t, x) = z @ basis`` when ``t cos a + s sin a <= 0``, where ``s = u @ x``.
2. Scaling a row by a positive number keeps its errors, and leaving it out cannot add any.
   :func:`cut_strips` keeps a row only if its exact scaled value is within ``DRIFT`` of
   ``(level, x)`` in the sum of absolute differences, for a stored ``x`` with
   ``|x| <= R = sqrt(D - 1)``. From here on ``x`` is that stored vector, so ``|s| <= R``.
3. With ``k = cot a``, such a row is an error if ``s < -level k - DRIFT (|k| + 1)``. The right side
   is concave in ``k``, so over an interval it is least at an end: call that ``c``. At ``a = 0`` or
   ``pi`` it is infinite, and positive only if the row is an error. The intervals join ``+inf`` to
   ``-inf`` through ``cuts``, so they cover every angle.
4. :func:`overshoot` finds ``e`` with ``q(s) - e <= 1{s < c}`` on ``[-R, R]`` for the strip's
   polynomial ``q``. So the errors number at least the sum over rows of ``q(u @ x) - e``.
5. The sum of ``q(u @ x) - q(0)`` is ``f @ G @ f``, where ``G`` comes from the strips' moments and
   ``|f|^2`` is a constant ``F`` (see ``Forms``). ``multipliers`` and ``grams`` add matrices whose
   polynomials are 0 on the sphere, whatever their values. For any number ``m`` and matrix ``C``,
   ``f @ G @ f >= F (m - |G - m I - C C'|)``, in the Frobenius norm. An eigenvalue and a Cholesky
   factor suggest ``m`` and ``C``; neither is trusted.
6. Each number in step 5 is a sum of products with fewer than ``K = n + N + strips + 200`` roundings
   along any path, for matrices of side ``N``. So it is off by less than ``K EPS`` times the same
   sum in absolute values. As ``|u| @ |x| <= R``, the moments and their combination move the total
   by at most ``K EPS`` times the sum over rows of ``|q|(R)``, which is ``q`` with absolute
   coefficients. The same sum, with 1 added for each row, covers the rounding of ``e`` in step 4 and
   of the sum of ``q(0)``. The other terms are bounded through their norms, and a further ``K EPS``
   covers underflow. :func:`interval_bound` subtracts all of it.

The least bound over the intervals holds for every ``v``, and a count may be rounded up.
"""

from dataclasses import dataclass
from math import ceil

import numpy as np
from numpy.polynomial.polynomial import polyder, polyval, polyvander

from tlcore.numerics.rounding import EPS, TINY
from tlcore.numerics.validation import Array, require, row_chunks
from tlcore.polynomials.forms import COLUMN_LIMITS, Forms, forms_for

DRIFT = 1e-5  # the most that rounding may move a coordinate of a scaled row
MAX_LEVEL = 1e6
MAX_STRIPS = 1024
GRID_STEPS = 2048


@dataclass(frozen=True, eq=False)
class StripWitness:
    """Polynomials which show that every halfspace errs on many rows."""

    basis: Array  # a change of coordinates, whose first column is a good halfspace
    levels: Array  # the heights t to which rows are scaled, in increasing order
    by_label: int  # 1 to split each level into two strips, by the sign of the last column
    cuts: Array  # cotangents that cut the angles from 0 to pi into intervals
    polynomials: Array  # by interval and strip, constant first, of degree 4, 6 or 8
    multipliers: Array  # by interval, the weights of the matrices in Forms.vanishing
    grams: Array  # by interval, over the rows kept: a matrix's upper triangle, or none if spectral

    def check(self, Z: Array) -> int:
        """The number of errors proved for every halfspace. Raises ValueError if it is malformed."""
        Z = np.asarray(Z, dtype=np.float64)
        require(Z.ndim == 2 and np.isfinite(Z).all(), "The rows must be a finite matrix.")
        D, degree = Z.shape[1], np.atleast_1d(self.polynomials).shape[-1] - 1
        suited = 2 <= D <= COLUMN_LIMITS.get(degree, 0)
        require(suited, f"A witness of degree {degree} cannot be checked on {D} columns.")
        forms, intervals = forms_for(D, degree), np.size(self.cuts) + 1
        strips = np.size(self.levels) * (2 if self.by_label else 1)
        triangle = forms.side * (forms.side + 1) // 2 if np.size(self.grams) else 0
        basis = self._numbers("basis", D, D, limit=np.inf)
        levels = self._numbers("levels", np.size(self.levels), limit=MAX_LEVEL)
        ends = np.concatenate([[np.inf], self._numbers("cuts", intervals - 1), [-np.inf]])
        polynomials = self._numbers("polynomials", intervals, strips, degree + 1)
        multipliers = self._numbers("multipliers", intervals, forms.vanishing.shape[1])
        grams = self._numbers("grams", intervals, triangle)
        require(0 < strips <= MAX_STRIPS, f"The witness must have 1 to {MAX_STRIPS} strips.")
        require(is_invertible(basis), "The witness's basis cannot be proved invertible.")

        heights, points = cut_strips(Z, basis, levels, bool(self.by_label))
        moments = np.array([forms.moments(strip) for strip in points])
        counts = np.array([len(strip) for strip in points])
        bounds = [
            interval_bound(forms, counts, moments, thresholds(heights, ends[i : i + 2]), proof)
            for i, proof in enumerate(zip(polynomials, multipliers, grams))
        ]
        require(np.isfinite(bounds).all(), "The witness's bound is not a finite number.")
        return max(ceil(min(bounds)), 0)

    def _numbers(self, name: str, *shape: int, limit: float = 1e30) -> Array:
        """Return a field as float64. The limit rules out NaN, infinity and later overflow."""
        value = np.asarray(getattr(self, name))
        wanted = f"The witness's {name} must be real numbers of shape {shape}, below {limit:g}."
        require(value.shape == shape and value.dtype.kind in "iuf", wanted)
        require((np.abs(value := value.astype(np.float64)) < limit).all(), wanted)
        return value


@np.errstate(all="ignore")
def is_invertible(matrix: Array) -> bool:
    """Whether some ``V`` puts ``V @ matrix`` within 1 of the identity, rounding included."""
    try:
        inverse = np.linalg.inv(matrix)
    except np.linalg.LinAlgError:
        return False
    gap = np.abs(inverse @ matrix - np.eye(len(matrix)))
    gap += len(matrix) * EPS * (np.abs(inverse) @ np.abs(matrix))
    return bool(gap.sum(axis=1).max() < 0.5)


@np.errstate(all="ignore")
def slopes(rows: Array) -> Array:
    """The height ``t`` of each row ``(t, x)``, once it is scaled so that ``|x| = R``."""
    return rows[:, 0] / np.sqrt(np.mean(rows[:, 1:] ** 2, axis=1))


@np.errstate(all="ignore")
def cut_strips(Z: Array, basis: Array, levels: Array, by_label: bool) -> tuple[Array, list[Array]]:
    """Scale each row to the next level towards 0. Return each strip's level and its rows ``x``.

    Only the test ``kept`` matters for soundness, and NaN or overflow fails it.
    """
    n, D = Z.shape
    points, strip = np.empty((n, D - 1)), np.empty(n, dtype=np.intp)
    for chunk in row_chunks(n, D):
        rows = Z[chunk] @ basis
        # Bounds the rounding in the product above and in the scaling below.
        rounding = (D + 2) * EPS * (np.abs(Z[chunk]) @ np.abs(basis)).sum(axis=1) + TINY
        level = (np.searchsorted(levels, slopes(rows)) - (rows[:, 0] > 0)).clip(0, len(levels) - 1)
        factor = levels[level] / rows[:, 0]
        rows *= factor[:, None]
        drift = factor * rounding + np.abs(rows[:, 0] - levels[level])
        inside = np.mean(rows[:, 1:] ** 2, axis=1) <= 1 - 1e-12
        kept = (factor > 0) & (drift <= DRIFT / 2) & inside
        second = by_label & (Z[chunk, -1] > 0)
        points[chunk], strip[chunk] = rows[:, 1:], np.where(kept, level + len(levels) * second, -1)
    heights = np.tile(levels, 2 if by_label else 1)
    return heights, [points[strip == j] for j in range(len(heights))]


def thresholds(heights: Array, cotangents: Array) -> Array:
    """For each strip, an ``s`` below which its rows are errors at all angles between those given.

    ``DRIFT`` is doubled to cover the rounding here, which is relative to ``MAX_LEVEL |k|``.
    """
    rate = -np.outer(np.sign(cotangents), heights) - 2 * DRIFT
    rate[rate == 0] = -DRIFT  # a lower rate is safe, and 0 times infinity is not
    return (rate * np.abs(cotangents)[:, None]).min(axis=0) - 2 * DRIFT


def overshoot(polynomials: Array, steps: Array, radius: float) -> Array:
    """For each polynomial, a bound on ``q(s) - 1{s < step}`` over ``|s| <= radius``.

    With the step added to a grid, the indicator is constant inside each cell and no larger at
    the cell's right end, and ``q`` exceeds its chord by at most ``max|q''| width^2 / 8``.
    """
    grid = np.linspace(-radius, radius, GRID_STEPS + 1)
    on_grid = polynomials @ polyvander(grid, polynomials.shape[1] - 1).T - (grid < steps[:, None])
    inner = steps.clip(-radius, radius)
    at_step = polyval(inner, polynomials.T, tensor=False) - (inner < steps)
    curvature = polyval(radius, polyder(np.abs(polynomials.T), 2))
    return np.maximum(on_grid.max(axis=1), at_step) + curvature * np.diff(grid).max() ** 2 / 8


def without_constants(polynomials: Array) -> Array:
    """Constants are summed apart, which keeps the matrices small enough for 16-bit ``grams``."""
    return polynomials * (np.arange(polynomials.shape[1]) > 0)


def interval_bound(
    forms: Forms, counts: Array, moments: Array, steps: Array, proof: tuple[Array, Array, Array]
) -> float:
    """A lower bound, for every unit ``u``, on the rows with ``u @ x`` below their strip's step."""
    side, radius, (polynomials, multipliers, gram) = forms.side, forms.radius, proof
    constant = counts @ polynomials[:, 0]
    matrix = forms.flatten(without_constants(polynomials), moments) + forms.vanishing @ multipliers
    free = np.zeros((side, side))
    if gram.size:
        free[np.triu_indices(side)] = gram
        free *= counts.sum()
        free += np.triu(free, 1).T
        matrix += forms.null_part(free.ravel())
    matrix = matrix.reshape(side, side)

    norm = np.linalg.norm(matrix)
    least = np.linalg.eigvalsh(matrix)[0] - 1e-10 * (norm + 1)
    shifted = matrix - least * np.eye(side)
    root = np.linalg.cholesky(shifted)
    residual = np.linalg.norm(shifted - root @ root.T)

    row_sizes = counts @ (polyval(radius, np.abs(polynomials.T)) + 1)
    matrix_sizes = norm + abs(least) + np.sum(root**2) + side * residual
    added_sizes = 2 * np.linalg.norm(free) + 2 * forms.D * np.abs(multipliers).sum()
    roundings = counts.sum() + side + len(counts) + 200
    slack = roundings * EPS * (row_sizes + matrix_sizes + added_sizes + 1)
    on_sphere = forms.norm_squared * (least - residual - slack)
    return float(constant + on_sphere - counts @ overshoot(polynomials, steps, radius))
