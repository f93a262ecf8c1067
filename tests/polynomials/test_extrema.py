import numpy as np
import pytest
from numpy.polynomial import Polynomial

from tlcore.polynomials.extrema import largest_value


@pytest.mark.parametrize("degree", [0, 1, 2, 3, 4, 8])
def test_bound_is_just_above_the_value_at_the_best_critical_point(degree):
    rng = np.random.default_rng(degree)
    polynomials = rng.standard_normal((200, degree + 1)) * 10.0 ** rng.integers(-2, 2, (200, 1))
    low, high = np.sort(rng.choice([-np.inf, -2, -0.3, 0, 0.5, 40, np.inf], (2, 200)), axis=0)
    for row, a, b, bound in zip(polynomials, low, high, largest_value(polynomials, low, high)):
        if a == b and np.isinf(a):
            assert bound == -np.inf
            continue
        p = Polynomial(row)
        best = p(np.clip([-1e12, 1e12, *p.deriv().roots().real], a, b)).max()
        grows = degree and ((b == np.inf and p(1e12) > 0) or (a == -np.inf and p(-1e12) > 0))
        assert bound == np.inf if grows else best <= bound <= best + 1e-6 + 1e-9 * abs(best)


def test_a_narrow_distant_bump_is_seen():
    bump = 1e-3 - Polynomial.fromroots([0, 0, 300, 300]) + Polynomial([0, 1e-3])
    assert 0.3 < largest_value(bump.coef[None], -np.inf, np.inf)[0] < 0.31


def test_an_overflowing_derivative_ends_the_search():
    assert largest_value(np.array([[0] * 11 + [-1e307, 2e307]]), 0.9, 1)[0] >= 1e307


def test_nan_and_overflow_prove_nothing():
    polynomials = np.array([[0, np.nan, -1], [0, 1e300, -1e-300], [0, 1, -1]])
    assert (largest_value(polynomials, [0, 0, np.nan], np.inf) == np.inf).all()
