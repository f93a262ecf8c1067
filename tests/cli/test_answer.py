import numpy as np
import pandas as pd
import pytest

import tlcore as tl
from tlcore.cli.answer import assess
from tlcore.cli.held_out import hold_out
from tlcore.cli.tables import Table
from tlcore.numerics.budget import Budget


def answer(X, y, predictions=None, work=0.5):
    given = None if predictions is None else pd.Series(predictions)
    return assess(Table(pd.DataFrame(X), pd.Series(y), given), Budget(max_work=work), n_jobs=1)


def test_your_predictions_can_be_beaten_or_not():
    X, y = tl.Problem(2, rate=0.1).sample(400, 0)
    planted, useless = np.sign(X.T)
    assert answer(X, y, planted, work=2).verdict == "no"
    beaten = answer(X, y, useless)
    assert beaten.verdict == "yes"
    assert "cannot be refitted" in str(beaten)
    unproved = answer(X, y, planted, work=0)
    assert unproved.verdict == "cannot tell"
    assert str(unproved).count("empty: 0") == 2


def test_outliers_that_mislead_logistic_regression_give_a_real_gain():
    X = np.random.default_rng(0).normal(size=(600, 2))
    y = np.sign(X[:, 0])
    X[:40, 0] *= -20
    assert answer(X, y).verdict == "yes"


@pytest.mark.parametrize("repeats", [1, 20])
def test_memorising_random_labels_is_a_gain_on_these_rows_only(repeats):
    rng = np.random.default_rng(0)
    X, y = rng.normal(size=(60, 12)), rng.choice([-1, 1], 60)
    found = answer(X.repeat(repeats, axis=0), y.repeat(repeats))
    assert found.verdict == "these rows only"
    assert found.held_out.wrong.mean() > 0.3
    assert found.held_out.high - found.held_out.low > 0.2  # copies add no evidence
    assert ("repeat the features" in str(found)) == (repeats > 1)
    assert "empty: a constant" in str(found) or repeats > 1


def test_one_common_row_cannot_decide_the_interval():
    """The zero row is one draw, so being right on it by chance is no evidence."""
    X = np.r_[np.random.default_rng(0).normal(size=(60, 2)), np.zeros((300, 2))]
    y = np.sign(X[:, 0] + 1)
    held = hold_out(X, y, np.r_[y[:60], -y[60:]], 0.99, Budget(max_work=0.05), 0)
    assert held.gain > 0.8 and held.low < 0


def test_a_gain_from_giving_up_the_rare_class_is_shown():
    rng = np.random.default_rng(0)
    y = np.repeat([0, 1], [380, 20])
    found = answer(rng.normal(size=(400, 1)), y, np.where(np.arange(400) >= 300, 1, 0))
    rare = found.class_errors[1]
    assert (rare["rows"], rare["baseline"], found.class_errors[0]["baseline"]) == (20, 0, 80)
    assert rare["found"] >= 18
    assert "Class 1 pays" in str(found)


def test_the_interval_covers_a_known_gain():
    """With labels that ignore the rows, every classifier errs half of the time on new rows."""
    covered = []
    for seed in range(60):
        rng = np.random.default_rng(seed)
        X, (y, given) = rng.normal(size=(80, 2)), rng.choice([-1.0, 1.0], (2, 80))
        held = hold_out(X, y, given, 0.9, Budget(max_work=0), seed)
        covered.append(held.low <= 0 <= held.high)
    assert sum(covered) >= 54
