"""The checks that the strip tester makes, and thresholds that hold their false-alarm rates.

Under the Gaussian a strip's count is binomial. Given the counts, the part z of each row that is
orthogonal to the direction is again standard Gaussian. Every threshold follows from these facts.
"""

from functools import lru_cache

import numpy as np
from scipy import stats
from scipy.special import ndtr, rel_entr

from tlcore.numerics.validation import Array, own_stream
from tlcore.polynomials.basis import Basis
from tlcore.polynomials.moments import Moments
from tlcore.references.distributions import Gaussian
from tlcore.testers.base import deviation_threshold
from tlcore.testers.outcome import Outcome
from tlcore.testers.partition import Strips

MERGED_ROWS, MERGED_COLUMNS = 20_000, 40  # each row costs about d^4 / 4 operations
ROWS_PER_PAIR = 12  # of columns; the power method needs a few times d^2 rows
STARTS, POWER_STEPS = 64, 12


def check_counts(strips: Strips, tested: slice, level: float) -> Outcome:
    """Compare each strip's count with the Gaussian's, by Chernoff's bound."""
    n, seen = strips.counts.sum(), strips.masses
    expected = np.diff(ndtr(strips.edges), prepend=0, append=1)
    divergence = rel_entr(seen, expected) + rel_entr(1 - seen, 1 - expected)
    scores = np.sqrt(2 * n * np.maximum(divergence[tested], 0))  # about standard deviations
    allowed = np.sqrt(2 * np.log(2 * len(scores) / level))
    culprit = _culprit(strips, tested, scores)
    return Outcome.compare("the error in a strip's count", scores.max(), allowed, culprit)


def check_moments(strips: Strips, tested: slice, level: float, degree: int) -> Outcome:
    """Compare every moment of z up to a degree, in every strip."""
    basis = Basis(len(strips.direction) - 1, degree)
    squares = np.array([np.square(m.means[1 : basis.size]).sum() for m in strips.moments])
    null = basis.size - 1, Gaussian().leverage_variance(basis)
    return _pooled(f"moments up to degree {degree}", strips, tested, level, squares, null)


def check_merged(X: Array, strips: Strips, tested: slice, level: float) -> Outcome:
    """Compare the spread of z, and its moments up to degree 4, over all tested strips together.

    A defect that the strips share then stands against the noise of one strip, and not of dozens.
    The singular values of a Gaussian matrix are held to the bound of Davidson and Szarek.
    """
    size = min(len(X), max(MERGED_ROWS, ROWS_PER_PAIR * X.shape[1] ** 2))
    chosen = np.sort(own_stream(0, "merged strips").choice(len(X), size, replace=False))
    rows, (low, high) = X[chosen].astype(np.float64), strips.ends[:, tested]
    t = rows @ strips.direction
    z = examined = rows[(low[0] <= t) & (t < high[-1])] @ strips.frame
    if X.shape[1] > MERGED_COLUMNS:  # let half of the rows choose a few directions for the others
        first = own_stream(0, "merged halves").random(len(z)) < 0.5
        examined = z[~first] @ _heaviest_directions(z[first])
    count, basis = max(len(examined), 1), Basis(examined.shape[1], 4)
    error = float(np.linalg.norm(Moments(basis).add(examined).means[1:]))
    leverage_variance = Gaussian().leverage_variance(basis)
    allowed = deviation_threshold(basis.size - 1, leverage_variance, count, 0.95 * level)
    moments = Outcome.compare("the error in the merged strips' moments", error, allowed)
    if not moments:
        return moments
    n, m = max(len(z), 1), z.shape[1]
    error = np.abs(np.linalg.svd(z, compute_uv=False) / np.sqrt(n) - 1).max(initial=0)
    allowed = (np.sqrt(m) + np.sqrt(2 * np.log(2 / (0.05 * level)))) / np.sqrt(n)
    spread = Outcome.compare("the error in the merged strips' spread", error, allowed)
    return max(moments, spread, key=Outcome.severity)


def _heaviest_directions(z: Array) -> Array:
    """A few orthonormal directions of large fourth moment, by the tensor power method."""
    directions = own_stream(0, "starts").standard_normal((z.shape[1], STARTS))
    for _ in range(POWER_STEPS):
        directions /= np.linalg.norm(directions, axis=0)
        cubes = (scores := z @ directions) * scores * scores
        directions = z.T @ cubes / max(len(z), 1) - 3 * directions  # a Gaussian's share is 3
    return np.linalg.qr(directions[:, np.argsort(-(cubes * scores).sum(axis=0))[:4]])[0]


def check_radial(strips: Strips, tested: slice, level: float) -> Outcome:
    """Compare the mean of ``|z|^2 z z^T``, which is at least the fourth moment in any direction.

    In Hermite polynomials it is the matrix below, whose trace and remainder are normalised apart.
    """
    m, squares = len(strips.direction) - 1, []
    for plain, radial in zip(strips.moments, strips.radial_moments):
        matrix = radial.count / max(plain.count, 1) * radial.gram[1:, 1:]
        second = plain.gram[1 : m + 1, 1 : m + 1]
        matrix -= (m + 4) * second + (np.trace(second) - m - 2) * np.eye(m)
        squares.append(_radial_square(m, np.trace(matrix), np.square(matrix).sum()))
    null = m * (m + 1) // 2, _radial_leverage_variance(m)
    return _pooled("fourth moments", strips, tested, level, np.array(squares), null)


def _radial_square(m: int, trace: float, square: float) -> float:
    return (square - trace**2 / m) / (4 * (m + 4)) + trace**2 / (8 * m * (m + 2))


@lru_cache
def _radial_leverage_variance(m: int) -> float:
    def leverage(r: float) -> float:  # of one row with |z|^2 = r, from its matrix's eigenvalues
        across = m + 2 - r
        along = (r - m - 4) * r + across
        return _radial_square(m, along + (m - 1) * across, along**2 + (m - 1) * across**2)

    return float(stats.chi2.expect(lambda r: (leverage(r) - m * (m + 1) / 2) ** 2, (m,)))


def _pooled(
    name: str, strips: Strips, tested: slice, level: float, squares: Array, null: tuple[int, float]
) -> Outcome:
    """Add up the strips' squared means of orthonormal features, and apply Cantelli's inequality."""
    terms, spread = null  # the mean and the variance of one Gaussian row's squared features
    errors, counts = (strips.counts * squares)[tested], strips.counts[tested]
    counts = counts[counts > 0]
    variance = np.sum(2 * terms * (1 - 1 / counts) + spread / counts)
    allowed = terms * max(len(counts), 1) + np.sqrt(variance * (1 - level) / level)
    culprit = _culprit(strips, tested, errors)
    return Outcome.compare(f"the error in {name}", np.sqrt(errors.sum()), np.sqrt(allowed), culprit)


def _culprit(strips: Strips, tested: slice, errors: Array) -> str:
    low, high = strips.ends[:, tested][:, errors.argmax()]
    return f"the largest part is in the strip from {low:.3g} to {high:.3g}"
