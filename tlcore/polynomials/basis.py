"""Orthonormal product bases: Hermite polynomials for the Gaussian, parities for the hypercube."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import combinations, combinations_with_replacement
from math import comb, fsum, sqrt
from typing import Any, Literal, get_args

import numpy as np
from numpy.polynomial.polynomial import polyvander

from tlcore.numerics.validation import Array, check_choice, check_integer, check_points, row_chunks

Family = Literal["hermite", "parity", "monomial"]

MAX_DEGREE = 400
MAX_FEATURES = 5_000  # side of the largest Gram matrix: 200 MB
MAX_TERMS = 2_000_000
MAX_ENTRIES = 250_000_000  # of a matrix of features: 2 GB


def hermite(x: Array, degree: int, sign: int = -1) -> Array:
    """Stack the orthonormal Hermite polynomials ``h_0(x), ..., h_degree(x)`` on a new axis 0."""
    values = np.empty((degree + 1, *np.shape(x)))
    values[0] = 1
    values[1:2] = x
    for j in range(1, degree):
        values[j + 1] = (values[1] * values[j] + sign * sqrt(j) * values[j - 1]) / sqrt(j + 1)
    return values


@dataclass(frozen=True)
class Basis:
    """All products of one-variable orthonormal polynomials, up to a total degree.

    Terms are ordered by degree and then alphabetically, so the constant comes first and a basis of
    lower degree is a prefix. The ``"monomial"`` family is not orthonormal; it is here for the
    survey's literal tests.

    Args:
        d: The number of variables.
        degree: The highest total degree.
        family ({"hermite", "parity", "monomial"}): The one-variable polynomials.

    >>> import tlcore as tl
    >>> tl.Basis(d=2, degree=2).terms
    [(), (0,), (1,), (0, 0), (0, 1), (1, 1)]
    """

    d: int
    degree: int
    family: Family = "hermite"

    def __post_init__(self) -> None:
        object.__setattr__(self, "d", check_integer("d", self.d, 0))
        object.__setattr__(self, "degree", check_integer("degree", self.degree, 0, MAX_DEGREE))
        check_choice("family", self.family, get_args(Family))

    @property
    def size(self) -> int:
        """The number of terms."""
        if self.family == "parity":
            return sum(comb(self.d, j) for j in range(self.degree + 1))
        return comb(self.d + self.degree, self.degree)

    def check_size(self, limit: int = MAX_FEATURES) -> None:
        """Refuse a basis that would not fit in memory, before anything is allocated."""
        if self.size > limit:
            raise ValueError(
                f"Degree {self.degree} in {self.d} dimensions needs {self.size:,} polynomials; "
                f"the limit is {limit:,}. Lower the degree or use fewer columns."
            )

    @cached_property
    def terms(self) -> list[tuple[int, ...]]:
        """Each term as its sorted variables, so that ``(0, 0, 3)`` is ``h_2(x_0) h_1(x_3)``."""
        self.check_size(min(MAX_TERMS, 20 * MAX_TERMS // max(self.degree, 1)))
        choose = combinations if self.family == "parity" else combinations_with_replacement
        return [term for j in range(self.degree + 1) for term in choose(range(self.d), j)]

    def describe(self, index: int, names: Sequence[str]) -> str:
        """One term in words, given a name for each column."""
        powers = Counter(self.terms[index]).items()
        return " times ".join(f"column {names[i]} at degree {power}" for i, power in powers)

    def _blocks(self) -> Iterator[tuple[int, int, slice, slice]]:
        """Yield (variable, power, source, target): target terms are the source terms times h."""
        # later[j][i] is the run of degree-j terms that use only variables i and up.
        later = [[slice(0, 1)] * (self.d + 1)]
        end = 1
        for j in range(1, self.degree + 1):
            starts = []
            for variable in range(self.d):
                starts.append(end)
                for power in range(1 if self.family == "parity" else j, 0, -1):
                    source = later[j - power][variable + 1]
                    start, end = end, end + source.stop - source.start
                    if end > start:
                        yield variable, power, source, slice(start, end)
            later.append([slice(start, end) for start in [*starts, end]])

    def features(self, X: Array, *, sign: int = -1) -> Array:
        """One column for each term. ``sign=1`` makes all Hermite coefficients positive."""
        self.check_size(min(MAX_TERMS, MAX_ENTRIES // max(len(X), 1)))
        if self.family == "monomial":
            factors = polyvander(np.asarray(X, dtype=np.float64), self.degree).T
        else:
            factors = hermite(X.T, 1 if self.family == "parity" else self.degree, sign)
        values = np.empty((self.size, len(X)))
        values[0] = 1
        for variable, power, source, target in self._blocks():
            np.multiply(values[source], factors[power, variable], out=values[target])
        return values.T


@dataclass(frozen=True, eq=False)
class Polynomial:
    """A polynomial in a :class:`Basis`. Call it on a matrix of rows to evaluate it.

    Args:
        basis (Basis): The terms.
        coef (ndarray): One coefficient for each term.
        standardise (callable): Maps rows to the coordinates in which the basis is written.
        corrections (tuple of ndarray): Further digits of ``coef``. They matter at distant rows,
            where huge terms cancel.
    """

    basis: Basis
    coef: Array
    standardise: Callable[[Array], Array] | None = None
    corrections: tuple[Array, ...] = ()

    def __call__(self, X: Any) -> Array:
        points = check_points(X, cast=False)
        if points.shape[1] != self.basis.d:
            raise ValueError(f"X has {points.shape[1]} columns; expected {self.basis.d}.")
        values = []
        for rows in row_chunks(len(points), self.basis.size, least=64):
            chunk = self.standardise(points[rows]) if self.standardise else points[rows]
            values.append(self.combine(self.basis.features(chunk)))
        return np.concatenate(values)

    def combine(self, features: Array) -> Array:
        """The values at rows whose features are given."""
        if not self.corrections:
            return features @ self.coef
        terms = np.hstack([features * part for part in (self.coef, *self.corrections)])
        return np.array([fsum(row) if np.abs(row).max() < 1e300 else row.sum() for row in terms])
