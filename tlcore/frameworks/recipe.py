"""The four frameworks, as one composition of learner, tester and fallback.

Framework 1 is the fallback alone, and Framework 2 the learner alone. Framework 3 runs the learner,
lets a tester vouch for it, and falls back otherwise. Framework 4 filters the rows first.
"""

import warnings
from bisect import bisect_left
from dataclasses import replace
from math import ceil
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator, clone
from sklearn.exceptions import FitFailedWarning

from tlcore.certificates.certify import certify, check_columns
from tlcore.learners.base import BinaryClassifier, HalfspaceClassifier
from tlcore.learners.exact import ExactClassifier
from tlcore.learners.local_search import LocalSearchClassifier
from tlcore.numerics.budget import Budget
from tlcore.numerics.confidence import rate_lower_bound, rate_upper_bound, vc_upper_bound
from tlcore.numerics.streams import own_stream
from tlcore.numerics.timeouts import fit_within
from tlcore.numerics.validation import Array, Seed, check_choice, check_number
from tlcore.testers.outcome import Outcome

CERTIFICATE_SHARE = 0.8  # of the budget; the fallback has whatever is left


class TesterLearner(BinaryClassifier):
    """Learn a classifier, and prove how it compares with the best halfspace.

    The fast learner's result is accepted only when the tester passes *and* the sample proves

        population error <= ratio * opt + epsilon

    at the given confidence. Otherwise the fallback runs. Either way the bounds below hold on every
    distribution: a wrong assumption costs time, or weakens the bounds, and never falsifies them.
    Population bounds assume only that the rows are independent draws from one distribution, and
    that the learner and fallback have not seen them before. A frozen model that was fitted or tuned
    on these rows breaks that condition, and nothing here can detect it.

    Parameters
    ----------
    learner : classifier, optional
        The fast learner: anything with ``fit`` and ``predict``. If it raises an error or overruns,
        there is a warning and the fallback runs. :class:`LocalSearchClassifier` by default.
    tester : object, optional
        Anything whose ``test(X, y, model)`` returns an :class:`Outcome`. Its ``lower_bound`` is
        all that is taken as known about opt, so a verdict alone proves nothing. By default
        :func:`certify` runs until it has proved enough.
    fallback : classifier or False, optional
        The slow learner. :class:`ExactClassifier` by default; ``False`` for none.
    outlier_filter : SpectralFilter, optional
        Gives Framework 4. The learner and tester see only the rows that it keeps, and the test
        fails if it removes more than ``epsilon`` of them.
    ratio, epsilon, confidence : float
        The guarantee asked for.
    fit_intercept : bool
        Whether opt is over all halfspaces, or those through the origin. For the latter, a row on
        the boundary counts as an error.
    holdout : float
        The share of rows kept from the fast learner, to bound its population error.
    shortcut : bool
        Skip the tester when held-out error alone proves error at most ``epsilon``, as it can
        without label noise.
    learner_time_limit : float, optional
        Seconds after which the fast learner is killed. It then runs in a process of its own.
    time_limit, max_work : float
        The budget that the default tester and fallback share, as in :func:`certify`.
    n_jobs : int
        Cores for the default tester.
    random_state : int, optional

    Attributes
    ----------
    accepted_ : bool
        The fast path proved the guarantee.
    assumption_passed_ : bool
        The tester accepted. Its full result is ``outcome_``.
    guaranteed_ : bool
        The guarantee is proved for the returned classifier, by either path.
    model_ : classifier
        The classifier that makes the predictions, fitted to labels of -1 and +1.
    route_ : {"fast", "fallback"}
        Where ``model_`` came from.
    reason_ : str
        What happened, in words.
    error_, lower_bound_, excess_bound_ : float
        On the rows given to ``fit``: the error of ``model_``, a proved floor under every
        halfspace's error, and the difference.
    population_error_bound_, population_lower_bound_, population_excess_bound_ : float
        The same for unseen rows. They hold together with probability ``confidence``.

    Examples
    --------
    >>> from tlcore import Problem
    >>> X, y = Problem(d=3, rate=0.1).sample(5000, random_state=0)
    >>> model = TesterLearner(ratio=2, epsilon=0.01, max_work=5).fit(X, y)
    >>> model.accepted_, model.route_
    (True, 'fast')
    """

    def __init__(
        self,
        learner: Any = None,
        tester: Any = None,
        fallback: Any = None,
        *,
        outlier_filter: Any = None,
        ratio: float = 5,
        epsilon: float = 0.01,
        confidence: float = 0.99,
        fit_intercept: bool = True,
        holdout: float = 0.2,
        shortcut: bool = False,
        learner_time_limit: float | None = None,
        time_limit: float = 120,
        max_work: float | None = None,
        n_jobs: int = -1,
        random_state: Seed = 0,
    ) -> None:
        self.learner = learner
        self.tester = tester
        self.fallback = fallback
        self.outlier_filter = outlier_filter
        self.ratio = ratio
        self.epsilon = epsilon
        self.confidence = confidence
        self.fit_intercept = fit_intercept
        self.holdout = holdout
        self.shortcut = shortcut
        self.learner_time_limit = learner_time_limit
        self.time_limit = time_limit
        self.max_work = max_work
        self.n_jobs = n_jobs
        self.random_state = random_state

    def _fit(self, X: Array, signs: Array) -> None:
        self._check_parameters()
        if self.tester is None:
            check_columns("auto", X.shape[1] + self.fit_intercept)
        n = len(X)
        held = own_stream(self.random_state, "recipe").permutation(n) < self.holdout * (n - 1)
        fast, error_bound = self._run_learner(X, signs, held)
        budget, least, self.accepted_ = Budget(self.time_limit, self.max_work), 0, False
        needed = bisect_left(range(n + 1), True, key=lambda k: self._meets(error_bound, k, n))
        if fast is not None and self.shortcut and needed == 0:
            self.outcome_ = Outcome("inconclusive", "held-out error made a test unnecessary")
            self.accepted_ = True
        elif fast is not None:
            self.outcome_, least = self._run_tester(X, signs, fast, needed, budget)
            self.accepted_ = self.outcome_.accepted and least >= needed

        self.assumption_passed_, claimed = self.outcome_.accepted, least
        self.model_, self.route_, self.reason_ = fast, "fast", f"Tester: {self.outcome_}."
        if self.assumption_passed_ and not self.accepted_:
            self.reason_ += " That proves less than was asked for."
        optimal = self._in_class(fast) and self._errors(fast, X, signs) <= least
        if not (self.accepted_ or optimal or self.fallback is False):
            slow, slow_bound, slow_least = self._run_fallback(X, signs, held, budget)
            finished = getattr(slow, "optimal_", True)
            ending = "finished" if finished else "ran out of time or of precision"
            self.reason_ += f" The fallback {ending}."
            least, check = max(least, slow_least), (X[held], signs[held])
            if finished or fast is None or self._errors(slow, *check) < self._errors(fast, *check):
                self.model_, self.route_, error_bound = slow, "fallback", slow_bound

        errors = self._errors(self.model_, X, signs)
        if self.tester is not None and errors < claimed and self._in_class(self.model_):
            raise ValueError(
                f"The tester's lower_bound is false: it claims {claimed} errors for every "
                f"halfspace, and one makes {errors}."
            )
        self.error_, self.lower_bound_ = errors / n, least / n
        self.excess_bound_ = max(0, errors - least) / n
        self.population_error_bound_ = error_bound
        self.population_lower_bound_ = rate_lower_bound(least, n, self._failure)
        self.population_excess_bound_ = max(0.0, error_bound - self.population_lower_bound_)
        self.guaranteed_ = self._meets(error_bound, least, n)
        self.reason_ += f" The guarantee is {'' if self.guaranteed_ else 'not '}proved."

    def _decide(self, X: Array) -> Array:
        return scores(self.model_, X)

    def _check_parameters(self) -> None:
        Budget(self.time_limit, self.max_work)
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
            absent = part is None or (name == "fallback" and part is False)
            if not absent and (isinstance(part, type) or not hasattr(part, method)):
                raise TypeError(f"{name} must be an object with a {method} method, not {part!r}.")

    @property
    def _failure(self) -> float:
        """A third each for the fast learner's error, the fallback's error, and opt."""
        return (1 - self.confidence) / 3

    def _meets(self, error_bound: float, least: int, n: int) -> bool:
        opt = rate_lower_bound(least, n, self._failure)
        return bool(error_bound <= self.ratio * opt + self.epsilon)

    def _errors(self, model: Any, X: Array, signs: Array) -> int:
        if isinstance(model, HalfspaceClassifier) and not self.fit_intercept:
            return int(np.count_nonzero(signs * model.decision_function(X) <= 0))
        return int(np.count_nonzero((scores(model, X) > 0) != (signs > 0)))

    def _in_class(self, model: Any) -> bool:
        return isinstance(model, HalfspaceClassifier) and (
            self.fit_intercept or not model.intercept_.any()
        )

    def _held_out_bound(self, model: Any, X: Array, signs: Array) -> float:
        return rate_upper_bound(self._errors(model, X, signs), len(X), self._failure)

    def _filtered(self, X: Array, signs: Array) -> tuple[Array, Array]:
        if self.outlier_filter is None:
            return X, signs
        kept = clone(self.outlier_filter, safe=False).fit(X).keep(X)
        return X[kept], signs[kept]

    def _run_learner(self, X: Array, signs: Array, held: Array) -> tuple[Any, float]:
        """Return the classifier, or None if there is none, and a bound on its population error."""
        default = LocalSearchClassifier(
            fit_intercept=self.fit_intercept, random_state=self.random_state
        )
        learner = default if self.learner is None else self.learner
        # The filter is fitted here without the held rows, so that the classifier never sees them.
        rows, labels = self._filtered(X[~held], signs[~held])
        if len(np.unique(labels)) < 2:
            reason = "the holdout and any filter left the learner fewer than two classes"
            if self.fallback is False:
                raise ValueError(f"There is no fallback, and {reason}.")
        else:
            try:
                model = fit_within(self.learner_time_limit, learner, rows, labels)
                return model, self._held_out_bound(model, X[held], signs[held])
            except Exception as error:
                if self.fallback is False:
                    raise
                reason = f"the learner failed ({error!r})"
                warnings.warn(f"Falling back: {reason}.", FitFailedWarning, stacklevel=4)
        self.outcome_ = Outcome("inconclusive", reason)
        return None, 1.0

    def _run_tester(
        self, X: Array, signs: Array, model: Any, needed: int, budget: Budget
    ) -> tuple[Outcome, int]:
        """Return the outcome, and the number of errors that it proves every halfspace makes."""
        n = len(X)
        X, signs = self._filtered(X, signs)  # errors on the kept rows are errors on all rows
        if (removed := 1 - len(X) / n) > self.epsilon or len(np.unique(signs)) < 2:
            reason = f"the filter removed {removed:.1%} of the rows"
            return Outcome("reject", reason, removed, self.epsilon), 0
        if self.tester is not None:
            outcome = self.tester.test(X, signs, model)
            if not isinstance(outcome, Outcome):
                raise TypeError(f"The tester must return an Outcome, not {outcome!r}.")
            if outcome.origin_only and self.fit_intercept:
                reason = f"{outcome.reason} (its bound on opt needs fit_intercept=False)"
                return replace(outcome, reason=reason), 0
            floor = check_number("The tester's lower_bound", outcome.lower_bound, 0, 1)
            return outcome, ceil(floor * len(X) - 1e-6)

        share = budget.share(CERTIFICATE_SHARE)
        certificate = certify(
            X,
            signs,
            fit_intercept=self.fit_intercept,
            classifier=model if isinstance(model, BaseEstimator) else None,
            target=min(needed / len(X), 1),
            time_limit=share.time_limit,
            max_work=share.max_work,
            n_jobs=self.n_jobs,
            random_state=self.random_state,
        )
        share.spend(share.time_limit)  # certify keeps its own count, so charge the whole share
        least = certificate.least_errors
        outcome = Outcome(
            "accept" if least >= needed else "inconclusive",
            f"every halfspace errs on {least} rows or more, where "
            + (f"{needed} would be enough" if needed <= n else "no number would be enough"),
            witness=certificate,
            lower_bound=certificate.lower_bound,
            origin_only=not self.fit_intercept,
        )
        return outcome, least

    def _run_fallback(
        self, X: Array, signs: Array, held: Array, budget: Budget
    ) -> tuple[Any, float, int]:
        """Return the classifier, a bound on its population error, and a floor on errors."""
        if self.fallback is None:
            rest = budget.share(1)
            model = ExactClassifier(
                fit_intercept=self.fit_intercept,
                time_limit=rest.time_limit,
                max_work=rest.max_work,
                random_state=self.random_state,
            )
        else:
            model = self.fallback
        if not isinstance(model, HalfspaceClassifier):
            model = fit_within(None, model, X[~held], signs[~held])
            return model, self._held_out_bound(model, X[held], signs[held]), 0
        # A halfspace may use every row, because a VC term covers it.
        model = fit_within(None, model, X, signs)
        bound = vc_upper_bound(self._errors(model, X, signs), len(X), X.shape[1] + 1, self._failure)
        covers = isinstance(model, ExactClassifier) and model.fit_intercept >= self.fit_intercept
        return model, bound, round(model.lower_bound_ * len(X)) if covers else 0


def scores(model: Any, X: Array) -> Array:
    """A number for each row, positive where a model fitted to labels of -1 and +1 predicts +1."""
    if isinstance(model, BinaryClassifier):
        return model.decision_function(X)
    predictions = np.asarray(model.predict(X), dtype=np.float64).ravel()
    if len(predictions) != len(X) or np.isnan(predictions).any():
        raise ValueError("predict must return one label for each row, and no NaN.")
    return predictions
