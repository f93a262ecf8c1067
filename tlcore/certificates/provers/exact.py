"""A lower bound by exhaustive search."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.random import Generator

from tlcore.certificates.checkers.replay import ExactWitness
from tlcore.numerics.budget import Budget
from tlcore.numerics.validation import Array
from tlcore.search.exact import ExactSearch


def prove(
    Z: Array, v: Array, budget: Budget, target: int, rng: Generator, **_: Any
) -> Iterator[ExactWitness]:
    """Yield witnesses of an exhaustive search, up to the optimum or ``target``, on one core."""
    search = ExactSearch(Z, v, budget, rng)
    for bound in search.bounds(target):
        log = np.array(search.log, dtype=np.int32)
        yield ExactWitness(bound, search.v, search.errors, search.work, search.limit, log)
