"""The halfspace with the fewest training errors, and a proof that it is the best."""

from tlcore.learners.base import ExactLearner, HalfspaceClassifier
from tlcore.numerics.budget import Budget
from tlcore.numerics.geometry import signed_rows, split_vector
from tlcore.numerics.streams import own_stream
from tlcore.numerics.validation import Array, Seed
from tlcore.search.exact import fewest_errors


class ExactClassifier(ExactLearner, HalfspaceClassifier):
    """The halfspace with the fewest training errors: empirical risk minimisation.

    This is the learner of the survey's Framework 1. It assumes nothing about the data, and pays
    with a running time that is exponential in the number of columns. The search is branch and
    bound, over cones of directions when columns are few and over conflicting rows when errors are
    few. Every floating-point decision has an error bound, and integers settle the rest, so ties,
    duplicates and dependent columns are exact. A row on the boundary counts as an error. With an
    intercept that rule changes nothing; without one it is part of the problem.

    A thousand noisy rows finish in seconds up to about five columns. A search that runs out of
    budget returns the best halfspace found, and a lower bound that still holds.

    Parameters
    ----------
    fit_intercept : bool
        If false, the boundary passes through the origin.
    time_limit : float
        Seconds after which the search stops.
    max_work : float, optional
        A limit in counted work, roughly seconds, that replaces the clock and makes the result
        the same on every run.
    random_state : int, Generator or None
        Seeds the local search that supplies the first halfspace.

    Attributes
    ----------
    errors_ : int
        Training rows that are misclassified, or within rounding of the boundary.
    lower_bound_ : float
        Every halfspace errs on at least this share of the training rows.
    optimal_ : bool
        Whether ``errors_`` meets the lower bound. False if the budget ran out, and also if the
        best halfspaces depend on the last digits of the data, as when rows or columns are collinear
        up to rounding: floating-point scores cannot then attain the bound.
    work_ : int
        Operations on single rows in the exact search. Deterministic unless the clock stopped it.

    Examples
    --------
    >>> import tlcore as tl
    >>> X = [[0, 0], [1, 1], [0, 1], [1, 0]]
    >>> model = tl.ExactClassifier().fit(X, ["even", "even", "odd", "odd"])
    >>> model.errors_, model.lower_bound_, model.optimal_
    (1, 0.25, True)
    """

    def __init__(
        self,
        *,
        fit_intercept: bool = True,
        time_limit: float = 60.0,
        max_work: float | None = None,
        random_state: Seed = 0,
    ) -> None:
        self.fit_intercept = fit_intercept
        self.time_limit = time_limit
        self.max_work = max_work
        self.random_state = random_state

    def _fit_halfspace(self, X: Array, signs: Array) -> tuple[Array, float]:
        budget = Budget(self.time_limit, self.max_work)
        Z = signed_rows(X, signs, self.fit_intercept)
        search = fewest_errors(Z, budget, own_stream(self.random_state, "exact"))
        self._report(search.errors, search.bound, len(Z))
        self.work_ = Z.size + budget.operations
        return split_vector(search.v, self.fit_intercept)
