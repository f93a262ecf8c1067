"""A search for a sample that a tester accepts, although its learner does badly on it."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cache
from itertools import count
from time import monotonic
from typing import Any
from warnings import warn

import numpy as np
from sklearn.base import clone

from tlcore.frameworks.families import SIZES, Choices, Family, families
from tlcore.frameworks.parts import check_part, scores
from tlcore.learners.exact import ExactClassifier
from tlcore.numerics.budget import Budget
from tlcore.numerics.rounding import rounding_error
from tlcore.numerics.streams import own_stream
from tlcore.numerics.timeouts import fit_within
from tlcore.numerics.validation import Array, Seed, check_choice, check_integer, check_number
from tlcore.problems.hard import rotated
from tlcore.testers.outcome import Outcome

ROTATIONS = [np.pi / 4, 0.0, 0.0, 0.3, 1.0, np.pi / 2, 2.5, 4.0]
OPENING = 16  # tries before small samples, and changes to a near miss, are used
EXACT_WORK = 0.5  # for one sample


@dataclass(frozen=True, eq=False)
class Counterexample:
    """A sample on which a tester was wrong.

    Attributes
    ----------
    X, y : ndarray
        Two columns, and labels of -1.0 and +1.0.
    outcome : Outcome
        What ``tester.test(X, y, model)`` returns, for the learner fitted to ``X`` and ``y``.
    error : float
        That model's error on these rows.
    opt : float
        The error of the exact learner's halfspace, so never below the least error on these rows.
    unsound : bool
        The tester accepted, and ``error > ratio * opt + epsilon``.
    false_bound : bool
        A halfspace of the class that ``outcome.lower_bound`` speaks of errs less than that.
    design : dict
        The family of samples, and the parameters of this one.
    """

    X: Array = field(repr=False)
    y: Array = field(repr=False)
    outcome: Outcome
    error: float
    opt: float
    unsound: bool
    false_bound: bool
    design: dict[str, Any]


def find_counterexample(
    learner: Any,
    tester: Any,
    *,
    ratio: float = 3,
    epsilon: float = 0.01,
    fit_intercept: bool = False,
    min_rows: int = 50,
    time_limit: float = 60,
    max_tries: int | None = None,
    random_state: Seed = 0,
) -> Counterexample | None:
    """Look for a sample that the tester accepts with error above ``ratio * opt + epsilon``.

    Both objects are black boxes. The samples have two columns and up to 80,000 rows. They come
    from the hard families of :mod:`tlcore.problems.hard`, the standard problems and the
    distributions of :func:`worst_case`, turned by various angles. Half of the later tries vary the
    nearest miss so far. A false ``lower_bound`` also ends the search, whatever the verdict.

    Parameters
    ----------
    learner : classifier
        Anything with ``fit`` and ``predict``. Each try fits a fresh copy.
    tester : object
        Anything whose ``test(X, y, model)`` returns an :class:`Outcome`.
    ratio : float
        The multiple of opt that the learner is allowed.
    epsilon : float
        The error that it is allowed on top of that.
    fit_intercept : bool
        Whether opt is over all halfspaces, or those through the origin.
    min_rows : int
        The smallest sample tried. Raise it for a tester that promises nothing on few rows.
    time_limit : float
        Seconds after which no further try begins.
    max_tries : int, optional
        A number of samples that replaces the clock, and makes the search repeatable.
    random_state : int, optional
        Seeds the samples and their order.

    Returns
    -------
    Counterexample or None
        It was confirmed by a second run. None proves nothing, and comes with a warning if no sample
        was accepted. A try that raises an error is passed over, unless every try does.

    Examples
    --------
    >>> import tlcore as tl
    >>> found = tl.find_counterexample(tl.AveragingClassifier(), tl.MomentTester(4))
    >>> found.outcome.verdict, found.error > 3 * found.opt + 0.01
    ('accept', True)
    """
    check_part("learner", learner, "fit")
    check_part("tester", tester, "test")
    check_number("ratio", ratio, 1, 1e9)
    check_number("epsilon", epsilon, 0, 1)
    check_choice("fit_intercept", fit_intercept, [True, False])
    check_number("time_limit", time_limit, 0, strict=time_limit != np.inf)
    budget = Budget(
        time_limit, None if max_tries is None else check_integer("max_tries", max_tries)
    )
    search = Search(
        learner, tester, ratio, epsilon, fit_intercept, check_integer("min_rows", min_rows, 10)
    )
    for attempt in search.attempts(budget, own_stream(random_state, "counterexample")):
        if attempt.unsound or attempt.false_bound:
            again = search.judge(attempt.X, attempt.y, attempt.design)
            if (again.unsound, again.false_bound) == (attempt.unsound, attempt.false_bound):
                return again
    if search.crash and not search.judged:
        raise search.crash
    if not search.accepted:
        warn(f"The tester accepted none of {search.judged} samples.", UserWarning, stacklevel=2)
    return None


@dataclass
class Search:
    """The tries of one search, and counts of how they went."""

    learner: Any
    tester: Any
    ratio: float
    epsilon: float
    fit_intercept: bool = False
    min_rows: int = 50
    judged: int = 0
    accepted: int = 0
    crash: Exception | None = None

    def attempts(self, budget: Budget, rng: np.random.Generator) -> Iterator[Counterexample]:
        """Yield a record of every try, wrong or not. A try is one unit of the budget's work."""
        grids = families(self.learner, self.tester)
        nearest, margin, pace = None, -np.inf, 0.0
        for step in count():
            name, design = _next_design(step, grids, nearest, rng)
            draw, options = grids[name].draw, {key: design[key] for key in grids[name].choices}
            if pace and budget.max_work is None:  # allow for a time that is quadratic in the rows
                design["n"] = int(min(design["n"], pace * np.sqrt(budget.remaining)))
            design["n"] = max(design["n"], self.min_rows)
            X, y = draw(design["n"], rng, **options)
            started = monotonic()
            try:
                attempt = self.judge(rotated(X, design["rotation"]), y, design)
            except Exception as error:
                self.crash = self.crash or error
            else:
                pace = max(pace, len(X) / np.sqrt(monotonic() - started + 1e-6))
                self.judged += 1
                self.accepted += attempt.outcome.accepted
                miss = attempt.error - self.ratio * attempt.opt
                if attempt.outcome.accepted and miss > margin:
                    nearest, margin = design, miss
                yield attempt
            budget.spend(1)
            if budget.exhausted or (step >= 20 and not self.judged):
                return

    def judge(self, X: Array, y: Array, design: dict[str, Any]) -> Counterexample:
        """Run learner and tester on copies of one sample, and compare with the exact learner."""
        model = fit_within(None, self.learner, X.copy(), y.copy())
        outcome = clone(self.tester, safe=False).test(X.copy(), y.copy(), model)
        if not isinstance(outcome, Outcome):
            raise TypeError(f"The tester must return an Outcome, not {outcome!r}.")
        error = float(np.mean((scores(model, X.copy()) > 0) != (y > 0)))

        @cache
        def opt(intercept: bool) -> float:
            exact = ExactClassifier(fit_intercept=intercept, max_work=EXACT_WORK)
            return exact.fit(X, y).errors_ / len(X)

        least = opt(self.fit_intercept) if outcome.accepted or outcome.lower_bound else np.nan
        unsound = bool(outcome.accepted and error > self.ratio * least + self.epsilon)
        claimed = outcome.lower_bound - rounding_error(steps=16)
        false_bound = bool(claimed > 0 and claimed > opt(not outcome.origin_only))
        return Counterexample(X, y, outcome, error, least, unsound, false_bound, design)


def _next_design(
    step: int, grids: dict[str, Family], nearest: dict[str, Any] | None, rng: np.random.Generator
) -> tuple[str, dict[str, Any]]:
    """Each family's first choices, then random ones, alternating with changes to a near miss."""
    names = [name for name, family in grids.items() if family.first_try <= step]
    vary = nearest if step >= OPENING and step % 2 else None
    due = [name for name in names if grids[name].first_try == step]
    name = due[0] if due else vary["family"] if vary else names[rng.integers(len(names))]
    # Few rows give any learner some excess error. That is the dullest find, so it is sought last.
    sizes = [n for n in SIZES if n >= SIZES[0] or step >= OPENING]
    choices: Choices = {"n": sizes, "rotation": ROTATIONS, **grids[name].choices}
    design = {
        key: values[0 if due else rng.integers(len(values))] for key, values in choices.items()
    }
    if vary and not due:
        changed = rng.choice(list(choices), 2, replace=False)
        design = vary | {str(key): design[key] for key in changed}
    return name, {"family": name, **design}
