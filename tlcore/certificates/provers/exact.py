"""A lower bound by exhaustive search."""

from collections.abc import Iterator

import numpy as np
from numpy.random import Generator

from tlcore.certificates.checkers.replay import ExactWitness
from tlcore.numerics.budget import Budget
from tlcore.numerics.validation import Array
from tlcore.search.exact import ExactSearch


def prove(
    Z: Array, v: Array, budget: Budget, *, intercept: bool, target: int, rng: Generator, n_jobs: int
) -> Iterator[ExactWitness]:
    """Yield witnesses of ever more errors, up to the optimum or ``target``, on one core."""
    search = ExactSearch(Z, v, budget, rng)
    for bound in search.bounds(target):
        log = np.array(search.log, dtype=np.int32)
        yield ExactWitness(bound, search.v, search.errors, search.work, search.limit, log)
