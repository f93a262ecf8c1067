import pytest

from tlcore.learners import recentring


@pytest.mark.control("general_halfspaces", "general-sqrt-opt")
def test_recentring_returns_the_class_mean_direction(patch):
    patch.setattr(recentring, "learn_at", lambda window, *rest: (window, []))
