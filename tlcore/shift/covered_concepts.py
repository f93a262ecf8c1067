"""The concepts that the polynomial methods cover, their sandwiches, and when those apply.

Each concept f has polynomials q and r of the given degree with ``|f - q| <= r`` everywhere.
"""

from typing import NamedTuple

import numpy as np

from tlcore.numerics.validation import Array, check_integer, column_names
from tlcore.polynomials.sandwich import Sandwich
from tlcore.references.distributions import Gaussian, Hypercube, Reference, check_reference
from tlcore.shift.base import NoBound, ShiftLearner, compare_regions
from tlcore.testers.moment import MomentTester
from tlcore.testers.outcome import Outcome


class Sandwiches(NamedTuple):
    """The class in words, the mean of r, and the L2 norms of r and q, under the reference."""

    concepts: str
    gap: float
    gap_norm: float
    midpoint_norm: float


def sandwiches(reference: Reference, degree: int) -> Sandwiches:
    """Halfspaces under a Gaussian. On the hypercube, concepts that are their own sandwich."""
    if isinstance(reference, Hypercube):
        return Sandwiches(f"decision trees of depth {degree}", 0.0, 0.0, 1.0)
    if not isinstance(reference, Gaussian):
        raise TypeError(f"Sandwiches are known for Gaussian and Hypercube, not for {reference!r}.")
    sandwich = Sandwich(degree)
    lower, upper = sandwich.coefficients()
    midpoint = lower + upper - np.eye(1, len(lower))[0]
    norms = np.linalg.norm([upper - lower, midpoint], axis=1)
    return Sandwiches("halfspaces through the mean", sandwich.gap, *map(float, norms))


class PolynomialShiftLearner(ShiftLearner):
    """A learner whose bound rests on sandwiches of its ``degree`` under its ``reference``."""

    degree: int
    reference: Reference | None

    def _cover(self, d: int) -> None:
        self.reference_ = check_reference(self.reference)
        self.basis_ = self.reference_.basis(d, check_integer("degree", self.degree))
        self.basis_.check_size()
        self.sandwiches_ = sandwiches(self.reference_, self.basis_.degree)
        self.concepts_ = self.sandwiches_.concepts

    def _off_the_cube(self, training: Array, X: Array, level: float) -> Outcome | None:
        """Trees are polynomials only on the cube. If test rows leave it, test that for a shift."""
        if not isinstance(cube := self.reference_, Hypercube):
            return None
        if objection := cube.objection(training, column_names(training)):
            raise NoBound(f"in the training rows, {objection}")
        off = (np.abs(X) != 1).any(axis=1)
        shift = compare_regions(off, np.zeros(len(training)), level, "off the hypercube")
        if off.any() and shift.accepted:
            raise NoBound(f"in the test rows, {cube.objection(X, column_names(X))}")
        return shift if off.any() else None

    def _misfit(self, training: Array, degree: int, level: float) -> Outcome | None:
        """Name the training rows as the cause of a poor bound, if they do not fit the reference."""
        found = MomentTester(degree, reference=self.reference_, false_alarm=level).test(training)
        reason = f"the training rows do not fit {self.reference_!r}: {found.reason}"
        return Outcome("inconclusive", reason) if found.verdict == "reject" else None
