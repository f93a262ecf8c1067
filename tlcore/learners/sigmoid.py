"""Gradient descent on the non-convex sigmoid loss."""

import numpy as np

from tlcore.learners.bands import BandClassifier
from tlcore.learners.base import Rule
from tlcore.numerics.geometry import unit
from tlcore.numerics.validation import Array


class SigmoidClassifier(BandClassifier):
    """Descend ``mean(sigmoid(-y w.x / width))`` on the unit sphere, for a shrinking width.

    The learner of Diakonikolas, Kontonis, Tzamos and Zarifis (2020). On isotropic log-concave
    marginals, a stationary point at a width near opt has error ``O(opt) + epsilon`` against
    halfspaces through the origin. As opt is unknown, every width is tried and the best result kept.

    Departures: columns are whitened first; each width starts from the last one's result, and the
    first from the mean of ``y x``; steps use a fixed batch of rows near the boundary, not single
    draws; and the winner is chosen by training error. A width costs at most one pass over the rows.

    Args:
        min_width: Widths halve from 1/2 down to this, or until too few rows are near the boundary.
        steps: Gradient steps at each width.
        random_state: Seeds the choice of batches.

    >>> import tlcore as tl
    >>> X, y = tl.Problem(d=5, noise="far", rate=0.05).sample(20_000, random_state=0)
    >>> round(1 - tl.SigmoidClassifier().fit(X, y).score(X, y), 2)
    0.05
    """

    def _refine(self, band: Array, signs: Array, w: Array, threshold: float, width: float) -> Rule:
        return descend(band, signs, w, width, self.steps), threshold


def descend(X: Array, signs: Array, w: Array, width: float, steps: int) -> Array:
    """Take gradient steps on the sigmoid loss of one width, from the unit vector ``w``."""
    for _ in range(steps):
        slopes = 1 - np.tanh(X @ w / (2 * width)) ** 2  # only rows near the boundary count
        descent = (slopes * signs) @ X / max(slopes.sum(), 1e-12)
        w = unit(w + 2 * width * (descent - (descent @ w) * w))
    return w
