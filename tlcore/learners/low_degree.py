"""The low-degree algorithm: L1 polynomial regression, then a threshold."""

import warnings
from functools import partial

import numpy as np
from sklearn.exceptions import ConvergenceWarning

from tlcore.learners.base import BinaryClassifier, best_threshold
from tlcore.numerics.validation import Array, check_choice, check_integer
from tlcore.polynomials.basis import Basis, Family, Polynomial
from tlcore.polynomials.l1 import check_design_size, l1_regression


class LowDegreeClassifier(BinaryClassifier):
    """Fit the polynomial nearest to the labels in mean absolute error, and threshold it.

    The algorithm of Kalai, Klivans, Mansour and Servedio (2008). On any sample, the best threshold
    errs on at most ``l1_loss_ / 2`` of the rows. So it competes with every class that polynomials
    of this degree approximate in L1. The output is not a halfspace. The fit does not depend on the
    columns' units, and costs about ``15 n C(d + degree, d)^2`` operations.

    Parameters
    ----------
    degree : int
    rounding : {"threshold", "sign"}
        Cut the polynomial where it errs least, or at 0 as in the survey's box. The sign can err on
        twice as many rows.

    Attributes
    ----------
    polynomial_ : Polynomial
    threshold_ : float
    l1_loss_ : float
        Mean absolute difference between the polynomial and the labels, taken as -1 and +1.
    dual_bound_ : float
        No polynomial of this degree has a smaller loss.
    constant_ : bool
        Whether the best polynomial is a constant. That happens when one label is rare, and the
        classifier then predicts the common one. A higher degree may escape it.

    Examples
    --------
    >>> X, y = [[-2.0], [-1.0], [0.0], [1.0], [2.0]], [1, 0, 0, 0, 1]
    >>> LowDegreeClassifier(degree=2).fit(X, y).predict([[-3.0], [0.5]])
    array([1, 0])
    """

    def __init__(self, degree: int = 3, *, rounding: str = "threshold") -> None:
        self.degree = degree
        self.rounding = rounding

    def _fit(self, X: Array, signs: Array) -> None:
        check_choice("rounding", self.rounding, ["threshold", "sign"])
        low, high = X.min(axis=0), X.max(axis=0)
        # On two-valued columns squares add nothing, and parities are far fewer.
        two_valued = ((low == X) | (high == X)).all()
        family: Family = "parity" if two_valued else "hermite"
        basis = Basis(X.shape[1], check_integer("degree", self.degree), family)
        check_design_size(len(X), basis.size)

        centre = low / 2 + high / 2 if two_valued else np.median(X, axis=0)
        spread = np.abs(X - centre).mean(axis=0) * (1 if two_valued else np.sqrt(np.pi / 2))
        standardise = partial(_standardise, centre=centre, spread=np.where(spread > 0, spread, 1))
        features = basis.features(standardise(X))
        fit = l1_regression(features, signs)
        if fit.loss - fit.dual_bound > 1e-3:  # a smaller gap cannot matter to the error
            warnings.warn(
                f"L1 regression stopped at loss {fit.loss:.8g}, above its lower bound "
                f"{fit.dual_bound:.8g}. A lower degree is better conditioned.",
                ConvergenceWarning,
                stacklevel=3,
            )
        values = features @ fit.coef
        # What is left of the other terms is the solver's tolerance. Do not threshold on it.
        self.constant_ = bool(np.ptp(values) < 1e-4)
        coef = np.eye(1, basis.size)[0] * values.mean() if self.constant_ else fit.coef
        self.polynomial_ = Polynomial(basis, coef, standardise)
        self.l1_loss_, self.dual_bound_ = fit.loss, fit.dual_bound
        self.threshold_ = 0.0
        if self.rounding == "threshold":
            self.threshold_ = best_threshold(self.polynomial_(X), signs)[0]

    def _decide(self, X: Array) -> Array:
        return self.polynomial_(X) - self.threshold_


def _standardise(X: Array, centre: Array, spread: Array) -> Array:
    return (X - centre) / spread
