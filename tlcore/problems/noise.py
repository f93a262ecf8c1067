"""Label noise.

A noise is any function ``(t, s, rate, rng) -> flipped``. Here ``t`` is each row's signed distance
to the planted boundary, ``s`` its coordinate along a fixed direction inside that boundary, and the
result marks the labels to flip. Each named noise flips a share ``rate`` of Gaussian rows. That
share bounds opt from above; it is not opt.
"""

from collections.abc import Callable

import numpy as np
from numpy.random import Generator

from tlcore.numerics.validation import Array

Noise = Callable[[Array, Array, float, Generator], Array]


def sign(values: Array) -> Array:
    """Labels of -1.0 or +1.0, with +1.0 on the boundary."""
    return np.where(values >= 0, 1.0, -1.0)


def _largest(values: Array, share: float, rng: Generator) -> Array:
    """Mark the given share of the values, largest first, breaking ties at random."""
    if (count := round(share * len(values))) == 0:
        return np.zeros(len(values), dtype=bool)
    cut = np.partition(values, -count)[-count]
    marked = values > cut
    marked[rng.choice(np.flatnonzero(values == cut), count - marked.sum(), replace=False)] = True
    return marked


def random(t: Array, s: Array, rate: float, rng: Generator) -> Array:
    """Each label, independently."""
    return rng.random(len(t)) < rate


def massart(t: Array, s: Array, rate: float, rng: Generator) -> Array:
    """With probability ``2 * rate``, in the two quadrants that tilt a learner the same way."""
    return (s * sign(t) > 0) & (rng.random(len(t)) < 2 * rate)


def far(t: Array, s: Array, rate: float, rng: Generator) -> Array:
    """The rows that pull the average of ``y x`` hardest away from the planted normal."""
    return _largest(s * sign(t), rate, rng)


def probit(t: Array, s: Array, rate: float, rng: Generator) -> Array:
    """The rows whose side changes when Gaussian noise is added to ``t``."""
    return sign(t + np.tan(np.pi * rate) * rng.standard_normal(len(t))) != sign(t)


def boundary(t: Array, s: Array, rate: float, rng: Generator) -> Array:
    """A random half of the ``2 * rate`` share nearest to the boundary."""
    return _largest(-np.abs(t), 2 * rate, rng) & (rng.random(len(t)) < 0.5)


NOISES: dict[str, Noise] = {f.__name__: f for f in (random, massart, far, probit, boundary)}
