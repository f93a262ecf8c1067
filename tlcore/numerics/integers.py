"""Linear algebra in Python integers: slow, free of rounding, and unlike residues it has signs."""

import numpy as np

from tlcore.numerics.budget import INTEGER
from tlcore.numerics.validation import Array


def integer_rows(A: Array) -> Array:
    """Each row of a finite float matrix, times a power of two that makes it whole."""
    if A.dtype == object:  # whole already
        return A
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


def restrict(rows: Array, pivot: Array, divisor: int) -> tuple[Array, int, int]:
    """The rows as functions on the hyperplane ``pivot @ v = 0``, up to one positive factor.

    Also returns the column eliminated and the divisor for the next step. Division by the previous
    pivot is exact, as in Bareiss's elimination, and keeps the integers short.
    """
    column = int(np.flatnonzero(pivot)[0])
    pivot = pivot if pivot[column] > 0 else -pivot
    others = np.arange(len(pivot)) != column
    restricted = pivot[column] * rows[:, others] - rows[:, [column]] * pivot[others]
    return restricted // divisor, column, pivot[column]


def elimination_cost(n: int, D: int) -> float:
    """The work of eliminating ``n`` rows of ``D`` columns, whose integers grow at each step."""
    return INTEGER * n * n * D * (1 + n / 8) ** 2 / 2


def spanning_columns(rows: Array) -> list[int]:
    """Independent columns that span all the others. Their number is the rank."""
    unused, spanning, divisor = list(range(rows.shape[1])), [], 1
    while len(rows := rows[(rows != 0).any(axis=1)]):
        rows, column, divisor = restrict(rows[1:], rows[0], divisor)
        spanning.append(unused.pop(column))
    return spanning


def cancels(rows: Array) -> bool:
    """Whether the first linear dependence among the rows has coefficients of one sign."""
    n, D = rows.shape
    rows, divisor = np.hstack([rows, np.eye(n, dtype=object)]), 1
    for width in range(D, D - n, -1):
        if not (rows[0, :width] != 0).any():
            return bool((rows[0] >= 0).all())  # its own coefficient is positive
        rows, _, divisor = restrict(rows[1:], rows[0], divisor)
    return False
