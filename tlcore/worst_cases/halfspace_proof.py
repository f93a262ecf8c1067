"""The proof that a stationary halfspace errs little on every accepted distribution, and its check.

Let w predict the sign of ``t = w.x``. Write the best normal as ``cos(a) w + sin(a) u``, and put
``s = u.x``. Reversing w's predictions if need be, ``a <= pi/2``. If ``a = 0`` the error is opt,
provided that the two break ties alike; at other angles either may break them as it likes. Negate
each row that w calls negative, and its label y. Now w errs where ``y = -1``, and the best halfspace
predicts the sign of ``s + t cot(a)``. The learner makes the mean of ``y s K(t)`` zero. Suppose that
for some price ``p >= 0``, some multiplier m, and a polynomial q for each group of strips,

    1{y = -1}  <=  p 1{the best halfspace errs} + m y s K(t) + q(s)     everywhere.

The tester fixes the mean of q. So, taking means, the error of w is at most ``p opt + mean(q)``. If
the marginal is exactly Gaussian, q may be the least function of t and s that fits.

The check cuts t into cells and ``cot(a)`` into intervals, and takes the least favourable kernel and
boundary in each. Where the inequality fails, q is raised by the most by which it can fail.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from tlcore.numerics.rounding import round_down, round_up, rounding_error
from tlcore.numerics.validation import Array
from tlcore.polynomials.extrema import largest_value
from tlcore.worst_cases.gaussian import gaussian_mass, gaussian_moments

LABELS = np.array([1.0, -1.0])
STEPS = 10_000  # no number here passes through more roundings


@dataclass(frozen=True, eq=False)
class Pair:
    """What a learner and a tester guarantee about the distribution."""

    loss: str
    width: float
    degree: int | None  # of the moments that the tester fixes, or None for the Gaussian itself
    strips: Array | None  # their edges from 0 to infinity, or None for the whole plane

    @property
    def whole_plane(self) -> bool:
        return self.degree is not None and self.strips is None

    def kernel(self, t: Array) -> Array:
        """The weight K that the learner's gradient gives a row. It never rises with t."""
        if self.loss == "sigmoid":
            return np.cosh(np.minimum(t / (2 * self.width), 300)) ** -2.0
        if self.loss == "ramp":
            return np.clip(1.5 - 3 * t / self.width, 0, 1)
        return np.ones_like(t)


class Dual(NamedTuple):
    """The proof for one interval of angles. Each group has a row of ``polynomials``."""

    price: float
    multiplier: float
    polynomials: Array


@dataclass(frozen=True, eq=False)
class HalfspaceProof:
    """A dual for each interval between ``cotangents``, on ``cells`` that fill the ``groups``."""

    pair: Pair
    cells: Array
    groups: Array
    cotangents: Array
    duals: list[Dual]

    @np.errstate(all="ignore")  # a NaN proves nothing
    def bound(self, opt: float) -> float:
        """The most that the better of w and its reverse can err. One half needs no proof."""
        cells, groups, cuts, strips = self.cells, self.groups, self.cotangents, self.pair.strips
        covers = all(
            edges[0] == 0 and edges[-1] == np.inf and (np.diff(edges) > 0).all()
            for edges in (cells, groups, cuts)
        )
        tested = self.pair.degree is None or (strips is not None and np.isin(groups, strips).all())
        complete = np.isin(groups, cells).all() and len(self.duals) == len(cuts) - 1
        if not (covers and tested and complete):
            return 0.5
        bounds = [self.part(opt, *interval) for interval in zip(cuts, cuts[1:], self.duals)]
        return float(np.fmin(np.max([opt, *bounds]), 0.5))

    def group_of_cells(self) -> Array:
        return np.searchsorted(self.groups, self.cells[:-1], "right") - 1

    def part(self, opt: float, low: float, high: float, dual: Dual) -> float:
        """A bound on the error of w, for all angles whose cotangent is from low to high."""
        dual = Dual(float(dual.price), float(dual.multiplier), np.asarray(dual.polynomials, float))
        size = 1 + dual.price + abs(dual.multiplier)
        if not (dual.price >= 0 and np.isfinite(size)):
            return np.inf
        if self.pair.degree is None:
            edges, means = self.cells, _gaussian_mean(self._lines(low, high, dual))
        else:
            edges, means = self.groups, self.raised_means(low, high, dual)
        mean = 2 * gaussian_mass(edges[:-1], edges[1:]) @ means
        bound = round_up(dual.price * opt + mean, size + np.abs(means).sum(), STEPS)
        return float(np.nan_to_num(bound, nan=np.inf))

    def raised_means(self, low: float, high: float, dual: Dual) -> Array:
        """The Gaussian mean of each group's polynomial, once it is raised above every line."""
        q, lines = dual.polynomials, self._lines(low, high, dual)
        if len(q) != len(self.groups) - 1 or not 2 <= q.shape[1] - 1 <= (self.pair.degree or 0):
            return np.full(len(self.groups) - 1, np.inf)
        group = np.tile(self.group_of_cells(), len(lines))
        side, start, end, level, slope = np.hstack(list(lines))
        excess = -q[group]
        excess[:, 0] = round_up(level + excess[:, 0], 1 + dual.price + np.abs(excess[:, 0]), 4)
        size = np.abs(slope) + np.abs(excess[:, 1])
        excess[:, 1] += slope + side * rounding_error(size, 4)
        raised = np.full(len(q), -np.inf)
        np.maximum.at(raised, group, largest_value(excess, start, end, 1e-6))
        moments = gaussian_moments(q.shape[1] - 1)
        return round_up(raised + q @ moments, np.abs(raised) + np.abs(q) @ moments, STEPS)

    def _lines(self, low: float, high: float, dual: Dual) -> Array:
        """What q must lie above: ``level + slope * s`` from start to end, where s has one sign.

        The table is by piece, then by side, start, end, level and slope, and then by cell.
        """
        near, far = self.cells[:-1], self.cells[1:]
        # The label +1 is surely wrong below its step, and the label -1 above its own.
        steps = -round_up(far * high, steps=4), -round_down(near * low, steps=4).clip(0)
        kernels = self.pair.kernel(near) + 1e-12, self.pair.kernel(far) - 1e-12
        pieces = []
        for y, step in zip(LABELS, steps):
            for side, start, end, wrong in [
                (-1, -np.inf, step, y > 0),
                (-1, step, 0, y < 0),
                (1, 0, np.inf, y < 0),
            ]:
                slope = -dual.multiplier * y * kernels[int(dual.multiplier * y * side > 0)]
                fields = side, start, end, float(y < 0) - dual.price * wrong, slope
                pieces.append(np.broadcast_arrays(*fields))
        return np.array(pieces, dtype=float)


def _gaussian_mean(lines: Array) -> Array:
    """In each cell, a bound on the Gaussian mean of the highest line.

    Between two grid points, the highest of the lines that reach there is convex. So it lies below
    its chord, whose mean is exact.
    """
    grid = np.sinh(np.arange(-400, 401) / 125)
    ends, highest = np.array([grid[:-1], grid[1:]])[:, None], np.array(-np.inf)
    for _, start, end, level, slope in lines[..., None]:
        reaches = (start < ends[1]) & (ends[0] < end)
        highest = np.maximum(highest, np.where(reaches, level + slope * ends, -np.inf))
    masses = gaussian_mass(grid[:-1], grid[1:])
    integrals = -np.diff(np.exp(-(grid**2) / 2)) / np.sqrt(2 * np.pi)
    on_right = (integrals - grid[:-1] * masses) / np.diff(grid)
    # This covers |s| above 12, and the digits that the weights lose by cancellation.
    spare = 1e-11 * np.abs(lines[:, 3:]).max(axis=(0, 2)).sum()
    return highest[0] @ (masses - on_right) + highest[1] @ on_right + spare
