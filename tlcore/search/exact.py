"""Close the gap between the errors of a vector and a proved bound on those of every vector."""

from collections.abc import Iterator
from contextlib import suppress

import numpy as np
from numpy.random import Generator

from tlcore.numerics.arithmetic import rounded_rows
from tlcore.numerics.budget import CALL, INTEGER, Budget, Unfinished
from tlcore.numerics.geometry import count_errors, thin_cell, whitening
from tlcore.numerics.validation import Array
from tlcore.search.bisection import MAX_COLUMNS
from tlcore.search.cones import ConeSearch
from tlcore.search.hitting import hit_conflicts
from tlcore.search.local import affordable_rows, least_work, search_halfspace
from tlcore.search.rows import Cell, Rows, prepare

FIRST_TRY = 2.0  # work allowed for going straight to the optimum


def improvements(rows: Rows, budget: Budget, limit: int, log: list[int] | None) -> Iterator[Cell]:
    """Yield cells with ever fewer errors, all below ``limit``.

    If this ends without ``Unfinished``, no vector makes fewer errors than the last cell, or than
    ``limit`` if there was none. Given a ``log``, the search over conflicts goes first and fills it.
    It is left empty if the proof falls to the search over cones.
    """
    limit -= rows.forced
    if limit <= 0:
        return
    if len(rows.Z) == 0:
        yield Cell(rows.forced, rows.Z)
        return
    if log is not None:
        with suppress(Unfinished):  # on near-degenerate rows, which the cones can handle
            for cell in hit_conflicts(rows, budget, limit, log):
                limit = cell.errors
                yield Cell(rows.forced + limit, cell.right)
            return
        log.clear()
    for cell in ConeSearch(rows, budget).improvements(limit):
        yield Cell(rows.forced + cell.errors, cell.right)


class ExactSearch:
    """Closes the gap between a proved ``bound`` and the ``errors`` of a vector ``v``."""

    def __init__(self, Z: Array, v: Array, budget: Budget, rng: Generator) -> None:
        self.Z, self.v, self.budget, self.rng = Z, v, budget, rng
        self.errors = self._ceiling = count_errors(Z, v)
        # The last search to finish set out to prove `limit`, cost `work`, and used the `log`.
        self.bound, self.limit, self.work = 0, 0, 0.0
        self.log: list[int] = []

    def bounds(self, target: int, exact: Array | None = None) -> Iterator[int]:
        """Yield the bound as it or ``v`` improves, up to ``target`` or the optimum.

        If ``Z`` was rounded, the bound is proved for ``exact``: rows of it in Python integers.
        """
        self._ceiling = min(self._ceiling, target)
        if self._ceiling <= 0:
            return
        part = Budget(parent=self.budget)
        given = self.Z if exact is None else exact
        try:
            rows = prepare(given, np.ones(len(given), dtype=np.int64), part)
        except Unfinished:
            return
        self.bound = self.limit = rows.forced
        self.work = setup = part.work
        if not self._attempt(rows, self._ceiling, min(FIRST_TRY, self.budget.remaining / 4), setup):
            self.polish(0.2)
        yield self.bound
        # A search that is cut short proves nothing, so climb in rungs of a few times the work.
        step = 1
        while self.bound < self._ceiling and self.work - setup < self.budget.remaining:
            previous, errors = self.work, self.errors
            finished = self._attempt(rows, min(self.bound + step, self._ceiling), np.inf, setup)
            if finished or self.errors < errors:
                yield self.bound
            if not finished:
                return
            growth = self.work / previous
            step = 2 * step if growth < 2 else step if growth < 5 else max(step // 2, 1)

    def polish(self, share: float) -> None:
        """Spend up to this share of the remaining budget on local search."""
        if self.errors > self.bound and share * self.budget.remaining > least_work(*self.Z.shape):
            part = Budget(max_work=min(5, share * self.budget.remaining), parent=self.budget)
            self._offer(search_halfspace(self.Z, self.rng, part, start=self.v))

    def _attempt(self, rows: Rows, limit: int, allowance: float, setup: float) -> bool:
        """Try to prove ``limit`` errors, or else the optimum."""
        part = Budget(max_work=allowance, parent=self.budget)
        cells: list[Cell] = []
        D = rows.W.shape[1]
        few_errors = D > MAX_COLUMNS or limit - rows.forced <= 2 ** (D - 3)
        log: list[int] = []
        finished = False
        with suppress(Unfinished):
            for cell in improvements(rows, part, limit, log if few_errors else None):
                cells, self._ceiling = [cell, *cells[:7]], cell.errors
            finished = True
            self.bound = max(rows.forced, cells[0].errors if cells else limit)
            self.limit, self.work, self.log = limit, setup + part.work, log
        for cell in cells:  # the best may be too thin to hold a floating-point vector
            if cell.errors < self.errors:
                self._offer(self._inside(cell.right))
        return finished

    @np.errstate(over="ignore", invalid="ignore")  # a useless vector is only turned down
    def _inside(self, right: Array) -> Array:
        """A vector with a wide margin on these rows, and a tie on no other nonzero row."""
        D = self.Z.shape[1]
        jitter = self.rng.uniform(-0.5, 0.5, D) / np.sqrt(D)
        if len(right) == 0:
            return whitening(self.Z) @ jitter
        self.budget.spend(100 * CALL + INTEGER * self.Z.size)
        transform, centre = thin_cell(rounded_rows(right) if right.dtype == object else right)
        return transform @ (centre + jitter)

    def _offer(self, v: Array) -> None:
        if (errors := count_errors(self.Z, v)) < self.errors:
            self.v, self.errors, self._ceiling = v, errors, min(self._ceiling, errors)


def fewest_errors(
    Z: Array, budget: Budget, rng: Generator, exact: Array | None = None
) -> ExactSearch:
    """Search until the optimum is proved or the budget ends. ``exact`` is as for ``bounds``."""
    # Find a good halfspace quickly. In few dimensions the exact search soon does better.
    rows = affordable_rows(Z, budget, rng)
    glance = min(CALL * 4 ** min(Z.shape[1], 9), budget.remaining / 2)
    v = search_halfspace(rows, rng, Budget(max_work=glance, parent=budget))
    # Branch and bound, until the proved bound meets the errors of the best halfspace seen.
    search = ExactSearch(Z, v, budget, rng)
    for _ in search.bounds(len(Z), exact):
        pass
    # If the budget ended that early, spend some of the rest on a better halfspace.
    search.polish(0.5)
    return search
