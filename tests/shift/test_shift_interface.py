import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone
from sklearn.datasets import load_breast_cancer
from sklearn.exceptions import NotFittedError
from sklearn.utils.estimator_checks import check_estimator

from tlcore import Hypercube
from tlcore.shift.discrepancy import DiscrepancyShiftLearner
from tlcore.shift.halfspaces import HalfspaceShiftLearner
from tlcore.shift.hulls import SeparableShiftLearner
from tlcore.shift.intersections import IntersectionShiftLearner
from tlcore.shift.moments import MomentShiftLearner, TolerantShiftLearner

LEARNERS = [
    MomentShiftLearner(reference=Hypercube()),
    TolerantShiftLearner(reference=Hypercube()),
    DiscrepancyShiftLearner(reference=Hypercube()),
    HalfspaceShiftLearner(),
    SeparableShiftLearner(),
    IntersectionShiftLearner(),
]
each_learner = pytest.mark.parametrize("learner", LEARNERS, ids=lambda m: type(m).__name__)


def draw(learner, n, rng):
    X = rng.standard_normal((n, 3))
    return np.sign(X) if hasattr(learner, "reference") else X


@each_learner
def test_estimator_contract(learner):
    check_estimator(type(learner)(), on_skip=None)


@each_learner
def test_unshifted_rows_are_accepted_and_the_conditions_are_stated(learner):
    rng = np.random.default_rng(0)
    X, X_test = draw(learner, 3000, rng), draw(learner, 3000, rng)
    model = clone(learner).fit(X, np.where(X[:, 0] > 0, "yes", "no"))
    outcome = model.test(X_test, joint_error=0)
    wrong = model.predict(X_test) != np.where(X_test[:, 0] > 0, "yes", "no")
    assert outcome.accepted
    assert wrong.mean() <= outcome.error_bound <= 0.1
    assert (wrong & outcome.answered).mean() <= outcome.answered_error_bound
    assert "best joint error" in str(outcome) and "independent draws from" in str(outcome)


@each_learner
def test_false_alarms_keep_to_the_stated_rate(learner):
    rng = np.random.default_rng(1)
    verdicts = []
    for _ in range(12):
        X = draw(learner, 600, rng)
        model = clone(learner).fit(X, X[:, 0] > 0)
        verdicts.append(model.test(draw(learner, 200, rng), joint_error=0, epsilon=1e-9).verdict)
    assert verdicts.count("reject") <= 1


POLYNOMIAL = [MomentShiftLearner, TolerantShiftLearner, DiscrepancyShiftLearner]


@pytest.mark.parametrize("kind", POLYNOMIAL)
def test_training_rows_that_miss_the_reference_are_named(kind):
    rng = np.random.default_rng(0)
    table = load_breast_cancer()
    order = rng.permutation(len(table.data))
    real, laplace = table.data[order, :4], rng.laplace(size=(5000, 3))
    for X, y, X_test in [
        (laplace, laplace[:, 0] > 0, laplace),
        (real[:400], table.target[order[:400]], real[400:]),
    ]:
        outcome = kind().fit(X, y).test(X_test, joint_error=0.2)
        assert outcome.verdict == "inconclusive" and "training rows" in outcome.reason


@pytest.mark.parametrize("kind", [*POLYNOMIAL, HalfspaceShiftLearner])
def test_heavy_tails_that_few_training_rows_hide_are_no_shift(kind):
    rng, alarms = np.random.default_rng(0), 0
    for _ in range(15):
        X, X_test = np.split(rng.standard_t(6, (3060, 2)) * (2 / 3) ** 0.5, [60])
        outcome = kind().fit(X, X[:, 0] > 0).test(X_test, joint_error=0, epsilon=1e-9)
        alarms += outcome.verdict == "reject"
    assert alarms <= 1


@pytest.mark.parametrize("kind", POLYNOMIAL)
def test_sorting_the_test_rows_is_no_shift(kind):
    rng, alarms = np.random.default_rng(0), 0
    for _ in range(15):
        X, X_test = np.split(rng.choice([-1.0, 1.0], (3600, 7)), [3000])
        model = kind(degree=4, reference=Hypercube()).fit(X, X[:, 0])
        alarms += model.test(X_test[np.lexsort(X_test.T)], joint_error=0.1).verdict == "reject"
    assert alarms <= 1


@pytest.mark.parametrize("kind", POLYNOMIAL)
def test_rows_off_the_cube_get_no_bound_and_the_right_blame(kind):
    X = np.random.default_rng(0).choice([-1.0, 1.0], (900, 4))
    shifted = kind(reference=Hypercube()).fit(X, X[:, 0]).test(X / 2, joint_error=0)
    unfit = kind(reference=Hypercube()).fit(X / 2, X[:, 0] > 0).test(X, joint_error=0)
    assert (shifted.verdict, shifted.error_bound) == ("reject", 1)
    assert (unfit.verdict, unfit.error_bound) == ("inconclusive", 1)
    assert "training rows" in unfit.reason


def test_copied_training_rows_are_reported():
    X = np.repeat(np.random.default_rng(0).standard_normal((60, 6)), 20, axis=0)
    with pytest.warns(UserWarning, match="repeat"):
        model = HalfspaceShiftLearner().fit(X, X[:, 0] > 0)
    assert "repeat a training row" in str(model.test(X, joint_error=0.01))


@each_learner
def test_random_labels_are_never_accepted(learner):
    rng = np.random.default_rng(2)
    model = clone(learner).fit(draw(learner, 1500, rng), rng.integers(2, size=1500))
    outcome = model.test(draw(learner, 1500, rng), joint_error=0)
    assert outcome.verdict == "inconclusive" and outcome.error_bound > 0.4


@each_learner
def test_huge_and_single_rows_get_a_sound_answer(learner):
    rng = np.random.default_rng(3)
    X = draw(learner, 1500, rng)
    model = clone(learner).fit(X, X[:, 0] > 0)
    on_boundary = X[:100] * [0, 1e200, 1e200]
    assert not model.test(on_boundary, joint_error=0).accepted
    assert 0 <= model.test(X[:1], joint_error=0).error_bound <= 1


@each_learner
def test_bad_input(learner):
    X = pd.DataFrame(draw(learner, 300, np.random.default_rng(4)), columns=list("abc"))
    with pytest.raises(NotFittedError):
        clone(learner).test(X, joint_error=0)
    model = clone(learner).fit(X, X.a > 0)
    with pytest.raises(ValueError, match="same order"):
        model.test(X[list("bac")], joint_error=0)
    with pytest.raises(ValueError, match="'b' holds NaN"):
        model.test(X.assign(b=np.nan), joint_error=0)
    with pytest.raises(ValueError, match="joint_error"):
        model.test(X, joint_error=np.nan)
    with pytest.raises(TypeError, match="joint_error"):
        model.test(X)
