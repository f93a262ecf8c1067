"""The soundness experiment: does a tester accept a sample on which its learner does badly?"""

from typing import Any

import numpy as np

from tlcore.learners.exact import ExactClassifier
from tlcore.numerics.timeouts import fit_within


def soundness_trial(
    learner: Any, tester: Any, X: Any, y: Any, *, fit_intercept: bool = False, max_work: float = 5
) -> dict[str, Any]:
    """Fit the learner, run the tester on its model, and find the least error on the same rows.

    Returns
    -------
    dict
        ``accepted`` and ``lower_bound`` are the tester's, and ``error`` is the learner's. The least
        error of any halfspace is between ``opt_low`` and ``opt_high``, which are equal if the
        exact search ended within ``max_work``.
    """
    model = fit_within(None, learner, X, y)
    outcome = tester.test(X, y, model)
    exact = ExactClassifier(fit_intercept=fit_intercept, max_work=max_work).fit(X, y)
    return {
        "accepted": outcome.accepted,
        "lower_bound": outcome.lower_bound,
        "error": float(np.mean(model.predict(X) != y)),
        "opt_low": exact.lower_bound_,
        "opt_high": exact.errors_ / len(X),
    }
