"""Soundness of the moment and spectral testers, as a number.

Let f be any halfspace, q the midpoint of its degree-2m sandwich, and 2 l^2 the sandwich's width.
Pointwise ``|y - q| <= |y - f| + l^2``. The mean of l^2 on the sample is at most ``inflation``
times its Gaussian mean, where ``inflation`` is the top eigenvalue of the sample's degree-m Gram
matrix. So, for the least L1 loss of any polynomial of degree 2m,

    loss / 2  <=  error(f) + inflation * largest_gap(2m) / 2.

The low-degree learner errs on at most ``loss / 2``, which gives the upper bound of Gollakota,
Klivans and Kothari (2023). Read the other way, it bounds every halfspace's error from below.
"""

import numpy as np

from tlcore.numerics.rounding import round_down, round_up
from tlcore.polynomials.basis import MAX_ENTRIES, MAX_FEATURES, Basis
from tlcore.polynomials.moments import Moments
from tlcore.polynomials.regression import nearest_polynomial
from tlcore.polynomials.sandwich import MAX_SANDWICH_DEGREE, largest_gap
from tlcore.references.distributions import Gaussian, Reference
from tlcore.testers.base import Sample


def proved_excess(inflation: float, degree: int) -> float:
    """The most by which L1 regression of this degree can trail the best halfspace on a sample."""
    return inflation * largest_gap(degree) / 2


def sandwich_lower_bound(sample: Sample, half_degree: int, reference: Reference) -> float:
    """A share of the rows on which every halfspace errs.

    It is 0 without labels, without a Gaussian reference, or if the regression is too large.
    """
    X, degree = sample.X, 2 * half_degree
    if sample.signs is None or not isinstance(reference, Gaussian) or degree > MAX_SANDWICH_DEGREE:
        return 0.0
    basis = Basis(X.shape[1], degree)
    if basis.size > min(MAX_FEATURES, MAX_ENTRIES / len(X)):
        return 0.0
    gram = Moments.of(X, basis, reference.standardise).gram
    inflation = np.linalg.eigvalsh(gram)[-1] if np.isfinite(gram).all() else np.inf
    excess = proved_excess(round_up(inflation), degree)
    if excess >= 0.5:  # the zero polynomial has loss 1, so nothing is left to prove
        return 0.0
    half_loss = nearest_polynomial(X, sample.signs, degree).dual_bound / 2
    return max(0.0, float(round_down(half_loss - excess, size=1)))
