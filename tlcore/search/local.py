"""A fast search for a vector with few errors. Nothing is proved about its result."""

from contextlib import suppress

import numpy as np
from numpy.random import Generator
from scipy.linalg import null_space

from tlcore.numerics.budget import CALL, ENTRY, Budget
from tlcore.numerics.compilation import compiled
from tlcore.numerics.geometry import count_errors, unit, unit_rows, whitening, widest_separator
from tlcore.numerics.validation import Array

SAMPLE_ROWS = 20_000  # rows that steer one step
STARTS = 6
LEAST_START = 0.2  # work allowed for finding a first vector, however small the budget
WIDE = 256  # columns beyond which fewer rows than columns are searched within their span


def least_work(n: int, D: int) -> float:
    """About what :func:`search_halfspace` costs when it stops at the first chance."""
    rank = min(n, D)
    return ENTRY * (n * D * (rank / 2 + 50) + 2 * rank**2 * min(n, SAMPLE_ROWS // 4))


def affordable_rows(Z: Array, budget: Budget, rng: Generator) -> Array:
    """All rows, or as many random ones as a search can begin on for half of the budget."""
    size, work = len(Z), max(budget.remaining / 2, LEAST_START)
    while size > WIDE and least_work(size, Z.shape[1]) > work:
        size //= 2
    return _sample(Z, size, rng)


def search_halfspace(Z: Array, rng: Generator, budget: Budget, start: Array | None = None) -> Array:
    """A vector no worse than ``start``. Whitening and one descent are done on any budget."""
    n, D = Z.shape
    if max(n, WIDE) < D:
        scale = np.maximum(np.abs(Z).max(axis=0), 1e-280)
        transform = np.linalg.pinv(Z / scale, rtol=1e-12) * (Z.any(axis=0) / scale)[:, None]
    else:
        transform = whitening(Z)
    W = unit_rows(Z, transform)
    budget.spend(ENTRY * Z.size * (W.shape[1] / 2 + 20))
    found = [] if start is None else [np.asarray(start, dtype=np.float64)]
    if W.shape[1] == 1:
        candidates = [np.ones(1), -np.ones(1)]
    else:
        starts = []
        with suppress(np.linalg.LinAlgError):  # underflow, or a start outside the span
            solved = [np.linalg.solve(transform, v) for v in found]
            starts = [unit(v) for v in solved if np.isfinite(v).all()]
        v = _anneal(W, _best_descent(W, starts, rng, budget), rng, budget)
        candidates = [_centre(W, v, budget), v]
    if (np.abs(Z[:, -1]) == 1).all():  # the two constant predictions
        found += [sign * np.eye(1, D, D - 1)[0] for sign in (1, -1)]
    found = [transform @ v for v in candidates] + found
    budget.spend(3 * ENTRY * Z.size * len(found))
    return min(found, key=lambda v: count_errors(Z, v))


def _errors(W: Array, v: Array) -> int:
    return int(np.count_nonzero(W @ v <= 1e-13))


def _sample(rows: Array, size: int, rng: Generator) -> Array:
    return rows if len(rows) <= size else rows[rng.choice(len(rows), size, replace=False)]


def _nearest(W: Array, v: Array, size: int) -> Array:
    """The rows closest to the boundary of ``v``."""
    return W if len(W) <= size else W[np.argpartition(np.abs(W @ v), size)[:size]]


def _separator(W: Array, rows: Array, budget: Budget) -> Array | None:
    """A vector with no errors, by separating ``rows`` and adding those that it gets most wrong."""
    size = len(rows)
    for _ in range(20):
        v = unit(widest_separator(rows))
        budget.spend(ENTRY * (W.size + 3 * rows.size * len(v)))
        if _errors(rows, v):
            return None
        margins = W @ v
        if margins.min() > 1e-13:
            return v
        if budget.exhausted and len(v) > WIDE:
            return None
        rows = np.vstack([rows, W[np.argpartition(margins, size // 8)[: size // 8 + 1]]])
    return None


def _best_descent(W: Array, starts: list[Array], rng: Generator, budget: Budget) -> Array:
    """Descend from several starts on a sample, and from the best of them on all rows."""
    D = W.shape[1]
    sample = _sample(W, SAMPLE_ROWS // 4, rng)
    if (separator := _separator(W, sample, budget)) is not None:
        return separator
    mean = unit(sample.sum(axis=0))
    found = [_descend(sample, mean, 0.5 / np.sqrt(D), rng, budget)]
    while len(found) < STARTS and not budget.exhausted:
        v = unit(mean + unit(rng.standard_normal((D,))))
        found.append(_descend(sample, v, rng.uniform(0.05, 0.3) / np.sqrt(D), rng, budget))
    best = min(found + starts, key=lambda v: _errors(sample, v))
    if len(W) > len(sample):
        best = _descend(W, best, 0.1 / np.sqrt(D), rng, budget)
    return min([best, *starts], key=lambda v: _errors(W, v))


def _descend(W: Array, v: Array, width: float, rng: Generator, budget: Budget) -> Array:
    """Minimise a smoothed count of errors while halving the smoothing width."""
    D = len(v)
    best, fewest = v, len(W) + 1
    while True:
        margins = W @ v
        budget.spend(ENTRY * len(W) * (D + 5))
        if (errors := np.count_nonzero(margins <= 0)) < fewest:
            best, fewest = v, int(errors)
        near = np.flatnonzero(np.abs(margins) < 4 * width)
        if len(near) < 2 * D or width < 1e-9:
            return best
        band = W[_sample(near, SAMPLE_ROWS, rng)]
        for _ in range(4):
            v = _newton_step(band, v, width)
            budget.spend(6 * CALL + ENTRY * len(band) * (40 + 4 * D + D * D / 20))
        width /= 2


def _newton_step(band: Array, v: Array, width: float) -> Array:
    """Raise the sum of ``tanh(margin / width)``, in the metric of the rows near the boundary."""
    margins = band @ v / width
    slope = 1 - np.tanh(margins) ** 2
    tangent = band - np.outer(width * margins, v)
    metric = (tangent.T * slope) @ tangent
    metric += (1e-9 * np.trace(metric) + 1e-12) * np.eye(len(v))
    step = np.linalg.solve(metric, slope @ tangent)
    lengths = np.array([0, 0.3, 1, 3])
    shrink = 1 / np.sqrt(1 + (width * lengths) ** 2 * (step @ step))
    moved = (margins + np.outer(lengths, tangent @ step)) * shrink[:, None]
    return unit(v + width * lengths[np.tanh(moved).sum(axis=1).argmax()] * step)


def _anneal(W: Array, v: Array, rng: Generator, budget: Budget) -> Array:
    """Run short annealing walks on the count itself, until many in a row bring no gain."""
    n, D = W.shape
    fewest, failures = _errors(W, v), 0
    pool = _nearest(W, v, SAMPLE_ROWS)
    while fewest and failures < min(n, 20 * D, 200) and not budget.exhausted:
        size = int(min(32 * D * 2 ** rng.uniform(-2, 3), 2048))
        candidate = _walk_from(_nearest(pool, v, size), v, rng, budget)
        budget.spend(ENTRY * len(pool) * (3 * D + 10))
        failures += 1
        gain = _errors(pool, v) - _errors(pool, candidate)
        if gain > 0 or (gain == 0 and len(pool) == n):
            errors = _errors(W, candidate)
            budget.spend(ENTRY * n * (2 * D + 10))
            if errors <= fewest:
                failures *= errors == fewest
                v, fewest, pool = candidate, errors, _nearest(W, candidate, SAMPLE_ROWS)
    return v


def _walk_from(band: Array, v: Array, rng: Generator, budget: Budget) -> Array:
    """One walk, along random axes on which the rows of ``band`` have unit spread."""
    D = len(v)
    margins = band @ v
    tangent = null_space(v[None])
    spread, axes = np.linalg.eigh(tangent.T @ band.T @ band @ tangent / len(band))
    rotation = np.linalg.qr(rng.standard_normal((D - 1, D - 1)))[0]
    axes = tangent @ (axes / np.sqrt(np.maximum(spread, 1e-8))) @ rotation
    reach = max(np.abs(margins).max(), 1e-9)
    steps = min(1000 * (D - 1), 20_000)
    moves = rng.standard_normal(steps) * np.exp2(-rng.uniform(1, 7, steps))
    slack = rng.exponential(size=steps) * np.geomspace(2 ** rng.uniform(-1, 2), 0.2, steps)
    columns = np.ascontiguousarray((band @ axes).T, dtype=np.float32)
    position = _walk(columns, (margins / reach).astype(np.float32), moves.astype(np.float32), slack)
    budget.spend(30 * CALL + ENTRY * (steps * (50 + len(band) / 10) + D * D * (D + len(band))))
    return unit(v + reach * axes @ position)


@compiled
def _walk(columns: Array, margins: Array, moves: Array, slack: Array) -> Array:
    """Metropolis steps inside the unit ball, one axis at a time; the best position after a move."""
    position, best = np.zeros(len(columns)), np.zeros(len(columns))
    radius, errors, fewest = 0.0, len(margins), len(margins)
    for step in range(len(moves)):
        axis, move = step % len(columns), moves[step]
        column = columns[axis]
        new_radius = radius + move * (2 * position[axis] + move)
        if new_radius > 1:
            continue
        count = np.int32(0)
        for row in range(len(margins)):
            count = np.int32(count + (margins[row] + move * column[row] <= 0))
        if count <= errors + slack[step]:
            for row in range(len(margins)):
                margins[row] += move * column[row]
            position[axis] += move
            radius, errors = new_radius, int(count)
            if errors <= fewest:
                fewest = errors
                for axis in range(len(position)):
                    best[axis] = position[axis]
    return best


def _centre(W: Array, v: Array, budget: Budget) -> Array:
    """Move away from the rows that ``v`` gets right, so that rounding cannot flip them."""
    if least_work(*W.shape) > max(budget.remaining, LEAST_START):
        return v
    near = _nearest(W, v, SAMPLE_ROWS // 4)
    right = near[near @ v > 0]
    budget.spend(ENTRY * (2 * W.size + 3 * right.size * len(v)))
    return widest_separator(right) if len(right) else v
