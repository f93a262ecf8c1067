"""The moment tester exactly as the survey states it."""

from collections import Counter
from functools import lru_cache
from math import prod

import numpy as np

from tlcore.numerics.validation import Array, check_integer
from tlcore.polynomials.basis import Basis, Polynomial
from tlcore.polynomials.moments import MAX_MOMENTS, Moments
from tlcore.references.distributions import Gaussian, Hypercube, Reference
from tlcore.references.empirical import Empirical
from tlcore.testers.base import Sample, Tester
from tlcore.testers.outcome import Outcome


class LiteralMomentTester(Tester):
    """Reject if the mean of any monomial up to degree k is off by more than ``d^-k``.

    This is the box in section 2.2 of the survey. Its tolerance ignores the number of rows, so it
    has no false-alarm rate: Gaussian rows pass only once they number some ``(2k - 1)!! d^(2k)``.
    For real use choose :class:`MomentTester`, which costs the same. The ``witness`` is the worst
    monomial, as a :class:`Polynomial` in the reference's standardised coordinates.

    Parameters
    ----------
    degree : int
        The highest degree k of a monomial.
    reference : Gaussian, Hypercube or Empirical, optional
        The standard Gaussian by default.

    Examples
    --------
    >>> import numpy as np
    >>> import tlcore as tl
    >>> X = np.random.default_rng(0).standard_normal((5000, 3))
    >>> tl.LiteralMomentTester(2).test(X).verdict, tl.LiteralMomentTester(4).test(X).verdict
    ('accept', 'reject')
    """

    def __init__(self, degree: int = 2, *, reference: Reference | None = None) -> None:
        self.degree = degree
        self.reference = reference

    def _test(self, sample: Sample, reference: Reference) -> Outcome:
        n, d = sample.X.shape
        degree = reference.basis(d, check_integer("degree", self.degree, 1, 100)).degree
        basis = Basis(d, degree, "monomial")
        basis.check_size(MAX_MOMENTS)
        if n < basis.size:
            return Outcome.too_few_rows(n, basis.size)

        means = Moments.of(sample.X, basis, reference.standardise).means
        errors = np.abs(means - _reference_means(basis, reference))
        worst = int(errors.argmax())
        witness = Polynomial(basis, np.eye(1, basis.size, worst)[0], reference.standardise)
        culprit, tolerance = f"it is in {basis.describe(worst, sample.names)}", float(d) ** -degree
        return Outcome.compare(
            "the largest monomial error", errors[worst], tolerance, culprit, witness=witness
        )


def _reference_means(basis: Basis, reference: Reference) -> Array:
    if isinstance(reference, Empirical):
        return Moments.of(reference.rows, basis, reference.standardise).means
    if isinstance(reference, Hypercube):
        return np.sign(_gaussian_means(basis))  # 1 if every power is even, and 0 otherwise
    if isinstance(reference, Gaussian):
        return _gaussian_means(basis)
    raise TypeError(f"The monomial means of {reference!r} are not known. Use Empirical.")


@lru_cache(maxsize=16)
def _gaussian_means(basis: Basis) -> Array:
    """The mean of ``x^a`` is ``(a - 1)!!`` for even a, and 0 for odd a."""
    of_power = [0.0 if a % 2 else float(prod(range(1, a, 2))) for a in range(basis.degree + 1)]
    return np.array([prod(of_power[a] for a in Counter(term).values()) for term in basis.terms])
