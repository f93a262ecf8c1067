from fractions import Fraction

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tlcore.numerics.arithmetic import (
    PRIME,
    _primes,
    accurate_product,
    residues,
    rows_are_dependent,
)

exact = np.vectorize(Fraction, otypes=[object])


def rational_rank(A):
    rows, rank = list(exact(A)), 0
    while rows := [row for row in rows if row.any()]:
        pivot = rows.pop()
        column = np.flatnonzero(pivot)[0]
        rows, rank = [row - pivot * row[column] / pivot[column] for row in rows], rank + 1
    return rank


@settings(derandomize=True, deadline=None, max_examples=300)
@given(st.integers(0, 2**32), st.sampled_from([1, 0.1, 3**20, 1e-310, 1e290]))
def test_dependence_agrees_with_rational_elimination(seed, unit):
    rng = np.random.default_rng(seed)
    k, inner, width = rng.integers(1, 7, 3)
    A = rng.integers(-2, 3, (k, inner)) @ rng.integers(-2, 3, (inner, width)) * float(unit)
    A *= 2.0 ** rng.integers(-20, 20, width)
    assert rows_are_dependent(A) == (rational_rank(A) < k)


@pytest.mark.parametrize("count", [1, 2, 3, 6])
def test_a_determinant_that_the_first_primes_divide_is_not_taken_for_zero(count):
    A = np.diag(np.array(_primes()[:count], dtype=float)) + np.eye(count, k=1)
    assert not rows_are_dependent(A)


def test_the_moduli_are_distinct_primes_of_the_stated_size():
    primes = np.array(_primes())
    assert primes[0] == PRIME and (np.diff(primes) < 0).all() and primes[-1] > 2**25
    assert (primes[:, None] % np.arange(2, 2**13 + 1)).all()


def test_residues_keep_ratios_across_the_subnormal_boundary():
    A = np.array([[5e-324, -3e-310, 2.0**-1022, 0.1, -1e300, 0.0]])
    found = [int(r) for r in residues(A, np.arange(1), PRIME)[0]]
    multiples = [int(Fraction(x) / Fraction(5e-324)) for x in A[0]]
    assert found[0] != 0
    assert all((r - found[0] * m) % PRIME == 0 for r, m in zip(found, multiples))


@pytest.mark.parametrize("scale", [1, 1e-160, 1e140])
def test_the_accurate_product_is_within_its_bound_under_cancellation(scale):
    rng = np.random.default_rng(0)
    Z = rng.standard_normal((50, 4)) * scale
    Z[:, 3] = 0.1 * Z[:, 0] + 0.7 * Z[:, 1]
    T = np.column_stack([[0.1, 0.7, 0, -1], rng.standard_normal(4)]) * scale
    product, error = accurate_product(Z, T)
    assert (abs(exact(Z) @ exact(T) - exact(product)) <= exact(error)).all()
    assert error[:, 0].max() < 1e-28 * scale**2 + 1e-300
