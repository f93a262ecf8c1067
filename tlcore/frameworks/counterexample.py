"""Soundness by experiment: does a tester accept a sample on which its learner does badly?"""

from copy import copy
from dataclasses import dataclass, field
from functools import cache
from itertools import count
from time import monotonic
from typing import Any
from warnings import warn

import numpy as np
from sklearn.base import clone

from tlcore.frameworks.families import families, next_design
from tlcore.frameworks.parts import check_part, run_tester, scores
from tlcore.learners.exact import ExactClassifier
from tlcore.numerics.budget import Budget, fit_within
from tlcore.numerics.rounding import rounding_error
from tlcore.numerics.validation import (
    Array,
    Seed,
    check_choice,
    check_integer,
    check_number,
    own_stream,
)
from tlcore.problems.hard import rotated
from tlcore.testers.outcome import Outcome

EXACT_WORK = 0.5  # for one sample


@dataclass(frozen=True, eq=False)
class Counterexample:
    """A sample on which a tester was wrong.

    Attributes:
        X, y (ndarray): Two columns, and labels of -1.0 and +1.0.
        outcome (Outcome): What ``tester.test(X, y, model)`` returns, for the learner fitted to
            ``X`` and ``y``.
        error, opt (float): The errors on these rows of that model, and of the best halfspace that
            was found.
        unsound (bool): The tester accepted, and ``error > ratio * opt + epsilon``.
        false_bound (bool): A halfspace of the class that ``outcome.lower_bound`` speaks of errs
            less than that.
        design (dict): The family of samples, and the parameters of this one.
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

    The result is a ``Counterexample`` that a second run confirmed, or else None. None proves
    nothing, and comes with a warning if no sample was accepted. A try that raises an error is
    passed over, unless every try does.

    Args:
        learner (classifier): Anything with ``fit`` and ``predict``. Each try fits a fresh copy.
        tester: Anything whose ``test(X, y, model)`` returns an :class:`Outcome`.
        ratio: The multiple of opt that the learner is allowed.
        epsilon: The error that it is allowed on top of that.
        fit_intercept: Whether opt is over all halfspaces, or those through the origin.
        min_rows: The smallest sample tried. Raise it for a tester that promises nothing on few
            rows.
        time_limit: Seconds after which no further try begins.
        max_tries: A number of samples that replaces the clock, and makes the search repeatable.
        random_state: Seeds the samples and their order.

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
    check_integer("min_rows", min_rows, 10)
    tries = None if max_tries is None else check_integer("max_tries", max_tries)
    budget, rng = Budget(time_limit, tries), own_stream(random_state, "counterexample")

    def judge(X: Array, y: Array, design: dict[str, Any]) -> Counterexample:
        """Run learner and tester on copies of one sample, and compare with the exact learner."""
        model = fit_within(None, learner, X.copy(), y.copy())
        outcome = run_tester(clone(tester, safe=False), X.copy(), y.copy(), model)
        error = float(np.mean((scores(model, X) > 0) != (y > 0)))

        @cache
        def opt(intercept: bool) -> float:
            exact = ExactClassifier(fit_intercept=intercept, max_work=EXACT_WORK)
            return exact.fit(X, y).errors_ / len(X)

        least = opt(fit_intercept) if outcome.accepted or outcome.lower_bound else np.nan
        unsound = bool(outcome.accepted and error > ratio * least + epsilon)
        claimed = outcome.lower_bound - rounding_error(steps=16)
        false_bound = bool(claimed > 0 and claimed > opt(not outcome.origin_only))
        return Counterexample(X, y, outcome, error, least, unsound, false_bound, design)

    grids, verdicts, crash = families(learner, tester), [], None
    nearest, margin, pace = None, -np.inf, 0.0
    for step in count():
        design = next_design(step, grids, nearest, rng)
        if pace and max_tries is None:  # allow for a time that is quadratic in the rows
            design["n"] = int(min(design["n"], pace * np.sqrt(budget.remaining)))
        design["n"] = max(design["n"], min_rows)
        draw, options = grids[design["family"]]
        X, y = draw(design["n"], rng, **{key: design[key] for key in options})
        started = monotonic()
        try:
            found = judge(rotated(X, design["rotation"]), y, design)
        except Exception as error:
            crash = crash or error
        else:
            pace = max(pace, len(X) / np.sqrt(monotonic() - started + 1e-6))
            verdicts.append(found.outcome.accepted)
            if found.unsound or found.false_bound:
                again = judge(found.X, y, design)
                if (again.unsound, again.false_bound) == (found.unsound, found.false_bound):
                    return again
            if found.outcome.accepted and (miss := found.error - ratio * found.opt) > margin:
                nearest, margin = design, miss
        budget.spend(1)
        if budget.exhausted or (step >= 20 and not verdicts):
            break
    if crash and not verdicts:
        raise crash
    if not any(verdicts):
        warn(f"The tester accepted none of {len(verdicts)} samples.", UserWarning, stacklevel=2)
    return None


def soundness_trial(
    learner: Any, tester: Any, X: Any, y: Any, *, fit_intercept: bool = False, max_work: float = 5
) -> dict[str, Any]:
    """Fit the learner, run the tester on its model, and find the least error on the same rows.

    The dict holds the tester's ``accepted`` and ``lower_bound``, and the learner's ``error``. The
    least error is between ``opt_low`` and ``opt_high``, which meet if ``max_work`` was enough.
    """
    model = fit_within(None, learner, copy(X), y)  # either part may write over its input
    outcome = tester.test(copy(X), y, model)
    exact = ExactClassifier(fit_intercept=fit_intercept, max_work=max_work).fit(X, y)
    return {
        "accepted": outcome.accepted,
        "lower_bound": outcome.lower_bound,
        "error": float(np.mean(model.predict(copy(X)) != y)),
        "opt_low": exact.lower_bound_,
        "opt_high": exact.errors_ / len(X),
    }
