from fractions import Fraction
from math import prod

import cvxpy as cp
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sympy import QQ
from sympy.polys.matrices import DomainMatrix

import tlcore as tl
from tlcore.polynomials import l1, rank, regression


def oracle(features, y):
    coef = cp.Variable(features.shape[1])
    return cp.Problem(cp.Minimize(cp.norm1(features @ coef - y))).solve("HIGHS") / len(y)


def exact_oracle(rows, y):
    """The least loss, after the columns are made orthogonal in rational arithmetic."""
    kept = []
    for column in np.array([[Fraction(value) for value in row] for row in rows]).T:
        for other in kept:
            column = column - other * (column @ other / (other @ other))
        if column.any():
            kept.append(column / np.abs(column).max())
    return oracle(np.array(kept, dtype=float).T, y)


def awkward_columns(kind, rng):
    x = rng.standard_normal((30, 2))
    outlier = np.eye(30, 2) * 10.0 ** rng.integers(2, 30)
    return {
        "offset": (10 * x).round() + 10.0 ** rng.integers(3, 15),
        "outliers": x + outlier,
        "clusters": x + 10.0 ** rng.integers(1, 12) * (np.arange(30) % 2)[:, None],
        "rounded multiple": x[:, :1] * [1, 0.1],
        "near multiple": x[:, :1] + x * [0, 10.0 ** rng.integers(-15, -3)],
        "ties": x.round(),
        "heavy tails": np.sort(rng.standard_cauchy((30, 2)) ** 3, axis=0),
    }[kind]


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
@pytest.mark.parametrize(
    "kind",
    ["offset", "outliers", "clusters", "rounded multiple", "near multiple", "ties", "heavy tails"],
)
def test_bounds_hold_for_the_callers_own_numbers(kind):
    rng, basis = np.random.default_rng(0), tl.Basis(2, 2, "monomial")
    for _ in range(6):
        X, y = awkward_columns(kind, rng), rng.choice([-1.0, 1.0], 30)
        features = basis.features(X)
        assert tl.l1_regression(features, y).dual_bound <= exact_oracle(features, y) + 1e-7
        unrounded = [[prod(Fraction(row[j]) for j in term) for term in basis.terms] for row in X]
        bound, best = tl.LowDegreeClassifier(2).fit(X, y).dual_bound_, exact_oracle(unrounded, y)
        assert bound <= best + 1e-7
        if kind in ("offset", "ties"):
            assert bound >= best - 1e-6


def test_a_dropped_direction_leaves_no_false_bound():
    t = 1.7e9 + np.arange(100)
    features, y = np.column_stack([t**0, t, t**2]), np.sign(np.abs(t - t.mean()) - 25)
    fit = tl.l1_regression(features, y)
    assert fit.dual_bound <= exact_oracle(features, y) < 0.7
    assert not fit.converged


@pytest.mark.parametrize("outlier", [1e3, 1e9, -1e20])
def test_one_outlier_does_not_spoil_the_polynomial(outlier):
    x = np.r_[np.linspace(-1, 1, 200), outlier]
    X, y = x[:, None], np.sign(np.abs(x) - 0.5)
    model = tl.LowDegreeClassifier(3).fit(X, y)
    best = exact_oracle([[Fraction(value) ** j for j in range(4)] for value in x], y)
    assert best - 1e-3 <= model.dual_bound_ <= best + 1e-7
    assert np.abs(model.polynomial_(X) - y).mean() == pytest.approx(best, abs=1e-3)
    assert model.l1_loss_ == pytest.approx(best, abs=1e-3)
    assert model.score(X, y) == 1


def test_one_hot_and_constant_columns_keep_the_bound_tight():
    X, y = tl.Problem(2, rate=0.2).sample(600, 0)
    table = np.column_stack([X, np.eye(3)[np.arange(600) % 3], np.full(600, 14.62)])
    model = tl.LowDegreeClassifier(3).fit(table, y)
    assert model.dual_bound_ == pytest.approx(model.l1_loss_, rel=1e-6)


@settings(derandomize=True, deadline=None, max_examples=50)
@given(st.integers(0, 10**6), st.integers(1, 80), st.integers(1, 8), st.booleans(), st.booleans())
def test_loss_and_bound_bracket_the_linear_program(seed, n, width, tied, singular):
    rng = np.random.default_rng(seed)
    features, y = rng.standard_normal((n, width)), rng.standard_cauchy(n)
    if tied:
        features, y = features.round(), np.sign(y)
    if singular:
        features = np.column_stack([features, 2 * features[:, 0], np.zeros(n)])
    best = oracle(features, y)
    fit = tl.l1_regression(features * 2.0 ** rng.integers(-30, 30, features.shape[1]), y)
    assert fit.converged
    assert fit.dual_bound - 1e-9 <= best <= fit.loss + 1e-9
    assert fit.loss - fit.dual_bound <= 1e-7 * fit.loss + 1e-9


def test_polynomial_features_and_an_early_stop():
    X, y = tl.Problem(4, noise="far").sample(600, 0)
    features = tl.Basis(4, 5).features(X)
    best, stopped = oracle(features, y), tl.l1_regression(features, y, max_iter=2)
    assert tl.l1_regression(features, y).loss == pytest.approx(best, rel=1e-7)
    assert not stopped.converged
    assert 0 < stopped.dual_bound < best < stopped.loss


def test_a_column_with_a_huge_offset_is_not_dropped():
    rng = np.random.default_rng(0)
    x = rng.integers(100, size=300).astype(float)
    y = x + rng.laplace(size=300)
    fit = tl.l1_regression(np.column_stack([np.ones(300), x + 1.7e9]), y)
    assert fit.rank == 2
    assert fit.loss == pytest.approx(oracle(np.column_stack([np.ones(300), x]), y), rel=1e-5)


@pytest.mark.parametrize(
    ("y", "message"), [([1, 2], "lengths differ"), ([1, np.nan, 2], "'y' holds NaN")]
)
def test_bad_targets(y, message):
    with pytest.raises(ValueError, match=message):
        tl.l1_regression(np.ones((3, 1)), y)


@pytest.mark.parametrize("degree", [1, 2, 3])
def test_degenerate_optimum_on_repeated_rows(degree):
    X, y = tl.Problem(3, "hypercube", rate=0.2, direction=[1, 1, 1]).sample(200, 0)
    features = tl.Basis(3, degree, "parity").features(X)
    fit = tl.l1_regression(features, y)
    assert fit.converged
    assert fit.dual_bound == pytest.approx(oracle(features, y), rel=1e-7)


def test_a_dependence_that_holds_only_modulo_the_prime_is_not_believed():
    features = np.array([[2.0**80, 2.0**80], [0, rank.PRIME], [0, 0]])
    fit = tl.l1_regression(features, [0, 1, 0])
    assert fit.rank == 1
    assert fit.dual_bound == 0


@pytest.mark.parametrize("seed", range(12))
def test_the_rank_of_products_against_rational_elimination(seed):
    rng, terms = np.random.default_rng(seed), tl.Basis(4, 3).terms
    x, group = rng.integers(-4, 5, 25 + 3 * seed) / 8, rng.integers(3, size=25 + 3 * seed)
    last = [x**2, 0.1 * x, rank.PRIME * (x > 0), rng.random(len(x))][seed % 4]
    X = np.column_stack([x, group == 0, group == 1, last])
    exact = [[prod(Fraction(row[j]) for j in term) for term in terms] for row in X]
    truth = DomainMatrix.from_list(exact, QQ).rank()
    assert not rank.rank_is_at_most(truth - 1, X, terms)
    assert rank.rank_is_at_most(truth, X, terms) or seed % 4 == 2


def test_the_bound_does_not_trust_the_basis_to_be_orthonormal():
    y = np.array([1.0, 1.0])  # fitted exactly, by a huge multiple of the column
    assert l1._dual_bound(np.full((2, 1), 1e-3), 0.0, y, y) == 0


def test_the_allowance_covers_the_errors_in_the_features(monkeypatch):
    monkeypatch.setattr(regression, "solve_l1", lambda *arguments: arguments[-1])
    X, basis, ones = (
        np.random.default_rng(0).normal(0.1, 0.7, (20, 1)),
        tl.Basis(1, 40),
        np.ones(20),
    )
    Z = (X - 0.1) / 0.3
    allowed = regression._solve(X, basis, Z, basis.features(Z), ones, ones)
    z = np.array([(Fraction(x) - Fraction(0.1)) / Fraction(0.3) for x in X[:, 0]])
    exact = [z**0, z]
    for j in range(1, 40):
        exact.append(
            (z * exact[j] - Fraction(np.sqrt(j)) * exact[j - 1]) / Fraction(np.sqrt(j + 1))
        )
    errors = np.vectorize(Fraction)(basis.features(Z).T) - np.array(exact)
    assert (np.linalg.norm(errors.astype(float), axis=1) <= allowed).all()


def test_underflow_does_not_round_the_bound_up():
    fit = l1.l1_regression(np.ones((3, 1)), [-5e-324, 0, 5e-324])  # the optimum is 2/3 of 5e-324
    assert fit.dual_bound == 0
