from math import isqrt

import pytest
from scipy.spatial.distance import cdist

from tlcore.testers.outcome import Outcome


@pytest.mark.control("limits_of_testing", "tv-untestable")
def test_the_pool_is_not_squared(patch):
    def from_pool(rng, size, n, d):
        return rng.choice(rng.standard_normal((isqrt(size), d)), n)

    patch.chapter["from_pool"] = from_pool


@pytest.mark.control("limits_of_testing", "emd-exponential")
def test_distances_use_two_columns(patch):
    patch.chapter["cdist"] = lambda A, B: cdist(A[:, :2], B[:, :2])


@pytest.mark.control("limits_of_testing", "rademacher")
def test_any_correlation_is_accepted(patch):
    compare = Outcome.compare
    patch.setattr(Outcome, "compare", lambda name, found, _, **kw: compare(name, found, 2, **kw))
