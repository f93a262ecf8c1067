"""The universal tester, which names no reference distribution."""

from dataclasses import KW_ONLY, dataclass
from math import ceil
from typing import Any

import numpy as np

from tlcore.numerics.validation import Array, check_choice, check_number, require
from tlcore.polynomials.basis import Basis
from tlcore.testers.base import Sample, Tester
from tlcore.testers.hypercontractivity import METHODS, certify_moments
from tlcore.testers.outcome import Outcome
from tlcore.testers.partition import Strips
from tlcore.testers.stationarity import stationarity_lower_bound

# An isotropic log-concave law has, along any direction, a density of 0.28 to 0.71 at the origin and
# a fourth moment of at most 9. The limits leave room for sampling error and for conditioning.
LIMITS = {
    "the density in the band": 1.0,
    "one over the density in the band": 6.0,
    "the largest second moment in the band": 4.0,
    "one over the least second moment in the band": 6.0,
    "the fourth moment in the band": 40.0,
    "the fourth moment of all rows": 25.0,
    "the wedge bound over the angle": 10.0,
}
ROWS_FACTOR = 150  # times d / width rows put about 100 for each column in the band


@dataclass(eq=False, repr=False)
class UniversalTester(Tester):
    """Check the few properties of a marginal that the sigmoid learner needs.

    The tester of Gollakota, Klivans, Stavropoulos and Vasilyan (2023). In a thin band around the
    boundary it checks that the density and the second moments are neither large nor small, and that
    the fourth moment is certifiably bounded. It also checks that a small tilt moves few rows. The
    limits leave room for Gaussian, uniform, logistic and Laplace rows of mean 0 and covariance I.

    The ``witness`` maps each check to its measured value, and the ``statistic`` is the largest
    ratio of a value to its limit. The verdict ignores labels. With them, ``lower_bound`` comes from
    :func:`~tlcore.testers.stationarity.stationarity_lower_bound`, for halfspaces through the origin
    and up to 40 columns, and holds on any sample.

    Departures: the paper's limits are unspecified constants. Ours are fixed in ``LIMITS``, and come
    with no false-alarm rate. The band has sharp edges, and we also bound the fourth moment of all
    rows, since a thin band holds too few to show heavy tails. The cost is about ``d^4 / 4``
    operations a row, for up to 98 columns.

    Args:
        direction (array): The normal of the halfspace under test. By default, the ``coef_`` of the
            model tested.
        width: The band reaches this far on each side. The test needs ``150 d / width`` rows.
        method ({"spectral", "sos"}): How fourth moments are certified; see :func:`certify_moments`.

    >>> import tlcore as tl
    >>> for marginal in ("uniform", "laplace", "student"):
    ...     X, _ = tl.Problem(3, marginal).sample(50_000, random_state=0)
    ...     print(tl.UniversalTester([1, 2, 3]).test(X).verdict)
    accept
    accept
    reject
    """

    direction: Any = None
    _: KW_ONLY
    width: float = 0.03
    method: str = "spectral"

    def _test(self, sample: Sample) -> Outcome:
        width = check_number("width", self.width, 1e-4, 0.5)
        X, signs, (n, d) = sample.X, sample.signs, sample.X.shape
        require(d >= 2, "UniversalTester needs at least 2 columns.")
        direction = sample.normal(self.direction)
        check_choice("method", self.method, METHODS)
        Basis(d, 2).check_size()
        if n < (needed := ceil(ROWS_FACTOR * d / width)):
            return Outcome.too_few_rows(n, needed)
        if not np.isfinite(np.float64(max(X.max(), -float(X.min()))) ** 4 * n * d**2):
            return Outcome.overflow("the fourth moment")

        measured = measure_checks(X, direction, width, self.method)
        worst = max(LIMITS, key=lambda check: measured[check] / LIMITS[check])
        proved = 0 if signs is None else stationarity_lower_bound(X, signs, direction)
        name, ratio = "the largest ratio of a check to its limit", measured[worst] / LIMITS[worst]
        culprit = f"{worst} is {measured[worst]:.3g}, where {LIMITS[worst]:g} is allowed"
        return Outcome.compare(
            name, ratio, 1, culprit, witness=measured, lower_bound=proved, origin_only=True
        )


def measure_checks(X: Array, w: Array, width: float, method: str) -> dict[str, float]:
    """The value of each check in ``LIMITS``, for the band round the unit normal ``w``."""
    n, d = X.shape
    cuts = width * 2 ** np.arange(0, np.log2(8 / width), 0.5)
    strips = Strips(X, w, np.concatenate([-cuts[::-1], cuts]))
    z = X[np.abs(X @ w) <= width] @ strips.frame
    density = len(z) / n / (2 * width)
    band = certify_moments(z if len(z) else np.zeros((1, d - 1)), method)
    return {
        "the density in the band": density,
        "one over the density in the band": 1 / max(density, 1 / n),
        "the largest second moment in the band": band.largest_second,
        "one over the least second moment in the band": 1 / max(band.least_second, 1 / n),
        "the fourth moment in the band": band.largest_fourth,
        "the fourth moment of all rows": certify_moments(X, method).largest_fourth,
        "the wedge bound over the angle": strips.wedge_bound(width) / width,
    }
