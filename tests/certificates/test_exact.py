from dataclasses import fields, replace
from pathlib import Path

import numpy as np
import pytest

from tlcore.certificates.checkers.replay import ExactWitness
from tlcore.certificates.provers.exact import prove
from tlcore.numerics.budget import Budget
from tlcore.numerics.geometry import count_errors, signed_rows
from tlcore.problems.problem import Problem


def witnesses(Z, max_work=10, target=None):
    options = dict(intercept=True, target=target or len(Z), rng=np.random.default_rng(0), n_jobs=1)
    return list(prove(Z, np.ones(Z.shape[1]), Budget(max_work=max_work), **options))


def sample(n, d, rate=0.2):
    return signed_rows(*Problem(d, rate=rate).sample(n, 0), True)


@pytest.mark.parametrize("shape", [(200, 3), (40, 8)])
def test_a_finished_proof_is_tight_and_cannot_be_raised(shape):
    Z = sample(*shape)
    witness = witnesses(Z)[-1]
    assert witness.check(Z) == count_errors(Z, witness.direction) > 0
    assert all(np.asarray(getattr(witness, f.name)).dtype.kind in "if" for f in fields(witness))
    with pytest.raises(ValueError, match="fewer than"):
        replace(witness, bound=witness.bound + 1).check(Z)


def test_other_data_fails_even_with_a_matching_error_count():
    witness, other = witnesses(sample(200, 3))[-1], sample(200, 3, rate=0.05)
    with pytest.raises(ValueError, match="other data"):
        witness.check(other)
    with pytest.raises(ValueError, match="other data"):
        witness.check(sample(200, 4))
    with pytest.raises(ValueError, match="fewer than"):
        replace(witness, errors=count_errors(other, witness.direction)).check(other)


@pytest.mark.parametrize(
    "change",
    [
        {"bound": 2.5},
        {"bound": -1},
        {"bound": 10**400},
        {"work": np.nan},
        {"errors": np.zeros(2, dtype="f8,f8")},
    ],
)
def test_malformed_witnesses_fail(change):
    Z = sample(50, 2)
    with pytest.raises(ValueError, match="malformed"):
        replace(witnesses(Z)[-1], **change).check(Z)


def test_an_unfinished_search_keeps_its_best_bound():
    Z = sample(400, 6)
    found = witnesses(Z, max_work=0.2)
    assert 0 < found[-1].check(Z) < found[-1].errors
    assert [w.bound for w in found] == [w.bound for w in witnesses(Z, max_work=0.2)]


def test_the_search_stops_at_its_target():
    Z = sample(200, 3)
    assert witnesses(Z, target=10)[-1].check(Z) == 10


def test_logged_conflicts_are_proved_without_a_solver(monkeypatch):
    Z = sample(40, 8)
    witness = witnesses(Z)[-1]
    monkeypatch.setattr("tlcore.numerics.geometry.nnls", None)
    assert witness.check(Z) == witness.bound
    log = witness.conflicts
    assert len(log) > 10
    for forged in (log[1:], log[: len(log) // 2], np.r_[40, log], np.r_[-2, log], log + 0.5):
        with pytest.raises(ValueError):
            replace(witness, conflicts=forged).check(Z)
    with pytest.raises(ValueError):
        replace(witness, bound=witness.bound + 1, limit=witness.bound + 1).check(Z)


def test_witnesses_of_the_first_release_still_verify():
    with np.load(Path(__file__).parent / "stored" / "searches-v1.npz") as saved:
        cases = {name.split("/")[0] for name in saved}
        assert len(cases) == 9
        for case in cases:
            witness = ExactWitness(*(saved[f"{case}/{f.name}"][()] for f in fields(ExactWitness)))
            assert bool(len(witness.conflicts)) == case.startswith("conflicts")
            assert witness.check(saved[f"{case}/Z"]) == witness.bound > 0
