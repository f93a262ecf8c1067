"""Find a good halfspace, and prove how much better any halfspace could be."""

from collections.abc import Callable, Iterator
from copy import deepcopy
from dataclasses import dataclass, field
from functools import partial
from math import ceil, log2
from typing import Any
from warnings import warn

import numpy as np
from joblib import effective_n_jobs
from numpy.random import Generator
from sklearn.utils import column_or_1d
from threadpoolctl import threadpool_limits

from tlcore.certificates.certificate import Certificate, Witness
from tlcore.certificates.checkers.cone_tree import ConeWitness, PackingWitness
from tlcore.certificates.checkers.replay import ExactWitness
from tlcore.certificates.progress import progress_bar
from tlcore.certificates.provers import angles, branching, costs, exact, packing
from tlcore.numerics.budget import Budget
from tlcore.numerics.geometry import count_errors, signed_rows, split_vector
from tlcore.numerics.validation import (
    Array,
    Seed,
    check_choice,
    check_jobs,
    check_labels,
    check_number,
    check_points,
    headers,
    own_stream,
    require,
)
from tlcore.search.local import affordable_rows, search_halfspace

PROVERS: dict[str, Callable[..., Iterator[Witness | Array]]] = {
    "exact": exact.prove,
    "packing": packing.prove,
    "cones": branching.prove,
    "sos": partial(angles.prove, full_gram=True),
    "spectral": partial(angles.prove, full_gram=False),
}
STRIPS = ("sos", "spectral")
MAX_COLUMNS = 256  # counting the intercept; one conflict then takes about 0.1 s to find
EXACT_COLUMNS = 6  # up to here the exact search usually finishes
EXACT_GAP = 10  # with more columns it is tried when the bound is this close to its goal
BRANCHING_SWEEPS = 600  # a budget of fewer sweeps is better spent on a single packing
SOS_COLUMNS = 20  # beyond this, the smaller witness of the spectral bound is preferred


class Interrupted(KeyboardInterrupt):
    """Ctrl-C during :func:`certify`. Its ``certificate`` holds the best checked bound so far."""

    def __init__(self, certificate: Certificate) -> None:
        super().__init__(certificate)
        self.certificate = certificate


def certify(
    X: Any,
    y: Any,
    *,
    fit_intercept: bool = True,
    method: str = "auto",
    time_limit: float = 60,
    max_work: float | None = None,
    classifier: Any = None,
    predictions: Any = None,
    target: float | None = None,
    n_jobs: int = -1,
    progress: bool = True,
    random_state: Seed = 0,
) -> Certificate:
    """Find a halfspace with few errors, and prove a lower bound on the errors of every halfspace.

    The result is a :class:`Certificate`. Its bound assumes nothing about the data, which affects
    only how tight it is, and has passed the same check as :meth:`Certificate.verify`. A row on a
    halfspace's boundary counts as an error. On Ctrl-C, the ``certificate`` attribute of the
    ``KeyboardInterrupt`` holds the best bound so far.

    Args:
        X: The rows. The limit is 256 columns, counting the intercept.
        y: A label for each row, of any two values.
        fit_intercept: If false, the claim is about halfspaces through the origin.
        method ({"auto", "exact", "packing", "cones", "sos", "spectral"}): "exact" proves the
            optimum, given few columns (about 6) or few errors. "packing" finds disjoint sets of
            rows on which every halfspace errs. It suits any table, but with d continuous columns
            proves at most an error of 1 / (d + 2). "cones" passes that ceiling by splitting the
            directions into cones and packing each; it suits up to some 10,000 rows. "sos" and
            "spectral" bound the error by moments in strips; they suit many noisy rows, and take 2
            to 40 columns, counting the intercept. "auto" runs those that can win at this size.
        time_limit: Seconds, checking included. The run ends sooner if the bound stops improving. A
            few passes over the rows are always made, and the first call after installing compiles
            for a while.
        max_work: A limit in counted work, roughly seconds of one core, that replaces the clock. The
            result then depends only on the data and ``random_state``.
        classifier (fitted classifier): The certificate then says how much any halfspace could gain
            over it. A linear classifier also starts the search.
        predictions: A classifier's predicted labels for ``X``, in place of the classifier.
        target: Return as soon as ``lower_bound`` reaches this share of the rows.
        n_jobs: Threads to use; -1 for one on each core.
        progress: Show a bar on runs of more than a few seconds, if stderr is a terminal or a
            notebook.
        random_state: The source of all random choices.

    >>> import tlcore as tl
    >>> X, y = [[0, 0], [1, 1], [0, 1], [1, 0]], ["even", "even", "odd", "odd"]
    >>> certificate = tl.certify(X, y)
    >>> certificate.error, certificate.lower_bound, certificate.verify(X, y)
    (0.25, 0.25, True)
    """
    budget = Budget(time_limit, max_work)
    check_choice("method", method, ["auto", *PROVERS])
    check_choice("fit_intercept", fit_intercept, [True, False])
    points = check_points(X)
    classes, signs = check_labels(y, len(points))
    n, intercept = len(points), bool(fit_intercept)
    check_columns(method, points.shape[1] + intercept)
    needed = n if target is None else _least_count(check_number("target", target, 0, 1), n)
    given_errors = _given_errors(X, classes, signs, classifier, predictions)
    Z = signed_rows(points, signs, intercept)
    rng, threads = own_stream(random_state, "certify"), effective_n_jobs(check_jobs(n_jobs))

    start = _linear_rule(classifier, Z.shape[1], intercept)
    v = Z[0].copy() if start is None else start
    run = _Run(Z, intercept, needed, budget, rng, threads, v, count_errors(Z, v))

    def result(stopped: str) -> Certificate:
        coef, offset = split_vector(run.v, intercept)
        return Certificate(
            errors=run.errors,
            least_errors=run.least,
            n_rows=n,
            coef=coef,
            intercept=offset,
            classes=classes,
            fit_intercept=intercept,
            method=run.method,
            stopped=stopped,
            witness=run.witness,
            columns=headers(X),
            given_errors=given_errors,
        )

    # The number of BLAS threads changes rounding, so a repeatable run has just one.
    blas_threads = None if max_work is None and threads > 1 else 1
    try:
        with progress_bar(budget, run.gap, progress), threadpool_limits(blas_threads):
            share = budget.share(0.2) if needed else Budget(0)
            run.offer_vector(search_halfspace(affordable_rows(Z, share, rng), rng, share, start))
            if method == "auto":
                _choose_methods(run)
            else:
                run.attempt(method, 1.0)
    except KeyboardInterrupt:
        raise Interrupted(result("interrupted")) from None
    return result(run.stopped)


@dataclass
class _Run:
    """The best halfspace and the best checked bound so far."""

    Z: Array
    intercept: bool
    needed: int
    budget: Budget
    rng: Generator
    n_jobs: int
    v: Array
    errors: int
    least: int = 0
    method: str = "none"
    witness: Witness | None = None
    cut_short: dict[str, bool] = field(default_factory=dict)  # each method's last attempt

    @property
    def goal(self) -> int:
        return min(self.needed, self.errors)

    @property
    def stopped(self) -> str:
        if self.least >= self.goal:
            return "optimal" if self.least == self.errors else "target reached"
        starved = any(self.cut_short.values()) or self.budget.exhausted
        return "out of budget" if starved else "no further progress"

    def gap(self) -> str:
        return f"{self.least} to {self.errors} errors"

    def offer_vector(self, v: Array) -> None:
        if (errors := count_errors(self.Z, v)) <= self.errors:
            self.v, self.errors = v, errors

    def attempt(self, method: str, share: float) -> None:
        """Give a method this share of the budget that is left, for its search and its checks."""
        if self.least >= self.goal or self.budget.exhausted:
            return
        # Checking an exact search repeats it. So it gets half the share, and is checked once.
        budget = self.budget.share(share / 2 if method == "exact" else share)
        allowed, previous = budget.remaining, 0
        options = {"intercept": self.intercept, "rng": self.rng, "n_jobs": self.n_jobs}
        results = PROVERS[method](self.Z, self.v, budget, target=self.goal, **options)
        for result in list(results)[-1:] if method == "exact" else results:
            if isinstance(result, np.ndarray):
                self.offer_vector(result)
                continue
            bound = self._offer(method, result)
            # A tree starts as one packing, whose gains say nothing about the tree's.
            steady = method == "packing" or isinstance(result, ConeWitness)
            if steady and self.method in STRIPS and budget.remaining < allowed:
                stages_left = 1 + log2(allowed / (allowed - budget.remaining))
                if _stays_behind(previous, bound, stages_left, self.least):
                    break
            previous = bound
        # Methods leave time for the last check, and an exact search that ends short was stopped.
        self.cut_short[method] = method == "exact" or budget.remaining < 0.3 * allowed

    def _offer(self, method: str, witness: Witness) -> int:
        """Check a witness, keep it if it is the best so far, and return what it proves."""
        if isinstance(witness, ExactWitness):
            self.offer_vector(witness.direction)
            if witness.bound <= self.least:  # not worth a replay
                return 0
        try:
            bound = int(witness.check(self.Z))
        except ValueError as fault:
            warn(f"A {method} proof failed its check and was dropped: {fault}", RuntimeWarning, 5)
            return 0
        if bound > self.least:
            name = "packing" if isinstance(witness, PackingWitness) else method
            self.least, self.witness, self.method = bound, witness, name
        return bound


def _stays_behind(previous: int, bound: int, stages: float, leader: int) -> bool:
    """Whether a bound misses ``leader`` even if it repeats its last gain at each stage left."""
    return 0 < previous < bound and stages * log2(bound / previous) < log2(leader / bound)


def _choose_methods(run: _Run) -> None:
    """Run the methods that can win at this size, the quickest to a good bound first."""
    n, dimension = run.Z.shape
    ceiling = n // (dimension + 1)  # for a packing of rows in general position
    # Repeated values allow smaller conflicts, and with them a packing can pass its ceiling.
    sample = run.Z[:: n // 1000 + 1, : dimension - run.intercept]
    has_ties = len(np.unique(np.abs(sample))) < 0.9 * sample.size
    sweeps = run.budget.remaining / costs.full_sweep(n, dimension + 1, run.errors)
    can_branch = sweeps > BRANCHING_SWEEPS

    if run.goal <= min(0.75 * run.errors, ceiling):
        run.attempt("packing", 0.1)
    if dimension == EXACT_COLUMNS and can_branch:  # here either may be much the faster
        run.attempt("cones", 0.03)
        run.attempt("exact", 0.3)
    elif dimension <= EXACT_COLUMNS:
        run.attempt("exact", 0.6)

    # Strips win only where a packing would run short of rows.
    strips = "sos" if dimension <= SOS_COLUMNS else "spectral"
    crowded = run.errors > ceiling / 2 and n >= 20 * dimension**2
    if crowded and 2 <= dimension <= angles.MAX_COLUMNS:
        if can_branch:  # on skewed rows strips are slow and weak, which a short race shows
            run.attempt(strips, 0.05)
            run.attempt("packing", 0.02)
        if not can_branch or (run.method == strips and run.cut_short[strips]):
            run.attempt(strips, 0.8 if run.errors > ceiling else 0.2)

    strips_suffice = run.method == strips and run.least >= angles.NEARLY * run.errors
    if has_ties or (not strips_suffice and (can_branch or run.least < ceiling)):
        run.attempt("cones" if can_branch else "packing", 1.0)
    if run.goal - run.least <= EXACT_GAP and dimension > EXACT_COLUMNS:
        run.attempt("exact", 1.0)


def check_columns(method: str, dimension: int) -> None:
    """Refuse more columns than the method takes, before any work is done."""
    low, high = (2, angles.MAX_COLUMNS) if method in STRIPS else (1, MAX_COLUMNS)
    limit = f"method={method!r} takes {low} to {high} columns, counting the intercept"
    require(low <= dimension <= high, f"{limit}, and here there are {dimension}.")


def _least_count(share: float, n: int) -> int:
    """The least count with ``count / n >= share``, as floating point evaluates that."""
    near = ceil(share * n)
    return next(count for count in (near - 1, near, near + 1) if count / n >= share)


def _given_errors(
    X: Any, classes: Array, signs: Array, classifier: Any, predictions: Any
) -> int | None:
    if classifier is not None:
        require(predictions is None, "Pass classifier or predictions, not both.")
        predictions = classifier.predict(deepcopy(X))  # a pipeline may scale its input in place
    if predictions is None:
        return None
    predicted = column_or_1d(predictions).astype(object)
    n, count = len(signs), len(predicted)
    require(count == n, f"The lengths differ: there are {n} rows and {count} predictions.")
    if unknown := set(predicted) - set(classes.tolist()):
        raise ValueError(
            f"The predictions hold {min(unknown, key=str)!r}, which is not one of the labels "
            f"{classes.tolist()}. Pass predicted labels, not scores."
        )
    return int(np.count_nonzero((predicted == classes[1]) != (signs > 0)))


def _linear_rule(classifier: Any, dimension: int, intercept: bool) -> Array | None:
    """The vector of a linear classifier, for the search to start from."""
    coef = np.ravel(getattr(classifier, "coef_", []))
    v = np.append(coef, getattr(classifier, "intercept_", 0.0)) if intercept else coef
    return v.astype(np.float64) if len(v) == dimension and coef.any() else None
