"""Exact learners beyond halfspaces, each against a list of all the labellings in its class."""

from fractions import Fraction
from itertools import combinations, product

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.utils.estimator_checks import check_estimator

from tlcore.learners.exact import ExactPolynomialClassifier
from tlcore.learners.exact_boolean import ExactDNFClassifier, ExactTreeClassifier
from tlcore.learners.exact_convex import ExactIntersectionClassifier
from tlcore.problems.codes import corners

quick = settings(derandomize=True, deadline=None, max_examples=20)
seeds = st.integers(0, 10**6)


def labels(n, rng):
    return rng.permutation(np.arange(n) < rng.integers(n // 3, 2 * n // 3))


def as_set(mask):
    return frozenset(np.flatnonzero(mask))


def check(model, X, y, positive_sets):
    least = min(len(as_set(y) ^ chosen) for chosen in positive_sets)
    assert model.fit(X, y).errors_ == least == np.count_nonzero(model.predict(X) != y)
    assert model.optimal_ and model.lower_bound_ == least / len(y)


@quick
@given(seeds, st.sampled_from([1, 2, 3, None]))
def test_intersections_on_a_grid_with_ties(seed, halfspaces):
    rng = np.random.default_rng(seed)
    X = rng.integers(4, size=(12, 2))
    normals = product(range(-6, 7), repeat=2)  # enough to cut a 4 by 4 grid in every way
    cuts = {as_set(X @ w >= t) for w in normals for t in [*(X @ w), 99]}
    sets = cuts
    for _ in range((halfspaces or 6) - 1):
        sets = {a & b for a in sets for b in cuts}
    check(ExactIntersectionClassifier(halfspaces), X + np.array([1e9, 0]), labels(12, rng), sets)


def test_an_unfinished_search_keeps_a_true_lower_bound():
    rng = np.random.default_rng(0)
    X, y = rng.standard_normal((30, 2)), labels(30, rng)
    full, cut = (ExactIntersectionClassifier(max_nodes=m).fit(X, y) for m in (10**5, 40))
    assert full.optimal_ and not cut.optimal_
    assert 0 < cut.lower_bound_ <= full.lower_bound_ <= cut.errors_ / 30


@quick
@given(seeds, st.integers(1, 3))
def test_polynomial_thresholds_on_a_line_change_sign_at_most_degree_times(seed, degree):
    every = map(np.array, product([False, True], repeat=9))
    sets = [as_set(mask) for mask in every if np.diff(mask).sum() <= degree]
    X, y = 1e9 + np.arange(9)[:, None], labels(9, np.random.default_rng(seed))
    check(ExactPolynomialClassifier(degree, max_work=1), X, y, sets)


def awkward_line(seed, n):
    """Clusters whose spacing and distance apart differ by many orders, with ties."""
    rng = np.random.default_rng(seed)
    centres = rng.choice([0, 1e4, -1e9, 1.7e15], 2)[rng.integers(2, size=n)]
    x = centres + rng.choice([1e-7, 0.1, 1]) * rng.integers(8, size=n)
    return rng.choice([1e-200, 1, 1e200]) * x, labels(n, rng)


def least_on_a_line(x, y, allowed):
    values, place = np.unique(x, return_inverse=True)
    every = map(np.array, product([False, True], repeat=len(values)))
    return min(np.count_nonzero(mask[place] != y) for mask in every if allowed(mask))


def check_bounds(model, X, y, least):
    model.fit(X, y)
    assert model.lower_bound_ <= least / len(y)
    assert max(least, np.count_nonzero(model.predict(X) != y)) <= model.errors_
    assert model.optimal_ == (model.lower_bound_ == model.errors_ / len(y))


@settings(quick, max_examples=60)
@given(seeds, st.integers(1, 3))
def test_bounds_hold_on_clusters_far_apart(seed, degree):
    x, y = awkward_line(seed, 9)
    least = least_on_a_line(x, y, lambda mask: np.diff(mask).sum() <= degree)
    check_bounds(model := ExactPolynomialClassifier(degree, max_work=1), x[:, None], y, least)
    assert model.lower_bound_ == least / 9
    least = least_on_a_line(x, y, lambda mask: np.diff(np.r_[False, mask, False]).sum() <= 2)
    check_bounds(ExactIntersectionClassifier(2, max_nodes=300), x[:, None], y, least)


def in_hull(point, others):
    """In rationals: a point of a hull in the plane lies on a segment or inside a triangle."""

    def turn(a, b):
        return (a[0] - point[0]) * (b[1] - point[1]) - (a[1] - point[1]) * (b[0] - point[0])

    segments = product(others, repeat=2)
    turns = ([turn(a, b), turn(b, c), turn(c, a)] for a, b, c in combinations(others, 3))
    return any(turn(a, b) == 0 and a <= point <= b for a, b in segments) or any(
        min(sides) > 0 or max(sides) < 0 for sides in turns
    )


@settings(quick, max_examples=40)
@given(seeds)
def test_convex_sets_in_the_plane_against_rationals(seed):
    x, y = awkward_line(seed, 8)
    X = np.column_stack([x, 0.1 * np.random.default_rng(seed).integers(4, size=8)])
    points = [tuple(map(Fraction, row)) for row in X]
    least = min(
        sum(in_hull(point, kept) != label for point, label in zip(points, y))
        for size in range(y.sum() + 1)
        for kept in combinations([point for point, label in zip(points, y) if label], size)
    )
    check_bounds(ExactIntersectionClassifier(None, max_nodes=300), X, y, least)


@pytest.mark.parametrize("far", [1e4, 1e9, 1e13])
def test_a_far_cluster_is_split_by_an_intersection(far):
    X = np.r_[np.arange(20), far + np.arange(10)][:, None]
    model = ExactIntersectionClassifier().fit(X, np.arange(30) >= 25)
    assert (model.errors_, model.optimal_) == (0, True)


def test_rounded_monomials_prove_nothing():
    X = np.array([0, 1, 2, 3, 4, 1e9, 1e9 + 1, 1e9 + 2])[:, None]
    check_bounds(ExactPolynomialClassifier(), X, np.arange(8) == 6, 0)


@pytest.mark.parametrize("model", [ExactTreeClassifier(1), ExactDNFClassifier(1, 1)])
def test_boolean_learners_on_other_columns(model):
    model.fit([[0], [1], [2], [100], [100]], [0, 1, 1, 1, 0])  # a cut at 1/2 errs once
    assert (model.errors_, model.lower_bound_, model.optimal_) == (2, 1 / 5, False)
    for pair in ([1 + 2.0**-52, 1 + 2.0**-51], [0, 5e-324], [-1e308, 1e308]):
        assert model.fit(np.array(pair)[:, None], [0, 1]).errors_ == 0


def boolean_sample(seed):
    rng = np.random.default_rng(seed)
    return np.vstack([corners(3), rng.choice([-1, 1], (12, 3))]), labels(20, rng)


@quick
@given(seeds, st.integers(1, 3))
def test_trees(seed, depth):
    X, y = boolean_sample(seed)
    sets, sides = {frozenset(), frozenset(range(20))}, [as_set(column > 0) for column in X.T]
    for _ in range(depth):
        sets = {(a & side) | (b - side) for a in sets for b in sets for side in sides}
    check(ExactTreeClassifier(depth), X, y, sets)


@quick
@given(seeds, st.integers(1, 3), st.integers(1, 3))
def test_dnfs(seed, terms, width):
    X, y = boolean_sample(seed)
    patterns = [w for w in product([-1, 0, 1], repeat=3) if np.count_nonzero(w) <= width]
    conjunctions, sets = {as_set(X @ w == np.count_nonzero(w)) for w in patterns}, {frozenset()}
    for _ in range(terms):
        sets |= {a | b for a in sets for b in conjunctions}
    check(ExactDNFClassifier(terms, width), (X > 0).astype(np.int8), y, sets)


@pytest.mark.parametrize(
    ("model", "shape"),
    [
        (ExactTreeClassifier(6), (10, 50)),
        (ExactDNFClassifier(5, 3), (10, 10)),
        (ExactPolynomialClassifier(3), (10, 20)),
        (ExactIntersectionClassifier(), (10_001, 2)),
    ],
)
def test_large_instances_are_refused(model, shape):
    with pytest.raises(ValueError, match=r"limit|must lie"):
        model.fit(np.random.default_rng(0).random(shape), np.arange(shape[0]) % 2)


@pytest.mark.parametrize(
    "model",
    [
        ExactTreeClassifier(2),
        ExactDNFClassifier(),
        ExactPolynomialClassifier(max_work=0.01),
        ExactIntersectionClassifier(max_nodes=100),
    ],
)
def test_scikit_learn_contract(model):
    check_estimator(model, on_skip=None)
