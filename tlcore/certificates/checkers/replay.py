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
from tlcore.numerics.validation import Array, check_integer, check_number, require
from tlcore.search.exact import improvements
from tlcore.search.hitting import replay_conflicts
from tlcore.search.rows import prepare


@dataclass(frozen=True, eq=False)
class ExactWitness:
    """The outcome of an exact search. Checking it takes about as long as the proof did."""

    bound: int  # the errors claimed for every halfspace
    direction: Array  # the best vector found
    errors: int  # of that vector; most other data fails on this count, before any search
    work: float  # of the proof; several times this is the only limit on a replay
    limit: int  # the count that the search began with, before it found better vectors
    conflicts: Array  # the log of a search over conflicts, or empty if it was over cones

    def check(self, Z: Array) -> int:
        """The number of errors proved for every halfspace. Raises ValueError on a false claim."""
        try:
            counts = self.bound, self.limit, self.errors
            bound, limit, errors = (check_integer("A count", count, 0, len(Z)) for count in counts)
            log = np.ravel(self.conflicts).astype(np.int64, casting="safe").tolist()
            work = check_number("work", self.work, 0)
            direction = np.asarray(self.direction, dtype=np.float64).reshape(Z.shape[1])
        except (OverflowError, TypeError, ValueError) as fault:
            raise ValueError(f"The witness is malformed or for other data: {fault}") from fault
        Z = np.asarray(Z, dtype=np.float64)
        fits = np.isfinite(Z).all() and count_errors(Z, direction) == errors
        require(fits, "The witness is for other data.")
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
        require(not refuted, f"The search proves fewer than {bound} errors.")
        return bound
