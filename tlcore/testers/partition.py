"""A sample cut into strips along a direction, with the moments of each strip."""

from functools import cached_property

import numpy as np
from scipy.linalg import null_space

from tlcore.numerics.geometry import TINY
from tlcore.numerics.validation import Array, check_direction, check_number
from tlcore.polynomials.basis import Basis
from tlcore.polynomials.moments import Moments

BLOCK_VALUES = 2**20


class Strips:
    """Moments of the part of each row orthogonal to ``direction``, strip by strip.

    With ``s = direction @ x - offset``, strip j holds the rows with ``edges[j-1] <= s < edges[j]``.
    The first and last strips are the unbounded tails.

    Attributes
    ----------
    edges : ndarray
    frame : ndarray
        Orthonormal columns that span the orthogonal space. Moments are of ``z = x @ frame``.
    moments : list of Moments
    masses : ndarray
        The share of the rows in each strip.
    """

    def __init__(
        self, X: Array, direction: Array, edges: Array, degree: int = 2, offset: float = 0.0
    ) -> None:
        n, d = X.shape
        self.direction = check_direction(direction, d)
        self.edges = edges
        self.frame = null_space(self.direction[None])
        self.moments = [Moments(Basis(d - 1, degree)) for _ in range(len(edges) + 1)]
        step = BLOCK_VALUES // d
        for start in range(0, n, step):
            block = X[start : start + step].astype(np.float64, copy=False)
            strip = np.searchsorted(edges, block @ self.direction - offset, side="right")
            # numpy sorts 16-bit keys in linear time.
            order = np.argsort(strip.astype(np.min_scalar_type(len(edges))), kind="stable")
            ends = np.cumsum(np.bincount(strip, minlength=len(self.moments)))
            for moments, rows in zip(self.moments, np.split(order, ends[:-1])):
                moments.add(block.take(rows, axis=0) @ self.frame)
        self.masses = np.array([moments.count for moments in self.moments]) / n

    @cached_property
    def _spreads(self) -> Array:
        """The largest mean square of z along a unit vector, in each strip."""
        linear = slice(1, len(self.direction))
        grams = np.array([moments.gram[linear, linear] for moments in self.moments])
        return np.linalg.eigvalsh(grams).max(axis=1, initial=0)

    def wedge_bound(self, angle: float) -> float:
        """Bound the share of rows on which a halfspace tilted by at most ``angle`` can disagree.

        It holds for every tilt at once. A row at distance a from the boundary changes sides, or
        lands on the new boundary, only if its z reaches ``a / tan(angle)`` along the tilt.
        Chebyshev's inequality bounds how many rows of each strip do so (Diakonikolas, Kane,
        Kontonis, Liu and Zarifis, 2023).
        """
        if self.moments[0].basis.degree < 2:
            raise ValueError("The wedge bound needs strips of degree 2 or more.")
        if check_number("angle", angle, 0, np.pi) >= np.pi / 2:
            return 1.0
        left, right = np.append(-np.inf, self.edges), np.append(self.edges, np.inf)
        distance = np.maximum(np.maximum(left, -right), 0)
        with np.errstate(divide="ignore", over="ignore", invalid="ignore"):
            # TINY stands in for squares that underflowed.
            chebyshev = (np.tan(angle) * np.sqrt(self._spreads + TINY) / distance) ** 2
        return float(self.masses @ np.fmin(1, chebyshev))
