"""Lower bounds from strips and their moments, for many rows in many dimensions.

Rows are cut into strips by their angle to the boundary of a good vector. For each interval of
angles between that and a rival, a polynomial below each strip's error indicator turns the strips'
moments into a bound on the rival's errors. This is the survey's strip and sandwiching argument,
with the polynomials chosen for the data. ``checkers/strip_witness.py`` holds the proof.

At degree 4 the moments take ``O(n D^4)`` operations, as does each check, and each of some 50
intervals takes ``O(D^6)``. The method is weak on small or skewed tables, and does not count ties.
"""

from collections.abc import Iterator
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
from scipy.linalg import null_space
from scipy.special import ndtr

from tlcore.certificates.checkers.strip_witness import (
    DRIFT,
    StripWitness,
    cut_strips,
    is_invertible,
    slopes,
    thresholds,
)
from tlcore.certificates.provers import costs
from tlcore.certificates.provers.strip_solver import Solution, StripSolver
from tlcore.numerics.budget import Budget
from tlcore.numerics.geometry import count_errors, unit_rows, whitening
from tlcore.numerics.validation import Array
from tlcore.polynomials.forms import COLUMN_LIMITS, Forms, forms_for, matrix_side

MAX_COLUMNS = COLUMN_LIMITS[4]
LEVEL_RATIO = 1.25
LOWEST_LEVEL, HIGHEST_LEVEL = 10 * DRIFT, 1e3
FIRST_CUTS = (np.inf, 64.0, 16.0, 8.0, 4.0, 2.0, 1.0, 0.0, -np.inf)
TOLERANCE = 0.004  # a gain below this share of the halfspace's errors is not pursued
NEARLY = 0.98  # a higher degree is tried only below this share of the halfspace's errors
ROWS_PER_SIDE = 20  # and only with this many rows for each row of its Gram matrices
MAX_INTERVALS = 100
MAX_BATCHES = 6  # for one interval


def prove(
    Z: Array, v: Array, budget: Budget, intercept: bool, target: int, full_gram: bool, **_: Any
) -> Iterator[StripWitness]:
    """Yield ever better proofs, up to ``target`` errors, leaving the budget to check the last.

    With ``full_gram`` this is the sum-of-squares relaxation, and goes on to degrees 6 and 8 where
    it can. Without, only multiples of ``|u|^2 - 1`` are free: that proves a little less, but its
    witness stays near 1 MB. Nothing is yielded for few rows, or for rows that do not span every
    column.
    """
    n, D = Z.shape
    if not 2 <= D <= MAX_COLUMNS or n < 5 * matrix_side(D, 4):
        return
    if budget.remaining < 3 * costs.strip_moments(n, D, 4):
        return
    errors = count_errors(Z, v)
    target = min(target, errors)
    basis = _basis(Z, v) if target > 0 else None
    budget.spend(costs.strip_basis(n, D))
    if basis is None or not len(levels := _levels(slopes(Z @ basis), errors)):
        return
    heights, points = cut_strips(Z, basis, levels, intercept)
    counts = np.array([len(strip) for strip in points])
    if not counts.any():
        return

    proved = 0
    for degree, most_columns in COLUMN_LIMITS.items():
        side, pass_cost = matrix_side(D, degree), costs.strip_moments(n, D, degree)
        promising = 0 < proved < min(target, NEARLY * errors) and n >= ROWS_PER_SIDE * side
        if degree > 4 and not (promising and full_gram and most_columns >= D):
            return
        forms, before = forms_for(D, degree), budget.remaining
        if before < 2.5 * pass_cost or (moments := _moments(forms, points, budget)) is None:
            return
        if before < np.inf:  # on a slow or busy machine the clock knows better than the estimate
            pass_cost = max(pass_cost, before - budget.remaining)
        search = _AngleSearch(StripSolver(forms, counts, moments, full_gram), heights, errors)
        unreported, going = 0.0, True
        while going:
            cost = search.advance()
            budget.spend(cost)
            unreported += cost
            check_cost = pass_cost + len(search.intervals) * costs.interval_check(side)
            bound = np.ceil(search.worst().bound)
            going = cost > 0 and bound < target and budget.remaining > 1.3 * check_cost
            if bound > proved and (not going or unreported > 10 * check_cost):
                budget.spend(check_cost)
                proved, unreported = bound, 0.0
                yield search.witness(basis, levels, intercept)


def _moments(forms: Forms, points: list[Array], budget: Budget) -> Array | None:
    """Each strip's moments, or None if the budget runs out first."""
    moments = np.empty((len(points), forms.fold.shape[0]))
    for j, strip in enumerate(points):
        if budget.exhausted:
            return None
        moments[j] = forms.moments(strip)
        budget.spend(costs.strip_moments(len(strip), forms.D, forms.degree))
    return moments


@np.errstate(all="ignore")
def _basis(Z: Array, v: Array) -> Array | None:
    """Coordinates that spread the rows evenly, with ``v`` first, or None if the rank is short."""
    basis = whitening(Z)
    for _ in range(2):  # steps of Tyler's iteration, which heavy tails do not disturb
        rows = unit_rows(Z, basis)
        spread, axes = np.linalg.eigh(np.nan_to_num(rows.T @ rows))
        if not spread[0] > 1e-10 * spread[-1]:
            return None
        basis = basis @ axes * np.sqrt(spread[-1] / spread)
    if not is_invertible(basis):
        return None
    first = np.linalg.solve(basis, v)
    first /= np.abs(first).max()
    if not np.isfinite(first).all():
        return None
    basis = basis @ np.column_stack([first / np.linalg.norm(first), null_space([first])])
    return basis if is_invertible(basis) else None


def _levels(row_slopes: Array, errors: int) -> Array:
    """A roughly geometric grid on each side of 0, with no strip too small to matter."""
    least_rows = errors // 200
    levels = []
    for sign in (-1, 1):
        sizes = np.sort(sign * row_slopes[sign * row_slopes > LOWEST_LEVEL]).clip(max=HIGHEST_LEVEL)
        first = 0
        while first < len(sizes):
            levels.append(sign * sizes[first] * (1 - 1e-6))
            first = max(np.searchsorted(sizes, LEVEL_RATIO * sizes[first]), first + least_rows)
    return np.sort(levels)


class _Interval(NamedTuple):
    """The angles whose cotangents lie between two ends, the higher first."""

    ends: Array
    best: Solution | None = None
    latest: Solution | None = None
    batches: int = 0

    @property
    def bound(self) -> float:
        return -np.inf if self.best is None else self.best.bound

    @property
    def middle(self) -> float:
        high, low = np.arcsinh(self.ends)
        if np.isinf(high - low):
            return float(np.sinh(low + 1.5 if np.isinf(high) else high - 1.5))
        return float(np.sinh((high + low) / 2))


class _AngleSearch:
    """Best-first search over angles: only the interval that limits the bound gets work."""

    def __init__(self, solver: StripSolver, heights: Array, errors: int) -> None:
        self.solver, self.heights = solver, heights
        self.tolerance = max(TOLERANCE * errors, 0.25)
        self.intervals = [_Interval(np.array(ends)) for ends in pairwise(FIRST_CUTS)]

    def worst(self) -> _Interval:
        return min(self.intervals, key=lambda interval: interval.bound)

    def advance(self) -> float:
        """Improve the worst interval or a half of it. Return the work, or 0 if nothing helps."""
        interval = self.worst()
        at = [other is interval for other in self.intervals].index(True)
        if interval.batches and interval.latest:
            gap = interval.latest.gap if interval.batches < MAX_BATCHES else 0
            width = self._width_loss(interval) if len(self.intervals) < MAX_INTERVALS else 0
            if max(gap, width) < self.tolerance:
                return 0.0
            if width > gap:  # a proof for an interval holds for both of its halves
                cuts = pairwise(np.insert(interval.ends, 1, interval.middle))
                interval, other = (interval._replace(ends=np.array(c), batches=0) for c in cuts)
                self.intervals.insert(at + 1, other)
        latest = self.solver.improve(thresholds(self.heights, interval.ends), interval.latest)
        best = latest if latest.bound > interval.bound else interval.best
        self.intervals[at] = _Interval(interval.ends, best, latest, interval.batches + 1)
        return latest.work

    def _width_loss(self, interval: _Interval) -> float:
        """Roughly the errors that are lost by treating all the interval's angles alike."""
        whole = thresholds(self.heights, interval.ends)
        middle = thresholds(self.heights, np.array([interval.middle]))
        return float(self.solver.counts @ (ndtr(middle) - ndtr(whole))) / 2

    def witness(self, basis: Array, levels: Array, by_label: bool) -> StripWitness:
        cuts = np.array([interval.ends[1] for interval in self.intervals[:-1]])
        proofs = zip(*(interval.best.proof for interval in self.intervals if interval.best))
        return StripWitness(basis, levels, int(by_label), cuts, *map(np.array, proofs))
