"""A fast search for a halfspace with few training errors, on any data."""

from dataclasses import dataclass

from tlcore.learners.base import HalfspaceClassifier
from tlcore.numerics.budget import Budget
from tlcore.numerics.geometry import count_errors, signed_rows, split_vector
from tlcore.numerics.validation import Array, Seed, own_stream
from tlcore.search.local import search_halfspace


@dataclass(eq=False, repr=False, kw_only=True)
class LocalSearchClassifier(HalfspaceClassifier):
    """A halfspace with few training errors, found by local search.

    It whitens the rows, minimises an ever less smoothed count of errors from several starts, and
    anneals on the count itself. There is no guarantee: ``certify`` proves how far from the best
    the result can be. Whitening costs ``O(n d^2)``, and the rest a few dozen passes over the rows.

    Args:
        fit_intercept: If false, the boundary passes through the origin.
        max_work: A limit in counted work, roughly seconds, so that every run is alike.
        random_state: The source of the starts and the annealing moves.

    Attributes:
        errors_ (int): Training rows that are misclassified or lie on the boundary.

    >>> import tlcore as tl
    >>> X, y = tl.Problem(d=5, noise="far", rate=0.05).sample(1000, random_state=0)
    >>> tl.LocalSearchClassifier().fit(X, y).errors_ <= 50
    True
    """

    fit_intercept: bool = True
    max_work: float = 5.0
    random_state: Seed = 0

    def _fit_halfspace(self, X: Array, signs: Array) -> tuple[Array, float]:
        budget = Budget(max_work=self.max_work)
        Z = signed_rows(X, signs, self.fit_intercept)
        v = search_halfspace(Z, own_stream(self.random_state, "local search"), budget)
        self.errors_ = count_errors(Z, v)
        return split_vector(v, self.fit_intercept)
