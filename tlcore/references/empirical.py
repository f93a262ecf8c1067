"""A reference distribution that is known only through a sample."""

from collections.abc import Sequence
from math import perm
from typing import Any

import numpy as np
from numpy.random import Generator
from scipy.stats import hypergeom

from tlcore.numerics.rounding import rounding_error
from tlcore.numerics.validation import (
    Array,
    check_points,
    column_names,
    headers,
    own_stream,
    require,
)
from tlcore.polynomials.basis import Basis, Polynomial
from tlcore.references.distributions import Reference, worst_polynomial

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

    Args:
        sample (array or DataFrame): The reference rows. Tested rows must have the same columns, in
            the same order.

    >>> import numpy as np
    >>> import tlcore as tl
    >>> rows, X = np.random.default_rng(0).exponential(size=(2, 5000, 3))
    >>> tester = tl.MomentTester(degree=2, reference=tl.Empirical(rows))
    >>> tester.test(X).verdict, tester.test(1.2 * X).verdict
    ('accept', 'reject')
    """

    def __init__(self, sample: Any) -> None:
        self.rows = check_points(sample).copy()
        self._headers = headers(sample)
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
            gram = self.gram(basis, self.rows)
            require(np.isfinite(gram).all(), "The reference overflowed. Lower the degree.")
            self._orthonormalisers[basis] = _orthonormaliser(gram)
        return self._orthonormalisers[basis]

    def objection(self, X: Array, names: Sequence[str]) -> str | None:
        if self._headers and list(names) not in (column_names(X), self._headers):
            theirs, ours = ", ".join(names), ", ".join(self._headers)
            raise ValueError(f"X has columns {theirs}; the reference has {ours}.")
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


class Pooled(Empirical):
    """The tested rows and the reference's together, for false alarms by permutation.

    If two samples come from one population then, given the pooled rows, every choice of the tested
    ones is equally likely. Whatever is computed from the pool alone may be treated as fixed. The
    pool is sorted, so that neither its rounding nor its halves depend on which rows are tested.
    """

    def __init__(self, reference: Empirical, X: Array, basis: Basis) -> None:
        reference.check_rows(basis)
        rows, self._tested, self._basis = np.vstack([X, reference.rows]), len(X), basis
        # Without this clipping, one wild value would hide every other difference in rounding.
        centre = np.median(rows, axis=0)
        reach = 10 * np.quantile(np.abs(rows - centre), 0.99, axis=0)
        reach[reach == 0] = np.inf
        self._range = centre - reach, centre + reach
        rows = np.ascontiguousarray(np.clip(rows, *self._range))
        as_bytes = rows.view(f"V{rows[0].nbytes}").ravel()  # far quicker to sort than rows
        _, first, self._index = np.unique(as_bytes, return_index=True, return_inverse=True)
        self._distinct = rows[first]
        super().__init__(self._distinct[np.sort(self._index)])

    def standardise(self, X: Array) -> Array:
        return super().standardise(np.clip(X, *self._range))

    def deviation_threshold(self, false_alarm: float) -> float:
        """A length that the tested rows' mean of the centred, orthonormal features rarely exceeds.

        The squared length of a sum drawn without replacement has the mean and the mean square
        below, exactly. So Cantelli's inequality holds the rate, and nothing is simulated.
        """
        basis, n, total = self._basis, self._tested, len(self.rows)
        scatter, fourth_powers = np.zeros((basis.size - 1, basis.size - 1)), 0.0
        for _, features in self.features(basis, self.rows):
            centred = features @ self.orthonormaliser(basis)[1:].T
            scatter += centred.T @ centred
            fourth_powers += np.sum(np.einsum("ij,ij->i", centred, centred) ** 2)
        p1, p2, p3, p4 = (perm(n, k) / perm(total, k) for k in range(1, 5))  # k given rows are in
        mean = (p1 - p2) * scatter.trace()
        square = (p1 - 7 * p2 + 12 * p3 - 6 * p4) * fourth_powers
        square += (p2 - 2 * p3 + p4) * (scatter.trace() ** 2 + 2 * np.sum(scatter**2))
        variance = square - mean**2 + rounding_error(square)
        cantelli = mean + np.sqrt(variance * (1 - false_alarm) / false_alarm)
        return float(np.sqrt(min(cantelli, mean / false_alarm)) / n + rounding_error())

    def chance_of_large_squares(self) -> float:
        """A p-value for the tested rows holding too many large values of some polynomial.

        All rows are ranked by leverage, and cut at each column's mean. Then the distinct rows are
        halved. The tested rows in each half choose a polynomial, and the other half is ranked by
        its square. Each count of tested rows, on one side of a cut or among the top 1, 2, 4, ...
        of a ranking, is hypergeometric. The p-value is a union bound over these counts.
        """
        basis, distinct, index = self._basis, self._distinct, self._index
        tested = np.arange(len(index)) < self._tested
        chances = _top_chances(self.leverage(basis, distinct)[index], tested)
        sides = own_stream(0, "two samples").permutation(len(distinct))[index] % 2
        for above in [sides == 0, *(self.rows.mean(axis=0) < distinct)[index].T]:
            chances += [_chance(above, tested), _chance(~above, tested)]
        for half in (sides == 0, sides == 1):
            gram = self.gram(basis, distinct[index[tested & ~half]])
            worst = Polynomial(basis, worst_polynomial(gram, basis, self)[1], self.standardise)
            chances += _top_chances(worst(distinct)[index[half]] ** 2, tested[half])
        return len(chances) * min(chances)


def _top_chances(scores: Array, tested: Array) -> list[float]:
    levels = np.sort(scores)[-(2 ** np.arange(len(scores).bit_length()))]
    return [_chance(scores >= level, tested) for level in levels]


def _chance(chosen: Array, tested: Array) -> float:
    """The probability that this many of the chosen rows, or more, are tested ones."""
    return float(hypergeom.sf((chosen & tested).sum() - 1, len(tested), tested.sum(), chosen.sum()))
