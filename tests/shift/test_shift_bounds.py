import json
import warnings
from itertools import product
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.optimize import linprog
from scipy.special import ndtr, roots_hermitenorm
from scipy.stats import binom, norm
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LogisticRegression
from sklearn.tree import DecisionTreeClassifier

import tlcore as tl
from tlcore import Gaussian, Hypercube, MomentTester, Problem
from tlcore.numerics.confidence import rate_lower_bound
from tlcore.numerics.geometry import signed_rows
from tlcore.references.empirical import Empirical
from tlcore.shift.base import compare_scores, joint_error_on_sample
from tlcore.shift.covered_concepts import sandwiches
from tlcore.shift.discrepancy import DiscrepancyShiftLearner
from tlcore.shift.halfspaces import HalfspaceShiftLearner, rival_reach, tail_share
from tlcore.shift.hulls import SeparableShiftLearner, in_cone
from tlcore.shift.intersections import IntersectionShiftLearner
from tlcore.shift.moments import MomentShiftLearner, TolerantShiftLearner
from tlcore.shift.rivals import aligned, beyond_reach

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


@pytest.mark.parametrize("trust", [False, True])
@pytest.mark.parametrize("stretch", [1, 30, 1000])
def test_halfspace_bound_covers_rows_stretched_along_the_boundary(stretch, trust):
    problem = Problem(4, noise="boundary", rate=0.004, threshold=0.5)
    model = HalfspaceShiftLearner(assume_gaussian=trust, max_work=0.1).fit(*problem.sample(6000, 0))
    X_test = problem.sample(3000, 1)[0] * [1, stretch, stretch, stretch]
    outcome = model.test(X_test, joint_error=0.004, epsilon=0.2)
    wrong = model.predict(X_test) != problem.clean_labels(X_test)
    assert wrong.mean() <= outcome.error_bound and not (wrong & outcome.answered).any()
    assert outcome.accepted if stretch == 1 else outcome.witness.verdict == "reject"


def test_trusting_the_gaussian_gives_no_bound_plainly_off_it():
    problem = Problem(3, "bimodal", rate=0)
    model = HalfspaceShiftLearner(assume_gaussian=True).fit(*problem.sample(3000, 0))
    outcome = model.test(problem.sample(500, 1)[0], joint_error=0)
    assert outcome.error_bound == 1 and "training rows" in outcome.reason


@pytest.mark.parametrize("joint_error", [0, 1e-4, 0.01])
@pytest.mark.parametrize("side", [-1, 1])
def test_a_gap_in_the_training_rows_leaves_its_inside_in_doubt(joint_error, side):
    X, X_test = np.random.default_rng(0).standard_normal((2, 9000, 3))
    X[:, 0] = np.sign(X[:, 0]) * np.maximum(np.abs(X[:, 0]), 0.06 + 1e-3 * np.abs(X[:, 0]))
    X_test = X_test[:300] * [0, 1, 1] + [side * 0.04, 0, 0]
    model = HalfspaceShiftLearner().fit(X, X[:, 0] > 0)
    outcome = model.test(X_test, joint_error=joint_error)
    # A threshold at either edge of the gap fits every training row, and relabels every test row.
    assert outcome.error_bound == 1 and not outcome.answered.any()


@settings(derandomize=True, deadline=None, max_examples=40)
@given(
    st.integers(0, 10**6),
    st.sampled_from(["gaussian", "student", "bimodal"]),
    st.sampled_from(["plain", "ties", "sorted", "offset", "outlier", "constant"]),
    st.sampled_from([0, 0.01, 0.08]),
    st.sampled_from([0, 0.002, 0.02]),
)
def test_no_halfspace_that_fits_the_training_rows_beats_the_bound(
    seed, marginal, kind, joint, work
):
    rng = np.random.default_rng(seed)
    X, y = Problem(2, marginal, rate=joint / 4, threshold=0.3).sample(600, rng)
    X_test = rng.standard_normal((200, 2)) * rng.choice([0.05, 1, 20], 2) + [0.3, 0]
    if kind == "ties":
        X, X_test = np.ceil(X * 10) / 10, X_test.round(1)
    X[0, 1] *= 1e9 if kind == "outlier" else 1
    X[:, 1] *= kind != "constant"
    X, y = (X[np.argsort(y)], np.sort(y)) if kind == "sorted" else (X, y)
    offset = 1.7e9 * (kind == "offset")
    X, X_test = X + offset, X_test + offset
    with warnings.catch_warnings(action="ignore"):  # ties repeat rows
        model = HalfspaceShiftLearner(max_work=work).fit(X, y)
    outcome, predicted = model.test(X_test, joint_error=joint), model.predict(X_test)

    tilts, cuts = rng.standard_normal((2, 2000)) * 10 ** rng.uniform(-3, 0, (2, 2000))
    training, tested = (
        np.sign((A - offset) @ [np.ones(2000), tilts] - 0.3 - cuts) for A in (X, X_test)
    )
    errors = (training != y[:, None]).sum(axis=0)
    rest = joint - np.array([rate_lower_bound(k, 600, 0.01) for k in range(601)])[errors]
    relabelled = (tested != predicted[:, None])[:, rest >= 0]
    assert relabelled.size
    assert min((relabelled.mean(axis=0) + rest[rest >= 0]).max(), 1) <= outcome.error_bound + 1e-9
    assert not relabelled[outcome.answered].any()


def test_the_halfspace_bound_covers_the_true_error_at_its_confidence():
    """On thresholds, a test row just past the planted one is the worst that there is."""
    rng, false = np.random.default_rng(0), 0
    for _ in range(60):
        X = rng.uniform(-1, 1, (150, 1))
        y = (X[:, 0] > 0) & ~((X[:, 0] < 0.2) & (rng.random(150) < 0.9))  # flips 9% of the mass
        model = HalfspaceShiftLearner(LogisticRegression(C=1e4)).fit(X, y)
        outcome = model.test([[1e-9]], joint_error=0.09, confidence=0.9)
        false += 1 - model.score([[1e-9]], [True]) > outcome.error_bound
    assert false <= 12  # a rate of 0.1 exceeds this with probability 0.006


@settings(derandomize=True, deadline=None, max_examples=60)
@given(
    st.integers(0, 10**6),
    st.integers(1, 5),
    st.sampled_from(["plain", "ties", "heavy", "gap", "constant", "outlier"]),
    st.sampled_from([1, -1]),
)
def test_rows_beyond_reach_are_in_the_cone(seed, d, kind, side):
    rng = np.random.default_rng(seed)
    X, X_test = rng.standard_t(2 if kind == "heavy" else 99, (2, 300, d))
    X = X.round() if kind == "ties" else X
    X[:, 0] += np.sign(X[:, 0]) * (kind == "gap")
    X[:, 1:2] *= kind != "constant"
    X[0] *= 1e9 if kind == "outlier" else 1
    X_test[:, 0] *= 10 ** rng.uniform(-2, 0, 300)
    vector = np.eye(d + 1)[0] + rng.choice([0, 0.02, 1]) * rng.standard_normal(d + 1)
    training = signed_rows(X, np.where(X[:, 0] > 0, 1.0, -1.0), intercept=True)
    tested = signed_rows(X_test, rng.choice([-1.0, 1.0], 300), intercept=True)
    sure = beyond_reach(*aligned(training, tested, side * vector))
    assert in_cone(training, tested[sure]).all()


def test_most_rows_are_beyond_reach_in_many_columns():
    samples = np.random.default_rng(0).standard_normal((2, 20_000, 20))
    training, tested = (signed_rows(A, np.sign(A[:, 0]), intercept=True) for A in samples)
    assert beyond_reach(*aligned(training, tested, np.eye(21)[0])).mean() > 0.9


def test_a_constant_column_costs_the_search_nothing_unless_it_moves():
    X, y = Problem(2, rate=0.01).sample(3000, 0)
    model = HalfspaceShiftLearner(max_work=0.3).fit(np.c_[X, np.ones(3000)], y)
    X_test = np.c_[Problem(2).sample(500, 1)[0], np.ones(500)]
    assert model.test(X_test, joint_error=0.02).accepted
    assert model.test(X_test * [1, 1, 1.001], joint_error=0.02).error_bound == 1


@pytest.mark.parametrize("joint_error", [0, 0.01])
def test_rows_near_the_largest_float_get_a_verdict(joint_error):
    X = np.random.default_rng(0).uniform(1.4e308, 1.7e308, (300, 1))
    X[:100] *= -1
    line = FrozenEstimator(LogisticRegression().fit(X / 1e308, X[:, 0] > 0))
    model = HalfspaceShiftLearner(line, max_work=0.01).fit(X, X[:, 0] > 0)
    assert model.test(X[:9] * 0, joint_error=joint_error).error_bound == 1


def test_five_percent_noise_with_no_shift_gets_a_small_bound():
    problem = Problem(3, rate=0.05)
    X_test, y_test = problem.sample(2000, 1)
    model = HalfspaceShiftLearner().fit(*problem.sample(20_000, 0))
    assert 1 - model.score(X_test, y_test) < model.test(X_test, joint_error=0.1).error_bound < 0.15


@pytest.mark.parametrize("scale", [1, 1.5, 4])
@pytest.mark.parametrize("mass", [1e-4, 0.01, 0.3])
def test_tail_share_covers_the_tail_in_every_direction(scale, mass):
    rng = np.random.default_rng(0)
    X = rng.standard_t(30, (5000, 2)) * [1, scale]
    X[:100] = [0, norm.isf(mass)]
    angles = np.linspace(0, 2 * np.pi, 361)
    tails = np.mean(X @ [np.cos(angles), np.sin(angles)] >= norm.isf(mass), axis=0)
    assert tails.max() <= tail_share(X, mass)


def test_a_rare_label_is_handled_by_moments():
    X, X_test = np.random.default_rng(0).standard_normal((2, 20_000, 3))
    model = HalfspaceShiftLearner(assume_gaussian=True).fit(X, X[:, 0] > 3.4)
    outcome = model.test(X_test, joint_error=0.001)
    assert outcome.accepted and not outcome.answered.any()
    moved = X_test + np.array([3.4, 0, 0])
    assert 1 - model.score(moved, moved[:, 0] > 3.4) <= model.test(moved, joint_error=0).error_bound


@settings(derandomize=True, deadline=None, max_examples=30)
@given(st.integers(0, 10**6), st.sampled_from([0, 0.01, 0.1]), st.sampled_from([0.5, 0.7]))
def test_polynomial_bounds_cover_the_true_error_on_biased_cubes(seed, flipped, bias):
    rng = np.random.default_rng(seed)
    cube = np.array(list(product([-1.0, 1.0], repeat=5)))
    labels = tree(cube) * np.where(rng.random(32) < flipped, -1, 1)
    weights = np.where(cube > 0, bias, 1 - bias).prod(axis=1)
    rows = rng.choice(32, 3000, p=weights)
    X_test = rng.choice(cube, 1000, p=rng.dirichlet(np.full(32, rng.choice([0.1, 30]))))
    for kind in (MomentShiftLearner, TolerantShiftLearner, DiscrepancyShiftLearner):
        model = kind(degree=2, reference=Hypercube()).fit(cube[rows], labels[rows])
        outcome = model.test(X_test, joint_error=weights @ (labels != tree(cube)))
        wrong = model.predict(X_test) != tree(X_test)
        assert wrong.mean() <= outcome.error_bound
        assert (wrong & outcome.answered).mean() <= outcome.answered_error_bound + 1e-12


@pytest.mark.parametrize("ties", [False, True])
def test_compare_scores_keeps_its_rate_and_sees_a_small_pile(ties):
    rng = np.random.default_rng(0)
    draws = rng.lognormal(size=(60, 300)).round(0 if ties else 9)
    assert sum(not compare_scores(row[:200], row[200:], 0.1, "") for row in draws) <= 12
    assert not compare_scores(np.append(draws[0], np.full(20, 99)), draws[1:].ravel(), 0.01, "")


def test_the_chapters_list_of_candidates_and_its_tests():
    chapter = Path(__file__).parents[2] / "chapters" / "distribution_shift.ipynb"
    cells = ("".join(cell["source"]) for cell in json.loads(chapter.read_bytes())["cells"])
    names = {"np": np, "tl": tl, "EPSILON": 0.1}
    exec(next(cell for cell in cells if "def test_candidates" in cell), names)

    def listed(X_test, faces=2):
        return names["test_candidates"](model.net_, faces, X, (X[:, :2] > 0).all(axis=1), X_test)

    rng = np.random.default_rng(0)
    X, X_test = rng.standard_normal((2, 10_000, 4))
    model = IntersectionShiftLearner().fit(X, (X[:, :2] > 0).all(axis=1))
    outcome = listed(X_test)
    errors = (X @ outcome.witness.transpose(0, 2, 1)[::20] > 0).all(axis=2) != (X[:, :2] > 0).all(1)
    assert outcome.accepted and errors.mean(axis=1).max() < 0.04
    assert "variance" in listed(2 * X_test).reason
    assert "thin band" in listed(X_test * [1e-3, 1, 1, 1]).reason
    X_test[:200, :2] = [0.01, 2.5]  # too few for a band, but enough to part the candidates
    assert "candidates" in (parted := listed(X_test)).reason and not parted
    with pytest.raises(ValueError, match="faces"):
        listed(X_test, faces=3)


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


def test_the_moment_bound_is_near_the_square_loss_on_a_memorised_corner():
    X, y, X_test = poisoned_corner(np.random.default_rng(0), 0.1)
    model = MomentShiftLearner(degree=6, reference=Hypercube()).fit(X, y)
    loss = np.mean((tree(X_test) - model.decision_function(X_test)) ** 2)
    assert loss <= model.test(X_test, joint_error=1 / 64).error_bound < 2 * loss
