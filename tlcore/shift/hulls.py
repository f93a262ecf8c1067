"""Exact disagreement regions for noise-free labels, under any marginal."""

from contextlib import suppress

import numpy as np
from scipy.optimize import nnls

from tlcore.numerics.arithmetic import cancels, integer_matrix, integer_rows, rounded_rows
from tlcore.numerics.budget import Budget
from tlcore.numerics.conflicts import UNUSED, proved_conflicts
from tlcore.numerics.geometry import (
    count_errors,
    signed_rows,
    unit_rows,
    whitening,
    widest_separator,
)
from tlcore.numerics.validation import Array, own_stream
from tlcore.search.local import search_halfspace
from tlcore.shift.base import Finding, NoBound, ShiftLearner, compare_regions, hold_out

TOLERANCE = 1e-11
NUDGE, MOST_NUDGES = 1e-7, 12  # to move a query off the wall between two small cones
LOOKAHEAD = 256  # queries tried against each small cone
MOST_HELD = 500


def in_cone(generators: Array, queries: Array) -> Array:
    """Mark the queries that are nonzero, nonnegative combinations of the generators.

    A query is marked once it is proved, on the rows as given, that its negative conflicts with a
    few generators. One that lies within rounding of a face of the cone may be missed.
    """
    rows, transform = np.vstack([generators, -queries]), whitening(generators)
    generators, queries = _spread(generators, queries, transform)
    inside = np.zeros(len(queries), dtype=bool)
    pending = np.flatnonzero(np.linalg.norm(queries, axis=1) > 0.5)  # neither zero nor overflowed
    rng, nudges = own_stream(0, "hulls"), np.zeros(queries.shape[1])
    for _ in range(MOST_NUDGES):
        supports = _small_cones(generators, queries[pending] + nudges)
        listed = np.column_stack([supports, len(generators) + pending])[supports[:, 0] != UNUSED]
        pending = listed[:, -1] - len(generators)
        inside[pending] = proved_conflicts(rows, listed, transform)
        for members in listed[~inside[pending]]:
            exact = integer_rows(rows[members[members != UNUSED]])
            inside[members[-1] - len(generators)] = cancels(exact) and not cancels(exact[:-1])
        if not len(pending := pending[~inside[pending]]):
            break
        nudges = NUDGE * rng.standard_normal(len(generators)) @ generators / len(generators) ** 0.5
    return inside


def _small_cones(generators: Array, queries: Array) -> Array:
    """For each query, a padded list of generators whose cone seems to hold it, or of none.

    Each step projects one query onto the cone of the few generators needed so far. That yields a
    small cone that holds it, a plane that separates it, or one more generator to use. The cone or
    the plane often settles many other queries too.
    """
    supports = np.full(queries.shape, UNUSED)
    pending, used = np.arange(len(queries)), [0]
    while len(pending):
        ahead, pool = pending[:LOOKAHEAD], generators[used]
        weights = nnls(pool.T, queries[ahead[0]], maxiter=100 * sum(pool.shape))[0]
        residual = queries[ahead[0]] - weights @ pool
        if np.abs(residual).max() < TOLERANCE:
            support, held = np.array(used)[weights > 0], ahead == ahead[0]
            if len(support) == queries.shape[1]:
                with suppress(np.linalg.LinAlgError):
                    held |= (queries[ahead] @ np.linalg.inv(pool[weights > 0])).min(axis=1) > NUDGE
            supports[ahead[held], : len(support)] = support
            pending = np.r_[ahead[~held], pending[LOOKAHEAD:]]
            continue
        residual /= np.linalg.norm(residual)
        reach = generators @ residual
        if reach.max() > TOLERANCE and reach.argmax() not in used:
            used.append(int(reach.argmax()))
        else:
            pending = pending[1:][queries[pending[1:]] @ residual <= max(reach.max(), TOLERANCE)]
    return supports


def _spread(generators: Array, queries: Array, transform: Array) -> tuple[Array, Array]:
    """Unit rows, in coordinates where the generators are evenly spread."""
    W = unit_rows(generators, transform)
    if np.linalg.eigvalsh(W.T @ W)[0] < TOLERANCE * len(W):  # a direction may be lost in rounding
        exact = integer_matrix(transform)
        generators, queries = (rounded_rows(integer_rows(A) @ exact) for A in (generators, queries))
        transform = whitening(generators)
    return unit_rows(generators, transform), unit_rows(queries, transform)


class HullShiftLearner(ShiftLearner):
    """Answers a row only if every concept that fits the training rows gives it the same label.

    A subclass writes ``_fit_consistent``, which says whether the labels may be noise-free, and
    ``_certain``. A few hundred rows are held out, to tell a shift from a shortage of data.
    """

    def _fit_consistent(self, X: Array, signs: Array) -> bool:
        raise NotImplementedError

    def _certain(self, X: Array) -> Array:
        raise NotImplementedError

    def _fit(self, X: Array, signs: Array) -> None:
        held = hold_out(signs, MOST_HELD)
        self._consistent = self._fit_consistent(X[~held], signs[~held])
        self._held_rows, self._held_signs = X[held], signs[held]

    def _assess(self, X: Array, joint_error: float, failure: float) -> Finding:
        if joint_error:
            raise NoBound("this learner needs a joint error of 0")
        if self._consistent:
            certain = self._certain(np.vstack([X, self._held_rows]))
            tested, held = np.split(certain, [len(X)])
            wrong = (self._decide(self._held_rows) > 0) != (self._held_signs > 0)
            if not (held & wrong).any():
                evidence = compare_regions(~tested, ~held, failure)
                return Finding(np.mean(~tested), evidence, tested, 0.0)
        raise NoBound(f"the training labels do not fit {self.concepts_} exactly")


class SeparableShiftLearner(HullShiftLearner):
    """Separate the labels by a halfspace, and count the test rows that any other could relabel.

    The disagreement region of Klivans, Stavropoulos and Vasilyan (2024, *Testable Learning with
    Distribution Shift*). They enclose it using the Gaussian. We compute it, for any marginal but
    only at a joint error of 0: every separator labels x as y exactly when ``y (x, 1)`` lies in the
    cone of the training rows so signed. A row costs one small least-squares problem and its proof,
    which is slower, in integers, on a face or with dependent columns.

    >>> import tlcore as tl
    >>> model = tl.SeparableShiftLearner().fit([[0], [1], [2], [7], [8], [9]], [0, 0, 0, 1, 1, 1])
    >>> model.test([[-5], [4], [50]], joint_error=0).answered
    array([ True, False,  True])
    """

    def _fit_consistent(self, X: Array, signs: Array) -> bool:
        self.concepts_, self._centre = "halfspaces", np.median(X, axis=0)
        self._signed = signed_rows(X, signs, intercept=True)  # not centred, since that rounds
        Z = signed_rows(X - self._centre, signs, intercept=True)
        transform = whitening(Z)
        self._vector = transform @ widest_separator(unit_rows(Z, transform))
        if count_errors(Z, self._vector):  # there will be no bound, but still predict well
            self._vector = search_halfspace(Z, own_stream(0, "hulls"), Budget(max_work=5))
        return count_errors(Z, self._vector) == 0

    def _decide(self, X: Array) -> Array:
        return (X - self._centre) @ self._vector[:-1] + self._vector[-1]

    def _certain(self, X: Array) -> Array:
        predictions = np.where(self._decide(X) > 0, 1.0, -1.0)
        return in_cone(self._signed, signed_rows(X, predictions, intercept=True))
