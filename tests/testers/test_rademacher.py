import numpy as np
import pytest

import tlcore as tl
from tlcore.testers.rademacher import RademacherTester

EXACT = tl.ExactClassifier(fit_intercept=False, max_work=5)


class Lookup:
    """The exact learner for the class of all functions of the first column, a small integer."""

    optimal_ = True

    def fit(self, X, y):
        self.votes = np.bincount(X[:, 0].astype(int), y)

    def predict(self, X):
        return np.where(self.votes[X[:, 0].astype(int)] > 0, 1, -1)


@pytest.mark.parametrize("marginal", ["gaussian", "student", "hypercube"])
def test_halfspaces_pass_on_any_marginal(marginal):
    for seed in range(5):
        X, _ = tl.Problem(2, marginal).sample(3000, seed)
        assert RademacherTester(EXACT, epsilon=0.2, random_state=seed).test(X).accepted


@pytest.mark.parametrize(("copies", "complexity"), [(1, 1), (2, 1 / 2), (4, 3 / 8)])
def test_the_statistic_matches_the_mean_of_a_random_walk(copies, complexity):
    outcome = RademacherTester(Lookup()).test(np.arange(40_000)[:, None] // copies)
    assert outcome.statistic == pytest.approx(complexity, abs=0.015)
    assert outcome.verdict == "reject"


def test_acceptance_is_sound_where_the_class_can_overfit():
    verdicts, excesses = [], []
    for values in (10, 100, 1000, 10_000):
        rng = np.random.default_rng(values)
        X = np.append(rng.integers(values, size=5000), values - 1)[:, None]
        learner = Lookup()
        learner.fit(X, np.where(rng.random(len(X)) < 0.8, 1, -1))  # the best rule is always +1
        excesses.append(0.6 * np.mean(learner.votes <= 0))
        verdicts.append(RademacherTester(Lookup(), epsilon=0.2).test(X).accepted)
    assert verdicts[0] and max(excesses) > 0.2
    assert not any(accepted and excess > 0.2 for accepted, excess in zip(verdicts, excesses))


@pytest.mark.parametrize("erm", [tl.AveragingClassifier(), tl.ExactClassifier(max_work=0.01)])
def test_a_heuristic_or_unfinished_fit_never_accepts(erm):
    outcome = RademacherTester(erm, epsilon=0.9).test(tl.Problem(8).sample(500, 0)[0])
    assert outcome.statistic < outcome.threshold and outcome.verdict == "inconclusive"


@pytest.mark.parametrize("erm", [tl.ExactTreeClassifier(2), tl.ExactDNFClassifier()])
def test_boolean_classes_pass_only_on_bits(erm):
    X = np.random.default_rng(0).standard_normal((3000, 4))
    assert RademacherTester(erm, epsilon=0.2).test(X > 0).accepted
    assert RademacherTester(erm, epsilon=0.2).test(X).verdict == "inconclusive"


def test_the_threshold_leaves_room_for_chance():
    outcome = RademacherTester(Lookup(), epsilon=0.3).test(np.arange(1000)[:, None] % 2)
    assert outcome.threshold == pytest.approx(0.3 - np.sqrt(8 * np.log(100) / 1000))


def test_bad_input():
    assert "at least 3685 rows" in RademacherTester(EXACT).test(np.eye(3)).reason
    with pytest.raises(ValueError, match="Column 1"):
        RademacherTester(EXACT).test([[0, np.nan]])
    with pytest.raises(ValueError, match="epsilon"):
        RademacherTester(EXACT, epsilon=0).test(np.eye(3))
