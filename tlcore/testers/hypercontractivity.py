"""Proved bounds on the fourth moment of a sample, in every direction at once.

Let ``q(v)`` list the products ``v[a] v[b]`` for ``a <= b``, times ``sqrt(2)`` where ``a < b``. Then
``(v.z)^2 = q(v).q(z)``, and ``q(v)`` is a unit vector if v is. So the mean of ``(v.z)^4`` is a
quadratic form in ``q(v)``, and the top eigenvalue of any matrix for that form bounds it.
"""

import warnings
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import linalg

from tlcore.numerics.rounding import rounding_error
from tlcore.numerics.validation import Array, check_choice, check_points
from tlcore.polynomials.basis import Basis
from tlcore.polynomials.forms import forms_for
from tlcore.polynomials.moments import Moments

METHODS = ("spectral", "sos")
MAX_SOS_COLUMNS = 16


@dataclass(frozen=True)
class DirectionalMoments:
    """Bounds on the means of ``(v.z)^2`` and ``(v.z)^4`` that hold for every unit vector v."""

    least_second: float
    largest_second: float
    largest_fourth: float


def certify_moments(X: Any, method: str = "spectral") -> DirectionalMoments:
    """Prove that no direction has a large fourth moment: certified hypercontractivity.

    The result is a ``DirectionalMoments``. Its bounds hold on any sample, about the origin.

    Args:
        X (array of shape (n, d)): The rows.
        method ({"spectral", "sos"}): ``"sos"`` finds the least c for which
            ``c |v|^4 - mean((v.x)^4)`` is a sum of squares (Kothari and Steinhardt, 2017). That is
            a semidefinite program of side ``d (d + 1) / 2``, for up to 16 columns. The solver only
            proposes a matrix, from which the bound is recomputed; if it fails, the spectral bound
            stands. ``"spectral"`` is one particular sum of squares and needs no solver: the squared
            largest second moment, plus the largest variance of a quadratic form. It is at most
            ``1 + 4 g`` for an isotropic law with Poincaré constant g, and takes up to 98 columns.
            Both make one pass, at about ``d^4 / 4`` operations a row.

    >>> import numpy as np
    >>> import tlcore as tl
    >>> corners = np.array([[1, 1], [1, -1], [-1, 1], [-1, -1]])
    >>> round(tl.certify_moments(corners, "sos").largest_fourth, 3)
    2.0
    >>> round(tl.certify_moments(corners).largest_fourth, 3)
    3.0
    """
    check_choice("method", method, METHODS)
    points = check_points(X)
    d = points.shape[1]
    if method == "sos" and d > MAX_SOS_COLUMNS:
        raise ValueError(f'"sos" takes up to {MAX_SOS_COLUMNS} columns, not {d}. Use "spectral".')
    # Hermite features lose digits unless the rows have about unit scale.
    scale = linalg.norm(points.ravel("K"), check_finite=False) / np.sqrt(points.size)
    scale = np.clip(scale, 1e-70, 1e300)
    gram = Moments.of(points, Basis(d, 4), lambda rows: rows / scale).gram
    linear, square = slice(1, d + 1), slice(d + 1, None)
    second = np.linalg.eigvalsh(gram[linear, linear])
    # q(z) is sqrt(2) times the Hermite features of degree 2, plus a constant.
    covariance = 2 * (gram[square, square] - np.outer(gram[0, square], gram[0, square]))
    fourth = second[-1] ** 2 + np.linalg.eigvalsh(covariance)[-1]
    if method == "sos":
        mean = np.sqrt(2) * gram[0, square] + np.equal(*np.triu_indices(d))
        form = covariance + np.outer(mean, mean)
        fourth = min(fourth, checked_bound(form, _propose_matrix(form, d), d))
    steps = len(points) + gram.size + 100
    fourth += rounding_error(8 * (np.trace(covariance) + d**2), steps)  # bounds the mean of |z|^4
    rounding = rounding_error(d, steps)
    with np.errstate(over="ignore"):
        return DirectionalMoments(
            least_second=float(max(second[0] - rounding, 0) * scale * scale),
            largest_second=float((second[-1] + rounding) * scale * scale),
            largest_fourth=float(fourth * scale**4),
        )


def checked_bound(form: Array, proposal: Array, d: int) -> float:
    """Bound ``q(v) @ form @ q(v)`` on the sphere. Any proposal gives a true bound.

    Only the part of ``proposal - form`` that stands for the zero polynomial is used.
    """
    change = (proposal + proposal.T) / 2 - form
    matrix = form + forms_for(d, 4).null_part(change.ravel()).reshape(form.shape)
    return float(np.linalg.eigvalsh(matrix)[-1] + rounding_error(np.abs(change).sum(), form.size))


def _propose_matrix(form: Array, d: int) -> Array:
    """Among the matrices for the same quartic as ``form``, one with the least top eigenvalue."""
    import cvxpy as cp

    fold, size = forms_for(d, 4).fold, np.trace(form) / len(form) or 1.0
    bound, squares = cp.Variable(), cp.Variable(form.shape, PSD=True)
    matrix = bound * np.eye(len(form)) - squares
    same_quartic = fold @ cp.vec(matrix, order="C") == fold @ form.ravel() / size
    with warnings.catch_warnings(), suppress(cp.SolverError):
        warnings.filterwarnings("ignore", "Solution may be inaccurate")  # it is checked afterwards
        cp.Problem(cp.Minimize(bound), [same_quartic]).solve(cp.SCS, eps=1e-6, max_iters=2000)
    solved = matrix.value is not None and np.isfinite(matrix.value).all()
    return size * matrix.value if solved else form
