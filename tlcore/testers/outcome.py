"""The result of every tester."""

from dataclasses import dataclass, field
from decimal import ROUND_FLOOR, Context
from math import isfinite, nan
from typing import Any, Literal


@dataclass(frozen=True, eq=False)
class Outcome:
    """A verdict and its evidence.

    Attributes:
        verdict ({"accept", "reject", "inconclusive"}): A test is inconclusive if it could not be
            run, or could prove nothing either way.
        reason (str): The verdict in words.
        statistic, threshold (float): What was measured, and the most that is accepted.
        witness (object): What departs most from the assumption. Each tester documents its own.
        lower_bound (float): When the tester was given labels: every halfspace errs on at least this
            share of the rows. It must be proved from the sample, and holds whatever the verdict. 0
            says nothing.
        origin_only (bool): Whether ``lower_bound`` covers only halfspaces through the origin.
    """

    verdict: Literal["accept", "reject", "inconclusive"]
    reason: str = ""
    statistic: float = nan
    threshold: float = nan
    witness: Any = field(default=None, repr=False)
    lower_bound: float = 0.0
    origin_only: bool = False

    @property
    def accepted(self) -> bool:
        """True only on positive evidence. An inconclusive test has not accepted."""
        return self.verdict == "accept"

    def __bool__(self) -> bool:
        return self.accepted

    def severity(self) -> tuple[bool, bool, float]:
        """A key under which the worst of several outcomes is the largest."""
        return self.verdict == "reject", not self.accepted, self.statistic / self.threshold

    def __str__(self) -> str:
        if not self.lower_bound > 0:
            return f"{self.verdict}: {self.reason}"
        shown = Context(3, ROUND_FLOOR).create_decimal(repr(float(self.lower_bound)))
        halfspaces = "halfspaces through the origin only" if self.origin_only else "all halfspaces"
        return f"{self.verdict}: {self.reason} (lower bound {shown:f} for {halfspaces})"

    @classmethod
    def compare(
        cls, name: str, statistic: float, threshold: float, culprit: str = "", **evidence: Any
    ) -> "Outcome":
        """Accept if the named statistic is at most the threshold. A NaN never accepts.

        ``culprit`` is added to the reason for a rejection.
        """
        statistic, threshold = float(statistic), float(threshold)
        if not (isfinite(statistic) and isfinite(threshold)):
            return cls.overflow(name)
        if statistic <= threshold:
            reason = f"{name} is {statistic:.3g}, within {threshold:.3g}"
            return cls("accept", reason, statistic, threshold, **evidence)
        reason = f"{name} is {statistic:.3g}, above {threshold:.3g}" + (culprit and f"; {culprit}")
        return cls("reject", reason, statistic, threshold, **evidence)

    @classmethod
    def overflow(cls, name: str) -> "Outcome":
        """The outcome when a statistic is not a finite number."""
        return cls("inconclusive", f"{name} overflowed; rescale the columns or lower the degree")

    @classmethod
    def too_few_rows(cls, n_rows: int, needed: int) -> "Outcome":
        """The outcome when the sample is smaller than the number of quantities to test."""
        return cls("inconclusive", f"this test needs at least {needed} rows, and has {n_rows}")
