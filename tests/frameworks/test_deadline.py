import time

import numpy as np
import pytest

import tlcore as tl
from tlcore.frameworks.deadline import DeadlineTester

X, y = tl.Problem(8, rate=0.1, direction=np.ones(8)).sample(3000, 0)
ALGORITHM = tl.TesterLearner(tl.AveragingClassifier(), fit_intercept=False, max_work=0.2, n_jobs=1)


def test_a_framework_3_algorithm_passes_on_its_marginal_and_plugs_back_in():
    outcome = DeadlineTester(ALGORITHM).test(X, y)
    assert outcome.accepted and outcome.origin_only
    assert 0 < outcome.lower_bound <= np.mean(y * X.sum(axis=1) < 0)
    assert outcome.witness.score(X, y) > 0.85
    rebuilt = tl.TesterLearner(ALGORITHM.learner, DeadlineTester(ALGORITHM), fit_intercept=False)
    assert rebuilt.fit(X, y).accepted_


def test_a_spent_budget_rejects():
    assert DeadlineTester(tl.ExactClassifier(max_work=0.01)).test(X, y).verdict == "reject"
    hurried = tl.TesterLearner(ratio=1, max_work=0.01, n_jobs=1)
    assert DeadlineTester(hurried).test(X, y).verdict == "reject"


def test_the_clock_decides_for_any_other_algorithm():
    class Sleeper:
        def fit(self, X, y):
            time.sleep(3600)

    assert DeadlineTester(Sleeper(), time_limit=0.1).test(X, y).verdict == "reject"
    outcome = DeadlineTester(tl.AveragingClassifier(), time_limit=600).test(X, y)
    assert outcome.accepted and outcome.lower_bound == 0
    np.testing.assert_allclose(outcome.witness.coef_[0], y @ X / len(X))


def test_bad_input():
    with pytest.raises(ValueError, match="give a time_limit"):
        DeadlineTester(tl.AveragingClassifier()).test(X, y)
    with pytest.raises(ValueError, match="lengths differ"):
        DeadlineTester(ALGORITHM).test(X, y[1:])
