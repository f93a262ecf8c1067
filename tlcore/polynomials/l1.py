"""L1 regression by a dense primal-dual interior-point method.

Minimising ``|y - F c|_1`` is dual to maximising ``y.a`` subject to ``F^T a = 0`` and
``-1 <= a <= 1``. Split the residual as ``above - below``, both nonnegative. At the optimum
``above (1 - a) = 0`` and ``below (1 + a) = 0``. The Frisch-Newton method (Portnoy and Koenker)
drives both products to zero, here with Mehrotra's and Gondzio's correctors. Each iteration costs
one weighted Gram matrix.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from math import isqrt
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy import linalg
from scipy.linalg import blas, lapack

from tlcore.numerics.rounding import TINY, round_down, round_up, rounding_error
from tlcore.numerics.validation import Array, check_integer, check_number, check_points, row_chunks
from tlcore.polynomials.basis import MAX_ENTRIES, MAX_FEATURES

MAX_CORRECTORS = 2
STEP_SHARE = 0.99  # of the way to the boundary
SIDES = np.array([[1.0], [-1.0]])  # row 0 is about ``above``, row 1 about ``below``


@dataclass(frozen=True, eq=False)
class L1Fit:
    """The result of :func:`l1_regression`.

    Attributes:
        coef (ndarray): One coefficient for each feature.
        loss (float): The mean absolute residual of ``coef``.
        dual_bound (float): No real coefficients have a smaller loss, even if the solver stopped
            early. It is 0 if the features seem dependent but are not proved so: huge coefficients
            might then do better.
        rank (int): The number of directions in the features' span that the fit could resolve.
        iterations (int): Steps of the solver.
        converged (bool): Whether ``loss`` and ``dual_bound`` meet to the tolerance asked for.
        solver_gap (float): How far the solver believes itself from the optimum in those directions.
            It proves nothing.
    """

    coef: Array
    loss: float
    dual_bound: float
    rank: int
    iterations: int
    converged: bool
    solver_gap: float = 0.0


def check_design_size(n_rows: int, n_features: int) -> None:
    """Refuse a regression that would not fit in memory."""
    if n_features > MAX_FEATURES or n_rows * n_features > MAX_ENTRIES:
        raise ValueError(
            f"L1 regression on {n_rows:,} rows and {n_features:,} features is past the limit of "
            f"{MAX_FEATURES:,} features and {MAX_ENTRIES:,} entries. Use fewer of either."
        )


def l1_regression(features: Any, y: Any, *, tolerance: float = 1e-7, max_iter: int = 200) -> L1Fit:
    """Minimise the mean of ``|y - features @ coef|``, and prove how close the answer is.

    No intercept is added. The features may be singular. The cost is some 10 to 30 Gram matrices.

    Args:
        features (array or DataFrame): One row for each observation.
        y (array): One target for each row.
        tolerance: The relative gap between the loss and its dual bound at which to stop.
        max_iter: The most steps to take.

    >>> import numpy as np
    >>> import tlcore as tl
    >>> fit = tl.l1_regression(np.ones((3, 1)), [1.0, 2.0, 9.0])  # the median
    >>> fit.coef.round(5), round(fit.loss, 5), round(fit.dual_bound, 5)
    (array([2.]), 2.66667, 2.66667)
    """
    design = check_points(features)
    check_design_size(*design.shape)
    if np.shape(y) != design.shape[:1]:
        raise ValueError(f"The lengths differ: {len(design)} rows, but y has shape {np.shape(y)}.")
    target = check_points(pd.DataFrame({"y": y}))[:, 0]
    check_number("tolerance", tolerance, 0, 1, strict=True)
    check_integer("max_iter", max_iter)
    columns = [(j,) for j in range(design.shape[1])]
    return solve_l1(design, target, design, columns, 0, tolerance, max_iter)


def solve_l1(
    design: Array,
    target: Array,
    X: Array,
    terms: Sequence[tuple[int, ...]],
    column_errors: Array | float,
    tolerance: float = 1e-7,
    max_iter: int = 200,
) -> L1Fit:
    """Fit, and bound the loss of exact features F within ``column_errors`` of the design's columns.

    F must have no more rank than the products ``terms`` of the columns of X.
    """
    Q, to_coef, lengths = _orthonormalise(design)
    rank, scale = Q.shape[1], np.abs(target).max() or 1.0
    y = target / scale
    solution, dual, iterations = _interior_point(Q, y, tolerance / 2, max_iter)
    coef = to_coef @ solution * scale
    loss = float(np.abs(target - design @ coef).mean())

    # Q is a rounded product, within `drift` of F @ to_coef in norm.
    errors = rounding_error(lengths, len(coef) + 1) + column_errors
    drift = round_up(np.linalg.norm(errors @ (np.abs(to_coef) + TINY)))
    bound = min(max(_dual_bound(Q, drift, y, dual) * float(scale) - TINY, 0.0), loss)
    if bound and rank < len(coef):  # then F @ to_coef need not span all of F
        from tlcore.polynomials.rank import rank_is_at_most  # compiled, and seldom used

        bound *= rank_is_at_most(rank, X, terms)
    converged = bool(loss - bound <= tolerance * loss + 1e-11 * scale)
    solver_gap = float(loss - target @ dual / len(y))
    return L1Fit(coef, loss, bound, rank, iterations, converged, solver_gap)


def _dual_bound(Q: Array, drift: float, y: Array, dual: Array) -> float:
    """A floor under the loss of every B within ``drift`` of Q. If positive, B has full rank.

    The part of ``dual`` in the span of B is no longer than ``|B^T dual|`` over B's least singular
    value. Removing that part, and shrinking the rest into the box, gives an exact dual point.
    """
    n, gram = len(Q), Q.T @ Q
    skew = round_up(np.linalg.norm(gram - np.eye(len(gram))) + rounding_error(gram.trace(), n))
    if not (least := round_down(1 - skew - drift, 1)) > 0:
        return 0.0
    step = isqrt(n) + 1  # summing in blocks takes only 2 sqrt(n) roundings
    inner = sum(dual[i : i + step] @ Q[i : i + step] for i in range(0, n, step))
    slip = drift + rounding_error(np.sqrt(gram.trace()), 2 * step)
    in_span = round_up((np.linalg.norm(inner) + slip * np.linalg.norm(dual)) / least)
    value = round_down(y @ dual, np.abs(y).sum(), n + 8) - in_span * np.linalg.norm(y)
    return max(0.0, float(value / (1 + in_span) / n))


def _orthonormalise(design: Array) -> tuple[Array, Array, Array]:
    """An orthonormal basis Q, the map T with ``design @ T = Q``, and each column's length."""
    # Scaling by powers of two is exact, and keeps a tiny column from passing for a zero one.
    exponents = np.frexp(np.maximum(design.max(axis=0), -design.min(axis=0)))[1]
    if exponents.min() < -970:
        raise ValueError(f"Feature {exponents.argmin()} is too small to fit. Rescale the columns.")
    scales = np.ldexp(1.0, -exponents)
    scaled = np.multiply(design, scales, order="F")
    gram = blas.dsyrk(1.0, scaled, trans=1)
    lengths = np.sqrt(gram.diagonal()) / scales
    root, failed = lapack.dpotrf(gram)
    if not failed and lapack.dtrcon(root / np.sqrt(gram.diagonal()))[0] > 1e-4:
        inverse = lapack.dtrtri(root)[0]
        Q = blas.dtrmm(1.0, inverse, scaled, side=1, overwrite_b=1)
        return Q, scales[:, None] * inverse, lengths
    triangle = linalg.qr(scaled, mode="raw", overwrite_a=True)[1]
    _, singular, right = linalg.svd(triangle, full_matrices=False)
    rank = np.count_nonzero(singular > 1e-14 * singular[0])
    to_coef = scales[:, None] * right[:rank].T / singular[:rank]
    return (to_coef.T @ design.T).T, to_coef, lengths


def _factor(Q: Array, single: Array, weights: Array) -> Array:
    """The Cholesky factor of ``Q^T diag(weights) Q``, accurate enough for a Newton step."""

    def gram(rows: Array, row_weights: Array) -> Array:
        roots = np.sqrt(row_weights).astype(rows.dtype)[:, None]
        parts = (rows[chunk] * roots[chunk] for chunk in row_chunks(*rows.shape))
        return sum((part.T @ part for part in parts), np.zeros((Q.shape[1], Q.shape[1])))

    # Only the few heavy rows, which cause the ill-conditioning, need slow double precision.
    heavy = weights > (cutoff := 300 * np.median(weights))
    # Weights are floored at a harmless size, because denormal numbers are slow.
    light = np.where(heavy, 0, np.maximum(weights / cutoff, 1e-12))
    normal = cutoff * gram(single, light) + gram(Q[heavy], weights[heavy])
    root, failed = lapack.dpotrf(normal)
    if not failed and lapack.dpocon(root, 1.0)[0] > 1e-5 * cutoff:
        return root
    normal = gram(Q, weights)
    normal.flat[:: len(normal) + 1] += 1e-14 * weights.max()
    return linalg.cholesky(normal, check_finite=False)


def _step_length(values: Array, change: Array) -> float:
    """The longest step, up to 1, that keeps positive ``values`` nonnegative."""
    return 1 / max(1.0, -float((change / values).min()))


def _interior_point(
    Q: Array, y: Array, tolerance: float, max_iter: int
) -> tuple[Array, Array, int]:
    """Return coefficients, the best dual point, and the number of iterations."""
    coef = Q.T @ y
    if not len(coef):
        return coef, np.sign(y), 0
    single = Q.astype(np.float32)
    residual = y - Q @ coef
    # Rows of high leverage move furthest, and would block early steps if they had no more room.
    room = np.sqrt(np.maximum(1, np.einsum("ij,ij->i", Q, Q) * len(Q) / len(coef)))
    parts = np.maximum(SIDES * residual, 0) + room * np.abs(residual).mean()  # above, below
    slacks = np.ones_like(parts)  # 1 - a, 1 + a
    iteration, best = 0, np.zeros(len(y))
    while True:
        dual, loss = (slacks[1] - slacks[0]) / 2, np.abs(residual).sum()
        allowed = tolerance * loss + 1e-13 * len(y)
        # Once the products are far below the tolerance, rounding is all that is left.
        last = iteration == max_iter or np.vdot(parts, slacks) <= 1e-9 * allowed
        if last or loss - residual @ dual <= allowed:
            # Trust no iterate: project onto the equalities, then shrink into the box.
            feasible = dual - Q @ (Q.T @ dual)
            feasible -= Q @ (Q.T @ feasible)
            best = max(best, feasible / max(1, np.abs(feasible).max()), key=residual.dot)
            if last or loss - residual @ best <= allowed:
                return coef, best, iteration
            single = Q  # single precision left the equalities too loose, so finish in double
        step = _newton_step(Q, single, parts, slacks, dual)
        coef += STEP_SHARE * step.primal * step.coef
        residual -= STEP_SHARE * step.primal * step.fitted
        parts += STEP_SHARE * step.primal * step.parts
        slacks += STEP_SHARE * step.dual * step.slacks
        iteration += 1


class _Step(NamedTuple):
    coef: Array
    fitted: Array
    parts: Array
    slacks: Array
    primal: float  # longest feasible step lengths
    dual: float


def _newton_step(Q: Array, single: Array, parts: Array, slacks: Array, dual: Array) -> _Step:
    """One predictor-corrector direction. All its solves share a factorisation."""
    ratios, products = parts / slacks, parts * slacks
    weights = 1 / ratios.sum(axis=0)
    root = _factor(Q, single, weights)

    def towards(change: Array) -> _Step:
        """The direction that, to first order, adds ``change`` to the products."""
        scaled = change / slacks
        pull = scaled[1] - scaled[0]
        coef = lapack.dpotrs(root, Q.T @ (weights * pull + dual))[0]
        fitted = Q @ coef
        d_slacks = SIDES * (weights * (fitted - pull))
        d_parts = scaled - ratios * d_slacks
        lengths = _step_length(parts, d_parts), _step_length(slacks, d_slacks)
        return _Step(coef, fitted, d_parts, d_slacks, *lengths)

    def products_after(step: _Step, stretch: float) -> Array:
        primal, dual = min(1, step.primal + stretch), min(1, step.dual + stretch)
        return (parts + primal * step.parts) * (slacks + dual * step.slacks)

    predictor = towards(-products)
    centre = products.mean() * (products_after(predictor, 0).mean() / products.mean()) ** 3
    change = centre - products - predictor.parts * predictor.slacks
    step = towards(change)
    # Further correctors cost two passes each, which pays only when the Gram matrix is dear.
    for _ in range(min(MAX_CORRECTORS, Q.shape[1] // 50)):
        trial = products_after(step, 0.3)
        change = change + np.maximum(np.clip(trial, centre / 10, centre * 10) - trial, -10 * centre)
        better = towards(change)
        if better.primal + better.dual < step.primal + step.dual + 0.02:
            break
        step = better
    return step
