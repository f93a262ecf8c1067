"""The answer to one question about a table: can any linear classifier do much better?"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from math import ceil, floor
from typing import Any, Literal

import numpy as np

from tlcore.certificates.certificate import Certificate
from tlcore.certificates.certify import Interrupted, certify
from tlcore.cli.held_out import FOLDS, HeldOut, copies, hold_out, logistic_signs
from tlcore.cli.tables import Table
from tlcore.numerics.budget import Budget
from tlcore.numerics.geometry import count_errors, signed_rows
from tlcore.numerics.validation import Array, check_labels, check_number

PROOF_SHARE = 0.8  # of the budget; the rest is kept for the held-out folds


@dataclass(frozen=True)
class Answer:
    """A certificate, read against a baseline. ``margin`` is the gain that counts as much better."""

    table: Table
    certificate: Certificate
    baseline_wrong: Array
    margin: float
    confidence: float
    held_out: HeldOut | None = None
    interrupted: bool = False

    @property
    def baseline(self) -> str:
        return "logistic regression" if self.table.predictions is None else "your predictions"

    @property
    def baseline_error(self) -> float:
        return self.certificate.given_error or 0.0

    @property
    def verdict(self) -> Literal["yes", "these rows only", "no", "cannot tell"]:
        """Whether a halfspace beats the baseline by more than the margin, and on which rows."""
        certificate, held = self.certificate, self.held_out
        enough = (certificate.given_errors or 0) - self.margin * certificate.n_rows - 1e-9
        if certificate.errors < enough:
            return "yes" if held and held.gain > self.margin and held.low > 0 else "these rows only"
        return "no" if certificate.least_errors >= enough else "cannot tell"

    @property
    def headline(self) -> str:
        """The answer and its reason, in a few sentences."""
        certificate, held, margin = self.certificate, self.held_out, _percent(self.margin)
        found = _percent(max(self.baseline_error - certificate.error, 0), floor)
        most = _percent(certificate.possible_gain or 0.0, ceil)
        if self.verdict == "no":
            proved = f"no linear classifier beats {self.baseline} by more than {most} of these rows"
            return f"No. It is proved that {proved}."
        if self.verdict == "cannot tell":
            why = {
                "out of budget": "The budget ran out, so a larger one may narrow that range.",
                "interrupted": "The search was interrupted.",
            }.get(certificate.stopped, "The proof stopped improving.")
            return (
                f"Cannot tell. The best gain over {self.baseline} is between {found} and "
                f"{most} of these rows, and that range holds the margin of {margin}. {why}"
            )
        gain = f"The linear classifier below beats {self.baseline} by {found} of these rows."
        if held is None:
            return f"On these rows only. {gain} The run was interrupted before new rows were tried."
        gain += (
            f" Refitted and tried on held-out rows, it gains {held.gain:.2%} (approximate "
            f"{100 * self.confidence:g}% interval: {held.low:.2%} to {held.high:.2%})."
        )
        if self.verdict == "yes":
            return f"Yes. {gain}"
        why = "does not rule out 0" if held.gain > self.margin else f"is short of {margin}"
        return f"On these rows only. {gain} That {why}, so the gain is not confirmed."

    @property
    def cautions(self) -> list[str]:
        """What would mislead a reader of the headline and the bounds alone."""
        X, lines = self.table.X.to_numpy(), []
        for name, count in self.class_errors.items():
            theirs, ours = count["baseline"] / count["rows"], count["found"] / count["rows"]
            if self.verdict in ("yes", "these rows only") and ours > theirs + self.margin:
                rise = f"its error rises from {theirs:.2%} to {ours:.2%}"
                lines.append(f"Class {name!r} pays for the gain: {rise}.")
        if repeats := len(X) - 1 - copies(X).max():
            lines.append(
                f"Rows that repeat the features of another: {repeats:,}. Equal rows are held out "
                "together. If they are copies, the two bounds on new rows do not hold."
            )
        if self.held_out and self.table.predictions is not None:
            lines.append(
                "Your model cannot be refitted, so held-out rows meet its predictions as given. If "
                "it was trained on these rows, that flatters it, and the gain may be larger."
            )
        return lines

    @property
    def class_errors(self) -> dict[Any, dict[str, int]]:
        """For each class, its rows and the errors that each classifier makes on them."""
        certificate, counts = self.certificate, {}
        v = np.append(certificate.coef, certificate.intercept)
        for name, sign in zip(certificate.classes.tolist(), (-1.0, 1.0)):
            rows = (self.table.y == name).to_numpy()
            Z = signed_rows(self.table.X.to_numpy(float)[rows], np.full(rows.sum(), sign), True)
            wrong = {"baseline": self.baseline_wrong}
            if held := self.held_out:
                wrong |= {"held_out_baseline": held.baseline_wrong, "held_out_found": held.wrong}
            counts[name] = {"rows": len(Z), "found": count_errors(Z, v)}
            counts[name] |= {key: int(flags[rows].sum()) for key, flags in wrong.items()}
        return counts

    @property
    def population(self) -> tuple[float, float]:
        """A floor under every halfspace's error on new rows, and a ceiling on the one found."""
        each = (1 + self.confidence) / 2
        certificate = self.certificate
        return certificate.population_lower_bound(each), certificate.population_upper_bound(each)

    @property
    def facts(self) -> dict[str, dict[str, str]]:
        """Numbers, under headings that keep proofs, estimates and populations apart."""
        certificate, (low, high), classes = self.certificate, self.population, self.class_errors
        n, least = certificate.n_rows, certificate.least_errors

        def errors(prefix: str) -> dict[str, str]:
            lines = {}
            for key, who in {"baseline": self.baseline, "found": "the classifier found"}.items():
                total = sum(c[prefix + key] for c in classes.values())
                lines[f"errors of {who}"] = _count(total, n)
                for name, c in classes.items():
                    lines[f"{who}, on class {name!r}"] = _count(c[prefix + key], c["rows"])
            return lines

        floor_text, no_floor = _percent(low, floor), "empty: 0 is trivial"
        constant = min(count["rows"] for count in classes.values()) / n
        ceiling = _percent(high, ceil) + ", empty: a constant does as well" * (high >= constant)
        proved = {
            "every linear classifier errs on at least": _count(least, n) if least else no_floor,
            "largest possible gain": _count(max((certificate.given_errors or 0) - least, 0), n),
        }
        held = f"On held-out rows, refitted in {FOLDS} folds"
        return {
            f"On these {n:,} rows": errors("") | proved,
            **({held: errors("held_out_")} if self.held_out else {}),
            f"On new rows, if all are independent, with {100 * self.confidence:g}% confidence": {
                "every linear classifier errs on at least": floor_text if low else no_floor,
                "the one found errs on at most": ceiling,
            },
        }

    @property
    def rule(self) -> str:
        negative, positive = self.certificate.classes.tolist()
        return (
            f"Predict {positive!r} where the weighted sum of the columns is above "
            f"{-self.certificate.intercept + 0.0!r}, and {negative!r} elsewhere."
        )

    @property
    def weights(self) -> dict[str, float]:
        return dict(zip(self.table.X.columns, self.certificate.coef.tolist()))

    def as_dict(self) -> dict[str, Any]:
        certificate, (low, high), held = self.certificate, self.population, self.held_out
        shared = "n_rows error lower_bound possible_gain method stopped fit_intercept intercept"
        return {
            "notes": self.table.notes,
            "answer": self.verdict,
            "headline": self.headline,
            "cautions": self.cautions,
            "margin": self.margin,
            "baseline": self.baseline,
            "baseline_error": self.baseline_error,
            **{name: getattr(certificate, name) for name in shared.split()},
            "held_out": held and {"gain": held.gain, "low": held.low, "high": held.high},
            "class_errors": self.class_errors,
            "weights": self.weights,
            "classes": certificate.classes.tolist(),
            "confidence": self.confidence,
            "population_lower_bound": low,
            "population_upper_bound": high,
        }

    def __str__(self) -> str:
        lines = [self.headline, *self.cautions]
        for heading, facts in self.facts.items():
            lines += ["", heading, *(f"  {name:<44} {value}" for name, value in facts.items())]
        lines += ["", self.rule, *(f"  {name!r}: {w!r}" for name, w in self.weights.items())]
        return "\n".join(lines)


def assess(
    table: Table,
    budget: Budget,
    *,
    margin: float = 0.02,
    confidence: float = 0.99,
    seed: int = 0,
    n_jobs: int = -1,
) -> Answer:
    """Compare every linear classifier with the table's predictions, or with logistic regression."""
    check_number("margin", margin, 0, 1)
    check_number("confidence", confidence, 0, 1, strict=True)
    X, (classes, signs) = table.X.to_numpy(float), check_labels(table.y, len(table.X))
    predictions, given = table.predictions, None
    if predictions is None:
        predictions = classes[(logistic_signs(X, signs, X) > 0).astype(int)]
    else:
        given = np.where(predictions == classes[1], 1.0, -1.0)
    wrong, proof = np.asarray(predictions != table.y), budget.share(PROOF_SHARE)
    options = {"n_jobs": n_jobs, "random_state": seed, **proof.limits}
    try:
        certificate = certify(table.X, table.y, predictions=predictions, **options)
    except Interrupted as stop:  # Ctrl-C gives the answer so far
        certificate = stop.certificate
    answer = Answer(table, replace(certificate, reading=table.reading), wrong, margin, confidence)
    if (stopped := certificate.stopped == "interrupted") or answer.verdict != "these rows only":
        return replace(answer, interrupted=stopped)
    work = None if budget.max_work is None else (1 - PROOF_SHARE) * budget.max_work
    folds = Budget(max(0.9 * budget.remaining, 1), work)  # a starved search must not decide
    try:
        return replace(answer, held_out=hold_out(X, signs, given, confidence, folds, seed))
    except KeyboardInterrupt:
        return replace(answer, interrupted=True)


def _count(count: int, n: int) -> str:
    return f"{count:,} ({count / n:.2%})"


def _percent(share: float, rounding: Callable[[float], int] = round) -> str:
    """A share to two decimals. A bound is rounded outward, so that it stays true."""
    return f"{rounding(round(share * 10_000, 9)) / 100:.2f}%"
