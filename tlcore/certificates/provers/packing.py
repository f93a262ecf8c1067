"""Lower bounds by packing disjoint conflicts: sets of rows on which every halfspace errs.

Packing infeasible subsystems is the classical bound for this problem. The search here alternates
two moves. *Find* takes new conflicts from the free rows until a halfspace separates them.
*Cheapen* exchanges members of existing conflicts for free rows, guided by a price on each row that
rises while the row is held and falls while it is free. Scarce rows are thereby released, and the
next find can use them.

The search is a heuristic, and nothing rests on it: ``checkers/conflicts.py`` holds the
soundness argument and the checker. For rows in general position a conflict has D + 1 members, so
the bound cannot exceed ``n / (D + 1)``.
"""

from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from math import ceil
from time import monotonic

import numpy as np
from numpy.random import Generator
from threadpoolctl import threadpool_limits

from tlcore.certificates.checkers.conflicts import UNUSED, PackingWitness, proved_conflicts
from tlcore.certificates.provers.exchange import cheapen, find
from tlcore.numerics.arithmetic import PRIME, accurate_product, echelon
from tlcore.numerics.budget import Budget
from tlcore.numerics.geometry import count_errors, unit_rows, whitening
from tlcore.numerics.validation import Array, row_chunks

BLOCK_ROWS = 2**15  # rows that one thread works on
OFFERS = 128  # free rows compared for one exchange
PRICE_STEP = 0.3
HELD_SHARE = 0.85  # a row's price rises if it is held for more than this share of the sweeps
LEAST_SWEEPS = 100  # before the search may be called stalled
LEAST_GAIN = 0.002  # it has stalled when doubling the work raises the bound by a smaller share


def prove(
    Z: Array,
    v: Array,
    budget: Budget,
    *,
    intercept: bool,
    target: int,
    rng: Generator,
    n_jobs: int,
) -> Iterator[PackingWitness]:
    """Yield ever larger packings, until they stall, reach ``target`` or use up ``budget``.

    The rows that ``v`` gets wrong, or nearly wrong, start with the highest prices. Whitening costs
    ``O(n D^2)``, and one sweep of exchanges ``O(D^3)`` for each conflict.
    """
    row_cost = 1e-9 * Z.shape[1] * (50 + Z.shape[1] / 2)
    rows = rng.permutation(len(Z))[: int(min(len(Z), 5000 + budget.remaining / 6 / row_cost))]
    budget.spend(row_cost * len(rows))
    rows, points, transform, errors = _prepare(Z, v, rows)
    plain = _plain_conflicts(points, rng)
    plain = plain[proved_conflicts(Z, np.append(rows, UNUSED)[plain], transform)]
    settled = np.append(rows, UNUSED)[plain]
    # Rows far inside the halfspace are interchangeable, so a modest number of them will do.
    rest = np.setdiff1d(np.arange(len(rows)), plain)[: BLOCK_ROWS + 4 * errors * points.shape[1]]
    rows, errors = rows[rest], errors - len(settled)
    prices = np.minimum(1, errors / np.arange(1, len(rest) + 1))
    state = _Packing(points[rest], np.ascontiguousarray(Z[rows]), prices, plain[:0])
    del points

    goal = min(target - len(settled), errors, len(rows))
    best, work, reserve = -1, 0.0, 0.0
    sweep_cost = state.sweep_cost(errors)
    stage_end = min(sweep_cost, budget.remaining / 10)
    with threadpool_limits(1), ThreadPoolExecutor(n_jobs) as threads:
        while True:
            while work < stage_end and len(state.conflicts) < goal and budget.remaining > reserve:
                allowance = min(stage_end - work, budget.remaining - reserve, 8 * sweep_cost)
                work += state.improve(goal, errors, allowance, budget, reserve, rng, threads)
            started = monotonic()
            found = np.append(rows, UNUSED)[state.conflicts]
            proved = proved_conflicts(Z, found, transform)
            state.conflicts, gain = state.conflicts[proved], int(proved.sum()) - best
            if gain > 0:
                best += gain
                yield PackingWitness(np.vstack([settled, found[proved]]), transform)
            if budget.max_work is None and gain > 0:  # the caller's check is timed too
                reserve = (monotonic() - started) * (1.2 + 2 * gain / (best + 1))
            stalled = work > LEAST_SWEEPS * sweep_cost and gain < LEAST_GAIN * (best + len(settled))
            if stalled or best >= goal or budget.remaining <= 1.5 * reserve:
                return
            stage_end = 2 * work + 0.01  # so all checks together cost a small share of the work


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
class _Packing:
    """Disjoint conflicts among rows that are sorted by margin."""

    points: Array
    Z: Array
    prices: Array
    conflicts: Array

    def sweep_cost(self, conflicts: int) -> float:
        width = self.points.shape[1]
        exchange = 1e-9 * (400 + 90 * width + 3 * width**2)
        return (
            1e-4 + 1e-9 * (30 + 2 * width) * len(self.points) + conflicts * (width + 2) * exchange
        )

    def held(self) -> Array:
        return np.bincount(self.conflicts.ravel() + 1, minlength=len(self.points) + 1)[1:] > 0

    def improve(
        self,
        goal: int,
        errors: int,
        allowance: float,
        budget: Budget,
        reserve: float,
        rng: Generator,
        threads: ThreadPoolExecutor,
    ) -> float:
        """Deal conflicts and free rows into blocks, improve each, and return the work done."""
        n, width = self.points.shape
        count = 2 * ceil(n / BLOCK_ROWS / 2) if errors >= 8 * width else 1
        homes = rng.permutation(len(self.conflicts)) % count
        block_of = rng.integers(count, size=n + 1, dtype=np.int16)  # padding lands in the last
        block_of[self.conflicts] = homes[:, None]
        extra = ceil((goal - len(self.conflicts)) / count)
        allowance /= count

        def improve_block(index: int, rng: Generator) -> tuple[Array, float]:
            conflicts = self.conflicts[homes == index]
            if budget.remaining <= reserve:
                return conflicts, 0.0
            rows = np.flatnonzero(block_of[:n] == index)
            local = np.where(conflicts == UNUSED, UNUSED, np.searchsorted(rows, conflicts))
            block = _Packing(self.points[rows], self.Z[rows], self.prices[rows], local)
            work, enough = 0.0, len(conflicts) + extra
            while work < allowance and len(block.conflicts) < enough and budget.remaining > reserve:
                work += block.sweep(enough, allowance - work, rng)
            self.prices[rows] = block.prices
            return np.append(rows, UNUSED)[block.conflicts], work

        found, work = zip(*threads.map(improve_block, range(count), rng.spawn(count)))
        self.conflicts = rng.permutation(np.vstack(found))
        budget.spend(sum(work))
        return sum(work)

    def sweep(self, goal: int, allowance: float, rng: Generator) -> float:
        """Cheapen conflicts, find new ones, and move the prices. Returns the work done."""
        width = self.points.shape[1]
        share = min(1, allowance / self.sweep_cost(len(self.conflicts)))
        chosen = self.conflicts[: ceil(share * len(self.conflicts))]
        free = np.flatnonzero(~self.held())
        if len(free) and len(chosen):
            # Offer the free rows of least margin, and fewer and fewer of the others.
            reach = (OFFERS + chosen.size / 10) / np.arange(1, len(free) + 1)
            offers = rng.permutation(free[rng.random(len(free)) < reach**2])
            count = min(OFFERS, len(offers))
            offers = offers[: len(offers) // count * count].reshape(-1, count)
            cheapen(self.points, self.Z, self.prices, offers, chosen)
            free = np.flatnonzero(~self.held())
        work, look_cost = self.sweep_cost(len(chosen)), 1e-9 * (4 + width / 12)
        new = np.full((min(goal - len(self.conflicts), len(free)), width), UNUSED)
        patience = ceil(max(allowance - work, work / 4) / look_cost)
        found, looked = find(self.points, self.Z, rng.permutation(free), new, patience)
        self.conflicts = np.vstack([new[:found], self.conflicts])
        self.prices = np.maximum(self.prices + share * PRICE_STEP * (self.held() - HELD_SHARE), 0)
        return work + looked * look_cost
