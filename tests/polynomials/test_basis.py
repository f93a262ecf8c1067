from functools import reduce
from itertools import product
from math import factorial

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from joblib import parallel_config
from scipy.special import eval_hermitenorm, roots_hermitenorm

import tlcore as tl
from tlcore.polynomials.moments import Moments

FAMILIES = ["hermite", "parity", "monomial"]
quick = settings(derandomize=True, deadline=None, max_examples=40)


def gauss_grid(d, points):
    nodes, weights = roots_hermitenorm(points)
    grid_weights = reduce(np.multiply.outer, [weights / weights.sum()] * d).ravel()
    return np.array(list(product(nodes, repeat=d))), grid_weights


@quick
@given(st.integers(1, 4), st.integers(0, 6), st.sampled_from(FAMILIES))
def test_features_match_their_definition(d, degree, family):
    def factor(x, power):
        return (
            x**power
            if family == "monomial"
            else eval_hermitenorm(power, x) / factorial(power) ** 0.5
        )

    X, basis = np.random.default_rng(d).standard_normal((7, d)), tl.Basis(d, degree, family)
    expected = [
        np.prod([factor(X[:, i], term.count(i)) for i in range(d)], axis=0) for term in basis.terms
    ]
    np.testing.assert_allclose(basis.features(X), np.transpose(expected), atol=1e-10)


@pytest.mark.parametrize(
    "call",
    [
        lambda: tl.Basis(1000, 4).terms,
        lambda: tl.Basis(3, 220).terms,
        lambda: tl.Basis(1000, 4, "parity").describe(1, []),
        lambda: tl.Basis(1000, 4).features(np.zeros((1, 1000))),
        lambda: tl.Basis(100, 3).features(np.zeros((10_000, 100))),
        lambda: Moments(tl.Basis(1000, 4)),
    ],
)
def test_a_huge_basis_is_refused_before_it_is_allocated(call):
    with pytest.raises(ValueError, match="the limit is"):
        call()


def test_bases_are_orthonormal():
    X, weights = gauss_grid(3, 5)
    gram = Moments(tl.Basis(3, 8)).add(X, weights).gram
    np.testing.assert_allclose(gram, np.eye(35), atol=1e-12)
    corners = np.array(list(product([-1, 1], repeat=5)))
    np.testing.assert_allclose(Moments.of(corners, tl.Basis(5, 6, "parity")).gram, np.eye(26))


@quick
@given(st.integers(1, 4), st.integers(0, 9), st.sampled_from(FAMILIES), st.integers(0, 50))
def test_merged_moments_equal_plain_means(d, degree, family, cut):
    X, basis = np.random.default_rng(cut).standard_normal((50, d)), tl.Basis(d, degree, family)
    merged = Moments.of(X[:cut], basis) + Moments.of(X[cut:], basis)
    assert merged.count == 50
    np.testing.assert_allclose(merged.means, basis.features(X).mean(axis=0), atol=1e-9)


def test_high_degree_moments_keep_their_digits():
    X, weights = gauss_grid(1, 60)
    np.testing.assert_allclose(Moments(tl.Basis(1, 100)).add(X, weights).means[1:], 0, atol=1e-10)


def test_moments_do_not_depend_on_the_number_of_workers():
    X, basis = np.random.default_rng(0).standard_normal((150_000, 2)), tl.Basis(2, 4)
    with parallel_config(n_jobs=2):
        parallel = Moments.of(X, basis).means
    assert np.array_equal(parallel, Moments.of(X, basis).means)


@pytest.mark.parametrize(("d", "degree"), [(1, 4), (1, 12), (2, 3), (3, 4)])
def test_gaussian_leverage_against_a_product_grid(d, degree):
    X, weights = gauss_grid(d, 2 * degree + 1)
    basis, gaussian = tl.Basis(d, degree), tl.Gaussian()
    leverage = (basis.features(X) ** 2).sum(axis=1)
    np.testing.assert_allclose(gaussian.leverage(basis, X), leverage)
    variance = weights @ (leverage - basis.size) ** 2
    assert gaussian.leverage_variance(basis) == pytest.approx(variance)
