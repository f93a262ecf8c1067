"""The answer to one question about a table: can any linear classifier do much better?"""

from collections.abc import Callable
from dataclasses import dataclass
from math import ceil, floor
from typing import Any, Literal

from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from tlcore.certificates.certificate import Certificate
from tlcore.certificates.certify import certify, check_columns
from tlcore.cli.tables import Table
from tlcore.numerics.validation import check_labels, check_number


@dataclass(frozen=True)
class Answer:
    """A certificate, read against a baseline. ``margin`` is the gain that counts as much better."""

    table: Table
    certificate: Certificate
    margin: float
    confidence: float

    @property
    def baseline(self) -> str:
        return "logistic regression" if self.table.predictions is None else "your predictions"

    @property
    def baseline_error(self) -> float:
        return self.certificate.given_error or 0.0

    @property
    def verdict(self) -> Literal["yes", "no", "cannot tell"]:
        """Whether a halfspace beats the baseline by more than the margin, on these rows."""
        certificate = self.certificate
        enough = (certificate.given_errors or 0) - self.margin * certificate.n_rows - 1e-9
        if certificate.errors < enough:
            return "yes"
        return "no" if certificate.least_errors >= enough else "cannot tell"

    @property
    def headline(self) -> str:
        """The answer and its reason, in a few sentences."""
        certificate = self.certificate
        found = _percent(max(self.baseline_error - certificate.error, 0), floor)
        most = _percent(certificate.possible_gain or 0.0, ceil)
        if self.verdict == "yes":
            optimal = certificate.least_errors == certificate.errors
            return (
                f"Yes. The linear classifier below beats {self.baseline} by {found} of these rows. "
                f"It is proved that none {'does better' if optimal else f'gains more than {most}'}."
            )
        if self.verdict == "no":
            return (
                f"No. It is proved that no linear classifier beats {self.baseline} by more than "
                f"{most} of these rows."
            )
        why = (
            "The budget ran out, so a larger one may narrow that range."
            if certificate.stopped == "out of budget"
            else "The proof stopped improving. It weakens with more columns and a higher error."
        )
        return (
            f"Cannot tell. The best gain over {self.baseline} is between {found} and "
            f"{most} of these rows, and that range holds the margin of {_percent(self.margin)}. "
            + why
        )

    @property
    def population(self) -> tuple[float, float]:
        """A floor under every halfspace's error on new rows, and a ceiling on the one found."""
        each = (1 + self.confidence) / 2
        certificate = self.certificate
        return certificate.population_lower_bound(each), certificate.population_upper_bound(each)

    @property
    def facts(self) -> dict[str, dict[str, str]]:
        """Numbers, under headings that keep the sample apart from the population."""
        certificate, (low, high) = self.certificate, self.population
        n, given = certificate.n_rows, certificate.given_errors or 0
        counts = {
            f"errors of {self.baseline}": given,
            "errors of the best linear classifier found": certificate.errors,
            "every linear classifier errs on at least": certificate.least_errors,
            "largest possible gain, proved": max(given - certificate.least_errors, 0),
            "largest possible gain, trivially": given,
        }
        return {
            f"On these {n:,} rows": {name: f"{k:,} ({k / n:.2%})" for name, k in counts.items()},
            f"On new rows from the same source, with {100 * self.confidence:g}% confidence": {
                "every linear classifier errs on at least": _percent(low, floor),
                "the one found errs on at most": _percent(high, ceil),
            },
        }

    @property
    def rule(self) -> str:
        """How to use the weights."""
        negative, positive = self.certificate.classes.tolist()
        return (
            f"Predict {positive!r} where the weighted sum of the columns plus "
            f"{self.certificate.intercept!r} is positive, and {negative!r} elsewhere."
        )

    @property
    def weights(self) -> dict[str, float]:
        return dict(zip(self.table.X.columns, self.certificate.coef.tolist()))

    def as_dict(self) -> dict[str, Any]:
        """The same content, for JSON."""
        certificate, (low, high) = self.certificate, self.population
        shared = "n_rows error lower_bound possible_gain method stopped fit_intercept intercept"
        return {
            "answer": self.verdict,
            "headline": self.headline,
            "margin": self.margin,
            "baseline": self.baseline,
            "baseline_error": self.baseline_error,
            **{name: getattr(certificate, name) for name in shared.split()},
            "weights": self.weights,
            "classes": certificate.classes.tolist(),
            "confidence": self.confidence,
            "population_lower_bound": low,
            "population_upper_bound": high,
            "notes": self.table.notes,
        }

    def __str__(self) -> str:
        lines = [self.headline]
        for heading, facts in self.facts.items():
            lines += ["", heading, *(f"  {name:<44}{value:>18}" for name, value in facts.items())]
        lines += ["", self.rule, *(f"  {name!r}: {w!r}" for name, w in self.weights.items())]
        return "\n".join([*lines, *(f"\nNote: {note}" for note in self.table.notes)])


def assess(
    table: Table, *, margin: float = 0.02, confidence: float = 0.99, **options: Any
) -> Answer:
    """Compare every linear classifier with the table's predictions, or with logistic regression.

    ``options`` go to :func:`tlcore.certify`.
    """
    check_number("margin", margin, 0, 1)
    check_number("confidence", confidence, 0, 1, strict=True)
    intercept = options.get("fit_intercept", True)
    check_columns(options.get("method", "auto"), table.X.shape[1] + intercept)
    predictions = table.predictions
    if predictions is None:
        classes, signs = check_labels(table.y, len(table.X))
        model = make_pipeline(
            StandardScaler(with_mean=intercept),
            LogisticRegression(fit_intercept=intercept, max_iter=1000),
        )
        predictions = classes[model.fit(table.X, (signs > 0).astype(int)).predict(table.X)]
    certificate = certify(table.X, table.y, predictions=predictions, **options)
    return Answer(table, certificate, margin, confidence)


def _percent(share: float, rounding: Callable[[float], int] = round) -> str:
    """A share to two decimals. A bound is rounded outward, so that it stays true."""
    return f"{rounding(round(share * 10_000, 9)) / 100:.2f}%"
