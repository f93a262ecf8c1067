import cvxpy
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tlcore.problems.marginals import MARGINALS
from tlcore.testers import hypercontractivity
from tlcore.testers.hypercontractivity import certify_moments

METHODS = ["spectral", "sos"]


@settings(derandomize=True, deadline=None, max_examples=25)
@given(
    st.integers(0, 2**32),
    st.integers(1, 4),
    st.integers(1, 60),
    st.sampled_from(list(MARGINALS)),
    st.sampled_from([1e-40, 1.0, 1e40]),
)
def test_bounds_hold_in_every_direction_tried(seed, d, n, marginal, scale):
    rng = np.random.default_rng(seed)
    X = scale * (MARGINALS[marginal](n, d, rng) @ rng.normal(size=(d, d)) + rng.normal(size=d))
    directions = rng.normal(size=(d, 2000))
    squares = (X @ (directions / np.linalg.norm(directions, axis=0))) ** 2
    spectral, sos = (certify_moments(X, method) for method in METHODS)
    assert (squares**2).mean(axis=0).max() <= sos.largest_fourth <= spectral.largest_fourth
    assert sos.least_second <= squares.mean(axis=0).min()
    assert sos.largest_second >= squares.mean(axis=0).max()


def test_sum_of_squares_is_exact_in_the_plane():
    X = MARGINALS["uniform"](200, 2, np.random.default_rng(0)) @ [[1, 0.3], [0, 2]]
    angles = np.linspace(0, np.pi, 5000)
    truth = ((X @ [np.cos(angles), np.sin(angles)]) ** 4).mean(axis=0).max()
    assert certify_moments(X, "sos").largest_fourth == pytest.approx(truth, rel=1e-4)


def test_closed_forms_on_the_cube():
    cube = 2 * np.indices((2,) * 5, dtype=np.int8).reshape(5, -1).T - 1
    assert certify_moments(cube, "sos").largest_fourth == pytest.approx(3 - 2 / 5, rel=1e-4)
    assert certify_moments(cube).largest_fourth == pytest.approx(3)


def test_a_solver_that_lies_cannot_lower_the_bound(monkeypatch):
    X = MARGINALS["laplace"](500, 3, np.random.default_rng(0))
    monkeypatch.setattr(hypercontractivity, "_propose_matrix", lambda form, d: 0 * form)
    assert certify_moments(X, "sos").largest_fourth >= (X**4).mean(axis=0).max()


def test_a_solver_that_fails_leaves_the_spectral_bound(monkeypatch):
    def fail(*_, **__):
        raise cvxpy.SolverError

    X = MARGINALS["laplace"](500, 3, np.random.default_rng(0))
    monkeypatch.setattr(cvxpy.Problem, "solve", fail)
    attained, spectral = (X**4).mean(axis=0).max(), certify_moments(X).largest_fourth
    assert attained <= certify_moments(X, "sos").largest_fourth <= spectral


@pytest.mark.parametrize("method", METHODS)
def test_extreme_scales(method):
    assert 0 <= certify_moments(np.zeros((5, 2)), method).largest_fourth < 1e-200
    assert certify_moments(1e200 * np.eye(2), method).largest_fourth == np.inf


@pytest.mark.parametrize(
    ("X", "method", "message"),
    [
        (np.eye(17), "sos", "up to 16 columns"),
        (np.eye(120), "spectral", "the limit is"),
        (np.eye(2), "exact", "method must be"),
        ([[1, np.nan]], "spectral", "Column 1"),
    ],
)
def test_bad_input(X, method, message):
    with pytest.raises(ValueError, match=message):
        certify_moments(X, method)
