"""A reference distribution that is known only through a sample."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.random import Generator

from tlcore.numerics.validation import Array, check_points, column_names
from tlcore.polynomials.basis import Basis
from tlcore.polynomials.moments import Moments
from tlcore.references.distributions import Reference

ROWS_PER_POLYNOMIAL = 20
VARIANCE_FLOOR = 1e-10  # far above the rounding error of a Gram matrix with unit diagonal


class Empirical(Reference):
    """Any distribution, given by a sample of its rows.

    Polynomials are made orthonormal on the sample, so no verdict depends on units. Columns may be
    discrete, constant or collinear: a vanishing polynomial gets standardised variance ``1e-10``.
    N polynomials cost ``m N^2 + N^3`` operations on m rows, and need ``m >= 20 N`` and N <= 5,000.

    False-alarm rates hold for any two independent samples of one population, because they are
    taken over all divisions of the pooled rows, which are held in memory. So a few strange rows
    are never rejected. :class:`MomentTester` measures its error against the pool, after clipping
    values ten times as far from the median as 99% of their column. :class:`SpectralTester` accepts
    by the reference alone, and rejects only if a rank test agrees.

    Parameters
    ----------
    sample : array or DataFrame
        The reference rows. Tested rows must have the same columns, in the same order.

    Examples
    --------
    >>> import numpy as np
    >>> import tlcore as tl
    >>> rows, X = np.random.default_rng(0).exponential(size=(2, 5000, 3))
    >>> tester = tl.MomentTester(degree=2, reference=tl.Empirical(rows))
    >>> tester.test(X).verdict, tester.test(1.2 * X).verdict
    ('accept', 'reject')
    """

    def __init__(self, sample: Any) -> None:
        self.rows = check_points(sample).copy()
        self._headers = column_names(sample) if hasattr(sample, "columns") else None
        self._centre = np.median(self.rows, axis=0)
        centred = self.rows - self._centre
        reach = np.abs(centred).max(axis=0)
        self._scale = np.where(reach > 0, reach, 1)  # first, so that squares cannot overflow
        self._scale *= np.where(reach > 0, (centred / self._scale).std(axis=0), 1)
        # Powers of correlated columns are nearly dependent, so decorrelate the columns first.
        scaled = centred / self._scale
        scaled -= scaled.mean(axis=0)
        variances, axes = np.linalg.eigh(scaled.T @ scaled / len(scaled))
        self._whitening = axes / np.sqrt(np.where(variances > 1e-12, variances, 1)) @ axes.T
        self._orthonormalisers: dict[Basis, Array] = {}

    def __repr__(self) -> str:
        return f"Empirical({len(self.rows):,} rows, {self.rows.shape[1]} columns)"

    def basis(self, d: int, degree: int) -> Basis:
        if d != self.rows.shape[1]:
            raise ValueError(f"The reference has {self.rows.shape[1]} columns, but X has {d}.")
        return super().basis(d, degree)

    def standardise(self, X: Array) -> Array:
        return (X - self._centre) / self._scale @ self._whitening

    def check_rows(self, basis: Basis) -> None:
        """Refuse a basis that is too large, for memory or for this many rows."""
        basis.check_size()
        if len(self.rows) < (needed := ROWS_PER_POLYNOMIAL * basis.size):
            raise ValueError(
                f"Degree {basis.degree} in {basis.d} dimensions needs a reference of "
                f"{needed:,} rows, and this one has {len(self.rows):,}. Lower the degree."
            )

    def orthonormaliser(self, basis: Basis) -> Array:
        if basis not in self._orthonormalisers:
            self.check_rows(basis)
            gram = Moments.of(self.rows, Basis(basis.d, 2 * basis.degree), self.standardise).gram
            if not np.isfinite(gram).all():
                raise ValueError("The reference's moments overflowed. Lower the degree.")
            self._orthonormalisers[basis] = _orthonormaliser(gram)
        return self._orthonormalisers[basis]

    def objection(self, X: Array, names: Sequence[str]) -> str | None:
        has_headers = list(names) != column_names(X)
        if self._headers and has_headers and list(names) != self._headers:
            raise ValueError(
                f"X has columns {', '.join(names)}; the reference has {', '.join(self._headers)}."
            )
        return None

    def sample(self, n: int, d: int, rng: Generator) -> Array:
        return self.rows[rng.integers(len(self.rows), size=n)]

    def leverage_quantile(self, basis: Basis, tail: float) -> float:
        return float(np.quantile(self.leverage(basis, self.rows), 1 - tail, method="higher"))


def _orthonormaliser(gram: Array) -> Array:
    """Keep the constant, and centre and whiten the other features."""
    means, sizes = gram[0, 1:], np.sqrt(np.maximum(gram.diagonal()[1:], 1))
    covariance = (gram[1:, 1:] - np.outer(means, means)) / np.outer(sizes, sizes)
    variances, axes = np.linalg.eigh(covariance)
    whitening = (axes / np.sqrt(np.maximum(variances, VARIANCE_FLOOR))).T / sizes
    return np.vstack([np.eye(1, len(gram)), np.column_stack([-whitening @ means, whitening])])
