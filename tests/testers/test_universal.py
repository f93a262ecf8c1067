import numpy as np
import pytest

import tlcore as tl
from tlcore.numerics.confidence import rate_upper_bound
from tlcore.problems.marginals import MARGINALS, gaussian
from tlcore.testers.universal import UniversalTester

FAMILY = ["gaussian", "uniform", "logistic", "laplace"]


def test_the_family_is_accepted_at_the_least_sample_size():
    rng = np.random.default_rng(0)
    alarms = [
        not UniversalTester(rng.normal(size=2), width=0.1).test(MARGINALS[name](3000, 2, rng))
        for name in FAMILY * 125
    ]
    assert rate_upper_bound(sum(alarms), len(alarms), 0.05) < 0.01


@pytest.mark.parametrize(
    ("rows", "scales", "culprit"),
    [
        (lambda X: np.abs(X[:, 1]) > 1.6, [0, 1, 1], "; the density"),
        (lambda X: np.abs(X[:, 0]) < 0.03, [100, 1, 1], "one over"),
        (lambda X: np.abs(X[:, 0]) < 0.03, [1, 0.1, 1], "least second moment"),
        (lambda X: np.abs(X[:, 0]) < 0.03, [1, 1, 30], "fourth moment in the band"),
        (lambda X: np.argmax(X[:, 0]), [30, 1, 1], "fourth moment of all rows"),
    ],
)
def test_each_defect_is_rejected_and_named(rows, scales, culprit):
    X = gaussian(30_000, 3, np.random.default_rng(0))
    X[rows(X)] *= scales
    outcome = UniversalTester([1, 0, 0]).test(X)
    assert outcome.verdict == "reject"
    assert culprit in outcome.reason


def test_a_pile_just_outside_the_band_fails_the_wedge_check():
    X = gaussian(30_000, 3, np.random.default_rng(0))
    X[:12_000, 0] = 0.031
    assert "wedge" in UniversalTester([1, 0, 0]).test(X).reason


@pytest.mark.parametrize("marginal", [*FAMILY, "student"])
def test_the_lower_bound_is_positive_and_below_opt(marginal):
    X, y = tl.Problem(2, marginal, "far", 0.05, direction=[2, 1]).sample(20_000, 0)
    model = tl.SigmoidClassifier().fit(X, y)
    opt = tl.ExactClassifier(fit_intercept=False, max_work=10).fit(X, y).lower_bound_
    assert 0 < UniversalTester().test(X, y, model).lower_bound <= opt


def test_the_proof_survives_a_learner_that_is_accurate_but_not_stationary():
    problem = tl.Problem(3, "gaussian", "far", 0.1)
    X, y = problem.sample(30_000, 0)
    assert 0.1 / 7 < UniversalTester(problem.normal).test(X, y).lower_bound <= 0.1


def test_a_bad_direction_proves_nothing_on_separable_rows():
    X, y = tl.Problem(3, "laplace", rate=0).sample(20_000, 0)
    outcome = UniversalTester([1, 0.3, 0]).test(X, y)
    assert outcome.accepted
    assert outcome.lower_bound == 0


def test_sum_of_squares_certifies_a_smaller_fourth_moment():
    X = MARGINALS["uniform"](30_000, 4, np.random.default_rng(0))
    shortcut, sos = (
        UniversalTester([1, 0, 0, 0], method=m).test(X).witness["the fourth moment of all rows"]
        for m in ("spectral", "sos")
    )
    assert sos < shortcut


@pytest.mark.parametrize(("marginal", "route"), [("laplace", "fast"), ("student", "fallback")])
def test_inside_a_tester_learner(marginal, route):
    X, y = tl.Problem(2, marginal, "probit", 0.1).sample(100_000, 0)
    parts = tl.SigmoidClassifier(), UniversalTester()
    model = tl.TesterLearner(*parts, ratio=50, fit_intercept=False, max_work=10).fit(X, y)
    assert model.route_ == route


def test_small_or_overflowing_samples_are_inconclusive():
    X = gaussian(10_001, 2, np.random.default_rng(0))
    assert "10000 rows" in UniversalTester([1, 0]).test(X[:100]).reason
    assert UniversalTester([1, 0]).test(1e200 * X).verdict == "inconclusive"


@pytest.mark.parametrize(
    ("tester", "d", "message"),
    [
        (UniversalTester(), 2, "needs a direction"),
        (UniversalTester([1]), 1, "at least 2 columns"),
        (UniversalTester([1, 0], width=0), 2, "width"),
        (UniversalTester([1, 0], method="exact"), 2, "method"),
    ],
)
def test_bad_input(tester, d, message):
    with pytest.raises(ValueError, match=message):
        tester.test(np.ones((5, d)))
