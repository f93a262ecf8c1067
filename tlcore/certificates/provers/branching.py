"""Lower bounds by branching on cones of directions, with a packing in each.

A row splits the directions into those that get it right and those that get it wrong. The walls of
a cone can join any number of its conflicts, so these need fewer rows and more of them fit. The
search always splits the cones with the fewest conflicts, and each half starts from its parent's
conflicts and prices. Nothing rests on it: ``checkers/cone_tree.py`` holds the soundness argument.
"""

from collections.abc import Callable, Iterator
from concurrent.futures import Executor, ThreadPoolExecutor
from dataclasses import dataclass, replace
from functools import partial
from heapq import heappop, heappush
from itertools import takewhile
from time import monotonic
from typing import Any

import numpy as np
from numpy.random import Generator
from threadpoolctl import threadpool_limits

from tlcore.certificates.checkers.cone_tree import LEAF, ConeWitness, PackingWitness, with_walls
from tlcore.certificates.provers import costs
from tlcore.certificates.provers.packing import Packer, Packing
from tlcore.numerics.budget import Budget
from tlcore.numerics.conflicts import UNUSED, proved_conflicts
from tlcore.numerics.geometry import count_errors, widest_separator
from tlcore.numerics.validation import Array
from tlcore.search.local import least_work, search_halfspace

ROOT_GAIN = 0.007  # splitting begins when doubling the work on one packing gains a smaller share
MAX_ENTRIES = 2 * 10**7  # numbers held by all cones together, which limits the witness too
FIRST_SWEEPS, LAST_SWEEPS = 4, 128  # for a new cone, when the tree is empty and when it is full
MAX_BATCH = 16  # cones split at once; it does not depend on the threads, so neither does the result
STAGE_GROWTH = 3  # of the work from one witness to the next
LOCAL_SHARE = 0.25  # of the work so far, spent after each witness on a better vector


@dataclass
class _Cone:
    path: list[tuple[int, int]]  # the rows split on the way here, and the side taken: 1 or -1
    conflicts: Array
    prices: Array

    def __lt__(self, other: "_Cone") -> bool:
        return len(self.conflicts) < len(other.conflicts)

    def row_to_split(self, leverages: Array) -> int | None:
        """A scarce row that is still in doubt, or None if no conflict holds two rows.

        A row's share of its conflict's price estimates the chance that it is the one in error.
        A row of high leverage, such as one of a rare category, is a wall that few can use.
        """
        n = len(self.prices)
        is_row = (self.conflicts != UNUSED) & (self.conflicts < n)
        prices = np.where(is_row, self.prices[self.conflicts % n] + 1e-3, 0)
        scores = prices * (1 - prices / prices.sum(axis=1, keepdims=True).clip(1e-3))
        scores /= leverages[self.conflicts % n]
        scores[np.isin(self.conflicts, [row for row, _ in self.path])] = 0
        return int(self.conflicts.flat[scores.argmax()]) if scores.any() else None


def prove(
    Z: Array, v: Array, budget: Budget, target: int, rng: Generator, n_jobs: int, **_: Any
) -> Iterator[PackingWitness | ConeWitness | Array]:
    """Yield ever better witnesses, and vectors with fewer errors, until they meet or time is up."""
    packer = Packer(Z, v, budget, rng)
    can_split = budget.remaining > 8 * FIRST_SWEEPS * packer.sweep_cost
    root_budget = budget.share(0.5 if can_split else 1)
    yield from packer.witnesses(target, root_budget, rng, n_jobs, ROOT_GAIN)
    tree = _Tree(packer, target)
    errors, reported, check_time = count_errors(Z, v), tree.bound, tree.check_cost
    # The packer kept columns that span the rest. One-hot codes have many more, which slow a search.
    kept = np.eye(Z.shape[1])[:, packer.transform.any(axis=1)]
    with threadpool_limits(1), ThreadPoolExecutor(n_jobs) as threads:
        going = True
        while going:
            tree.goal = min(tree.goal, errors - len(packer.settled))
            stage_end = STAGE_GROWTH * budget.work
            while going and budget.work < stage_end:
                going = tree.grow(budget, 1.2 * check_time * len(tree.cones), rng, threads)
            if tree.bound > reported:
                started, reported = monotonic(), tree.bound
                yield tree.witness()
                budget.spend(tree.check_cost * len(tree.proof))
                if budget.max_work is None:  # the caller checked the witness meanwhile
                    check_time = (monotonic() - started) / len(tree.proof)
            found, tree.vectors = tree.vectors, []
            local_work = min(LOCAL_SHARE * budget.work, budget.remaining / 4)
            local = Budget(max_work=local_work, parent=budget)
            while going and local.remaining > 2 * least_work(*Z.shape):
                found.append(kept @ search_halfspace(Z @ kept, rng, local, None))
            v = min([v, *found], key=partial(count_errors, Z))
            errors = count_errors(Z, v)
            yield v


class _Tree:
    """The leaves of the tree, as a heap. Its counts leave out the packer's settled conflicts."""

    def __init__(self, packer: Packer, target: int) -> None:
        self.packer, self.root = packer, packer.packing
        self.n, self.width = self.root.points.shape
        self.goal = target - len(packer.settled)
        self.cones = [_Cone([], self.root.conflicts, self.root.prices)]
        # The leaves as they were when the bound last rose. Later splits only enlarge a witness.
        self.proof, self.bound = self.cones.copy(), len(self.root.conflicts)
        with np.errstate(all="ignore"):
            squares = np.square(self.root.Z @ packer.transform).sum(axis=1)
        self.leverages = np.nan_to_num(squares).clip(1e-100, 1e100)
        self.vectors: list[Array] = []

    @property
    def sweep_cost(self) -> float:
        return costs.sweep(self.n, self.width, self.bound + 1)

    @property
    def check_cost(self) -> float:
        return costs.cone_check(self.n, self.width, self.bound)

    def grow(self, budget: Budget, reserve: float, rng: Generator, threads: Executor) -> bool:
        """Split the weakest cones, leaving ``reserve`` unspent. Returns whether it could."""
        cones, halves = self.cones, []
        fill = len(cones) * (self.n + self.width * self.bound) / MAX_ENTRIES
        sweeps = round(FIRST_SWEEPS * (LAST_SWEEPS / FIRST_SWEEPS) ** fill)
        affordable = (budget.remaining - reserve) / 2 / (sweeps * self.sweep_cost + self.check_cost)
        for _ in range(int(min(MAX_BATCH, 1 + len(cones) // 8, affordable)) if fill < 1 else 0):
            if len(cones[0].conflicts) >= self.goal:
                break
            if (row := cones[0].row_to_split(self.leverages)) is None:
                # Its conflicts are single rows, so a vector that gets the rest right is as good.
                self.goal, packing = len(cones[0].conflicts), self._packing(cones[0])
                inside = widest_separator(packing.points[packing.free(), :-1])
                self.vectors.append(self.packer.transform @ inside)
                break
            parent = heappop(cones)
            halves += [replace(parent, path=[*parent.path, (row, side)]) for side in (1, -1)]
        pack = partial(self._pack, sweeps, lambda: budget.remaining > reserve)
        for cone, work in list(threads.map(pack, halves, rng.spawn(len(halves)))):
            heappush(cones, cone)
            budget.spend(work)  # only now, so that no thread sees the budget move
        if len(cones[0].conflicts) > self.bound:
            self.proof, self.bound = cones.copy(), len(cones[0].conflicts)
        return bool(halves)

    def _packing(self, cone: _Cone) -> Packing:
        split_by, sides = np.array(cone.path, dtype=np.int64).reshape(-1, 2).T
        points, Z = (with_walls(rows, split_by, sides) for rows in (self.root.points, self.root.Z))
        points[:, -1] = 1
        prices = np.pad(cone.prices.astype(np.float64), (0, len(sides)))
        return Packing(points, Z, prices, cone.conflicts.astype(np.int64), len(sides))

    def _pack(
        self, sweeps: int, has_time: Callable[[], bool], cone: _Cone, rng: Generator
    ) -> tuple[_Cone, float]:
        packing, work = self._packing(cone), self.check_cost
        for _ in range(sweeps):
            if len(packing.conflicts) < self.goal and has_time():
                packing.conflicts = rng.permutation(packing.conflicts)
                work += packing.sweep(self.goal, 4 * self.sweep_cost, rng)
        proved = proved_conflicts(packing.Z, packing.conflicts, self.packer.transform)
        prices = packing.prices[: self.n].astype(np.float32)
        return _Cone(cone.path, packing.conflicts[proved].astype(np.int32), prices), work

    def witness(self) -> ConeWitness:
        """The tree in the caller's row numbers."""
        packer, leaves = self.packer, sorted(self.proof, key=lambda cone: cone.path, reverse=True)
        walls = len(packer.Z) + np.arange(max(len(cone.path) for cone in leaves))
        numbers = np.r_[packer.rows, walls, UNUSED].astype(np.min_scalar_type(-walls[-1] - 1))
        splits = []
        for cone in leaves:  # a leaf is the first below each node that it reaches by first children
            first = takewhile(lambda step: step[1] > 0, reversed(cone.path))
            splits += [*reversed([numbers[row] for row, _ in first]), LEAF]
        conflicts = np.array([numbers[cone.conflicts[: self.bound]] for cone in leaves])
        return ConeWitness(np.array(splits), conflicts, packer.settled, packer.transform)
