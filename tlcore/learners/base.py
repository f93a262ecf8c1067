"""What every learner shares: validation, label encoding and prediction."""

from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from tlcore.numerics.validation import Array, check_labels, check_points

Rule = tuple[Array, float]  # a halfspace's normal, and the number that places it


class BinaryClassifier(ClassifierMixin, BaseEstimator):
    """A two-class estimator. Subclasses see float64 rows and labels of -1 or +1."""

    def _fit(self, X: Array, signs: Array) -> None:
        raise NotImplementedError

    def _decide(self, X: Array) -> Array:
        raise NotImplementedError

    def fit(self, X: Any, y: Any) -> Self:
        """Learn from rows ``X`` and labels ``y``, which may be any two values."""
        points = check_points(X, self)
        self.classes_, signs = check_labels(y, len(points))
        self._fit(points, signs)
        return self

    def decision_function(self, X: Any) -> Array:
        """A score for each row, positive where the prediction is ``classes_[1]``."""
        check_is_fitted(self)
        points = check_points(X, self, reset=False)
        with np.errstate(over="ignore", invalid="ignore"):
            scores = self._decide(points)
        if np.isnan(scores).any():
            row = np.isnan(scores).argmax()
            cause = f"column {np.abs(points[row]).argmax()} is far outside its training range"
            raise ValueError(f"The score of row {row} overflowed: {cause}.")
        return scores

    def predict(self, X: Any) -> Array:
        """The predicted label of each row."""
        positive = self.decision_function(X) > 0
        return self.classes_[positive.astype(int)]

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_class = False
        return tags


class HalfspaceClassifier(BinaryClassifier):
    """A proper learner: it predicts the sign of ``x @ coef_[0] + intercept_[0]``.

    A subclass writes ``_fit_halfspace(X, signs)``, which returns the normal and the intercept.
    """

    def _fit_halfspace(self, X: Array, signs: Array) -> tuple[Array, float]:
        raise NotImplementedError

    def _fit(self, X: Array, signs: Array) -> None:
        normal, intercept = self._fit_halfspace(X, signs)
        self.coef_ = np.asarray(normal, dtype=np.float64).reshape(1, -1)
        self.intercept_ = np.array([intercept], dtype=np.float64)

    def _decide(self, X: Array) -> Array:
        return X @ self.coef_[0] + self.intercept_[0]


class ExactLearner:
    """What the learners that minimise training error report about their search."""

    def _report(self, errors: int, least: int, n: int) -> None:
        """Record the errors found on ``n`` rows, and those proved for every member of the class."""
        self.errors_, self.lower_bound_, self.optimal_ = errors, least / n, errors == least


def best_threshold(scores: Array, signs: Array) -> tuple[float, int]:
    """The cut ``t`` at which ``scores > t`` errs least, and its number of errors."""
    order = np.argsort(scores)
    ranked = scores[order]
    errors = np.count_nonzero(signs < 0) + np.concatenate([[0], np.cumsum(signs[order])])
    errors[1:-1][ranked[:-1] == ranked[1:]] = np.inf  # no cut falls between equal scores
    cut = int(errors.argmin())
    beyond = 1 + 2 * np.abs(ranked[[0, -1]]).max()
    if cut in (0, len(scores)):
        return float(beyond if cut else -beyond), int(errors[cut])
    middle = ranked[cut - 1] / 2 + ranked[cut] / 2
    return float(middle if middle < ranked[cut] else ranked[cut - 1]), int(errors[cut])
