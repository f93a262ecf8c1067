import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.stats import binom

import tlcore as tl
from tlcore.problems.hard import moment_matched
from tlcore.problems.marginals import MARGINALS, contaminated

quick = settings(derandomize=True, deadline=None, max_examples=25)


@pytest.mark.parametrize("false_alarm", [0.01, 0.3])
@pytest.mark.parametrize(
    ("tester", "n"),
    [
        (tl.MomentTester(4), 40),
        (tl.MomentTester(3), 1000),
        (tl.MomentTester(3, reference=tl.Hypercube()), 100),
        (tl.SpectralTester(3), 300),
    ],
    ids=repr,
)
def test_false_alarms_stay_within_the_stated_rate(tester, n, false_alarm):
    rng, trials = np.random.default_rng(0), 300
    reference = tester.reference or tl.Gaussian()
    tester.set_params(false_alarm=false_alarm)
    alarms = sum(
        tester.test(reference.sample(n, 3, rng)).verdict == "reject" for _ in range(trials)
    )
    assert alarms <= binom.ppf(0.999, trials, false_alarm)


def test_threshold_is_the_mean_plus_one_deviation_at_one_half():
    rng, tester = np.random.default_rng(0), tl.MomentTester(2, false_alarm=0.5)
    outcomes = [tester.test(rng.standard_normal((60, 2))) for _ in range(2000)]
    squares = np.array([outcome.statistic**2 for outcome in outcomes])
    assert squares.mean() + squares.std() == pytest.approx(outcomes[0].threshold ** 2, rel=0.06)


def test_moment_witness_attains_the_statistic_which_ignores_rotation():
    rng = np.random.default_rng(0)
    X, rotation = MARGINALS["laplace"](5000, 3, rng), np.linalg.qr(rng.standard_normal((3, 3)))[0]
    outcome = tl.MomentTester(4).test(X)
    assert outcome.verdict == "reject"
    assert outcome.witness(X).mean() == pytest.approx(outcome.statistic)
    assert tl.MomentTester(4).test(X @ rotation).statistic == pytest.approx(outcome.statistic)


def test_gaussian_reference_with_mean_and_covariance():
    mean, covariance = [1e6, -3], [[4, 1.9], [1.9, 1]]
    X = np.random.default_rng(0).multivariate_normal(mean, covariance, 5000)
    assert tl.MomentTester(reference=tl.Gaussian(mean, covariance)).test(X).accepted
    assert not tl.MomentTester(reference=tl.Gaussian(mean, np.diag([4, 1]))).test(X).accepted


def test_the_spectral_verdict_turns_at_the_bound():
    X = np.random.default_rng(0).standard_normal((50_000, 3))
    for variance, verdict in [(1.9, "accept"), (2.1, "reject")]:
        outcome = tl.SpectralTester(1).test(X * [1, 1, variance**0.5])
        assert outcome.verdict == verdict
        assert outcome.statistic == pytest.approx(variance, rel=0.02)


@quick
@given(st.integers(0, 1000), st.sampled_from(list(MARGINALS)), st.sampled_from([0, 1e9]))
def test_sandwich_bound_is_below_the_exact_optimum(seed, marginal, offset):
    X, y = tl.Problem(2, marginal, rate=0.45).sample(600, seed)
    order, reference = np.argsort(y), tl.Gaussian([offset, 0])
    X, y = X[order] + [offset, 0], y[order]
    opt = tl.ExactClassifier().fit(X, y).errors_ / len(X)
    for tester in (tl.MomentTester, tl.SpectralTester):
        assert tester(4, reference=reference).test(X, y).lower_bound <= opt


def test_removed_share_is_within_the_root_that_the_argument_gives():
    for distance in (2.5, 3, 3.5, 4):
        X = contaminated(0.1, distance)(20_000, 2, np.random.default_rng(0))
        removed = tl.SpectralFilter(2).fit(X).removed_
        assert removed < 0.5 and removed + np.log(1 - removed) / 2 <= 0.1


@pytest.mark.parametrize("tester", [tl.MomentTester(6), tl.SpectralTester(3)], ids=repr)
def test_sandwich_bound_is_positive_on_noise_and_zero_on_the_hard_instance(tester):
    X, y = tl.Problem(2, rate=0.45).sample(20_000, 0)
    assert 0 < tester.test(X, y).lower_bound <= np.mean(y != np.sign(X[:, 0]))
    # A halfspace is perfect here, yet no polynomial fits: the whole allowance is needed.
    X, y = tl.Problem(2, moment_matched(6, blur=1e-6), rate=0).sample(20_000, 0)
    assert tl.LowDegreeClassifier(6).fit(X, y).l1_loss_ / 2 > 0.25
    assert tester.test(X, y).lower_bound == 0


@quick
@given(st.integers(0, 1000), st.floats(0, 0.2), st.floats(2, 1000), st.integers(1, 3))
def test_filtered_rows_pass_and_few_are_removed(seed, share, distance, degree):
    X = contaminated(share, distance)(4000, 3, np.random.default_rng(seed))
    sieve = tl.SpectralFilter(degree, random_state=seed).fit(X)
    keep = sieve.keep(X)
    assert 1 - keep.mean() == pytest.approx(sieve.removed_)
    assert sieve.removed_ <= 2 * share + 0.02
    assert tl.SpectralTester(degree).test(X[keep]).accepted


def test_filter_copes_with_overflow_and_with_no_honest_rows():
    X = np.random.default_rng(0).standard_normal((3000, 2))
    X[0], X[1:200] = 1e300, 3
    assert not tl.SpectralFilter().fit(X).keep(X)[:200].any()
    assert tl.SpectralFilter().fit(X + 1e9).removed_ == 1
