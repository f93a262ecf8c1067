"""Rows made ready for an exact search, with the least number of errors unchanged.

A vector v errs on a row z when ``v @ z <= 0``. All statements are about the exact values of the
rows, which are floats or Python integers. A small move of v keeps every row that was right, so it
is enough to bound the errors of *generic* v: those off any given finite set of hyperplanes.

1. A zero row is always an error. Of two opposite rows, a generic v errs on exactly one. These
   errors are counted and their rows removed. Equal rows are merged into one with a weight.
2. The rows are multiplied by a matrix T that is proved, in integers, to keep their rank. So
   ``Z T u`` takes the same values as ``Z v``, however poor the whitening that suggested T.
3. Each row of ``Z T`` is scaled so that the sizes of its entries sum to about 1, and stored with a
   total error below 2^-34. Where the usual bound on a rounded product cannot show that, the
   product is taken in integers.
"""

from typing import NamedTuple

import numpy as np

from tlcore.numerics.arithmetic import (
    elimination_cost,
    integer_matrix,
    integer_rows,
    rounded_rows,
    spanning_columns,
)
from tlcore.numerics.budget import CALL, INTEGER, Budget
from tlcore.numerics.geometry import whitening
from tlcore.numerics.rounding import rounding_error
from tlcore.numerics.validation import Array

TOLERANCE = 2.0**-32  # a score this large, at a vector with entries in [-1, 1], has the true sign


class Cell(NamedTuple):
    """A count of errors, and the rows to get right in order to achieve it."""

    errors: int
    right: Array


class Rows(NamedTuple):
    """Distinct nonzero rows, as given (``Z``) and in the coordinates of the search (``W``)."""

    Z: Array
    weights: Array
    W: Array
    T: Array  # in Python integers
    forced: int  # errors that every vector makes, on rows that were removed


def prepare(Z: Array, weights: Array, budget: Budget) -> Rows:
    """Steps 1 to 3, for rows that count ``weights`` times each."""
    budget.charge(Z.size, 10 * CALL + 1.5 * INTEGER * Z.size)
    signs = np.sign(Z[np.arange(len(Z)), (Z != 0).argmax(axis=1)])
    upright = Z * signs[:, None]
    order = np.lexsort(upright.T)
    upright = upright[order]
    firsts = np.flatnonzero(np.r_[True, (upright[1:] != upright[:-1]).any(axis=1)])
    net = np.add.reduceat((signs.astype(np.int64) * weights)[order], firsts)
    firsts, net = firsts[net != 0], net[net != 0]
    zero = weights[signs == 0].sum()
    forced = int(zero + (weights.sum() - zero - np.abs(net).sum()) // 2)
    merged = upright[firsts] * np.sign(net)[:, None]
    W, T = _coordinates(merged, budget) if len(merged) else (merged, merged)
    return Rows(merged, np.abs(net), W, T, forced)


def _coordinates(Z: Array, budget: Budget) -> tuple[Array, Array]:
    n, D = Z.shape
    elimination = elimination_cost(D, D)
    budget.charge(Z.size, 30 * CALL + elimination + INTEGER * Z.size / 3)
    if Z.dtype != object:
        transform = _turned(whitening(Z))
        with np.errstate(all="ignore"):
            W = Z @ transform
            sizes = np.abs(W).sum(axis=1)
            error = rounding_error(np.abs(Z) @ np.abs(transform).sum(axis=1), D)
        if np.isfinite(sizes).all() and (error < 2.0**-35 * sizes).all():
            W /= sizes[:, None]
            T = integer_matrix(transform)
            if np.linalg.eigvalsh(W.T @ W)[0] > 1e-10 * n and len(spanning_columns(T)) == D:
                return W, T
    products = 4 * INTEGER * Z.size * D
    budget.charge(3 * Z.size * D, 60 * CALL + elimination * (2 + 3 * n / D) + products)
    rows = integer_rows(Z)
    columns = spanning_columns(rows)
    T = np.eye(D, dtype=object)[:, columns]
    W = rounded_rows(rows[:, columns]) if Z.dtype == object else Z[:, columns]
    for last in (False, True):  # the second pass resolves directions that were lost in rounding
        step = integer_matrix(_turned(whitening(W)) if last else whitening(W))
        if len(spanning_columns(step)) == len(columns):
            T = T @ step
        W = rounded_rows(rows @ T)
    return np.ascontiguousarray(W), T


def _turned(transform: Array) -> Array:
    """Rotate, so that the hyperplanes of symmetric data miss the axes."""
    D = len(transform)
    return transform @ np.linalg.qr(np.cos(np.arange(1, D * D + 1) ** 2).reshape(D, D))[0]
