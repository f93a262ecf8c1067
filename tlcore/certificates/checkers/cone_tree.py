"""The witness of a tree of packings, and its checker.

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

from tlcore.certificates.checkers.conflicts import PackingWitness
from tlcore.numerics.conflicts import UNUSED, proved_conflicts
from tlcore.numerics.validation import Array

LEAF = -1
MAX_LEAVES = 2**20  # more than the prover can hold


@dataclass(frozen=True, eq=False)
class ConeWitness:
    """Cones that cover all directions, and equally many disjoint conflicts in each.

    Attributes
    ----------
    splits : integer array
        The row that splits each node, or -1 for a leaf, in depth-first order.
    conflicts : integer array of shape (leaves, m, k)
        The members of each leaf's conflicts, padded with -1. With n rows, the member ``n + j`` is
        the leaf's wall at depth j.
    shared : integer array of shape (s, k)
        Conflicts of rows alone, which count in every leaf.
    transform : array of shape (D, r)
        Coordinates in which the rows are well conditioned.

    Examples
    --------
    >>> import numpy as np
    >>> from tlcore.certificates.checkers.cone_tree import ConeWitness
    >>> Z = np.array([[1.0], [-1.0]])  # where v > 0 the second row is wrong, and else the first
    >>> conflicts, shared = np.array([[[1, 2]], [[0, 2]]]), np.zeros((0, 2), dtype=int)
    >>> ConeWitness(np.array([0, -1, -1]), conflicts, shared, np.eye(1)).check(Z)
    1
    """

    splits: Array
    conflicts: Array
    shared: Array
    transform: Array

    def check(self, Z: Array) -> int:
        """The number of errors proved for every halfspace. Raises ValueError on a faulty proof."""
        Z, n = np.asarray(Z, dtype=np.float64), len(Z)
        if np.size(self.transform) > Z.shape[1] ** 2:
            raise ValueError("The transform is too large for these columns.")
        everywhere = PackingWitness(self.shared, self.transform).check(Z)
        splits, conflicts = np.asarray(self.splits), np.asarray(self.conflicts)
        if [(part.dtype.kind, part.ndim) for part in (splits, conflicts)] != [("i", 1), ("i", 3)]:
            raise ValueError("The witness is malformed.")
        leaves, per_leaf, _ = conflicts.shape
        if len(splits) != 2 * leaves - 1 or leaves > MAX_LEAVES or per_leaf > n:
            raise ValueError("The tree's sizes do not agree, or are too large.")
        inner = splits[splits != LEAF]
        if ((inner < 0) | (inner >= n)).any() or not np.count_nonzero(Z, axis=1)[inner].all():
            raise ValueError("A node is split by a row that is zero or does not exist.")

        for leaf, (split_by, sides) in zip(conflicts, _paths(splits), strict=True):
            if len(split_by) > n:
                raise ValueError("The tree has more levels than there are rows.")
            if ((leaf < UNUSED) | (leaf >= n + len(split_by))).any():
                raise ValueError("A conflict names a row or wall that does not exist.")
            rows = np.append(leaf[leaf < n], self.shared)
            if np.bincount(rows[rows != UNUSED]).max(initial=0) > 1:
                raise ValueError("A row is used twice in one cone.")
            walled = with_walls(Z, split_by, sides)
            if not proved_conflicts(walled, leaf, np.asarray(self.transform)).all():
                raise ValueError("A listed set of rows and walls is not proved to be a conflict.")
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
