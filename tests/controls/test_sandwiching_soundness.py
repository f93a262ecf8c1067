import pytest

from tlcore.polynomials import sandwich
from tlcore.testers import moment, sandwich_bound

CHAPTER = "sandwiching_soundness"


@pytest.mark.control(CHAPTER, "sandwich-exists")
def test_the_gap_polynomial_is_shrunk(patch):
    def narrower(x, threshold, touching):
        lower, upper = sandwich.sandwich_pair(x, threshold, touching)
        return lower, upper - (upper - lower) / 100

    patch.chapter["sandwich_pair"] = narrower


@pytest.mark.control(CHAPTER, "sandwich-coefficients")
def test_the_nodes_are_too_close(patch):
    nodes = sandwich.eigvalsh_tridiagonal
    patch.setattr(sandwich, "eigvalsh_tridiagonal", lambda middle, side: nodes(middle, side / 2))


@pytest.mark.control(CHAPTER, "sandwich-rate", "sandwich-duality", "soundness-chain")
def test_the_largest_gap_is_halved(patch):
    gap = sandwich.largest_gap
    for module in (sandwich, sandwich_bound):
        patch.setattr(module, "largest_gap", lambda degree: gap(degree) / 2)


@pytest.mark.control(CHAPTER, "soundness-chain")
def test_the_moment_tester_always_accepts(patch):
    patch.setattr(moment, "deviation_threshold", lambda *_: 1e300)


@pytest.mark.control(CHAPTER, "low-degree-testable")
def test_the_floor_is_always_zero(patch):
    patch.setattr(moment, "sandwich_lower_bound", lambda *_: 0.0)
