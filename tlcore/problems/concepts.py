"""Concepts beyond halfspaces.

A concept is any function ``X -> labels`` of -1.0 or +1.0. Boolean ones read a positive entry as
true. A convex set with flat sides is an :class:`Intersection`, and a round one a :class:`Ball`.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from tlcore.numerics.validation import (
    Array,
    check_choice,
    check_integer,
    check_number,
    check_points,
)
from tlcore.problems.noise import sign

Concept = Callable[[Array], Array]


@dataclass(frozen=True, eq=False)
class Intersection:
    """The AND of the halfspaces ``normals[j] @ x >= thresholds[j]``.

    >>> import numpy as np
    >>> from tlcore.problems.concepts import Intersection
    >>> Intersection(np.eye(2), [0, -1])([[1, 0], [1, -2]])
    array([ 1., -1.])
    """

    normals: Any
    thresholds: Any = 0.0

    def __call__(self, X: Any) -> Array:
        margins = check_points(X) @ check_points(self.normals).T
        return sign((margins - check_points([np.ravel(self.thresholds)])).min(axis=1))


@dataclass(frozen=True)
class Ball:
    """The ball about the origin: a convex set that is no finite intersection of halfspaces."""

    radius: float

    def __call__(self, X: Any) -> Array:
        radius = check_number("radius", self.radius, 0)
        return sign(radius - np.linalg.norm(check_points(X), axis=1))


@dataclass(frozen=True, eq=False)
class PolynomialThreshold:
    """The sign of a :class:`~tlcore.Polynomial`, or of any function from rows to numbers."""

    polynomial: Callable[[Array], Array]

    def __call__(self, X: Any) -> Array:
        return sign(self.polynomial(check_points(X)))


@dataclass(frozen=True)
class DNF:
    """An OR of ANDs. Each term maps its columns to the sign that it requires.

    >>> from tlcore.problems.concepts import DNF
    >>> DNF([{0: 1, 1: -1}, {2: 1}])([[1, -1, -1], [1, 1, -1]])
    array([ 1., -1.])
    """

    terms: Sequence[Mapping[int, int]]

    def __call__(self, X: Any) -> Array:
        true = check_points(X) > 0
        satisfied = np.zeros(len(true), dtype=bool)
        for term in self.terms:
            for column, required in term.items():
                check_integer("A term's column", column, 0, true.shape[1] - 1)
                check_choice("A term's sign", required, [-1, 1])
            satisfied |= (true[:, list(term)] == (np.array(list(term.values())) > 0)).all(axis=1)
        return 2.0 * satisfied - 1.0


def tribes(width: int, count: int) -> DNF:
    """The OR of ``count`` ANDs, each of its own ``width`` columns."""
    check_integer("width", width)
    starts = range(0, width * check_integer("count", count), width)
    return DNF([dict.fromkeys(range(start, start + width), 1) for start in starts])


@dataclass(frozen=True)
class DecisionTree:
    """Read one column, and follow that branch. A branch is another tree, or a label of -1 or +1.

    >>> from tlcore.problems.concepts import DecisionTree
    >>> DecisionTree(0, -1, DecisionTree(1, 1, -1))([[1, -1], [1, 1]])
    array([ 1., -1.])
    """

    column: int
    if_false: "DecisionTree | int"
    if_true: "DecisionTree | int"

    def __call__(self, X: Any) -> Array:
        points = check_points(X)
        column = check_integer("column", self.column, 0, points.shape[1] - 1)

        def follow(branch: DecisionTree | int) -> Array | float:
            if isinstance(branch, DecisionTree):
                return branch(points)
            check_choice("A leaf", branch, [-1, 1])
            return float(branch)

        return np.where(points[:, column] > 0, follow(self.if_true), follow(self.if_false))
