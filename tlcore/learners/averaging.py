"""The averaging algorithm."""

from tlcore.learners.base import HalfspaceClassifier
from tlcore.numerics.validation import Array


class AveragingClassifier(HalfspaceClassifier):
    """The halfspace through the origin whose normal is the mean of ``y x``.

    On the standard Gaussian its error is ``O(opt sqrt(log(1 / opt))) + epsilon``, against
    halfspaces through the origin (Kalai, Klivans, Mansour and Servedio, 2008). On other marginals
    it promises nothing. It costs one pass over the rows.

    >>> import tlcore as tl
    >>> tl.AveragingClassifier().fit([[2.0, 1.0], [-2.0, 1.0]], ["yes", "no"]).coef_
    array([[2., 0.]])
    """

    def _fit_halfspace(self, X: Array, signs: Array) -> tuple[Array, float]:
        return (signs / len(X)) @ X, 0.0
