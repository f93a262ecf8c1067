"""The tester for general halfspaces, which looks round every centre that its learner tried."""

from typing import Any

import numpy as np
from numpy.random import Generator
from scipy import stats

from tlcore.learners.recentring import CENTRES, RecentringClassifier
from tlcore.learners.soft_localization import Window
from tlcore.numerics.validation import Array, check_direction, own_stream
from tlcore.testers.outcome import Outcome
from tlcore.testers.stationarity import stationarity_lower_bound
from tlcore.testers.windows import Tests, WindowTester, _count_test, _wedge_test


class RecentringTester(WindowTester):
    """Check that the rows look Gaussian round every centre that the recentring learner tried.

    The testing half of Algorithms 1 to 3 of Diakonikolas, Kane, Liu and Zarifis (2024). Its model
    is a fitted :class:`RecentringClassifier`; given labels alone, it fits one. The ``witness``
    lists every test: over all rows, along each ray, in each window, and round the final boundary.

    Departures: thresholds are set for the false-alarm rate, and only the winner gets strips.
    ``lower_bound`` is ours, and covers all halfspaces: it is that of :class:`StripTester`, on rows
    centred on the boundary and given a column of ones. It is 0 if the model predicts a constant.

    Args:
        degree: Of the moments tested in each window.
        false_alarm: A Gaussian sample that the model has not seen is rejected with at most this
            probability.
        random_state: Seeds the thinning.

    >>> import tlcore as tl
    >>> X, y = tl.Problem(d=3, rate=0.05, threshold=1).sample(50_000, random_state=0)
    >>> outcome = tl.RecentringTester().test(X, y)
    >>> outcome.verdict, outcome.lower_bound > 0
    ('accept', True)
    """

    _learner = RecentringClassifier

    def _final_tests(self, X: Array, model: Any, level: float, rng: Generator) -> Tests:
        for number, ray in enumerate(model.rays_, 1):
            for outcome in ray_tests(X @ ray, level / 3 / len(model.rays_)):
                yield f"along ray {number}", outcome
        if window := _boundary_window(model):
            rows = window.thin(X, rng)[1]
            yield "round the boundary", _count_test(len(rows), len(X), window.share, level / 3)
            yield from _wedge_test(rows, window.direction, level / 3)

    def _lower_bound(self, X: Array, signs: Array, model: Any) -> float:
        if not (window := _boundary_window(model)):
            return 0.0
        # Dropping rows cannot add errors. Keep as many on the common side as mirror the rare side.
        scores, rng = X @ window.direction - window.centre, own_stream(self.random_state, "mirror")
        kept = rng.standard_exponential(len(X)) > -2 * window.centre * scores
        if not kept.any():
            return 0.0
        lifted = np.column_stack([X[kept] - window.centre * window.direction, np.ones(kept.sum())])
        normal = np.append(window.direction, 0)
        return stationarity_lower_bound(lifted, signs[kept], normal) * float(kept.mean())


def ray_tests(projections: Array, false_alarm: float) -> tuple[Outcome, Outcome]:
    """Test the Kolmogorov distance and the trimmed mean (DKLZ24, Algorithm 1, lines 6b and 6c).

    The tolerance is the least that Dvoretzky, Kiefer and Wolfowitz allow. The move of the mean is a
    maximum of linear forms, so it is within Gaussian concentration of its expectation.
    """
    n, ranked, exponent = len(projections), np.sort(projections), np.log(4 / false_alarm)
    tolerance = np.sqrt(exponent / (2 * n))
    distance = stats.ks_1samp(ranked, stats.norm.cdf, method="asymp").statistic
    k = int(np.clip(tolerance * n, 1, n // 2))
    move = max(ranked.mean() - ranked[:-k].mean(), ranked[k:].mean() - ranked.mean())
    expected = stats.norm.pdf(stats.norm.ppf(k / n)) / (1 - k / n)
    allowed = expected + np.sqrt(2 * exponent * k / (n * (n - k)))
    return (
        Outcome.compare("the Kolmogorov distance", distance, tolerance),
        Outcome.compare(f"the move of the mean when {k} rows are trimmed", move, allowed),
    )


def _boundary_window(model: RecentringClassifier) -> Window | None:
    """The window centred on the model's boundary, if that lies within the Gaussian's reach."""
    length, intercept = np.linalg.norm(model.coef_), model.intercept_[0]
    if abs(intercept) >= CENTRES[-1] * length:
        return None
    return Window.at(check_direction(model.coef_, model.n_features_in_), -intercept / length)
