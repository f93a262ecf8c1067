import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tlcore import Basis
from tlcore.problems.codes import corners
from tlcore.study.checks.cube_sandwich import cube_sandwich


@settings(derandomize=True, deadline=None, max_examples=15)
@given(st.integers(1, 5), st.integers(0, 6), st.integers(0, 99))
def test_the_sandwich_holds_and_independent_laws_attain_its_gap(d, degree, seed):
    X, values = corners(d), np.random.default_rng(seed).choice([-1.0, 1.0], 2**d)
    sandwich = cube_sandwich(lambda _: values, d, degree)
    assert (sandwich.lower(X) <= values + 1e-12).all()
    assert (sandwich.upper(X) >= values - 1e-12).all()
    parities = Basis(d, degree, "parity").features(X)[:, 1:]
    for law in (sandwich.least_law, sandwich.greatest_law):
        assert law.min() >= 0 and law.sum() == pytest.approx(1)
        np.testing.assert_allclose(law @ parities, 0, atol=1e-7)
    spread = (sandwich.greatest_law - sandwich.least_law) @ values
    assert sandwich.gap == pytest.approx(spread, abs=1e-6)


def test_parity_has_no_useful_sandwich_below_full_degree():
    gaps = [cube_sandwich(lambda X: X.prod(axis=1), 4, degree).gap for degree in (3, 4)]
    assert gaps == pytest.approx([2, 0], abs=1e-7)


def test_too_many_columns_are_refused():
    with pytest.raises(ValueError, match="d must"):
        cube_sandwich(np.sum, 11, 2)
