import pytest

from tlcore.polynomials import regression
from tlcore.testers.outcome import Outcome


@pytest.mark.control("other_classes", "intersections", "threshold-functions", "convex-sets")
def test_least_squares_replaces_l1(patch, least_squares):
    patch.setattr(regression, "solve_l1", least_squares)


@pytest.mark.control("other_classes", "intersections", "threshold-functions", "circuits")
def test_the_moment_tester_always_accepts(patch):
    compare = Outcome.compare
    patch.setattr(Outcome, "compare", lambda name, _, limit, **kw: compare(name, 0, limit, **kw))
