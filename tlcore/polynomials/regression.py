"""The polynomial nearest to the labels in mean absolute error, whatever the columns' units."""

from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np

from tlcore.numerics.rounding import round_up, rounding_error
from tlcore.numerics.validation import Array, row_chunks
from tlcore.polynomials.basis import Basis, Polynomial
from tlcore.polynomials.l1 import L1Fit, check_design_size, solve_l1

HARMLESS_GAP = 1e-3  # between the loss and its bound; less cannot matter to the error
FAR = 64  # a row is far if a feature is this many times the number of rows


class PolynomialFit(NamedTuple):
    """A polynomial, its values on the rows, its loss, and a floor under every polynomial's loss."""

    polynomial: Polynomial
    values: Array
    loss: float
    dual_bound: float
    doubtful: bool  # the solver stalled, or distant rows hid some polynomials from it


def nearest_polynomial(X: Array, signs: Array, degree: int) -> PolynomialFit:
    """Minimise the mean of ``|signs - p(X)|`` over polynomials p of this degree."""
    X = X.astype(np.float64, copy=False)
    low, high = X.min(axis=0), X.max(axis=0)
    # On two-valued columns squares add nothing, and parities are far fewer.
    two_valued = ((low == X) | (high == X)).all()
    basis = Basis(X.shape[1], degree, "parity" if two_valued else "hermite")
    check_design_size(len(X), basis.size)
    centre = low / 2 + high / 2 if two_valued else np.median(X, axis=0)
    spread = np.abs(X - centre).mean(axis=0) * (1 if two_valued else np.sqrt(np.pi / 2))
    standardise = partial(_standardise, centre=centre, spread=spread)
    features = basis.features(Z := standardise(X))
    fit = _solve(X, basis, Z, features, signs, np.ones(len(X)))
    coef, values = fit.coef, features @ fit.coef
    if np.ptp(values) < 1e-4:  # the solver's tolerance, on which nothing should be thresholded
        coef = np.eye(1, basis.size)[0] * values.mean()
    plain = _measure(Polynomial(basis, coef, standardise), X, signs, fit.dual_bound)
    if fit.loss - fit.dual_bound <= HARMLESS_GAP:
        return plain
    careful = _fit_with_far_rows(X, signs, basis, centre) or plain
    best = min(plain, careful, key=lambda each: each.loss)
    bound = min(max(plain.dual_bound, careful.dual_bound), best.loss)
    doubtful = fit.solver_gap > HARMLESS_GAP or (careful is not plain and fit.rank < basis.size)
    return best._replace(dual_bound=bound, doubtful=doubtful and best.loss - bound > HARMLESS_GAP)


def _fit_with_far_rows(X: Array, signs: Array, basis: Basis, centre: Array) -> PolynomialFit | None:
    """Fit again, if a few distant rows have drowned the others in rounding.

    Shrinking a far row with its label can only lower the loss, so the dual bound stays true. The
    row still weighs enough to be fitted, and further digits then carry that to its full size.
    """
    distances = np.abs(X - centre)
    typical = np.ma.median(np.ma.masked_equal(distances, 0), axis=0).filled(0)
    spread = np.maximum(1.5 * typical, distances.max(axis=0) * 1e-140 ** (1 / basis.degree))
    standardise = partial(_standardise, centre=centre, spread=spread)
    features = basis.features(Z := standardise(X))
    weights = np.minimum(1, FAR * len(X) / np.abs(features).max(axis=1))
    if not (far := weights < 1).any():
        return None
    shrunk = features * weights[:, None]
    fit = _solve(X, basis, Z, shrunk, signs, weights)
    polynomial = Polynomial(basis, fit.coef, standardise, (0 * fit.coef,))
    for _ in range(12):  # each round adds up to 15 digits
        misses = signs[far] - polynomial.combine(features[far])
        digits = np.linalg.lstsq(shrunk[far], misses * weights[far])[0]
        polynomial = replace(polynomial, corrections=(*polynomial.corrections, digits))
        if np.abs(misses).max() < HARMLESS_GAP:
            break
    return _measure(polynomial, X, signs, fit.dual_bound)


def _measure(polynomial: Polynomial, X: Array, signs: Array, bound: float) -> PolynomialFit:
    values = polynomial(X)  # as in prediction, so that equal rows get equal values
    return PolynomialFit(polynomial, values, float(np.abs(signs - values).mean()), bound, False)


def _solve(X: Array, basis: Basis, Z: Array, design: Array, signs: Array, weights: Array) -> L1Fit:
    """Fit the features of the standardised rows Z, which ``design`` holds times ``weights``.

    Without rounding they would span the polynomials in X, whatever the constants. Each degree
    takes six roundings, two of them in Z, and the weight takes one. The size of a feature is its
    value with every term positive, and Z is floored so that this size also covers underflow.
    """
    floor, squares = 1e-100 ** (1 / max(basis.degree, 1)), np.zeros(basis.size)
    for rows in row_chunks(len(Z), basis.size):
        sizes = basis.features(np.maximum(np.abs(Z[rows]), floor), sign=1) * weights[rows, None]
        squares += np.einsum("ij,ij->j", sizes, sizes)
    errors = rounding_error(np.sqrt(round_up(squares)), steps=6 * basis.degree + 1)
    return solve_l1(design, signs * weights, X, basis.terms, errors)


def _standardise(X: Array, centre: Array, spread: Array) -> Array:
    return (X - centre) / np.where(spread > 0, spread, 1)
