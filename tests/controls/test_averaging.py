import pytest

from tlcore.problems import problem


@pytest.mark.control("averaging", "signal-term")
def test_labels_come_from_a_tilted_halfspace(patch):
    sign = problem.sign
    patch.setattr(problem, "sign", lambda t: sign(t[::-1]))
