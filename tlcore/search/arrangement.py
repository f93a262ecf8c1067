"""The best cell of a hyperplane arrangement, by enumeration in Python integers."""

from math import comb

import numpy as np

from tlcore.numerics.arithmetic import restrict
from tlcore.numerics.budget import CALL, INTEGER, Budget
from tlcore.numerics.validation import Array

WORD = 256  # bits beyond which the cost of a product grows as their square


def enumeration_cost(n: int, D: int) -> float:
    """The work of :func:`best_cell` on ``n`` rows of ``D`` columns, at most."""
    return comb(n, max(D - 2, 0)) * (6 * CALL + INTEGER * n * n * D / 2.5)


def best_cell(
    rows: Array, weights: Array, budget: Budget, start: int = 0, divisor: int = 1
) -> Array:
    """Mark the rows with ``row @ v > 0``, for a ``v`` that makes their total weight greatest.

    No row may be zero. Some best ``v`` lies in an open cell of the arrangement. Delete redundant
    rows from that cell's description, first to last, until one cannot be deleted. That row carries
    a facet, which is an open cell of the other rows on its hyperplane and is described by later
    rows alone. So it is enough to try each row from ``start`` on, recurse on its hyperplane with
    later rows as pivots, and step off to the side better for the rows parallel to it.
    """
    n, D = rows.shape
    budget.charge(rows.size, 6 * CALL + 5 * INTEGER * rows.size)
    if D == 2 and n:
        return _best_sector(rows, weights, budget, start)
    best = np.zeros(n, dtype=bool)
    seen = np.zeros(n, dtype=bool)
    for index in range(start, n):
        if seen[index]:
            continue
        restricted, column, next_divisor = restrict(rows, rows[index], divisor)
        parallel = (restricted == 0).all(axis=1)
        seen |= parallel
        side = rows[:, column] > 0
        if weights[parallel & side].sum() < weights[parallel & ~side].sum():
            side = ~side
        later = int(np.count_nonzero(~parallel[:index]))
        side[~parallel] = best_cell(
            restricted[~parallel], weights[~parallel], budget, later, next_divisor
        )
        if weights @ side > weights @ best:
            best = side
    return best


def _best_sector(rows: Array, weights: Array, budget: Budget, start: int) -> Array:
    """The same in the plane: look on both sides of both ends of each pivot's line."""
    best = np.zeros(len(rows), dtype=bool)
    upper = np.where(rows[:, 0] != 0, rows[:, 0], rows[:, 1]) > 0
    cost = INTEGER * (1 + (np.abs(rows).max().bit_length() / WORD) ** 2)
    for first in range(start, len(rows), 64):
        pivots = rows[first : first + 64]
        budget.charge(len(pivots) * len(rows), len(pivots) * len(rows) * cost)
        left, right = np.outer(pivots[:, 0], rows[:, 1]), np.outer(pivots[:, 1], rows[:, 0])
        ahead, parallel = left > right, left == right
        cells = np.vstack([np.where(parallel, upper, ahead), np.where(parallel, ~upper, ahead)])
        cells = np.vstack([best, cells, ~cells])
        best = cells[(cells @ weights).argmax()]
    return best
