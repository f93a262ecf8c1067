"""False alarms against a sampled reference, by permutation.

If two samples come from one population then, given the pooled rows, every choice of the tested
ones is equally likely. Whatever is computed from the pool alone may be treated as fixed.
"""

from math import perm

import numpy as np
from scipy.stats import hypergeom

from tlcore.numerics.rounding import rounding_error
from tlcore.numerics.streams import own_stream
from tlcore.numerics.validation import Array, row_chunks
from tlcore.polynomials.basis import Basis, Polynomial
from tlcore.polynomials.moments import Moments
from tlcore.references.empirical import Empirical
from tlcore.references.inflation import worst_polynomial


class Pooled(Empirical):
    """The tested rows, followed by the reference's."""

    def __init__(self, reference: Empirical, X: Array, basis: Basis) -> None:
        reference.check_rows(basis)
        rows, self._tested, self._basis = np.vstack([X, reference.rows]), len(X), basis
        # Without this clipping, one wild value would hide every other difference in rounding.
        centre = np.median(rows, axis=0)
        reach = 10 * np.quantile(np.abs(rows - centre), 0.99, axis=0)
        reach[reach == 0] = np.inf
        self._range = centre - reach, centre + reach
        super().__init__(np.clip(rows, *self._range))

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

        A random half of them chooses the polynomial. The others are ranked among the reference's
        rows by its square, and also by their leverage.
        """
        basis, half = self._basis, self._tested // 2
        order = own_stream(0, "two samples").permutation(self._tested)
        choosing = self.rows[order[:half]]
        rest = np.delete(self.rows, order[:half], axis=0)
        gram = Moments.of(choosing, Basis(basis.d, 2 * basis.degree), self.standardise).gram
        worst = Polynomial(basis, worst_polynomial(gram, basis, self)[1], self.standardise)
        tested, chances = self._tested - half, []
        for scores in (worst(rest) ** 2, self.leverage(basis, rest)):
            scores = scores.astype(np.float32)  # so that rounding does not break ties by position
            for level in np.sort(scores)[-(2 ** np.arange(int(np.log2(len(rest))) + 1))]:
                large = scores >= level
                chances.append((large[:tested].sum() - 1, len(rest), tested, large.sum()))
        return float(len(chances) * hypergeom.sf(*np.transpose(chances)).min())
