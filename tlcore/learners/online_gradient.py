"""Online gradient descent on a sequence of ever sharper losses."""

import numpy as np

from tlcore.learners.bands import REACH, BandClassifier
from tlcore.learners.base import Rule, best_threshold
from tlcore.numerics.geometry import unit
from tlcore.numerics.validation import Array


class OnlineGradientClassifier(BandClassifier):
    """Take one gradient step on each of many non-convex losses, to learn a general halfspace.

    The learner of Diakonikolas, Kontonis, Tzamos and Zarifis (2022). On the Gaussian its error is
    ``O(opt) + epsilon`` against all halfspaces, wherever the boundary lies. Elsewhere it promises
    nothing. Our losses are ``-mean(y Phi((w.x - t) / scale))``, and the scale falls a little after
    every step. If a constant prediction errs least, ``coef_`` is zero.

    Departures: the smooth step ``Phi`` and the schedule are our choices; columns are centred and
    whitened first; gradients use a batch of rows near the boundary, with their mean label
    subtracted to cut the variance; and the round with the least training error wins. The paper
    tries a grid of thresholds ``t``. We start from the one that predicts each label as often as it
    occurs, and refit it whenever the scale has halved, a shortcut that the proof does not cover.
    Each halving costs at most one pass over the rows.

    Args:
        min_width: The scale falls from 1 to about this, or until too few rows are near the
            boundary.
        steps: Losses, and so steps, in each halving of the scale.
        random_state: Seeds the choice of batches.

    >>> import tlcore as tl
    >>> problem = tl.Problem(d=5, noise="far", rate=0.02, threshold=1)
    >>> X, y = problem.sample(20_000, random_state=0)
    >>> round(1 - tl.OnlineGradientClassifier().fit(X, y).score(X, y), 2)
    0.02
    """

    _has_intercept = True

    def _refine(self, band: Array, signs: Array, w: Array, threshold: float, width: float) -> Rule:
        for scale in np.geomspace(2 * width, width, self.steps):
            distances = ((band @ w - threshold) / scale) ** 2
            slopes = np.exp((distances.min() - distances) / 2)
            slopes /= slopes.sum()
            descent = (slopes * (signs - slopes @ signs)) @ band
            w = unit(w + scale / 2 * (descent - (descent @ w) * w))
        reach = REACH * width / 2  # the next band must lie among the rows that chose it
        best = best_threshold(band @ w, signs)[0]
        return w, float(np.clip(best, threshold - reach, threshold + reach))
