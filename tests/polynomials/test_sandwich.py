import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.special import ndtr

import tlcore as tl
from tlcore.polynomials.basis import hermite
from tlcore.polynomials.sandwich import christoffel, largest_gap


@settings(derandomize=True, deadline=None, max_examples=60)
@given(st.integers(0, 120), st.floats(-5, 5))
def test_sandwich_encloses_the_step_and_its_gaussian_mass(degree, threshold):
    sandwich, x = tl.Sandwich(degree, threshold), np.linspace(-8, 8, 401)
    assert (sandwich.lower(x) <= (x > threshold) + 1e-8).all()
    assert (sandwich.upper(x) >= (x >= threshold) - 1e-8).all()
    lower, upper = sandwich.coefficients()
    assert upper[0] - lower[0] == pytest.approx(sandwich.gap, abs=1e-8)
    assert lower[0] - 1e-8 <= ndtr(-threshold) <= upper[0] + 1e-8
    assert sandwich.gap <= largest_gap(degree) * (1 + 1e-12)


def test_the_largest_gap_is_attained():
    assert [largest_gap(k) for k in (2, 4, 8)] == pytest.approx([1, 2 / 3, 8 / 15])


def test_degree_two_is_cantelli():
    assert tl.Sandwich(2, 3).gap == pytest.approx(1 / 10)


@pytest.mark.parametrize("m", [1, 2, 7, 30])
def test_the_derivative_behind_the_largest_gap(m):
    t, step = np.linspace(-3, 3, 13), 1e-6
    numeric = (1 / christoffel(t + step, m) - 1 / christoffel(t - step, m)) / (2 * step)
    closed = 2 * t * (hermite(t, m)[m - 1 :: -2] ** 2).sum(axis=0)
    np.testing.assert_allclose(numeric, closed, rtol=1e-6, atol=1e-6)
