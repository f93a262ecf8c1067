"""The moment accumulator: one pass over the rows, in bounded memory."""

from collections.abc import Callable
from copy import copy
from functools import lru_cache
from math import comb, sqrt
from typing import Self

import numpy as np
from joblib import Parallel, delayed
from scipy import sparse

from tlcore.numerics.validation import Array, require, row_chunks
from tlcore.polynomials.basis import Basis

Standardise = Callable[[Array], Array] | None
BLOCK_ROWS = 2**16  # fixed, so that rounding does not depend on the number of workers


class Moments:
    """Sums from which the sample mean of every polynomial in ``basis`` follows.

    A term of degree 2k is close to a product of two terms of degree k. So the accumulator keeps
    only the Gram matrix of degree-k features, which BLAS computes many times faster than the
    degree-2k features could be written down. Accumulators for separate rows merge with ``+``.
    """

    def __init__(self, basis: Basis) -> None:
        self.basis = basis
        lower, self._upper_half = _halves(basis)
        self._upper_half.check_size()
        self._sums = np.zeros((lower.size, self._upper_half.size))

    @classmethod
    def of(cls, X: Array, basis: Basis, standardise: Standardise = None) -> Self:
        """Accumulate all of ``X``, on as many workers as ``joblib.parallel_config`` sets."""
        blocks = Parallel(prefer="threads", return_as="generator")(
            delayed(cls(basis).add)(X[start : start + BLOCK_ROWS], standardise=standardise)
            for start in range(0, len(X), BLOCK_ROWS)
        )
        return sum(blocks, cls(basis))

    @np.errstate(over="ignore", invalid="ignore")
    def add(self, X: Array, weights: Array | None = None, standardise: Standardise = None) -> Self:
        """Take in more rows, with optional nonnegative weights. Overflow leaves infinite sums."""
        for rows in row_chunks(len(X), self._upper_half.size):
            features = self._upper_half.features(standardise(X[rows]) if standardise else X[rows])
            if weights is not None:
                features *= np.sqrt(weights[rows, None])
            self._sums += features[:, : len(self._sums)].T @ features
        return self

    @np.errstate(over="ignore", invalid="ignore")
    def __add__(self, other: Self) -> Self:
        require(other.basis == self.basis, "Cannot merge moments in different bases.")
        merged = copy(self)
        merged._sums = self._sums + other._sums
        return merged

    @property
    def count(self) -> float:
        """The number of rows, or their total weight."""
        return float(self._sums[0, 0])

    @property
    def gram(self) -> Array:
        """The mean of ``H H^T``, for the features ``H`` of half the degree. Zero if empty."""
        return self._sums[:, : len(self._sums)] / (self.count or 1)

    @property
    def means(self) -> Array:
        """The mean of each term of the basis. Zero if empty."""
        return _linearisation(self.basis) @ self._sums.ravel() / (self.count or 1)


def _halves(basis: Basis) -> tuple[Basis, Basis]:
    lower = basis.degree // 2
    return Basis(basis.d, lower, basis.family), Basis(basis.d, basis.degree - lower, basis.family)


@lru_cache(maxsize=16)
def _linearisation(basis: Basis) -> sparse.csr_array:
    """The linear map from products of half-degree terms to full-degree terms.

    Cut a term's sorted variables in the middle. At most one variable then lies on both sides,
    a times on the left and b times on the right, and for that variable

        h_(a+b) = sum over r of (-1)^r sqrt(C(a,r) C(b,r) / C(a+b,a)) h_(a-r) h_(b-r).

    No weight exceeds 1, so rounding errors are not amplified.
    """
    lower, upper = _halves(basis)
    position = {term: index for index, term in enumerate(upper.terms)}
    entries = []
    for index, term in enumerate(basis.terms):
        cut = len(term) // 2
        left, right = term[:cut], term[cut:]
        shared = left and basis.family == "hermite"
        a, b = (left.count(right[0]), right.count(right[0])) if shared else (0, 0)
        for r in range(min(a, b) + 1):
            weight = (-1) ** r * sqrt(comb(a, r) * comb(b, r) / comb(a + b, a))
            product = position[left[: cut - r]] * len(position) + position[right[r:]]
            entries.append((weight, index, product))
    weights, terms, products = zip(*entries)
    return sparse.csr_array((weights, (terms, products)), (basis.size, lower.size * upper.size))
