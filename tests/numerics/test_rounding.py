from fractions import Fraction

import numpy as np
import pytest

from tlcore.numerics.rounding import round_down, round_up


@pytest.mark.parametrize("scale", [1e-170, 1, 1e100])
def test_a_rounded_product_is_enclosed(scale):
    for a, b in scale * np.random.default_rng(0).standard_t(2, (50, 2, 30)):
        exact = sum(Fraction(x) * Fraction(y) for x, y in zip(a, b))
        size = np.abs(a) @ np.abs(b)
        assert round_down(a @ b, size, 30) <= exact <= round_up(a @ b, size, 30)
