"""The tester for general halfspaces, which looks round every centre that its learner tried."""

from typing import Any

import numpy as np
from numpy.random import Generator
from scipy import stats

from tlcore.learners.recentring import CENTRES, RecentringClassifier
from tlcore.learners.soft_localization import Window
from tlcore.numerics.validation import Array, check_direction
from tlcore.testers.outcome import Outcome
from tlcore.testers.stationarity import stationarity_lower_bound
from tlcore.testers.windows import Tests, WindowTester, _count_test, _wedge_test


class RecentringTester(WindowTester):
    """Check that the rows look Gaussian round every centre that the recentring learner tried.

    The testing half of Diakonikolas, Kane, Liu and Zarifis (2024). Its model is a fitted
    :class:`~tlcore.learners.recentring.RecentringClassifier`; given labels alone, it fits one. It
    tests the moments of all rows, their Kolmogorov distance from the Gaussian along the ray of
    centres, the windows at each centre, and strips round the final boundary. Parameters and
    ``witness`` are those of :class:`SoftLocalizationTester`, and the cost is about five times its.

    It has that tester's departures, and two more. The paper's test of trimmed means along the ray
    is left out. And ``lower_bound``, which covers all halfspaces, is our own: we move the origin
    onto the fitted boundary, append a column of ones, and apply the argument of
    :mod:`tlcore.testers.stationarity`. It is 0 if the model predicts a constant.

    Examples
    --------
    >>> from tlcore import Problem
    >>> X, y = Problem(d=3, rate=0.05, threshold=1).sample(50_000, random_state=0)
    >>> outcome = RecentringTester().test(X, y)
    >>> outcome.verdict, outcome.lower_bound > 0
    ('accept', True)
    """

    _learner = RecentringClassifier

    def _final_tests(self, X: Array, model: Any, level: float, rng: Generator) -> Tests:
        distance = stats.ks_1samp(X @ model.ray_, stats.norm.cdf, method="asymp").statistic
        allowed = np.sqrt(np.log(6 / level) / (2 * len(X)))  # Dvoretzky, Kiefer and Wolfowitz
        yield "along the ray", Outcome.compare("the Kolmogorov distance", distance, allowed)
        if window := _boundary_window(model):
            rows = window.thin(X, rng)[1]
            yield "round the boundary", _count_test(len(rows), len(X), window.share, level / 3)
            yield from _wedge_test(rows, window.direction, level / 3)

    def _lower_bound(self, X: Array, signs: Array, model: Any) -> float:
        if not (window := _boundary_window(model)):
            return 0.0
        lifted = np.column_stack([X - window.centre * window.direction, np.ones(len(X))])
        return stationarity_lower_bound(lifted, signs, np.append(window.direction, 0))


def _boundary_window(model: RecentringClassifier) -> Window | None:
    """The window centred on the model's boundary, if that lies within the Gaussian's reach."""
    length, intercept = np.linalg.norm(model.coef_), model.intercept_[0]
    if abs(intercept) >= CENTRES[-1] * length:
        return None
    return Window.at(check_direction(model.coef_, model.n_features_in_), -intercept / length)
