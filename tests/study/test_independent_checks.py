"""The checks that chapters define for themselves."""

import ast
from pathlib import Path
from types import SimpleNamespace

import nbformat
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.stats import norm

import tlcore as tl
from tlcore import Basis, l1_regression
from tlcore.polynomials.basis import hermite
from tlcore.problems.codes import corners


def checks_of(chapter):
    """Run a chapter's imports, and its cell whose id is ``independent-check``."""
    cells = nbformat.read(Path(__file__).parents[2] / "chapters" / f"{chapter}.ipynb", 4).cells
    namespace = {"__name__": __name__}
    for cell in cells:
        for statement in ast.parse(cell.source).body if cell.cell_type == "code" else []:
            if isinstance(statement, ast.Import | ast.ImportFrom) or cell.id == "independent-check":
                exec(compile(ast.Module([statement], []), chapter, "exec"), namespace)
    return SimpleNamespace(**namespace)


cube, line, sign = map(checks_of, ["other_classes", "sandwiching_soundness", "low_degree"])


@settings(derandomize=True, deadline=None, max_examples=15)
@given(st.integers(1, 5), st.integers(0, 6), st.integers(0, 99))
def test_the_sandwich_holds_and_independent_laws_attain_its_gap(d, degree, seed):
    X, values = corners(d), np.random.default_rng(seed).choice([-1.0, 1.0], 2**d)
    sandwich = cube.cube_sandwich(lambda _: values, d, degree)
    assert (sandwich.lower(X) <= values + 1e-12).all()
    assert (sandwich.upper(X) >= values - 1e-12).all()
    parities = Basis(d, degree, "parity").features(X)[:, 1:]
    for law in (sandwich.least_law, sandwich.greatest_law):
        assert law.min() >= 0 and law.sum() == pytest.approx(1)
        np.testing.assert_allclose(law @ parities, 0, atol=1e-7)
    spread = (sandwich.greatest_law - sandwich.least_law) @ values
    assert sandwich.gap == pytest.approx(spread, abs=1e-6)


def test_parity_has_no_useful_sandwich_below_full_degree():
    gaps = [cube.cube_sandwich(lambda X: X.prod(axis=1), 4, degree).gap for degree in (3, 4)]
    assert gaps == pytest.approx([2, 0], abs=1e-7)


def test_too_many_columns_are_refused():
    with pytest.raises(ValueError, match="d must"):
        cube.cube_sandwich(np.sum, 11, 2)


@pytest.mark.parametrize(("degree", "threshold"), [(4, 0), (6, 0.7), (10, -1.3)])
def test_linear_program_agrees(degree, threshold):
    lower, upper = line.sandwich_by_lp(degree, threshold)
    gap = tl.Sandwich(degree, threshold).gap
    assert upper[0] - lower[0] == pytest.approx(gap, abs=1e-4)


def test_exact_check_passes_a_sandwich_and_fails_one_moved_by_a_hair():
    lower, upper, threshold = line.exact_pair(tl.Sandwich(12, 0.25))
    hair = threshold**100
    assert line.holds_everywhere(lower, upper, threshold)
    assert not line.holds_everywhere(lower + hair, upper, threshold)
    assert not line.holds_everywhere(lower, upper - hair, threshold)


@pytest.mark.parametrize("degree", [1, 2, 3, 9])
def test_agrees_with_regression_on_a_grid(degree):
    x = np.linspace(-9, 9, 6000)
    weights, witness = 18 * norm.pdf(x), sign.SignWitness(degree)
    features = (hermite(x, degree) * weights).T
    fit = l1_regression(features, np.sign(x) * weights)
    assert witness.distance == pytest.approx(fit.loss, abs=2e-4)
    np.testing.assert_allclose(witness(x) @ features / len(x), 0, atol=5e-3)


def test_the_largest_degree_is_solved_and_the_next_refused():
    assert 0 < sign.SignWitness(255).distance < sign.SignWitness(127).distance
    with pytest.raises(ValueError, match="degree"):
        sign.SignWitness(256)
