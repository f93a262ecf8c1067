"""The object through which a chapter runs, and the claims that it states and decides."""

from collections.abc import Iterable
from dataclasses import asdict, dataclass
from typing import Any

import numpy as np
import pandas as pd

from tlcore import __version__
from tlcore.numerics.validation import check_choice
from tlcore.study.output import as_csv, emit
from tlcore.study.parameters import check_parameters
from tlcore.study.trials import Trial, make_warnings_errors, run_trials, stream

FORMAT = 1  # of an entry in claims.json
SCOPES = {
    "as stated": "The experiment tests what its source says.",
    "narrowed": "It tests a special case, or another setting.",
    "empty": "At these sizes the bound excludes almost nothing.",
    "corrected": "The source's wording fails, and it tests a mended one.",
    "ours": "The claim is this study's own.",
}
MACHINE_PARAMETERS = ("n_jobs", "scheduler")  # they change where trials run, never the results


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
        entry |= {"version": __version__, "format": FORMAT}
        text = f"> **Verdict on `{self.id}`: {verdict}.** {evidence}"
        emit(text, "verdict", entry=entry, csv=as_csv(trials))


class Study:
    """One run of a chapter or a script. Creating it checks the parameters.

    Args:
        chapter: The notebook's file name, without its ending.
        namespace (dict): A chapter's ``globals()``. A script may pass its own, or ``{"seed": 1}``,
            or nothing: the defaults are ``seed=0``, ``trials=20``, ``n_jobs=1`` and no
            ``scheduler``.
        **limits (tuple or list): A parameter's range ``(low, high)`` or its list of choices. Other
            numbers must be positive.
    """

    def __init__(
        self, chapter: str, namespace: dict[str, Any] | None = None, **limits: Any
    ) -> None:
        self.chapter = chapter
        self.parameters = check_parameters(namespace or {}, limits)
        if "In" in (namespace or {}):
            make_warnings_errors()

    def rng(self, name: str) -> np.random.Generator:
        """A generator for one picture, independent of every other and of cell order."""
        return stream(self.parameters["seed"], name)

    def run(
        self, trial: Trial, *, repeat: int | None = None, **grid: Iterable[Any]
    ) -> pd.DataFrame:
        """Call ``trial(rng, **setting)`` for each combination of the keyword lists.

        Each is repeated ``trials`` times unless ``repeat`` says otherwise. A trial returns one row
        of the resulting table as a dict, or yields several. A setting that is a function appears
        in the table by its name.
        """
        options = {name: self.parameters[name] for name in ("seed", *MACHINE_PARAMETERS)}
        return run_trials(trial, grid, repeat=repeat or self.parameters["trials"], **options)

    def columns(self, meanings: dict[str, str]) -> None:
        """Say what columns of the raw trials mean. The key is published beside each download."""
        emit("", "columns", meanings=meanings)

    def claim(
        self,
        id: str,
        *,
        source: str,
        statement: str,
        criterion: str,
        scope: str | None = None,
        scope_note: str | None = None,
        control: str | None = None,
    ) -> Claim:
        """State a claim and how it will be judged, ahead of the experiment.

        ``scope`` says how the experiment relates to its source, and ``scope_note`` says how it
        differs. ``control`` names the break under which the claim must not come out supported.
        A claim that is only cited has none of the three.
        """
        check_choice("scope", scope, [*SCOPES, None])
        parameters = {k: v for k, v in self.parameters.items() if k not in MACHINE_PARAMETERS}
        parts = {"Criterion": criterion, "Scope": scope and f"{scope}. {scope_note or ''}"}
        parts["Control"] = control
        text = "".join(f"\n>\n> **{name}:** {part}" for name, part in parts.items() if part)
        emit(f"> **Claim `{id}`** ({source}). {statement}{text}", "claim", id=id)
        return Claim(
            id, self.chapter, source, statement, criterion, parameters, scope, scope_note, control
        )
