"""Linear codes: marginals on few corners of the hypercube, whose low moments are all uniform."""

from functools import reduce
from itertools import combinations
from operator import xor
from typing import Any, Self

import numpy as np
from numpy.random import Generator

from tlcore.numerics.validation import Array, check_integer, check_points, require
from tlcore.polynomials.basis import Basis

MAX_BITS = 20


def corners(d: int) -> Array:
    """All of {-1, +1}^d, for d up to 20."""
    places = np.arange(check_integer("d", d, 1, MAX_BITS))
    return 2.0 * (np.arange(2**d)[:, None] >> places & 1) - 1.0


class LinearCode:
    """The marginal that is uniform on the sums, modulo 2, of the rows of a 0/1 ``generator``.

    Bit 0 becomes +1 and bit 1 becomes -1. The product of a set of columns is then constant if those
    columns of the generator sum to zero, and unbiased otherwise.

    >>> from tlcore.problems.codes import LinearCode
    >>> code = LinearCode.reed_muller(order=1, variables=4)
    >>> code.words().shape, code.independence()
    ((32, 16), 3)
    """

    def __init__(self, generator: Any) -> None:
        self.generator = check_points(generator)
        require(np.isin(self.generator, [0, 1]).all(), "generator must hold only 0 and 1.")

    @classmethod
    def even_parity(cls, d: int) -> Self:
        """The half of the cube on which the d columns multiply to +1: (d - 1)-wise independent."""
        return cls(np.column_stack([np.eye(check_integer("d", d, 2) - 1), np.ones(d - 1)]))

    @classmethod
    def reed_muller(cls, order: int, variables: int) -> Self:
        """A code on ``2^variables`` columns that is ``(2^(order + 1) - 1)``-wise independent."""
        bits = corners(check_integer("variables", variables, 1, 10)) > 0
        terms = Basis(variables, check_integer("order", order, 0, variables - 1), "parity").terms
        return cls([bits[:, list(term)].all(axis=1) for term in terms])

    def __call__(self, n: int, d: int, rng: Generator) -> Array:
        require(d == (width := self.generator.shape[1]), f"This code has {width} columns, not {d}.")
        return self._encode(rng.integers(2, size=(n, len(self.generator))))

    def words(self) -> Array:
        """Every distinct codeword, for a generator of up to 20 rows."""
        check_integer("The generator's number of rows", len(self.generator), 1, MAX_BITS)
        return np.unique(self._encode(corners(len(self.generator)) > 0), axis=0)

    def independence(self) -> int:
        """The largest k for which every k columns are uniform. It tries up to a million sets."""
        columns = [sum(int(bit) << i for i, bit in enumerate(bits)) for bits in self.generator.T]
        for size in range(1, len(columns) + 1):
            Basis(len(columns), size, "parity").check_size(10**6)
            if any(reduce(xor, chosen) == 0 for chosen in combinations(columns, size)):
                return size - 1
        return len(columns)

    def _encode(self, messages: Array) -> Array:
        return 1.0 - 2.0 * (messages @ self.generator % 2)
