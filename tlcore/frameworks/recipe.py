"""The four frameworks, as one composition of learner, tester and fallback.

Framework 1 is the fallback alone, and Framework 2 the learner alone. Framework 3 runs the learner,
lets a tester vouch for it, and falls back otherwise. Framework 4 filters the rows first.
"""

import warnings
from dataclasses import KW_ONLY, dataclass
from time import monotonic
from typing import Any

import numpy as np
from sklearn.base import clone
from sklearn.exceptions import FitFailedWarning
from sklearn.utils.metaestimators import available_if
from sklearn.utils.validation import check_is_fitted

from tlcore.certificates.certify import check_columns
from tlcore.frameworks.evidence import Candidate, Evidence
from tlcore.frameworks.parts import check_part, run_tester, scores
from tlcore.learners.base import BinaryClassifier, HalfspaceClassifier
from tlcore.learners.exact import ExactClassifier
from tlcore.learners.local_search import LocalSearchClassifier
from tlcore.numerics.budget import Budget
from tlcore.numerics.confidence import note_repeats
from tlcore.numerics.validation import (
    Array,
    Seed,
    check_choice,
    check_number,
    check_points,
    own_stream,
    require,
)
from tlcore.testers.certificate import CertificateTester
from tlcore.testers.outcome import Outcome

LEARNER_SHARE = 0.2  # of the time, at most, for the default learner
CERTIFICATE_SHARE = 0.8  # of what is then left; the fallback has the rest
ENDINGS = {  # by the fallback's optimal_
    True: "finished",
    False: "ran out of time or of precision",
    None: "ran, and does not claim to be optimal",
}


@dataclass(eq=False, repr=False)
class TesterLearner(BinaryClassifier):
    """Learn a classifier, and prove how it compares with the best halfspace.

    The recipe of survey section 2.2. The fast learner's result is accepted only when the tester
    passes *and* the sample proves ``population error <= ratio * opt + epsilon``. Otherwise the
    fallback runs. A wrong assumption costs time, or weakens the bounds, and never falsifies them.
    Population bounds need independent rows from one distribution, on which the learner's parameters
    were not tuned. A learner that carries an earlier fit gets a VC bound if linear, or else none.

    Args:
        learner (classifier): The fast learner, by default :class:`LocalSearchClassifier`. If it
            fails, the fallback runs.
        tester: By default :class:`CertificateTester`. Only its ``lower_bound`` is taken as known
            about opt.
        fallback (classifier or False): The slow learner, by default :class:`ExactClassifier`.
            ``False`` for none.
        outlier_filter (SpectralFilter): Gives Framework 4. The learner and tester see only the rows
            that it keeps, and the test rejects if it removes more than ``epsilon`` of them.
        ratio: The multiple of opt that the guarantee allows, at least 1.
        epsilon: The error that it allows on top of that.
        confidence: The probability, over the sample, with which all population bounds hold
            together.
        fit_intercept: Whether opt is over all halfspaces, or those through the origin, for which a
            row on the boundary counts as an error.
        holdout: The share of rows kept from the fast learner, to bound its population error.
        shortcut: Skip the tester when held-out error alone proves error at most ``epsilon``.
        learner_time_limit: Seconds after which the fast learner is killed. It then runs in a
            process of its own.
        time_limit: Seconds for the default learner, tester and fallback together.
        max_work: A limit in counted work for the default tester and fallback. It replaces the
            clock.
        n_jobs: Cores for the default tester.
        progress: Let the default tester show a bar on long runs.
        random_state: Seeds the holdout and the default parts.

    Attributes:
        accepted_ (bool): The fast path proved the guarantee.
        assumption_passed_ (bool or None): The tester's verdict on its assumption, or None if none
            was tested, as by default.
        outcome_ (Outcome): The tester's full result.
        guaranteed_ (bool): The guarantee is proved for the returned classifier, by either path.
        model_ (classifier): The classifier that makes the predictions, fitted to labels of -1 and
            +1. Its ``coef_``, ``intercept_`` and ``predict_proba`` are passed on, where it has
            them.
        route_ ({"fast", "fallback"}): Where ``model_`` came from.
        reason_ (str): What happened, in words, and anything unchecked on which the bounds rest.
        error_, lower_bound_, excess_bound_ (float): On these rows: the error of ``model_``, a floor
            under every halfspace's, and the gap.
        population_error_bound_, population_lower_bound_, population_excess_bound_ (float): The same
            for further draws from the source of the rows.

    >>> import tlcore as tl
    >>> X, y = tl.Problem(d=3, rate=0.1).sample(5000, random_state=0)
    >>> model = tl.TesterLearner(ratio=2, epsilon=0.01, max_work=5).fit(X, y)
    >>> model.accepted_, model.route_
    (True, 'fast')
    """

    learner: Any = None
    tester: Any = None
    fallback: Any = None
    _: KW_ONLY
    outlier_filter: Any = None
    ratio: float = 5
    epsilon: float = 0.01
    confidence: float = 0.99
    fit_intercept: bool = True
    holdout: float = 0.2
    shortcut: bool = False
    learner_time_limit: float | None = None
    time_limit: float = 120
    max_work: float | None = None
    n_jobs: int = -1
    progress: bool = True
    random_state: Seed = 0

    def _fit(self, X: Array, signs: Array) -> None:
        evidence = self._hold_out(X, signs)
        budget = Budget(self.time_limit, self.max_work)
        # 1. Run the Framework 2 learner. The result is None if it crashes or overruns.
        fast = self._run_learner(evidence, budget)
        # 2. Run the tester, which also adds its lower bound on opt to the evidence.
        passed = self._run_tester(fast, evidence, budget)
        # 3. If it accepts, and the bound is strong enough, return the learner's classifier.
        self.accepted_ = passed and evidence.proves(fast)
        # 4. Otherwise run the slow Framework 1 learner.
        chosen = fast if self.accepted_ else self._run_fallback(fast, evidence, budget)
        self._report(chosen, "fast" if chosen is fast else "fallback", evidence)

    def _run_learner(self, evidence: Evidence, budget: Budget) -> Candidate | None:
        learner = self._default_learner() if self.learner is None else self.learner
        # The filter is fitted here without the held rows, so that the classifier never sees them.
        rows = ~evidence.held
        rows[~evidence.held] = self._kept(evidence.X[rows])
        if len(np.unique(evidence.signs[rows])) < 2:
            reason = "the holdout and any filter left the learner fewer than two classes"
            require(self.fallback is not False, f"There is no fallback, and {reason}.")
        else:
            try:
                return evidence.fit(learner, rows, self.learner_time_limit)
            except Exception as error:
                if self.fallback is False:
                    raise
                reason = f"the learner failed ({error!r})"
                warnings.warn(f"Falling back: {reason}.", FitFailedWarning, stacklevel=4)
            finally:
                if self.learner is not None:  # its time is its own
                    budget.started = monotonic()
        self.outcome_ = Outcome("inconclusive", reason)
        return None

    def _run_tester(self, fast: Candidate | None, evidence: Evidence, budget: Budget) -> bool:
        self.assumption_passed_: bool | None = None
        if fast is None:
            return False
        if self.shortcut and evidence.proves(fast):
            self.outcome_ = Outcome("inconclusive", "held-out error made a test unnecessary")
            return True
        kept = self._kept(evidence.X)  # errors on the kept rows are errors on all rows
        if (removed := 1 - kept.mean()) > self.epsilon or len(np.unique(evidence.signs[kept])) < 2:
            reason = f"the filter removed {removed:.1%} of the rows"
            self.outcome_ = Outcome("reject", reason, removed, self.epsilon)
            self.assumption_passed_ = False
            return False

        def consult(tester: Any) -> Outcome:
            X, signs = evidence.X[kept], evidence.signs[kept]
            if type(tester) is CertificateTester:  # a subclass may have a test of its own
                outcome = tester.prove(X, signs, evidence.needed(fast), fast.model)
            else:
                outcome = run_tester(tester, X, signs, fast.model)
            if not (outcome.origin_only and self.fit_intercept):
                evidence.add_lower_bound(outcome.lower_bound, len(X), tester)
            return outcome

        tester = self._default_tester(budget) if self.tester is None else self.tester
        self.outcome_ = consult(tester)
        if getattr(tester, "tests_assumption", True):
            self.assumption_passed_ = self.outcome_.accepted
        if self.outcome_.origin_only and self.fit_intercept:
            evidence.notes.append("That bound on opt is of use only with fit_intercept=False.")
            if self.outcome_.accepted and self.fallback is not False:
                certified = consult(self._default_tester(budget))
                evidence.notes.append(f"In its place, {certified.reason}.")
        if self.outcome_.accepted and not evidence.proves(fast):
            evidence.notes.append("That proves less than was asked for.")
        return self.outcome_.accepted

    def _run_fallback(
        self, fast: Candidate | None, evidence: Evidence, budget: Budget
    ) -> Candidate:
        if fast and (self.fallback is False or (fast.in_class and fast.errors <= evidence.least)):
            return fast
        if fast and self.fallback is None and budget.exhausted:
            evidence.notes.append("The fallback ran out of time before it began.")
            return fast
        if (learner := self.fallback) is None:
            learner = ExactClassifier(**self._options(**budget.share(1).limits))
        # A halfspace may use every row, because a VC term covers it.
        rows = ~evidence.held | isinstance(learner, HalfspaceClassifier)
        slow = evidence.fit(learner, rows)
        if isinstance(learner, ExactClassifier) and learner.fit_intercept >= self.fit_intercept:
            evidence.add_lower_bound(slow.model.lower_bound_, len(rows), learner)
        optimal = getattr(slow.model, "optimal_", None)
        evidence.notes.append(f"The fallback {ENDINGS[optimal]}.")
        return fast if fast and not optimal and fast.held_errors < slow.held_errors else slow

    def _hold_out(self, X: Array, signs: Array) -> Evidence:
        """Check the parameters, and choose the rows that the fast learner will not see."""
        check_number("ratio", self.ratio, 1, 1e9)
        check_number("epsilon", self.epsilon, 0, 1)
        check_number("confidence", self.confidence, 0, 1, strict=True)
        check_number("holdout", self.holdout, 0, 1, strict=True)
        check_choice("fit_intercept", self.fit_intercept, [True, False])
        if self.learner_time_limit is not None:
            check_number("learner_time_limit", self.learner_time_limit, 0, 1e6, strict=True)
        parts = {"learner": "fit", "tester": "test", "fallback": "fit", "outlier_filter": "keep"}
        for name, method in parts.items():
            part = getattr(self, name)
            if not (part is None or (name == "fallback" and part is False)):
                check_part(name, part, method)
        if self.tester is None:
            check_columns("auto", X.shape[1] + self.fit_intercept)
        order = own_stream(self.random_state, "recipe").permutation(len(X))
        held = order < self.holdout * (len(X) - 1)
        failure = (1 - self.confidence) / 3
        return Evidence(
            X, signs, self.classes_, held, self.ratio, self.epsilon, failure, self.fit_intercept
        )

    def _report(self, chosen: Any, route: str, evidence: Evidence) -> None:
        sentences = [f"Tester: {self.outcome_}.", *evidence.notes, evidence.conclusion(chosen)]
        n, least = len(evidence.X), evidence.least
        self.model_, self.route_, self.guaranteed_ = chosen.model, route, evidence.proves(chosen)
        self.error_, self.lower_bound_ = chosen.errors / n, least / n
        self.excess_bound_ = max(0, chosen.errors - least) / n
        self.population_error_bound_ = chosen.error_bound
        self.population_lower_bound_ = evidence.opt_bound(least)
        self.population_excess_bound_ = max(0.0, chosen.error_bound - self.population_lower_bound_)
        self.reason_ = " ".join([*sentences, note_repeats(evidence.X, evidence.held)]).strip()

    def _kept(self, X: Array) -> Array:
        if self.outlier_filter is None:
            return np.ones(len(X), dtype=bool)
        return clone(self.outlier_filter, safe=False).fit(X).keep(X)

    def _default_learner(self) -> LocalSearchClassifier:
        share = LEARNER_SHARE * self.time_limit if self.max_work is None else np.inf
        work = min(LocalSearchClassifier.max_work, share)
        return LocalSearchClassifier(**self._options(max_work=work))

    def _default_tester(self, budget: Budget) -> CertificateTester:
        share = budget.share(CERTIFICATE_SHARE)
        share.spend(share.time_limit)  # certify keeps its own count, so charge the whole share
        options = self._options(n_jobs=self.n_jobs, progress=self.progress, **share.limits)
        return CertificateTester(**options)

    def _options(self, **others: Any) -> dict[str, Any]:
        return {"fit_intercept": self.fit_intercept, "random_state": self.random_state, **others}

    def _decide(self, X: Array) -> Array:
        return scores(self.model_, X)

    @property
    def coef_(self) -> Array:
        """The normal of ``model_``, if it is linear."""
        return self.model_.coef_

    @property
    def intercept_(self) -> Array:
        """The intercept of ``model_``, if it is linear."""
        return self.model_.intercept_

    @available_if(lambda self: hasattr(getattr(self, "model_", self.learner), "predict_proba"))
    def predict_proba(self, X: Any) -> Array:
        """The probabilities that ``model_`` gives to ``classes_``. No bound covers them."""
        check_is_fitted(self)
        return self.model_.predict_proba(check_points(X, self, reset=False))
