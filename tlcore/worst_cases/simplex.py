"""Many small moment problems, solved by the simplex method. No proof trusts their solutions."""

import numpy as np
from scipy.optimize import nnls

from tlcore.numerics.compilation import compiled
from tlcore.numerics.validation import Array

MOST_PIVOTS = 400


class MomentProblems:
    """In each group of points, put masses that give the features the means 1, 0, 0, and so on.

    ``features`` has a row of points for each cell, and a group runs from one of ``first_cells`` to
    the next. Each call begins at the last one's solutions: a general solver spends more on setting
    up one problem than this does on solving a hundred.
    """

    def __init__(self, features: Array, first_cells: Array, totals: Array) -> None:
        _, width, size = features.shape
        self.totals, self.lengths = totals[:, None], np.linalg.norm(features, axis=2).ravel()
        self.features = features.reshape(-1, size) / self.lengths[:, None]
        self.ends = width * np.append(first_cells, len(features))
        # One solution, on the points that begin every group alike, starts them all.
        heads = self.features[self.ends[:-1, None] + np.arange(np.diff(self.ends).min())]
        shared = np.flatnonzero((heads == heads[0]).all(axis=(0, 2)))
        masses, _ = nnls(self.features[shared].T, np.eye(size)[0], maxiter=100 * size)
        self.support = self.ends[:-1, None] + shared[np.argsort(masses)[-size:]]

    def maximise(self, gains: Array) -> tuple[Array, Array, Array]:
        """For each group: the points used, their masses, and the least polynomial above gains."""
        inverses = np.linalg.inv(self.features[self.support])
        polynomials = _pivot(self.features, gains / self.lengths, self.ends, self.support, inverses)
        shares = inverses[:, 0].clip(0) / self.lengths[self.support]
        return self.support.copy(), self.totals * shares, polynomials


@compiled(fastmath=True, error_model="numpy")
def _pivot(features: Array, gains: Array, ends: Array, supports: Array, inverses: Array) -> Array:
    """Improve each support in place, with the inverse of its features. Loops avoid allocation."""
    size = features.shape[1]
    polynomials, direction = np.zeros(supports.shape), np.zeros(size)
    for group in range(len(supports)):
        support, inverse, polynomial = supports[group], inverses[group], polynomials[group]
        for _ in range(MOST_PIVOTS):
            # The polynomial through the support, and the point whose gain is furthest above it.
            entering, best = -1, 1e-13
            for i in range(size):
                polynomial[i] = 0
                for j in range(size):
                    polynomial[i] += inverse[i, j] * gains[support[j]]
                best += 1e-10 * abs(polynomial[i])
            for point in range(ends[group], ends[group + 1]):
                surplus = gains[point]
                for i in range(size):
                    surplus -= features[point, i] * polynomial[i]
                if surplus > best:
                    entering, best = point, surplus
            # Move mass there until a point of the support is empty.
            leaving, room = -1, 1e300
            for j in range(size if entering >= 0 else 0):
                direction[j] = 0
                for i in range(size):
                    direction[j] += features[entering, i] * inverse[i, j]
                if direction[j] > 1e-9 and inverse[0, j] < room * direction[j]:
                    leaving, room = j, inverse[0, j] / direction[j]
            if leaving < 0:
                break
            support[leaving] = entering
            for i in range(size):
                share = inverse[i, leaving] / direction[leaving]
                for j in range(size):
                    inverse[i, j] -= share * direction[j]
                inverse[i, leaving] = share
    return polynomials
