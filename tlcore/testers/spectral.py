"""The spectral tester."""

from dataclasses import KW_ONLY, dataclass, replace

import numpy as np
from scipy.special import lambertw

from tlcore.numerics.validation import Array, check_integer, check_number
from tlcore.polynomials.basis import Basis, Polynomial
from tlcore.references.distributions import DEFAULT_BOUND, Reference, worst_polynomial
from tlcore.references.empirical import Empirical, Pooled
from tlcore.testers.base import Sample, Tester
from tlcore.testers.outcome import Outcome
from tlcore.testers.sandwich_bound import sandwich_lower_bound


def spectral_test(X: Array, basis: Basis, reference: Reference, bound: float) -> Outcome:
    """Accept if no polynomial's mean square is more than ``bound`` times the reference's."""
    # The sample mean of the product of every two terms.
    gram = reference.gram(basis, X)
    if not np.isfinite(gram).all():
        return Outcome.overflow("the top eigenvalue")
    # In an orthonormal basis, the largest ratio is this matrix's top eigenvalue.
    eigenvalue, eigenvector = worst_polynomial(gram, basis, reference)
    worst = Polynomial(basis, eigenvector, reference.standardise)
    return Outcome.compare("the top eigenvalue", eigenvalue, bound, witness=worst)


@dataclass(eq=False, repr=False)
class SpectralTester(Tester):
    """Check that no polynomial has a much larger mean square than under the reference.

    The test of Goel, Shetty, Stavropoulos and Vasilyan (2024). The ``statistic`` is the largest
    ratio of the sample mean of ``p^2`` to its reference mean, and the ``witness`` is that
    :class:`Polynomial` p. With labels and a Gaussian reference, ``lower_bound`` comes from
    sandwiches of twice the degree, and covers halfspaces with an intercept. The test is one pass,
    at ``C(d + degree, d)^2`` operations a row.

    Args:
        degree: The highest degree of p. The test reads moments up to twice this.
        bound: The largest factor accepted. :class:`SpectralFilter` has the same default.
        reference (Gaussian, Hypercube or Empirical): The standard Gaussian by default.
        false_alarm: A sample from the reference is rejected with at most this probability. A small
            one can exceed ``bound`` by chance; within that range the verdict is ``inconclusive``.

    >>> import numpy as np
    >>> import tlcore as tl
    >>> X = np.random.default_rng(0).standard_normal((20_000, 3))
    >>> X[0] = 30  # one distant row is enough
    >>> tl.SpectralTester(degree=2).test(X).verdict
    'reject'
    """

    degree: int = 2
    _: KW_ONLY
    bound: float = DEFAULT_BOUND
    reference: Reference | None = None
    false_alarm: float = 0.01

    def _test(self, sample: Sample) -> Outcome:
        bound = check_number("bound", self.bound, 1, strict=True)
        (n, d), reference, false_alarm = sample.X.shape, sample.reference, self.false_alarm
        basis = reference.basis(d, check_integer("degree", self.degree))
        basis.check_size()
        if n < basis.size:
            return Outcome.too_few_rows(n, basis.size)
        outcome = sample.name_culprit(spectral_test(sample.X, basis, reference, bound))
        if outcome.verdict == "reject" and (
            Pooled(reference, sample.X, basis).chance_of_large_squares() > false_alarm
            if isinstance(reference, Empirical)
            else outcome.statistic <= chance_level(n, basis, reference, false_alarm)
        ):
            reason = f"{outcome.reason}, but chance cannot be ruled out with {n} rows"
            outcome = replace(outcome, verdict="inconclusive", reason=reason)
        return replace(outcome, lower_bound=sandwich_lower_bound(sample, basis.degree, reference))


def chance_level(n: int, basis: Basis, reference: Reference, false_alarm: float) -> float:
    """A value that the top eigenvalue of n reference rows exceeds with at most this probability."""
    size = basis.size
    # Markov's inequality for the squared Frobenius distance to the identity, whose mean is exact.
    frobenius = (reference.leverage_variance(basis) + size**2 - size) / n
    markov = 1 + np.sqrt(frobenius / false_alarm)
    # The matrix Chernoff bound, on the event that no row's leverage is above the cap. It is the
    # root of x log x - x + 1 = exponent.
    cap = reference.leverage_quantile(basis, false_alarm / (2 * n))
    exponent = cap * np.log(2 * size / false_alarm) / n
    chernoff = np.exp(1 + lambertw((exponent - 1) / np.e).real)
    return float(np.fmin(markov, chernoff))
