from fractions import Fraction
from itertools import combinations
from time import process_time

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.datasets import load_iris
from sklearn.utils.estimator_checks import check_estimator

from tlcore.certificates.provers.exact import prove
from tlcore.learners.exact import ExactClassifier
from tlcore.numerics.arithmetic import cancels, integer_rows, spanning_columns
from tlcore.numerics.budget import Budget, Unfinished
from tlcore.numerics.geometry import signed_rows
from tlcore.problems.problem import Problem
from tlcore.search import bisection, cones, hitting
from tlcore.search.arrangement import best_cell
from tlcore.search.exact import improvements
from tlcore.search.hitting import hit_conflicts
from tlcore.search.rows import prepare

# On these, some best halfspace is wide enough for floating point.
ROBUST = ["gaussian", "grid", "repeated", "dependent", "column scales", "offset"]
KINDS = [*ROBUST, "row scales", "decimal", "rounded multiple", "last digits", "extreme"]
cases = st.tuples(st.integers(0, 2**32), st.sampled_from(KINDS), st.booleans())


def awkward(seed, kind, n, d):
    rng = np.random.default_rng(seed)
    grid, normal = rng.integers(-2, 3, (n, d)).astype(float), rng.standard_normal((n, d))
    X = {
        "gaussian": normal,
        "grid": grid,
        "repeated": normal[rng.integers(0, n // 2, n)],
        "dependent": np.column_stack([grid, grid.sum(axis=1), np.full(n, 14.62)]),
        "column scales": normal * 10.0 ** rng.integers(-9, 10, d),
        "offset": grid + 1e9,
        "row scales": normal * 10.0 ** rng.integers(-9, 10, (n, 1)),
        "decimal": 0.1 * grid + 0.3,
        "rounded multiple": np.column_stack([normal[:, 1:], 3 * normal[:, -1]]),
        "last digits": grid + 2.0**-50 * rng.integers(-1, 2, (n, d)),
        "extreme": grid * 10.0 ** rng.choice([-320, -150, 0, 150, 307], (n, d)),
    }[kind]
    return X, np.r_[1.0, -1.0, rng.choice([-1.0, 1.0], n - 2)]


def separable(rows):
    """Fourier-Motzkin elimination on the strict inequalities ``row @ v > 0``."""
    while rows and all(any(row) for row in rows):
        above = [[x / row[0] for x in row[1:]] for row in rows if row[0] > 0]
        below = [[x / -row[0] for x in row[1:]] for row in rows if row[0] < 0]
        sums = {tuple(a + b for a, b in zip(up, down)) for up in above for down in below}
        rows = sums | {row[1:] for row in rows if row[0] == 0}
    return not rows


def brute_force(Z):
    rows = [tuple(map(Fraction, row)) for row in Z]
    for errors in range(len(rows) + 1):
        if any(map(separable, combinations(rows, len(rows) - errors))):
            return errors


def enumerated(Z):
    rows = integer_rows(Z[Z.any(axis=1)])
    rows = rows[:, spanning_columns(rows)]
    return len(Z) - best_cell(rows, np.ones(len(rows), dtype=int), Budget()).sum()


def searched(Z, by_conflicts):
    budget = Budget()
    rows = prepare(Z, np.ones(len(Z), dtype=np.int64), budget)
    log = [] if by_conflicts else None
    return min(cell.errors for cell in improvements(rows, budget, len(Z) + 1, log))


@settings(derandomize=True, deadline=None, max_examples=150)
@given(cases, st.integers(2, 8), st.integers(1, 3))
def test_every_route_matches_brute_force(case, n, d):
    seed, kind, intercept = case
    X, y = awkward(seed, kind, n, d)
    Z = signed_rows(X, y, intercept)
    optimum = brute_force(Z)
    assert searched(Z, False) == searched(Z, True) == enumerated(Z) == optimum
    model = ExactClassifier(fit_intercept=intercept).fit(X, y)
    assert model.lower_bound_ == optimum / n
    assert model.optimal_ == (model.errors_ == optimum)
    assert model.optimal_ or kind not in ROBUST or (kind == "offset" and not intercept)
    v = [*map(Fraction, model.coef_[0]), Fraction(model.intercept_[0])]
    assert sum(sum(Fraction(z) * c for z, c in zip(row, v)) <= 0 for row in Z) <= model.errors_


@settings(derandomize=True, deadline=None, max_examples=60)
@given(cases, st.integers(12, 24), st.integers(2, 3), st.sampled_from([0.002, 0.005, 10]))
def test_witnesses_never_pass_the_enumerated_optimum(case, n, d, max_work):
    seed, kind, intercept = case
    Z = signed_rows(*awkward(seed, kind, n, d), intercept)
    optimum, budget = enumerated(Z), Budget(max_work=max_work)
    options = dict(intercept=intercept, target=n, rng=np.random.default_rng(0), n_jobs=1)
    bounds = [witness.check(Z) for witness in prove(Z, np.ones(Z.shape[1]), budget, **options)]
    assert bounds == sorted(bounds)
    assert max(bounds, default=0) <= optimum
    if max_work == 10:
        assert max(bounds, default=0) == optimum


@pytest.mark.parametrize("kind", ["gaussian", "grid", "decimal"])
@pytest.mark.parametrize("seed", range(4))
def test_enumeration_inside_cones_is_exact(monkeypatch, kind, seed):
    monkeypatch.setattr(cones.ConeSearch, "_relax", lambda *_: None)
    monkeypatch.setattr(cones, "enumeration_cost", lambda *_: np.inf)
    monkeypatch.setattr(cones, "bisect", bisection.bisect.py_func)
    monkeypatch.setattr(bisection, "MAX_DEPTH", 3)
    Z = signed_rows(*awkward(seed, kind, 25, 2), True)
    assert searched(Z, False) == enumerated(Z)


@pytest.mark.parametrize("seed", range(4))
def test_the_two_searches_agree_in_six_dimensions(seed):
    Z = signed_rows(*Problem(5, rate=0.2).sample(40, seed), True)
    budget = Budget()
    rows = prepare(Z, np.ones(40, dtype=np.int64), budget)
    assert (
        min(cell.errors for cell in hit_conflicts(rows, budget, 41, [])) == searched(Z, False) > 0
    )


@pytest.mark.parametrize("kind", KINDS)
def test_stored_rows_are_as_accurate_as_the_proof_assumes(kind):
    Z = signed_rows(*awkward(0, kind, 30, 3), True)
    rows = prepare(Z, np.ones(30, dtype=np.int64), Budget())
    exact = integer_rows(rows.Z) @ rows.T
    assert len(spanning_columns(exact)) == len(spanning_columns(integer_rows(rows.Z)))
    for stored, row in zip(rows.W, exact):
        size = sum(map(abs, row))
        assert sum(abs(Fraction(a) - Fraction(b, size)) for a, b in zip(stored, row)) < 2**-34


def test_a_score_within_rounding_decides_nothing():
    W = np.array([[-1e-12, -1.0], [-1e-3, -1.0], [1e-12, 1.0], [1e-3, 1.0]])
    entries, stack = bisection.first_cone(W, np.ones(4, dtype=np.int64), np.eye(2))
    assert (entries >> 32).tolist() == [0, 2]
    assert stack.cones[0, bisection.WRONG] == 1


def test_a_small_residual_is_not_a_conflict():
    Z = np.array([[1.0, 1.0], [-1 - 2.0**-50, -1.0], [1.0, -5.0], [-1.0, 2.0], [-3.0, 1.0]])
    assert not cancels(integer_rows(Z[:2]))
    assert not cancels(integer_rows(np.array([[1.0, 0.0], [0.0, 1.0], [-1.0, 2.0**-60]])))
    assert cancels(integer_rows(np.array([[1.0, 1.0], [-3.0, -3.0]])))
    assert searched(Z, True) == searched(Z, False) == brute_force(Z)


def test_ties_are_errors_without_an_intercept():
    model = ExactClassifier(fit_intercept=False).fit(
        [[0, 0], [0, 1], [0, -1], [2, 0]], [1, 1, 1, 0]
    )
    assert (model.errors_, model.optimal_) == (2, True)


def test_a_decimal_table_is_solved():
    X, y = load_iris(return_X_y=True)
    model = ExactClassifier().fit(X, y == 2)
    assert model.optimal_
    assert model.errors_ == (model.predict(X) != (y == 2)).sum() == 1


def test_origin_centred_plane_matches_a_sweep():
    X, y = Problem(2, rate=0.3).sample(20_000, 0)
    angles = np.sort(np.arctan2(y * X[:, 1], y * X[:, 0]))
    within = np.searchsorted(np.r_[angles, angles + 2 * np.pi], angles + np.pi) - np.arange(len(X))
    model = ExactClassifier(fit_intercept=False).fit(X, y)
    assert model.optimal_
    assert model.errors_ == len(X) - within.max()


def test_separable_rows_in_many_dimensions_need_no_search():
    X, y = Problem(60, rate=0).sample(8000, 0)
    model = ExactClassifier().fit(X, y)
    assert (model.errors_, model.optimal_, model.work_) == (0, True, 8000 * 61)


def test_an_unfinished_search_is_honest_and_repeatable():
    problem = Problem(8, rate=0.1)
    X, y = problem.sample(1000, 0)
    first, second = (ExactClassifier(max_work=0.3).fit(X, y) for _ in range(2))
    assert not first.optimal_
    assert 0 < first.lower_bound_ * 1000 < first.errors_ <= (y != problem.clean_labels(X)).sum()
    assert (first.work_, first.lower_bound_) == (second.work_, second.lower_bound_)
    np.testing.assert_array_equal(first.coef_, second.coef_)


def test_a_budget_obeys_the_one_above_it():
    with pytest.raises(Unfinished):
        Budget(parent=Budget(time_limit=0)).charge(1)


@pytest.mark.parametrize("seed", range(12))
def test_closing_a_stalled_ancestor_loses_no_cell(monkeypatch, seed):
    monkeypatch.setattr(cones, "enumeration_cost", lambda n, D: np.inf if n > 14 else 0)
    monkeypatch.setattr(cones, "bisect", bisection.bisect.py_func)
    monkeypatch.setattr(bisection, "PATIENCE", 1)
    Z = signed_rows(*awkward(seed, "grid", 45, 2), True)
    assert searched(Z, False) == enumerated(Z)


def test_columns_with_few_values_are_solved():
    rng = np.random.default_rng(0)
    X = rng.binomial(6, 0.5, size=(900, 4))
    assert ExactClassifier(max_work=3).fit(X, X.sum(axis=1) + rng.normal(0, 2, 900) > 12).optimal_


def test_a_solver_that_invents_conflicts_proves_nothing(monkeypatch):
    rows = prepare(signed_rows(*Problem(2, rate=0).sample(30, 0), True), np.ones(30, int), Budget())
    monkeypatch.setattr(hitting, "nearest_mixture", lambda W: 1e-10 * (np.arange(len(W)) < 4))
    monkeypatch.setattr(hitting, "CLEAR", 0)
    with pytest.raises(Unfinished):
        list(hit_conflicts(rows, Budget(), 2, []))


@pytest.mark.parametrize("shape", [(300, 5000), (3000, 1500)])
def test_a_short_time_limit_holds_on_wide_tables(shape):
    rng = np.random.default_rng(0)
    X, y = rng.standard_normal(shape), rng.choice([0, 1], shape[0])
    started = process_time()
    model = ExactClassifier(time_limit=1).fit(X, y)
    assert process_time() - started < 5
    assert model.errors_ == (model.predict(X) != y).sum()
    assert shape[0] > shape[1] or ExactClassifier(max_work=1).fit(X, y).errors_ == 0


def test_a_legacy_random_state_is_a_seed():
    X, y = Problem(3, rate=0.2).sample(80, 0)
    fits = [ExactClassifier(random_state=np.random.RandomState(0)).fit(X, y) for _ in range(2)]
    np.testing.assert_array_equal(fits[0].coef_, fits[1].coef_)


def test_estimator_contract():
    check_estimator(ExactClassifier(), on_skip=None)
