"""Disagreement regions for halfspaces, with label noise."""

from dataclasses import KW_ONLY, dataclass
from typing import Any

import numpy as np
from scipy.optimize import brentq
from scipy.special import ndtr, ndtri, owens_t
from sklearn.base import clone

from tlcore.learners.local_search import LocalSearchClassifier
from tlcore.numerics.budget import Budget
from tlcore.numerics.confidence import rate_upper_bound
from tlcore.numerics.geometry import signed_rows
from tlcore.numerics.rounding import TINY
from tlcore.numerics.validation import Array, check_direction
from tlcore.polynomials.basis import Basis
from tlcore.polynomials.moments import Moments
from tlcore.polynomials.sandwich import Sandwich
from tlcore.shift.base import Finding, NoBound, ShiftLearner, compare_scores, hold_out, shuffled
from tlcore.shift.hulls import in_cone
from tlcore.shift.rivals import aligned, beyond_reach, worst_rival
from tlcore.testers.partition import Strips
from tlcore.testers.strip import StripTester

RELATIVE_EDGES = np.geomspace(0.25, 1000, 48)  # of strips, in units of the tilt
MOST_PROOF_ROWS = 30_000  # more would slow each step by more than they tighten it
MOST_TAIL_MOMENTS = 2000
Doubt = tuple[float, Array]  # a bound on the test error, and the rows that a rival may relabel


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

    def surplus(stretch: float) -> float:
        """The mean of ``Phi(-t - stretch |z|)``, a skew-normal tail, less its target."""
        h = t / np.hypot(1, stretch)
        return ndtr(-h) - 2 * owens_t(h, stretch) - remaining

    return float(-ndtri(remaining) - t) / 2, brentq(surplus, 0, 1e10) / 2


def tail_share(X: Array, mass: float) -> float:
    """Bound, from moments, the share of rows in any halfspace of at most this Gaussian mass."""
    shares = [1.0]
    for basis in (Basis(X.shape[1], degree) for degree in (2, 4, 6, 8)):
        if mass < 0.5 and (basis.degree == 2 or basis.size <= MOST_TAIL_MOMENTS):
            upper = Sandwich(basis.degree, -ndtri(mass)).coefficients()[1]
            drift = np.linalg.norm(Moments.of(X, basis).means[1:])
            shares.append(upper[0] + np.linalg.norm(upper[1:]) * drift)
    return float(np.nanmin(shares))


@dataclass(eq=False, repr=False)
class HalfspaceShiftLearner(ShiftLearner):
    """Learn a halfspace, and count the test rows on which a plausible rival could disagree.

    After Klivans, Stavropoulos and Vasilyan (2024, *Testable Learning with Distribution Shift*).
    Rows that no rival halfspace can relabel are ``answered``, and err on at most the joint error.
    By default the training rows rule rivals out, so the bound holds for any marginal. At a joint
    error of 0 this is their Algorithm 3, computed as in :class:`SeparableShiftLearner`. Above 0 it
    is our own search, which is exponential in the columns and proves little beyond five of them.

    Args:
        learner (scikit-learn linear classifier): :class:`LocalSearchClassifier` by default. It is
            fitted to two thirds of the rows. A frozen model that has seen the other third voids the
            false-alarm rate, and ``assume_gaussian``.
        assume_gaussian: Trust that the training marginal is the standard Gaussian, as their
            Algorithms 1 and 4 do. A gap at the boundary then makes the bound false. A test takes
            polynomial time. With no shift, our constants give about 8 times the sum of the held-out
            and joint errors.
        max_work: A limit on the search, in units of roughly a second.

    Attributes:
        normal_, threshold_ (ndarray, float): The prediction is ``x @ normal_ > threshold_``, for a
            unit normal.

    >>> import numpy as np
    >>> import tlcore as tl
    >>> X, X_test = np.random.default_rng(0).standard_normal((2, 6000, 3))
    >>> model = tl.HalfspaceShiftLearner().fit(X, X[:, 0] > 0.5)
    >>> model.test(X_test + [0, 1, 0], joint_error=0).verdict  # along the boundary
    'accept'
    >>> X_test[:2000, 0] = 0.5  # onto the boundary
    >>> model.test(X_test, joint_error=0).verdict
    'reject'
    """

    learner: Any = None
    _: KW_ONLY
    assume_gaussian: bool = False
    max_work: float = 2.0

    def _fit(self, X: Array, signs: Array) -> None:
        self.concepts_, held = "halfspaces", hold_out(signs)
        self.marginal_ = "the standard Gaussian" if self.assume_gaussian else "any marginal"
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
        some = shuffled(np.arange(len(X)), MOST_PROOF_ROWS)
        self._held_rows, self._rows, self._signs = X[held], X[some], signs[some]
        self._held_errors = int(np.sum((self._decide(X[held]) > 0) != (signs[held] > 0)))

    def _decide(self, X: Array) -> Array:
        return X @ self.normal_ - self.threshold_

    def _assess(self, X: Array, joint_error: float, failure: float) -> Finding:
        if not len(self._held_rows):
            raise NoBound("there are too few training rows to hold any out")
        prove = self._trusting_the_gaussian if self.assume_gaussian else self._from_the_rows
        bound, doubtful = prove(X, joint_error, failure)
        tested, held = (-np.abs(self._decide(A)) / self._along(A) for A in (X, self._held_rows))
        shift = compare_scores(tested, held, failure, "nearest to the boundary")
        return Finding(bound, shift, ~doubtful, joint_error)

    def _along(self, X: Array) -> Array:
        """Each row's distance from the axis of the normal, kept above 0."""
        return np.linalg.norm(X - np.outer(X @ self.normal_, self.normal_), axis=1) + TINY

    def _from_the_rows(self, X: Array, joint_error: float, failure: float) -> Doubt:
        samples = (self._rows, self._signs), (X, np.where(self._decide(X) > 0, 1.0, -1.0))
        centre = np.median(self._rows, axis=0).clip(-1e290, 1e290)  # so that no row overflows
        training, tested = (signed_rows(A - centre, y, intercept=True) for A, y in samples)
        vector = np.append(self.normal_, np.clip(self._decide(centre), -1e100, 1e100))
        used = training.any(axis=0) | tested.any(axis=0)  # a column of zeros changes no label
        rows = aligned(training[:, used], tested[:, used], vector[used])
        if joint_error:
            return worst_rival(*rows, joint_error, failure, Budget(max_work=self.max_work))

        training, tested = (signed_rows(A, y, intercept=True) for A, y in samples)  # not rounded
        mistakes = training[self._signs * self._decide(self._rows) <= 0]
        # On noisy labels the first few mistakes settle it.
        if any(in_cone(training, -part).any() for part in np.split(mistakes, [20]) if len(part)):
            raise NoBound("the training labels alone show that the joint error is larger")
        doubtful = ~beyond_reach(*rows)
        doubtful[doubtful] = ~in_cone(training, tested[doubtful])
        return doubtful.mean(), doubtful

    def _trusting_the_gaussian(self, X: Array, joint_error: float, failure: float) -> Doubt:
        held, w, s = self._held_rows, self.normal_, self._decide(X)
        training = StripTester(w, width=0.25, degree=2, false_alarm=failure).test(held)
        if not training.accepted:
            raise NoBound(f"in the held-out training rows, {training.reason}")
        disagreement = rate_upper_bound(self._held_errors, len(held), failure) + joint_error

        if (rare_mass := ndtr(-abs(self.threshold_))) < 3 * disagreement:
            # The direction is unknown, but we and the rival both give the rare label to few rows.
            ours = np.mean((s > 0) == (self.threshold_ > 0))
            theirs = tail_share(X, rare_mass + disagreement)
            return joint_error + ours + theirs, np.ones(len(X), dtype=bool)

        shift, tilt = rival_reach(self.threshold_, disagreement)
        doubtful = ~(np.abs(s) > shift + tilt * self._along(X))  # a NaN is in doubt
        # Allow for the rival's shift by moving each row that much nearer to the boundary.
        nearer = X[doubtful] - np.outer(self.threshold_ + s[doubtful].clip(-shift, shift), w)
        share, edges = doubtful.mean(), tilt * np.append(-RELATIVE_EDGES[::-1], RELATIVE_EDGES)
        if share and np.abs(nearer).max() < 1e100:  # beyond this, second moments overflow
            share *= Strips(nearer, w, edges, degree=2).wedge_bound(np.arctan(tilt))
        return joint_error + share, doubtful
