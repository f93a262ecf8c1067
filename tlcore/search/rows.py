"""Rows made ready for an exact search, with the least number of errors unchanged.

Why nothing changes
-------------------
A vector v errs on a row z when ``v @ z <= 0``. All statements are about the exact values of the
floating-point rows. A small move of v keeps every row that was right, so it is enough to bound the
errors of *generic* v: those off any given finite set of hyperplanes.

1. A zero row is always an error. Of two opposite rows, a generic v errs on exactly one. These
   errors are counted and their rows removed. Equal rows are merged into one with a weight.
2. The rows are multiplied by a matrix T that is proved, in integers, to keep their rank. So
   ``Z T u`` takes the same values as ``Z v``, however poor the whitening that suggested T.
3. Each row of ``Z T`` is scaled so that the sizes of its entries sum to about 1, and stored with a
   total error below 2^-34. Where the usual bound on a rounded product cannot show that, the
   product is taken in integers.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from tlcore.numerics.budget import Budget
from tlcore.numerics.geometry import EPS, TINY, whitening
from tlcore.numerics.validation import Array
from tlcore.search.arrangement import (
    integer_matrix,
    integer_rows,
    rounded_rows,
    spanning_columns,
)

TOLERANCE = 2.0**-32  # a score this large, at a vector with entries in [-1, 1], has the true sign
OPERATION_COST = 4e-9


class Unfinished(Exception):
    """A search was cut short, so it has proved nothing."""


@dataclass
class Meter:
    """Charges a search to its budget, and counts its operations on single rows."""

    budget: Budget
    operations: int = 0

    def charge(self, operations: float, overhead: float = 0.0) -> None:
        """Raise :class:`Unfinished` if the budget, or one that it is part of, cannot pay."""
        work = OPERATION_COST * operations + overhead
        payer: Budget | None = self.budget
        while payer is not None:
            if work > payer.remaining:
                raise Unfinished
            payer = payer.parent
        self.budget.spend(work)
        self.operations += int(operations)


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


def prepare(Z: Array, weights: Array, meter: Meter) -> Rows:
    """Steps 1 to 3, for rows that count ``weights`` times each."""
    meter.charge(Z.size, 1e-4 + 1.5e-7 * Z.size)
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
    W, T = _coordinates(merged, meter) if len(merged) else (merged, merged)
    return Rows(merged, np.abs(net), W, T, forced)


def _coordinates(Z: Array, meter: Meter) -> tuple[Array, Array]:
    n, D = Z.shape
    elimination = 5e-8 * D**3 * (1 + D / 8) ** 2  # of a square matrix, whose integers grow
    meter.charge(Z.size, 3e-4 + elimination + 3e-8 * Z.size)
    transform = _turned(whitening(Z))
    with np.errstate(all="ignore"):
        W = Z @ transform
        sizes = np.abs(W).sum(axis=1)
        error = D * EPS * (np.abs(Z) @ np.abs(transform).sum(axis=1)) + TINY
        accurate = np.isfinite(sizes).all() and (error < 2.0**-35 * sizes).all()
    if accurate:
        W /= sizes[:, None]
        T = integer_matrix(transform)
        if np.linalg.eigvalsh(W.T @ W)[0] > 1e-10 * n and len(spanning_columns(T)) == D:
            return W, T
    meter.charge(3 * Z.size * D, 6e-4 + elimination * (2 + 3 * n / D) + 4e-7 * Z.size * D)
    rows = integer_rows(Z)
    columns = spanning_columns(rows)
    T = np.eye(D, dtype=np.int64).astype(object)[:, columns]
    W = Z[:, columns]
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
