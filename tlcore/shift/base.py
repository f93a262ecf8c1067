"""The interface and the result that all learners under distribution shift share."""

from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple, Self

import numpy as np
from scipy.stats import hypergeom
from sklearn.utils.validation import check_is_fitted

from tlcore.learners.base import BinaryClassifier
from tlcore.numerics.confidence import note_repeats
from tlcore.numerics.validation import Array, check_number, check_points, own_stream
from tlcore.testers.outcome import Outcome

TOP_SHARES = 0.5 ** np.arange(1, 11)


@dataclass(frozen=True, eq=False)
class ShiftOutcome(Outcome):
    """The verdict on a set of unlabelled test rows.

    It is ``accept`` if ``error_bound`` is at most epsilon. Otherwise it is ``reject`` if the rows
    show a shift, and ``inconclusive`` if they do not. The ``witness`` is the :class:`Outcome` of
    that test for shift. Both bounds hold whatever the verdict, under ``conditions``.

    Attributes:
        error_bound (float): The predictions are wrong on at most this share of the test rows.
        answered (ndarray of bool): The rows on which the learner need not abstain.
        answered_error_bound (float): At most this share of the test rows is both answered and
            wrong.
        conditions (str): What the bounds assume. Unlabelled rows cannot confirm it.
    """

    error_bound: float = 1.0
    answered: Array = field(default_factory=lambda: np.zeros(0, dtype=bool), repr=False)
    answered_error_bound: float = 1.0
    conditions: str = ""

    def __str__(self) -> str:
        return f"{super().__str__()}. {self.conditions}"


class Finding(NamedTuple):
    """What a learner proved. The last two default to answering every row."""

    error_bound: float
    shift: Outcome
    answered: Array | bool = True
    answered_error_bound: float = 1.0


class NoBound(Exception):
    """Raised by a learner whose argument does not apply. The message says why."""


class ShiftLearner(BinaryClassifier):
    """A classifier with one more method, :meth:`test`, to call on rows met in deployment.

    This is testable learning with distribution shift (Klivans, Stavropoulos and Vasilyan, 2024).
    A subclass writes ``_assess``, and sets ``concepts_`` in words when fitted.
    """

    concepts_: str
    marginal_ = "any marginal"

    def _assess(self, X: Array, joint_error: float, failure: float) -> Finding:
        raise NotImplementedError

    def fit(self, X: Any, y: Any) -> Self:
        """Learn from training rows ``X`` and labels ``y``, which may be any two values."""
        points = check_points(X, super().fit(X, y), reset=False)
        self._repeats = note_repeats(points, hold_out(np.arange(len(points))))
        return self

    def test(
        self, X: Any, *, joint_error: float, epsilon: float = 0.1, confidence: float = 0.99
    ) -> ShiftOutcome:
        """Bound the error of ``predict`` on the rows of ``X``, without their labels.

        Args:
            X (array or DataFrame): Any rows, however shifted, that were chosen without seeing the
                training rows.
            joint_error: What you assume, since it cannot be observed: some one concept's error on
                the training distribution, plus its error on these rows, is at most this. At 0 it
                gives every label.
            epsilon: The largest error bound to accept.
            confidence: The bound holds with this probability over the training rows. With the same
                probability, independent rows from the training marginal are not rejected.
        """
        check_is_fitted(self)
        points = check_points(X, self, reset=False)
        joint_error = check_number("joint_error", joint_error, 0, 1)
        epsilon = check_number("epsilon", epsilon, 0, 1, strict=True)
        failure = 1 - check_number("confidence", confidence, 0, 1, strict=True)
        try:
            with np.errstate(over="ignore", invalid="ignore"):
                found = self._assess(points, joint_error, failure)
        except NoBound as obstacle:
            found = Finding(1.0, Outcome("inconclusive", str(obstacle)), answered=False)

        bound = float(np.fmin(found.error_bound, 1))  # an overflow proves nothing
        verdict: Literal["accept", "reject", "inconclusive"] = "accept"
        reason = f"the test error is at most {bound:.3g}"
        if bound > epsilon:
            verdict = "reject" if found.shift.verdict == "reject" else "inconclusive"
            cause = "no shift was detected" if found.shift.accepted else found.shift.reason
            reason = f"the bound on the test error is {bound:.3g}, above {epsilon:.3g}; {cause}"
        conditions = (
            f"The bound holds with confidence {confidence:g} if the best joint error of "
            f"{self.concepts_} is at most {joint_error:g}, and the training rows are "
            f"independent draws from {self.marginal_}. {self._repeats}"
        )
        return ShiftOutcome(
            verdict,
            reason,
            bound,
            epsilon,
            found.shift,
            error_bound=bound,
            answered=np.full(len(points), found.answered),
            answered_error_bound=float(np.fmin(found.answered_error_bound, bound)),
            conditions=conditions.strip(),
        )


def hold_out(signs: Array, most: float = np.inf) -> Array:
    """Mark a third of the rows, up to ``most``, or none if the rest would have only one label."""
    held = own_stream(0, "shift holdout").permutation(len(signs)) < min(len(signs) // 3, most)
    return held & (np.ptp(signs[~held]) > 0)


def shuffled(X: Array, most: int | None = None) -> Array:
    """Up to ``most`` rows in random order. Alternate rows of a sorted table are not independent."""
    return X[own_stream(0, "shift proof").permutation(len(X))[:most]]


def joint_error_on_sample(joint_error: float, n: int, failure: float) -> float:
    """Bound the joint error once ``n`` training rows stand in for their distribution.

    Bernstein's inequality is enough, because the best concept does not depend on those rows.
    """
    exponent = -np.log(failure) / n if joint_error else 0.0
    return float(joint_error + np.sqrt(2 * joint_error * exponent) + 2 * exponent / 3)


def compare_regions(
    tested: Array, held: Array, false_alarm: float, region: str = "in the disagreement region"
) -> Outcome:
    """Fisher's exact test that a region holds no more of the test rows than of held-out rows."""
    inside = np.count_nonzero(tested) + np.count_nonzero(held)
    most = hypergeom.isf(false_alarm, len(tested) + len(held), inside, len(tested))
    return Outcome.compare(f"the share of test rows {region}", tested.mean(), most / len(tested))


def compare_scores(tested: Array, held: Array, false_alarm: float, name: str) -> Outcome:
    """Test that the test rows are not too many among the top half, quarter and so on of the scores.

    It is exact for any two samples of one population, if the score was chosen without either.
    """
    tested, held = (np.nan_to_num(scores, nan=np.inf) for scores in (tested, held))
    for cut in np.quantile(np.append(tested, held), 1 - TOP_SHARES, method="higher"):
        outcome = compare_regions(tested >= cut, held >= cut, false_alarm / len(TOP_SHARES), name)
        if not outcome.accepted:
            break
    return outcome
