"""The concepts that the polynomial methods cover, and the size of their sandwiches.

Each concept f has polynomials q and r of the given degree with ``|f - q| <= r`` everywhere.
"""

from typing import NamedTuple

import numpy as np

from tlcore.polynomials.sandwich import Sandwich
from tlcore.references.distributions import Gaussian, Hypercube, Reference


class Sandwiches(NamedTuple):
    """The class in words, the mean of r, and the L2 norms of r and q, under the reference."""

    concepts: str
    gap: float
    gap_norm: float
    midpoint_norm: float


def sandwiches(reference: Reference, degree: int) -> Sandwiches:
    """Halfspaces under a Gaussian. On the hypercube, concepts that are their own sandwich."""
    if isinstance(reference, Hypercube):
        return Sandwiches(f"decision trees of depth {degree}", 0.0, 0.0, 1.0)
    if not isinstance(reference, Gaussian):
        raise TypeError(f"Sandwiches are known for Gaussian and Hypercube, not for {reference!r}.")
    sandwich = Sandwich(degree)
    lower, upper = sandwich.coefficients()
    midpoint = lower + upper - np.eye(1, len(lower))[0]
    norms = np.linalg.norm([upper - lower, midpoint], axis=1)
    return Sandwiches("halfspaces through the mean", sandwich.gap, *map(float, norms))
