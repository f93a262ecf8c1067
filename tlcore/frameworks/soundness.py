"""The soundness experiment: does a tester accept a sample on which its learner does badly?"""

from copy import copy
from typing import Any

import numpy as np

from tlcore.learners.exact import ExactClassifier
from tlcore.numerics.timeouts import fit_within


def soundness_trial(
    learner: Any, tester: Any, X: Any, y: Any, *, fit_intercept: bool = False, max_work: float = 5
) -> dict[str, Any]:
    """Fit the learner, run the tester on its model, and find the least error on the same rows.

    The result holds the tester's ``accepted`` and ``lower_bound``, and the learner's ``error``. The
    least error is between ``opt_low`` and ``opt_high``, which meet if ``max_work`` was enough.
    """
    model = fit_within(None, learner, copy(X), y)  # either part may write over its input
    outcome = tester.test(copy(X), y, model)
    exact = ExactClassifier(fit_intercept=fit_intercept, max_work=max_work).fit(X, y)
    return {
        "accepted": outcome.accepted,
        "lower_bound": outcome.lower_bound,
        "error": float(np.mean(model.predict(copy(X)) != y)),
        "opt_low": exact.lower_bound_,
        "opt_high": exact.errors_ / len(X),
    }
