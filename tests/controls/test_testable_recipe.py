import numpy as np
import pytest

import tlcore as tl
from tlcore.frameworks import evidence, repetition


@pytest.mark.control("testable_recipe", "silent-failure")
def test_averaging_whitens_the_columns(patch):
    def whitened(self, X, signs):
        return np.linalg.solve(X.T @ X, signs @ X), 0.0

    patch.setattr(tl.AveragingClassifier, "_fit_halfspace", whitened)


@pytest.mark.control("testable_recipe", "noise-free-equivalence")
def test_the_held_out_check_sees_no_error(patch):
    patch.setattr(evidence, "rate_upper_bound", lambda count, n, failure: 0.0)


@pytest.mark.control("testable_recipe", "recipe")
def test_the_tester_states_a_bound_without_proof(patch):
    def unproved(self, X, y, needed, model=None):
        return tl.Outcome("accept", lower_bound=min(needed / len(X), 1), origin_only=True)

    patch.setattr(tl.CertificateTester, "prove", unproved)


@pytest.mark.control("testable_recipe", "tester-equivalence")
def test_the_guarantee_is_announced_without_proof(patch):
    patch.setattr(evidence.Evidence, "needed", lambda self, candidate: 0)


@pytest.mark.control("testable_recipe", "boosting")
def test_the_first_run_is_always_kept(patch):
    patch.setattr(repetition, "scores", lambda model, X: np.ones(len(X)))
