"""Limits by the clock or by a count of work: on our own searches, and on any learner's fit."""

from concurrent.futures import wait
from dataclasses import dataclass, field
from time import monotonic
from typing import Any

from joblib.externals.loky import ProcessPoolExecutor
from sklearn.base import clone

from tlcore.numerics.validation import check_number

# What things cost, in units of work. They decide when a search stops, and never what it proves.
ENTRY = 1e-9  # one matrix entry, in a vectorised or compiled pass
OPERATION = 4 * ENTRY  # one row's score in an exact search
INTEGER = 1e-7  # one operation on Python integers
CALL = 1e-5  # a few lines of numpy on small arrays


class Unfinished(Exception):
    """A search was cut short, so it has proved nothing."""


@dataclass
class Budget:
    """How long a search may go on, within what its ``parent`` allows.

    A unit of work is about a second. ``max_work`` replaces the clock, so that every run is alike.
    """

    time_limit: float = float("inf")
    max_work: float | None = None
    parent: "Budget | None" = field(default=None, repr=False)
    work: float = field(default=0.0, init=False)
    operations: int = field(default=0, init=False)
    started: float = field(default_factory=monotonic, init=False, repr=False)

    def __post_init__(self) -> None:
        check_number("time_limit", self.time_limit, 0)
        if self.max_work is not None:
            check_number("max_work", self.max_work, 0)

    @property
    def remaining(self) -> float:
        """Units of work left, or seconds left if the clock is the limit."""
        if self.max_work is None:
            left = self.time_limit - (monotonic() - self.started)
        else:
            left = self.max_work - self.work
        return max(left if self.parent is None else min(left, self.parent.remaining), 0.0)

    @property
    def limits(self) -> dict[str, Any]:
        return {"time_limit": self.time_limit, "max_work": self.max_work}

    @property
    def exhausted(self) -> bool:
        return self.remaining <= 0

    def spend(self, work: float, operations: int = 0) -> None:
        self.work += work
        self.operations += operations
        if self.parent is not None:
            self.parent.spend(work, operations)

    def charge(self, operations: int, overhead: float = 0.0) -> None:
        """Pay for operations on single rows, and for other work, or raise :class:`Unfinished`."""
        if (work := OPERATION * operations + overhead) > self.remaining:
            raise Unfinished
        self.spend(work, int(operations))

    def share(self, fraction: float) -> "Budget":
        """A budget for one step: this fraction of what is left, charged to this budget too."""
        amount = fraction * self.remaining
        return Budget(amount, None if self.max_work is None else amount, self)


def fit_within(seconds: float | None, learner: Any, X: Any, y: Any) -> Any:
    """Return a fitted copy of ``learner``, or kill it and raise ``TimeoutError`` after ``seconds``.

    With a limit the fit runs in a process of its own, whose start-up is not counted.
    """
    learner = clone(learner, safe=False)
    if seconds is None:
        learner.fit(X, y)
        return learner
    executor = ProcessPoolExecutor(max_workers=1)
    try:
        executor.submit(id, learner).result()  # receiving it makes the worker import what it needs
        future = executor.submit(fit_within, None, learner, X, y)
        if not wait([future], seconds).done:
            raise TimeoutError(f"stopped after {seconds:g} seconds")
        return future.result()
    finally:
        executor.shutdown(kill_workers=True)
