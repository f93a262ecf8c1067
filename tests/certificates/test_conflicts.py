from fractions import Fraction

import numpy as np
import pytest

from tlcore.certificates.checkers.cone_tree import PackingWitness
from tlcore.numerics.conflicts import proved_conflicts

TRIANGLES = np.array([[1.0, 0], [0, 1], [-1, -2], [2, 1], [-3, 1], [1, -5]])


def is_proved(rows, transform=None):
    Z = np.array(rows, dtype=float)
    transform = np.eye(Z.shape[1]) if transform is None else np.array(transform, dtype=float)
    return proved_conflicts(Z, np.arange(len(Z))[None], transform)[0]


@pytest.mark.parametrize(
    "rows",
    [
        [[0, 0]],
        [[0.1, 0.3], [-0.1, -0.3]],
        [[1, 3], [-3, -9]],
        [[1e-200, 0], [0, 1e200], [-1, -2]],
        [[1, 1, 1], [-2, -3, -1], [3, 5, 1]],
    ],
)
def test_true_conflicts_are_proved(rows):
    assert is_proved(rows)


@pytest.mark.parametrize(
    "rows",
    [
        [[5e-324, 0]],
        [[1, 1], [1, 1]],
        [[1, 1], [-1 - 2**-50, -1]],
        [[1, 0], [0, 1], [1, -2]],
        [[1, 1e-300], [-1, 1e-300], [0, 1]],
        [[0.1, 1, 1], [-0.2, -2, -1], [0.3, 3, 1]],
        [[1, 0], [-1, 1e-320]],
    ],
)
def test_separable_rows_are_not(rows):
    assert not is_proved(rows)


def test_a_transform_cannot_hide_a_direction():
    assert not is_proved([[1, 1e-30], [-1, 1e-30]], [[1], [0]])
    assert not is_proved([[1, 0, 1], [0, 1, 1], [-1, -1, 1]], np.eye(3, 2))
    assert is_proved([[1, 0, 1], [0, 1, 1], [-1, -1, -2]], np.eye(3, 2))


def test_triangles_that_graze_the_origin_agree_with_rational_signs():
    rng = np.random.default_rng(0)
    count = 3000
    A = rng.standard_normal((count, 3, 2))
    nudge = rng.standard_normal((count, 2)) * 10 ** rng.uniform(-19, -9, (count, 1))
    A[:, 1] = nudge - rng.random((count, 1)) * A[:, 0]
    Q = np.vectorize(Fraction, otypes=[object])(A)
    turns = Q[..., 0] * np.roll(Q[..., 1], 1, axis=1) - Q[..., 1] * np.roll(Q[..., 0], 1, axis=1)
    truth = (turns > 0).all(axis=1) | (turns < 0).all(axis=1)
    conflicts = np.arange(3 * count).reshape(count, 3)
    proved = proved_conflicts(A.reshape(-1, 2), conflicts, rng.standard_normal((2, 2)))
    assert not (proved & ~truth).any()
    assert proved.sum() > 0.2 * truth.sum() > 0


def test_disjoint_conflicts_add():
    assert PackingWitness(np.array([[0, 1, -1, 2], [3, 4, 5, -1]]), np.eye(2)).check(TRIANGLES) == 2


@pytest.mark.parametrize(
    ("conflicts", "transform"),
    [
        ([[0, 1, 2], [0, 1, 2]], np.eye(2)),
        ([[0, 1, 2], [-6, -5, -4]], np.eye(2)),
        ([[0, 1, 2], [-1, -1, -1]], np.eye(2)),
        ([[0, 1, 6]], np.eye(2)),
        ([[0, 1, 3]], np.eye(2)),
        ([[0, 1, -1]], np.eye(2)),
        ([[0.0, 1.0, 2.0]], np.eye(2)),
        ([0, 1, 2], np.eye(2)),
        ([[0, 1, 2]], np.eye(3)),
        ([[0, 1, 3]], np.zeros((2, 2))),
        ([[0, 1, 3]], np.full((2, 2), np.nan)),
        ([[0, 1, 3]], np.full((2, 2), 1e308)),
        ([[0, -1, -1]], np.zeros((2, 0))),
    ],
)
def test_faulty_witnesses_are_refused(conflicts, transform):
    with pytest.raises(ValueError):
        PackingWitness(np.array(conflicts), transform).check(TRIANGLES)
