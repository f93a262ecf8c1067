"""The moment-matching tester."""

import numpy as np

from tlcore.numerics.validation import check_integer, check_number
from tlcore.polynomials.basis import Polynomial
from tlcore.polynomials.moments import MAX_MOMENTS, Moments
from tlcore.references.distributions import Reference
from tlcore.testers.base import Sample, Tester, deviation_threshold
from tlcore.testers.outcome import Outcome
from tlcore.testers.sandwich_bound import sandwich_lower_bound


class MomentTester(Tester):
    """Compare all moments up to a degree with those of a reference distribution.

    This is the tester of Rubinfeld and Vasilyan (2023) and of Gollakota, Klivans and Kothari
    (2023). The survey compares each monomial with a tolerance that honest samples miss at feasible
    sizes. Here the statistic is the largest error in the mean of any polynomial of reference
    variance 1, and its threshold is set only to hold the false-alarm rate.

    The ``witness`` is that worst :class:`Polynomial`. With labels and a Gaussian reference,
    ``lower_bound`` comes from sandwiching and covers halfspaces with an intercept. The test is one
    pass over the rows, at about ``C(d + degree/2, d)^2`` operations a row.

    Parameters
    ----------
    degree : int
    reference : Gaussian, Hypercube or Empirical, optional
        The standard Gaussian by default.
    false_alarm : float
        A sample from the reference is rejected with at most this probability, at any size.

    Examples
    --------
    >>> rng = np.random.default_rng(0)
    >>> MomentTester(degree=4).test(rng.standard_normal((5000, 3))).verdict
    'accept'
    >>> MomentTester(degree=4).test(rng.uniform(-(3**0.5), 3**0.5, (5000, 3))).verdict
    'reject'
    """

    def __init__(
        self, degree: int = 4, *, reference: Reference | None = None, false_alarm: float = 0.01
    ) -> None:
        self.degree = degree
        self.reference = reference
        self.false_alarm = false_alarm

    def _test(self, sample: Sample, reference: Reference) -> Outcome:
        false_alarm = check_number("false_alarm", self.false_alarm, 0, 1, strict=True)
        n, d = sample.X.shape
        basis = reference.basis(d, check_integer("degree", self.degree))
        basis.check_size(MAX_MOMENTS)
        if n < basis.size:
            return Outcome.too_few_rows(n, basis.size)

        moments = Moments.of(sample.X, basis, reference.standardise)
        orthonormaliser = reference.orthonormaliser(basis)
        deviations = orthonormaliser @ moments.means
        deviations[0] = 0
        statistic = float(np.linalg.norm(deviations))
        if not np.isfinite(statistic):
            return Outcome.overflow("the moment error")

        threshold = deviation_threshold(
            basis.size - 1, reference.leverage_variance(basis), n, false_alarm
        ) * np.sqrt(reference.sampling_factor(n))
        coef = orthonormaliser.T @ deviations / (statistic or 1)
        worst = basis.describe(1 + int(np.abs(coef[1:]).argmax()), sample.names)
        return Outcome.compare(
            "the moment error",
            statistic,
            threshold,
            f"the largest part is in {worst}",
            witness=Polynomial(basis, coef, reference.standardise),
            lower_bound=sandwich_lower_bound(sample, moments, reference),
        )
