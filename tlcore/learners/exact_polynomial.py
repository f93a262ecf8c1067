"""The polynomial threshold function with the fewest training errors."""

import numpy as np

from tlcore.learners.base import BinaryClassifier
from tlcore.learners.exact import ExactClassifier
from tlcore.numerics.validation import Array, Seed, check_integer
from tlcore.polynomials.basis import Basis

MAX_MONOMIALS = 200


class ExactPolynomialClassifier(BinaryClassifier):
    """Framework 1 for polynomial threshold functions: :class:`ExactClassifier` on monomials.

    The time is exponential in the number of monomials. Noisy samples finish for about six of them,
    as for conics in the plane, and more than 200 are refused. The search is exact for the monomials
    as rounded to floating point.

    Parameters
    ----------
    degree : int
    time_limit, max_work, random_state
        As for :class:`ExactClassifier`.

    Attributes
    ----------
    errors_, lower_bound_, optimal_
        As for :class:`ExactClassifier`, over polynomial threshold functions of this degree.

    Examples
    --------
    >>> model = ExactPolynomialClassifier(2).fit([[0], [1], [2], [3]], [0, 1, 0, 1])
    >>> model.errors_, model.optimal_
    (1, True)
    """

    def __init__(
        self,
        degree: int = 2,
        *,
        time_limit: float = 60.0,
        max_work: float | None = None,
        random_state: Seed = 0,
    ) -> None:
        self.degree = degree
        self.time_limit = time_limit
        self.max_work = max_work
        self.random_state = random_state

    def _fit(self, X: Array, signs: Array) -> None:
        self._basis = Basis(X.shape[1], check_integer("degree", self.degree), "monomial")
        self._basis.check_size(MAX_MONOMIALS)
        # A data value as centre and a power of two as scale keep whole-number columns exact.
        self._centre = np.quantile(X, 0.5, axis=0, method="lower")
        self._scale = np.ldexp(1.0, np.frexp(np.abs(X - self._centre).max(axis=0))[1])
        search = self._halfspace = ExactClassifier(
            time_limit=self.time_limit, max_work=self.max_work, random_state=self.random_state
        ).fit(self._monomials(X), signs)
        self.errors_, self.optimal_ = search.errors_, search.optimal_
        self.lower_bound_ = search.lower_bound_

    def _decide(self, X: Array) -> Array:
        return self._monomials(X) @ self._halfspace.coef_[0] + self._halfspace.intercept_[0]

    def _monomials(self, X: Array) -> Array:
        return self._basis.features((X - self._centre) / self._scale)[:, 1:]
