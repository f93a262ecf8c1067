"""A limit on a search, by the clock or by a count of work."""

from dataclasses import dataclass, field
from time import monotonic

from tlcore.numerics.validation import check_number


@dataclass
class Budget:
    """How long a search may go on.

    Searches report their work through :meth:`spend`, in units computed from operation counts and
    scaled so that one unit is roughly a second of one core. With ``max_work`` the clock is
    ignored, so the result is the same on every run.
    """

    time_limit: float = float("inf")
    max_work: float | None = None
    parent: "Budget | None" = field(default=None, repr=False)
    work: float = field(default=0.0, init=False)
    started: float = field(default_factory=monotonic, init=False, repr=False)

    def __post_init__(self) -> None:
        check_number("time_limit", self.time_limit, 0)
        if self.max_work is not None:
            check_number("max_work", self.max_work, 0)

    @property
    def remaining(self) -> float:
        """Units of work left, or seconds left if the clock is the limit."""
        if self.max_work is not None:
            return max(self.max_work - self.work, 0.0)
        return max(self.time_limit - (monotonic() - self.started), 0.0)

    @property
    def exhausted(self) -> bool:
        return self.remaining <= 0

    def spend(self, work: float) -> None:
        self.work += work
        if self.parent is not None:
            self.parent.spend(work)

    def share(self, fraction: float) -> "Budget":
        """A budget for one step: this fraction of what is left, charged to this budget too."""
        amount = fraction * self.remaining
        return Budget(amount, None if self.max_work is None else amount, self)
