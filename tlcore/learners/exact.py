"""The halfspace with the fewest training errors, in the columns or in their monomials."""

from dataclasses import KW_ONLY, dataclass

import numpy as np

from tlcore.learners.base import BinaryClassifier, ExactLearner, HalfspaceClassifier
from tlcore.numerics.arithmetic import integer_matrix
from tlcore.numerics.budget import INTEGER, Budget
from tlcore.numerics.geometry import signed_rows, split_vector
from tlcore.numerics.rounding import TINY, rounding_error
from tlcore.numerics.validation import Array, Seed, check_integer, check_number, own_stream
from tlcore.polynomials.basis import Basis
from tlcore.search.exact import fewest_errors

MAX_MONOMIALS = 200


@dataclass(eq=False, repr=False, kw_only=True)
class ExactClassifier(ExactLearner, HalfspaceClassifier):
    """The halfspace with the fewest training errors: empirical risk minimisation.

    The learner of the survey's Framework 1. It assumes nothing about the data, and its time is
    exponential in the columns: a thousand noisy rows are within reach up to five. It branches
    over cones of directions, or over conflicting rows if errors are few. Rounding is bounded, so
    ties and dependent columns are exact. A row on the boundary counts as an error, which matters
    only without an intercept. Out of budget, it returns its best halfspace and a bound that holds.

    Args:
        fit_intercept: If false, the boundary passes through the origin.
        time_limit: Seconds after which the search stops.
        max_work: Counted work, roughly seconds. It replaces the clock, so that every run is alike.
        random_state: Seeds the local search that supplies the first halfspace.

    Attributes:
        errors_ (int): Training rows that are misclassified, or within rounding of the boundary.
        lower_bound_ (float): Every halfspace errs on at least this share of the training rows.
        optimal_ (bool): Whether ``errors_`` meets the lower bound. False if the budget ran out, or
            if no floating-point vector attains it, as when rows or columns are collinear up to
            rounding.
        work_ (int): Operations on single rows in the exact search. Deterministic unless the clock
            stopped it.

    >>> import tlcore as tl
    >>> X = [[0, 0], [1, 1], [0, 1], [1, 0]]
    >>> model = tl.ExactClassifier().fit(X, ["even", "even", "odd", "odd"])
    >>> model.errors_, model.lower_bound_, model.optimal_
    (1, 0.25, True)
    """

    fit_intercept: bool = True
    time_limit: float = 60.0
    max_work: float | None = None
    random_state: Seed = 0

    def _fit_halfspace(self, X: Array, signs: Array) -> tuple[Array, float]:
        budget = Budget(self.time_limit, self.max_work)
        Z = signed_rows(X, signs, self.fit_intercept)
        search = fewest_errors(Z, budget, own_stream(self.random_state, "exact"))
        self._report(search.errors, search.bound, len(Z))
        self.work_ = Z.size + budget.operations
        return split_vector(search.v, self.fit_intercept)


@dataclass(eq=False, repr=False)
class ExactPolynomialClassifier(ExactLearner, BinaryClassifier):
    """Framework 1 for polynomial threshold functions: :class:`ExactClassifier` on monomials.

    The time is exponential in the monomials: noisy samples finish for about six, and over 200 are
    refused. The bound is proved on monomials computed in integers. The polynomial is held in
    floats, so on tight clusters far apart it may miss that bound, and ``optimal_`` is then false.

    Args:
        degree: The highest total degree of the polynomial.
        time_limit: Seconds after which the search stops.
        max_work: A limit in counted work, roughly seconds, that replaces the clock.
        random_state: Seeds the local search that supplies the first polynomial.

    Attributes:
        errors_, lower_bound_, optimal_: As for :class:`ExactClassifier`, over polynomial threshold
            functions of this degree.

    >>> import tlcore as tl
    >>> model = tl.ExactPolynomialClassifier(2).fit([[0], [1], [2], [3]], [0, 1, 0, 1])
    >>> model.errors_, model.optimal_
    (1, True)
    """

    degree: int = 2
    _: KW_ONLY
    time_limit: float = 60.0
    max_work: float | None = None
    random_state: Seed = 0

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
        terms = [(list(term), self._basis.degree - len(term)) for term in self._basis.terms]
        return np.column_stack([scaled[:, term].prod(axis=1) * one**rest for term, rest in terms])
