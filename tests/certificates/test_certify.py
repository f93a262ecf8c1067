import sys
from decimal import Decimal
from fractions import Fraction
from itertools import combinations
from math import lcm
from time import process_time
from types import SimpleNamespace
from unittest.mock import Mock

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.tree import DecisionTreeClassifier

from tlcore.certificates import certify as module
from tlcore.certificates import progress
from tlcore.certificates.certify import certify
from tlcore.certificates.checkers.cone_tree import PackingWitness
from tlcore.problems.problem import Problem

METHODS = ["auto", "exact", "packing", "cones", "sos", "spectral"]


def determinant(A):
    if len(A) == 0:
        return 1
    return sum((-1) ** j * a * determinant(np.delete(A[1:], j, 1)) for j, a in enumerate(A[0]))


def fewest_errors(Z):
    """Visit every edge of the arrangement of integer rows, and recurse on the rows tied there."""
    columns = []
    for j in range(Z.shape[1]):
        if determinant(Z[:, [*columns, j]].T @ Z[:, [*columns, j]]):
            columns.append(j)
    Z, best = Z[:, columns], len(Z)
    for rows in combinations(range(len(Z)), len(columns) - 1) if columns else []:
        minors = [
            (-1) ** j * determinant(np.delete(Z[list(rows)], j, 1)) for j in range(Z.shape[1])
        ]
        margins = Z @ np.array(minors, dtype=object)
        if any(minors) and (wrong := min(sum(margins < 0), sum(margins > 0))) < best:
            best = min(best, wrong + fewest_errors(Z[margins == 0]))
    return best


def optimum(X, y, intercept):
    Z = (np.column_stack([X, np.ones(len(X))]) if intercept else X) * y[:, None]
    fractions = np.vectorize(Fraction, otypes=[object])(Z)
    unit = lcm(*(value.denominator for value in fractions.flat))
    return fewest_errors(np.vectorize(int, otypes=[object])(fractions * unit))


def awkward_sample(rng, n, d, kind):
    X = rng.integers(-2, 3, (n, d)).astype(float)
    if kind == "continuous":
        X = rng.standard_normal((n, d))
    elif kind == "decimals":
        X = X * 0.1 + 0.7
    elif kind == "nudged":
        X += rng.integers(-1, 2, (n, d)) * 2.0**-50
    elif kind == "duplicates":
        X = rng.standard_normal((n, d))[rng.integers(n // 2, size=n)]
    elif kind == "collinear":
        X = rng.standard_normal((n, d))
        X[:, -1] = X[:, 0] * rng.choice([0, 2, 0.1]) + rng.choice([0, 14.62])
    y = np.append(rng.choice([-1.0, 1.0], n - 2), [-1, 1])
    return X * rng.choice([1, 1, 1e-9, 1e9], d), y


KINDS = ["continuous", "grid", "decimals", "nudged", "duplicates", "collinear"]


def test_the_brute_force_on_cases_known_by_hand():
    square, y = np.array([[0.0, 0], [1, 1], [0, 1], [1, 0]]), np.array([1, 1, -1, -1])
    assert optimum(square, y, True) == 1
    assert optimum(np.array([[0.0, 1], [0, -1]]), np.ones(2), False) == 1
    assert optimum(np.array([[1, 1], [-1 - 2**-50, -1]]), np.ones(2), False) == 0


@settings(derandomize=True, deadline=None, max_examples=60)
@given(st.integers(0, 2**32), st.integers(2, 3), st.sampled_from(KINDS), st.booleans())
def test_no_method_passes_the_optimum(seed, d, kind, intercept):
    rng = np.random.default_rng(seed)
    X, y = awkward_sample(rng, rng.integers(4, 13), d, kind)
    best = optimum(X, y, intercept)
    for method in METHODS:
        found = certify(X, y, fit_intercept=intercept, method=method, max_work=0.1, progress=False)
        assert found.least_errors <= best <= found.errors
        assert found.verify(X, y)


@pytest.mark.parametrize("method", METHODS)
def test_on_more_rows_each_method_proves_something_and_no_more_than_is_true(method):
    total = 0
    for seed, kind in enumerate(KINDS):
        X, y = awkward_sample(np.random.default_rng(seed), 150, 2, kind)
        found = certify(X, y, fit_intercept=False, method=method, max_work=0.3)
        assert found.least_errors <= optimum(X, y, False) <= found.errors
        total += found.least_errors
    assert total > 50


@pytest.fixture(scope="module")
def sample():
    return Problem(d=3, noise="probit", rate=0.1).sample(300, random_state=0)


def test_small_problems_are_solved_outright(sample):
    found = certify(*sample)
    assert (found.method, found.stopped, found.ratio) == ("exact", "optimal", 1)
    X, y = sample
    assert np.count_nonzero((X @ found.coef + found.intercept > 0) != (y > 0)) == found.errors


def test_separable_rows_need_no_proof(sample):
    X, _ = sample
    found = certify(X, X[:, 0] > 0.3)
    assert (found.errors, found.ratio, found.witness, found.stopped) == (0, 1, None, "optimal")


def test_auto_passes_the_ceiling_of_packing_on_noisy_rows():
    X, y = Problem(d=8, rate=0.2).sample(5000, random_state=0)
    found = certify(X, y, fit_intercept=False, max_work=2, progress=False)
    assert found.method == "sos" and found.least_errors > 5000 / 9


def test_a_packing_that_cannot_catch_up_is_abandoned(monkeypatch):
    X, y = Problem(d=8, rate=0.1).sample(3000, random_state=0)
    asked = []

    def method(bounds):
        def prove(Z, v, budget, **options):
            for bound in bounds:
                asked.append(bound)
                budget.spend(1)
                yield SimpleNamespace(check=lambda Z, bound=bound: bound)

        return prove

    monkeypatch.setattr(module, "BRANCHING_SWEEPS", np.inf)
    monkeypatch.setitem(module.PROVERS, "sos", method([200]))
    monkeypatch.setitem(module.PROVERS, "packing", method([20, 40, 42, 43]))
    assert certify(X, y, max_work=20).least_errors == 200
    assert asked == [200, 20, 40, 42]


@pytest.mark.parametrize("target", [0, 0.01, 0.03])
def test_a_target_stops_the_search(sample, target):
    found = certify(*sample, target=target)
    assert found.stopped == "target reached"
    assert target <= found.lower_bound <= target + 0.01


@pytest.mark.parametrize("limit", [{"time_limit": 0}, {"max_work": 0}])
def test_no_budget_gives_a_halfspace_and_no_bound(sample, limit):
    found = certify(*sample, **limit)
    assert (found.least_errors, found.stopped, found.ratio) == (0, "out of budget", np.inf)
    assert found.error < 0.2 and found.verify(*sample)


def test_labels_and_types_do_not_matter(sample):
    X, y = (10 * sample[0]).astype(np.int8), sample[1]
    words = pd.Series(np.where(y > 0, "yes", "no"))
    found = certify(pd.DataFrame(X, columns=list("abc")), words, n_jobs=np.int64(1))
    assert found.classes.tolist() == ["no", "yes"]
    assert found.least_errors == certify(X.astype(float), y).least_errors > 0


@pytest.mark.parametrize(
    "value",
    [
        lambda i: 2**60 + i,
        lambda i: 1700000000 + Decimal(i) / 10**9,
        lambda i: 1 + Fraction(i, 2**70),
    ],
)
def test_values_that_float64_would_merge_are_refused(value):
    X, y = [[value(i)] for i in range(100)], np.arange(100) < 50
    for rows in (X, pd.DataFrame(X)):
        with pytest.raises(ValueError, match="Column"):
            certify(rows, y)


@pytest.mark.parametrize(("n", "ties"), [(300, False), (6000, False), (2000, True)])
def test_the_time_limit_holds_on_wide_rows(sample, n, ties):
    certify(*sample, method="cones", max_work=0.1)  # loads the compiled code
    X, y = Problem(d=255, rate=0.3).sample(n, random_state=0)
    started = process_time()
    certify(X > 0 if ties else X, y, time_limit=0.5, n_jobs=1)
    assert process_time() - started < 1.5


def test_the_gain_over_a_given_classifier(sample):
    X, y = sample
    model = LogisticRegression().fit(X, y)
    found = certify(X, y, classifier=model)
    assert found.given_error == pytest.approx(1 - model.score(X, y))
    assert found.possible_gain == pytest.approx(found.given_error - found.lower_bound)
    assert certify(X, y, classifier=model, target=0).errors <= found.given_errors
    assert certify(X, y, predictions=model.predict(X)).given_errors == found.given_errors
    assert certify(X, y, classifier=DecisionTreeClassifier().fit(X, y)).possible_gain == 0
    assert "your classifier" in str(found)


@pytest.mark.parametrize("wrap", [np.array, pd.DataFrame])
def test_a_classifier_cannot_alter_the_rows(sample, wrap):
    X, y = sample[0] + 5, sample[1]
    model = make_pipeline(StandardScaler(copy=False), LogisticRegression()).fit(X.copy(), y)
    rows = wrap(X.copy())
    assert certify(rows, y, classifier=model).verify(X, y) and np.array_equal(rows, X)


def test_a_proof_that_fails_its_check_is_never_reported(sample, monkeypatch):
    false = PackingWitness(np.arange(300).reshape(60, 5), np.eye(4))
    monkeypatch.setitem(module.PROVERS, "packing", lambda *args, **options: iter([false]))
    with pytest.warns(RuntimeWarning, match="failed its check"):
        assert certify(*sample, method="packing").least_errors == 0


@pytest.mark.parametrize(
    ("quiet", "enabled", "terminal", "shown"),
    [
        (0, True, True, True),
        (0, False, True, False),
        (0, True, False, False),
        (9, True, True, False),
    ],
)
def test_progress_shows_only_on_long_runs_in_a_terminal(
    sample, monkeypatch, capsys, quiet, enabled, terminal, shown
):
    monkeypatch.setattr(progress, "QUIET_SECONDS", quiet)
    monkeypatch.setattr(sys.stderr, "isatty", lambda: terminal)
    certify(*sample, progress=enabled)
    assert bool(capsys.readouterr().err) == shown


def test_an_interrupt_keeps_the_bound_so_far(sample, monkeypatch):
    packing = module.PROVERS["packing"]

    def interrupted(*args, **options):
        yield next(packing(*args, **options))
        raise KeyboardInterrupt

    monkeypatch.setitem(module.PROVERS, "packing", interrupted)
    with pytest.raises(KeyboardInterrupt) as caught:
        certify(*sample, method="packing")
    found = caught.value.certificate
    assert found.stopped == "interrupted" and found.least_errors > 0 and found.verify(*sample)


def test_an_interrupt_before_any_bound_still_gives_a_certificate(sample, monkeypatch):
    monkeypatch.setattr(module, "search_halfspace", Mock(side_effect=KeyboardInterrupt))
    with pytest.raises(module.Interrupted) as caught:
        certify(*sample)
    assert caught.value.certificate.least_errors == 0 and caught.value.certificate.verify(*sample)


@pytest.mark.parametrize("method", METHODS)
def test_a_legacy_random_state_is_a_seed(sample, method):
    assert (
        certify(
            *sample, method=method, max_work=0.1, random_state=np.random.RandomState(0)
        ).least_errors
        > 0
    )


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"method": "fast"}, "method must be"),
        ({"target": 5}, "target must lie"),
        ({"time_limit": -1}, "time_limit"),
        ({"max_work": np.nan}, "max_work"),
        ({"n_jobs": 0}, "n_jobs"),
        ({"fit_intercept": "no"}, "fit_intercept"),
        ({"predictions": [1, -1]}, "lengths differ"),
        ({"predictions": np.full(300, 0.5)}, "not scores"),
        ({"predictions": np.ones(300), "classifier": LogisticRegression()}, "not both"),
        ({"classifier": LogisticRegression()}, "not fitted"),
        ({"y": np.ones(300)}, "one class"),
        ({"X": np.full((300, 2), np.nan)}, "Column 0"),
        ({"X": np.ones((300, 256))}, "1 to 256 columns"),
        ({"X": np.ones((300, 40)), "method": "sos"}, "2 to 40 columns"),
    ],
)
def test_bad_input_is_named(sample, options, message):
    with pytest.raises(ValueError, match=message):
        certify(**{"X": sample[0], "y": sample[1]} | options)
