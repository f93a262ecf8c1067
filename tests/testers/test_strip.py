import numpy as np
import pytest
from scipy.stats import binom, ortho_group

import tlcore as tl
from tlcore.problems.hard import hidden_tilt, moment_matched
from tlcore.problems.marginals import MARGINALS
from tlcore.testers.partition import Strips
from tlcore.testers.strip_checks import check_merged, check_moments, check_radial

TILTS = [{}, {"spike": 5, "thinness": 1e-4, "balanced": True}]


def normal(n, d, seed=0):
    return np.random.default_rng(seed).standard_normal((n, d))


@pytest.mark.parametrize("full_columns", [2, 10])
def test_false_alarms_stay_within_the_stated_rate(full_columns):
    tester = tl.StripTester([1, 2, 3], width=0.4, full_columns=full_columns, false_alarm=0.1)
    alarms = sum(not tester.test(normal(200, 3, seed)) for seed in range(200))
    assert alarms <= binom.ppf(0.999, 200, 0.1)


@pytest.mark.parametrize("check", [lambda *given: check_moments(*given, degree=2), check_radial])
def test_threshold_is_the_mean_plus_one_deviation_at_one_half(check):
    samples = (normal(1000, 6, seed) for seed in range(1000))
    strips = (Strips(X, np.eye(6)[0], np.zeros(1), radial=True) for X in samples)
    outcomes = [check(each, slice(None), 0.5) for each in strips]
    squares = np.array([outcome.statistic**2 for outcome in outcomes])
    assert squares.mean() + squares.std() == pytest.approx(outcomes[0].threshold ** 2, rel=0.04)


@pytest.mark.parametrize("tested", [slice(None), slice(1, -1)])
def test_merged_strips_hold_their_own_false_alarm_rate(tested):
    def check(X):
        return check_merged(X, Strips(X, [1, 2, 3], np.array([-1.0, 1])), tested, 0.1)

    assert sum(not check(normal(100, 3, seed)) for seed in range(300)) <= binom.ppf(0.999, 300, 0.1)


@pytest.mark.parametrize("rate", [0, 0.1])
def test_thirty_gaussian_columns_pass_along_a_fitted_direction(rate):
    X, y = tl.Problem(30, rate=rate).sample(20_000, 0)
    assert tl.StripTester().test(X, model=tl.SigmoidClassifier().fit(X, y)).accepted


@pytest.mark.parametrize("d", [2, 10, 30])
@pytest.mark.parametrize("tilt", TILTS)
def test_the_default_rejects_a_tilt_that_degree_two_accepts(tilt, d):
    plane, y = hidden_tilt(80_000, 0, rotation=0, **tilt)
    rotation = ortho_group.rvs(d, random_state=0)
    X = np.hstack([plane, normal(len(y), d - 2, 1)]) @ rotation
    model = tl.SigmoidClassifier().fit(X, y)
    assert model.score(X, y) < 0.6
    assert tl.StripTester().test(X, model=model).verdict == "reject"
    assert tl.StripTester(rotation[0]).test(X).verdict == "reject"
    if tilt:
        assert tl.StripTester(rotation[0], degree=2).test(X).accepted


@pytest.mark.parametrize(
    ("n", "d", "spike", "scale"),
    [
        (5000, 5, 3.2, 0.75),
        (100_000, 11, 3.2, 1),
        (16_000, 30, 4, 1),
        (16_000, 30, 3.2, 0.7),
        (32_000, 41, 3.2, 1),
        (65_000, 60, 2.2, 1),
    ],
)
def test_a_tilt_cannot_hide_among_other_columns(n, d, spike, scale):
    """The other columns shrink on the spikes, which gives ``|z|^2 z z^T`` its Gaussian mean."""
    plane, _ = hidden_tilt(n, 0, spike=spike, rotation=0, balanced=True)
    others, on_spikes, share = normal(n, d - 2, 1), d + 1 - spike**2, spike**-2
    if on_spikes > 0:
        mean = (d - 2 - share * on_spikes) / (1 - share)
        variance = (d + 1) * mean - mean**2
        elsewhere = np.random.default_rng(2).gamma(mean**2 / variance, variance / mean, n)
        squares = np.where(np.abs(plane[:, 1]) > 1, on_spikes, elsewhere)
        others *= np.sqrt(squares / np.square(others).sum(axis=1))[:, None]
    outcome = tl.StripTester(np.eye(d)[0]).test(np.hstack([plane * [1, scale], others]))
    assert outcome.verdict == "reject"
    assert "merged strips" in outcome.reason


def test_the_search_for_heavy_directions_keeps_the_false_alarm_rate(monkeypatch):
    """It would always find some on the rows that are then tested."""
    monkeypatch.setattr("tlcore.testers.strip_checks.MERGED_COLUMNS", 2)
    samples = (normal(600, 40, seed) for seed in range(100))
    strips = Strips(normal(600, 40), np.eye(40)[0], np.zeros(1))
    alarms = sum(not check_merged(X, strips, slice(None), 0.2) for X in samples)
    assert alarms <= binom.ppf(0.999, 100, 0.2)


@pytest.mark.parametrize("d", [2, 30])
def test_a_pile_thinner_than_a_strip_is_rejected(d):
    X = normal(100_000, d)
    X[np.abs(X[:, 0]) < 0.02, 0] *= 1e-3
    assert tl.StripTester(np.eye(d)[0], refine=False).test(X).accepted
    assert "count" in tl.StripTester(np.eye(d)[0]).test(X).reason
    assert not tl.StripTester(np.eye(d)[0]).test(X)


def test_moments_are_checked_in_the_inner_strips():
    X = normal(40_000, 3)
    X[np.abs(X[:, 0]) < 0.01, 1] *= 3
    outcome = tl.StripTester([1, 0, 0]).test(X)
    assert outcome.verdict == "reject"
    assert "moments" in outcome.reason


def test_strips_reject_what_moments_accept():
    X = moment_matched(4, blur=0.01)(20_000, 3, np.random.default_rng(0))
    assert tl.MomentTester(4).test(X).accepted
    assert tl.StripTester([1, 0, 0]).test(X).verdict == "reject"


def test_only_tail_bins_see_the_tails():
    X = normal(20_000, 2)
    X[np.abs(X[:, 0]) > 1.7, 1] *= 100
    assert tl.StripTester([1, 0], tails=False).test(X).accepted
    assert not tl.StripTester([1, 0]).test(X).accepted


def test_one_column_few_rows_and_overflow():
    assert tl.StripTester([1]).test(normal(2000, 1)).accepted
    assert "needs at least" in tl.StripTester([1, 0]).test(normal(50, 2)).reason
    assert not tl.StripTester([1, 0]).test(1e200 * normal(2000, 2), np.arange(2000) % 2)


@pytest.mark.parametrize("marginal", MARGINALS)
@pytest.mark.parametrize("angle", [0.003, 0.1, 1.4])
def test_wedge_bound_covers_every_tilt(marginal, angle):
    X, turn = MARGINALS[marginal](2000, 3, np.random.default_rng(0)), np.linspace(0, 2 * np.pi)
    tilted = [1 + 0 * turn, np.tan(angle) * np.cos(turn), np.tan(angle) * np.sin(turn)]
    worst = np.mean(X[:, :1] * (X @ tilted) <= 0, axis=0).max()
    assert worst <= Strips(X, np.eye(3)[0], np.linspace(-2, 2, 81)).wedge_bound(angle) + 1e-12


def test_wedge_bound_holds_when_squares_underflow():
    X = np.tile([2e-160, 1e-163], (10, 1))  # a slope of 2000 reaches every row
    assert Strips(X, [1, 0], np.array([-1e-160, 1e-160])).wedge_bound(np.arctan(1e4)) == 1
