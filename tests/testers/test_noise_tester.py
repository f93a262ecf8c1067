from types import SimpleNamespace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import tlcore as tl
from tlcore.polynomials.basis import hermite
from tlcore.problems.marginals import MARGINALS
from tlcore.problems.noise import NOISES, sign
from tlcore.testers.noise import MAX_DEGREE, NoiseTester
from tlcore.testers.wedges import THRESHOLDS, sandwich_table


def halfspace(*normal):
    return SimpleNamespace(coef_=np.array(normal))


def exact_opt(X, y):
    model = tl.ExactClassifier(fit_intercept=False, max_work=10).fit(X, y)
    assert model.optimal_
    return model.lower_bound_


@pytest.mark.parametrize("degree", [2, 6, MAX_DEGREE])
def test_the_table_holds_sandwiches_up_to_the_rounding_allowance(degree):
    x = np.linspace(-30, 30, 2001)
    lower, upper = sandwich_table(degree)
    features = hermite(x, degree)
    rounding = 1e-11 * np.abs(features).sum(axis=0)
    assert (lower @ features <= (x > THRESHOLDS[:, None]) + rounding).all()
    assert (upper @ features >= (x >= THRESHOLDS[:, None]) - rounding).all()


@pytest.mark.parametrize(("noise", "rate"), [("random", 0.06), ("massart", 0.02)])
def test_benign_noise_is_accepted_with_epsilon_well_below_the_error(noise, rate):
    for seed in range(10):
        X, y = tl.Problem(4, noise=noise, rate=rate).sample(50_000, seed)
        assert NoiseTester(epsilon=rate / 4).test(X, y, tl.SigmoidClassifier().fit(X, y)).accepted


@settings(derandomize=True, deadline=None, max_examples=60)
@given(
    st.integers(0, 2**32),
    st.sampled_from([(2, 30), (2, 5000), (3, 600)]),
    st.sampled_from(["gaussian"] * 5 + list(MARGINALS)),
    st.sampled_from(list(NOISES)),
    st.sampled_from([0, 0.01, 0.1, 1, 3]),
    st.sampled_from([2, 4, 6]),
    st.sampled_from(["plain", "ties", "sorted", "offset", "outlier"]),
    st.sampled_from([0, 0.01, 0.5]),
)
def test_the_statistic_bounds_the_excess_over_exact_opt(
    seed, shape, marginal, noise, tilt, degree, kind, epsilon
):
    d, n = shape
    X, y = tl.Problem(d, marginal, noise, 0.04).sample(n, seed)
    X = X.round(1) if kind == "ties" else X + 3 * (kind == "offset")
    X[0] *= 1e9 if kind == "outlier" else 1
    X, y = (X[np.argsort(y)], np.sort(y)) if kind == "sorted" else (X, y)
    w = np.array([np.cos(tilt), np.sin(tilt), 0][:d])
    outcome, opt = NoiseTester(degree, epsilon=epsilon).test(X, y, halfspace(*w)), exact_opt(X, y)
    assert outcome.lower_bound <= opt
    assert outcome.statistic >= np.mean(y * (X @ w) <= 0) - opt


@pytest.mark.parametrize("marginal", ["gaussian", "uniform", "laplace"])
def test_each_bound_holds_for_wedges_counted_directly(marginal):
    rng = np.random.default_rng(0)
    X, y = tl.Problem(3, marginal, "massart", 0.1).sample(10_000, rng)
    wedges = NoiseTester(epsilon=0).test(X, y, halfspace(1, 0, 0)).witness
    wrong = sign(X[:, 0]) != y
    for j, angle in enumerate(rng.uniform(wedges.angles[:-1], wedges.angles[1:])):
        u = rng.normal(size=2)
        rival = np.append(np.cos(angle), np.sin(angle) * u / np.linalg.norm(u))
        wedge = X[:, 0] * (X @ rival) < 0
        assert wedges.least_rows[j] <= wedge.mean()
        assert wedges.most_mistakes[j] >= (wedge & wrong).mean()
        assert wedges.saving_by_moments[j] >= (wedge & wrong).mean() - (wedge & ~wrong).mean()


def test_a_cluster_of_mistakes_hidden_in_a_wedge_is_rejected():
    X, y = tl.Problem(2, rate=0.02).sample(50_000, 0)
    X[:1200], y[:1200] = [0.05, -1.5], -1
    assert np.mean(y * X[:, 0] <= 0) - exact_opt(X, y) > 0.01
    assert NoiseTester().test(X, y, halfspace(1, 0)).verdict == "reject"


@pytest.mark.parametrize(("noise", "route"), [("random", "fast"), ("boundary", "fallback")])
def test_inside_a_tester_learner(noise, route):
    X, y = tl.Problem(2, noise=noise, rate=0.03).sample(100_000, 0)
    parts = tl.SigmoidClassifier(), NoiseTester()
    model = tl.TesterLearner(*parts, ratio=1, fit_intercept=False, max_work=10).fit(X, y)
    assert model.route_ == route
    assert model.error_ <= exact_opt(X, y) + 0.01


def test_a_model_with_an_intercept_is_charged_its_own_errors():
    X, y = tl.Problem(2, rate=0.02).sample(20_000, 0)
    outcome = NoiseTester().test(X, y, SimpleNamespace(coef_=[1, 0], intercept_=[0.5]))
    assert outcome.statistic >= np.mean(y * (X[:, 0] + 0.5) <= 0) - exact_opt(X, y) > 0.1
    assert outcome.origin_only and outcome.lower_bound > 0.01


def test_mistakes_next_to_the_boundary_are_set_aside_and_conceded():
    X, y = tl.Problem(2, rate=0.02).sample(20_000, 0)
    X[:20], y[:20] = [1e-6, 1e3], -1  # far enough out to ruin every moment
    assert 0.001 <= NoiseTester().test(X, y, halfspace(1, 0)).statistic < 0.005
    assert NoiseTester(epsilon=0).test(X, y, halfspace(1, 0)).statistic > 0.01


def test_degenerate_samples():
    X, y = tl.Problem(2, rate=0).sample(500, 0)
    assert NoiseTester(epsilon=0).test(X, y, halfspace(1, 0)).accepted
    assert NoiseTester().test(X, y, halfspace(-1, 0)).statistic == 1
    assert NoiseTester().test(1e200 * X, y, halfspace(1, 1)).verdict == "inconclusive"
    assert "7 rows" in NoiseTester().test(X[:2], [0, 1], halfspace(1, 1)).reason
    y[:50] *= -1
    assert 0.05 < NoiseTester().test(X[:, :1], y, halfspace(1)).lower_bound <= 0.1


@pytest.mark.parametrize(
    ("tester", "model", "message"),
    [
        (NoiseTester(), None, "fitted model"),
        (NoiseTester(5), halfspace(*np.ones(20)), "even"),
        (NoiseTester(6), halfspace(*np.ones(20)), "the limit is 500"),
        (NoiseTester(epsilon=-1), halfspace(*np.ones(20)), "epsilon"),
    ],
)
def test_bad_input(tester, model, message):
    with pytest.raises(ValueError, match=message):
        tester.test(np.ones((2, 20)), [0, 1], model)


@pytest.mark.parametrize("normal", [(2, 3, 5), (1, 4, 5), (3, 4, 7)])
@pytest.mark.parametrize("tilt", [-0.01, 0.01])
def test_rows_on_the_boundary_are_errors_however_the_unit_normal_rounds(normal, tilt):
    X = np.repeat([[1, 1, -1], [1, 0, 0], [0, -1, 0], [0, 0, 1]], 10, axis=0)
    y = X @ np.add(normal, [0, 0, tilt]) > 0  # so opt is 0, and the model ties on a quarter
    assert NoiseTester().test(X, y, halfspace(*normal)).statistic >= 0.25
