"""Exact search for few errors in any dimension: branch on which row of a conflict is wrong.

Why the bound holds
-------------------
The rows are those of :mod:`~tlcore.search.rows`. A *conflict* is a set of rows that no vector
gets all right. A node of the search stands for the vectors that err on its *dropped* rows and are
right on its *kept* rows; other rows are *free*. Given a conflict without dropped rows, such a
vector errs on a first free member, so the children "keep the earlier members, drop this one" cover
the node. Conflicts that share no free row each add at least their lightest free member to the
errors. A node is closed when these errors reach the limit. A node without a conflict lowers the
limit to its dropped rows, so it is closed too, and the limit only falls.

Conflicts are suggested by a solver, or read from a log, and each is proved:

- *In floats.* Let A be the exact members, and c any positive multipliers. A unit
  vector v that is right on them all has ``min(c) |A v| <= c A v <= |c A|``. So it is enough that
  the least singular value of A exceeds ``|c A| / min(c)``. A Cholesky factorisation shows this,
  with room for all rounding.
- *Otherwise in integers,* by a combination of the members that is zero and has one sign.
"""

from collections.abc import Callable, Iterator
from itertools import takewhile

import numpy as np
from scipy.linalg.lapack import dgesv, dpotrf

from tlcore.numerics.geometry import nearest_mixture, widest_separator
from tlcore.numerics.validation import Array
from tlcore.search.arrangement import cancels, integer_rows
from tlcore.search.rows import TOLERANCE, Cell, Meter, Rows, Unfinished

END = -1  # follows each entry of a log; an empty entry says that no conflict was found


def hit_conflicts(rows: Rows, meter: Meter, limit: int, log: list[int]) -> Iterator[Cell]:
    """Yield cells with the promise of ``ConeSearch.improvements``, and log the conflicts used.

    Gives up, with :class:`Unfinished`, on rows that are neither clearly separable nor in conflict.
    """

    def suggest(usable: Array) -> list[int]:
        W = rows.W[usable]
        meter.charge(W.size, 6e-5 + 2e-9 * W.size * W.shape[1])
        mixture = nearest_mixture(W) if len(W) else np.zeros(0)
        order = np.argsort(-mixture, kind="stable")[: np.count_nonzero(mixture > 1e-13)]
        members = np.flatnonzero(usable)[order].tolist()
        if not (
            members and np.abs(mixture @ W).max() < 1e-9 and _is_conflict(rows, members, meter)
        ):
            members = []
        log.extend([*members, END])
        return members

    for errors, usable in _branch(rows.weights, meter, limit, suggest):
        if usable.any():
            v = widest_separator(rows.W[usable])
            if not (rows.W[usable] @ v > TOLERANCE * np.abs(v).max()).all():
                raise Unfinished
        yield Cell(errors, rows.Z[usable])


def replay_conflicts(rows: Rows, meter: Meter, limit: int, log: list[int]) -> int:
    """The errors that a log proves for every vector, at most ``limit``. No solver is called."""
    entries = iter(log)

    def read(usable: Array) -> list[int]:
        members = list(takewhile(lambda row: row != END, entries))
        if not all(0 <= row < len(usable) and usable[row] for row in members):
            raise ValueError("A conflict names a row that it may not use.")
        if members and not _is_conflict(rows, members, meter):
            raise ValueError("A listed set of rows is not proved to be a conflict.")
        return members

    return min((errors for errors, _ in _branch(rows.weights, meter, limit, read)), default=limit)


def _branch(
    weights: Array, meter: Meter, limit: int, find: Callable[[Array], list[int]]
) -> Iterator[tuple[int, Array]]:
    """Yield each lower limit, with the rows among which ``find`` gave no conflict."""
    n = len(weights)
    nodes: list[tuple[list[int], list[int], list[list[int]]]] = [([], [], [])]
    while nodes:
        dropped, kept, inherited = nodes.pop()
        meter.charge(0, 1e-5 + 1e-9 * n)
        usable, free = np.ones(n, dtype=bool), np.ones(n, dtype=bool)
        usable[dropped] = free[kept] = False
        conflicts: list[list[int]] = []  # their free members only
        bound = int(weights[dropped].sum())
        while bound < limit:
            found = inherited[len(conflicts)] if len(conflicts) < len(inherited) else find(usable)
            if not found:
                break
            members = [row for row in found if free[row]]
            bound += int(weights[members].min()) if members else limit
            usable[members] = False
            conflicts.append(members)
        if bound >= limit:
            continue
        if not conflicts:
            limit = bound
            yield limit, usable
            continue
        # The other conflicts share no free row with this one, so they hold in every child.
        members, *others = sorted(conflicts, key=len)
        for place in reversed(range(len(members))):
            nodes.append(([*dropped, members[place]], kept + members[:place], others))


def _is_conflict(rows: Rows, members: list[int], meter: Meter) -> bool:
    A = rows.W[members]
    size, D = A.shape
    meter.charge(A.size, 3e-5)
    if size == D + 1:
        c = dgesv(np.vstack([A.T, np.ones(size)]), np.eye(size)[-1])[2]
        if c.min() > 1e-12 and c.max() <= 1:
            # The stored A is within size 2^-34 of the exact one, and no row is longer than 1.
            needed = (np.linalg.norm(c @ A) + TOLERANCE * c.sum()) / c.min() + size * TOLERANCE
            if dpotrf(A.T @ A - (2 * needed**2 + 2e-14 * size**2) * np.eye(D))[1] == 0:
                return True
    meter.charge(size * A.size, 2e-4 + 1e-7 * size * A.size * (1 + size / 8) ** 2)
    return cancels(integer_rows(rows.Z[members]))
