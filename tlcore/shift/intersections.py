"""Intersections of halfspaces under distribution shift."""

import numpy as np

from tlcore.learners.sigmoid import SigmoidClassifier
from tlcore.numerics.validation import Array, Seed, check_integer, own_stream
from tlcore.shift.hulls import HullShiftLearner, in_cone

MAX_FACES = 4
NET_SIZE = 1000
SEARCH_ROWS = 2000
ROUNDS = 3


class IntersectionShiftLearner(HullShiftLearner):
    """Learn an intersection of halfspaces through the origin from noise-free labels.

    After Algorithm 1 of Klivans, Stavropoulos and Vasilyan (2024, *Learning Intersections of
    Halfspaces with Distribution Shift*). The second class is the inside. On the Gaussian, its rows
    have variance below 1 only in the span of the normals, so a net there holds good candidates.

    Departures: the net is random and far coarser than the paper's; we search it one face at a time,
    and refit each face. In place of its tests, an argument of our own counts the rows whose label
    convexity does not force. A row is inside if it is in the cone of the inside rows, and outside
    if adding it to that cone would take in an outside row. That holds for any number of faces and
    any marginal, at a joint error of 0, and costs what :class:`SeparableShiftLearner` does.

    Args:
        faces: The number of halfspaces to fit, at most 4.
        random_state: Seeds the net.

    Attributes:
        normals_, net_ (ndarray): The unit normals of the faces, and those that were searched, one
            in each row.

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
        self.net_ = net / np.linalg.norm(net, axis=1, keepdims=True)
        some = rng.permutation(len(X))[:SEARCH_ROWS]
        self.normals_ = self.net_[_search_net(self.net_ @ X[some].T > 0, inside[some], faces)]
        for face in list(range(faces)) * ROUNDS:
            others = np.delete(self.normals_, face, axis=0)
            rows = (X @ others.T).min(axis=1, initial=1) > 0  # no other face decides their label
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
