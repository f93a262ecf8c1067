from dataclasses import replace
from unittest.mock import Mock

import numpy as np
import pytest

from tlcore.certificates.certify import certify
from tlcore.certificates.checkers import cone_tree
from tlcore.certificates.checkers.cone_tree import ConeWitness
from tlcore.certificates.provers import branching, packing
from tlcore.numerics.geometry import signed_rows
from tlcore.problems.problem import Problem

from .test_certify import KINDS, awkward_sample, optimum

NO_CONFLICTS = np.zeros((0, 3), dtype=int)


def branch(X, y, **options):
    found = certify(X, y, **{"method": "cones", "max_work": 0.5, "n_jobs": 1} | options)
    assert found.verify(X, y)
    return found


@pytest.fixture(scope="module")
def proof():
    X, y = Problem(d=3, rate=0.4).sample(50, random_state=0)
    found = branch(X, y)
    assert (found.method, found.stopped) == ("cones", "optimal")
    return found.witness, X, y, found.least_errors


@pytest.mark.parametrize("kind", [*KINDS, "one-hot"])
@pytest.mark.parametrize("intercept", [False, True])
def test_the_tree_never_passes_the_optimum_and_usually_reaches_it(kind, intercept, monkeypatch):
    whole = packing.Packer.witnesses

    def one_conflict(self, target, *options):  # leaves nearly all of the proof to the tree
        return whole(self, len(self.settled) + 1, *options)

    monkeypatch.setattr(packing.Packer, "witnesses", one_conflict)
    for seed in range(3):
        rng = np.random.default_rng(seed)
        X, y = awkward_sample(rng, 36, 3 - intercept, kind)
        if kind == "one-hot":
            X = np.c_[np.eye(2)[rng.integers(2, size=36)], rng.standard_normal(36)]
        found, best = branch(X, y, fit_intercept=intercept), optimum(X, y, intercept)
        assert found.method == "cones"
        assert (0.7 if kind in ("decimals", "nudged") else 1) * best <= found.least_errors <= best


def test_it_passes_the_ceiling_of_packing_and_stops_at_a_target():
    X, y = Problem(d=6, rate=0.4).sample(160, random_state=0)
    found = branch(X, y, target=0.2, max_work=10)
    assert (found.stopped, found.least_errors) == ("target reached", 32)
    assert found.least_errors > 1.5 * len(X) / 8


def test_auto_solves_columns_of_few_values():
    rng = np.random.default_rng(0)
    X = rng.integers(1, 5, (150, 7))
    y = X @ rng.standard_normal(7) + rng.standard_normal(150) > 0
    found = certify(X, y ^ (rng.random(150) < 0.1), max_work=20)
    assert (found.method, found.stopped) == ("cones", "optimal")


def test_the_result_does_not_depend_on_the_threads():
    X, y = Problem(d=5, rate=0.3).sample(100, random_state=0)
    one, three = branch(X, y), branch(X, y, n_jobs=3)
    assert len(one.witness.conflicts) > 20
    assert np.array_equal(one.witness.conflicts, three.witness.conflicts)


def test_the_tree_finds_a_better_vector_than_it_was_given(proof, monkeypatch):
    _, X, y, least = proof
    for module in ("tlcore.certificates.certify", branching.__name__):
        monkeypatch.setattr(
            f"{module}.search_halfspace", lambda Z, rng, budget, start: budget.spend(0.1) or Z[0]
        )
    assert branch(X, y, max_work=3).errors == least


def test_the_search_for_a_vector_leaves_out_dependent_columns(monkeypatch):
    X, y = Problem(d=5, rate=0.3).sample(100, random_state=0)
    search = Mock(wraps=branching.search_halfspace)
    monkeypatch.setattr(branching, "search_halfspace", search)
    branch(np.c_[X, X[:, 0] > 0, X[:, 0] <= 0], y)
    assert {call.args[0].shape for call in search.call_args_list} == {(100, 7)}


@pytest.mark.parametrize("limit", [{"time_limit": np.inf, "max_work": None}, {"max_work": np.inf}])
def test_an_unlimited_search_ends_at_the_optimum(proof, limit):
    _, X, y, least = proof
    assert branch(X, y, **limit).least_errors == least


def test_the_size_of_the_witness_is_limited(monkeypatch):
    monkeypatch.setattr(branching, "MAX_ENTRIES", 3000)
    found = branch(*Problem(d=5, rate=0.3).sample(100, random_state=0), max_work=100)
    assert found.stopped == "no further progress" and found.witness.conflicts.size < 3000


def test_a_split_by_a_zero_row_is_refused():
    """Its wall is a conflict alone, on both sides, which would prove any bound."""
    forged = ConeWitness(np.array([0, -1, -1]), np.full((2, 2, 1), 2), NO_CONFLICTS, np.eye(1))
    with pytest.raises(ValueError, match="zero"):
        forged.check(np.array([[0.0], [1.0]]))


def test_an_empty_cone_needs_no_rows_and_excuses_no_other():
    Z, splits = np.array([[1.0], [-1.0]]), np.array([0, 0, -1, -1, -1])
    conflicts = np.array([[[1, 2]], [[2, 3]], [[0, 2]]])
    assert ConeWitness(splits, conflicts, NO_CONFLICTS, np.eye(1)).check(Z) == 1
    with pytest.raises(ValueError, match="not proved"):
        ConeWitness(splits, conflicts[[1, 1, 2]], NO_CONFLICTS, np.eye(1)).check(Z)


def test_a_tree_that_leaves_directions_out_is_refused(proof):
    witness, X, y, _ = proof
    splits, conflicts = witness.splits, witness.conflicts
    for change in [
        {"splits": splits[:-1], "conflicts": conflicts[:-1]},
        {"splits": np.append(splits, -1), "conflicts": np.vstack([conflicts, conflicts[-1:]])},
        {"splits": splits[:0], "conflicts": conflicts[:0]},
        {"conflicts": conflicts[:-1]},
        {"conflicts": conflicts[:0]},
        {"splits": np.roll(splits, 1)},
        {"splits": np.append(splits[:-1], 0)},
        {"conflicts": conflicts[::-1]},
        {"splits": np.array([-1]), "conflicts": conflicts[:1]},
        {"splits": np.where(splits < 0, -2, splits)},
        {"splits": splits.astype(float)},
        {"conflicts": conflicts[0]},
    ]:
        with pytest.raises(ValueError, match=r"tree|zip|not proved|not exist|malformed"):
            replace(witness, **change).check(signed_rows(X, y, True))


def test_sizes_that_only_waste_time_are_refused(proof, monkeypatch):
    witness, X, y, _ = proof
    Z, depth = signed_rows(X, y, True), len(X) + 1
    chain = np.repeat([0, -1], [depth, depth + 1])
    with pytest.raises(ValueError, match="levels"):
        replace(witness, splits=chain, conflicts=np.zeros((depth + 1, 0, 1), int)).check(Z)
    with pytest.raises(ValueError, match="too large"):
        replace(witness, splits=np.array([-1]), conflicts=np.zeros((1, 10**6, 0), int)).check(Z)
    with pytest.raises(ValueError, match="too large"):
        replace(witness, transform=np.zeros((4, 1000))).check(Z)
    # No path splits a row twice, so n rows give at most 2^n leaves.
    assert all(min(2**n, branching.MAX_ENTRIES / n + 16) <= cone_tree.MAX_LEAVES for n in (20, 21))
    monkeypatch.setattr(cone_tree, "MAX_LEAVES", 1)
    with pytest.raises(ValueError, match="too large"):
        witness.check(Z)


def test_a_row_counts_once_in_each_cone(proof):
    witness, X, y, _ = proof
    plain = certify(X, y, method="packing", max_work=0.1).witness.conflicts
    twice = np.hstack([witness.conflicts, witness.conflicts[:, :1]])
    for change in [{"shared": plain}, {"conflicts": twice}]:
        with pytest.raises(ValueError, match="twice"):
            replace(witness, **change).check(signed_rows(X, y, True))


def test_the_witness_fails_on_rows_that_need_fewer_errors(proof):
    witness, X, y, _ = proof
    best = branch(X, y)
    for row in np.flatnonzero((X @ best.coef + best.intercept) * y <= 0):
        mended = np.where(np.arange(len(y)) == row, -y, y)
        with pytest.raises(ValueError, match="not proved"):
            witness.check(signed_rows(X, mended, True))
