"""What the testers share: validation, one calibration rule, and naming the guilty columns."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator

from tlcore.numerics.validation import (
    Array,
    check_direction,
    check_labels,
    check_number,
    check_points,
    column_names,
    require,
)
from tlcore.references.distributions import Gaussian, Reference, check_reference
from tlcore.testers.outcome import Outcome


@dataclass(frozen=True)
class Sample:
    """Validated input. ``X`` keeps its numeric type, so that a memory map is not copied."""

    X: Array
    names: list[str]
    signs: Array | None
    model: Any
    reference: Reference

    def normal(self, given: Any) -> Array:
        """The unit normal under test: the one given, or else the model's."""
        direction = getattr(self.model, "coef_", None) if given is None else given
        require(direction is not None, "This tester needs a direction, or a model that has coef_.")
        return check_direction(direction, self.X.shape[1])

    def name_culprit(self, outcome: Outcome) -> Outcome:
        """Add to a rejection the largest term of its witness, which is a polynomial."""
        if outcome.verdict != "reject":
            return outcome
        largest = 1 + int(np.abs(outcome.witness.coef[1:]).argmax())
        term = outcome.witness.basis.describe(largest, self.names)
        return replace(outcome, reason=f"{outcome.reason}; the largest part is in {term}")


class Tester(BaseEstimator):
    """Base of the built-in testers. A tester of your own needs only a ``test`` method."""

    reference: Reference | None = None

    def _test(self, sample: Sample) -> Outcome:
        raise NotImplementedError

    def test(self, X: Any, y: Any = None, model: Any = None) -> Outcome:
        """Test the rows of ``X``.

        The verdict needs no labels unless the tester says so. Given labels ``y``, and the fitted
        ``model`` if the tester uses one, the outcome also carries a proved ``lower_bound``.
        """
        fitted = model if hasattr(model, "feature_names_in_") else None
        points = check_points(X, fitted, reset=False, cast=False)
        names = column_names(X if hasattr(X, "columns") else points)
        signs = None if y is None else check_labels(y, len(points))[1]
        reference = check_reference(self.reference)
        if hasattr(self, "false_alarm"):
            check_number("false_alarm", self.false_alarm, 0, 1, strict=True)
        with np.errstate(over="ignore", invalid="ignore"):
            outcome = self._test(Sample(points, names, signs, model, reference))
        if outcome.verdict == "inconclusive" and np.isnan(outcome.statistic):
            return outcome
        if objection := reference.objection(points, names):
            return replace(outcome, verdict="reject", reason=objection)
        if outcome.verdict == "reject" and isinstance(reference, Gaussian):
            return replace(outcome, reason=outcome.reason + _plain_defects(points[:4096], names))
        return outcome


def deviation_threshold(terms: int, leverage_variance: float, n: int, false_alarm: float) -> float:
    """A length that the mean of n draws of orthonormal, centred features rarely exceeds.

    ``n`` times the squared length has mean ``terms`` and the variance below, both exactly. So the
    inequalities of Cantelli and Markov hold the false-alarm rate at every n, with no simulation.
    """
    variance = 2 * terms * (1 - 1 / n) + leverage_variance / n
    cantelli = terms + np.sqrt(variance * (1 - false_alarm) / false_alarm)
    return float(np.sqrt(np.fmin(cantelli, terms / false_alarm) / n))


def _plain_defects(head: Array, names: list[str]) -> str:
    """Name columns that are two-valued or collinear in these rows. It changes no verdict."""
    head = head.astype(np.float64)
    two_valued = ((head == head.min(axis=0)) | (head == head.max(axis=0))).all(axis=0)
    if two_valued.any():
        return f"; two values only in column {', '.join(np.array(names)[two_valued][:5])}"
    head /= np.abs(head).max(axis=0)
    values, vectors = np.linalg.eigh(np.atleast_2d(np.corrcoef(head.T)))
    if values[0] < 1e-12 and len(head) > len(names):
        involved = np.array(names)[np.abs(vectors[:, 0]) > 1e-4]
        return f"; columns {', '.join(involved[:5])} are collinear"
    return ""
