"""Halfspaces as vectors: ``v`` errs on the signed row ``z = y (x, 1)`` when ``v @ z <= 0``."""

import numpy as np
from scipy.optimize import nnls

from tlcore.numerics.rounding import EPS, TINY
from tlcore.numerics.validation import Array, row_chunks

SMALLEST = 2.0**-1074  # the most that one product loses to underflow


def signed_rows(X: Array, signs: Array, intercept: bool) -> Array:
    """The rows ``y (x, 1)``, or ``y x`` without an intercept. No rounding occurs."""
    Z = np.column_stack([X, np.ones(len(X))]) if intercept else X.copy()
    Z *= signs[:, None]
    return Z


def split_vector(v: Array, intercept: bool) -> tuple[Array, float]:
    return (v[:-1], float(v[-1])) if intercept else (v, 0.0)


def count_errors(Z: Array, v: Array) -> int:
    """At least the exact errors of ``v``: a score within rounding of zero counts as one."""
    right = 0
    with np.errstate(over="ignore", invalid="ignore"):
        for rows in row_chunks(*Z.shape):
            rounding = len(v) * (EPS * (np.abs(Z[rows]) @ np.abs(v)) + SMALLEST)
            right += int(np.count_nonzero(Z[rows] @ v > rounding))
    return len(Z) - right


def unit(vector: Array) -> Array:
    """The vector scaled to length 1. The zero vector gives the first axis."""
    if not vector.any():
        return np.eye(1, len(vector))[0]
    vector = vector / np.abs(vector).max()
    return vector / np.linalg.norm(vector)


def unit_rows(Z: Array, transform: Array) -> Array:
    """The rows of ``Z @ transform``, each scaled to length 1 unless it is zero."""
    W = Z @ transform
    W /= np.maximum(np.sqrt(np.einsum("ij,ij->i", W, W)), 1e-150)[:, None]
    return W


def whitening(Z: Array) -> Array:
    """A square matrix ``T`` that spreads the directions of the rows of ``Z @ T`` evenly.

    Rows count by direction alone, so outliers do no harm. No direction is dropped, but one that
    holds only rounding noise is not magnified.
    """
    n, D = Z.shape
    sizes = np.sort(np.abs(Z[:: n // 512 + 1]), axis=0)
    typical = sizes[-1 - np.count_nonzero(sizes, axis=0) // 2, np.arange(D)]  # nonzero median
    largest = np.maximum(Z.max(axis=0), -Z.min(axis=0))
    scale = np.maximum(np.where(typical == 0, largest, typical), 1e-100 * largest)
    scaling = np.diag(1 / np.where(largest > 0, np.clip(scale, 1e-280, 1e280), 1))
    # Singular values from QR factors resolve offsets that a covariance matrix would square away.
    factors = [np.linalg.qr(unit_rows(Z[rows], scaling), mode="r") for rows in row_chunks(n, D)]
    _, spread, axes = np.linalg.svd(np.linalg.qr(np.vstack(factors), mode="r"))
    spread = np.pad(spread / max(spread[0], TINY), (0, D - len(spread)))
    return scaling @ axes.T / np.where(spread > 16 * EPS, spread, 1)


def nearest_mixture(W: Array) -> Array:
    """Nonnegative weights, up to scale, of the point nearest to 0 in the hull of the rows."""
    system = np.vstack([W.T, np.ones(len(W))])
    try:
        return nnls(system, np.eye(len(system))[-1])[0]
    except RuntimeError:  # callers check whatever they conclude
        return np.zeros(len(W))


def widest_separator(W: Array) -> Array:
    """The vector of largest margin on the rows of ``W``, if some vector gets them all right."""
    support = W[nearest_mixture(W) > 0]
    return np.linalg.lstsq(support, np.ones(len(support)))[0]


@np.errstate(over="ignore", invalid="ignore")
def thin_cell(Z: Array) -> tuple[Array, Array]:
    """Coordinates in which the cell of these rows is wide, and a guess at its centre in them."""
    walls = np.ones(len(Z), dtype=bool)
    for _ in range(6):  # a thin cell is wide in the coordinates of the rows that bound it
        transform = whitening(Z[walls])
        W = np.nan_to_num(unit_rows(Z, transform))
        centre = widest_separator(W)
        if (W @ centre > 0.9).all() or not (mixture := nearest_mixture(W)).any():
            break
        walls = (mixture > 0) | (W @ centre == (W @ centre).min())
    return transform, centre
