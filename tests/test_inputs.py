"""Ordinary inputs that break statistical software, at every kind of entry point."""

import subprocess
import sys
import tracemalloc
from dataclasses import replace
from decimal import Decimal
from fractions import Fraction

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone

import tlcore as tl

LEARNERS = [
    tl.AveragingClassifier(),
    tl.LowDegreeClassifier(np.int64(2)),
    tl.SigmoidClassifier(),
    tl.ExactClassifier(max_work=1),
    tl.TesterLearner(max_work=0.3),
]
TESTERS = [tl.MomentTester(np.int8(4)), tl.SpectralTester(2), tl.StripTester([1, 0, 0], width=0.3)]
each_learner = pytest.mark.parametrize("learner", LEARNERS, ids=lambda x: type(x).__name__)
each_tester = pytest.mark.parametrize("tester", TESTERS, ids=lambda x: type(x).__name__)


def sample(n=60):
    X, y = tl.Problem(3, rate=0.1).sample(n, 0)
    return pd.DataFrame(X, columns=["age", "dose", "mass"]), y


@pytest.mark.parametrize("value", [np.nan, np.inf, "n/a"])
@pytest.mark.parametrize(
    "entry",
    [
        *(clone(x).fit for x in LEARNERS),
        *(x.test for x in TESTERS),
        tl.SpectralFilter().fit,
        tl.certify,
        tl.l1_regression,
    ],
)
def test_a_bad_cell_is_named(entry, value):
    X, y = sample()
    X["dose"] = [*X.dose[:-1], value]
    with pytest.raises(ValueError, match="Column 'dose'"):
        entry(X, y)


@each_tester
def test_overflow_never_accepts(tester):
    X = sample(2000)[0].to_numpy(copy=True)
    X[0] = 1e200
    assert tester.test(X).verdict == "inconclusive"


@each_tester
@pytest.mark.parametrize("dtype", [np.int8, np.int32, bool, np.float32])
def test_narrow_types_give_the_float64_result(tester, dtype):
    X = np.random.default_rng(0).integers(-2, 3, (500, 3)).astype(dtype) * dtype(50)
    assert tester.test(X).statistic == pytest.approx(tester.test(X.astype(float)).statistic)


@each_learner
@pytest.mark.parametrize(
    "classes", [["no", "yes"], [False, True], [1, 2], np.uint8([0, 1]), [0.5, 1.5]]
)
def test_predictions_come_back_in_the_callers_labels(learner, classes):
    X, y = sample()
    relabel = lambda signs: np.asarray(classes)[(signs > 0).astype(int)]  # noqa: E731
    expected = relabel(clone(learner).fit(X, y).predict(X))
    assert np.array_equal(clone(learner).fit(X, relabel(y)).predict(X), expected)


@each_learner
@pytest.mark.parametrize(
    ("rows", "y", "message"),
    [
        (3, [1, 1, 1], "one class"),
        (3, [0, 1, 2], "3 classes"),
        (0, [], "0 sample"),
        (3, [0, 1], "lengths differ"),
        (3, [0, 1, None], "empty cell"),
    ],
)
def test_bad_labels_say_which(learner, rows, y, message):
    with pytest.raises(ValueError, match=message):
        clone(learner).fit(sample()[0][:rows], y)


@each_tester
@pytest.mark.parametrize("column", [14.62, 0.0, "age", "coin"])
def test_a_gaussian_tester_names_a_degenerate_column(tester, column):
    X, _ = sample(20_000)
    X["dose"] = {"age": X.age, "coin": 3.0 * (X.dose > 0)}.get(column, column)
    outcome = tester.test(X)
    assert outcome.verdict == "reject"
    assert "'dose'" in outcome.reason


@each_tester
def test_too_few_rows_is_inconclusive_with_the_count(tester):
    outcome = tester.test(sample(5)[0])
    assert outcome.verdict == "inconclusive"
    assert "needs at least" in outcome.reason


@each_learner
def test_learners_fit_fewer_rows_than_columns(learner):
    X, y = np.random.default_rng(0).standard_normal((6, 12)), [0, 1] * 3
    assert clone(learner).fit(X, y).score(X, y) >= 0.5


@pytest.mark.parametrize(
    "entry",
    [
        tl.LowDegreeClassifier(8).fit,
        tl.MomentTester(8).test,
        tl.SpectralTester(8).test,
        tl.SpectralFilter(8).fit,
    ],
)
def test_a_huge_basis_is_refused_with_its_size(entry):
    with pytest.raises(ValueError, match="1,916,797,311"):
        entry(np.random.default_rng(0).standard_normal((10, 50)), [0, 1] * 5)


@each_learner
def test_reordered_columns_are_an_error_in_every_method(learner):
    X, y = sample()
    model, swapped = clone(learner).fit(X, y), X[["dose", "age", "mass"]]
    calls = [
        model.predict,
        model.decision_function,
        tl.SpectralFilter().fit(X).keep,
        lambda table: tl.StripTester().test(table, y, model),
    ]
    for call in calls:
        with pytest.raises(ValueError, match="feature names"):
            call(swapped)


@pytest.mark.parametrize(
    "tester", [tl.MomentTester(2), tl.SpectralTester(1), tl.StripTester(np.ones(8))], ids=repr
)
def test_testers_stream_a_memory_map(tester, tmp_path):
    X = np.memmap(tmp_path / "rows", np.float32, "w+", shape=(2_000_000, 8))
    np.random.default_rng(0).standard_normal(dtype=np.float32, out=X)
    tracemalloc.start()
    outcome = tester.test(X)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert outcome.accepted
    assert peak < X.nbytes / 2


def test_the_library_loads_no_plotting_notebook_or_cvxpy_code():
    program = (
        "import sys, tlcore; [getattr(tlcore, name) for name in tlcore.__all__];"
        "print([m for m in ('matplotlib', 'IPython', 'cvxpy') if m in sys.modules])"
    )
    assert subprocess.check_output([sys.executable, "-c", program], text=True).strip() == "[]"


@pytest.mark.parametrize(
    "wrap", [list, np.array, pd.DataFrame, lambda X: np.array(X, np.longdouble)]
)
def test_no_proof_is_given_about_rounded_values(wrap):
    X, y = [[0, 2**60], [0, 2**60 + 1]] * 5, [0, 1] * 5  # separable, but not after rounding
    if np.array(wrap(X)).tolist() != X:
        pytest.skip("long double is no wider than double here")
    for entry in (tl.certify, tl.ExactClassifier().fit):
        with pytest.raises(ValueError, match=r"Column '?1'? has more digits"):
            entry(wrap(X), y)
    assert tl.certify(wrap([[0, 2**60], [0, 2**61]] * 5), y).errors == 0


@pytest.mark.parametrize("wrap", [list, lambda X: np.array(X, dtype=object), pd.DataFrame])
@pytest.mark.parametrize(
    "pair",
    [
        (Decimal("1700000000.000000001"), Decimal("1700000000.000000002")),
        (Fraction(1), 1 + Fraction(1, 10**20)),
        (Fraction(0), Fraction(1, 10**400)),
        (10**30, 10**30 + 1),
        (10**400, 10**400 + 1),
        (np.int64(2**60), np.int64(2**60 + 1)),
        (np.uint64(2**63), np.uint64(2**63 + 1)),
        ("1.00000000000000001", "1.00000000000000002"),
    ],
    ids=lambda pair: type(pair[0]).__name__,
)
def test_values_that_reading_would_merge_are_refused(wrap, pair):
    if wrap is pd.DataFrame and pair[0] == 10**400:
        wrap = lambda X: pd.DataFrame(X, dtype=object)  # noqa: E731
    for entry in (tl.certify, tl.ExactClassifier().fit, tl.ExactTreeClassifier().fit):
        with pytest.raises(ValueError, match=r"more digits|too large|not numeric"):
            entry(wrap([[0.5, value] for value in pair]), [0, 1])


@pytest.mark.parametrize("wrap", [list, np.array, pd.DataFrame])
def test_exact_decimals_and_fractions_are_read(wrap):
    X = [[Decimal("0.25"), Fraction(1, 8), 2**80], [Decimal("0.5"), Fraction(3), 2**81]]
    assert tl.ExactClassifier().fit(wrap(X), [0, 1]).errors_ == 0


def test_an_array_of_text_is_refused():
    with pytest.raises(ValueError, match="Column '0' is not numeric"):
        tl.certify(np.array([["2020_01"], ["2020_02"]]), [0, 1])


def test_a_certificate_cannot_be_relabelled_optimal():
    X, y = sample()
    weak = tl.certify(X, y, target=0)
    assert weak.verify(X, y)
    assert not replace(weak, stopped="optimal").verify(X, y)


def test_too_many_columns_are_refused_before_any_learning():
    class Unreached:
        def fit(self, X, y):
            pytest.fail("the learner ran")

    with pytest.raises(ValueError, match="256 columns"):
        tl.TesterLearner(Unreached()).fit(np.eye(300), [0, 1] * 150)


def test_an_unfinished_exact_search_is_reported_as_out_of_budget():
    X, y = tl.Problem(7, rate=0.2).sample(900, 0)
    assert tl.certify(X, y, method="exact", max_work=0.2, progress=False).stopped == "out of budget"
