"""Facts about the standard Gaussian on the line."""

from math import factorial

import numpy as np
from numpy.polynomial.hermite_e import herme2poly
from scipy.special import ndtr

from tlcore.numerics.validation import Array


def gaussian_mass(low: Array, high: Array) -> Array:
    """The Gaussian mass of each interval, to full precision far out on either side."""
    return np.where(high < 0, ndtr(high) - ndtr(low), ndtr(-low) - ndtr(-high))


def gaussian_moments(degree: int) -> Array:
    """The Gaussian means of the powers from 0 to ``degree``."""
    means = np.zeros(degree + 1)
    means[::2] = np.cumprod(np.append(1.0, np.arange(1, degree, 2)))
    return means


def hermite_in_powers(degree: int) -> Array:
    """Row k holds the coefficients of the orthonormal Hermite polynomial of degree k."""
    rows = np.zeros((degree + 1, degree + 1))
    for k in range(degree + 1):
        rows[k, : k + 1] = herme2poly(np.eye(k + 1)[k]) / factorial(k) ** 0.5
    return rows
