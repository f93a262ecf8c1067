"""Lower bounds by packing disjoint conflicts: sets of rows on which every halfspace errs.

Packing infeasible subsystems is the classical bound for this problem. The search here alternates
two moves. *Find* takes new conflicts from the free rows until a halfspace separates them.
*Cheapen* exchanges members of existing conflicts for free rows, guided by a price on each row that
rises while the row is held and falls while it is free. Scarce rows are thereby released, and the
next find can use them.

The search is a heuristic, and nothing rests on it: ``checkers/cone_tree.py`` holds the
soundness argument and the checker. For rows in general position a conflict has D + 1 members, so
the bound cannot exceed ``n / (D + 1)``. A sweep of exchanges costs ``O(D^3)`` for each conflict.
"""

from collections.abc import Iterator
from concurrent.futures import Executor, ThreadPoolExecutor
from dataclasses import dataclass
from math import ceil
from time import monotonic
from typing import Any

import numpy as np
from numpy.random import Generator
from threadpoolctl import threadpool_limits

from tlcore.certificates.checkers.cone_tree import PackingWitness
from tlcore.certificates.provers import costs
from tlcore.certificates.provers.exchange import cheapen, find
from tlcore.numerics.arithmetic import PRIME, accurate_product, echelon
from tlcore.numerics.budget import Budget
from tlcore.numerics.conflicts import UNUSED, proved_conflicts
from tlcore.numerics.geometry import count_errors, unit_rows, whitening
from tlcore.numerics.validation import Array, row_chunks

BLOCK_ROWS = 2**15  # rows that one thread works on
LEAST_ROWS = 5000  # whitened however small the budget
OFFERS = 128  # free rows compared for one exchange
PRICE_STEP = 0.3
HELD_SHARE = 0.85  # a row's price rises if it is held for more than this share of the sweeps
LEAST_SWEEPS = 100  # before the search may be called stalled
LEAST_GAIN = 0.002  # it has stalled when doubling the work raises the bound by a smaller share


def prove(
    Z: Array, v: Array, budget: Budget, target: int, rng: Generator, n_jobs: int, **_: Any
) -> Iterator[PackingWitness]:
    """Yield ever larger packings, until they stall, reach ``target`` or use up ``budget``."""
    yield from Packer(Z, v, budget, rng).witnesses(target, budget, rng, n_jobs, LEAST_GAIN)


class Packer:
    """Chooses and whitens the ``rows`` to pack, once the plainest conflicts are ``settled``."""

    def __init__(self, Z: Array, v: Array, budget: Budget, rng: Generator) -> None:
        row_cost = costs.whitening_row(Z.shape[1])
        affordable = LEAST_ROWS + budget.remaining / 6 / row_cost
        rows = rng.permutation(len(Z))[: int(min(len(Z), affordable))]
        budget.spend(row_cost * len(rows))
        rows, points, self.transform, errors = _prepare(Z, v, rows)
        plain = _plain_conflicts(points, rng)
        plain = plain[proved_conflicts(Z, np.append(rows, UNUSED)[plain], self.transform)]
        self.Z, self.settled = Z, np.append(rows, UNUSED)[plain]
        # Rows far inside the halfspace are interchangeable, so a modest number of them will do.
        enough = BLOCK_ROWS + 4 * errors * points.shape[1]
        rest = np.setdiff1d(np.arange(len(rows)), plain)[:enough]
        self.rows, self.errors = rows[rest], errors - len(plain)
        prices = np.minimum(1, self.errors / np.arange(1, len(rest) + 1))
        self.packing = Packing(points[rest], np.ascontiguousarray(Z[self.rows]), prices, plain[:0])
        self.sweep_cost = costs.full_sweep(len(rest), points.shape[1], self.errors)

    def witnesses(
        self, target: int, budget: Budget, rng: Generator, n_jobs: int, least_gain: float
    ) -> Iterator[PackingWitness]:
        """Improve the packing in stages, each as long as all those before it."""
        packing, settled = self.packing, self.settled
        self.goal = min(target - len(settled), self.errors, len(self.rows))
        best, work, reserve = -1, 0.0, 0.0
        stage_end = min(self.sweep_cost, budget.remaining / 10)
        with threadpool_limits(1), ThreadPoolExecutor(n_jobs) as threads:
            while True:
                while len(packing.conflicts) < self.goal:
                    if (left := min(stage_end - work, budget.remaining - reserve)) <= 0:
                        break
                    work += self._improve(left, budget, reserve, rng, threads)
                started = monotonic()
                found = np.append(self.rows, UNUSED)[packing.conflicts]
                proved = proved_conflicts(self.Z, found, self.transform)
                packing.conflicts, gain = packing.conflicts[proved], int(proved.sum()) - best
                if gain > 0:
                    best += gain
                    yield PackingWitness(np.vstack([settled, found[proved]]), self.transform)
                if budget.max_work is None and gain > 0:  # the caller's check is timed too
                    reserve = (monotonic() - started) * (1.2 + 2 * gain / (best + 1))
                mature = work > LEAST_SWEEPS * self.sweep_cost
                stalled = mature and gain < least_gain * (best + len(settled))
                if stalled or best >= self.goal or budget.remaining <= 1.5 * reserve:
                    return
                stage_end = 2 * work + 0.01  # so all checks together cost a small share of the work

    def _improve(
        self, left: float, budget: Budget, reserve: float, rng: Generator, threads: Executor
    ) -> float:
        """Deal conflicts and free rows into blocks, improve each, and return the work done."""
        whole, (n, width) = self.packing, self.packing.points.shape
        count = 2 * ceil(n / BLOCK_ROWS / 2) if self.errors >= 8 * width else 1
        homes = rng.permutation(len(whole.conflicts)) % count
        block_of = rng.integers(count, size=n + 1, dtype=np.int16)  # padding lands in the last
        block_of[whole.conflicts] = homes[:, None]
        extra = ceil((self.goal - len(whole.conflicts)) / count)
        allowance = min(left, 8 * self.sweep_cost) / count

        def improve_block(index: int, rng: Generator) -> tuple[Array, float]:
            conflicts = whole.conflicts[homes == index]
            if budget.remaining <= reserve:
                return conflicts, 0.0
            rows = np.flatnonzero(block_of[:n] == index)
            local = np.where(conflicts == UNUSED, UNUSED, np.searchsorted(rows, conflicts))
            block = Packing(whole.points[rows], whole.Z[rows], whole.prices[rows], local)
            work, enough = 0.0, len(conflicts) + extra
            while work < allowance and len(block.conflicts) < enough and budget.remaining > reserve:
                work += block.sweep(enough, allowance - work, rng)
            whole.prices[rows] = block.prices
            return np.append(rows, UNUSED)[block.conflicts], work

        found, work = zip(*threads.map(improve_block, range(count), rng.spawn(count)))
        whole.conflicts = rng.permutation(np.vstack(found))
        budget.spend(sum(work))
        return sum(work)


@np.errstate(all="ignore")
def _prepare(Z: Array, v: Array, rows: Array) -> tuple[Array, Array, Array, int]:
    """Whiten and lift ``Z[rows]``, and sort them by their margin under ``v``."""
    Z = np.ascontiguousarray(Z[rows])
    # Keep columns that span the others exactly. A few rows usually show that all are needed.
    columns = echelon(Z, np.arange(min(len(Z), 4 * Z.shape[1])), PRIME)[1]
    if len(columns) < Z.shape[1]:
        columns = echelon(Z, np.arange(len(Z)), PRIME)[1] if Z.any() else np.arange(1)
    transform = np.zeros((Z.shape[1], len(columns)))
    transform[columns] = whitening(Z[:, columns])
    W = np.vstack([accurate_product(Z[chunk], transform)[0] for chunk in row_chunks(*Z.shape)])
    W[~np.isfinite(W)] = 0
    # A column that is collinear only up to rounding is a real direction, and is magnified here.
    spread = np.abs(unit_rows(W, np.eye(len(columns)))).mean(axis=0).clip(1e-100)
    W /= spread
    lengths = np.linalg.norm(W, axis=1).clip(1e-150)
    margins = Z @ v / lengths
    order = np.argsort(margins, kind="stable")
    points = np.ones((len(W), len(columns) + 1))
    points[:, :-1] = (W / lengths[:, None])[order]
    return rows[order], points, transform / spread, count_errors(Z, v)


def _plain_conflicts(points: Array, rng: Generator) -> Array:
    """Zero rows and pairs of opposite rows. Taking these first never costs anything."""
    keys = np.einsum("ij,j->i", points[:, :-1], rng.standard_normal(points.shape[1] - 1))
    order = np.argsort(keys, kind="stable")
    ranked = keys[order]
    negative = np.flatnonzero(ranked < 0)
    # The j-th copy of a negative key is matched with the j-th copy of its opposite.
    copy = negative - np.searchsorted(ranked, ranked[negative])
    partner = np.searchsorted(ranked, -ranked[negative]) + copy
    matched = np.append(ranked, 0)[partner.clip(max=len(keys))] == -ranked[negative]
    first = np.concatenate([order[negative[matched]], order[ranked == 0]])
    conflicts = np.full((len(first), points.shape[1]), UNUSED)
    conflicts[:, 0] = first
    conflicts[: np.count_nonzero(matched), 1] = order[partner[matched]]
    return conflicts


@dataclass
class Packing:
    """Disjoint conflicts among rows that are sorted by margin. The last points may be walls."""

    points: Array
    Z: Array
    prices: Array
    conflicts: Array
    walls: int = 0

    def held(self) -> Array:
        """For each point, whether it is a row that some conflict uses."""
        held = np.bincount(self.conflicts.ravel() + 1, minlength=len(self.points) + 1)[1:] > 0
        held[len(held) - self.walls :] = False
        return held

    def free(self) -> Array:
        """The points that a new conflict may use: rows that are not held, and then the walls."""
        return np.flatnonzero(~self.held())

    def sweep(self, goal: int, allowance: float, rng: Generator) -> float:
        """Cheapen conflicts, find new ones, and move the prices. Returns the work done."""
        n, width = self.points.shape
        is_row = (self.conflicts != UNUSED) & (self.conflicts < n - self.walls)
        active = np.flatnonzero(is_row.sum(axis=1) > 1)  # the newest, which gain most, come first
        share = min(1, allowance / costs.sweep(n, width, len(active)))
        active = active[: ceil(share * len(active))]
        if len(active) and len(self.free()):
            chosen, offers = self.conflicts[active], self._offers(is_row[active].sum(), rng)
            cheapen(self.points, self.Z, self.walls, self.prices, offers, chosen)
            self.conflicts[active] = chosen
        work, free = costs.sweep(n, width, len(active)), rng.permutation(self.free())
        new = np.full((goal - len(self.conflicts), width), UNUSED)
        patience = ceil(max(allowance - work, work / 4) / costs.look(width))
        found, looked = find(self.points, self.Z, self.walls, free, new, patience)
        self.conflicts = np.vstack([new[:found], self.conflicts])
        self.prices = np.maximum(self.prices + share * PRICE_STEP * (self.held() - HELD_SHARE), 0)
        return work + looked * costs.look(width)

    def _offers(self, members: int, rng: Generator) -> Array:
        """Lines of the walls and free rows: those of least margin, and ever fewer of the others."""
        free, walls = np.split(free := self.free(), [len(free) - self.walls])
        reach = (OFFERS + members / 10) / np.arange(1, len(free) + 1)
        rows = rng.permutation(free[rng.random(len(free)) < reach**2])
        count = min(len(rows), OFFERS, 4 * self.points.shape[1] if self.walls else OFFERS)
        lines = len(rows) // count if count else 1
        offers = np.empty((lines, self.walls + count), dtype=np.int64)
        offers[:, : self.walls] = rng.permuted(np.tile(walls, (lines, 1)), axis=1)
        offers[:, self.walls :] = rows[: lines * count].reshape(lines, count)
        return offers
