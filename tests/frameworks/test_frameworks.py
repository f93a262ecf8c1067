import os
import time
from itertools import combinations

import numpy as np
import pandas as pd
import pytest
from sklearn.exceptions import FitFailedWarning
from sklearn.linear_model import LogisticRegression
from sklearn.neighbors import KNeighborsClassifier
from sklearn.utils.estimator_checks import check_estimator

import tlcore as tl
from tlcore.problems.marginals import contaminated


def fit(X, y, *parts, **options):
    return tl.TesterLearner(*parts, **{"max_work": 1, "n_jobs": 1, **options}).fit(X, y)


def sample(n=2000, d=2, rate=0.1, seed=0, **options):
    return tl.Problem(d, rate=rate, direction=np.ones(d), **options).sample(n, seed)


class Says:
    def __init__(self, outcome):
        self.outcome = outcome

    def test(self, X, y, model):
        return self.outcome


class Crashes:
    def fit(self, X, y):
        raise ArithmeticError("diverged")


class FirstColumn:
    """Bare: no estimator base, fit returns nothing, and predictions are a column with zeros."""

    def fit(self, X, y):
        pass

    def predict(self, X):
        return np.sign(np.round(X[:, :1]))


REJECT = Says(tl.Outcome("reject"))


def least_errors(X, y):
    """Brute force over lines through two rows, which in general position can both be put right."""
    counts = []
    for i, j in combinations(range(len(X)), 2):
        side = np.delete(y * ((X - X[i]) @ ((X[j] - X[i])[::-1] * [1, -1])), [i, j])
        counts += [np.sum(side < 0), np.sum(side > 0)]
    return min(counts)


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("fallback", [None, False])
@pytest.mark.parametrize("learner", [None, tl.AveragingClassifier(), FirstColumn()])
def test_training_bounds_hold_against_brute_force(learner, fallback, seed):
    X, y = sample(30, rate=0.2, seed=seed, threshold=0.5)
    model, opt = fit(X, y, learner, fallback=fallback), least_errors(X, y) / 30
    assert model.error_ == pytest.approx(1 - model.score(X, y))
    assert 0 < model.lower_bound_ <= opt
    assert model.error_ - opt <= model.excess_bound_ + 1e-12
    if fallback is None:
        assert model.error_ == opt and model.excess_bound_ == 0


@pytest.mark.parametrize("stretch", [1, 30])
@pytest.mark.parametrize("seed", range(5))
def test_population_bounds_hold_against_the_closed_form(stretch, seed):
    X, y = sample(6000, d=3, seed=seed)
    units = np.array([stretch, 1, 1])
    model = fit(X * units, y, tl.AveragingClassifier(), ratio=2, fit_intercept=False)
    w = model.model_.coef_[0] * units
    error = 0.1 + 0.8 * np.arccos(w.sum() / np.linalg.norm(w) / np.sqrt(3)) / np.pi
    assert model.population_lower_bound_ <= 0.1 <= error <= model.population_error_bound_
    assert error - 0.1 <= model.population_excess_bound_
    assert model.accepted_ == (stretch == 1)
    assert model.route_ == ("fast" if stretch == 1 else "fallback")
    assert not model.guaranteed_ or error <= 0.21


def test_overfitting_is_not_accepted():
    X, y = sample(4000, d=3, rate=0.2)
    model = fit(X, y, KNeighborsClassifier(1), fallback=False, ratio=1.2, max_work=0.1)
    assert model.error_ < 0.1  # yet one neighbour errs on at least 2 * 0.2 * 0.8 of new rows
    assert model.population_error_bound_ > 0.32 and not model.accepted_


def test_a_verdict_without_a_bound_is_not_enough():
    model = fit(*sample(), tester=Says(tl.Outcome("accept")))
    assert model.assumption_passed_ and not model.accepted_
    assert model.route_ == "fallback"


def test_a_bound_for_the_origin_is_not_used_with_an_intercept():
    tester = Says(tl.Outcome("accept", lower_bound=0.06, origin_only=True))
    assert fit(*sample(), tester=tester, fallback=False).lower_bound_ == 0
    assert fit(*sample(), tester=tester, fit_intercept=False).accepted_


def test_a_bound_that_the_result_refutes_is_an_error():
    with pytest.raises(ValueError, match="lower_bound is false"):
        fit(*sample(), tester=Says(tl.Outcome("accept", lower_bound=0.3)))


def test_a_crash_falls_back():
    with pytest.warns(FitFailedWarning, match="diverged"):
        model = fit(*sample(), Crashes())
    assert model.route_ == "fallback" and model.excess_bound_ == 0 and not model.accepted_
    with pytest.raises(ArithmeticError):
        fit(*sample(), Crashes(), fallback=False)


def test_nan_predictions_count_as_a_crash():
    class Blank(FirstColumn):
        def predict(self, X):
            return np.full(len(X), np.nan)

    with pytest.warns(FitFailedWarning, match="NaN"):
        assert fit(*sample(), Blank()).route_ == "fallback"


@pytest.mark.skipif(os.name != "posix", reason="looks for the process with signal 0")
def test_an_overrunning_learner_is_killed(tmp_path):
    class Endless:
        def fit(self, X, y):
            (tmp_path / "pid").write_text(str(os.getpid()))
            time.sleep(3600)

    with pytest.warns(FitFailedWarning, match="stopped after 2 seconds"):
        model = fit(*sample(), Endless(), learner_time_limit=2, max_work=None, time_limit=60)
    assert model.route_ == "fallback" and model.excess_bound_ == 0
    with pytest.raises(ProcessLookupError):
        os.kill(int((tmp_path / "pid").read_text()), 0)


def test_the_shortcut_serves_only_without_noise():
    clean = fit(*sample(10_000, rate=0), tester=REJECT, shortcut=True)
    assert clean.accepted_ and not clean.assumption_passed_
    assert clean.population_error_bound_ <= 0.01
    assert not fit(*sample(10_000, rate=0), tester=REJECT, fallback=False).accepted_
    assert fit(*sample(), tester=REJECT, shortcut=True).route_ == "fallback"


def test_an_unfinished_fallback_says_so_and_keeps_true_bounds():
    X, y = sample(500, d=12)
    model = fit(X, y, ratio=1, max_work=0.05)
    assert "ran out of time" in model.reason_ and not (model.accepted_ or model.guaranteed_)
    assert 0 < model.lower_bound_ < model.error_ < 0.2


def test_a_fallback_of_another_kind_is_bounded_on_held_out_rows():
    model = fit(*sample(), tester=REJECT, fallback=KNeighborsClassifier(1))
    assert model.route_ == "fallback" and model.lower_bound_ == 0
    assert model.error_ < 0.1 and model.population_error_bound_ > 0.18


def test_framework_4_tolerates_a_little_contamination_and_no_more():
    def run(share, **options):
        X, y = sample(10_000, d=3, marginal=contaminated(share, 50))
        return fit(X, y, tl.AveragingClassifier(), ratio=2, epsilon=0.03, **options)

    assert run(0.02, fallback=False, max_work=0.2).error_ > 0.2
    tolerant = run(0.02, outlier_filter=tl.SpectralFilter(1))
    assert tolerant.accepted_ and tolerant.error_ < 0.13
    spoilt = run(0.1, outlier_filter=tl.SpectralFilter(1))
    assert "the filter removed" in spoilt.reason_ and spoilt.route_ == "fallback"


def test_a_filter_that_keeps_nothing_falls_back():
    X, y = sample(300)
    assert fit(X + 1e6, y, outlier_filter=tl.SpectralFilter(1)).route_ == "fallback"
    with pytest.raises(ValueError, match="fewer than two classes"):
        fit(X + 1e6, y, outlier_filter=tl.SpectralFilter(1), fallback=False)


@pytest.mark.parametrize("labels", [["no", "yes"], [False, True], [1, 2], np.uint8([0, 200])])
def test_any_two_labels_with_a_scikit_learn_learner(labels):
    X, y = sample()
    table, labels = pd.DataFrame(X, columns=["a", "b"]), np.asarray(labels)
    model = fit(table, labels[(y > 0).astype(int)], LogisticRegression())
    assert model.accepted_ and isinstance(model.model_, LogisticRegression)
    expected = labels[(fit(X, y, LogisticRegression()).predict(X) > 0).astype(int)]
    assert (model.predict(table) == expected).all()
    with pytest.raises(ValueError, match="feature names"):
        model.predict(table[["b", "a"]])


@pytest.mark.parametrize("holdout", [1e-9, 0.999])
def test_two_rows_fit_and_prove_nothing(holdout):
    model = fit([[0], [1]], [0, 1], holdout=holdout)
    assert model.error_ == 0 and not model.guaranteed_


@pytest.mark.parametrize(
    "options",
    [
        {"ratio": 0.5},
        {"epsilon": np.nan},
        {"confidence": 1},
        {"holdout": 0},
        {"time_limit": -1},
        {"learner_time_limit": 0},
        {"learner": LogisticRegression},
        {"tester": "moments"},
        {"tester": Says(True)},
        {"fallback": True},
    ],
)
def test_bad_parameters_are_named(options):
    with pytest.raises((TypeError, ValueError), match=next(iter(options))):
        fit(*sample(50), **options)


def test_estimator_contract():
    check_estimator(tl.TesterLearner(max_work=0.002, n_jobs=1), on_skip=None)
