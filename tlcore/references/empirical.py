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

    The polynomials are made orthonormal on the sample, so no verdict depends on the columns' units.
    Columns may be discrete, constant or collinear. A polynomial that vanishes on the sample is
    given variance ``1e-10`` in standardised units, so data on which it does not vanish are
    rejected: by the spectral test through its square, and by the moment test through its mean.

    A tester's false-alarm rate is **proved** when the tested rows are drawn independently from
    these very rows, with replacement. It is **approximate** when both samples come from one
    population. Thresholds then widen by ``1 + n / m`` in variance, for n tested rows and m
    reference rows, which is right as m grows if the moments up to twice the degree are finite.
    The rate can be far higher when tails are heavy, or when the population has rare values that
    the reference missed. Lower the degree or enlarge the reference.

    A basis of N polynomials costs ``m N^2 + N^3`` operations, once. It is refused if N is above
    5,000 or m is below 20 N.

    Parameters
    ----------
    sample : array or DataFrame
        The reference rows. Tested rows must have the same columns, in the same order.

    Examples
    --------
    >>> from tlcore import MomentTester
    >>> rng = np.random.default_rng(0)
    >>> tester = MomentTester(degree=2, reference=Empirical(rng.exponential(size=(20_000, 3))))
    >>> tester.test(rng.exponential(size=(5000, 3))).verdict
    'accept'
    >>> tester.test(1.2 * rng.exponential(size=(5000, 3))).verdict
    'reject'
    """

    def __init__(self, sample: Any) -> None:
        self.rows = check_points(sample).copy()
        self._headers = column_names(sample) if hasattr(sample, "columns") else None
        self._centre = np.median(self.rows, axis=0)
        reach = np.abs(self.rows - self._centre).max(axis=0)
        self._constant = reach == 0
        self._scale = np.where(self._constant, 1, reach)  # first, so that squares cannot overflow
        spread = ((self.rows - self._centre) / self._scale).std(axis=0)
        self._scale *= np.where(self._constant, 1, spread)
        # Powers of correlated columns are nearly dependent, so decorrelate the columns first.
        scaled = (self.rows - self._centre) / self._scale
        scaled -= scaled.mean(axis=0)
        variances, axes = np.linalg.eigh(scaled.T @ scaled / len(scaled))
        self._whitening = axes / np.sqrt(np.where(variances > 1e-12, variances, 1)) @ axes.T
        self._orthonormalisers: dict[Basis, Array] = {}
        self._leverages: dict[Basis, Array] = {}

    def __repr__(self) -> str:
        return f"Empirical({len(self.rows):,} rows, {self.rows.shape[1]} columns)"

    def basis(self, d: int, degree: int) -> Basis:
        if d != self.rows.shape[1]:
            raise ValueError(f"The reference has {self.rows.shape[1]} columns, but X has {d}.")
        return super().basis(d, degree)

    def standardise(self, X: Array) -> Array:
        return (X - self._centre) / self._scale @ self._whitening

    def orthonormaliser(self, basis: Basis) -> Array:
        if basis not in self._orthonormalisers:
            basis.check_size()
            if len(self.rows) < (needed := ROWS_PER_POLYNOMIAL * basis.size):
                raise ValueError(
                    f"Degree {basis.degree} in {basis.d} dimensions needs a reference of "
                    f"{needed:,} rows, and this one has {len(self.rows):,}. Lower the degree."
                )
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
        for column in map(int, np.flatnonzero(self._constant)):
            if (X[:, column] != self._centre[column]).any():
                return f"column {names[column]} leaves the one value that it has in the reference"
        return None

    def sampling_factor(self, n: int) -> float:
        return 1 + n / len(self.rows)

    def sample(self, n: int, d: int, rng: Generator) -> Array:
        return self.rows[rng.integers(len(self.rows), size=n)]

    def leverage_variance(self, basis: Basis) -> float:
        # Each row's leverage under the other rows alone, which is what a fresh row would have.
        # This can only raise the variance, so the proved case stays proved.
        leverage = self._own_leverage(basis)
        return float(np.var(leverage / np.maximum(1 - leverage / len(leverage), 1e-9)))

    def leverage_quantile(self, basis: Basis, tail: float) -> float:
        return float(np.quantile(self._own_leverage(basis), 1 - tail, method="higher"))

    def _own_leverage(self, basis: Basis) -> Array:
        if basis not in self._leverages:
            self._leverages[basis] = self.leverage(basis, self.rows)
        return self._leverages[basis]


def _orthonormaliser(gram: Array) -> Array:
    """Keep the constant, and centre and whiten the other features."""
    means, sizes = gram[0, 1:], np.sqrt(np.maximum(gram.diagonal()[1:], 1))
    covariance = (gram[1:, 1:] - np.outer(means, means)) / np.outer(sizes, sizes)
    variances, axes = np.linalg.eigh(covariance)
    whitening = (axes / np.sqrt(np.maximum(variances, VARIANCE_FLOOR))).T / sizes
    return np.vstack([np.eye(1, len(gram)), np.column_stack([-whitening @ means, whitening])])
