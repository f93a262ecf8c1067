"""General halfspaces, by moving the origin onto the boundary."""

from dataclasses import replace

import numpy as np
from numpy.random import Generator

from tlcore.learners.bands import fewest_errors
from tlcore.learners.base import HalfspaceClassifier, best_threshold
from tlcore.learners.soft_localization import ROWS_PER_COLUMN, Window, localize
from tlcore.numerics.geometry import unit
from tlcore.numerics.validation import Array, Seed, check_number, own_stream

CENTRES = np.arange(0, 6, 0.5)  # further out, under one Gaussian row in a billion is left
REFINEMENTS = 2


def find_centres(X: Array, signs: Array) -> list[tuple[Array, Array]]:
    """Rays, and distances along each, of which one should lie near the boundary."""
    rays = []
    for label in (1, -1):
        mean = ((signs == label) / max(np.sum(signs == label), 1)) @ X
        rays.append((unit(mean), CENTRES[1:][CENTRES[:-1] < mean @ unit(mean)]))
    chow = unit((signs / len(X)) @ X)
    return [*rays, (chow if signs.sum() <= 0 else -chow, CENTRES)]  # towards the rarer label


def learn_at(
    window: Window, X: Array, signs: Array, min_width: float, rng: Generator
) -> tuple[Window, list[Array]]:
    """Learn a normal from one window's survivors, and record where localisation looked."""
    kept, rows = window.thin(X, rng)
    if not len(kept):
        return window, []
    normals, inner = localize(rows, signs[kept], min_width, rng)
    best = min(normals, key=lambda normal: best_threshold(rows @ normal, signs[kept])[1])
    return replace(window, inner=inner), [window.restore(best)]


class RecentringClassifier(HalfspaceClassifier):
    """Thin the rows towards a point on the boundary, then learn a halfspace through that point.

    The learning half of Algorithms 1 and 3 of Diakonikolas, Kane, Liu and Zarifis (2024); see
    :class:`~tlcore.RecentringTester`. On the standard Gaussian their error against all halfspaces
    is ``sqrt(opt)``, up to logarithmic factors, plus ``epsilon``. Columns are not rescaled. If a
    constant errs least, ``coef_`` is zero. Each centre costs a sort and a soft localisation.

    Departures: centres are 1/2 apart, not ``epsilon^2``; we skip those with too few rows, and add
    two on the best boundary so far. Sorting finds the thresholds, and least training error wins.

    Args:
        min_width: The narrowest window of soft localisation at each centre.
        random_state: Seeds the thinning.

    Attributes:
        rays_, ray_ (ndarray): The unit vectors that hold the centres: each label's mean, and last
            ``ray_``, the mean of ``y x`` turned towards the rarer label.
        windows_ (tuple of Window): One for each centre, holding those of its soft localisation.

    >>> import tlcore as tl
    >>> X, y = tl.Problem(d=3, noise="far", rate=0.02, threshold=1).sample(20_000, random_state=0)
    >>> round(1 - tl.RecentringClassifier().fit(X, y).score(X, y), 2)
    0.02
    """

    def __init__(self, *, min_width: float = 1e-3, random_state: Seed = 0) -> None:
        self.min_width = min_width
        self.random_state = random_state

    def _fit_halfspace(self, X: Array, signs: Array) -> tuple[Array, float]:
        min_width = check_number("min_width", self.min_width, 1e-9, 0.5)
        rng, (n, d) = own_stream(self.random_state, "recentring"), X.shape
        rays = find_centres(X, signs)
        self.rays_, self.ray_ = np.array([ray for ray, _ in rays]), rays[-1][0]
        self.windows_: tuple[Window, ...] = ()
        candidates = [(np.zeros(d), 1.0)]

        def add(normals: list[Array]) -> None:
            candidates.extend((v, -best_threshold(X @ v, signs)[0]) for v in normals)

        def try_centre(ray: Array, distance: float) -> None:
            if n * (window := Window.at(ray, distance)).share >= ROWS_PER_COLUMN * d:
                window, normals = learn_at(window, X, signs, min_width, rng)
                self.windows_ += (window,)
                add(normals)

        add(list(self.rays_[:2] * [[1], [-1]]))  # all that there is, if no window has enough rows
        for ray, distances in rays:
            for distance in distances:
                try_centre(ray, distance)
        for _ in range(REFINEMENTS):
            normal, intercept = fewest_errors(X, signs, candidates)
            if abs(intercept) < CENTRES[-1] * abs(normal @ self.ray_):
                try_centre(self.ray_, -intercept / (normal @ self.ray_))
        return fewest_errors(X, signs, candidates[::-1])  # the constant wins a tie
