"""The intersection of halfspaces, or the convex set, with the fewest training errors."""

from collections.abc import Iterator
from heapq import heappop, heappush
from itertools import count
from typing import NamedTuple

import numpy as np
from scipy.optimize import nnls

from tlcore.learners.base import BinaryClassifier
from tlcore.numerics.geometry import unit_rows, whitening
from tlcore.numerics.validation import Array, check_integer

MAX_ROWS = 10_000
TOUCHING = 1e-7  # hulls nearer than this, after whitening, count as meeting


class _Face(NamedTuple):
    """One halfspace, and the negative rows that it must exclude."""

    excluded: tuple[int, ...]
    normal: Array


class _Node(NamedTuple):
    """What a branch of the search has decided so far."""

    given_up: tuple[int, ...]
    inside: tuple[int, ...]
    faces: tuple[_Face, ...]


class ExactIntersectionClassifier(BinaryClassifier):
    """Framework 1 for intersections of halfspaces and for convex sets, by branch and bound.

    The set holds the rows of ``classes_[1]``. The search takes a row that its present halfspaces
    get wrong, and either gives the row up or commits to it. A positive row must then lie inside
    every halfspace, and a negative row outside one. Branches with fewest rows given up go first.

    The time is exponential in the number of errors. In the plane, the default budget is enough for
    hundreds of rows with about ten errors. More than 10,000 rows are refused. Separation is decided
    in floating point, so classes within ``1e-7`` of touching, once whitened, count as inseparable.

    Parameters
    ----------
    halfspaces : int or None
        The most halfspaces allowed. ``None`` allows any number, which on a finite sample is the
        class of all convex sets.
    max_nodes : int
        The search stops after this many nodes, and returns the best set found.

    Attributes
    ----------
    errors_, lower_bound_, optimal_
        As for :class:`ExactClassifier`, over this class.

    Examples
    --------
    >>> X, y = [[0], [1], [2], [3]], [0, 1, 1, 0]
    >>> [ExactIntersectionClassifier(m).fit(X, y).errors_ for m in (1, 2, None)]
    [1, 0, 0]
    """

    def __init__(self, halfspaces: int | None = 2, *, max_nodes: int = 100_000) -> None:
        self.halfspaces = halfspaces
        self.max_nodes = max_nodes

    def _fit(self, X: Array, signs: Array) -> None:
        check_integer("The number of rows", len(X), 1, MAX_ROWS)
        most = len(X) if self.halfspaces is None else check_integer("halfspaces", self.halfspaces)
        self._centre = np.median(X, axis=0)
        lifted = self._lift(X)
        transform = whitening(lifted)
        rows = unit_rows(lifted, transform)

        self.errors_, order = len(X) + 1, count()
        queue = [(0, 0, _Node((), (), ()))]
        for _ in range(check_integer("max_nodes", self.max_nodes)):
            if not queue or queue[0][0] >= self.errors_:
                break
            node = heappop(queue)[2]
            normals = np.reshape([face.normal for face in node.faces], (-1, rows.shape[1])).T
            margins = signs * (rows @ normals).min(axis=1, initial=1)
            # A row on a boundary counts as wrong, lest rounding decide its label.
            wrong = int(np.count_nonzero(margins <= TOUCHING / 2))
            if wrong < self.errors_:
                self.errors_, self._normals = wrong, transform @ normals
            margins[list(node.given_up)] = np.inf
            if margins[row := int(margins.argmin())] <= TOUCHING / 2:
                for child in _branches(node, row, signs[row] > 0, rows, most):
                    heappush(queue, (len(child.given_up), -next(order), child))
        bound = min(queue[0][0], self.errors_) if queue else self.errors_
        self.lower_bound_, self.optimal_ = bound / len(X), bound == self.errors_

    def _decide(self, X: Array) -> Array:
        scores = self._lift(X) @ self._normals
        return scores.min(axis=1) if scores.size else np.ones(len(X))

    def _lift(self, X: Array) -> Array:
        return np.column_stack([X - self._centre, np.ones(len(X))])


def _branches(node: _Node, row: int, positive: bool, rows: Array, most: int) -> Iterator[_Node]:
    """Every feasible way to settle one row."""
    yield node._replace(given_up=(*node.given_up, row))
    if positive:
        inside, faces = (*node.inside, row), []
        for face in node.faces:
            holds = rows[row] @ face.normal > TOUCHING
            if (moved := face if holds else _separate(rows, inside, face.excluded)) is None:
                return
            faces.append(moved)
        yield _Node(node.given_up, inside, tuple(faces))
        return
    # With a halfspace to spare for every row, sharing one never helps.
    groups = [face.excluded for face in node.faces] + [()]
    for place in [len(node.faces)] if most >= len(rows) else range(min(len(groups), most)):
        if moved := _separate(rows, node.inside, (*groups[place], row)):
            yield node._replace(faces=(*node.faces[:place], moved, *node.faces[place + 1 :]))


def _separate(rows: Array, inside: tuple[int, ...], excluded: tuple[int, ...]) -> _Face | None:
    """The widest separator, whose normal is the point of the signed rows' hull nearest to 0."""
    signed = np.concatenate([rows[list(inside)], -rows[list(excluded)]])
    system = np.vstack([signed.T, np.ones(len(signed))])
    weights = nnls(system, np.eye(len(system))[-1], maxiter=100 * len(signed))[0]
    nearest = weights @ signed / weights.sum()
    if (distance := np.linalg.norm(nearest)) <= TOUCHING:
        return None
    return _Face(excluded, nearest / distance)
