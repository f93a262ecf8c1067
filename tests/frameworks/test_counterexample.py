import numpy as np
import pytest
from sklearn.base import clone
from sklearn.linear_model import LogisticRegression

import tlcore as tl
from tlcore.problems.hard import hidden_pile, hidden_tilt


def least_error(X, y):
    """Through the origin, by a sweep over the angle of the normal."""
    angles = np.sort(np.arctan2(y * X[:, 1], y * X[:, 0]))
    right = np.searchsorted(np.r_[angles, angles + 2 * np.pi], angles + np.pi) - np.arange(len(X))
    return 1 - right.max() / len(X)


class ChecksCovariance:
    def test(self, X, y, model):
        return tl.Outcome.compare("the gap", np.abs(np.cov(X.T) - np.eye(2)).max(), 0.1)


class Claims:
    def __init__(self, bound, **options):
        self.bound, self.options = bound, options

    def test(self, X, y, model):
        return tl.Outcome("reject", lower_bound=self.bound(X, y, model), **self.options)


@pytest.mark.parametrize("seed", range(2))
@pytest.mark.parametrize(
    ("learner", "tester"),
    [
        (tl.SigmoidClassifier(), tl.StripTester(degree=2)),
        (tl.SigmoidClassifier(), tl.MomentTester(4)),
        (tl.AveragingClassifier(), tl.MomentTester()),
        (LogisticRegression(), ChecksCovariance()),
    ],
)
def test_weak_testers_are_broken_and_the_sample_reproduces(learner, tester, seed):
    found = tl.find_counterexample(learner, tester, min_rows=5000, max_tries=4, random_state=seed)
    model = clone(learner).fit(found.X, found.y)
    assert found.unsound and tester.test(found.X, found.y, model).accepted
    assert found.error == pytest.approx(1 - model.score(found.X, found.y))
    assert found.error > 3 * least_error(found.X, found.y) + 0.01


def test_a_computed_worst_case_breaks_averaging_behind_strips():
    parts = tl.AveragingClassifier(), tl.StripTester(degree=4)
    found = tl.find_counterexample(*parts, min_rows=20_000, max_tries=4)
    assert found.unsound and found.design["family"] == "worst_case"


def test_a_sound_tester_survives():
    tester = tl.CertificateTester(ratio=3, fit_intercept=False, max_work=0.05, n_jobs=1)
    assert tl.find_counterexample(tl.SigmoidClassifier(), tester, max_tries=8) is None


def test_an_estimate_offered_as_a_bound_is_found_out():
    tester = Claims(lambda X, y, model: (1 - model.score(X, y)) / 4, origin_only=True)
    found = tl.find_counterexample(tl.AveragingClassifier(), tester, max_tries=10)
    assert found.false_bound and not found.unsound
    assert found.outcome.lower_bound > least_error(found.X, found.y)


def test_a_bound_is_held_to_the_class_that_it_names():
    def exact(X, y, model):
        return tl.ExactClassifier(fit_intercept=False, max_work=0.05).fit(X, y).lower_bound_

    learner = tl.AveragingClassifier()
    assert tl.find_counterexample(learner, Claims(exact), max_tries=20).false_bound
    with pytest.warns(UserWarning, match="accepted none of 6"):
        assert tl.find_counterexample(learner, Claims(exact, origin_only=True), max_tries=6) is None


def test_a_count_of_tries_repeats_and_ignores_the_clock():
    parts = tl.SigmoidClassifier(), tl.MomentTester(4)
    first = tl.find_counterexample(*parts, max_tries=20)
    second = tl.find_counterexample(*parts, max_tries=20, time_limit=1e-9)
    assert np.array_equal(first.X, second.X) and first.design == second.design


def test_a_tester_that_always_raises_is_not_called_sound():
    with pytest.raises(ValueError, match="direction has 3 entries"):
        tl.find_counterexample(tl.AveragingClassifier(), tl.StripTester([1, 0, 0]), max_tries=3)


@pytest.mark.parametrize("options", [{"ratio": 0}, {"max_tries": 0}, {"time_limit": -1}])
def test_bad_parameters_are_named(options):
    with pytest.raises(ValueError, match=next(iter(options))):
        tl.find_counterexample(tl.AveragingClassifier(), tl.MomentTester(), **options)


@pytest.mark.parametrize(("degree", "pile"), [(4, 1 / 2), (6, 1 / 3), (8, 1 / 3)])
def test_the_hidden_pile_has_gaussian_moments_and_small_opt(degree, pile):
    X, y = hidden_pile(50_000, 0, degree=degree, share=0.6, balanced=True)
    assert tl.MomentTester(degree).test(X).statistic < 0.02
    assert np.mean(y * X[:, 0] < 0) == pytest.approx(0.6 * pile, abs=1e-3)
    assert least_error(X, y) < 0.03 / np.pi


def test_the_hidden_tilt_has_unit_variance_and_small_opt():
    X, y = hidden_tilt(50_000, 0, rotation=0, balanced=True)
    np.testing.assert_allclose(np.cov(X.T), np.eye(2), atol=0.02)
    assert np.mean(y * X[:, 0] < 0) == pytest.approx(4 / 9, abs=0.01)
    assert least_error(X, y) == pytest.approx(1 / 18, abs=0.005)
