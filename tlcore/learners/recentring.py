"""General halfspaces, by moving the origin onto the boundary."""

from dataclasses import replace

import numpy as np

from tlcore.learners.bands import fewest_errors
from tlcore.learners.base import HalfspaceClassifier, best_threshold
from tlcore.learners.soft_localization import ROWS_PER_COLUMN, Window, localize
from tlcore.numerics.geometry import unit
from tlcore.numerics.streams import own_stream
from tlcore.numerics.validation import Array, Seed, check_number

CENTRES = np.arange(0, 6, 0.5)  # further out, under one Gaussian row in a billion is left
REFINEMENTS = 2


class RecentringClassifier(HalfspaceClassifier):
    """Thin the rows towards a point on the boundary, then learn a halfspace through that point.

    The learning half of Diakonikolas, Kane, Liu and Zarifis (2024), whose testing half is
    :class:`~tlcore.RecentringTester`. The ray from the origin through the mean of
    the rarer label crosses the boundary. The learner tries centres along that ray, and runs soft
    localisation at each. On the standard Gaussian its error is ``sqrt(opt)``, up to logarithmic
    factors, plus ``epsilon``, against all halfspaces. Columns are not rescaled. If a constant
    prediction errs least, ``coef_`` is zero.

    Departures: the paper's centres are ``epsilon^2`` apart and also follow the mean of ``y x``,
    which under the Gaussian is the same line. Ours are 1/2 apart, run on until too few rows would
    survive, and are followed by two more where the best boundary so far crosses the ray.
    Thresholds are found by sorting, not on a grid, and the least training error wins. The cost is
    that of about five runs of soft localisation, and one sort for each centre.

    Parameters
    ----------
    min_width : float
        As in :class:`~tlcore.learners.soft_localization.SoftLocalizationClassifier`.
    random_state : int, optional
        Seeds the thinning.

    Attributes
    ----------
    ray_ : ndarray
        The unit vector along which the centres lie.
    windows_ : tuple of Window
        One for each centre, holding those of its soft localisation.

    Examples
    --------
    >>> from tlcore import Problem
    >>> X, y = Problem(d=3, noise="far", rate=0.02, threshold=1).sample(20_000, random_state=0)
    >>> round(1 - RecentringClassifier().fit(X, y).score(X, y), 2)
    0.02
    """

    def __init__(self, *, min_width: float = 1e-3, random_state: Seed = 0) -> None:
        self.min_width = min_width
        self.random_state = random_state

    def _fit_halfspace(self, X: Array, signs: Array) -> tuple[Array, float]:
        min_width = check_number("min_width", self.min_width, 1e-9, 0.5)
        rng, (n, d) = own_stream(self.random_state, "recentring"), X.shape
        rare = signs == (1 if signs.sum() <= 0 else -1)
        self.ray_ = unit((rare / n) @ X)
        self.windows_: tuple[Window, ...] = ()

        def learn_at(centre: float) -> list[tuple[Array, float]]:
            window = Window.at(self.ray_, centre)
            if n * window.share < ROWS_PER_COLUMN * d:
                return []
            kept, rows = window.thin(X, rng)
            normals, inner = localize(rows, signs[kept], min_width, rng) if len(kept) else ([], ())
            self.windows_ += (replace(window, inner=inner),)
            errors = [best_threshold(rows @ v, signs[kept])[1] for v in normals]
            return [placed(window.restore(normals[np.argmin(errors)]))] if errors else []

        def placed(normal: Array) -> tuple[Array, float]:
            return normal, -best_threshold(X @ normal, signs)[0]

        candidates = [placed(self.ray_ * signs[rare][0])]
        candidates += [found for centre in CENTRES for found in learn_at(centre)]
        for _ in range(REFINEMENTS):
            normal, intercept = fewest_errors(X, signs, candidates)
            if abs(intercept) < CENTRES[-1] * abs(normal @ self.ray_):
                candidates += learn_at(-intercept / (normal @ self.ray_))
        return fewest_errors(X, signs, [*candidates, (np.zeros(d), 1.0)])
