"""A proof that no halfspace is much better than one at which the sigmoid loss is stationary.

The idea is that of Gollakota, Klivans, Stavropoulos and Vasilyan (2024): a far better halfspace
would show in the gradient. The argument by duality below is ours, and holds on any sample.

Write a row as ``t = w.x`` and a remainder z, and negate it with its label if t is negative. A rival
has the normal ``cos(a) w - sin(a) u``, so it predicts +1 where ``s = u.z`` is below ``t cot(a)``.
Take any numbers ``mu`` and ``lambda_k``, and for each strip of t a quartic p, such that

    p(s)  +  mu [y = -1]  +  sum_k lambda_k K_k y s   <=   [the rival errs]

for both labels y, every real s, every t in the strip and every angle in an interval. Here ``K_k``
is the strip's slope of the sigmoid at the k-th width. Now average over the rows. The right side is
the rival's error. On the left are the strips' label-free moments, the error of w, and its
gradients, each bounded for all u at once. A row on the rival's boundary is counted as correct.
The rival's normal is not zero: a constant classifier is not covered.

A linear program proposes the numbers. Nothing rests on it: the inequality is checked here.
"""

from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise, product

import numpy as np
from scipy.linalg import null_space

from tlcore.learners.sigmoid import descend
from tlcore.numerics.geometry import unit
from tlcore.numerics.rounding import TINY, rounding_error
from tlcore.numerics.validation import Array, check_direction, row_chunks
from tlcore.polynomials.basis import Basis
from tlcore.polynomials.extrema import largest_value
from tlcore.polynomials.moments import Moments
from tlcore.testers.stationarity_program import TERMS, Multipliers, propose

MAX_COLUMNS = 40  # each strip keeps a matrix of side d^2 / 2
BAND = 3.5  # t is measured in units of the band that holds this many rows for each error
WIDTHS = np.array([0.125, 0.25, 0.5, 1, 2])  # of the sigmoids, in those units
MOST_SPLITS = 20  # of intervals of angles
GUARDS = np.geomspace(1e-8, 1e-2, 7)  # what may be taken from a quartic's leading coefficient


def stationarity_lower_bound(X: Array, signs: Array, direction: Array) -> float:
    """A share of the rows on which every halfspace through the origin errs.

    Labels enter only through the error and the gradients of a stationary direction near the one
    given. On 320,000 Gaussian rows in 5 columns with 5% noise, it is about a fifth of that error
    and takes a second or two. It needs many more errors than ``d^2``, and is 0 beyond 40 columns.
    """
    direction = check_direction(direction, X.shape[1])
    with np.errstate(all="ignore"):
        evidence = Evidence.measure(X, signs, direction) if 1 < X.shape[1] <= MAX_COLUMNS else None
        if evidence is None:
            return 0.0
        # Cover the angles from 0 to pi, and keep halving the interval that proves least.
        cover = [(evidence.prove(*ends), *ends) for ends in pairwise(np.linspace(0, np.pi, 5))]
        for _ in range(MOST_SPLITS):
            bound, low, high = weakest = min(cover)
            middle = (low + high) / 2
            as_fine_as_strips = high - low < 1.2 / len(evidence.masses)
            if as_fine_as_strips or (bound <= 0 and evidence.prove(middle, middle) <= 0):
                break
            cover.remove(weakest)
            for ends in pairwise([low, middle, high]):
                cover.append((max(bound, evidence.prove(*ends)), *ends))
    return max(min(cover)[0], 0.0)


@dataclass(frozen=True, eq=False)
class Evidence:
    """All that the argument knows about the rows. Sums are divided by the number of rows."""

    ends: Array  # the least and the greatest t of each strip, in two rows
    blocks: list[Array]  # by polynomial in TERMS and strip: its sum as a form in unit vectors
    slopes: Array  # K, by width and strip
    gradients: Array  # the sum of K y z, by width
    error: float
    n: int
    blur: float  # the most that rounding moved any t or u.z

    @classmethod
    def measure(cls, X: Array, signs: Array, direction: Array) -> "Evidence | None":
        """Measure round a stationary direction. ``None`` if there is nothing to prove from."""
        n, d = X.shape
        X = X.astype(np.float64)
        X /= max(X.max(), -X.min(), TINY)
        if (axes := _stationary_axes(X, signs, direction)) is None:
            return None
        t = X @ axes[:, 0]
        side = np.where(t < 0, -1.0, 1.0)
        X *= side[:, None]
        t, y = side * t, side * signs
        if not (error := float(np.mean(y < 0))):
            return None

        # Few rows gain nothing from many strips. Far strips need only Chebyshev's inequality.
        count = int(np.clip(np.sqrt(n * min(error, 0.05)) / 4, 10, 26))
        edges = np.append(0.4 * np.sinh(np.linspace(0, 3.2, count)), 5 * 2.0 ** np.arange(1, 6))
        strip = np.searchsorted(edges, t, side="right")
        ends, grams, pulls = [], [], []
        for j in np.flatnonzero(np.bincount(strip)):
            rows = np.flatnonzero(strip == j)
            ends.append([t[rows].min(), t[rows].max()])
            z = X[rows] @ axes[:, 1:]
            grams.append(Moments(Basis(d - 1, 4)).add(z).gram * len(z) / n)
            pulls.append(y[rows] @ z / n)
        gram, one, linear, square = np.array(grams), slice(1), slice(1, d), slice(d, None)
        if not np.isfinite(gram.sum()):
            return None
        # The Hermite features of degree 2 give (s^2 - 1) / sqrt(2) along a unit vector.
        blocks = [gram[:, one, one], gram[:, one, linear], gram[:, linear, linear].copy()]
        blocks += [np.sqrt(2) * gram[:, linear, square], 2 * gram[:, square, square]]
        slopes = 1 - np.tanh(np.mean(ends, axis=1) / (2 * WIDTHS[:, None])) ** 2
        blur = rounding_error(np.abs(axes).sum(), steps=d + 8)
        return cls(np.transpose(ends), blocks, slopes, slopes @ pulls, error, n, blur)

    @property
    def masses(self) -> Array:
        """The share of the rows in each strip."""
        return self.blocks[0][:, 0, 0]

    def ranges(self, quartics: Array) -> Array:
        """For each term, the least and the greatest that its sum over the strips can be, for any u.

        Strips are added first, which lets their sampling errors cancel.
        """
        forms = [np.tensordot(c, block, axes=1) for c, block in zip(quartics.T, self.blocks)]
        ranges = np.empty((len(forms), 2))
        ranges[0::2] = [np.linalg.eigvalsh(form)[[0, -1]] for form in forms[0::2]]
        ranges[1::2] = np.outer([np.linalg.norm(form, 2) for form in forms[1::2]], [-1, 1])
        return ranges

    @cached_property
    def typical(self) -> Array:
        """The range of each term's mean near the boundary, repeated for every strip."""
        weights = self.slopes[1] + TINY  # the descent may leave no row near the boundary
        weights /= weights @ self.masses
        return np.tile(self.ranges(np.outer(weights, np.ones(5))), (len(weights), 1, 1))

    @cached_property
    def separate(self) -> Array:
        """The range of each term's mean in each strip."""
        return np.array([self.ranges(np.outer(w, np.ones(5))) for w in np.diag(1 / self.masses)])

    def prove(self, low: float, high: float) -> float:
        """A bound on the error of every rival whose angle lies between ``low`` and ``high``."""
        cotangents = [-np.inf if a == np.pi else 1 / np.tan(a) for a in (low, high)]
        distances = self.ends + np.array([[-self.blur], [self.blur]])
        corners = np.multiply.outer(cotangents, distances).reshape(4, -1)
        cuts = np.array([np.fmin.reduce(corners) - self.blur, np.fmax.reduce(corners) + self.blur])
        known = self.masses, self.slopes, np.linalg.norm(self.gradients, axis=1), self.error
        # Typical ranges anticipate the cancellation, but mislead where strips differ greatly.
        proposal = propose(cuts, self.typical, *known)
        if (bound := self.check(cuts, proposal)) < proposal.promise / 2 - self.error / 50:
            return max(bound, self.check(cuts, propose(cuts, self.separate, *known)))
        return bound

    def check(self, cuts: Array, proposal: Multipliers) -> float:
        """What any multipliers prove about rivals whose ``t cot(a)`` lies between the two cuts."""
        # Lower each quartic until the inequality holds. Far out, its leading term is cheaper.
        quartics = proposal.quartics - np.multiply.outer(GUARDS, np.eye(5)[4])[:, None]
        cases, everywhere = [], np.full(len(self.masses), np.inf)
        sides = {1: (-everywhere, cuts[1]), -1: (cuts[0], everywhere)}
        for y, (predicted, reach) in product((1, -1), sides.items()):
            excess = quartics @ TERMS
            excess[..., 0] += proposal.error * (y < 0) - (predicted != y)
            excess[..., 1] += y * proposal.gradients @ self.slopes
            cases.append((excess.reshape(-1, 5), *np.tile(reach, len(GUARDS))))
        polynomials, low, high = map(np.concatenate, zip(*cases))
        excess = largest_value(polynomials, low, high, tolerance=1e-5)
        quartics[..., 0] -= excess.reshape(4, len(GUARDS), -1).max(axis=0)
        fourth = np.diagonal(self.blocks[4], axis1=1, axis2=2).max(axis=1) / self.masses  # roughly
        best = (quartics[..., 0] + fourth * quartics[..., 4]).argmax(axis=0)
        quartics = quartics[best, np.arange(len(best))]

        weights = np.abs(quartics).sum(axis=1) + np.abs(proposal.gradients) @ self.slopes
        traces = sum(np.trace(block, axis1=1, axis2=2) for block in self.blocks[0::2])
        size = 8 * (weights + abs(proposal.error) + 1) @ traces
        if not np.isfinite(size):
            return 0.0
        bound = self.ranges(quartics)[:, 0].sum() + proposal.error * self.error
        bound -= np.linalg.norm(proposal.gradients @ self.gradients)
        return float(bound - rounding_error(size, steps=self.n + self.blocks[4][0].size + 100))


def _stationary_axes(X: Array, signs: Array, direction: Array) -> Array | None:
    """An invertible matrix whose first column gives t, and whose others give a whitened z.

    A learner returns its most accurate iterate, which need not be stationary, so its descent is
    resumed first. A bound may come from any such matrix, so none of this bears on soundness.
    """
    whiten = _whitening(X, np.ones(len(X)), np.eye(X.shape[1]))
    w = unit(np.linalg.solve(whiten, direction))
    for _ in range(2):
        t = X @ (whiten @ w)
        w = -w if (error := np.mean(signs * t < 0)) > 0.5 else w
        band = np.quantile(np.abs(t), min(BAND * min(error, 1 - error), 0.6))
        if not band > 1e-9:
            return None
        near = np.abs(t) < 4 * band
        w = descend(_in_place(X[near], whiten), signs[near], w, band / 2, steps=10)
    frame = whiten @ null_space(w[None])
    frame = frame @ _whitening(X, np.exp(-np.abs(X @ (whiten @ w)) / band), frame)
    return np.column_stack([whiten @ w / band, frame])


def _in_place(rows: Array, transform: Array) -> Array:
    for chunk in row_chunks(*rows.shape):
        rows[chunk] @= transform
    return rows


def _whitening(X: Array, weights: Array, frame: Array) -> Array:
    """For ``X @ frame``. Its condition is at most 1,000, so rounding cannot make it singular."""
    parts = ((weights[chunk], X[chunk] @ frame) for chunk in row_chunks(*X.shape))
    scatter = sum((weight * rows.T) @ rows for weight, rows in parts)
    variances, axes = np.linalg.eigh(scatter / max(weights.sum(), TINY))
    return axes / np.sqrt(np.maximum(variances, max(1e-6 * variances[-1], 1e-30)))
