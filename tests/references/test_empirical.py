from itertools import combinations

import numpy as np
import pandas as pd
import pytest

from tlcore import Hypercube, MomentTester, SpectralFilter, SpectralTester
from tlcore.numerics.confidence import rate_lower_bound
from tlcore.problems.codes import corners
from tlcore.references.empirical import Empirical, Pooled

TESTERS = [MomentTester, SpectralTester]


def awkward(n, rng):
    """Skewed, one-hot, constant and collinear columns, and a timestamp."""
    x, group = rng.gamma(6, size=n), rng.integers(2, size=n)
    time = 1.7e9 + rng.uniform(0, 100, n)
    return np.column_stack([x, group, 1 - group, np.full(n, 14.62), 1e-9 * x, time])


def test_features_are_orthonormal_on_the_sample():
    rng = np.random.default_rng(0)
    rows = rng.exponential(size=(3000, 2)) @ [[1, 1], [0, 1e-3]]
    reference = Empirical(rows)
    basis = reference.basis(2, 4)
    H = basis.features(reference.standardise(rows)) @ reference.orthonormaliser(basis).T
    np.testing.assert_allclose(H.T @ H / len(H), np.eye(basis.size), atol=1e-8)
    np.testing.assert_allclose(H[:, 0], 1)


def test_degree_one_is_the_mahalanobis_distance_from_the_pool():
    rng = np.random.default_rng(1)
    rows, X = rng.exponential(size=(2, 500, 3))
    pool = np.vstack([rows, X])
    shift = X.mean(axis=0) - pool.mean(axis=0)
    expected = np.sqrt(shift @ np.linalg.solve(np.cov(pool.T, bias=True), shift))
    assert MomentTester(1, reference=Empirical(rows)).test(X).statistic == pytest.approx(expected)


def test_all_corners_give_the_hypercube():
    X = np.random.default_rng(2).choice([-1, 1], (400, 4), p=[0.4, 0.6])
    sampled = SpectralTester(2, reference=Empirical(np.tile(corners(4), (20, 1)))).test(X)
    exact = SpectralTester(2, reference=Hypercube()).test(X)
    assert sampled.statistic == pytest.approx(exact.statistic, rel=1e-6)


POPULATIONS = {
    "awkward": awkward,
    "lognormal": lambda n, rng: rng.lognormal(size=(n, 2)),
    "sorted Cauchy": lambda n, rng: np.sort(rng.standard_cauchy((n, 1)), axis=0),
    "rare value": lambda n, rng: np.column_stack([rng.random(n), rng.random(n) < 1e-3]),
}


@pytest.mark.parametrize("tester", TESTERS)
@pytest.mark.parametrize("population", POPULATIONS)
def test_false_alarms_stay_within_the_rate(tester, population):
    rng, draw, alarms = np.random.default_rng(3), POPULATIONS[population], 0
    for _ in range(60):
        test = tester(2, reference=Empirical(draw(600, rng)), false_alarm=0.05).test
        alarms += test(draw(1500, rng)).verdict == "reject"
    assert rate_lower_bound(alarms, 60, 0.05) <= 0.05


def test_the_threshold_against_every_division_of_the_pool(monkeypatch):
    monkeypatch.setattr("tlcore.references.empirical.ROWS_PER_POLYNOMIAL", 1)
    rows = np.random.default_rng(0).exponential(size=(11, 1))
    squares = []
    for chosen in map(list, combinations(range(11), 4)):
        reference = Empirical(np.delete(rows, chosen, axis=0))
        squares.append(MomentTester(2, reference=reference).test(rows[chosen]).statistic ** 2)
    threshold = Pooled(reference, rows[chosen], reference.basis(1, 2)).deviation_threshold(0.5)
    assert threshold**2 == pytest.approx(np.mean(squares) + np.std(squares), rel=1e-4)


@pytest.mark.parametrize("tester", TESTERS)
@pytest.mark.parametrize("wild", [1, 1e12])
def test_a_change_of_scale_is_rejected_under_heavy_tails(tester, wild):
    rows, X = np.random.default_rng(4).lognormal(size=(2, 3000, 2))
    X[0] *= wild
    assert tester(2, reference=Empirical(rows)).test(1.5 * X).verdict == "reject"


@pytest.mark.parametrize("tester", TESTERS)
@pytest.mark.parametrize("column", [1, 3, 4])
def test_rows_off_a_vanishing_polynomial_are_rejected(tester, column):
    rng = np.random.default_rng(4)
    test, X = tester(2, reference=Empirical(awkward(4000, rng))).test, awkward(2000, rng)
    assert test(X).accepted
    X[:60, column] += 0.5 * (X[:, column].std() + (column == 3))
    assert test(X).verdict == "reject"


@pytest.mark.parametrize("tester", TESTERS)
def test_a_curved_constraint_is_enforced(tester):
    angles = np.random.default_rng(5).uniform(0, 2 * np.pi, 4000)
    circle = np.column_stack([np.cos(angles), np.sin(angles)])
    test = tester(2, reference=Empirical(circle[:2000])).test
    assert test(circle[2000:]).accepted
    assert test(1.001 * circle[2000:]).verdict == "reject"


def test_the_filter_removes_foreign_rows_and_the_rest_pass():
    rng = np.random.default_rng(6)
    reference, X = Empirical(awkward(10_000, rng)), awkward(5000, rng)
    X[:300, [0, 4]] = [17, 17e-9]
    X[300:310, 1] = 0.5
    keep = SpectralFilter(2, reference=reference).fit(X).keep(X)
    assert not keep[:310].any() and keep[310:].mean() > 0.97
    assert SpectralTester(2, reference=reference).test(X[keep]).accepted


def test_units_do_not_matter():
    rows, X = np.random.default_rng(7).exponential(size=(2, 1000, 2))
    statistics = [
        MomentTester(3, reference=Empirical(rows * scale + shift)).test(X * scale + shift).statistic
        for scale, shift in [(1, 0), ([1e-200, 1e200], 0), (1, [1e9, 0])]
    ]
    np.testing.assert_allclose(statistics, statistics[0], rtol=1e-4)


def test_bad_input_is_named():
    table = pd.DataFrame(np.random.default_rng(8).random((200, 2)), columns=["a", "b"])
    reference = Empirical(table)
    with pytest.raises(ValueError, match="needs a reference of 300 rows"):
        MomentTester(4, reference=reference).test(table)
    with pytest.raises(ValueError, match="has 2 columns, but X has 1"):
        MomentTester(1, reference=reference).test(table[["a"]])
    with pytest.raises(ValueError, match="the reference has 'a', 'b'"):
        MomentTester(1, reference=reference).test(table[["b", "a"]])
    with pytest.raises(ValueError, match="Column 'b' holds NaN"):
        Empirical(table.assign(b=np.nan))


@pytest.mark.parametrize("values", [np.arange(12.0) ** 3, np.r_[np.zeros(7), 1, 1, 5, 5, 5]])
def test_the_rank_test_against_every_division_of_the_pool(monkeypatch, values):
    monkeypatch.setattr("tlcore.references.empirical.ROWS_PER_POLYNOMIAL", 1)
    rows, chances = values[:, None], []
    for chosen in map(list, combinations(range(12), 3)):
        reference = Empirical(np.delete(rows, chosen, axis=0))
        pooled = Pooled(reference, rows[chosen], reference.basis(1, 1))
        chances.append(pooled.chance_of_large_squares())
    assert min(chances) < 0.5
    assert (np.sort(chances) >= np.arange(1, 221) / 220 - 1e-12).all()


def test_the_rank_test_ignores_the_order_of_the_rows():
    rows, X = np.random.default_rng(9).lognormal(size=(2, 300, 1)).round(1)
    reference = Empirical(rows)
    orders = 1.5 * X, np.sort(1.5 * X, axis=0)
    first, second = (Pooled(reference, each, reference.basis(1, 2)) for each in orders)
    assert first.chance_of_large_squares() == second.chance_of_large_squares() < 1


def test_a_shift_among_few_distinct_rows_is_rejected():
    rows, X = np.random.default_rng(10).random((2, 600, 4))
    assert SpectralTester(2, reference=Empirical(rows < 0.5)).test(X < 0.7).verdict == "reject"
