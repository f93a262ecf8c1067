"""The halfspaces that the training rows, as they are, cannot rule out. These arguments are ours.

Let f be the halfspace of least joint error. It is fixed before the training rows are drawn, so its
errors on them give a binomial floor under its training error, and the rest of the joint error is
all that it can have on the test rows. Our classifier's test error is at most that rest, plus the
share of test rows on which the two disagree. We maximise this sum over all f, by bisecting boxes of
coefficients. The boxes cover every halfspace at every step, so stopping early is safe.
A box is its centre and then its radii. Up to scale, every vector is on a face of the unit cube.
"""

import numpy as np
from scipy.linalg import solve_triangular
from scipy.optimize import nnls
from scipy.special import betaincinv

from tlcore.numerics.budget import Budget
from tlcore.numerics.geometry import unit
from tlcore.numerics.rounding import rounding_error
from tlcore.numerics.validation import Array
from tlcore.shift.base import NoBound

PAIRS_AT_ONCE = 2_000_000  # of a box and a row
STEPS_PER_WORK, STEPS_TO_SORT = 3e9, 50  # a step is one coordinate of one such pair
WALLS_PER_COLUMN = 40  # training rows near the boundary that are used to confine the separators
CLOSE_ENOUGH = 1.25  # stop once the bound is within this factor of a rival that was found


def worst_rival(
    training: Array, tested: Array, joint_error: float, failure: float, budget: Budget
) -> tuple[float, Array]:
    """Bound the test error, and mark the test rows that some remaining rival may relabel.

    Rows come from :func:`aligned`: training rows signed by label, and test rows by prediction.
    """
    n, rows, D = len(training), len(training) + len(tested), training.shape[1] // 2
    rest = joint_error - np.append(0, betaincinv(np.arange(n) + 1, n - np.arange(n), failure))
    rest[rest < 0] = -np.inf

    def assess(boxes: Array) -> Array:
        wrong = np.count_nonzero(_surely_right(boxes * np.repeat([-1, 1], D), training), axis=1)
        right = np.count_nonzero(_surely_right(boxes, tested), axis=1)
        return rest[wrong] + 1 - right / len(tested)

    faces = np.vstack([np.eye(D), -np.eye(D)])
    boxes, batch = np.hstack([faces, 1 - np.abs(faces)]), PAIRS_AT_ONCE // rows + 1
    bounds, found = np.concatenate([assess(box[None]) for box in boxes]), 0.0
    if np.ldexp(budget.remaining * STEPS_PER_WORK, -D) < rows * D:
        budget = Budget(max_work=0)  # too little to halve each side of the boxes even once
    while found < 0.99 and bounds.max() > CLOSE_ENOUGH * found and not budget.exhausted:
        order = np.argsort(-bounds)[: np.count_nonzero(bounds >= 0)]
        worst, others = boxes[order[:batch]], order[batch:]
        found = max(found, assess(worst[:4] * np.repeat([1, 0], D)).max())
        step = worst[:, D:] * np.eye(D)[worst[:, D:].argmax(axis=1)] / 2
        halves = np.vstack([worst + np.hstack([side * step, -step]) for side in (-1, 1)])
        boxes = np.vstack([boxes[others], halves])
        bounds = np.append(bounds[others], assess(halves))
        budget.spend((len(halves) * rows + len(boxes) * STEPS_TO_SORT) * D / STEPS_PER_WORK)
    if bounds.max() < 0:
        raise NoBound("the training labels alone show that the joint error is larger")

    boxes, doubtful = boxes[bounds >= 0], np.zeros(len(tested), dtype=bool)
    for start in range(0, len(boxes), batch):
        doubtful[~doubtful] = ~_surely_right(boxes[start : start + batch], tested[~doubtful]).all(0)
    return float(bounds.max()), doubtful


def beyond_reach(training: Array, tested: Array) -> Array:
    """Mark, by one product, test rows on which every separator of the training rows agrees with us.

    A separator v has ``v @ g >= 0`` for any nonnegative combination g of training rows. So if g is
    near an axis or its negative, ``|v|`` on that axis is small. Where all but the first are below
    1, v lies in one of two boxes, and a single row that is surely wrong rules out either.
    """
    D = training.shape[1] // 2
    walls = training[np.argsort(np.abs(training[:, 0]))[: WALLS_PER_COLUMN * D]]
    targets = np.vstack([np.eye(D)[1:], -np.eye(D)[1:]])
    weights = np.zeros((len(targets), len(walls)))
    for row, target in zip(weights, targets):
        row[:] = nnls(walls[:, :D].T, target, maxiter=100 * len(walls))[0]
    rounding = rounding_error(weights @ np.abs(walls).sum(axis=1) + 1, len(walls) + 2 * D)
    misses = np.abs(weights @ walls[:, :D] - targets).sum(axis=1) - weights @ walls[:, -1]
    radii = (misses + rounding).reshape(2, -1).max(axis=0)
    boxes = np.array([[side, *np.zeros(D), *radii] for side in (1, -1)])
    possible = ~_surely_right(boxes * np.repeat([-1, 1], D), training).any(axis=1)
    return _surely_right(boxes[possible], tested).all(axis=0) & (radii < 1).all() & possible.any()


def aligned(training: Array, tested: Array, vector: Array) -> tuple[Array, Array]:
    """Change coordinates so that the training rows are white and ``vector`` is the first axis.

    The map is invertible, so no halfspace is lost. Each result holds the new rows, their negated
    sizes, and a negated allowance for rounding, so that one product gives a box's least margin.
    """
    D, scale = len(vector), np.maximum(np.abs(training).max(axis=0), 1e-150)
    root = np.linalg.qr(np.vstack([training / scale, 1e-6 * np.eye(D)]), mode="r")
    turn = np.linalg.qr((root @ unit(vector * scale))[:, None], mode="complete")[0]
    transform, results = solve_triangular(root, turn), []
    for rows in (training / scale, tested / scale):
        moved, size = rows @ transform, (np.abs(rows) @ np.abs(transform)).sum(axis=1)
        results.append(np.column_stack([moved, -np.abs(moved), -rounding_error(size, 8 * D)]))
    return results[0], results[1]


def _surely_right(boxes: Array, rows: Array) -> Array:
    """For each box and row, whether every vector in the box has a positive margin. NaN is not."""
    return np.column_stack([boxes, np.ones(len(boxes))]) @ rows.T > 0
