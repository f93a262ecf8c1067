"""The polynomial threshold function with the fewest training errors."""

import numpy as np

from tlcore.learners.base import BinaryClassifier, ExactLearner
from tlcore.numerics.budget import INTEGER, Budget
from tlcore.numerics.integers import integer_matrix
from tlcore.numerics.rounding import TINY, rounding_error
from tlcore.numerics.streams import own_stream
from tlcore.numerics.validation import Array, Seed, check_integer, check_number
from tlcore.polynomials.basis import Basis
from tlcore.search.exact import fewest_errors

MAX_MONOMIALS = 200


class ExactPolynomialClassifier(ExactLearner, BinaryClassifier):
    """Framework 1 for polynomial threshold functions: :class:`ExactClassifier` on monomials.

    The time is exponential in the monomials: noisy samples finish for about six, and over 200 are
    refused. The bound is proved on monomials computed in integers. The polynomial is held in
    floats, so on tight clusters far apart it may miss that bound, and ``optimal_`` is then false.

    Parameters
    ----------
    degree : int
        The highest total degree of the polynomial.
    time_limit : float
        Seconds after which the search stops.
    max_work : float, optional
        A limit in counted work, roughly seconds, that replaces the clock.
    random_state : int, Generator or None
        Seeds the local search that supplies the first polynomial.

    Attributes
    ----------
    errors_, lower_bound_, optimal_
        As for :class:`ExactClassifier`, over polynomial threshold functions of this degree.

    Examples
    --------
    >>> import tlcore as tl
    >>> model = tl.ExactPolynomialClassifier(2).fit([[0], [1], [2], [3]], [0, 1, 0, 1])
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
        budget = Budget(self.time_limit, self.max_work)
        self._basis = Basis(X.shape[1], check_integer("degree", self.degree), "monomial")
        self._basis.check_size(MAX_MONOMIALS)
        check_number("The size of an entry of X", np.abs(X).max(), 0, 1e300)
        self._centre = np.quantile(X, 0.5, axis=0, method="lower")
        self._scale = np.ldexp(1.0, np.frexp(np.abs(X - self._centre).max(axis=0))[1])
        Z = self._monomials(X) * signs[:, None]
        # A bound for some of the rows holds for all, so take as many as there is time to expand.
        size = int(min(len(Z), 1 + budget.remaining / (20 * INTEGER * self.degree * Z.shape[1])))
        exact = self._exact_monomials(X[:size]) * signs[:size, None].astype(int)
        search = fewest_errors(Z, budget, own_stream(self.random_state, "exact"), exact)
        self._vector = search.v
        blur = rounding_error((np.abs(Z) + TINY) @ np.abs(search.v), Z.shape[1] + self.degree)
        self._report(len(Z) - int(np.count_nonzero(Z @ search.v > blur)), search.bound, len(Z))

    def _decide(self, X: Array) -> Array:
        return self._monomials(X) @ self._vector

    def _monomials(self, X: Array) -> Array:
        return self._basis.features((X - self._centre) / self._scale)

    def _exact_monomials(self, X: Array) -> Array:
        """A positive multiple of the same, without rounding, in Python integers."""
        whole = integer_matrix(np.vstack([X, self._centre, self._scale]))
        one = whole[-1].max()
        scaled = (whole[:-2] - whole[-2]) * (one // whole[-1])
        degree, terms = self._basis.degree, self._basis.terms
        return np.column_stack(
            [scaled[:, list(term)].prod(axis=1) * one ** (degree - len(term)) for term in terms]
        )
