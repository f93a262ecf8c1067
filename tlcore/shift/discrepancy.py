"""Chow matching: a bound on the test error of any classifier.

Let h be the classifier, f a concept, and ``|f - q| <= r`` its sandwich. Pointwise,

    1{f != h}  <=  (1 - q h + r) / 2  <=  1{f != h} + r.

The mean of the middle term depends only on the means of the basis ``H`` and of ``h H``. If those
are close on test rows and on held-out rows, no concept disagrees with h much more on the former.
"""

from typing import Any

import numpy as np
from sklearn.base import clone
from sklearn.tree import DecisionTreeClassifier

from tlcore.numerics.validation import Array, check_integer, column_names, row_chunks
from tlcore.references.distributions import Reference, check_reference
from tlcore.shift.base import Finding, NoBound, ShiftLearner, hold_out, joint_error_on_sample
from tlcore.shift.covered_concepts import sandwiches
from tlcore.testers.base import deviation_threshold
from tlcore.testers.moment import MomentTester
from tlcore.testers.outcome import Outcome


class DiscrepancyShiftLearner(ShiftLearner):
    """Fit any classifier, and check that its low-degree Chow parameters survive the shift.

    The tester of Chandrasekaran, Klivans, Kontonis, Stavropoulos and Vasilyan (2024). With exact
    sandwiches the bound is the held-out error, plus the joint error, plus half the distance between
    the Chow vectors. For N polynomials and n rows that distance is about ``sqrt(N / n)`` by chance.
    We compare with a held-out third of the training rows, where they sample the reference. A test
    costs N operations a row, besides the predictions.

    Parameters
    ----------
    classifier : scikit-learn classifier, optional
        A decision tree by default. It is cloned, and fitted to an array in the caller's labels.
        Wrap one that is already fitted in ``sklearn.frozen.FrozenEstimator``. If it has seen the
        training rows, the bound still holds, but the rate of false ``reject`` verdicts may not.
    degree, reference
        As for :class:`MomentShiftLearner`. For Gaussian halfspaces the bound is above one half at
        every feasible degree.

    Attributes
    ----------
    classifier_ : the fitted classifier

    Examples
    --------
    >>> from tlcore import Hypercube
    >>> X, X_test = np.random.default_rng(0).choice([-1, 1], (2, 6000, 5))
    >>> y = np.where(X[:, 0] > 0, X[:, 1], X[:, 2])
    >>> model = DiscrepancyShiftLearner(reference=Hypercube()).fit(X, y)
    >>> model.test(X_test, joint_error=0).verdict
    'accept'
    """

    def __init__(
        self, classifier: Any = None, *, degree: int = 2, reference: Reference | None = None
    ) -> None:
        self.classifier = classifier
        self.degree = degree
        self.reference = reference

    def _fit(self, X: Array, signs: Array) -> None:
        reference = self.reference_ = check_reference(self.reference)
        self.basis_ = reference.basis(X.shape[1], check_integer("degree", self.degree))
        self.basis_.check_size()
        self.sandwiches_ = sandwiches(reference, self.basis_.degree)
        self.concepts_, self.marginal_ = self.sandwiches_.concepts, repr(reference)

        held, labels = hold_out(signs), self.classes_[(signs > 0).astype(int)]
        default = DecisionTreeClassifier(random_state=0)
        self.classifier_ = clone(default if self.classifier is None else self.classifier)
        self.classifier_.fit(X[~held], labels[~held])
        self._held_rows, self._held_signs = X[held], signs[held]

    def _decide(self, X: Array) -> Array:
        return np.where(self.classifier_.predict(X) == self.classes_[1], 1.0, -1.0)

    def _means(self, X: Array, predictions: Array) -> Array:
        """The means of ``H`` and of ``h H``, as two rows."""
        sums = np.zeros((2, self.basis_.size))
        for rows in row_chunks(len(X), self.basis_.size):
            features = self.basis_.features(self.reference_.standardise(X[rows]))
            sums += [features.sum(axis=0), predictions[rows] @ features]
        return sums / len(X)

    def _assess(self, X: Array, joint_error: float, failure: float) -> Finding:
        held, reference, sandwich = self._held_rows, self.reference_, self.sandwiches_
        if not len(held):
            raise NoBound("there are too few training rows to hold any out")
        training = MomentTester(self.degree, reference=reference, false_alarm=failure).test(held)
        if not training.accepted:
            raise NoBound(f"in the held-out training rows, {training.reason}")
        if objection := reference.objection(X, column_names(X)):
            return Finding(1.0, Outcome("reject", objection))

        predictions = self._decide(held)
        before = self._means(held, predictions)
        moment_drift, chow_drift = np.linalg.norm(self._means(X, self._decide(X)) - before, axis=1)
        held_gap = sandwich.gap + np.linalg.norm(before[0, 1:]) * sandwich.gap_norm
        bound = (
            np.mean(predictions != self._held_signs)
            + joint_error_on_sample(joint_error, len(held), failure)
            + held_gap
            + (chow_drift * sandwich.midpoint_norm + moment_drift * sandwich.gap_norm) / 2
        )
        # The features h H are orthonormal but not centred. Their mean has length at most 1, which
        # adds at most 2 to the standard deviation of the leverage.
        size, n_effective = self.basis_.size, max(len(X) * len(held) // (len(X) + len(held)), 1)
        variance = (np.sqrt(reference.leverage_variance(self.basis_)) + 2) ** 2 + 2 * size
        chance = deviation_threshold(size, variance, n_effective, failure / 2)
        drift = np.maximum(moment_drift, chow_drift)
        return Finding(bound, Outcome.compare("the change in the Chow vectors", drift, chance))
