"""Chebyshev-Markov-Stieltjes sandwiches: the tightest polynomials around a Gaussian threshold."""

from math import prod
from typing import Any

import numpy as np
from scipy.linalg import eigvalsh_tridiagonal
from scipy.special import roots_hermitenorm

from tlcore.numerics.validation import Array, check_integer, check_number
from tlcore.polynomials.basis import hermite

MAX_SANDWICH_DEGREE = 200


def christoffel(x: Array | float, half_degree: int) -> Array:
    """The most mass that a law with Gaussian moments up to ``2 * half_degree`` can put at x."""
    with np.errstate(over="ignore", invalid="ignore"):
        kernel = (hermite(np.asarray(x), half_degree) ** 2).sum(axis=0)
    return np.nan_to_num(1 / kernel)


def largest_gap(degree: int) -> float:
    """The largest :attr:`Sandwich.gap` of this degree, over all thresholds.

    It is at 0. By Mehler's formula the reciprocal of :func:`christoffel` has the derivative
    ``2 t (h_(m-1)^2 + h_(m-3)^2 + ...)``, so it grows with ``|t|``.
    """
    return float(christoffel(0.0, check_integer("degree", degree, 0, MAX_SANDWICH_DEGREE) // 2))


class Sandwich:
    """Polynomials with ``lower(x) <= 1{x > t} <= 1{x >= t} <= upper(x)`` for every real x.

    Among all such pairs of the given degree this one has the least mean difference under the
    standard Gaussian (Szegő, *Orthogonal Polynomials*, on the separation theorem). The difference
    is a perfect square. An odd degree gives the same pair as the even degree below it.

    Args:
        degree: The degree of both polynomials, at most 200.
        threshold: The place t of the step.

    Attributes:
        gap (float): The Gaussian mean of ``upper - lower``.
        nodes, weights (ndarray): The atomic law on which both polynomials touch the step. It has
            the Gaussian's moments up to degree ``2 * len(nodes) - 2``, and puts mass ``gap`` on the
            threshold.

    >>> import tlcore as tl
    >>> sandwich = tl.Sandwich(degree=4)
    >>> round(sandwich.gap, 4), sandwich.nodes.round(3)
    (0.6667, array([-1.732,  0.   ,  1.732]))
    """

    def __init__(self, degree: int, threshold: float = 0.0) -> None:
        self.degree = check_integer("degree", degree, 0, MAX_SANDWICH_DEGREE)
        self.threshold = check_number("threshold", threshold, -30, 30)
        m = self.degree // 2
        h = hermite(np.asarray(self.threshold), m)
        if abs(h[m]) < 1e-9 * np.linalg.norm(h):  # one node has gone to infinity with no weight
            m -= 1
        # The Jacobi matrix, with its last entry moved so that the threshold is an eigenvalue.
        diagonal = np.zeros(m + 1)
        diagonal[m] = self.threshold - np.sqrt(m) * h[m - 1] / h[m]
        self.nodes = eigvalsh_tridiagonal(diagonal, np.sqrt(np.arange(1, m + 1)))
        jump = np.abs(self.nodes - self.threshold).argmin()
        self.nodes[jump] = self.threshold
        self.weights = christoffel(self.nodes, m)
        self.gap = float(self.weights[jump])
        self._touching = np.delete(self.nodes, jump)

    def __repr__(self) -> str:
        return f"Sandwich(degree={self.degree}, threshold={self.threshold})"

    def lower(self, x: Array) -> Array:
        """Evaluate the polynomial below the step."""
        return sandwich_pair(np.asarray(x, dtype=float), self.threshold, self._touching)[0]

    def upper(self, x: Array) -> Array:
        """Evaluate the polynomial above the step."""
        return sandwich_pair(np.asarray(x, dtype=float), self.threshold, self._touching)[1]

    def coefficients(self) -> tuple[Array, Array]:
        """The lower and upper polynomials in the orthonormal Hermite basis."""
        x, _ = roots_hermitenorm(self.degree + 1)
        projection = hermite(x, self.degree) * christoffel(x, self.degree)
        lower, upper = sandwich_pair(x, self.threshold, self._touching)
        return projection @ lower, projection @ upper


def sandwich_pair(x: Any, threshold: Any, touching: Any) -> tuple[Any, Any]:
    """Interpolate the step, with zero slope at each touching node; return (lower, upper) at x.

    By Rolle's theorem any distinct nodes give a sandwich. Only field operations are used, so
    ``x`` may be an array of floats or an exact polynomial variable.
    """

    def cardinal(node: Any) -> Any:
        factors = ((x - other) * (1 / (node - other)) for other in touching if other != node)
        return prod(factors, start=0 * x + 1) ** 2

    lower = 0 * x
    for node in touching:
        if node > threshold:
            slope = sum(2 / (node - other) for other in touching if other != node)
            slope += 1 / (node - threshold)
            ramp = (x - threshold) * (1 / (node - threshold))
            lower += cardinal(node) * ramp * (1 - (x - node) * slope)
    return lower, lower + cardinal(threshold)
