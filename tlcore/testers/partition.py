"""A sample cut into strips along a direction, with the moments of each strip."""

from functools import cached_property

import numpy as np
from scipy.linalg import null_space

from tlcore.numerics.rounding import TINY
from tlcore.numerics.validation import Array, check_direction, check_number, require
from tlcore.polynomials.basis import Basis
from tlcore.polynomials.moments import Moments

BLOCK_VALUES = 2**20


class Strips:
    """Moments of the part of each row orthogonal to ``direction``, strip by strip.

    Strip j holds the rows with ``edges[j-1] <= direction @ x < edges[j]``, so the first and last
    are unbounded. ``moments`` are those of ``z = x @ frame``. If ``radial``, then
    ``radial_moments`` holds those up to degree 2 again, with each row weighted by ``|z|^2``.
    """

    def __init__(
        self, X: Array, direction: Array, edges: Array, degree: int = 2, radial: bool = False
    ) -> None:
        n, d = X.shape
        self.direction = check_direction(direction, d)
        self.edges, self.ends = edges, np.array([[-np.inf, *edges], [*edges, np.inf]])
        self.frame = null_space(self.direction[None])
        self.moments = [Moments(Basis(d - 1, degree)) for _ in range(len(edges) + 1)]
        self.radial_moments = [Moments(Basis(d - 1, 2)) for _ in self.moments if radial]
        step = BLOCK_VALUES // d
        for start in range(0, n, step):
            block = X[start : start + step].astype(np.float64, copy=False)
            strip = np.searchsorted(edges, block @ self.direction, side="right")
            # numpy sorts 16-bit keys in linear time.
            order = np.argsort(strip.astype(np.min_scalar_type(len(edges))), kind="stable")
            ends = np.cumsum(np.bincount(strip, minlength=len(self.moments)))
            for j, rows in enumerate(np.split(order, ends[:-1])):
                z = block.take(rows, axis=0) @ self.frame
                self.moments[j].add(z)
                if radial:
                    self.radial_moments[j].add(z, np.einsum("ij,ij->i", z, z))
        self.counts = np.array([moments.count for moments in self.moments])
        self.masses = self.counts / n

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
        require(self.moments[0].basis.degree >= 2, "The wedge bound needs strips of degree 2.")
        if check_number("angle", angle, 0, np.pi) >= np.pi / 2:
            return 1.0
        distance = np.maximum(np.maximum(self.ends[0], -self.ends[1]), 0)
        with np.errstate(divide="ignore", over="ignore", invalid="ignore"):
            # TINY stands in for squares that underflowed.
            chebyshev = (np.tan(angle) * np.sqrt(self._spreads + TINY) / distance) ** 2
        return float(self.masses @ np.fmin(1, chebyshev))
