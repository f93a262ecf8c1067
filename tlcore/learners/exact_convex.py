"""The intersection of halfspaces, or the convex set, with the fewest training errors."""

from collections.abc import Iterator
from functools import cache
from heapq import heappop, heappush
from itertools import count
from typing import NamedTuple

import numpy as np

from tlcore.learners.base import BinaryClassifier, ExactLearner
from tlcore.numerics.arithmetic import cancels, integer_rows
from tlcore.numerics.geometry import nearest_mixture, signed_rows, thin_cell, unit_rows, whitening
from tlcore.numerics.rounding import rounding_error
from tlcore.numerics.validation import Array, check_integer, check_number

MAX_ROWS = 10_000


class _Face(NamedTuple):
    """One halfspace, and the negative rows that it must exclude."""

    excluded: tuple[int, ...]
    normal: Array


class _Node(NamedTuple):
    """What a branch of the search has decided so far."""

    given_up: tuple[int, ...]
    inside: tuple[int, ...]
    faces: tuple[_Face, ...]


class ExactIntersectionClassifier(ExactLearner, BinaryClassifier):
    """Framework 1 for intersections of halfspaces and for convex sets, by branch and bound.

    The set holds the rows of ``classes_[1]``. The search takes a wrong row, and gives it up or
    commits to it: a positive row must then lie inside every halfspace, and a negative row outside
    one. A branch is ruled out only when its rows are proved to conflict; one that floating point
    cannot settle limits the lower bound. The time is exponential in the errors: the default
    suffices for hundreds of rows in the plane with about ten. Over 10,000 rows are refused.

    Args:
        halfspaces (int or None): The most halfspaces allowed. ``None`` allows any number, and so
            every convex set.
        max_nodes: The search stops after this many nodes, and returns the best set found.

    Attributes:
        errors_, lower_bound_, optimal_: As for :class:`ExactClassifier`, over this class.

    >>> import tlcore as tl
    >>> X, y = [[0], [1], [2], [3]], [0, 1, 1, 0]
    >>> [tl.ExactIntersectionClassifier(m).fit(X, y).errors_ for m in (1, 2, None)]
    [1, 0, 0]
    """

    def __init__(self, halfspaces: int | None = 2, *, max_nodes: int = 100_000) -> None:
        self.halfspaces = halfspaces
        self.max_nodes = max_nodes

    @np.errstate(over="ignore", invalid="ignore")  # a NaN counts as an error
    def _fit(self, X: Array, signs: Array) -> None:
        check_integer("The number of rows", len(X), 1, MAX_ROWS)
        most = len(X) if self.halfspaces is None else check_integer("halfspaces", self.halfspaces)
        check_number("The size of an entry of X", np.abs(X).max(), 0, 1e300)
        self._centre = np.median(X, axis=0)
        rows = _Rows(signed_rows(X, signs, intercept=True), self._lift(X) * signs[:, None])
        errors, order = len(X) + 1, count()
        queue = [(0, 0, _Node((), (), ()))]
        for _ in range(check_integer("max_nodes", self.max_nodes)):
            if not queue or queue[0][0] >= errors:
                break
            node = heappop(queue)[2]
            normals = np.reshape([face.normal for face in node.faces], (-1, X.shape[1] + 1)).T
            # A positive row must be on the right side of every face, and a negative row of one.
            by_face = rows.margins(normals)
            margins = signs * (signs[:, None] * by_face).min(axis=1, initial=np.inf)
            if (wrong := len(X) - int(np.count_nonzero(margins > 0))) < errors:
                errors, self._normals = wrong, normals
            margins[list(node.given_up)] = np.inf
            if not margins[row := int(margins.argmin())] > 0:
                for child in _branches(node, row, by_face[row] > 0, rows, most):
                    heappush(queue, (len(child.given_up), -next(order), child))
        self._report(errors, min(errors, rows.unsettled, *(q[0] for q in queue[:1])), len(X))

    def _decide(self, X: Array) -> Array:
        scores = self._lift(X) @ self._normals
        return scores.min(axis=1) if scores.size else np.ones(len(X))

    def _lift(self, X: Array) -> Array:
        return np.column_stack([X - self._centre, np.ones(len(X))])


class _Rows:
    """The signed rows, as given for proofs and centred for arithmetic."""

    def __init__(self, given: Array, centred: Array) -> None:
        self.given, self.centred, self.transform = given, centred, whitening(centred)
        self.lengths = np.abs(centred @ self.transform).sum(axis=1, keepdims=True)
        self.spread = unit_rows(centred, self.transform)
        self.cancel = cache(lambda members: cancels(integer_rows(given[list(members)])))
        self.unsettled = len(given)  # the fewest rows given up by a branch that was left open

    def margins(self, normals: Array, rows: list[int] | slice = slice(None)) -> Array:
        """Positive only where a row is right in spite of all rounding, that of centring too."""
        Z = self.centred[rows]
        blur = rounding_error(np.abs(Z) @ np.abs(normals), len(normals) + 1)
        return (Z @ normals - blur) / self.lengths[rows]

    def separate(self, node: _Node, excluded: tuple[int, ...]) -> _Face | None:
        """A halfspace that holds the node's inside rows and excludes these, if one is found."""
        rows = [*node.inside, *excluded]
        W = self.spread[rows]
        normal = (mixture := nearest_mixture(W)) @ W  # the point of the hull nearest to 0
        normal = self.transform @ normal / max(np.linalg.norm(normal), 1e-100)
        for close_up in (False, True):
            if close_up:
                transform, centre = thin_cell(self.centred[rows])
                normal = transform @ centre
                mixture = nearest_mixture(np.nan_to_num(unit_rows(self.centred[rows], transform)))
            if self.margins(normal[:, None], rows).min() > 0:
                return _Face(excluded, normal)
            members = tuple(rows[i] for i in np.argsort(-mixture) if mixture[i] > 0)
            if members and self.cancel(members):
                return None
        self.unsettled = min(self.unsettled, len(node.given_up))
        return None


def _branches(node: _Node, row: int, right: Array, rows: _Rows, most: int) -> Iterator[_Node]:
    """Every feasible way to settle one row, given the faces that it is ``right`` on."""
    yield node._replace(given_up=(*node.given_up, row))
    if rows.given[row, -1] > 0:
        node, faces = node._replace(inside=(*node.inside, row)), []
        for face, holds in zip(node.faces, right):
            if (moved := face if holds else rows.separate(node, face.excluded)) is None:
                return
            faces.append(moved)
        yield node._replace(faces=tuple(faces))
        return
    # With a halfspace to spare for every row, sharing one never helps.
    groups = [face.excluded for face in node.faces] + [()]
    for place in [len(node.faces)] if most >= len(rows.given) else range(min(len(groups), most)):
        if moved := rows.separate(node, (*groups[place], row)):
            yield node._replace(faces=(*node.faces[:place], moved, *node.faces[place + 1 :]))
