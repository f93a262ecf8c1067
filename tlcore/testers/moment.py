"""The moment-matching tester."""

from dataclasses import KW_ONLY, dataclass, replace

import numpy as np

from tlcore.numerics.validation import Array, check_integer, check_number
from tlcore.polynomials.basis import Basis, Polynomial
from tlcore.polynomials.moments import MAX_MOMENTS, Moments
from tlcore.references.distributions import Reference
from tlcore.references.empirical import Empirical
from tlcore.references.two_samples import Pooled
from tlcore.testers.base import Sample, Tester, deviation_threshold
from tlcore.testers.outcome import Outcome
from tlcore.testers.sandwich_bound import sandwich_lower_bound


def moment_test(X: Array, basis: Basis, reference: Reference, threshold: float) -> Outcome:
    """Accept if no polynomial of reference variance 1 has a mean that is off by more than this."""
    # The sample mean of every term, in a basis that is orthonormal under the reference.
    orthonormaliser = reference.orthonormaliser(basis)
    errors = orthonormaliser @ Moments.of(X, basis, reference.standardise).means
    # Under the reference all these means are 0, except that of the constant.
    errors[0] = 0
    # The polynomial whose mean is furthest off has the errors as its coefficients.
    distance = float(np.linalg.norm(errors))
    worst = Polynomial(basis, orthonormaliser.T @ errors / (distance or 1), reference.standardise)
    return Outcome.compare("the moment error", distance, threshold, witness=worst)


@dataclass(eq=False, repr=False)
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
        The highest degree of a moment that is compared.
    reference : Gaussian, Hypercube or Empirical, optional
        The standard Gaussian by default.
    false_alarm : float
        A sample from the reference is rejected with at most this probability, at any size.

    Examples
    --------
    >>> import numpy as np
    >>> import tlcore as tl
    >>> X = np.random.default_rng(0).standard_normal((5000, 3))
    >>> tl.MomentTester().test(X).verdict, tl.MomentTester().test(X.clip(-2, 2)).verdict
    ('accept', 'reject')
    """

    degree: int = 4
    _: KW_ONLY
    reference: Reference | None = None
    false_alarm: float = 0.01

    def _test(self, sample: Sample, reference: Reference) -> Outcome:
        false_alarm = check_number("false_alarm", self.false_alarm, 0, 1, strict=True)
        n, d = sample.X.shape
        basis = reference.basis(d, check_integer("degree", self.degree))
        basis.check_size(MAX_MOMENTS)
        if n < basis.size:
            return Outcome.too_few_rows(n, basis.size)
        if isinstance(reference, Empirical):
            reference = Pooled(reference, sample.X, basis)
            threshold = reference.deviation_threshold(false_alarm)
        else:
            variance = reference.leverage_variance(basis)
            threshold = deviation_threshold(basis.size - 1, variance, n, false_alarm)
        outcome = sample.name_culprit(moment_test(sample.X, basis, reference, threshold))
        bound = sandwich_lower_bound(sample, basis.degree // 2, reference)
        return replace(outcome, lower_bound=bound)
