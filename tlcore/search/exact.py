"""Close the gap between the errors of a vector and a proved bound on those of every vector."""

from collections.abc import Iterator
from contextlib import suppress
from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from tlcore.numerics.budget import Budget
from tlcore.numerics.geometry import (
    count_errors,
    nearest_mixture,
    unit_rows,
    whitening,
    widest_separator,
)
from tlcore.numerics.validation import Array
from tlcore.search.bisection import MAX_COLUMNS
from tlcore.search.cones import ConeSearch
from tlcore.search.hitting import hit_conflicts
from tlcore.search.local import search_halfspace
from tlcore.search.rows import Cell, Meter, Rows, Unfinished, prepare

FIRST_TRY = 2.0  # work allowed for going straight to the optimum


def improvements(rows: Rows, meter: Meter, limit: int, log: list[int] | None) -> Iterator[Cell]:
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
            for cell in hit_conflicts(rows, meter, limit, log):
                limit = cell.errors
                yield Cell(rows.forced + limit, cell.right)
            return
        log.clear()
    for cell in ConeSearch(rows, meter).improvements(limit):
        yield Cell(rows.forced + cell.errors, cell.right)


class Proof(NamedTuple):
    """What a finished search set out to prove, what it cost, and the conflicts that it used."""

    limit: int
    work: float
    log: list[int]


class ExactSearch:
    """Closes the gap between a proved ``bound`` and the ``errors`` of a vector ``v``."""

    def __init__(self, Z: Array, v: Array, budget: Budget, rng: Generator) -> None:
        self.Z, self.v, self.budget, self.rng = Z, v, budget, rng
        self.errors = self._ceiling = count_errors(Z, v)
        self.bound, self.proof, self.operations = 0, Proof(0, 0.0, []), Z.size

    def bounds(self, target: int) -> Iterator[int]:
        """Yield the bound as it or ``v`` improves, up to ``target`` or the optimum."""
        self._ceiling = min(self._ceiling, target)
        if self._ceiling <= 0:
            return
        meter = Meter(Budget(parent=self.budget))
        try:
            rows = prepare(self.Z, np.ones(len(self.Z), dtype=np.int64), meter)
        except Unfinished:
            return
        self.operations += meter.operations
        setup = meter.budget.work
        self.bound, self.proof = rows.forced, Proof(rows.forced, setup, [])
        if not self._attempt(rows, self._ceiling, min(FIRST_TRY, self.budget.remaining / 4), setup):
            self.polish(0.2)
        yield self.bound
        # A search that is cut short proves nothing, so climb in rungs of a few times the work.
        step = 1
        while self.bound < self._ceiling and self.proof.work - setup < self.budget.remaining:
            previous, errors = self.proof.work, self.errors
            finished = self._attempt(rows, min(self.bound + step, self._ceiling), np.inf, setup)
            if finished or self.errors < errors:
                yield self.bound
            if not finished:
                return
            growth = self.proof.work / previous
            step = 2 * step if growth < 2 else step if growth < 5 else max(step // 2, 1)

    def polish(self, share: float) -> None:
        """Spend up to this share of the remaining budget on local search."""
        if self.errors > self.bound and share * self.budget.remaining > 5e-8 * self.Z.size:
            part = Budget(max_work=min(5, share * self.budget.remaining), parent=self.budget)
            self._offer(search_halfspace(self.Z, self.rng, part, start=self.v))

    def _attempt(self, rows: Rows, limit: int, allowance: float, setup: float) -> bool:
        """Try to prove ``limit`` errors, or else the optimum."""
        meter = Meter(Budget(max_work=allowance, parent=self.budget))
        cells: list[Cell] = []
        D = rows.W.shape[1]
        few_errors = D > MAX_COLUMNS or limit - rows.forced <= 2 ** (D - 3)
        log: list[int] = []
        finished = False
        with suppress(Unfinished):
            for cell in improvements(rows, meter, limit, log if few_errors else None):
                cells, self._ceiling = [cell, *cells[:7]], cell.errors
            finished = True
            self.bound = max(rows.forced, cells[0].errors if cells else limit)
            self.proof = Proof(limit, setup + meter.budget.work, log)
        self.operations += meter.operations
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
        walls = right
        for _ in range(6):  # a thin cell is wide in the coordinates of the rows that bound it
            self.budget.spend(1e-3 + 1e-7 * self.Z.size)
            transform = whitening(walls)
            W = np.nan_to_num(unit_rows(right, transform))
            centre = widest_separator(W)  # its margins are at least 1, if all went well
            if (W @ centre > 0.9).all() or not (mixture := nearest_mixture(W)).any():
                break
            walls = right[(mixture > 0) | (W @ centre == (W @ centre).min())]
        return transform @ (centre + jitter)

    def _offer(self, v: Array) -> None:
        if (errors := count_errors(self.Z, v)) < self.errors:
            self.v, self.errors, self._ceiling = v, errors, min(self._ceiling, errors)
