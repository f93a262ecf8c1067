"""The object through which a chapter runs."""

from collections.abc import Iterable
from typing import Any

import numpy as np
import pandas as pd

from tlcore.numerics.validation import check_choice
from tlcore.study.claims import SCOPES, Claim
from tlcore.study.output import emit
from tlcore.study.parameters import check_parameters
from tlcore.study.trials import Trial, make_warnings_errors, run_trials, stream

MACHINE_PARAMETERS = ("n_jobs", "scheduler")  # they change where trials run, never the results


class Study:
    """One run of a chapter. Creating it checks the chapter's parameters.

    Parameters
    ----------
    chapter : str
        The notebook's file name, without its ending.
    namespace : dict
        The notebook's ``globals()``.
    **limits : (low, high)
        The allowed range of a numeric parameter. One without limits must be positive.
    """

    def __init__(self, chapter: str, namespace: dict[str, Any], **limits: Any) -> None:
        self.chapter = chapter
        self.parameters = check_parameters(namespace, limits)
        make_warnings_errors()

    def rng(self, name: str) -> np.random.Generator:
        """A generator for one picture, independent of every other and of cell order."""
        return stream(self.parameters["seed"], name)

    def run(
        self, trial: Trial, *, repeat: int | None = None, **grid: Iterable[Any]
    ) -> pd.DataFrame:
        """Call ``trial(rng, **setting)`` for each combination of the keyword lists.

        Each is repeated ``trials`` times unless ``repeat`` says otherwise. A trial returns one row
        of the resulting table as a dict, or yields several.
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
        emit(
            f"> **Claim `{id}`** ({source}). {statement}\n>\n> **Criterion.** {criterion}",
            "claim",
            id=id,
            source=source,
            statement=statement,
            criterion=criterion,
        )
        return Claim(
            id, self.chapter, source, statement, criterion, parameters, scope, scope_note, control
        )
