"""Marginals built to pass a tester while differing from the Gaussian where it matters."""

import numpy as np
from numpy.random import Generator
from scipy.special import ndtri

from tlcore.numerics.validation import Array, check_number
from tlcore.polynomials.sandwich import Sandwich
from tlcore.problems.marginals import Marginal, gaussian


def moment_matched(degree: int, threshold: float = 0.0, blur: float = 0.0) -> Marginal:
    """Gaussian in every moment up to ``degree``, yet atomic along the first axis.

    One atom lies on ``threshold``, so a constant share of the rows sits on one hyperplane. ``blur``
    widens the atoms to that standard deviation and leaves the matched moments exact.
    """
    check_number("blur", blur, 0, 1)
    shrink = np.sqrt(1 - blur**2)
    law = Sandwich(degree + degree % 2, threshold / (shrink or 1))
    if 2 * len(law.nodes) <= degree:  # a node was lost at infinity, and a moment with it
        law = Sandwich(law.degree + 2, law.threshold)

    def draw(n: int, d: int, rng: Generator) -> Array:
        X = gaussian(n, d, rng)
        atoms = rng.choice(law.nodes, n, p=law.weights / law.weights.sum())
        X[:, 0] = shrink * atoms + blur * X[:, 0]
        return X

    return draw


def truncated(mass: float, axis: int = 0) -> Marginal:
    """The Gaussian with the top ``mass`` of one coordinate deleted: total variation ``mass``."""
    check_number("mass", mass, 0, 1, strict=True)

    def draw(n: int, d: int, rng: Generator) -> Array:
        X = gaussian(n, d, rng)
        X[:, axis] = ndtri((1 - rng.random(n)) * (1 - mass))
        return X

    return draw
