"""Testers that look wherever a localising learner looked."""

from collections.abc import Iterator
from dataclasses import KW_ONLY, dataclass, replace
from typing import Any, ClassVar

import numpy as np
from numpy.random import Generator
from scipy import stats
from sklearn.utils.validation import check_is_fitted

from tlcore.learners.soft_localization import SoftLocalizationClassifier, Window
from tlcore.numerics.validation import Array, Seed, check_integer, own_stream, require
from tlcore.polynomials.basis import Basis
from tlcore.testers.base import Sample, Tester
from tlcore.testers.moment import MomentTester
from tlcore.testers.outcome import Outcome
from tlcore.testers.stationarity import stationarity_lower_bound
from tlcore.testers.strip import StripTester, least_rows

STRIP_WIDTH = 0.25  # in the wedge test; the windows examine the finer scales

Tests = Iterator[tuple[str, Outcome]]


@dataclass(eq=False, repr=False)
class WindowTester(Tester):
    """Test the moments of all rows, then the count and the moments of each window's survivors."""

    _learner: ClassVar[Any]
    degree: int = 2
    _: KW_ONLY
    false_alarm: float = 0.01
    random_state: Seed = 1

    def _final_tests(self, X: Array, model: Any, level: float, rng: Generator) -> Tests:
        """Further tests, whose false-alarm rates add up to at most ``level``."""
        raise NotImplementedError

    def _lower_bound(self, X: Array, signs: Array, model: Any) -> float:
        raise NotImplementedError

    def _test(self, sample: Sample) -> Outcome:
        quarter, degree = self.false_alarm / 4, check_integer("degree", self.degree, 2)
        overall = MomentTester(degree, false_alarm=quarter)._test(replace(sample, signs=None))
        if overall.verdict == "inconclusive":
            return overall
        X, signs = sample.X.astype(np.float64, copy=False), sample.signs
        model, rng = self._fitted(X, signs, sample.model), own_stream(self.random_state, "windows")
        tests = [("over all rows", overall)]
        tests += self._window_tests(X, model.windows_, 2 * quarter, rng)
        tests += self._final_tests(X, model, quarter, rng)
        place, worst = max(tests, key=lambda test: test[1].severity())
        reason = f"in the worst of {len(tests)} tests, {place}, {worst.reason}"
        bound = 0.0 if signs is None else self._lower_bound(X, signs, model)
        origin = self._learner is SoftLocalizationClassifier
        return replace(worst, reason=reason, witness=tests, lower_bound=bound, origin_only=origin)

    def _fitted(self, X: Array, signs: Array | None, model: Any) -> Any:
        if model is None and signs is not None:
            return self._learner().fit(X, signs)
        needs = f"{type(self).__name__} needs a fitted {self._learner.__name__} as its model"
        require(isinstance(model, self._learner), f"{needs}, or labels and no model.")
        check_is_fitted(model)
        if (columns := model.n_features_in_) != X.shape[1]:
            raise ValueError(f"The model was fitted on {columns} columns, but X has {X.shape[1]}.")
        return model

    def _window_tests(
        self, X: Array, windows: tuple[Window, ...], level: float, rng: Generator, outer: str = ""
    ) -> Tests:
        for window in windows:
            each = level / len(windows) / (3 if window.inner else 2)
            place = f"in the window of width {window.width:.2g} at {window.centre:.2g}{outer}"
            rows = window.thin(X, rng)[1]
            yield place, _count_test(len(rows), len(X), window.share, each)
            if len(rows) >= Basis(X.shape[1], self.degree).size:
                yield place, MomentTester(self.degree, false_alarm=each).test(rows)
                yield from self._window_tests(rows, window.inner, each, rng, f" {place}")


class SoftLocalizationTester(WindowTester):
    """Check that the rows look Gaussian in every window that soft localisation used.

    The testing half of Diakonikolas, Kane, Kontonis, Liu and Zarifis (2023). Its model is a fitted
    :class:`~tlcore.learners.soft_localization.SoftLocalizationClassifier`; given labels alone, it
    fits one. Survivors of a Gaussian sample are again Gaussian, so the moment test serves at every
    scale, beside a test of how many survive. A strip test along the final normal follows. The
    ``witness`` lists every test, as pairs of a place and an outcome.

    Departures: the tests run after the learner, not between its rounds; only the winning normal
    gets a strip test; and thresholds are set for the false-alarm rate. The paper's constants are
    not explicit, so ``lower_bound`` is that of :class:`StripTester`, for halfspaces through the
    origin. The tests cost about two moment tests, and one pass over the rows for each window.

    Args:
        degree: Of the moments in windows. The paper's proof needs a larger constant;
            ``lower_bound`` holds at any, and the final strips are always of degree 4.
        false_alarm: A Gaussian sample is rejected with at most this probability, if the model was
            fitted without seeing it.
        random_state: Seeds the thinning.

    >>> import tlcore as tl
    >>> X, y = tl.Problem(d=3, rate=0.05).sample(20_000, random_state=0)
    >>> outcome = tl.SoftLocalizationTester().test(X, y)
    >>> outcome.verdict, outcome.lower_bound > 0
    ('accept', True)
    """

    _learner = SoftLocalizationClassifier

    def _final_tests(self, X: Array, model: Any, level: float, rng: Generator) -> Tests:
        return _wedge_test(X, model.coef_, level)

    def _lower_bound(self, X: Array, signs: Array, model: Any) -> float:
        return stationarity_lower_bound(X, signs, model.coef_)


def _count_test(count: int, n: int, share: float, level: float) -> Outcome:
    low, high = stats.binom.interval(1 - level, n, share)
    allowed = max(n * share - low, high - n * share)
    return Outcome.compare("the error in the number of survivors", abs(count - n * share), allowed)


def _wedge_test(X: Array, direction: Array, level: float) -> Tests:
    if len(X) >= least_rows(STRIP_WIDTH, X.shape[1]):
        tester = StripTester(direction, width=STRIP_WIDTH, false_alarm=level)
        yield "round the boundary", tester.test(X)
