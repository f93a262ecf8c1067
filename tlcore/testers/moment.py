"""The moment-matching tester, as we calibrate it and as the survey states it."""

from collections import Counter
from dataclasses import KW_ONLY, dataclass, replace
from functools import lru_cache
from math import prod

import numpy as np

from tlcore.numerics.validation import Array, check_integer
from tlcore.polynomials.basis import MAX_TERMS, Basis, Polynomial
from tlcore.polynomials.moments import Moments
from tlcore.references.distributions import Gaussian, Hypercube, Reference
from tlcore.references.empirical import Empirical, Pooled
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

    Args:
        degree: The highest degree of a moment that is compared.
        reference (Gaussian, Hypercube or Empirical): The standard Gaussian by default.
        false_alarm: A sample from the reference is rejected with at most this probability, at any
            size.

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

    def _test(self, sample: Sample) -> Outcome:
        (n, d), reference = sample.X.shape, sample.reference
        basis = reference.basis(d, check_integer("degree", self.degree))
        basis.check_size(MAX_TERMS)
        if n < basis.size:
            return Outcome.too_few_rows(n, basis.size)
        if isinstance(reference, Empirical):
            reference = Pooled(reference, sample.X, basis)
            threshold = reference.deviation_threshold(self.false_alarm)
        else:
            variance = reference.leverage_variance(basis)
            threshold = deviation_threshold(basis.size - 1, variance, n, self.false_alarm)
        outcome = sample.name_culprit(moment_test(sample.X, basis, reference, threshold))
        bound = sandwich_lower_bound(sample, basis.degree // 2, reference)
        return replace(outcome, lower_bound=bound)


class LiteralMomentTester(Tester):
    """Reject if the mean of any monomial up to degree k is off by more than ``d^-k``.

    This is the box in section 2.2 of the survey. Its tolerance ignores the number of rows, so it
    has no false-alarm rate: Gaussian rows pass only once they number some ``(2k - 1)!! d^(2k)``.
    For real use choose :class:`MomentTester`, which costs the same. The ``witness`` is the worst
    monomial, as a :class:`Polynomial` in the reference's standardised coordinates.

    Args:
        degree: The highest degree k of a monomial.
        reference (Gaussian, Hypercube or Empirical): The standard Gaussian by default.

    >>> import numpy as np
    >>> import tlcore as tl
    >>> X = np.random.default_rng(0).standard_normal((5000, 3))
    >>> tl.LiteralMomentTester(2).test(X).verdict, tl.LiteralMomentTester(4).test(X).verdict
    ('accept', 'reject')
    """

    def __init__(self, degree: int = 2, *, reference: Reference | None = None) -> None:
        self.degree = degree
        self.reference = reference

    def _test(self, sample: Sample) -> Outcome:
        (n, d), reference = sample.X.shape, sample.reference
        degree = reference.basis(d, check_integer("degree", self.degree, 1, 100)).degree
        basis = Basis(d, degree, "monomial")
        basis.check_size(MAX_TERMS)
        if n < basis.size:
            return Outcome.too_few_rows(n, basis.size)

        means = Moments.of(sample.X, basis, reference.standardise).means
        errors = np.abs(means - _reference_means(basis, reference))
        worst = int(errors.argmax())
        witness = Polynomial(basis, np.eye(1, basis.size, worst)[0], reference.standardise)
        culprit, tolerance = f"it is in {basis.describe(worst, sample.names)}", float(d) ** -degree
        name = "the largest monomial error"
        return Outcome.compare(name, errors[worst], tolerance, culprit, witness=witness)


def _reference_means(basis: Basis, reference: Reference) -> Array:
    if isinstance(reference, Empirical):
        return Moments.of(reference.rows, basis, reference.standardise).means
    if not isinstance(reference, Gaussian | Hypercube):
        raise TypeError(f"The monomial means of {reference!r} are not known. Use Empirical.")
    means = _gaussian_means(basis)  # on the hypercube they are 1 if every power is even, or else 0
    return np.sign(means) if isinstance(reference, Hypercube) else means


@lru_cache(maxsize=16)
def _gaussian_means(basis: Basis) -> Array:
    """The mean of ``x^a`` is ``(a - 1)!!`` for even a, and 0 for odd a."""
    of_power = [0.0 if a % 2 else float(prod(range(1, a, 2))) for a in range(basis.degree + 1)]
    return np.array([prod(of_power[a] for a in Counter(term).values()) for term in basis.terms])
