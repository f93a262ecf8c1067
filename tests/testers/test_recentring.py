import numpy as np
import pytest

import tlcore as tl
from tlcore.learners.base import best_threshold
from tlcore.learners.recentring import find_centres
from tlcore.testers.recentring import ray_tests


@pytest.mark.parametrize("threshold", [-2, 0.3, 2])
def test_some_centre_is_near_the_boundary_on_the_rare_mean_and_on_the_chow_vector(threshold):
    problem = tl.Problem(4, rate=0, threshold=threshold, direction=[1, 2, 3, 4])
    positive, negative, chow = find_centres(*problem.sample(20_000, 0))
    for ray, distances in (positive if threshold > 0 else negative, chow):
        assert np.abs(distances * (ray @ problem.normal) - threshold).min() < 0.26


def test_recentring_improves_on_the_class_mean():
    X, y = tl.Problem(3, noise="far", rate=0.01, threshold=1).sample(30_000, 0)
    assert best_threshold(X @ X[y > 0].mean(axis=0), y)[1] / len(X) > 0.02
    assert 1 - tl.RecentringClassifier().fit(X, y).score(X, y) < 0.012


@pytest.mark.parametrize("n", [4, 50, 2000])
def test_the_tests_along_a_ray_keep_their_rate(n):
    samples = np.random.default_rng(0).standard_normal((100, n))
    assert sum(not all(ray_tests(sample, 0.1)) for sample in samples) <= 19


@pytest.mark.parametrize("side", [-1, 1])
def test_trimming_sees_far_rows_that_the_kolmogorov_distance_misses(side):
    projections = np.random.default_rng(0).standard_normal(20_000)
    projections[:100] = 8 * side
    kolmogorov, trimmed = ray_tests(projections, 0.01)
    assert kolmogorov.accepted and trimmed.verdict == "reject"


def test_the_tester_looks_along_every_ray():
    X, y = tl.Problem(2, threshold=1).sample(5000, 0)
    tests = tl.RecentringTester().test(X, model=tl.RecentringClassifier().fit(X, y)).witness
    assert sum("trimmed" in outcome.reason for _, outcome in tests) == 3
