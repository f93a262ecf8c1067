"""Exact search for few errors in any dimension: branch on which row of a conflict is wrong.

The rows are those of :mod:`~tlcore.search.rows`. A *conflict* is a set of rows that no vector
gets all right. A node of the search stands for the vectors that err on its *dropped* rows and are
right on its *kept* rows; other rows are *free*. Given a conflict without dropped rows, such a
vector errs on a first free member, so the children "keep the earlier members, drop this one" cover
the node. Conflicts that share no free row each add at least their lightest free member to the
errors. A node is closed when these errors reach the limit. A node without a conflict lowers the
limit to its dropped rows, so it is closed too, and the limit only falls.

Conflicts are suggested by a solver, or read from a log. All are proved before a bound is reported,
by :mod:`tlcore.numerics.conflicts`.
"""

from collections.abc import Callable, Iterator
from itertools import takewhile

import numpy as np

from tlcore.numerics.arithmetic import cancels, elimination_cost, integer_rows
from tlcore.numerics.budget import CALL, ENTRY, Budget, Unfinished
from tlcore.numerics.conflicts import have_one_sign
from tlcore.numerics.geometry import nearest_mixture, widest_separator
from tlcore.numerics.validation import Array, require, row_chunks
from tlcore.search.rows import TOLERANCE, Cell, Rows

CLEAR = 1e-6  # a conflict of full size with no smaller multiplier can wait to be proved in bulk
END = -1  # follows each entry of a log; an empty entry says that no conflict was found


def hit_conflicts(rows: Rows, budget: Budget, limit: int, log: list[int]) -> Iterator[Cell]:
    """Yield cells as ``ConeSearch.improvements`` does, and log the conflicts used."""
    waiting: list[list[int]] = []

    def suggest(usable: Array) -> list[int]:
        W = rows.W[usable]
        budget.charge(W.size, 7 * CALL + 2 * ENTRY * W.size * W.shape[1])
        mixture = nearest_mixture(W) if len(W) else np.zeros(0)
        order = np.argsort(-mixture, kind="stable")[: np.count_nonzero(mixture > 1e-13)]
        members = np.flatnonzero(usable)[order].tolist()
        if not members or np.abs(mixture @ W).max() > 1e-9:
            members = []
        elif len(members) > W.shape[1] and mixture[order[-1]] > CLEAR:
            waiting.append(members)
        elif not _are_conflicts(rows, [members], budget):
            members = []
        log.extend([*members, END])
        return members

    for errors, usable in _branch(rows.weights, budget, limit, suggest):
        if usable.any():
            v = widest_separator(rows.W[usable])
            if not (rows.W[usable] @ v > TOLERANCE * np.abs(v).max()).all():
                raise Unfinished  # the rows are neither clearly separable nor in conflict
        yield Cell(errors, rows.Z[usable])
    if not _are_conflicts(rows, waiting, budget):
        raise Unfinished


def replay_conflicts(rows: Rows, budget: Budget, limit: int, log: list[int]) -> int:
    """The errors that a log proves for every vector, at most ``limit``. No solver is called."""
    entries, listed = iter(log), []

    def read(usable: Array) -> list[int]:
        members = list(takewhile(lambda row: row != END, entries))
        allowed = (0 <= row < len(usable) and usable[row] for row in members)
        require(all(allowed), "A conflict names a row that it may not use.")
        listed.append(members)
        return members

    least = min((errors for errors, _ in _branch(rows.weights, budget, limit, read)), default=limit)
    if not _are_conflicts(rows, [members for members in listed if members], budget):
        raise ValueError("A listed set of rows is not proved to be a conflict.")
    return least


def _branch(
    weights: Array, budget: Budget, limit: int, find: Callable[[Array], list[int]]
) -> Iterator[tuple[int, Array]]:
    """Yield each lower limit, with the rows among which ``find`` gave no conflict."""
    n = len(weights)
    nodes: list[tuple[list[int], list[int], list[list[int]]]] = [([], [], [])]
    while nodes:
        dropped, kept, inherited = nodes.pop()
        budget.charge(0, CALL + ENTRY * n)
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


@np.errstate(all="ignore")
def _are_conflicts(rows: Rows, sets: list[list[int]], budget: Budget) -> bool:
    """Whether every set is proved to be a conflict: in floats if possible, or else in integers."""
    size = rows.W.shape[1] + 1  # so many rows are surely dependent
    full = np.array([members for members in sets if len(members) == size])
    doubtful = [members for members in sets if len(members) != size]
    for chunk in row_chunks(len(full), 4 * size * size):
        stacked = rows.W[full[chunk].ravel()]
        budget.charge(stacked.size, 10 * CALL + ENTRY * stacked.size * (size + 50))
        doubtful += full[chunk][~have_one_sign(stacked, TOLERANCE / 4, size)].tolist()
    for A in (rows.Z[members] for members in doubtful):
        budget.charge(len(A) * A.size, 20 * CALL + 2 * elimination_cost(*A.shape))
        if not cancels(integer_rows(A)):
            return False
    return True
