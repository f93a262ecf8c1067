"""A claim: stated with its criterion before the run, and decided after it."""

from dataclasses import asdict, dataclass
from typing import Any

import numpy as np
import pandas as pd

from tlcore import __version__
from tlcore.study.output import as_csv, emit

FORMAT = 1  # of an entry in claims.json
SCOPES = {
    "as stated": "The experiment tests what its source says.",
    "narrowed": "It tests a special case, or another setting.",
    "empty": "At these sizes the bound excludes almost nothing.",
    "corrected": "The source's wording fails, and it tests a mended one.",
    "ours": "The claim is this study's own.",
}


@dataclass(frozen=True)
class Claim:
    """One statement under test. Get it from :meth:`Study.claim`."""

    id: str
    chapter: str
    source: str
    statement: str
    criterion: str
    parameters: dict[str, Any]
    scope: str | None = None
    scope_note: str | None = None
    control: str | None = None

    def decide(
        self, *, supported: Any, contradicted: Any, evidence: str, trials: pd.DataFrame
    ) -> None:
        """Record the verdict, which is ``inconclusive`` if neither condition holds.

        ``supported`` maps each condition of the criterion, in words, to whether it held. A verdict
        other than ``supported`` names those that did not.
        """
        held = supported if isinstance(supported, dict) else {"the criterion": supported}
        if not all(isinstance(flag, bool | np.bool_) for flag in (*held.values(), contradicted)):
            raise TypeError(f"The conditions for {self.id} must each be True or False.")
        if failed := [condition for condition, flag in held.items() if not flag]:
            evidence += f" Not met: {'; '.join(failed)}."
            self._record("contradicted" if contradicted else "inconclusive", evidence, trials)
        elif contradicted:
            raise ValueError(f"The criterion for {self.id} both supports and contradicts it.")
        else:
            self._record("supported", evidence, trials)

    def cite(self, evidence: str, trials: pd.DataFrame | None = None) -> None:
        """Record a claim that no experiment can decide, with what the literature says."""
        self._record("cited", evidence, trials)

    def _record(self, verdict: str, evidence: str, trials: pd.DataFrame | None) -> None:
        entry = {**asdict(self), "verdict": verdict, "evidence": evidence}
        emit(
            f"> **Verdict on `{self.id}`: {verdict}.** {evidence}",
            "verdict",
            entry={**entry, "version": __version__, "format": FORMAT},
            csv=as_csv(trials),
        )
