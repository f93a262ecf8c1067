"""Hyperplane arrangements in integer arithmetic: slow, and free of rounding.

Matrices here are numpy arrays of Python integers.
"""

from collections.abc import Callable
from math import comb

import numpy as np

from tlcore.numerics.validation import Array

Charge = Callable[[float, float], None]  # takes a count of operations and their extra work


def integer_rows(A: Array) -> Array:
    """Each row of a finite float matrix, times a power of two that makes it whole."""
    fraction, exponent = np.frexp(A)
    shift = exponent - exponent.min(axis=1, keepdims=True)
    rows = np.ldexp(fraction, 53).astype(np.int64).astype(object) << shift.astype(object)
    bits = np.bitwise_or.reduce(rows, axis=1, keepdims=True)
    return rows // np.maximum(bits & -bits, 1)


def integer_matrix(A: Array) -> Array:
    """A finite float matrix, times one power of two that makes it whole."""
    return integer_rows(A.reshape(1, -1)).reshape(A.shape)


def rounded_rows(rows: Array) -> Array:
    """Each row over the sum of its sizes, with every entry correctly rounded to a float."""
    return (rows / np.maximum(np.abs(rows).sum(axis=1, keepdims=True), 1)).astype(np.float64)


def _restrict(rows: Array, pivot: Array, divisor: int) -> tuple[Array, int, int]:
    """The rows as functions on the hyperplane ``pivot @ v = 0``, up to one positive factor.

    Also returns the column eliminated and the divisor for the next step. Division by the previous
    pivot is exact, as in Bareiss's elimination, and keeps the integers short.
    """
    column = int(np.flatnonzero(pivot)[0])
    pivot = pivot if pivot[column] > 0 else -pivot
    others = np.arange(len(pivot)) != column
    restricted = pivot[column] * rows[:, others] - rows[:, [column]] * pivot[others]
    return restricted // divisor, column, pivot[column]


def spanning_columns(rows: Array) -> list[int]:
    """Independent columns that span all the others. Their number is the rank."""
    unused, spanning, divisor = list(range(rows.shape[1])), [], 1
    while len(rows := rows[(rows != 0).any(axis=1)]):
        rows, column, divisor = _restrict(rows[1:], rows[0], divisor)
        spanning.append(unused.pop(column))
    return spanning


def cancels(rows: Array) -> bool:
    """Whether the first linear dependence among the rows has coefficients of one sign."""
    n, D = rows.shape
    rows, divisor = np.hstack([rows, np.eye(n, dtype=np.int64).astype(object)]), 1
    for width in range(D, D - n, -1):
        if not (rows[0, :width] != 0).any():
            return bool((rows[0] >= 0).all())  # its own coefficient is positive
        rows, _, divisor = _restrict(rows[1:], rows[0], divisor)
    return False


def enumeration_cost(n: int, D: int) -> float:
    """The work of :func:`best_cell` on ``n`` rows of ``D`` columns, at most."""
    return comb(n, max(D - 2, 0)) * (6e-5 + 4e-8 * n * n * D)


def best_cell(
    rows: Array, weights: Array, charge: Charge, start: int = 0, divisor: int = 1
) -> Array:
    """Mark the rows with ``row @ v > 0``, for a ``v`` that makes their total weight greatest.

    No row may be zero. Some best ``v`` lies in an open cell of the arrangement. Delete redundant
    rows from that cell's description, first to last, until one cannot be deleted. That row carries
    a facet, which is an open cell of the other rows on its hyperplane and is described by later
    rows alone. So it is enough to try each row from ``start`` on, recurse on its hyperplane with
    later rows as pivots, and step off to the side better for the rows parallel to it.
    """
    n, D = rows.shape
    charge(rows.size, 6e-5 + 5e-7 * rows.size)
    if D == 2 and n:
        return _best_sector(rows, weights, charge, start)
    best = np.zeros(n, dtype=bool)
    seen = np.zeros(n, dtype=bool)
    for index in range(start, n):
        if seen[index]:
            continue
        restricted, column, next_divisor = _restrict(rows, rows[index], divisor)
        parallel = (restricted == 0).all(axis=1)
        seen |= parallel
        side = rows[:, column] > 0
        if weights[parallel & side].sum() < weights[parallel & ~side].sum():
            side = ~side
        later = int(np.count_nonzero(~parallel[:index]))
        side[~parallel] = best_cell(
            restricted[~parallel], weights[~parallel], charge, later, next_divisor
        )
        if weights @ side > weights @ best:
            best = side
    return best


def _best_sector(rows: Array, weights: Array, charge: Charge, start: int) -> Array:
    """The same in the plane: look on both sides of both ends of each pivot's line."""
    best = np.zeros(len(rows), dtype=bool)
    upper = np.where(rows[:, 0] != 0, rows[:, 0], rows[:, 1]) > 0
    cost = 1e-7 + 1.5e-12 * np.abs(rows).max().bit_length() ** 2
    for first in range(start, len(rows), 64):
        pivots = rows[first : first + 64]
        charge(len(pivots) * len(rows), len(pivots) * len(rows) * cost)
        left, right = np.outer(pivots[:, 0], rows[:, 1]), np.outer(pivots[:, 1], rows[:, 0])
        ahead, parallel = left > right, left == right
        cells = np.vstack([np.where(parallel, upper, ahead), np.where(parallel, ~upper, ahead)])
        cells = np.vstack([best, cells, ~cells])
        best = cells[(cells @ weights).argmax()]
    return best
