"""The halfspace with the fewest training errors, and a proof that it is the best."""

from tlcore.learners.base import ExactLearner, HalfspaceClassifier
from tlcore.numerics.budget import Budget
from tlcore.numerics.geometry import signed_rows, split_vector
from tlcore.numerics.streams import own_stream
from tlcore.numerics.validation import Array, Seed
from tlcore.search.exact import fewest_errors


class ExactClassifier(ExactLearner, HalfspaceClassifier):
    """The halfspace with the fewest training errors: empirical risk minimisation.

    The learner of the survey's Framework 1. It assumes nothing about the data, and its time is
    exponential in the columns: a thousand noisy rows take seconds up to about five. It branches
    over cones of directions, or over conflicting rows if errors are few. Rounding is bounded, so
    ties and dependent columns are exact. A row on the boundary counts as an error, which matters
    only without an intercept. Out of budget, it returns its best halfspace and a bound that holds.

    Parameters
    ----------
    fit_intercept : bool
        If false, the boundary passes through the origin.
    time_limit : float
        Seconds after which the search stops.
    max_work : float, optional
        Counted work, roughly seconds. It replaces the clock, so that every run is alike.
    random_state : int, Generator or None
        Seeds the local search that supplies the first halfspace.

    Attributes
    ----------
    errors_ : int
        Training rows that are misclassified, or within rounding of the boundary.
    lower_bound_ : float
        Every halfspace errs on at least this share of the training rows.
    optimal_ : bool
        Whether ``errors_`` meets the lower bound. False if the budget ran out, or if no
        floating-point vector attains it, as when rows or columns are collinear up to rounding.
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
