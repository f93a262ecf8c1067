"""False alarms against a sampled reference, by permutation.

If two samples come from one population then, given the pooled rows, every choice of the tested
ones is equally likely. Whatever is computed from the pool alone may be treated as fixed. The
pool is sorted, so that neither its rounding nor its halves depend on which rows are tested.
"""

from math import perm

import numpy as np
from scipy.stats import hypergeom

from tlcore.numerics.rounding import rounding_error
from tlcore.numerics.streams import own_stream
from tlcore.numerics.validation import Array, row_chunks
from tlcore.polynomials.basis import Basis, Polynomial
from tlcore.polynomials.moments import Moments
from tlcore.references.distributions import worst_polynomial
from tlcore.references.empirical import Empirical


class Pooled(Empirical):
    """The tested rows and the reference's together."""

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
        for rows in row_chunks(total, basis.size):
            features = basis.features(self.standardise(self.rows[rows]))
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
            choosing = distinct[index[tested & ~half]]
            gram = Moments.of(choosing, Basis(basis.d, 2 * basis.degree), self.standardise).gram
            worst = Polynomial(basis, worst_polynomial(gram, basis, self)[1], self.standardise)
            chances += _top_chances(worst(distinct)[index[half]] ** 2, tested[half])
        return len(chances) * min(chances)


def _top_chances(scores: Array, tested: Array) -> list[float]:
    levels = np.sort(scores)[-(2 ** np.arange(len(scores).bit_length()))]
    return [_chance(scores >= level, tested) for level in levels]


def _chance(chosen: Array, tested: Array) -> float:
    """The probability that this many of the chosen rows, or more, are tested ones."""
    return float(hypergeom.sf((chosen & tested).sum() - 1, len(tested), tested.sum(), chosen.sum()))
