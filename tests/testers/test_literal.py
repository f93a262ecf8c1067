from itertools import product

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.stats import norm

from tlcore import Hypercube
from tlcore.problems.codes import LinearCode, corners
from tlcore.references.empirical import Empirical
from tlcore.testers.moment import LiteralMomentTester


@settings(derandomize=True, deadline=None, max_examples=15)
@given(st.integers(1, 3), st.integers(1, 5), st.integers(0, 99))
def test_matches_a_loop_over_monomials(d, degree, seed):
    X = np.random.default_rng(seed).standard_normal((100, d))
    moments = np.array([norm.moment(power) for power in range(degree + 1)])
    expected = max(
        abs((X**powers).prod(axis=1).mean() - moments[list(powers)].prod())
        for powers in product(range(degree + 1), repeat=d)
        if sum(powers) <= degree
    )
    outcome = LiteralMomentTester(degree).test(X)
    assert outcome.statistic == pytest.approx(expected)
    assert outcome.accepted == (expected <= d**-degree)


def test_a_code_passes_up_to_its_independence():
    X = np.tile(LinearCode.even_parity(4).words(), (10, 1))
    for reference in (Hypercube(), Empirical(corners(4))):
        assert LiteralMomentTester(3, reference=reference).test(X).accepted
        outcome = LiteralMomentTester(4, reference=reference).test(X)
        assert outcome.verdict == "reject"
        np.testing.assert_allclose(outcome.witness(corners(4)), corners(4).prod(axis=1))


def test_bad_input_never_passes():
    X = np.random.default_rng(0).standard_normal((100, 2))
    assert LiteralMomentTester(4).test(1e200 * X).verdict == "inconclusive"
    assert LiteralMomentTester(4).test(X[:5]).verdict == "inconclusive"
    with pytest.raises(ValueError, match="degree"):
        LiteralMomentTester(0).test(X)
    with pytest.raises(ValueError, match="limit"):
        LiteralMomentTester(20).test(np.ones((5, 50)))
