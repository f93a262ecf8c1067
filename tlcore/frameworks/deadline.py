"""The tester inside every Framework 3 algorithm: run it, and see whether it ends in time."""

from typing import Any

from sklearn.base import BaseEstimator

from tlcore.frameworks.recipe import TesterLearner
from tlcore.learners.exact import ExactClassifier
from tlcore.numerics.budget import fit_within
from tlcore.numerics.validation import check_labels, check_number, check_points, require
from tlcore.testers.outcome import Outcome


class DeadlineTester(BaseEstimator):
    """Accept if a learning algorithm ends in time (Rubinfeld and Vasilyan, 2023).

    A Framework 3 algorithm is fast on the assumed marginal, so this test is complete. It is right
    whenever it ends, so the test is sound for the classifier that it returns, which is the
    ``witness``. The test is only as sound as the algorithm: a Framework 2 learner always passes.

    :class:`TesterLearner` and :class:`ExactClassifier` stop by themselves when their budget is
    spent, and pass only if they proved their guarantee first. Their ``lower_bound_`` is passed on,
    and their ``max_work`` gives a deadline that is the same on every machine.

    Args:
        algorithm (classifier): The Framework 3 algorithm.
        time_limit: Seconds after which the algorithm is killed. It then runs in a process of its
            own.

    >>> import tlcore as tl
    >>> X, y = tl.Problem(d=3, rate=0.1).sample(200, random_state=0)
    >>> tl.DeadlineTester(tl.ExactClassifier(max_work=5)).test(X, y).verdict
    'accept'
    """

    tests_assumption = False

    def __init__(self, algorithm: Any, *, time_limit: float | None = None) -> None:
        self.algorithm = algorithm
        self.time_limit = time_limit

    def test(self, X: Any, y: Any, model: Any = None) -> Outcome:
        """Run the algorithm on these rows and labels. ``model`` is not used."""
        check_labels(y, len(check_points(X)))
        budgeted = isinstance(self.algorithm, TesterLearner | ExactClassifier)
        if self.time_limit is not None:
            check_number("time_limit", self.time_limit, 0, 1e6, strict=True)
        require(self.time_limit or budgeted, "This algorithm has no budget, so give a time_limit.")
        try:
            fitted = fit_within(self.time_limit, self.algorithm, X, y)
        except TimeoutError as error:
            return Outcome("reject", f"the algorithm was {error}")
        if not budgeted:
            return Outcome("accept", "the algorithm ended in time", witness=fitted)
        proved = fitted.guaranteed_ if isinstance(fitted, TesterLearner) else fitted.optimal_
        reason = f"the algorithm {'proved' if proved else 'did not prove'} its guarantee in time"
        bound = {"lower_bound": fitted.lower_bound_, "origin_only": not fitted.fit_intercept}
        return Outcome("accept" if proved else "reject", reason, witness=fitted, **bound)
