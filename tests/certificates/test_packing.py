import numpy as np
import pytest

from tlcore.certificates.certify import certify
from tlcore.certificates.provers.packing import prove
from tlcore.numerics.budget import Budget
from tlcore.problems.problem import Problem


def pack(X, y, **options):
    certificate = certify(X, y, **{"method": "packing", "max_work": 0.4} | options)
    assert certificate.verify(X, y)
    return certificate


@pytest.mark.parametrize(("noise", "ratio"), [("random", 1.15), ("far", 1.25), ("boundary", 2)])
def test_the_bound_is_tight_on_gaussian_rows(noise, ratio):
    X, y = Problem(d=6, noise=noise).sample(4000, random_state=0)
    assert pack(X, y, fit_intercept=False).ratio < ratio


def test_each_witness_is_larger_and_the_target_ends_the_search():
    X, y = Problem(d=5, noise="probit").sample(4000, random_state=0)
    Z, budget = X * y[:, None], Budget(max_work=100)
    options = {"intercept": False, "target": 130, "rng": np.random.default_rng(0), "n_jobs": 1}
    bounds = [witness.check(Z) for witness in prove(Z, np.eye(5)[0], budget, **options)]
    assert len(bounds) > 1 and (np.diff(bounds) > 0).all()
    assert 130 <= bounds[-1] <= 131 and budget.work < 5


def test_the_result_does_not_depend_on_the_threads():
    X, y = Problem(d=5, noise="probit").sample(4000, random_state=0)
    one, two = pack(X, y, n_jobs=1), pack(X, y, n_jobs=2)
    assert np.array_equal(one.witness.conflicts, two.witness.conflicts)


def test_opposite_duplicates_and_zero_rows_are_all_found():
    X = np.random.default_rng(0).standard_normal((30, 8))
    X, y = np.vstack([X, X, np.zeros((5, 8))]), np.repeat([0, 1, 1], [30, 30, 5])
    assert pack(X, y, fit_intercept=False).least_errors == 35


@pytest.mark.parametrize(
    "change",
    [
        lambda X: X + np.array([1e10, 0, 0]),
        lambda X: X * [1e-9, 1, 1e9],
        lambda X: X * [1e-200, 1, 1e200],
        lambda X: np.column_stack([X, np.full(len(X), 14.62), 2 * X[:, 0], 0 * X[:, 0]]),
        lambda X: np.column_stack([X, 0.1 * X[:, 0] + X[:, 1]]),
        lambda X: np.column_stack([X, np.eye(4)[np.arange(len(X)) % 4]]),
        lambda X: X.round(1),
    ],
    ids=["offset", "scales", "extreme", "collinear", "rounded-sum", "one-hot", "decimals"],
)
def test_awkward_columns_cost_little(change):
    X, y = Problem(d=3, noise="far").sample(2000, random_state=0)
    assert pack(change(X), y).least_errors >= 80
