import numpy as np
import pytest
from scipy.stats import norm

from tlcore import l1_regression
from tlcore.polynomials.basis import hermite
from tlcore.study.checks.sign_witness import SignWitness


@pytest.mark.parametrize("degree", [1, 2, 3, 9])
def test_agrees_with_regression_on_a_grid(degree):
    x = np.linspace(-9, 9, 6000)
    weights, witness = 18 * norm.pdf(x), SignWitness(degree)
    features = (hermite(x, degree) * weights).T
    fit = l1_regression(features, np.sign(x) * weights)
    assert witness.distance == pytest.approx(fit.loss, abs=2e-4)
    np.testing.assert_allclose(witness(x) @ features / len(x), 0, atol=5e-3)


def test_the_largest_degree_is_solved_and_the_next_refused():
    assert 0 < SignWitness(255).distance < SignWitness(127).distance
    with pytest.raises(ValueError, match="degree"):
        SignWitness(256)
