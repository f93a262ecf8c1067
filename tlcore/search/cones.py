"""Exact search in few dimensions: branch and bound over cones of directions.

The rows are those of :mod:`~tlcore.search.rows`, and only generic vectors matter.

1. *Cover.* The vectors ``e_1, ..., e_D, -(e_1 + ... + e_D)``, D at a time, span cones that cover
   all directions. A cone is cut at the middle of an edge, and its two halves cover it.
2. *Rounding.* The exact vertices are defined by the cuts. Their entries lie in [-1, 1], and each
   cut adds at most 2^-53 to the error of a stored entry. At depth 400 or less, a computed score is
   therefore within 2^-33 of the exact row's score at the exact vertex.
3. *Pruning.* A row that scores below -2^-32 at every vertex is wrong on the whole cone. One that
   scores above 2^-32 at every vertex is right, and is forgotten. The rest are *undecided*. A cone
   is closed when its wrong rows reach the limit.
4. *Degeneracy.* Where many hyperplanes meet, cuts stop deciding rows. A cone then has the same
   wrong and undecided rows as its ancestor before those cuts, and that whole ancestor is closed.
   This same search, run on the undecided rows alone, bounds their errors over all directions. If
   that is not enough, their cells inside the exact ancestor are enumerated in integers. Once the
   search has cost as much as enumerating all cells of all rows, that is done instead.

The limit only falls, and no cone is closed below it, so every vector makes at least the final limit
of errors. That holds whatever lowered the limit, and however the cuts were chosen. The limit is
never lowered below the errors of the best direction, so the search also finds the optimum.
"""

from collections.abc import Iterator

import numpy as np

from tlcore.numerics.arithmetic import integer_rows
from tlcore.numerics.budget import CALL, ENTRY, INTEGER, Budget, Unfinished
from tlcore.numerics.validation import Array
from tlcore.search.arrangement import best_cell, enumeration_cost
from tlcore.search.bisection import DEPTH, MAX_COLUMNS, SLOW, bisect, exact_vertices, first_cone
from tlcore.search.rows import TOLERANCE, Cell, Rows, prepare


class ConeSearch:
    """The search on one set of rows, which must not be empty. Forced errors are left out."""

    def __init__(self, rows: Rows, budget: Budget) -> None:
        self.rows, self.budget = rows, budget
        self._relaxed: dict[bytes, tuple[int, Cell]] = {}

    def improvements(self, limit: int) -> Iterator[Cell]:
        """Yield ever better cells below ``limit``. Unless cut short, this misses no better one."""
        Z, weights, W, T, _ = self.rows
        n, D = W.shape
        if D > MAX_COLUMNS:
            raise Unfinished
        corners = np.vstack([np.eye(D), -np.ones(D)])
        enough = self.budget.work + 1000 * CALL + enumeration_cost(n, D)
        for omitted in np.argsort(weights @ (W @ corners.T > 0), kind="stable"):
            for cell in self._search(np.delete(corners, omitted, axis=0), limit, enough):
                limit = cell.errors
                yield cell
            if self.budget.work > enough:  # cones may have been left open
                right = best_cell(integer_rows(Z) @ T, weights, self.budget)
                if (errors := int(weights[~right].sum())) < limit:
                    yield Cell(errors, Z[right])
                return

    def _search(self, root: Array, limit: int, enough: float) -> Iterator[Cell]:
        """Search the cone spanned by the rows of ``root``, until the work passes ``enough``."""
        Z, weights, W = self.rows[:3]
        self.budget.charge(W.size, 5 * CALL + 10 * ENTRY * W.size)
        entries, stack = first_cone(W, weights, root)
        top = 0
        while top >= 0 and self.budget.work <= enough:
            start, size, *_ = stack.cones[top].tolist()
            if start + 2 * size > len(entries):
                entries = np.r_[entries, np.empty(start + 3 * size + 4096, dtype=np.int64)]
            stuck, top, errors, operations = bisect(W, weights, entries, stack, top, limit)
            if errors < limit:
                limit = errors
                yield Cell(limit, Z[W @ stack.best > TOLERANCE])
            self.budget.charge(operations, CALL)
            if not stuck:
                continue
            start, size, wrong, depth, stalled, *_ = stack.cones[top].tolist()
            undecided = entries[start : start + size] >> 32
            cell = self._relax(undecided, stack.vertices[top], limit - wrong)
            if cell is None:
                affordable = 10 * CALL * 2.0 ** (stalled / len(root))
                if stuck == SLOW and enumeration_cost(size + len(root), len(root)) > affordable:
                    continue
                cell = self._enumerate(undecided, exact_vertices(root, stack, depth - stalled))
            if wrong + cell.errors < limit:
                limit = wrong + cell.errors
                right = W @ stack.vertices[top, 0] > 0
                right[undecided] = False
                yield Cell(limit, np.vstack([Z[right], cell.right]))
            top -= 1
            while top >= 0 and stack.cones[top, DEPTH] > depth - stalled:  # inside the ancestor
                top -= 1

    def _relax(self, undecided: Array, vertices: Array, gap: int) -> Cell | None:
        """The best cell of these rows anywhere, if it has ``gap`` errors or is within reach."""
        Z, weights, W = self.rows[:3]
        if len(undecided) == 0:
            return Cell(0, Z[:0])
        D, key = len(vertices), undecided.tobytes()
        if key not in self._relaxed:
            self.budget.charge(len(undecided) * D, 5 * CALL)
            rank, cell = np.linalg.matrix_rank(W[undecided], tol=1e-8), Cell(0, Z[undecided])
            if rank < min(len(undecided), D) and len(undecided) < len(W):
                inner = prepare(Z[undecided], weights[undecided], self.budget)
                *_, cell = ConeSearch(inner, self.budget).improvements(int(inner.weights.sum()) + 1)
                rank = rank if rank == inner.W.shape[1] else D  # else the flat is not exact
            elif rank < len(undecided):
                rank = D
            self._relaxed[key] = int(rank), cell
        rank, cell = self._relaxed[key]
        if cell.errors >= gap:
            return cell
        if rank == D:
            return None
        # Every cell of these rows touches their common flat, so try a point of it.
        self.budget.charge(W.size, 10 * CALL)
        flat = np.linalg.svd(np.linalg.qr(W[undecided] @ vertices.T, mode="r"))[2][rank:]
        scores = W @ (flat.sum(axis=1) @ flat @ vertices) * np.sign(W @ vertices[0])
        return cell if (np.delete(scores, undecided) > TOLERANCE).all() else None

    def _enumerate(self, undecided: Array, vertices: Array) -> Cell:
        """The best cell of these rows inside the cone of these exact vertices."""
        D = len(vertices)
        Z, weights = self.rows.Z[undecided], self.rows.weights[undecided]
        self.budget.charge(Z.size, 10 * CALL + 5 * INTEGER * Z.size * D)
        # With the vertices as basis the cone is the positive orthant; heavy rows keep v inside it.
        walled = np.vstack([integer_rows(Z) @ (self.rows.T @ vertices.T), np.eye(D, dtype=object)])
        heavy = np.r_[weights, np.full(D, weights.sum() + 1)]
        right = best_cell(walled, heavy, self.budget)[:-D]
        return Cell(int(weights[~right].sum()), Z[right])
