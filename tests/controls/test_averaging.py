import numpy as np
import pytest

import tlcore as tl
from tlcore.problems.marginals import MARGINALS, gaussian


@pytest.mark.control("averaging", "signal-term", "averaging-error", "averaging-needs-gaussian")
def test_only_the_first_rows_are_averaged(patch):
    fit = tl.AveragingClassifier._fit_halfspace
    patch.setattr(
        tl.AveragingClassifier, "_fit_halfspace", lambda self, X, y: fit(self, X[:1000], y[:1000])
    )


@pytest.mark.control("averaging", "averaging-error")
def test_long_rows_are_clipped(patch):
    fit = tl.AveragingClassifier._fit_halfspace

    def clipped(self, X, signs):
        return fit(self, X / np.maximum(np.hypot(*X.T), 1)[:, None], signs)

    patch.setattr(tl.AveragingClassifier, "_fit_halfspace", clipped)


@pytest.mark.control("averaging", "small-subsets")
def test_the_tails_are_heavier(patch):
    patch.setitem(MARGINALS, "gaussian", MARGINALS["laplace"])


@pytest.mark.control("averaging", "angle-disagreement")
def test_one_column_is_stretched(patch):
    patch.setitem(
        MARGINALS, "gaussian", lambda n, d, rng: gaussian(n, d, rng) * np.r_[5, np.ones(d - 1)]
    )
