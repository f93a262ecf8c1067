"""A lower bound by exhaustive search, checked by running the search again.

``check`` proves the bound afresh from the caller's rows. Preparing them keeps the optimum
(:mod:`tlcore.search.rows`), and neither search closes a branch that holds a better vector
(:mod:`tlcore.search.cones`, :mod:`tlcore.search.hitting`). So the code of the search is trusted,
but no optimiser is: the cones need none, and conflicts are read from the witness and each proved.
The other fields only steer the search, or end it in failure.
"""

from dataclasses import dataclass

import numpy as np

from tlcore.numerics.budget import Budget, Unfinished
from tlcore.numerics.geometry import count_errors
from tlcore.numerics.validation import Array, check_integer, check_number
from tlcore.search.exact import improvements
from tlcore.search.hitting import replay_conflicts
from tlcore.search.rows import prepare


@dataclass(frozen=True, eq=False)
class ExactWitness:
    """The outcome of an exact search. Checking it takes about as long as the proof did.

    Attributes
    ----------
    bound : int
        The number of errors claimed for every halfspace.
    direction : array
        The best vector found.
    errors : int
        The errors of ``direction``. Most other data fails on this count, before any search.
    work : float
        What the proof cost. A replay that needs several times more is abandoned. Nothing else
        limits the time of a check, so an edited value can make it run as long as a full search.
    limit : int
        The count that the search began with, before it found better vectors.
    conflicts : integer array
        The log of a search over conflicts. Empty if the search was over cones.
    """

    bound: int
    direction: Array
    errors: int
    work: float
    limit: int
    conflicts: Array

    def check(self, Z: Array) -> int:
        """The number of errors proved for every halfspace. Raises ValueError on a false claim."""
        try:
            bound = check_integer("bound", self.bound, 0, len(Z))
            limit = check_integer("limit", self.limit, 0, len(Z))
            errors = check_integer("errors", self.errors, 0, len(Z))
            log = np.ravel(self.conflicts).astype(np.int64, casting="safe").tolist()
            work = check_number("work", self.work, 0)
            direction = np.asarray(self.direction, dtype=np.float64).reshape(Z.shape[1])
        except (OverflowError, TypeError, ValueError) as fault:
            raise ValueError(f"The witness is malformed or for other data: {fault}") from fault
        Z = np.asarray(Z, dtype=np.float64)
        if not np.isfinite(Z).all() or count_errors(Z, direction) != errors:
            raise ValueError("The witness is for other data.")
        budget = Budget(max_work=10 * work + 10)
        try:
            rows = prepare(Z, np.ones(len(Z), dtype=np.int64), budget)
            if log:
                unforced = replay_conflicts(rows, budget, max(limit - rows.forced, 0), log)
                refuted = rows.forced + unforced < bound
            else:
                refuted = next(improvements(rows, budget, bound, None), None) is not None
        except Unfinished:
            raise ValueError("The search did not end within the work that it claims.") from None
        if refuted:
            raise ValueError(f"The search proves fewer than {bound} errors.")
        return bound
