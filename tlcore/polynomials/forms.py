"""Polynomials on the unit sphere, written as symmetric matrices."""

from functools import lru_cache
from itertools import combinations_with_replacement
from math import comb

import numpy as np
from scipy import sparse

from tlcore.numerics.validation import Array, row_chunks

COLUMN_LIMITS = {4: 40, 6: 11, 8: 7}  # for each degree; the largest matrix has side 820


def matrix_side(D: int, degree: int) -> int:
    """The side of the Gram matrices for rows of ``D`` columns."""
    return comb(D + degree // 2 - 1, degree // 2)


class Forms:
    """The linear maps between polynomials in a unit vector ``u`` and their Gram matrices.

    Put ``w = (1, u)``, of length ``D``, and ``h = degree / 2``. Let ``f(w)`` list the monomials of
    degree ``h`` in ``w``, each times the root of its multinomial coefficient, so that ``|f(w)|^2 =
    |w|^degree = 2^h``. A symmetric matrix ``G`` stands for the polynomial ``f(w) @ G @ f(w)``,
    which is at least ``2^h`` times the least eigenvalue of ``G``. The sparse maps act on matrices
    laid out as vectors.
    """

    def __init__(self, D: int, degree: int) -> None:
        self.D, self.degree, half = D, degree, degree // 2
        self.side = side = matrix_side(D, degree)
        self.radius, self.norm_squared = np.sqrt(D - 1), 2.0**half
        # Entry p of f(w) is weights[p] * w[factors[:, p]].prod().
        self.factors = self._monomials(half)
        _, orders = np.unique(self._keys(*np.indices((D,) * half)), return_counts=True)
        self.weights = np.sqrt(orders)

        # `fold` has an orthonormal row for each monomial of the full degree, and `degrees` sorts
        # them by degree in u. fold.T @ fold averages the entries that stand for one monomial.
        cell_keys = self._keys(*self.factors[:, :, None], *self.factors)
        keys, monomial = np.unique(cell_keys.ravel(), return_inverse=True)
        entries = np.outer(self.weights, self.weights).ravel()
        entries /= np.sqrt(np.bincount(monomial, entries**2))[monomial]
        self.fold = sparse.csr_array((entries, (monomial, np.arange(side**2))))
        ends = np.searchsorted(keys, D ** np.arange(degree + 1))
        self.degrees = [slice(start, end) for start, end in zip([0, *ends], ends)]

        # A column of `vanishing` is a Gram matrix of a monomial times |u|^2 - 1. The first half put
        # both factors of each w[i]^2 on one side of the matrix, and the rest put one on each side.
        *rest, i = np.broadcast_arrays(*self._monomials(degree - 2), np.arange(D)[:, None])
        left = np.hstack([self._keys(*rest[:half]), self._keys(*rest[: half - 1], i)])
        right = np.hstack([self._keys(*rest[half:], i, i), self._keys(*rest[half - 1 :], i)])
        left, right = np.searchsorted(self._keys(*self.factors), [left, right])
        values = np.where(i[:, :1] == 0, -1.0, 1.0) / (self.weights[left] * self.weights[right])
        cells = np.vstack([left * side + right, right * side + left]).ravel()
        columns = np.tile(np.arange(left.shape[1]), 2 * D)
        self.vanishing = sparse.csc_array(
            (np.tile(values.ravel(), 2), (cells, columns)), shape=(side**2, left.shape[1])
        )

    def _monomials(self, degree: int) -> Array:
        """A column of factors for each monomial, in the order of their keys."""
        return np.array(list(combinations_with_replacement(range(self.D), degree))).T

    def _keys(self, *factors: Array) -> Array:
        """Number monomials by reading their sorted factors as digits in base ``D``."""
        digits = np.sort(np.broadcast_arrays(*factors), axis=0)
        return np.tensordot(self.D ** np.arange(len(digits))[::-1], digits, axes=1)

    def moments(self, points: Array) -> Array:
        """Sum each monomial over the rows, weighted as :meth:`flatten` needs."""
        total = np.zeros((self.side, self.side))
        for rows in row_chunks(len(points), self.side):
            lifted = np.ones((self.D, len(points[rows])))
            lifted[1:] = points[rows].T
            products = lifted[self.factors[0]]
            for factor in self.factors[1:]:
                products *= lifted[factor]
            total += products @ products.T
        # The matrix now stands for the sum of (1 + u.x)^degree, and each power is wanted alone.
        sums = self.fold @ (total * np.outer(self.weights, self.weights)).ravel()
        for power, part in enumerate(self.degrees):
            sums[part] /= comb(self.degree, power)
        return sums

    def flatten(self, polynomials: Array, moments: Array) -> Array:
        """A Gram matrix of the sum, over strips ``j`` and their rows ``x``, of ``q_j(u @ x)``."""
        parts = [polynomials[:, k] @ moments[:, part] for k, part in enumerate(self.degrees)]
        return self.fold.T @ np.concatenate(parts)

    def null_part(self, matrix: Array) -> Array:
        """The part of a matrix that stands for the zero polynomial."""
        return matrix - self.fold.T @ (self.fold @ matrix)


forms_for = lru_cache(maxsize=3)(Forms)
