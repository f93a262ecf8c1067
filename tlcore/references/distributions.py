"""Reference distributions: what a tester compares a sample with.

The *leverage* of a point is ``|H(x)|^2``, for features ``H`` that are orthonormal under the
reference. It is the largest ``p(x)^2`` among polynomials of mean square 1, and its distribution
fixes how much the moments of an honest sample fluctuate.
"""

from collections.abc import Callable, Iterator, Sequence
from functools import lru_cache
from math import comb
from typing import Any

import numpy as np
from numpy.random import Generator
from scipy import linalg, sparse
from scipy.special import chdtri

from tlcore.numerics.validation import Array, check_points, require, row_chunks
from tlcore.polynomials.basis import Basis, Family, hermite
from tlcore.polynomials.moments import Moments
from tlcore.problems import marginals

DEFAULT_BOUND = 2.0  # on the ratio of mean squares, for the spectral tester and the filter


class Reference:
    """A distribution, described by the few facts that testers need."""

    family: Family = "hermite"
    sample: Callable[..., Array]  # (n, d, rng) to rows
    leverage_variance: Callable[..., float]  # of a basis, whose size is the leverage's mean
    leverage_quantile: Callable[..., float]  # (basis, tail) to a value exceeded at most so often

    def basis(self, d: int, degree: int) -> Basis:
        """The basis in which to accumulate standardised rows."""
        return Basis(d, degree, self.family)

    def standardise(self, X: Array) -> Array:
        """Map rows to the coordinates of the basis."""
        return X

    def orthonormaliser(self, basis: Basis) -> Any:
        """The matrix that maps the basis to an orthonormal one, with the constant first."""
        return sparse.eye_array(basis.size, format="csr")

    def objection(self, X: Array, names: Sequence[str]) -> str | None:
        """Say why ``X`` plainly cannot come from this distribution, if that is so."""
        return None

    def features(self, basis: Basis, X: Array) -> Iterator[tuple[slice, Array]]:
        """The basis at the standardised rows, a chunk at a time."""
        for rows in row_chunks(len(X), basis.size):
            yield rows, basis.features(self.standardise(X[rows]))

    def gram(self, basis: Basis, X: Array) -> Array:
        """The sample mean of the product of every two terms."""
        return Moments.of(X, self.basis(basis.d, 2 * basis.degree), self.standardise).gram

    def leverage(self, basis: Basis, X: Array) -> Array:
        orthonormaliser, leverage = self.orthonormaliser(basis), np.empty(len(X))
        for rows, features in self.features(basis, X):
            orthonormal = orthonormaliser @ features.T
            leverage[rows] = np.einsum("ij,ij->j", orthonormal, orthonormal)
        return leverage


class Gaussian(Reference):
    """The Gaussian with a given mean and covariance; standard by default.

    Stated false-alarm rates hold when both are fixed before the sample is seen.

    Args:
        mean (array): One entry for each column.
        covariance (array): A symmetric, positive definite matrix.
    """

    def __init__(self, mean: Any = None, covariance: Any = None) -> None:
        self.mean = None if mean is None else check_points([mean])[0]
        self.covariance = None if covariance is None else check_points(covariance)
        self._root = None
        if self.covariance is not None:
            symmetric = linalg.issymmetric(self.covariance, rtol=1e-8, atol=0)
            self._root, failed = linalg.lapack.dpotrf(self.covariance)
            require(symmetric and not failed, "covariance must be symmetric and positive definite.")

    def __repr__(self) -> str:
        given = [name for name in ("mean", "covariance") if getattr(self, name) is not None]
        return f"Gaussian({', '.join(f'{name}=...' for name in given)})"

    def basis(self, d: int, degree: int) -> Basis:
        for given in (self.mean, self.covariance):
            if given is not None and len(given) != d:
                raise ValueError(f"The reference has {len(given)} dimensions, but X has {d}.")
        return super().basis(d, degree)

    def standardise(self, X: Array) -> Array:
        X = X if self.mean is None else X - self.mean
        if self._root is None:
            return X
        return linalg.solve_triangular(self._root, X.T, trans="T", check_finite=False).T

    def objection(self, X: Array, names: Sequence[str]) -> str | None:
        for column in np.flatnonzero((X[:64] == X[0]).all(axis=0)).tolist():
            if X[:, column].min() == X[:, column].max():
                return f"column {names[column]} is constant"
        return None

    def sample(self, n: int, d: int, rng: Generator) -> Array:
        X = marginals.gaussian(n, d, rng)
        X = X if self._root is None else X @ self._root
        return X if self.mean is None else X + self.mean

    def leverage(self, basis: Basis, X: Array) -> Array:
        radii = np.linalg.norm(self.standardise(X.astype(np.float64, copy=False)), axis=1)
        return _gaussian_leverage(radii, basis.d, basis.degree)

    def leverage_variance(self, basis: Basis) -> float:
        return _gaussian_leverage_variance(basis.d, basis.degree)

    def leverage_quantile(self, basis: Basis, tail: float) -> float:
        radii = np.linspace(0, np.sqrt(chdtri(basis.d, tail)), 256)
        return float(_gaussian_leverage(radii, basis.d, basis.degree).max())


def _gaussian_leverage(radii: Array, d: int, degree: int) -> Array:
    """The leverage depends only on the radius, so evaluate it on the first axis."""
    at_zero = hermite(np.zeros(()), degree) ** 2
    other_axes = np.ones(degree + 1)  # their leverage at 0, up to each degree
    for _ in range(d - 1):
        other_axes = np.convolve(other_axes, at_zero)[: degree + 1]
    return other_axes[::-1] @ hermite(radii, degree) ** 2


@lru_cache
def _gaussian_leverage_variance(d: int, degree: int) -> float:
    """Exact, by Gauss-Laguerre quadrature: the leverage is a polynomial in a chi-square."""
    order = np.arange(degree + 1)
    off_diagonal = np.sqrt(order[1:] * (order[1:] + d / 2 - 1))
    nodes = linalg.eigvalsh_tridiagonal(2 * order + d / 2, off_diagonal)
    # Christoffel weights by the recurrence: eigenvectors would lose the tiny outer ones.
    previous, current, kernel = np.zeros(degree + 1), np.ones(degree + 1), np.ones(degree + 1)
    for j, below, above in zip(order, [0, *off_diagonal], off_diagonal):
        previous, current = current, ((nodes - 2 * j - d / 2) * current - below * previous) / above
        kernel += current**2
    centred = _gaussian_leverage(np.sqrt(2 * nodes), d, degree) - comb(d + degree, degree)
    return float(np.sum(centred / kernel * centred))


class Hypercube(Reference):
    """The uniform distribution on {-1, +1}^d. Its moments are the biases of parities."""

    family: Family = "parity"

    def __repr__(self) -> str:
        return "Hypercube()"

    def objection(self, X: Array, names: Sequence[str]) -> str | None:
        for rows in row_chunks(*X.shape):
            off_cube = (np.abs(X[rows].astype(np.float64)) != 1).any(axis=0)
            if off_cube.any():
                return f"column {names[off_cube.argmax()]} holds values other than -1 and +1"
        return None

    def sample(self, n: int, d: int, rng: Generator) -> Array:
        return marginals.hypercube(n, d, rng)

    def leverage_variance(self, basis: Basis) -> float:
        return 0.0

    def leverage_quantile(self, basis: Basis, tail: float) -> float:
        return float(basis.size)


def check_reference(reference: Any) -> Reference:
    """Return the reference distribution, which is the standard Gaussian if none is given."""
    if reference is not None and not isinstance(reference, Reference):
        raise TypeError(f"reference must be a distribution such as Gaussian(), not {reference!r}.")
    return reference or Gaussian()


def worst_polynomial(gram: Array, basis: Basis, reference: Reference) -> tuple[float, Array]:
    """The largest ratio of sample to reference mean square, and coefficients that attain it."""
    orthonormaliser, top = reference.orthonormaliser(basis), [basis.size - 1] * 2
    values, vectors = linalg.eigh(orthonormaliser @ gram @ orthonormaliser.T, subset_by_index=top)
    return float(values[0]), orthonormaliser.T @ vectors[:, 0]
