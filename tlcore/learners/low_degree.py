"""The low-degree algorithm: L1 polynomial regression, then a threshold."""

import warnings

import numpy as np
from sklearn.exceptions import ConvergenceWarning

from tlcore.learners.base import BinaryClassifier, best_threshold
from tlcore.numerics.validation import Array, check_choice, check_integer
from tlcore.polynomials.regression import PolynomialFit, nearest_polynomial


def low_degree_algorithm(
    X: Array, signs: Array, degree: int, rounding: str = "threshold"
) -> tuple[PolynomialFit, float]:
    """Return a polynomial p and a cut t. The classifier is the sign of ``p(x) - t``."""
    # Minimise the mean of |y - p(x)|, which is a linear program.
    fit = nearest_polynomial(X, signs, degree)
    if rounding == "sign":
        return fit, 0.0
    # Sort the values of p, and cut where the fewest rows are misclassified.
    cut, _ = best_threshold(fit.values, signs)
    return fit, cut


class LowDegreeClassifier(BinaryClassifier):
    """Fit the polynomial nearest to the labels in mean absolute error, and threshold it.

    The algorithm of Kalai, Klivans, Mansour and Servedio (2008). On any sample, the best threshold
    errs on at most ``l1_loss_ / 2`` of the rows. So it competes with every class that polynomials
    of this degree approximate in L1. The output is not a halfspace. The fit does not depend on the
    columns' units, and costs about ``15 n C(d + degree, d)^2`` operations.

    Args:
        degree: The highest total degree of the polynomial.
        rounding ({"threshold", "sign"}): Cut the polynomial where it errs least, or at 0 as in the
            survey's box. The sign can err on twice as many rows.

    Attributes:
        polynomial_ (Polynomial): The fit.
        threshold_ (float): The value above which the fit predicts the second class.
        l1_loss_ (float): Mean absolute difference between the polynomial and the labels, taken as
            -1 and +1.
        dual_bound_ (float): No polynomial of this degree has a smaller loss. It is 0 if a
            dependence among the polynomials is not proved exact, as when one column is a rounded
            multiple of another.
        constant_ (bool): Whether the best polynomial is a constant. That happens when one label is
            rare, and the classifier then predicts the common one. A higher degree may escape it.

    >>> import tlcore as tl
    >>> X, y = [[-2.0], [-1.0], [0.0], [1.0], [2.0]], [1, 0, 0, 0, 1]
    >>> tl.LowDegreeClassifier(degree=2).fit(X, y).predict([[-3.0], [0.5]])
    array([1, 0])
    """

    def __init__(self, degree: int = 3, *, rounding: str = "threshold") -> None:
        self.degree = degree
        self.rounding = rounding

    def _fit(self, X: Array, signs: Array) -> None:
        check_choice("rounding", self.rounding, ["threshold", "sign"])
        degree = check_integer("degree", self.degree)
        fit, self.threshold_ = low_degree_algorithm(X, signs, degree, self.rounding)
        self.polynomial_, self.l1_loss_, self.dual_bound_ = fit.polynomial, fit.loss, fit.dual_bound
        self.constant_ = not np.ptp(fit.values)
        if fit.doubtful:
            gap = f"stopped at loss {fit.loss:.8g}, above its lower bound {fit.dual_bound:.8g}"
            advice = "Lower the degree, or remove distant rows."
            warnings.warn(f"L1 regression {gap}. {advice}", ConvergenceWarning, stacklevel=3)

    def _decide(self, X: Array) -> Array:
        return self.polynomial_(X) - self.threshold_
