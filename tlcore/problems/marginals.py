"""Distributions of the unlabelled points.

A marginal is any function ``(n, d, rng) -> X``. The named ones have mean 0 and covariance I.
"""

from collections.abc import Callable, Sequence

import numpy as np
from numpy.random import Generator

from tlcore.numerics.validation import Array, check_number

Marginal = Callable[[int, int, Generator], Array]


def gaussian(n: int, d: int, rng: Generator) -> Array:
    """The standard Gaussian."""
    return rng.standard_normal((n, d))


def uniform(n: int, d: int, rng: Generator) -> Array:
    """Uniform on a solid cube."""
    return rng.uniform(-np.sqrt(3), np.sqrt(3), (n, d))


def laplace(n: int, d: int, rng: Generator) -> Array:
    """Independent Laplace coordinates."""
    return rng.laplace(scale=np.sqrt(0.5), size=(n, d))


def logistic(n: int, d: int, rng: Generator) -> Array:
    """Independent logistic coordinates."""
    return rng.logistic(scale=np.sqrt(3) / np.pi, size=(n, d))


def hypercube(n: int, d: int, rng: Generator) -> Array:
    """Uniform on the corners {-1, +1}^d."""
    return 2.0 * rng.integers(2, size=(n, d)) - 1.0


def student(n: int, d: int, rng: Generator, df: float = 3) -> Array:
    """Multivariate Student t, whose moments of order ``df`` and above are infinite."""
    check_number("df", df, 2, strict=True)
    return gaussian(n, d, rng) * np.sqrt((df - 2) / rng.chisquare(df, (n, 1)))


def bimodal(n: int, d: int, rng: Generator, offset: float = 0.9) -> Array:
    """Two Gaussian clusters, centred at ``-offset`` and ``+offset`` on the first axis."""
    X = gaussian(n, d, rng)
    spread = np.sqrt(1 - check_number("offset", offset, 0, 1) ** 2)
    X[:, 0] = spread * X[:, 0] + rng.choice([-offset, offset], n)
    return X


def mixture(components: Sequence[Marginal], weights: Sequence[float]) -> Marginal:
    """The marginal that draws each row from one of ``components``."""

    def draw(n: int, d: int, rng: Generator) -> Array:
        source = rng.choice(len(components), n, p=weights)
        X = np.empty((n, d))
        for index, component in enumerate(components):
            X[source == index] = component(int((source == index).sum()), d, rng)
        return X

    return draw


def contaminated(rate: float, distance: float, spread: float = 0.1, axis: int = 0) -> Marginal:
    """The Gaussian with a share ``rate`` moved to a tight cluster, ``distance`` along an axis."""

    def cluster(n: int, d: int, rng: Generator) -> Array:
        X = spread * gaussian(n, d, rng)
        X[:, axis] += distance
        return X

    return mixture([gaussian, cluster], [1 - check_number("rate", rate, 0, 1), rate])


MARGINALS: dict[str, Marginal] = {
    f.__name__: f for f in (gaussian, uniform, laplace, logistic, hypercube, student, bimodal)
}
