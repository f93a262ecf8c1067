from itertools import product

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.optimize import linprog
from scipy.special import ndtr, roots_hermitenorm
from scipy.stats import binom
from sklearn.frozen import FrozenEstimator
from sklearn.tree import DecisionTreeClassifier

from tlcore import Gaussian, Hypercube, MomentTester, Problem
from tlcore.references.empirical import Empirical
from tlcore.shift.base import joint_error_on_sample
from tlcore.shift.covered_concepts import sandwiches
from tlcore.shift.discrepancy import DiscrepancyShiftLearner
from tlcore.shift.halfspaces import HalfspaceShiftLearner, rival_reach
from tlcore.shift.hulls import SeparableShiftLearner, in_cone
from tlcore.shift.intersections import IntersectionShiftLearner
from tlcore.shift.moments import MomentShiftLearner, TolerantShiftLearner

seeded = settings(derandomize=True, deadline=None, max_examples=25)


def tree(X):
    return np.where(X[:, 0] > 0, X[:, 1], X[:, 2])


def poisoned_corner(rng, share):
    """Training labels are wrong at one corner of 64, and test rows pile up there."""
    X, X_test = rng.choice([-1.0, 1.0], (2, 10_000, 6))
    X_test[: int(share * len(X_test))] = 1
    return X, tree(X) * np.where((X > 0).all(axis=1), -1, 1), X_test


@pytest.mark.parametrize(("joint", "n"), [(0, 50), (1e-4, 100), (0.01, 1000), (0.3, 40)])
def test_joint_error_on_sample_covers_the_binomial_tail(joint, n):
    assert binom.sf(n * joint_error_on_sample(joint, n, 0.01), n, joint) <= 0.01


def test_sandwich_norms_match_the_closed_form():
    # At degree 4, r = (1 - x^2 / 3)^2.
    found = sandwiches(Gaussian(), 4)
    assert (found.gap, found.gap_norm**2) == pytest.approx((2 / 3, 20 / 27))
    with pytest.raises(TypeError, match="Gaussian and Hypercube"):
        sandwiches(Empirical(np.eye(3)), 2)


@pytest.mark.parametrize("kind", [MomentShiftLearner, TolerantShiftLearner])
@pytest.mark.parametrize("share", [0, 0.1, 0.9])
def test_least_squares_bounds_cover_a_poisoned_corner(kind, share):
    X, y, X_test = poisoned_corner(np.random.default_rng(0), share)
    model = kind(degree=3, reference=Hypercube()).fit(X, y)
    outcome = model.test(X_test, joint_error=1 / 64, epsilon=0.25)
    wrong = model.predict(X_test) != tree(X_test)
    assert share <= wrong.mean() <= outcome.error_bound
    assert (wrong & outcome.answered).mean() <= outcome.answered_error_bound
    assert outcome.verdict == ("reject" if share else "accept")
    assert "joint error is larger" in model.test(X_test, joint_error=0).reason


def test_tolerant_learner_accepts_a_small_shift_that_ruins_the_moments():
    X, y, X_test = poisoned_corner(np.random.default_rng(1), 0.1)
    model = TolerantShiftLearner(degree=3, reference=Hypercube()).fit(X, y)
    outcome = model.test(X_test, joint_error=1 / 64, epsilon=0.35)
    assert outcome.accepted and outcome.witness.verdict == "reject"
    assert (outcome.answered == (X_test < 0).any(axis=1)).all()


def test_chow_matching_sees_a_shift_that_keeps_the_moments():
    rng = np.random.default_rng(2)
    cube = np.array(list(product([-1.0, 1.0], repeat=6)))
    in_code = (cube[:, :3].prod(axis=1) > 0) & (cube[:, 3:].prod(axis=1) > 0)
    classifier = DecisionTreeClassifier().fit(cube, tree(cube) * np.where(in_code, -1, 1))
    X, X_test = rng.choice(cube, 9000), rng.choice(cube[in_code], 3000)
    model = DiscrepancyShiftLearner(FrozenEstimator(classifier), reference=Hypercube())
    model.fit(X, tree(X))
    assert MomentTester(2, reference=Hypercube()).test(X_test).accepted
    assert model.score(X_test, tree(X_test)) == 0
    outcome = model.test(X_test, joint_error=0)
    assert outcome.verdict == "reject" and outcome.error_bound == pytest.approx(1)
    assert 0.25 < model.test(rng.choice(cube, 3000), joint_error=0).error_bound < 0.35


@seeded
@given(st.floats(-1.5, 1.5), st.floats(-0.05, 0.05), st.floats(0.001, 0.05))
def test_rival_reach_covers_a_rival_of_known_disagreement(threshold, shift, tilt):
    z, weights = roots_hermitenorm(2000)
    disagreement = np.average(abs(ndtr(threshold + shift + tilt * z) - ndtr(threshold)), 0, weights)
    most_shift, most_tilt = rival_reach(threshold, disagreement)
    assert abs(shift) <= most_shift * 1.001 and tilt <= most_tilt * 1.001


def test_rival_reach_is_tight_for_a_small_tilt():
    assert rival_reach(0, 0.001)[1] == pytest.approx(np.tan(np.pi * 0.001), rel=1e-3)


@pytest.mark.parametrize("stretch", [1, 30, 1000])
def test_halfspace_bound_covers_rows_stretched_along_the_boundary(stretch):
    problem = Problem(4, noise="boundary", rate=0.004, threshold=0.5)
    model = HalfspaceShiftLearner().fit(*problem.sample(6000, 0))
    X_test = problem.sample(3000, 1)[0] * [1, stretch, stretch, stretch]
    outcome = model.test(X_test, joint_error=0.004, epsilon=0.2)
    wrong = model.predict(X_test) != problem.clean_labels(X_test)
    assert wrong.mean() <= outcome.error_bound and not (wrong & outcome.answered).any()
    assert outcome.verdict == ("accept" if stretch == 1 else "reject")


def test_halfspace_learner_gives_no_bound_off_the_gaussian():
    problem = Problem(3, "bimodal", rate=0)
    model = HalfspaceShiftLearner().fit(*problem.sample(3000, 0))
    outcome = model.test(problem.sample(500, 1)[0], joint_error=0)
    assert outcome.error_bound == 1 and "training rows" in outcome.reason


@seeded
@given(st.integers(0, 10**6), st.integers(1, 4), st.integers(1, 9))
def test_in_cone_agrees_with_a_linear_program_despite_ties(seed, d, count):
    rng = np.random.default_rng(seed)
    generators, queries = rng.integers(-1, 3, (count, d)) * 1.0, rng.integers(-2, 3, (6, d)) * 1.0
    expected = [
        q.any() and linprog(np.zeros(count), A_eq=generators.T, b_eq=q).success for q in queries
    ]
    assert in_cone(generators, queries).tolist() == expected


@pytest.mark.parametrize("size, step", [(1, 1e-15), (1e15, 1)])
def test_a_column_that_training_never_varied_leaves_rows_in_doubt(size, step):
    rng = np.random.default_rng(0)
    X = np.column_stack([rng.standard_normal(300), np.zeros(300)])
    X_test = np.column_stack([size * rng.uniform(1, 2, 50), np.full(50, step)])
    # A steep enough slope in the second column fits the training rows and relabels every test row.
    for learner in (SeparableShiftLearner(), IntersectionShiftLearner(faces=1)):
        assert learner.fit(X, X[:, 0] > 0).test(X_test, joint_error=0).error_bound == 1


def test_a_gap_that_is_narrow_beside_the_range_stays_in_doubt():
    far = 1e12 * np.linspace(1, 2, 100)
    X = np.concatenate([-far, np.zeros(10), np.ones(10), far])[:, None]
    outcome = SeparableShiftLearner().fit(X, X[:, 0] > 0).test([[0.5], [1e12]], joint_error=0)
    assert outcome.answered.tolist() == [False, True]


@pytest.mark.parametrize("derived", [False, True])
def test_in_cone_finds_interior_rows_that_are_dependent_up_to_rounding(derived):
    rng = np.random.default_rng(0)
    generators = np.column_stack([rng.integers(-20, 21, (2000, 2)) / 10, np.ones(2000)])
    queries = np.column_stack([rng.integers(-5, 6, (300, 2)) / 10, np.ones(300)])
    if derived:
        generators, queries = (np.c_[A, A[:, 0] + A[:, 1]] for A in (generators, queries))
    assert in_cone(generators, queries).mean() > 0.99


def test_separable_region_ignores_offsets_and_scales():
    X, X_test = np.random.default_rng(3).exponential(size=(2, 300, 2))
    plain, moved = (
        SeparableShiftLearner()
        .fit(X * scale + offset, X[:, 0] > X[:, 1])
        .test(3 * X_test * scale + offset, joint_error=0)
        for scale, offset in [(1, 0), ([1e3, 1e-9], [1.7e9, 0])]
    )
    assert (plain.answered == moved.answered).all() and 0 < plain.error_bound < 0.1


@pytest.mark.parametrize("faces", [2, 3])
def test_intersection_bound_covers_a_pile_on_a_face(faces):
    rng = np.random.default_rng(faces)
    normals = np.eye(faces, 4) + 0.3
    X, X_test = rng.standard_normal((6000, 4)), rng.standard_normal((400, 4))
    model = IntersectionShiftLearner(faces).fit(X, (X @ normals.T > 0).all(axis=1))
    assert model.test(X_test, joint_error=0).accepted
    assert model.test(X_test, joint_error=0.01).verdict == "inconclusive"
    X_test -= np.outer(X_test @ normals[0], normals[0]) / (normals[0] @ normals[0]) * (1 - 1e-6)
    outcome = model.test(X_test, joint_error=0)
    wrong = model.predict(X_test) != (X_test @ normals.T > 0).all(axis=1)
    assert outcome.verdict == "reject" and wrong.mean() > 0.1
    assert not (wrong & outcome.answered).any()
