"""Depth-first bisection of one cone: the compiled loop of :mod:`tlcore.search.cones`."""

from typing import NamedTuple

import numpy as np

from tlcore.numerics.compilation import compiled
from tlcore.numerics.validation import Array
from tlcore.search.rows import TOLERANCE

MAX_COLUMNS = 16  # a row's signs at the vertices take two fields of this many bits
MAX_DEPTH = 400
SAMPLE = 24  # rows that choose a cut

# A row undecided on a cone is one integer: index << 32 | surely positive << 16 | surely negative.
# A cone is a row of `Stack.cones`; it was made by moving vertex MOVED halfway to vertex TOWARD,
# and STALLED counts the cuts since a row was last decided.
START, SIZE, WRONG, DEPTH, STALLED, MOVED, TOWARD = range(7)
SLOW, FINAL = 1, 2  # why a cone is handed back: cuts are deciding no rows, or cannot go on
PATIENCE = 2  # cuts, for each column, that may pass without deciding a row


class Stack(NamedTuple):
    """The cones still to be examined, last one first."""

    cones: Array
    vertices: Array  # of each cone, one to a row
    path: Array  # MOVED and TOWARD of each cut above the cone examined last
    best: Array  # the vertex that last lowered the limit


def first_cone(W: Array, weights: Array, root: Array) -> tuple[Array, Stack]:
    """The undecided rows of the cone spanned by the rows of ``root``, and a stack holding it."""
    n, D = W.shape
    scores = W @ root.T
    bits, every = 1 << np.arange(D), (1 << D) - 1
    positive, negative = (scores > TOLERANCE) @ bits, (scores < -TOLERANCE) @ bits
    entries = np.arange(n) << 32 | positive << 16 | negative
    entries = entries[(positive != every) & (negative != every)]
    cones = np.zeros((MAX_DEPTH + 2, 7), dtype=np.int64)
    cones[0, [SIZE, WRONG]] = len(entries), weights[negative == every].sum()
    vertices = np.empty((len(cones), D, D))
    vertices[0] = root
    return entries, Stack(cones, vertices, np.zeros((len(cones), 2), dtype=np.int64), np.zeros(D))


def exact_vertices(root: Array, stack: Stack, depth: int) -> Array:
    """A positive multiple of the exact vertices of the cone at this depth of the path."""
    vertices = root.astype(np.int64).astype(object)
    for moved, toward in stack.path[1 : depth + 1].tolist():
        middle = vertices[moved] + vertices[toward]
        vertices = 2 * vertices
        vertices[moved] = middle
    return vertices


@compiled
def _longest_edge(
    W: Array, weights: Array, entries: Array, vertices: Array, scratch: Array
) -> tuple[int, int]:
    """The edge along which the scores of a sample of the undecided rows change most."""
    D = len(vertices)
    scratch.fill(0)
    lengths, scores = scratch[:D], scratch[D]
    for place in range(0, len(entries), len(entries) // SAMPLE + 1):
        row = entries[place] >> 32
        low = high = 0.0
        for a in range(D):
            score = 0.0
            for c in range(D):
                score += W[row, c] * vertices[a, c]
            scores[a], low, high = score, min(low, score), max(high, score)
        weight = weights[row] / (high - low + TOLERANCE) ** 2
        for a in range(D):
            for b in range(a):
                lengths[a, b] += weight * (scores[a] - scores[b]) ** 2
    i, j = 1, 0
    for a in range(D):
        for b in range(a):
            if lengths[a, b] > lengths[i, j]:
                i, j = a, b
    return i, j


@compiled
def bisect(
    W: Array, weights: Array, entries: Array, stack: Stack, top: int, limit: int
) -> tuple[int, int, int, int]:
    """Cut cones until each has ``limit`` errors, lowering it when a vertex has fewer.

    Returns 0, SLOW or FINAL, the new ``top`` and ``limit``, and the number of operations. It
    returns 0 when no cone is left, ``entries`` is full, or it has done enough for one call.
    The first cone of a call is never SLOW, so calling again goes on cutting.
    """
    cones, vertices, path, best = stack
    D = W.shape[1]
    every = (1 << D) - 1
    scratch, middle = np.zeros((D + 1, D)), np.zeros(D)
    operations = 0
    while top >= 0:
        start, size, wrong = cones[top, START], cones[top, SIZE], cones[top, WRONG]
        depth, stalled = cones[top, DEPTH], cones[top, STALLED]
        if wrong >= limit:
            top -= 1
            continue
        if operations > 2_000_000 or start + 2 * size > len(entries):
            return 0, top, limit, operations
        path[depth, 0], path[depth, 1] = cones[top, MOVED], cones[top, TOWARD]
        undecided = entries[start : start + size]
        for entry in undecided:
            if entry >> 16 & every and entry & every and depth < MAX_DEPTH:
                break  # this row's hyperplane crosses the cone, so a cut can help
        else:
            return FINAL, top, limit, operations
        if operations and stalled and stalled % (PATIENCE * D) == 0:
            return SLOW, top, limit, operations
        i, j = _longest_edge(W, weights, undecided, vertices[top], scratch)
        operations += size + D * (4 + min(size, SAMPLE))
        for c in range(D):
            middle[c] = (vertices[top, i, c] + vertices[top, j, c]) / 2

        # Each row's sign at the new vertex, and the rows that this makes wrong on either half.
        errors = wrong_i = wrong_j = wrong
        for place in range(start, start + size):
            entry = entries[place]
            score = 0.0
            for c in range(D):
                score += W[entry >> 32, c] * middle[c]
            positive, negative = int(score > TOLERANCE), int(score < -TOLERANCE)
            entries[place + size] = positive << 16 | negative
            weight = weights[entry >> 32]
            errors += weight * (1 - positive)
            wrong_i += weight * (negative & ((entry | 1 << i) & every == every))
            wrong_j += weight * (negative & ((entry | 1 << j) & every == every))
        if errors < limit:
            limit = errors
            for c in range(D):
                best[c] = middle[c]
        if wrong_i < wrong_j:  # the more promising half goes on top
            i, j, wrong_i, wrong_j = j, i, wrong_j, wrong_i

        # Half i, where the new vertex replaces vertex i, overwrites the cone; half j follows it.
        end_i, end_j = start, start + size
        for place in range(start, start + size):
            entry, signs = entries[place], entries[place + size]
            half = entry & ~(0x10001 << i) | signs << i
            entries[end_i] = half
            end_i += (half & every != every) & (half >> 16 & every != every)
            half = entry & ~(0x10001 << j) | signs << j
            entries[end_j] = half
            end_j += (half & every != every) & (half >> 16 & every != every)
        for a in range(D):
            for c in range(D):
                vertices[top + 1, a, c] = vertices[top, a, c]
        for c in range(D):
            vertices[top, i, c] = vertices[top + 1, j, c] = middle[c]
        size_i, size_j = end_i - start, end_j - start - size
        stall_i, stall_j = (stalled + 1) * (size_i == size), (stalled + 1) * (size_j == size)
        half_i = (start, size_i, wrong_i, depth + 1, stall_i, i, j)
        half_j = (start + size, size_j, wrong_j, depth + 1, stall_j, j, i)
        for c in range(7):
            cones[top, c], cones[top + 1, c] = half_i[c], half_j[c]
        top += 1
    return 0, top, limit, operations
