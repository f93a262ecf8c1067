"""The witnesses of a packing and of a tree of packings, and their checkers.

A vector v errs on a row z when ``v @ z <= 0``. All statements are about the exact values of the
floating-point rows.

1. Call v *generic* if ``v @ z != 0`` for every nonzero row. A small move makes any v generic and
   keeps every row that it got right, so it is enough to bound the errors of generic vectors.
2. Each inner node of the tree names a nonzero row z. Its first child has the *wall* z, and its
   second the wall -z. A generic v is positive on exactly one of the two. So it has a leaf on whose
   walls, those on the path from the root, it is positive throughout.
3. Each leaf lists conflicts (:mod:`~tlcore.numerics.conflicts`) among the rows and its
   own walls. Some member of a conflict has ``v @ z <= 0``. For a v of that leaf, this member is not
   a wall, so it is a row on which v errs. A conflict of walls alone shows that the leaf has no v.
4. No row is in two conflicts of one leaf, while a wall may be in any number. So v makes at least as
   many errors as its leaf has conflicts.

Nothing is searched for: the tree is read once, and a leaf costs about as much as a plain packing.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from tlcore.numerics.conflicts import UNUSED, proved_conflicts
from tlcore.numerics.validation import Array, require

LEAF = -1
MAX_LEAVES = 2**20  # more than the prover can hold


@dataclass(frozen=True, eq=False)
class PackingWitness:
    """Disjoint conflicts (:mod:`tlcore.numerics.conflicts`), each of which forces an error."""

    conflicts: Array  # a row for each: the row numbers of its members, padded with -1
    transform: Array  # to coordinates in which the rows are well conditioned

    def check(self, Z: Array) -> int:
        """The number of errors proved for every halfspace. Raises ValueError on a faulty proof."""
        Z = np.asarray(Z, dtype=np.float64)
        conflicts, T = np.asarray(self.conflicts), np.asarray(self.transform)
        layout = conflicts.dtype.kind, conflicts.ndim, T.dtype.kind, T.ndim
        require(layout == ("i", 2, "f", 2), "The witness is malformed.")
        require(len(T) == Z.shape[1], "The witness is for another number of columns.")
        require(T.shape[1] <= len(T) and len(conflicts) <= len(Z), "The witness is too large.")
        used = conflicts[conflicts != UNUSED]
        require(((used >= 0) & (used < len(Z))).all(), "A member does not exist.")
        require(np.isfinite(Z).all(), "A row is not finite.")
        require(np.bincount(used).max(initial=0) <= 1, "A row is used twice.")
        require(proved_conflicts(Z, conflicts, T).all(), "A set is not proved to be a conflict.")
        return len(conflicts)


@dataclass(frozen=True, eq=False)
class ConeWitness:
    """Cones that cover all directions, and equally many disjoint conflicts in each."""

    splits: Array  # the row that splits each node, or -1 for a leaf, in depth-first order
    conflicts: Array  # by leaf, padded with -1; with n rows, n + j is the leaf's wall at depth j
    shared: Array  # conflicts of rows alone, which count in every leaf
    transform: Array  # to coordinates in which the rows are well conditioned

    def check(self, Z: Array) -> int:
        """The number of errors proved for every halfspace. Raises ValueError on a faulty proof."""
        Z, n = np.asarray(Z, dtype=np.float64), len(Z)
        everywhere = PackingWitness(self.shared, self.transform).check(Z)
        splits, conflicts = np.asarray(self.splits), np.asarray(self.conflicts)
        layout = splits.dtype.kind, splits.ndim, conflicts.dtype.kind, conflicts.ndim
        require(layout == ("i", 1, "i", 3), "The witness is malformed.")
        leaves, per_leaf, _ = conflicts.shape
        require(len(splits) == 2 * leaves - 1, "The tree's sizes do not agree.")
        require(leaves <= MAX_LEAVES and per_leaf <= n, "The tree is too large.")
        by_nonzero_row = np.isin(splits[splits != LEAF], np.flatnonzero(Z.any(axis=1)))
        require(by_nonzero_row.all(), "A node is split by a row that is zero or does not exist.")

        for leaf, (split_by, sides) in zip(conflicts, _paths(splits), strict=True):
            require(len(split_by) <= n, "The tree has more levels than there are rows.")
            walled = with_walls(Z, split_by, sides)
            require(((leaf >= UNUSED) & (leaf < len(walled))).all(), "A member does not exist.")
            rows = np.append(leaf[leaf < n], self.shared)
            require(np.bincount(rows[rows != UNUSED]).max(initial=0) <= 1, "A row is used twice.")
            proved = proved_conflicts(walled, leaf, np.asarray(self.transform))
            require(proved.all(), "A set of rows and walls is not proved to be a conflict.")
        return everywhere + per_leaf


def with_walls(Z: Array, split_by: Array, sides: Array) -> Array:
    """The rows, followed by the walls of one cone."""
    return np.vstack([Z, Z[split_by] * sides[:, None]])


def _paths(splits: Array) -> Iterator[Array]:
    """For each leaf, the rows that were split on the way to it, and the side taken at each."""
    path: list[tuple[int, int]] = []
    for place, row in enumerate(splits.tolist()):
        if row != LEAF:
            path.append((row, 1))
            continue
        yield np.array(path, dtype=np.int64).reshape(-1, 2).T
        while path and path[-1][1] < 0:
            path.pop()
        if not path:
            if place == len(splits) - 1:
                return
            break
        path[-1] = path[-1][0], -1
    raise ValueError("The splits do not form one whole tree.")
