import numpy as np
import pandas as pd
import pytest

from tlcore.frameworks.recipe import TesterLearner
from tlcore.learners.averaging import AveragingClassifier
from tlcore.learners.exact import ExactClassifier
from tlcore.learners.recentring import RecentringClassifier
from tlcore.learners.soft_localization import SoftLocalizationClassifier, Window
from tlcore.problems.hard import moment_matched
from tlcore.problems.problem import Problem
from tlcore.testers.moment import MomentTester
from tlcore.testers.recentring import RecentringTester
from tlcore.testers.windows import SoftLocalizationTester

systems = pytest.mark.parametrize(
    ("learner", "tester", "threshold"),
    [
        (SoftLocalizationClassifier, SoftLocalizationTester, 0),
        (RecentringClassifier, RecentringTester, 1),
    ],
)


@systems
def test_gaussian_samples_pass_at_the_stated_rate(learner, tester, threshold):
    problem = Problem(2, threshold=threshold)
    model = learner().fit(*problem.sample(400, 0))
    samples = (problem.sample(400, seed)[0] for seed in range(2, 27))
    alarms = sum(not tester(false_alarm=0.1).test(X, model=model) for X in samples)
    assert alarms <= 7  # a rate of 0.1 exceeds this with probability 0.002


@systems
def test_a_pile_that_defeats_the_learner_is_rejected(learner, tester, threshold):
    problem = Problem(3, moment_matched(4, threshold, blur=1e-6), "far", 0.005, threshold)
    X, y = problem.sample(20_000, 0)
    model = learner().fit(X, y)
    assert 1 - model.score(X, y) > 0.05
    assert MomentTester(4).test(X).accepted
    outcome = tester().test(X, y, model)
    assert outcome.verdict == "reject"
    assert outcome.lower_bound <= 0.005


@systems
@pytest.mark.parametrize("marginal", ["gaussian", "uniform", "student"])
def test_the_lower_bound_is_below_exact_opt(learner, tester, threshold, marginal):
    X, y = Problem(2, marginal, rate=0.1, threshold=threshold).sample(6000, 0)
    outcome = tester().test(X, y)
    exact = ExactClassifier(fit_intercept=not outcome.origin_only, max_work=10).fit(X, y)
    assert outcome.accepted == (marginal == "gaussian")
    assert outcome.lower_bound <= exact.lower_bound_
    assert outcome.lower_bound > 0 or not outcome.accepted


@systems
def test_plugs_into_the_tester_learner(learner, tester, threshold):
    X, y = Problem(3, rate=0.1, threshold=threshold).sample(30_000, 0)
    model = TesterLearner(learner(), tester(), False, ratio=5000, fit_intercept=bool(threshold))
    assert model.fit(X, y).accepted_
    assert not model.fit(1.5 * X, y).assumption_passed_


@systems
def test_awkward_input(learner, tester, threshold):
    X, y = Problem(3, threshold=threshold).sample(500, 0)
    assert "needs at least 10 rows" in tester().test(X[:8], np.arange(8) % 2).reason
    assert not tester().test(1e200 * X, y)
    table = pd.DataFrame(X, columns=list("abc")).assign(b=14.62)
    assert "'b' is constant" in tester().test(table, y).reason
    for model in (None, AveragingClassifier().fit(X, y)):
        with pytest.raises(ValueError, match=learner.__name__):
            tester().test(X, model=model)
    with pytest.raises(ValueError, match="fitted on 2 columns"):
        tester().test(X, y, learner().fit(X[:, :2], y))


def test_a_window_sees_what_the_other_tests_miss():
    X, y = Problem(2).sample(100_000, 0)
    model = SoftLocalizationClassifier().fit(X, y)
    # Only the first window looks along this direction, which the final strips cut across.
    model.windows_ = (Window(np.array([0.0, 1.0]), 0.01),)
    X[np.abs(X[:, 1]) < 0.03, 1] = 0
    outcome = SoftLocalizationTester().test(X, model=model)
    assert outcome.verdict == "reject"
    assert all(test.accepted for place, test in outcome.witness if "window" not in place)
