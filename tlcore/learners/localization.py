"""Hinge-loss minimisation in ever thinner bands."""

import numpy as np

from tlcore.learners.bands import REACH, BandClassifier
from tlcore.learners.base import Rule
from tlcore.numerics.geometry import unit
from tlcore.numerics.validation import Array


class LocalizationClassifier(BandClassifier):
    """Minimise the hinge loss near the boundary and near the last normal, at a shrinking scale.

    The learner of Awasthi, Balcan and Long (2014), for label noise. A round keeps the rows with
    ``|w.x| < 4 width``, and minimises the mean of ``max(0, 1 - y v.x / width)`` over the ``v`` in
    the unit ball that lie within ``4 width`` of ``w``. On isotropic log-concave marginals the error
    is ``O(opt) + epsilon`` against halfspaces through the origin. Elsewhere it promises nothing.

    Departures: the constants are ours; columns are whitened first; the first normal is the mean of
    ``y x``; each convex problem gets a fixed number of subgradient steps, on a batch drawn from the
    one sample; and the round with the least training error wins. The paper's reweighting, which
    guards against corrupted rows, is left out. A round costs at most one pass over the rows.

    Args:
        min_width: Widths halve from 1/2 down to this, or until too few rows are near the boundary.
        steps: Subgradient steps at each width.
        random_state: Seeds the choice of batches.

    >>> import tlcore as tl
    >>> X, y = tl.Problem(d=5, noise="far", rate=0.05).sample(20_000, random_state=0)
    >>> round(1 - tl.LocalizationClassifier().fit(X, y).score(X, y), 2)
    0.05
    """

    def _refine(self, band: Array, signs: Array, w: Array, threshold: float, width: float) -> Rule:
        radius, v, path = REACH * width, w, []
        for step in range(self.steps):
            descent = (signs * (signs * (band @ v) < width)) @ band
            if descent.any():
                move = v - w + width / np.sqrt(step + 1) * unit(descent)
                v = w + move / max(1, float(np.linalg.norm(move)) / radius)
                v /= max(1, float(np.linalg.norm(v)))  # this brings v no further from w
            path.append(v)
        return unit(np.mean(path[self.steps // 2 :], axis=0)), threshold
