"""The Rademacher tester: can the class fit random labels on these rows?

Let c be the class's best correlation with one draw of random signs on the n rows, f* the best
classifier, and D the most by which the sample understates any classifier's error relative to f*.
An empirical risk minimiser's excess error is at most D. By symmetrisation, the mean of D is at most
the mean of c. Replacing one row, with its label and sign, moves D - c by at most 4/n. So by
McDiarmid's inequality, on every distribution and except with probability delta,

    error - opt  <=  c + sqrt(8 log(1 / delta) / n).
"""

from dataclasses import KW_ONLY, dataclass
from math import ceil, log, sqrt
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator

from tlcore.numerics.budget import fit_within
from tlcore.numerics.validation import Seed, check_number, check_points, own_stream
from tlcore.testers.outcome import Outcome


@dataclass(eq=False, repr=False)
class RademacherTester(BaseEstimator):
    """Accept if the rows are enough for empirical risk minimisation to reach opt + epsilon.

    The tester of Gollakota, Klivans and Kothari (2023), with our constants. It needs no reference
    distribution, and costs one exact fit to random labels, for most classes exponential in the
    dimension. The ``witness`` is that fit, and the ``statistic`` its correlation with the labels.
    The outcome bounds the excess error of ``erm`` itself, so it has no ``lower_bound``.

    Args:
        erm (classifier): Defines the class. Its ``optimal_`` must say that no member errs on fewer
            rows. Any other fit understates the complexity, so it can make the tester reject, and
            never accept.
        epsilon: The excess error to be ruled out, for an exact fit to the true labels of these
            rows.
        confidence: The chance of accepting while that excess passes ``epsilon`` is at most 1 minus
            this.
        random_state: Seeds the random labels.

    >>> import numpy as np
    >>> import tlcore as tl
    >>> X = np.random.default_rng(0).standard_normal((3000, 2))
    >>> tl.RademacherTester(tl.ExactClassifier(max_work=5), epsilon=0.2).test(X).verdict
    'accept'
    """

    erm: Any
    _: KW_ONLY
    epsilon: float = 0.1
    confidence: float = 0.99
    random_state: Seed = 0

    def test(self, X: Any, y: Any = None, model: Any = None) -> Outcome:
        """Test the rows of ``X``. The labels and model are not used."""
        points = check_points(X)
        epsilon = check_number("epsilon", self.epsilon, 0, 1, strict=True)
        spread = -8 * log(1 - check_number("confidence", self.confidence, 0, 1, strict=True))
        threshold = epsilon - sqrt(spread / len(points))
        if threshold <= 0:
            return Outcome.too_few_rows(len(points), ceil(spread / epsilon**2))
        rng = own_stream(self.random_state, "rademacher")
        signs = rng.choice([-1.0, 1.0], len(points))
        fitted = fit_within(None, self.erm, points, signs)
        correlation = np.mean(signs * np.where(np.ravel(fitted.predict(points)) > 0, 1, -1))
        name = "the correlation with random labels"
        if correlation <= threshold and not getattr(fitted, "optimal_", False):
            reason = f"{name} is at least {correlation:.3g}, but the fit is not proved optimal"
            return Outcome("inconclusive", reason, correlation, threshold, fitted)
        return Outcome.compare(name, correlation, threshold, witness=fitted)
