"""Chow matching: a bound on the test error of any classifier.

Let h be the classifier, f a concept, and ``|f - q| <= r`` its sandwich. Pointwise,

    1{f != h}  <=  (1 - q h + r) / 2  <=  1{f != h} + r.

The mean of the middle term depends only on the means of the basis ``H`` and of ``h H``. If those
are close on test rows and on held-out rows, no concept disagrees with h much more on the former.
"""

from dataclasses import KW_ONLY, dataclass
from typing import Any

import numpy as np
from sklearn.base import clone
from sklearn.tree import DecisionTreeClassifier

from tlcore.numerics.validation import Array
from tlcore.polynomials.basis import Polynomial
from tlcore.references.distributions import Reference
from tlcore.shift import base
from tlcore.shift.base import Finding, NoBound
from tlcore.shift.covered_concepts import PolynomialShiftLearner
from tlcore.testers.outcome import Outcome


@dataclass(eq=False, repr=False)
class DiscrepancyShiftLearner(PolynomialShiftLearner):
    """Fit any classifier, and check that its low-degree Chow parameters survive the shift.

    The tester of Chandrasekaran, Klivans, Kontonis, Stavropoulos and Vasilyan (2024). They sample
    the reference; we hold out a third of the training rows. With exact sandwiches the bound is the
    held-out error, plus the joint error, plus half the distance between the Chow vectors: by
    chance about ``sqrt(N / n)``, for N polynomials and n rows. A test costs 2N operations a row.

    Args:
        classifier (scikit-learn classifier): A decision tree by default; it is cloned. Wrap a
            fitted one in ``FrozenEstimator``. If it has seen the training rows, the bound still
            holds, but the false-alarm rate may not.
        degree: Of the Chow parameters. For Gaussian halfspaces no feasible degree gives a bound
            below 1/2.
        reference (Gaussian or Hypercube): As for :class:`MomentShiftLearner`.

    Attributes:
        classifier_ (classifier): The fitted copy.

    >>> import numpy as np
    >>> import tlcore as tl
    >>> X, X_test = np.random.default_rng(0).choice([-1, 1], (2, 6000, 5))
    >>> model = tl.DiscrepancyShiftLearner(reference=tl.Hypercube()).fit(X, X[:, 0] * X[:, 1])
    >>> model.test(X_test, joint_error=0).verdict
    'accept'
    """

    classifier: Any = None
    _: KW_ONLY
    degree: int = 2
    reference: Reference | None = None

    def _fit(self, X: Array, signs: Array) -> None:
        self._cover(X.shape[1])
        held, labels = base.hold_out(signs), self.classes_[(signs > 0).astype(int)]
        default = DecisionTreeClassifier(random_state=0)
        self.classifier_ = clone(default if self.classifier is None else self.classifier)
        self.classifier_.fit(X[~held], labels[~held])
        self._held_rows, self._held_signs = X[held], signs[held]

    def _decide(self, X: Array) -> Array:
        return np.where(self.classifier_.predict(X) == self.classes_[1], 1.0, -1.0)

    def _means(self, X: Array, predictions: Array) -> Array:
        """The means of ``H`` and of ``h H``, as two rows."""
        chunks = self.reference_.features(self.basis_, X)
        return np.sum([[H.sum(axis=0), predictions[rows] @ H] for rows, H in chunks], 0) / len(X)

    def _assess(self, X: Array, joint_error: float, failure: float) -> Finding:
        held, sandwich = self._held_rows, self.sandwiches_
        if min(len(held), len(X)) < 2:
            raise NoBound("Chow matching needs two test rows, and two held-out training rows")
        if (outside := self._off_the_cube(held, X, failure)) is not None:
            return Finding(1.0, outside)

        predictions = self._decide(held)
        before = self._means(held, predictions)
        moment_drift, chow_drift = np.linalg.norm(self._means(X, self._decide(X)) - before, axis=1)
        held_gap = sandwich.gap + np.linalg.norm(before[0, 1:]) * sandwich.gap_norm
        bound = (
            np.mean(predictions != self._held_signs)
            + base.joint_error_on_sample(joint_error, len(held), failure)
            + held_gap
            + (chow_drift * sandwich.midpoint_norm + moment_drift * sandwich.gap_norm) / 2
        )
        blame = self._misfit(held, self.degree, failure)
        return Finding(bound, self._detect(X, failure) if blame is None else blame)

    def _detect(self, X: Array, false_alarm: float) -> Outcome:
        """Find how the means moved on half of the rows, and test that direction on the rest."""
        samples = base.shuffled(X), base.shuffled(self._held_rows)
        after, before = (self._means(rows[::2], self._decide(rows[::2])) for rows in samples)
        p, q = (Polynomial(self.basis_, c, self.reference_.standardise) for c in after - before)
        tested, held = ((p(rows) + q(rows) * self._decide(rows))[1::2] for rows in samples)
        return base.compare_scores(tested, held, false_alarm, "that move the Chow vectors most")
