"""The tester for random and Massart label noise."""

import numpy as np

from tlcore.numerics.geometry import EPS
from tlcore.numerics.validation import check_direction, check_integer, check_number
from tlcore.polynomials.basis import Basis
from tlcore.problems.noise import sign
from tlcore.references.distributions import Reference
from tlcore.testers.base import Sample, Tester
from tlcore.testers.outcome import Outcome
from tlcore.testers.wedges import Wedges

MAX_DEGREE = 20
MAX_FEATURES = 500  # of half the degree; every strip keeps a Gram matrix of this side


class NoiseTester(Tester):
    """Prove that a halfspace is within ``epsilon`` of opt, where the label noise is benign.

    The tester of Goel, Klivans, Stavropoulos and Vasilyan (2025). Call ``test(X, y, model)`` with a
    fitted halfspace through the origin. On *any* sample, the model's error exceeds that of the best
    such halfspace by at most the ``statistic``; a row on the boundary counts as an error. The
    statistic is small when the rows are standard Gaussian and the noise is random or Massart, at a
    rate that the degree can reach. The ``witness`` is the :class:`~tlcore.testers.wedges.Wedges`,
    which holds the bounds of the disagreement tester and the spectral tester at each angle.

    Departures: the paper compares each moment and eigenvalue with a tolerance, where we carry the
    measured values through its proof. So no noise rate need be given, and the mistakes next to the
    boundary are conceded in the bound instead of being counted apart. Strips widen with distance,
    and the two sides of the boundary share them. Each angle uses the best degree up to the one
    given, and the better of the two testers' bounds. The test is one pass over the rows, at
    ``C(d - 1 + degree / 2, d - 1)^2`` operations a row, and is refused if that count of polynomials
    passes 500 (31 columns at degree 4, 13 at degree 6).

    Parameters
    ----------
    degree : int
        Even, from 2 to 20. Given enough rows, degrees 4, 6 and 8 reach random noise of about 5%, 8%
        and 12%, and any Massart noise of half that. Degree 2 reaches none.
    epsilon : float
        The largest excess error accepted.
    width : float
        The width of the strip at the boundary. About ``2 * width`` of the error is conceded.

    Examples
    --------
    >>> from tlcore import Problem, SigmoidClassifier
    >>> for noise in ("random", "boundary"):
    ...     X, y = Problem(d=3, noise=noise, rate=0.05).sample(50_000, random_state=0)
    ...     print(NoiseTester().test(X, y, SigmoidClassifier().fit(X, y)).verdict)
    accept
    reject
    """

    def __init__(self, degree: int = 6, *, epsilon: float = 0.01, width: float = 0.02) -> None:
        self.degree = degree
        self.epsilon = epsilon
        self.width = width

    def _test(self, sample: Sample, reference: Reference) -> Outcome:
        degree = check_integer("degree", self.degree, 2, MAX_DEGREE)
        if degree % 2:
            raise ValueError(f"degree must be even, not {degree}.")
        epsilon = check_number("epsilon", self.epsilon, 0, 1)
        width = check_number("width", self.width, 1e-4, 1)
        if sample.signs is None or not hasattr(sample.model, "coef_"):
            raise ValueError("NoiseTester needs labels, and a fitted model that has coef_.")
        if np.any(getattr(sample.model, "intercept_", 0)):
            raise ValueError("NoiseTester needs a halfspace through the origin, with no intercept.")
        n, d = sample.X.shape
        direction = check_direction(sample.model.coef_, d)
        Basis(d - 1, degree // 2).check_size(MAX_FEATURES)
        if n < (needed := Basis(d - 1, degree).size):
            return Outcome.too_few_rows(n, needed)

        name, scores = "the proved excess error", sample.X @ direction
        sides = sign(scores)
        wrong = sides != sample.signs
        # Rounding can move a row off the boundary, so one within rounding of it is an error too.
        blur = np.abs(sample.X, dtype=np.float64) @ (2 * (d + 2) * EPS * np.abs(direction))
        error = np.mean(wrong | (np.abs(scores) <= blur))
        wedges, lower_bound = None, 0.0
        if 0 < wrong.sum() < n:
            mistakes, others = (sample.X[rows] * sides[rows, None] for rows in (wrong, ~wrong))
            try:
                wedges = Wedges.measure(mistakes, others, direction, degree, width)
            except OverflowError:
                return Outcome.overflow(name)
            lower_bound = max(float(wrong.mean()) - wedges.saving, 0.0)
        return Outcome.compare(
            name,
            error - lower_bound,
            epsilon,
            f"the labels or the rows do not fit the model, or degree {degree} is too low",
            witness=wedges,
            lower_bound=lower_bound,
            origin_only=True,
        )
