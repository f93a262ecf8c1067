"""Least squares behind a spectral test, and behind the spectral filter.

Let p be the fit, f the concept of least joint error, and ``|f - q| <= r`` its sandwich. The sign of
p errs on at most the mean of ``(y - p)^2``. In the L2 norm of the test rows,

    |y - p|  <=  |y - f| + |r| + |q - p|.

The last two are norms of polynomials, so the top eigenvalue carries them over to the reference,
and the bottom eigenvalue of the training rows carries ``q - p`` on to those. There it is the
projection of ``q - y``, and so at most ``|r| + |f - y|``.
"""

import numpy as np
from scipy.linalg import eigvalsh, lstsq

from tlcore.numerics.rounding import rounding_error
from tlcore.numerics.validation import Array, require
from tlcore.polynomials.basis import Polynomial
from tlcore.references.distributions import Reference
from tlcore.references.filter import SpectralFilter
from tlcore.shift import base
from tlcore.shift.base import Finding, NoBound, joint_error_on_sample
from tlcore.shift.covered_concepts import PolynomialShiftLearner
from tlcore.testers.outcome import Outcome
from tlcore.testers.spectral import SpectralTester

MOST_COMPARED = 50_000  # training rows that each set of test rows is compared with


class MomentShiftLearner(PolynomialShiftLearner):
    """Predict the sign of a least-squares polynomial, and test the moments of the test rows.

    Algorithm 5 of Klivans, Stavropoulos and Vasilyan (2024, *Testable Learning with Distribution
    Shift*). :class:`SpectralTester` replaces its moment matching, so coefficients need no bound,
    and we measure the training rows' eigenvalues. With no shift and exact sandwiches the bound is
    about 8 times the joint error. Fitting and testing cost ``C(d + degree, d)^2`` steps a row.

    Args:
        degree: Of the fit. The test reads moments up to twice this.
        reference (Gaussian or Hypercube): The expected marginal, standard Gaussian by default. On
            the hypercube the concepts are decision trees no deeper than ``degree``. Under a
            Gaussian they are halfspaces through the mean; shift is then detected, but the bound is
            1 at every feasible degree.

    Attributes:
        polynomial_ (Polynomial): The fit.

    >>> import numpy as np
    >>> import tlcore as tl
    >>> X, X_test = np.random.default_rng(0).choice([-1, 1], (2, 2000, 5))
    >>> model = tl.MomentShiftLearner(reference=tl.Hypercube()).fit(X, X[:, 0] * X[:, 1])
    >>> model.test(X_test, joint_error=0.001).verdict
    'accept'
    """

    def __init__(self, degree: int = 2, *, reference: Reference | None = None) -> None:
        self.degree = degree
        self.reference = reference

    @np.errstate(over="ignore", invalid="ignore")
    def _fit(self, X: Array, signs: Array) -> None:
        self._cover(X.shape[1])
        basis, self._rows = self.basis_, X.copy()
        gram, chow = np.zeros((basis.size, basis.size)), np.zeros(basis.size)
        for rows, features in self.reference_.features(basis, X):
            gram += features.T @ features / len(X)
            chow += signs[rows] @ features / len(X)
        require(np.isfinite(gram).all(), "The moments overflowed. Rescale, or lower the degree.")
        coef = lstsq(gram, chow)[0]
        self.polynomial_ = Polynomial(basis, coef, self.reference_.standardise)
        self._spectrum, self._loss = eigvalsh(gram)[[0, -1]], 1 - chow @ coef

    def _decide(self, X: Array) -> Array:
        return self.polynomial_(X)

    def _assess(self, X: Array, joint_error: float, failure: float) -> Finding:
        if (outside := self._off_the_cube(self._rows, X, failure)) is not None:
            return Finding(1.0, outside, answered=False)
        tester = SpectralTester(self.degree, reference=self.reference_, false_alarm=failure)
        shift, answered = self._detect(X, tester, failure), self._answer(X)
        inflation = tester.test(X[answered]).statistic * answered.mean() if answered.any() else 0
        bound = self._transfer(inflation, joint_error, failure)
        return Finding(bound + 1 - answered.mean(), shift, answered, bound)

    def _answer(self, X: Array) -> Array:
        return np.ones(len(X), dtype=bool)

    def _detect(self, X: Array, tester: SpectralTester, failure: float) -> Outcome:
        """Find the worst polynomial on half of the test rows, and try it on the rest."""
        X, training = base.shuffled(X), base.shuffled(self._rows, MOST_COMPARED)
        if (blame := self._misfit(training, 2 * self.degree, failure)) is not None:
            return blame
        if (half := tester.test(X[::2])).witness is None:
            return Outcome("inconclusive", f"in half of the test rows, {half.reason}")
        tested, held = (np.abs(half.witness(rows)) for rows in (X[1::2], training))
        return base.compare_scores(tested, held, failure, "where a polynomial is largest")

    def _transfer(self, inflation: float, joint_error: float, failure: float) -> float:
        """Bound the error on rows whose top eigenvalue is ``inflation``."""
        bottom, top = self._spectrum
        if (bottom := bottom - rounding_error(top)) <= 0:
            raise NoBound("the training rows do not determine a polynomial of this degree")
        # The squared distance between two labellings is 4 times their disagreement.
        noise = 2 * np.sqrt(joint_error_on_sample(joint_error, len(self._rows), failure))
        gap = self.sandwiches_.gap_norm
        if self._loss > (noise + gap * np.sqrt(top)) ** 2 + rounding_error():
            raise NoBound("the training labels alone show that the joint error is larger")
        ratio = inflation / bottom
        norm = noise * np.sqrt(1 + ratio) + gap * (np.sqrt(inflation) + np.sqrt(ratio * top))
        return float(norm**2)


class TolerantShiftLearner(MomentShiftLearner):
    """Abstain on the test rows that :class:`SpectralFilter` removes, and answer the rest.

    The learner of Goel, Shetty, Stavropoulos and Vasilyan (2024). However large the shift,
    ``answered_error_bound`` is that of :class:`MomentShiftLearner` at an eigenvalue of 2 or less.
    ``error_bound`` adds the share removed, about twice the total variation of a small shift, even
    one that ruins the moments. Each cut of the filter costs one more pass.

    Args:
        degree: Of the fit and of the filter.
        reference (Gaussian or Hypercube): The expected marginal, as for
            :class:`MomentShiftLearner`.

    >>> import numpy as np
    >>> import tlcore as tl
    >>> X, X_test = np.random.default_rng(0).standard_normal((2, 10_000, 2))
    >>> X_test[:500] += 8
    >>> outcome = tl.TolerantShiftLearner().fit(X, X[:, 0] > 0).test(X_test, joint_error=0)
    >>> bool(outcome.answered[:500].any()), bool(outcome.answered[500:].mean() > 0.99)
    (False, True)
    """

    def _answer(self, X: Array) -> Array:
        return SpectralFilter(self.degree, reference=self.reference_).fit(X).keep(X)
