import numpy as np
import pytest

import tlcore as tl


def halve_the_bound(patch, learner):
    assess = learner._assess

    def halved(*arguments):
        found = assess(*arguments)
        return found._replace(error_bound=found.error_bound / 2)

    patch.setattr(learner, "_assess", halved)


@pytest.mark.control("distribution_shift", "shift-halfspaces")
def test_the_halfspace_bound_is_halved(patch):
    halve_the_bound(patch, tl.HalfspaceShiftLearner)


@pytest.mark.control("distribution_shift", "shift-intersections")
def test_the_fit_is_taken_for_certain(patch):
    patch.setattr(tl.IntersectionShiftLearner, "_certain", lambda self, X: self._decide(X) != 0)


@pytest.mark.control("distribution_shift", "shift-moments")
def test_the_moment_bound_is_halved(patch):
    halve_the_bound(patch, tl.MomentShiftLearner)


@pytest.mark.control("distribution_shift", "shift-discrepancy")
def test_the_chow_bound_is_halved(patch):
    halve_the_bound(patch, tl.DiscrepancyShiftLearner)


@pytest.mark.control("distribution_shift", "shift-tolerant")
def test_the_filter_keeps_every_row(patch):
    patch.setattr(tl.SpectralFilter, "keep", lambda self, X: np.ones(len(X), dtype=bool))
