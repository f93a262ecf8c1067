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
    """Yield witnesses of ever more errors, up to the optimum or ``target``, while ``budget`` lasts.

    The search runs on one core and treats the intercept as any other column. Checking the last
    witness takes about as long as its proof did, which is at most the budget.
    """
    search = ExactSearch(Z, v, budget, rng)
    for bound in search.bounds(target):
        limit, work, log = search.proof
        yield ExactWitness(
            bound, search.v, search.errors, work, limit, np.array(log, dtype=np.int32)
        )
