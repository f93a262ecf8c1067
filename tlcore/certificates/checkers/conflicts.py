"""A packing: m disjoint conflicts (:mod:`tlcore.numerics.conflicts`) force m errors."""

from dataclasses import dataclass

import numpy as np

from tlcore.numerics.conflicts import UNUSED, proved_conflicts
from tlcore.numerics.validation import Array


@dataclass(frozen=True, eq=False)
class PackingWitness:
    """Disjoint sets of rows, on each of which every halfspace errs.

    Attributes
    ----------
    conflicts : integer array of shape (m, k)
        The row numbers of each set, padded with -1.
    transform : array of shape (D, r)
        Coordinates in which the rows are well conditioned.
    """

    conflicts: Array
    transform: Array

    def check(self, Z: Array) -> int:
        """The number of errors proved for every halfspace. Raises ValueError on a faulty proof."""
        Z = np.asarray(Z, dtype=np.float64)
        conflicts, transform = np.asarray(self.conflicts), np.asarray(self.transform)
        if (conflicts.dtype.kind, conflicts.ndim, transform.dtype.kind) != ("i", 2, "f"):
            raise ValueError("The witness is malformed.")
        if transform.ndim != 2 or len(transform) != Z.shape[1]:
            raise ValueError("The witness is for another number of columns.")
        if transform.shape[1] > len(transform) or len(conflicts) > len(Z):
            raise ValueError("The witness is larger than these rows allow.")
        used = conflicts[conflicts != UNUSED]
        if ((used < 0) | (used >= len(Z))).any() or not np.isfinite(Z).all():
            raise ValueError("A conflict names a row that does not exist, or a row is not finite.")
        if np.bincount(used).max(initial=0) > 1:
            raise ValueError("A row is used twice.")
        if not proved_conflicts(Z, conflicts, transform).all():
            raise ValueError("A listed set of rows is not proved to be a conflict.")
        return len(conflicts)
