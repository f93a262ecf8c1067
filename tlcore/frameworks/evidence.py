"""What one sample proves about a classifier and about opt: the recipe's bookkeeping.

Three events can each spoil a population bound, and each gets a third of the failure probability:
the fast learner's error is underestimated, the fallback's is, or opt is overestimated.
"""

from bisect import bisect_left
from dataclasses import dataclass, field
from math import ceil, inf
from typing import Any

from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LogisticRegression, Perceptron, RidgeClassifier, SGDClassifier
from sklearn.svm import LinearSVC

from tlcore.frameworks.parts import for_signs, is_built_in, remembers_a_fit, scores
from tlcore.learners.base import HalfspaceClassifier
from tlcore.learners.exact import ExactClassifier
from tlcore.numerics.budget import fit_within
from tlcore.numerics.confidence import rate_lower_bound, rate_upper_bound, vc_upper_bound
from tlcore.numerics.validation import Array, check_number, require
from tlcore.testers.certificate import CertificateTester

SKLEARN_LINEAR = LinearSVC | LogisticRegression | Perceptron | RidgeClassifier | SGDClassifier


@dataclass(frozen=True)
class Candidate:
    """A fitted classifier, its errors on the sample, and a bound on its population error."""

    model: Any
    errors: int
    held_errors: int
    error_bound: float
    in_class: bool


@dataclass
class Evidence:
    """A sample, the guarantee asked for, and the errors known to be unavoidable (``least``)."""

    X: Array
    signs: Array
    classes: Array
    held: Array
    ratio: float
    epsilon: float
    failure: float  # for each of the three events
    fit_intercept: bool
    least: int = 0
    source: Any = None  # who stated ``least``
    claimed: int = 0  # the most that was stated without a certificate
    fewest: float = inf  # errors of the best halfspace seen
    notes: list[str] = field(default_factory=list)

    def fit(self, learner: Any, rows: Array, seconds: float | None = None) -> Candidate:
        """Fit on the marked rows, and bound the error in a way that suits what the model saw."""
        learner = for_signs(learner, self.classes)
        model = fit_within(seconds, learner, self.X[rows], self.signs[rows])
        margins = scores(model, self.X)
        wrong = (margins > 0) != (self.signs > 0)
        if (proper := isinstance(model, HalfspaceClassifier)) and not self.fit_intercept:
            wrong |= margins == 0
        errors, held_errors = int(wrong.sum()), int(wrong[self.held].sum())
        if remembers := remembers_a_fit(learner):
            name = type(learner).__name__
            self.notes.append(f"{name} was fitted before, so no row counts as held out from it.")
        inner = model.estimator if isinstance(model, FrozenEstimator) else model
        if not remembers and not rows[self.held].any():
            bound = rate_upper_bound(held_errors, int(self.held.sum()), self.failure)
        elif isinstance(inner, HalfspaceClassifier | SKLEARN_LINEAR):
            n, d = self.X.shape
            bound = vc_upper_bound(errors, n, d + 1, self.failure)  # true of all halfspaces at once
        else:
            bound = 1.0
        in_class = proper and (self.fit_intercept or not model.intercept_.any())
        self.fewest = min(self.fewest, errors if in_class else inf)
        return Candidate(model, errors, held_errors, bound, in_class)

    def add_lower_bound(self, share: float, n_rows: int, source: Any) -> None:
        """Record that every halfspace errs on this share of ``n_rows`` of the rows."""
        share = check_number(f"The lower_bound of {type(source).__name__}", share, 0, 1)
        count = ceil(share * n_rows - 1e-6)  # a share that was rounded up must not gain a row
        if count > self.least or (count == self.least and is_built_in(source)):
            self.least, self.source = count, source
        if type(source) not in (CertificateTester, ExactClassifier):
            self.claimed = max(self.claimed, count)

    def opt_bound(self, least: int) -> float:
        """A floor under the population's opt, if every halfspace errs on ``least`` rows."""
        return rate_lower_bound(least, len(self.X), self.failure)

    def needed(self, candidate: Candidate) -> int:
        """The ``least`` that would prove the guarantee; more than the rows if none would."""

        def enough(least: int) -> bool:
            return candidate.error_bound <= self.ratio * self.opt_bound(least) + self.epsilon

        return bisect_left(range(len(self.X) + 1), True, key=enough)

    def proves(self, candidate: Candidate | None) -> bool:
        """Whether the guarantee follows from what is known so far."""
        return candidate is not None and self.least >= self.needed(candidate)

    def conclusion(self, candidate: Candidate) -> str:
        """Say what is proved, and on whose word. Raise if a fitted halfspace refutes that word."""
        facts = f"it claims {self.claimed} errors for every halfspace, and one makes {self.fewest}"
        require(self.claimed <= self.fewest, f"The tester's lower_bound is false: {facts}.")
        guarantee = "The guarantee" + ("" if self.fit_intercept else ", through the origin only,")
        if not self.proves(candidate):
            return f"{guarantee} is not proved."
        if self.needed(candidate) and not is_built_in(self.source):
            source = type(self.source).__name__
            return f"{guarantee} rests on the lower_bound of {source}, which was not checked."
        return f"{guarantee} is proved."
