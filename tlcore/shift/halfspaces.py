"""Disagreement regions for Gaussian halfspaces, with label noise."""

from typing import Any

import numpy as np
from scipy.optimize import brentq
from scipy.special import ndtr, ndtri, owens_t
from sklearn.base import clone

from tlcore.learners.local_search import LocalSearchClassifier
from tlcore.numerics.confidence import rate_upper_bound
from tlcore.numerics.validation import Array, check_direction
from tlcore.shift.base import Finding, NoBound, ShiftLearner, compare_regions, hold_out
from tlcore.testers.partition import Strips
from tlcore.testers.strip import StripTester

RELATIVE_EDGES = np.geomspace(0.25, 1000, 48)  # of strips, in units of the tilt


def rival_reach(threshold: float, disagreement: float) -> tuple[float, float]:
    """How far a halfspace can be from ``s > threshold``, given their Gaussian disagreement.

    Return the largest ``|a|`` and ``|b|`` of a rival ``s > threshold + a + b z``, where z is a unit
    coordinate along the boundary. Moving the threshold by u changes a mass of at least
    ``g(u) = Phi(t + |u|) - Phi(t)``, for ``t = |threshold|``. As g is subadditive, pairing z with
    -z shows that twice the disagreement is at least ``g(2 a)``, and at least the mean of
    ``g(2 b z)``. A rival at a right angle or more disagrees on the rarer label's mass or more.
    """
    t = abs(threshold)
    remaining = ndtr(-t) - 2 * disagreement
    if remaining < 1e-9:
        raise NoBound("the held-out error and the joint error reach half the rarer label's mass")

    def surplus(stretch: float) -> float:
        """The mean of ``Phi(-t - stretch |z|)``, a skew-normal tail, less its target."""
        h = t / np.hypot(1, stretch)
        return ndtr(-h) - 2 * owens_t(h, stretch) - remaining

    return float(-ndtri(remaining) - t) / 2, brentq(surplus, 0, 1e10) / 2


class HalfspaceShiftLearner(ShiftLearner):
    """Learn a halfspace, and count the test rows on which a plausible rival could disagree.

    After Klivans, Stavropoulos and Vasilyan (2024, *Testable Learning with Distribution Shift*).
    The training marginal is the standard Gaussian, and halfspaces may have any threshold. The
    held-out error and the joint error confine the best halfspace to a small shift and tilt of the
    learned one. Rows beyond their reach are ``answered``, and together err on at most the joint
    error. The rest are bounded by :meth:`Strips.wedge_bound`, which does not grow with dimension.
    With no shift the bound is about 8 times the sum of the held-out and joint errors.

    Departures: one argument with explicit constants covers their noise-free and agnostic cases;
    and where one label is too rare to learn a direction, we give no bound instead of testing
    moments. Training rows that fail :class:`StripTester` get no bound either. A test costs about
    ``d^2`` operations for each training and test row.

    The rate of false ``reject`` verdicts is approximate, because the held-out rows both set the
    region's width and show how full it should be. The error bounds do not depend on that test.

    Parameters
    ----------
    learner : scikit-learn linear classifier, optional
        :class:`LocalSearchClassifier` by default. It is fitted to two thirds of the rows.

    Attributes
    ----------
    normal_ : ndarray
        A unit vector.
    threshold_ : float

    Examples
    --------
    >>> X, X_test = np.random.default_rng(0).standard_normal((2, 6000, 3))
    >>> model = HalfspaceShiftLearner().fit(X, X[:, 0] > 0.5)
    >>> model.test(X_test + [0, 1, 0], joint_error=0).verdict  # along the boundary
    'accept'
    >>> X_test[:2000, 0] = 0.5  # onto the boundary
    >>> model.test(X_test, joint_error=0).verdict
    'reject'
    """

    def __init__(self, learner: Any = None) -> None:
        self.learner = learner

    def _fit(self, X: Array, signs: Array) -> None:
        self.concepts_, self.marginal_ = "halfspaces", "the standard Gaussian"
        held = hold_out(signs)
        learner = LocalSearchClassifier() if self.learner is None else clone(self.learner)
        learner.fit(X[~held], signs[~held])
        if not hasattr(learner, "coef_"):
            raise TypeError(f"learner must be a linear classifier with coef_, not {learner!r}.")
        coef, intercept = np.ravel(learner.coef_), np.ravel(learner.intercept_)[0]
        if coef.any():
            self.normal_ = check_direction(coef, len(coef))
            self.threshold_ = float(-intercept / (coef @ self.normal_))
        else:  # a constant prediction
            self.normal_ = np.eye(1, len(coef))[0]
            self.threshold_ = -1e300 if intercept > 0 else 1e300
        self._held_rows = X[held]
        self._held_errors = int(np.sum((self._decide(X[held]) > 0) != (signs[held] > 0)))

    def _decide(self, X: Array) -> Array:
        return X @ self.normal_ - self.threshold_

    def _region(self, X: Array, shift: float, tilt: float) -> Array:
        along = np.linalg.norm(X - np.outer(X @ self.normal_, self.normal_), axis=1)
        return ~(np.abs(self._decide(X)) > shift + tilt * along)  # a NaN is inside

    def _assess(self, X: Array, joint_error: float, failure: float) -> Finding:
        held = self._held_rows
        if not len(held):
            raise NoBound("there are too few training rows to hold any out")
        training = StripTester(self.normal_, width=0.25, false_alarm=failure).test(held)
        if not training.accepted:
            raise NoBound(f"in the held-out training rows, {training.reason}")
        disagreement = rate_upper_bound(self._held_errors, len(held), failure) + joint_error
        shift, tilt = rival_reach(self.threshold_, disagreement)

        region = self._region(X, shift, tilt)
        share = region.mean()
        if region.any():
            # Allow for the rival's shift by moving each row that much nearer to the boundary.
            s = self._decide(X[region])
            nearer = X[region] - np.outer(self.threshold_ + s.clip(-shift, shift), self.normal_)
            edges = tilt * np.concatenate([-RELATIVE_EDGES[::-1], RELATIVE_EDGES])
            if np.abs(nearer).max() < 1e100:  # beyond this, second moments overflow
                share *= Strips(nearer, self.normal_, edges).wedge_bound(np.arctan(tilt))
        evidence = compare_regions(region, self._region(held, shift, tilt), failure)
        return Finding(joint_error + share, evidence, ~region, joint_error)
