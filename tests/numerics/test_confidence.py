"""Population bounds are tested by their coverage, exactly where that can be summed."""

import numpy as np
import pytest
from scipy.stats import binom, binomtest

import tlcore as tl
from tlcore.numerics.confidence import rate_lower_bound, rate_upper_bound, vc_upper_bound


def rare_enough(misses, failure):
    return binomtest(sum(misses), len(misses), failure, alternative="greater").pvalue > 0.001


@pytest.mark.parametrize("n", [1, 7, 200])
@pytest.mark.parametrize("failure", [0.2, 0.01, 1e-20])
def test_rate_bounds_miss_no_more_often_than_stated(n, failure):
    counts, rates = np.arange(n + 1), np.linspace(0, 1, 2001)[:, None]
    chances = binom.pmf(counts, n, rates)
    above = rates > [rate_upper_bound(k, n, failure) for k in counts]
    below = rates < [rate_lower_bound(k, n, failure) for k in counts]
    for missed in (above, below):
        worst = (chances * missed).sum(axis=1).max()
        assert worst <= failure * (1 + 1e-9)
        assert worst > failure / 2 or failure < 0.01  # and they are not loose


@pytest.mark.parametrize(("dimension", "n"), [(30, 30), (200, 600), (1000, 20_000)])
def test_the_vc_bound_covers_a_class_that_memorises(dimension, n):
    # All labellings of `dimension` points, fitted to coin tosses: the true error is 1/2.
    counts = np.random.default_rng(0).multinomial(n, [0.5 / dimension] * 2 * dimension, 200)
    errors = counts.reshape(200, -1, 2).min(axis=2).sum(axis=1)
    assert rare_enough([vc_upper_bound(e, n, dimension, 0.01) < 0.5 for e in errors], 0.01)
    assert all(rate_upper_bound(e, n, 0.01) < 0.5 for e in errors[:5])  # so the VC term is needed


class Rejects:
    def test(self, X, y, model):
        return tl.Outcome("reject")


def test_the_recipe_covers_a_fallback_that_overfits():
    class Worst(tl.AveragingClassifier):
        def fit(self, X, y):
            raise ArithmeticError

    recipe = tl.TesterLearner(Worst(), Rejects(), tl.AveragingClassifier(), confidence=0.9)
    with pytest.warns(Warning, match="Falling back"):
        for seed in range(20):
            model = recipe.fit(*tl.Problem(300, rate=0.5).sample(600, seed))
            assert model.error_ < 0.35 and model.population_error_bound_ >= 0.5


def test_the_recipes_bounds_hold_together_at_the_stated_confidence():
    problem, misses, widths = tl.Problem(2, rate=0.2), [], []
    options = {"ratio": 1, "confidence": 0.7, "fit_intercept": False, "max_work": 1, "n_jobs": 1}
    for seed in range(100):
        model = tl.TesterLearner(tl.AveragingClassifier(), fallback=False, **options)
        w = model.fit(*problem.sample(200, seed)).coef_[0]
        error = 0.2 + 0.6 * np.arccos(w[0] / np.linalg.norm(w)) / np.pi
        misses.append((model.population_lower_bound_ > 0.2, model.population_error_bound_ < error))
        widths.append(model.population_excess_bound_)
    assert all(rare_enough(side, 0.1) for side in np.transpose(misses).tolist())
    assert np.median(widths) < 0.2


def test_the_slack_of_repetition_covers_its_choice():
    misses, regrets = [], []
    for seed in range(100):
        X, y = tl.Problem(3, rate=0.3).sample(260, seed)
        model = tl.RepeatedClassifier(tl.AveragingClassifier(), failure=0.1, holdout=0.8).fit(X, y)
        errors = [
            0.3 + 0.4 * np.arccos(w[0] / np.linalg.norm(w)) / np.pi
            for w in (getattr(m, "coef_", [[0, 1]])[0] for m in [model.model_, *model.models_])
        ]
        regrets.append(errors[0] - min(errors))
        misses.append(regrets[-1] > model.slack_)
    assert rare_enough(misses, 0.05) and model.slack_ < 0.25
    assert np.mean(np.array(regrets) > 0) > 0.15 and np.mean(regrets) < 0.02
