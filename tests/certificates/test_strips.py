from collections import Counter
from dataclasses import fields, replace
from fractions import Fraction
from itertools import combinations

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tlcore.certificates.provers.angles import prove
from tlcore.numerics.budget import Budget
from tlcore.numerics.geometry import count_errors, signed_rows
from tlcore.problems.problem import Problem
from tlcore.search.local import search_halfspace

SOLVERS = ["sos", "spectral"]


def determinant(rows):
    if not rows:
        return 1
    return sum(
        (-1) ** j * entry * determinant([row[:j] + row[j + 1 :] for row in rows[1:]])
        for j, entry in enumerate(rows[0])
    )


def most_right(rows, D):
    """The most rows with v.z > 0, in integer arithmetic. ``rows`` maps each row to its count.

    A best cell has an edge on which D - 1 independent rows vanish. Moving off the edge leaves the
    same problem, one dimension down, for the rows that vanish there.
    """
    if D == 0 or not rows:
        return 0
    best, seen = 0, set()
    axes = [tuple(int(i == j) for j in range(D)) for i in range(D)]  # in case the rank is short
    for face in combinations([*rows, *axes], D - 1):
        edge = [(-1) ** j * determinant([z[:j] + z[j + 1 :] for z in face]) for j in range(D)]
        if not any(edge):
            continue
        scores = {z: sum(a * b for a, b in zip(z, edge)) for z in rows}
        signs = tuple((score > 0) - (score < 0) for score in scores.values())
        right = max(sum(rows[z] for z in rows if side * scores[z] > 0) for side in (1, -1))
        j = next(j for j in range(D) if edge[j])
        tied = {z[:j] + z[j + 1 :]: rows[z] for z in rows if scores[z] == 0}
        if signs not in seen and right + sum(tied.values()) > best:
            seen.add(signs)
            best = max(best, right + most_right(tied, D - 1))
    return best


def least_errors(Z):
    exact = [[Fraction(value) for value in row] for row in Z.tolist()]
    unit = max(value.denominator for row in exact for value in row)
    rows = Counter(tuple(int(value * unit) for value in row) for row in exact)
    return len(Z) - most_right(rows, Z.shape[1])


def witnesses(Z, v=None, *, intercept=False, work=0.3, target=None, n_jobs=1, solver="sos"):
    rng = np.random.default_rng(0)
    v = search_halfspace(Z, rng, Budget(max_work=0.2)) if v is None else v
    options = {"intercept": intercept, "rng": rng, "n_jobs": n_jobs, "full_gram": solver == "sos"}
    return list(prove(Z, v, Budget(max_work=work), target=target or len(Z), **options))


def awkward_rows(kind, D, intercept, seed):
    """Few distinct rows, so that brute force is quick, repeated so that bounds are positive."""
    rng = np.random.default_rng(seed)
    distinct, d = {2: 120, 3: 36, 4: 14}[D], D - intercept
    X = rng.standard_normal((distinct, d))
    if kind == "grid":
        X = rng.integers(-2, 3, X.shape).astype(float)
    if kind == "heavy":
        X = rng.standard_cauchy(X.shape) ** 3
    y = np.where(X @ rng.integers(-2, 3, d) + rng.normal(0, 0.3, distinct) > 0, 1.0, -1.0)
    if kind == "scaled":
        X *= 10.0 ** rng.integers(-9, 10, d)
    if kind == "offset":
        X[:, 0] += 1e8
    if kind in ("collinear", "nearly collinear"):
        X[:, -1] = 3 * X[:, 0] + (kind != "collinear") * 10.0 ** -rng.integers(5, 16) * y
    copies = rng.integers(distinct, size=200)
    flips = np.where(rng.random(len(copies)) < rng.choice([0.1, 0.3]), -1, 1)
    return signed_rows(X[copies], y[copies] * flips, intercept)


def noisy_rows(seed, n=150, D=2, noise="random"):
    return signed_rows(*Problem(D, noise=noise, rate=0.15).sample(n, seed), False)


def test_brute_force_on_cases_solved_by_hand():
    assert least_errors(np.array([[0.0, 1], [0, -1]])) == 1
    assert least_errors(np.array([[1.0, 1], [-1 - 2.0**-50, -1]])) == 0
    assert least_errors(np.vstack([np.eye(3), -np.eye(3), np.zeros((1, 3))])) == 4
    assert least_errors(np.array([[1.0, 0, 0], [0, 1, 0], [-1, -1, 0]])) == 1


@pytest.mark.parametrize(
    "kind", ["smooth", "grid", "heavy", "scaled", "offset", "collinear", "nearly collinear"]
)
def test_bound_never_exceeds_the_optimum(kind):
    shares = []

    @settings(derandomize=True, deadline=None, max_examples=10, database=None)
    @given(st.integers(2, 4), st.booleans(), st.sampled_from(SOLVERS), st.integers(0, 999))
    def compare(D, intercept, solver, seed):
        Z = awkward_rows(kind, D, intercept, seed)
        optimum = least_errors(Z)
        # A poor direction puts the optimum at an angle that only the polynomials cover.
        for v in (None, np.random.default_rng(seed).standard_normal(D) / np.abs(Z).max(axis=0)):
            for witness in witnesses(Z, v, intercept=intercept, solver=solver, work=0.15):
                bound = witness.check(Z)
                assert bound <= optimum
                shares.append(bound / optimum)

    compare()
    assert kind == "collinear" or max(shares) > 0.7  # the comparison is not with 0


def test_higher_degrees_prove_more_and_stay_below_the_optimum():
    Z = np.tile(noisy_rows(0, n=45, D=3, noise="far"), (8, 1))
    Z = np.vstack([Z, -Z[:45]])  # opposite rows, which low degrees cannot pair off
    found = witnesses(Z, np.array([0.0, 1, 1]), work=10)
    bounds = {witness.polynomials.shape[2] - 1: witness.check(Z) for witness in found}
    assert 0 < bounds[4] < bounds[6] < bounds[8] <= least_errors(Z)


@pytest.mark.parametrize("sign", [1, -1])
def test_both_ends_of_the_range_of_angles_are_covered(sign):
    Z = noisy_rows(0)
    best = search_halfspace(Z, np.random.default_rng(0), Budget(max_work=0.2))
    assert 0.9 * least_errors(Z) <= witnesses(Z, sign * best)[-1].check(Z) <= least_errors(Z)


def test_a_tiny_direction_that_separates_the_rows_is_not_dropped():
    Z = noisy_rows(0, D=3)
    for size in (1e-8, 1e-15, 1e-200):
        for hidden in (np.full(len(Z), size), Z[:, 0] + size * np.abs(Z[:, 0])):
            widened = np.column_stack([Z, hidden])
            separable = size > 1e-16 or hidden[0] == size
            assert not separable or not witnesses(widened, np.eye(4)[0])


@pytest.mark.parametrize("solver", SOLVERS)
def test_a_witness_proves_only_the_truth_about_other_rows(solver):
    Z = noisy_rows(0, n=40, D=3)
    witness = witnesses(Z, solver=solver)[-1]
    assert witness.check(Z) > 0
    wrong = np.flatnonzero(Z @ witness.basis[:, 0] <= 0)
    for mended in (1, 2, len(wrong)):
        other = Z.copy()
        other[wrong[:mended]] *= -1
        assert witness.check(other) <= least_errors(other) < least_errors(Z)
    for other in (noisy_rows(1, n=40, D=3), Z[:20], 1e-320 * np.abs(Z), 1e307 * np.abs(Z)):
        assert witness.check(other) <= least_errors(other)
    with pytest.raises(ValueError, match="basis"):
        witness.check(Z[:, :2])


@pytest.mark.parametrize("solver", SOLVERS)
def test_a_tampered_witness_proves_no_more_than_the_truth(solver):
    Z = noisy_rows(2, n=40, D=3)
    witness, optimum = witnesses(Z, solver=solver)[-1], least_errors(Z)
    assert witness.check(Z) == optimum  # so any gain from tampering would be false
    rng = np.random.default_rng(0)
    for name in ("basis", "levels", "cuts", "polynomials", "multipliers", "grams"):
        value = getattr(witness, name).astype(float)
        changes = [-value, 2 * value, value[::-1], value + 1e-3, value + 1, 1e20 * value, 0 * value]
        changes += [value + size * rng.standard_normal(value.shape) for size in (1e-3, 1, 1e18)]
        for changed in changes:
            try:
                assert replace(witness, **{name: changed}).check(Z) <= optimum
            except ValueError as error:
                assert name in str(error)
    for kept in range(len(witness.cuts) + 1):  # one interval's proof stretched over every angle
        parts = {n: getattr(witness, n)[[kept]] for n in ("polynomials", "multipliers", "grams")}
        assert replace(witness, cuts=np.zeros(0), **parts).check(Z) <= optimum


def test_a_malformed_witness_is_refused():
    Z = noisy_rows(0, D=3)
    witness = witnesses(Z)[-1]
    for name in ("basis", "levels", "cuts", "polynomials", "multipliers", "grams"):
        value = getattr(witness, name)
        for changed in (value * np.nan, value + np.inf, value + 0j, value[1:], 3.0):
            with pytest.raises(ValueError, match="witness"):
                replace(witness, **{name: changed}).check(Z)
    with pytest.raises(ValueError, match="invertible"):
        replace(witness, basis=witness.basis[:, [0, 1, 1]]).check(Z)
    with pytest.raises(ValueError, match="finite"):
        witness.check(Z * np.nan)


@pytest.mark.parametrize("solver", SOLVERS)
@pytest.mark.parametrize(
    ("noise", "marginal", "intercept", "ratio"),
    [
        ("random", "gaussian", False, 1.1),
        ("boundary", "gaussian", True, 4.2),
        ("probit", "laplace", False, 3.0),
        ("far", "uniform", False, 3.0),
    ],
)
def test_useful_ratios_on_the_standard_problems(noise, marginal, intercept, ratio, solver):
    problem = Problem(5, marginal, noise, direction=[3, 1, -2, 1, 1])
    Z = signed_rows(*problem.sample(30_000, 0), intercept)
    v = np.append(problem.normal, 0) if intercept else problem.normal
    errors = count_errors(Z, v)
    target = int(np.ceil(errors / ratio))
    found = witnesses(Z, v, intercept=intercept, work=5, target=target, solver=solver)
    bounds = [witness.check(Z) for witness in found]
    assert bounds == sorted(set(bounds))
    assert target <= bounds[-1] <= errors


def test_the_result_depends_on_the_work_alone():
    Z = noisy_rows(0, n=3000, D=4, noise="probit")
    first, second = (witnesses(Z, n_jobs=n_jobs)[-1] for n_jobs in (1, 2))
    for field in fields(first):
        assert np.array_equal(getattr(first, field.name), getattr(second, field.name))


@pytest.mark.parametrize(
    "Z",
    [
        np.array([[1.0], [-1.0], [1.0]]),
        np.zeros((30, 3)),
        np.ones((30, 3)) * (-1) ** np.arange(30)[:, None],
        np.random.default_rng(0).standard_normal((4, 6)),
        np.random.default_rng(0).standard_normal((2000, 30)),
        np.random.default_rng(0).standard_normal((5000, 41)),
        np.abs(noisy_rows(0, D=3)),
    ],
)
def test_hopeless_rows_cost_little(Z):
    budget, v = Budget(max_work=100), np.ones(Z.shape[1])
    assert not list(prove(Z, v, budget, intercept=False, target=len(Z), full_gram=True))
    assert budget.work < 2


def test_the_budget_is_kept():
    Z = noisy_rows(0, n=20_000, D=8, noise="boundary")
    for work in (0, 0.01, 0.1, 0.4):
        budget = Budget(max_work=work)
        list(prove(Z, np.eye(8)[0], budget, intercept=False, target=len(Z), full_gram=True))
        assert budget.work <= work + 0.05
