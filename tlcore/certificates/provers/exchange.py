"""Compiled searches for conflicts. They only propose: the checker proves or rejects each one.

A whitened row w is lifted to the point ``(w, 1)``, so a conflict is a set of points with
``(0, ..., 0, 1)`` in its cone. A set is held with its dual basis, whose last column holds the
members' coefficients. The last ``walls`` points are the walls of a cone, which are never used up.

A conflict with fewer members than coordinates rests on an exact coincidence, which floating point
cannot tell from a near miss: 0.1, 0.2 and 0.3 are not evenly spaced. So the searches also look at
the original rows ``Z`` modulo a prime, where near misses are as plain as any other.
"""

import numpy as np

from tlcore.numerics.arithmetic import PRIME, echelon, remainder, residues
from tlcore.numerics.compilation import compiled
from tlcore.numerics.validation import Array

ZERO = 1e-8  # smaller coefficients and residuals are taken for zero
BORROWED = 1e-3  # the weight at which a wall of weight zero is scored
SCAN = 32  # points among which a least-squares step chooses
RETRIES = 8  # near misses in a row before a search gives up

fast = compiled(fastmath=True, error_model="numpy")
# Helpers are never called from Python, and compile faster without the code for that.
helper = compiled(fastmath=True, error_model="numpy", cache=False, no_cpython_wrapper=True)


@helper
def _dot(A: Array, i: int, x: Array) -> float:
    total = 0.0
    for j in range(len(x)):
        total += A[i, j] * x[j]
    return total


@helper
def _load(A: Array, i: int, x: Array) -> None:
    for j in range(len(x)):
        x[j] = A[i, j]


@helper
def _project(basis: Array, dual: Array, k: int, x: Array, shares: Array) -> float:
    """Move the part of ``x`` that k members span into ``shares``; return the rest's square."""
    for i in range(k):
        shares[i] = _dot(dual, i, x)
    for i in range(k):
        share = shares[i]
        for j in range(len(x)):
            x[j] -= share * basis[i, j]
    rest = 0.0
    for j in range(len(x)):
        rest += x[j] * x[j]
    return rest


@helper
def _eliminate(dual: Array, k: int, pivot: int, shares: Array, scratch: Array) -> None:
    _load(dual, pivot, scratch)
    for i in range(k):
        share = 0.0 if i == pivot else shares[i]
        for j in range(len(scratch)):
            dual[i, j] -= share * scratch[j]


@helper
def _append(basis: Array, dual: Array, k: int, x: Array, shares: Array, least: float) -> bool:
    """Make ``x`` member k, unless its squared distance from the others' span is below ``least``."""
    for j in range(len(x)):
        basis[k, j] = x[j]
    if not _project(basis, dual, k, x, shares) > least:
        return False
    rest = _project(basis, dual, k, x, dual[k])  # twice, or rounding errors grow with each step
    for i in range(k):
        shares[i] += dual[k, i]
    for j in range(len(x)):
        dual[k, j] = x[j] / rest
    _eliminate(dual, k, k, shares, x)
    return True


@helper
def _least_squares(points: Array, pool: Array, start: int, places: Array) -> tuple[int, int]:
    """Lawson and Hanson's nonnegative least squares, looking at few points for each step.

    Writes a conflict's places in the pool. Returns its size, or 0, and the points looked at.
    """
    width = points.shape[1]
    basis, dual = np.empty((width, width)), np.empty((width, width))
    x, shares, weights = np.empty(width), np.empty(width), np.empty(width)
    k, looked, place = np.int64(0), 0, start
    for _ in range(30 * width):
        for j in range(width):
            x[j] = j == width - 1
        gap = _project(basis, dual, k, x, shares)
        if gap < ZERO**2 or k == width:
            size = 0
            for i in range(k):
                places[size] = places[i]
                size += weights[i] > ZERO
            return size, looked
        entering, best, seen = -1, 0.01 * gap + 1e-15, 0
        while seen < len(pool) and (entering < 0 or seen < SCAN):
            place, seen = place + 1 if place + 1 < len(pool) else 0, seen + 1
            gain = _dot(points, pool[place], x) if pool[place] >= 0 else 0.0
            if gain > best:
                entering, best = place, gain
        looked += seen + 6 * width
        if entering < 0:
            break
        _load(points, pool[entering], x)
        if not _append(basis, dual, k, x, shares, 1e-14):
            break
        places[k], weights[k] = entering, 0.0
        k += 1
        while True:  # walk toward the least-squares weights, dropping members that reach zero
            leaving, reach = np.int64(-1), 1.0
            for i in range(k):
                if dual[i, -1] < 0 and weights[i] <= reach * (weights[i] - dual[i, -1]):
                    leaving, reach = np.int64(i), weights[i] / (weights[i] - dual[i, -1])
            for i in range(k):
                weights[i] += reach * (dual[i, -1] - weights[i])
            if leaving < 0:
                break
            _load(dual, leaving, x)
            norm = _dot(dual, leaving, x)
            for i in range(k):
                shares[i] = _dot(dual, i, x) / norm
            _eliminate(dual, k, leaving, shares, x)
            k -= 1
            places[leaving], weights[leaving] = places[k], weights[k]
            for j in range(width):
                basis[leaving, j], dual[leaving, j] = basis[k, j], dual[k, j]
    return 0, looked


@fast
def find(
    points: Array, Z: Array, walls: int, pool: Array, out: Array, patience: int
) -> tuple[int, int]:
    """Write disjoint conflicts from ``pool`` into ``out``, until one of them runs out.

    Stops once it has looked at ``patience`` points. Returns how many it found and looked at.
    """
    width = points.shape[1]
    places, members = np.empty(width, np.int64), np.empty(width, np.int64)
    found, looked, misses = 0, 0, 0
    while found < len(out) and misses < RETRIES and looked < patience:
        k, cost = _least_squares(points, pool, 7919 * looked % max(len(pool), 1), places)
        looked += cost
        if k == 0:
            break
        for i in range(k):
            members[i] = pool[places[i]]
        misses += 1
        if k == width or len(echelon(Z, members[:k], np.int64(PRIME))[1]) < k:
            for i in range(k):
                out[found, i] = members[i]
                if members[i] < len(points) - walls:
                    pool[places[i]] = -1
            found, misses = found + 1, 0
    return found, looked


@helper
def _spans(reduced: Array, pivots: Array, Z: Array, row: Array) -> bool:
    prime = np.int64(PRIME)
    x = residues(Z, row, prime)[0]
    for i in range(len(pivots)):
        factor = x[pivots[i]]
        for j in range(len(x) if factor else 0):
            x[j] = remainder(x[j] - factor * reduced[i, j], prime)
    for value in x:  # noqa: SIM110 (numba has no generator expressions)
        if value != 0:
            return False
    return True


@helper
def _best_offer(speeds: Array, held: Array, k: int, asked: Array, scratch: Array) -> int:
    """The offer that wears down the dear members most, for its own price.

    Bringing in an offer lowers coefficient i by the fraction ``speeds[i] / max(speeds)``. Credit
    for a partial fall is what lets a dear member be pushed out over several exchanges. The two
    halves below were chosen by trial.
    """
    width, count = speeds.shape
    for b in range(count):
        scratch[0, b], scratch[1, b] = 1e-9, np.float32(-0.5) * asked[b]
    for i in range(k):
        for b in range(count):
            scratch[0, b] = max(scratch[0, b], speeds[i, b])
    for b in range(count):
        scratch[0, b] = np.float32(1) / scratch[0, b]
    for i in range(k):
        price = held[i]
        for b in range(count):
            scratch[1, b] += price * max(speeds[i, b] * scratch[0, b], np.float32(-0.5))
    for i in range(k, width):  # offers outside the members' span are of no use
        for b in range(count):
            scratch[1, b] -= np.float32(1e3) * abs(speeds[i, b])
    best, score = 0, scratch[1, 0]
    for b in range(count):
        if scratch[1, b] > score:
            best, score = b, scratch[1, b]
    return best


@fast
def cheapen(
    points: Array, Z: Array, walls: int, prices: Array, offers: Array, conflicts: Array
) -> None:
    """Exchange members of each conflict for free rows of lower price, in place.

    Any point in a conflict's span can replace exactly one member (Caratheodory). Each exchange
    takes the best from one line of ``offers``, and puts the member that leaves in its place. Each
    line begins with the walls, which stay. A short conflict borrows walls at weight zero to widen
    its span, and trades them for other walls until an exchange can move.
    """
    width, (lines, count) = points.shape[1], offers.shape
    table, asked = np.empty((lines, width, count), np.float32), np.empty((lines, count), np.float32)
    for line in range(lines):
        for b in range(count):
            asked[line, b] = prices[offers[line, b]]
            for j in range(width):
                table[line, j, b] = points[offers[line, b], j]
    basis, dual = np.empty((width, width)), np.empty((width, width))
    x, shares, held = np.empty(width), np.empty(width), np.empty(width, np.float32)
    rates, speeds = np.empty((width, width), np.float32), np.empty((width, count), np.float32)
    scratch, kept = np.empty((2, count), np.float32), np.empty(width, np.int64)
    prime, line = np.int64(PRIME), 0
    for index in range(len(conflicts)):
        members, idle = conflicts[index], 0
        k = _complete_basis(points, members, offers[line, :walls], basis, dual)
        if k < 2:
            continue
        reduced, pivots = echelon(Z, members[: k % width], prime)
        for _ in range(width + 2):
            line, idle = line + 1 if line + 1 < lines else 0, idle + 1
            if idle > lines:
                break
            for i in range(width):
                scale = 1.0 if i >= k else 1 / dual[i, -1] if dual[i, -1] > ZERO else 1 / BORROWED
                held[i] = prices[members[i]]
                for j in range(width):
                    rates[i, j] = scale * dual[i, j]
            np.dot(rates, table[line], speeds)
            b = _best_offer(speeds, held, k, asked[line], scratch)
            _load(points, offers[line, b], x)
            leaving, step = np.int64(-1), 2.0
            for i in range(k):
                shares[i] = _dot(dual, i, x)
                if shares[i] > ZERO and dual[i, -1] < step * shares[i]:
                    leaving, step = np.int64(i), dual[i, -1] / shares[i]
            if leaving < 0 or shares[leaving] < 1e-5 or members[leaving] == offers[line, b]:
                continue
            if step <= ZERO and b >= walls:
                continue
            if k < width and not _spans(reduced, pivots, Z, offers[line, b : b + 1]):
                continue
            kept[0], size, emptied = offers[line, b], 1, 0
            for i in range(k):
                if dual[i, -1] - step * shares[i] > ZERO:
                    kept[size], size = members[i], size + 1
                elif i != leaving and members[i] < len(points) - walls:
                    emptied += 1
            if step > ZERO and size < k and len(echelon(Z, kept[:size], prime)[1]) == size:
                continue
            members[leaving], released, idle = offers[line, b], members[leaving], 0
            if b >= walls:
                offers[line, b], asked[line, b] = released, held[leaving]
            for j in range(width):
                table[line, j, b] = points[offers[line, b], j]
                dual[leaving, j] /= shares[leaving]
            _eliminate(dual, k, leaving, shares, x)
            if emptied:
                break
        size = 0
        for i in range(k):
            member, members[i] = members[i], -1
            if dual[i, -1] > ZERO:
                members[size], size = member, size + 1


@helper
def _complete_basis(points: Array, members: Array, walls: Array, basis: Array, dual: Array) -> int:
    """Take the members, then walls, then axes, as a basis. Returns how many are not axes, or 0."""
    width = len(members)
    x, shares = np.empty(width), np.empty(width)
    k = np.int64(0)
    while k < width and members[k] >= 0:
        _load(points, members[k], x)
        if not _append(basis, dual, k, x, shares, 1e-16):
            return 0
        k += 1
    for wall in walls:
        _load(points, wall, x)
        if k < width and _append(basis, dual, k, x, shares, 1e-6):
            members[k], k = wall, k + 1
    filled = k
    for axis in range(width):
        for j in range(width):
            x[j] = j == axis
        if filled < width and _append(basis, dual, filled, x, shares, 0.5 / width):
            filled += 1
    return int(k)
