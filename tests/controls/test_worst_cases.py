from dataclasses import replace

import numpy as np
import pytest

import tlcore as tl
from tlcore.worst_cases import pairs
from tlcore.worst_cases.halfspace_proof import Pair


@pytest.mark.control("worst_cases", "worst-case-sharp", condition="every gradient is small")
def test_the_distributions_are_for_another_loss(patch):
    patch.setattr(Pair, "kernel", lambda self, t: np.ones_like(t))


@pytest.mark.control("worst_cases", "price-of-testing")
def test_every_row_has_the_same_weight_in_the_gradient(patch):
    patch.setattr(Pair, "kernel", lambda self, t: np.ones_like(t))


@pytest.mark.control("worst_cases", "least-strip-degree")
def test_strips_stop_at_second_moments(patch):
    pair = pairs._pair
    patch.setattr(pairs, "_pair", lambda *given: replace(pair(*given), degree=2))


@pytest.mark.control("worst_cases", "counterexample-search")
def test_the_lower_bound_is_the_learners_error(patch):
    test = tl.StripTester.test

    def trusting(self, X, y=None, model=None):
        error = 0 if y is None else 1 - model.score(X, y)
        return replace(test(self, X, model=model), lower_bound=error)

    patch.setattr(tl.StripTester, "test", trusting)
