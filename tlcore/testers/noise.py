"""The tester for random and Massart label noise."""

import numpy as np

from tlcore.numerics.rounding import rounding_error
from tlcore.numerics.validation import Array, check_direction, check_integer, check_number, require
from tlcore.polynomials.basis import Basis
from tlcore.problems.noise import sign
from tlcore.testers.base import Sample, Tester
from tlcore.testers.outcome import Outcome
from tlcore.testers.wedges import Wedges

MAX_DEGREE = 20
MAX_FEATURES = 500  # of half the degree; every strip keeps a Gram matrix of this side


def least_error(
    X: Array, signs: Array, direction: Array, degree: int, width: float, epsilon: float
) -> tuple[float, Wedges | None]:
    """A share of the rows on which every halfspace through the origin errs, and its evidence."""
    # Move every row to the positive side, and mark the mistakes of the direction.
    scores = X @ direction
    rows, wrong = X * sign(scores)[:, None], sign(scores) != signs
    # Mistakes next to the boundary may be the learner's and not noise, so set them aside.
    angle, lengths = epsilon**1.5 / np.sqrt(max(X.shape[1] - 1, 1)), np.linalg.norm(X, axis=1)
    near = (np.abs(scores) <= np.sin(angle) * lengths) & np.isfinite(lengths)
    mistakes, others = rows[wrong & ~near], rows[~wrong]
    if not (len(mistakes) and len(others)):
        return 0.0, None
    # The disagreement tester and the spectral tester limit how many of the rest a rival can save.
    wedges = Wedges.measure(mistakes, others, direction, degree, width)
    saved = wedges.saving * (len(mistakes) + len(others))
    return max(len(mistakes) - saved, 0.0) / len(X), wedges


class NoiseTester(Tester):
    """Prove that a halfspace is within ``epsilon`` of opt, where the label noise is benign.

    The tester of Goel, Klivans, Stavropoulos and Vasilyan (2026, Theorem 10 and Appendix E). Call
    ``test(X, y, model)`` with a fitted halfspace. On *any* sample, its error exceeds that of the
    best halfspace through the origin by at most the ``statistic``; a row on the boundary counts as
    an error. That is small for standard Gaussian rows with light random or Massart noise. The
    ``witness`` holds the bounds at each angle, leaving out mistakes next to the boundary.

    Departures: we carry the measured moments and eigenvalues through the paper's proof, so no noise
    rate need be given. Strips widen with distance, and serve both sides of the boundary. Each angle
    uses its best degree and tester. A row costs the square of the number of polynomials of half the
    degree, which may be at most 500 (31 columns at degree 4, 13 at degree 6).

    Args:
        degree: Even, from 2 to 20. Given enough rows, degrees 4, 6 and 8 reach random noise of
            about 5%, 8% and 12%, and any Massart noise of half that. Degree 2 reaches none.
        epsilon: The largest excess error accepted.
        width: The width of the strip at the boundary. About ``2 * width`` of the error is conceded.

    >>> import tlcore as tl
    >>> for noise in ("random", "boundary"):
    ...     X, y = tl.Problem(d=3, noise=noise, rate=0.05).sample(50_000, random_state=0)
    ...     print(tl.NoiseTester().test(X, y, tl.SigmoidClassifier().fit(X, y)).verdict)
    accept
    reject
    """

    def __init__(self, degree: int = 6, *, epsilon: float = 0.01, width: float = 0.02) -> None:
        self.degree = degree
        self.epsilon = epsilon
        self.width = width

    def _test(self, sample: Sample) -> Outcome:
        degree = check_integer("degree", self.degree, 2, MAX_DEGREE)
        require(degree % 2 == 0, f"degree must be even, not {degree}.")
        epsilon = check_number("epsilon", self.epsilon, 0, 1)
        width = check_number("width", self.width, 1e-4, 1)
        if sample.signs is None or not hasattr(sample.model, "coef_"):
            raise ValueError("NoiseTester needs labels, and a fitted model that has coef_.")
        n, d = sample.X.shape
        direction = check_direction(sample.model.coef_, d)
        Basis(d - 1, degree // 2).check_size(MAX_FEATURES)
        if n < (needed := Basis(d - 1, degree).size):
            return Outcome.too_few_rows(n, needed)

        name, X = "the proved excess error", sample.X.astype(np.float64, copy=False)
        try:
            lower_bound, wedges = least_error(X, sample.signs, direction, degree, width, epsilon)
        except OverflowError:
            return Outcome.overflow(name)
        # Rounding can move a row off the boundary, so one within rounding of it is an error too.
        coef, intercept = np.ravel(sample.model.coef_), getattr(sample.model, "intercept_", 0)
        blur = rounding_error(np.abs(X) @ np.abs(coef) + np.abs(intercept), 2 * (d + 2))
        error = np.mean(~(sample.signs * (X @ coef + intercept) > blur))
        culprit = f"the labels or the rows do not fit the model, or degree {degree} is too low"
        return Outcome.compare(
            name,
            error - lower_bound,
            epsilon,
            culprit,
            witness=wedges,
            lower_bound=lower_bound,
            origin_only=True,
        )
