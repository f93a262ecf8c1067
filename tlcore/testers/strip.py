"""The strip tester."""

from dataclasses import KW_ONLY, dataclass, replace
from typing import Any

import numpy as np

from tlcore.numerics.validation import Array, check_integer, check_number
from tlcore.polynomials.basis import MAX_TERMS, Basis
from tlcore.testers.base import Sample, Tester
from tlcore.testers.outcome import Outcome
from tlcore.testers.partition import Strips
from tlcore.testers.stationarity import stationarity_lower_bound
from tlcore.testers.strip_checks import check_counts, check_merged, check_moments, check_radial

COUNT_SHARE = 0.02  # of the false-alarm rate. Counts have light tails, and need little of it.
MERGED_SHARE = 0.2  # of the same, for the check of all strips together


@dataclass(eq=False, repr=False)
class StripTester(Tester):
    """Cut space into strips along a direction, and test Gaussian moments in each.

    The tester of survey section 3.1.2, after Diakonikolas et al. (2023) and Gollakota et al.
    (2024). Each strip's count, and the moments of its rows orthogonal to the direction, are
    compared with the standard Gaussian's, in one pass over the rows. Thresholds are set only to
    hold the false-alarm rate. Departures: we add two tail bins, halve the strips beside the
    boundary, and do not test powers of the position inside a strip. From degree 4 we also check
    all strips together, or a heavy tail along one direction could hide among many columns. Above
    40 columns that check covers only the heaviest directions that a search finds.

    The ``witness`` is the :class:`~tlcore.testers.partition.Strips`, whose ``wedge_bound(angle)``
    limits how far any nearby halfspace can disagree. The verdict ignores labels, so it does not say
    that the direction is good. With labels, ``lower_bound`` does, for halfspaces through the origin
    and up to 40 columns; see :func:`~tlcore.testers.stationarity.stationarity_lower_bound`.

    Args:
        direction (array): The normal of the halfspace under test. By default, the ``coef_`` of the
            model tested.
        width: The width of a strip, which is the survey's epsilon.
        degree: Of the moments. Below 4 the verdict does not protect the sigmoid learner at all.
        tails: ``False`` leaves the rows beyond ``sqrt(log(1 / width))`` unchecked, as the survey
            does.
        refine: Halve the two central strips again and again, while each part still expects 100 rows
            and ten for each column. ``False`` gives the survey's equal strips.
        full_columns: Degree 4 has about ``d^4 / 24`` moments. With more columns than this, each
            strip checks those up to degree 2 and the matrix ``|z|^2 z z^T``, at about ``4 d^2``
            operations a row. That bounds its fourth moment in every direction by about ``d + 1`` in
            place of 3.
        false_alarm: A Gaussian sample is rejected with at most this probability, if the direction
            was chosen without seeing it.

    >>> import numpy as np
    >>> import tlcore as tl
    >>> X = np.random.default_rng(0).standard_normal((20_000, 3))
    >>> tl.StripTester(direction=[1, 0, 0]).test(X).verdict
    'accept'
    >>> X[:200, 0] = 0.001  # a pile beside the boundary
    >>> tl.StripTester(direction=[1, 0, 0]).test(X).verdict
    'reject'
    """

    direction: Any = None
    _: KW_ONLY
    width: float = 0.1
    degree: int = 4
    tails: bool = True
    refine: bool = True
    full_columns: int = 10
    false_alarm: float = 0.01

    def edges(self, n: int, d: int) -> Array:
        """Where a sample of ``n`` rows and ``d`` columns is cut, along the direction."""
        width = check_number("width", self.width, 1e-4, 0.9)
        halves = width / 2.0 ** np.arange(1, 50)
        halves = halves[self.refine & (n * halves / np.sqrt(2 * np.pi) >= max(100, 10 * d))]
        return np.sort(np.concatenate([survey_edges(width), halves, -halves]))

    def _test(self, sample: Sample) -> Outcome:
        X, signs, (n, d) = sample.X, sample.signs, sample.X.shape
        direction, edges = sample.normal(self.direction), self.edges(n, d)
        degree = check_integer("degree", self.degree, 2)
        radial = d > check_integer("full_columns", self.full_columns) and degree == 4
        basis = Basis(d - 1, 2 if radial else degree)
        basis.check_size(MAX_TERMS * 10 // len(edges))
        if n < (needed := max(least_rows(self.width, d), basis.size)):
            return Outcome.too_few_rows(n, needed)

        outcome = self.compare_strips(X, direction, edges, basis.degree, radial)
        proved = 0.0 if signs is None else stationarity_lower_bound(X, signs, direction)
        return replace(outcome, lower_bound=proved, origin_only=True)

    def compare_strips(
        self, X: Array, w: Array, edges: Array, degree: int, radial: bool
    ) -> Outcome:
        """The survey's box, on arguments that are already checked."""
        # Cut the rows into strips along w, and take the moments of each strip.
        strips = Strips(X, w, edges, degree, radial=radial)
        tested = slice(None) if self.tails else slice(1, -1)

        # Compare them with the Gaussian's: degree 0, then up to 2, then the rest.
        checks = [check_counts(strips, tested, COUNT_SHARE * self.false_alarm)]
        level = (1 - COUNT_SHARE - MERGED_SHARE) * self.false_alarm / 2
        if len(w) > 1:
            checks += [check_moments(strips, tested, level, k) for k in sorted({2, degree})]
        if radial:
            checks.append(check_radial(strips, tested, level))
        if self.degree >= 4 and len(w) > 1:
            checks.append(check_merged(X, strips, tested, MERGED_SHARE * self.false_alarm))

        # Accept only if every comparison does.
        return replace(max(checks, key=Outcome.severity), witness=strips)


def survey_edges(width: float) -> Array:
    """Edges at the multiples of ``width``, out to ``sqrt(log(1 / width))`` on each side."""
    count = np.ceil(np.sqrt(np.log(1 / width)) / width)
    return width * np.arange(-count, count + 1)


def least_rows(width: float, d: int) -> int:
    """One row for each of the survey's strips and each moment up to degree 2."""
    return (len(survey_edges(width)) + 1) * Basis(d - 1, 2).size
