import numpy as np
import pytest
from scipy.stats import binomtest
from sklearn.base import BaseEstimator
from sklearn.utils.estimator_checks import check_estimator

import tlcore as tl
from tlcore.frameworks.repetition import RepeatedClassifier, repeats_needed


class CoinToss(BaseEstimator):
    """Perfect or perfectly wrong, by its seed alone."""

    def __init__(self, random_state=0):
        self.random_state = random_state

    def fit(self, X, y):
        self.rows_, self.sign_ = X[:, 0], np.random.default_rng(self.random_state).choice([-1, 1])

    def predict(self, X):
        return self.sign_ * np.sign(X[:, 0])


X, y = tl.Problem(2, rate=0).sample(300, 0)


def test_repeats_by_hand():
    assert [repeats_needed(f) for f in (0.5, 0.25, 0.2, 2**-28)] == [2, 3, 4, 29]
    assert repeats_needed(2e-6, learner_failure=0.01) == 3


def test_it_fails_only_when_all_independent_runs_fail():
    models = [RepeatedClassifier(CoinToss(), failure=0.25, random_state=s) for s in range(200)]
    failures = sum(model.fit(X, y).score(X, y) == 0 for model in models)
    assert binomtest(failures, 200, 1 / 8).pvalue > 0.001


def test_runs_share_no_rows_and_leave_the_holdout():
    seen = np.concatenate([run.rows_ for run in RepeatedClassifier(CoinToss()).fit(X, y).models_])
    assert len(seen) == len(set(seen)) == 240


def test_bad_input():
    with pytest.raises(ValueError, match="8 runs need a row each"):
        RepeatedClassifier(CoinToss()).fit([[0], [1]], [0, 1])
    with pytest.raises(ValueError, match="failure"):
        RepeatedClassifier(CoinToss(), failure=0).fit(X, y)


def test_estimator_contract():
    check_estimator(RepeatedClassifier(tl.AveragingClassifier(), failure=0.25), on_skip=None)
