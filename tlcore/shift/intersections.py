"""Intersections of halfspaces under distribution shift."""

from typing import Any

import numpy as np
from sklearn.utils.validation import check_is_fitted

from tlcore.learners.sigmoid import SigmoidClassifier
from tlcore.numerics.streams import own_stream
from tlcore.numerics.validation import Array, Seed, check_integer, check_number, check_points
from tlcore.shift.hulls import HullShiftLearner, in_cone
from tlcore.testers.outcome import Outcome

MAX_FACES = 4
NET_SIZE = 1000
SEARCH_ROWS, LIST_ROWS = 2000, 10_000
ROUNDS = 3
MOST_CANDIDATES = 10_000  # every pair of them is compared


class IntersectionShiftLearner(HullShiftLearner):
    """Learn an intersection of halfspaces through the origin from noise-free labels.

    After Algorithm 1 of Klivans, Stavropoulos and Vasilyan (2024, *Learning Intersections of
    Halfspaces with Distribution Shift*). The second class is the inside. On the Gaussian, its rows
    have variance below 1 only in the span of the normals, so a net there holds good candidates.

    Departures: the net is random and far coarser than the paper's, and we search it one face at a
    time and then refit each face. :meth:`test_candidates` runs the paper's list and tests, whose
    constants are not explicit. :meth:`test` proves a bound, by an argument of our own that counts
    the rows whose label convexity does not force. A row is inside if it is in the cone of the
    inside rows, and outside if adding it to that cone would take in an outside row. That holds for
    any number of faces and any marginal, at a joint error of 0, and costs what
    :class:`SeparableShiftLearner` does.

    Parameters
    ----------
    faces : int
        The number of halfspaces to fit, at most 4.
    random_state : int, optional
        Seeds the net.

    Attributes
    ----------
    normals_ : ndarray
        One unit vector in each row.

    Examples
    --------
    >>> import numpy as np
    >>> import tlcore as tl
    >>> X, X_test = np.random.default_rng(0).standard_normal((2, 3000, 3))
    >>> model = tl.IntersectionShiftLearner(faces=2).fit(X, (X[:, 0] > 0) & (X[:, 1] > 0))
    >>> model.test(X_test + 1, joint_error=0).verdict
    'accept'
    """

    def __init__(self, faces: int = 2, *, random_state: Seed = 0) -> None:
        self.faces = faces
        self.random_state = random_state

    def _fit_consistent(self, X: Array, signs: Array) -> bool:
        self.concepts_ = "intersections of open halfspaces through the origin"
        faces = check_integer("faces", self.faces, 1, MAX_FACES)
        inside, rng = signs > 0, own_stream(self.random_state, "intersections")
        centred = X[inside] - X[inside].mean(axis=0)
        span = np.linalg.eigh(centred.T @ centred)[1][:, :faces]
        net = rng.standard_normal((NET_SIZE, span.shape[1])) @ span.T
        self._net = net / np.linalg.norm(net, axis=1, keepdims=True)
        some = rng.permutation(len(X))[:LIST_ROWS]
        self._listed, some = (X[some], inside[some]), some[:SEARCH_ROWS]
        self.normals_ = self._net[_search_net(self._net @ X[some].T > 0, inside[some], faces)]
        for face in list(range(faces)) * ROUNDS:
            rows = self._only_face(X, face)
            if len(np.unique(signs[rows])) == 2:
                normal = SigmoidClassifier(min_width=1e-4).fit(X[rows], signs[rows]).coef_[0]
                self.normals_[face] = normal / np.linalg.norm(normal)

        # Any outside row proves others outside, and one just beyond a face proves the most.
        self._inside, outside = X[inside], X[~inside]
        scores = outside @ self.normals_.T
        depth = np.sort(scores, axis=1)[:, 1] if faces > 1 else np.linalg.norm(outside, axis=1)
        nearness = np.arctan2(depth, np.abs(scores.min(axis=1)))
        self._anchors = [
            outside[rows[np.argsort(nearness[rows])[-X.shape[1] :]]]
            for rows in (np.flatnonzero(scores.argmin(axis=1) == face) for face in range(faces))
        ]
        return not in_cone(self._inside, outside).any()

    def test_candidates(self, X: Any, *, epsilon: float = 0.1) -> Outcome:
        """Run the paper's three tests on the test rows ``X``, for an error of ``epsilon``.

        The tolerances are the paper's, with its constant C set to 8, so ``accept`` is not a proof.
        The ``witness`` holds the candidates' normals. At most two faces can be listed.
        """
        check_is_fitted(self)
        X, faces = check_points(X, self, reset=False), check_integer("faces", self.faces, 1, 2)
        reach = check_number("epsilon", epsilon, 0, 1, strict=True) / (4 * faces)
        with np.errstate(over="ignore", invalid="ignore"):
            spread, scores = np.atleast_2d(np.cov(X.T, bias=True)), self._net @ X.T
        top = float(np.linalg.norm(spread, 2)) if np.isfinite(spread).all() else np.inf
        if not (outcome := Outcome.compare("the largest variance", top, 2)):
            return outcome
        crowd = np.mean(np.abs(scores) <= 2 * reach, axis=1).max()
        if not (outcome := Outcome.compare("the share of rows in a thin band", crowd, 5 * reach)):
            return outcome

        rows, inside = self._listed
        listed = _list_net(self._net @ rows.T > 0, inside, faces, epsilon / 5)
        if not 0 < len(listed) <= MOST_CANDIDATES:
            return Outcome("inconclusive", f"the list holds {len(listed)} candidates")
        labels = np.where((scores > 0)[listed].all(axis=1), 1, -1).astype(np.float32)
        apart = (1 - float((labels @ labels.T).min()) / len(X)) / 2
        name = "the largest disagreement between candidates"
        return Outcome.compare(name, apart, epsilon / 2, witness=self._net[listed])

    def _only_face(self, X: Array, face: int) -> Array:
        """The rows whose label no other face decides."""
        return (X @ np.delete(self.normals_, face, axis=0).T).min(axis=1, initial=1) > 0

    def _decide(self, X: Array) -> Array:
        return (X @ self.normals_.T).min(axis=1)

    def _certain(self, X: Array) -> Array:
        scores = X @ self.normals_.T
        positive, nearest = scores.min(axis=1) > 0, scores.argmin(axis=1)
        certain = np.zeros(len(X), dtype=bool)
        certain[positive] = in_cone(self._inside, X[positive])
        for face, anchors in enumerate(self._anchors):
            for anchor in anchors[::-1]:
                rows = ~positive & ~certain & (nearest == face)
                certain[rows] = in_cone(np.vstack([anchor, -self._inside]), X[rows])
        return certain


def _search_net(sides: Array, inside: Array, faces: int) -> Array:
    """Choose the net's best vector for each face in turn. ``sides`` says which rows each holds."""
    chosen = np.full(faces, (sides == inside).sum(axis=1).argmax())
    for face in list(range(faces)) * ROUNDS:
        others = sides[np.delete(chosen, face)].all(axis=0)
        chosen[face] = ((sides & others) == inside).sum(axis=1).argmax()
    return chosen


def _list_net(sides: Array, inside: Array, faces: int, error: float) -> Array:
    """Every choice of one or two of the net's vectors that errs on at most this share of rows."""
    first, second = (sides.astype(np.float32), sides * np.where(inside, -1, 1).astype(np.float32))
    good = inside.sum() + first @ second.T <= error * len(inside)
    return np.argwhere(np.triu(good) if faces == 2 else np.diag(good.diagonal()))[:, :faces]
