"""Each step of the checker's argument, against direct evaluation."""

from fractions import Fraction

import numpy as np
import pytest
from numpy.polynomial import Polynomial

from tlcore.certificates.checkers.strip_witness import (
    DRIFT,
    cut_strips,
    interval_bound,
    is_invertible,
    overshoot,
    thresholds,
)
from tlcore.polynomials.forms import forms_for


@pytest.mark.parametrize("degree", [4, 6, 8])
@pytest.mark.parametrize("D", [2, 3, 6])
def test_gram_matrices_equal_the_sum_over_rows_on_the_sphere(D, degree):
    rng, forms = np.random.default_rng(D), forms_for(D, degree)
    strips, polynomials = rng.standard_normal((3, 20, D - 1)), rng.standard_normal((3, degree + 1))
    matrix = forms.flatten(polynomials, np.array([forms.moments(x) for x in strips]))
    matrix += forms.vanishing @ rng.standard_normal(forms.vanishing.shape[1])
    matrix += forms.null_part(rng.standard_normal(forms.side**2))
    for u in rng.standard_normal((5, D - 1)):
        u /= np.linalg.norm(u)
        w = np.append(1, u)
        f = w[forms.factors].prod(axis=0) * forms.weights
        direct = sum(Polynomial(q)(x @ u).sum() for q, x in zip(polynomials, strips))
        assert f @ f == pytest.approx(2 ** (degree / 2))
        assert f @ matrix.reshape(len(f), -1) @ f == pytest.approx(direct, rel=1e-11)


@pytest.mark.parametrize("degree", [4, 8])
def test_overshoot_bounds_the_value_at_critical_points(degree):
    rng, radius = np.random.default_rng(0), 3.0
    polynomials = rng.standard_normal((300, degree + 1)) / 2.0 ** np.arange(degree + 1)
    steps = np.append(rng.uniform(-4, 4, 295), [-np.inf, -radius, 0, radius, np.inf])
    for q, step, bound in zip(polynomials, steps, overshoot(polynomials, steps, radius)):
        points = np.append(Polynomial(q).deriv().roots().real, [-radius, step, radius])
        points = points.clip(-radius, radius)
        largest = (Polynomial(q)(points) - (points < step)).max()
        assert largest <= bound <= largest + 1e-3


def test_rows_below_their_threshold_are_errors_throughout_the_interval():
    heights = np.array([-3, -2 * DRIFT, -DRIFT, 0, DRIFT, 2 * DRIFT, 0.5])
    for low, high in [(0, 0.1), (0.3, 0.4), (1, 2), (3, np.pi), (0, np.pi)]:
        ends = [np.inf if low == 0 else 1 / np.tan(low), -np.inf if high > 3 else 1 / np.tan(high)]
        s = thresholds(heights, np.array(ends))
        t, s = heights[s > -np.inf], s[s > -np.inf].clip(max=10)
        for angle in np.linspace(low, high, 50):
            drift = DRIFT * max(abs(np.cos(angle)), np.sin(angle))
            assert (t * np.cos(angle) + s * np.sin(angle) + drift <= 0).all()


@pytest.mark.parametrize(("offset", "all_kept"), [(0, True), (1e6, True), (1e14, False)])
def test_kept_rows_are_close_to_a_multiple_of_their_exact_value(offset, all_kept):
    rng = np.random.default_rng(0)
    Z = np.column_stack([rng.standard_normal((60, 2)) + np.array([offset, 0]), np.ones(60)])
    basis = np.array([[1, 0, 0], [0, 1, 0], [-offset, 0, 1]]) @ rng.standard_normal((3, 3))
    levels = np.array([-1, -0.1, -1e-3, 1e-3, 0.1, 1])
    exact = np.vectorize(Fraction)
    kept = 0
    for z in Z[:, None]:
        row = (exact(z) @ exact(basis))[0].astype(float)
        for height, points in zip(*cut_strips(z, basis, levels, False)):
            for x in points:
                kept += 1
                assert height / row[0] > 0
                assert x @ x <= 2
                assert np.abs(row[1:] * height / row[0] - x).sum() <= DRIFT
    assert (kept == len(Z)) == all_kept


def test_interval_bound_is_tight_on_a_circle():
    """With a step above the circle, 1 - s^4 / 4 sums to 5/8 of the rows for every direction."""
    angles = np.arange(80) * np.pi / 40
    points = np.sqrt(2) * np.column_stack([np.cos(angles), np.sin(angles)])
    forms, polynomial = forms_for(3, 4), np.array([[1, 0, 0, 0, -0.25]])
    moments = forms.moments(points)[None]
    goal = -30 / 4 * np.eye(6).ravel() - forms.flatten(polynomial - np.eye(1, 5), moments)
    multipliers = np.linalg.lstsq(forms.vanishing.toarray(), goal)[0]
    proof = polynomial, multipliers, np.zeros(0)
    assert 49.99 < interval_bound(forms, np.array([80]), moments, np.array([2.0]), proof) < 50
    assert interval_bound(forms, np.array([80]), moments, np.array([0.0]), proof) < 0


def test_rounding_cannot_count_a_row_twice():
    """For this constant q, floating point gives q - (q - 1) = 2."""
    forms, polynomial = forms_for(2, 4), (2.0**53 + 2) * np.eye(1, 5)
    moments = forms.moments(np.zeros((1, 1)))[None]
    proof = polynomial, np.zeros(forms.vanishing.shape[1]), np.zeros(0)
    assert interval_bound(forms, np.array([1]), moments, np.array([np.inf]), proof) <= 1


def test_only_invertible_matrices_are_proved_invertible():
    assert is_invertible(np.diag([1e-9, 1, 1e9]) @ np.triu(np.ones((3, 3))))
    rng = np.random.default_rng(0)
    for _ in range(200):
        assert not is_invertible(
            1.0 * rng.integers(-99, 99, (4, 3)) @ rng.integers(-99, 99, (3, 4))
        )
