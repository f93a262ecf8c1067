import os
import time
from itertools import combinations

import numpy as np
import pandas as pd
import pytest
from sklearn.dummy import DummyClassifier
from sklearn.exceptions import FitFailedWarning
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import Binarizer
from sklearn.utils.estimator_checks import check_estimator
from threadpoolctl import threadpool_limits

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
    model = fit(*sample(), DummyClassifier(), REJECT, KNeighborsClassifier(1))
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


def test_a_fallback_that_claims_nothing_is_not_taken_for_optimal():
    model = fit(*sample(), tester=REJECT, fallback=DummyClassifier())
    assert model.route_ == "fast" and "does not claim to be optimal" in model.reason_


@pytest.mark.parametrize("seed", [0, 1, 42])
@pytest.mark.parametrize("generator", [np.random.default_rng, np.random.RandomState])
def test_the_holdout_is_not_the_users_shuffle(generator, seed):
    X = np.random.default_rng(9).standard_normal((5000, 2))  # opt is 0.15: labels ignore the rows
    order = generator(seed).permutation(5000)
    for y in (order >= 4250, order < 750, order.argsort() >= 4250, np.arange(5000) >= 4250):
        assert (
            fit(X, y, DummyClassifier(), REJECT, False, random_state=seed).population_error_bound_
            > 0.15
        )


def test_copied_rows_are_reported():
    rng = np.random.default_rng(0)
    X, y = rng.standard_normal((60, 40)).repeat(50, axis=0), rng.integers(2, size=60).repeat(50)
    with pytest.warns(UserWarning, match="say nothing of new rows"):
        assert "600 of the 600 held-out rows repeat" in fit(X, y).reason_
    with pytest.warns(UserWarning, match="repeat a training row"):
        tl.RepeatedClassifier(tl.AveragingClassifier()).fit(X, y)
    assert "repeat" not in fit(*sample()).reason_


@pytest.mark.filterwarnings("error")
def test_rows_that_repeat_by_chance_are_noted_without_a_warning():
    assert "repeat a training row" in fit(*sample(d=3, marginal="hypercube")).reason_


def test_no_assumption_passes_where_none_was_tested():
    X, y = sample(marginal="laplace")
    for tester in (None, tl.CertificateTester(n_jobs=1)):
        model = fit(X, y, tester=tester)
        assert model.accepted_ and model.assumption_passed_ is None
        assert model.reason_.endswith("The guarantee is proved.")
    assert fit(X, y, tester=tl.MomentTester()).assumption_passed_ is False


def test_the_reason_names_a_bound_that_was_not_checked():
    mine = Says(tl.Outcome("accept", lower_bound=0.06))
    wrapped = tl.DeadlineTester(tl.TesterLearner(tester=mine))
    for tester in (mine, wrapped):
        model = fit(*sample(), tester=tester)
        assert model.accepted_ and "not checked" in model.reason_
        assert "is proved" not in model.reason_


def test_a_printed_outcome_names_its_class_and_rounds_its_bound_down():
    outcome = tl.Outcome("accept", "fine", lower_bound=0.049999, origin_only=True)
    assert (
        str(outcome) == "accept: fine (lower bound 0.0499 for halfspaces through the origin only)"
    )
    assert "origin_only=True" in repr(outcome)


def test_the_noise_tester_works_with_defaults():
    X, y = sample(50_000, d=3, rate=0.03)
    model = tl.TesterLearner(tester=tl.NoiseTester(), n_jobs=1).fit(X, y)
    assert model.assumption_passed_ and model.accepted_
    assert 0 < model.lower_bound_ <= model.error_ < 0.035


@pytest.mark.parametrize("labels", [[0, 1], [1, 2], ["no", "yes"]])
def test_class_weights_are_in_the_callers_labels(labels):
    X, y = sample(rate=0.2)
    expected = fit(X, y, LogisticRegression(class_weight={1: 5}), REJECT, False).predict(X) > 0
    assert expected.mean() > 0.7
    y, weights = np.array(labels)[(y > 0).astype(int)], dict(zip(labels, [1, 5]))
    weighted = LogisticRegression(class_weight=weights)
    grid = GridSearchCV(LogisticRegression(), {"class_weight": [weights]}, cv=2)
    for learner in (weighted, make_pipeline(weighted), grid):
        assert ((fit(X, y, learner, REJECT, False).predict(X) == labels[1]) == expected).all()
    assert weighted.class_weight == dict(zip(labels, [1, 5]))
    assert np.mean(tl.RepeatedClassifier(weighted).fit(X, y).predict(X) == labels[1]) > 0.6


def test_a_model_that_has_seen_the_rows_gets_no_held_out_bound():
    class Warm:
        def fit(self, X, y):
            self.model_ = getattr(self, "model_", None) or KNeighborsClassifier(1).fit(X, y)
            return self

        def predict(self, X):
            return self.model_.predict(X)

    X, y = sample(60, d=40, rate=0.5)  # every classifier errs on half of the population
    frozen = FrozenEstimator(KNeighborsClassifier(1).fit(X, y))
    linear = FrozenEstimator(LogisticRegression(C=1e4).fit(X, y))
    for learner in (frozen, make_pipeline(frozen), Warm().fit(X, y), linear):
        for parts in [(learner, REJECT, False), (DummyClassifier(), REJECT, learner)]:
            model = fit(X, y, *parts)
            assert model.error_ == 0 and model.population_error_bound_ >= 0.5
            assert "fitted before" in model.reason_
        assert tl.RepeatedClassifier(learner, holdout=0.6).fit(X, y).slack_ == 1
    X, y = sample(20_000)
    assert fit(X, y, FrozenEstimator(LogisticRegression().fit(X, y))).accepted_
    assert "before" not in fit(X, y, LogisticRegression(warm_start=True).fit(X, y)).reason_


def test_a_warm_start_is_noticed_whatever_its_weights_are_called():
    class Warm:
        def __init__(self):
            self.w, self.grid = None, np.arange(3)

        def fit(self, X, y):
            if self.w is None:
                self.w = np.linalg.lstsq(X, y)[0]
            return self

        def predict(self, X):
            return np.sign(X @ self.w)

    X, y = sample(100, d=100, rate=0.5)
    assert fit(X, y, Warm().fit(X, y), REJECT, False).population_error_bound_ >= 0.5
    assert "before" not in fit(X, y, Warm(), REJECT, False).reason_


def test_a_learner_that_writes_over_its_input_falsifies_no_bound():
    X, y = sample(rate=0)
    learner, before = make_pipeline(Binarizer(copy=False), LogisticRegression()), X.copy()
    tester = tl.CertificateTester(max_work=0.1, n_jobs=1)
    assert fit(X, y, learner).lower_bound_ == 0
    trial = tl.soundness_trial(learner, tester, X, y)
    assert trial["lower_bound"] == trial["opt_low"] == 0 and not trial["accepted"]
    assert not tester.test(X, y, learner.fit(X.copy(), y)).accepted
    assert np.array_equal(X, before)


def test_the_models_own_attributes_are_passed_on():
    X, y = sample()
    model = fit(X, np.where(y > 0, "yes", "no"), LogisticRegression())
    assert ((X @ model.coef_[0] + model.intercept_ > 0) == (model.predict(X) == "yes")).all()
    assert ((model.predict_proba(X)[:, 1] > 0.5) == (model.predict(X) == "yes")).all()
    assert not hasattr(fit(X, y), "predict_proba") and not hasattr(tl.TesterLearner(), "coef_")
    assert not hasattr(fit(X, y, KNeighborsClassifier(), REJECT, False), "coef_")


def test_progress_reaches_the_prover(monkeypatch):
    shown, certify = [], tl.certify

    def spy(*args, **options):
        shown.append(options["progress"])
        return certify(*args, **options)

    monkeypatch.setattr("tlcore.testers.certificate.certify", spy)
    fit(*sample(), progress=False), fit(*sample())
    assert shown == [False, True]


def test_a_short_time_limit_holds_on_a_wide_table():
    fit(*sample(d=8))  # loads the compiled loops
    X, y = sample(20_000, d=255)
    started = time.process_time()
    with threadpool_limits(1):
        model = fit(X, y, max_work=None, time_limit=1)
    assert time.process_time() - started < 4 and model.error_ < 0.2


def test_estimator_contract():
    check_estimator(tl.TesterLearner(max_work=0.002, n_jobs=1), on_skip=None)
