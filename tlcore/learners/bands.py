"""What the three polynomial-time learners share: a band round the boundary that keeps halving."""

from collections.abc import Iterator

import numpy as np
from numpy.random import Generator

from tlcore.learners.base import HalfspaceClassifier, Rule
from tlcore.numerics.geometry import unit, whitening
from tlcore.numerics.validation import (
    Array,
    Seed,
    check_integer,
    check_number,
    own_stream,
    row_chunks,
)

REACH = 4  # a band extends this many widths to each side of the boundary
BATCH_ROWS = 10_000  # in one round, unless there are many columns
GATHER_COST = 8  # picking out a row costs about as much as reading this many in order


class BandClassifier(HalfspaceClassifier):
    """Refine a halfspace on the rows near its boundary, for widths 1/2, 1/4, 1/8 and so on.

    The right width is about opt, which is unknown. So each round leaves a candidate, and the one
    with the fewest training errors wins. A subclass writes one round, ``_refine``.
    """

    _has_intercept = False

    def __init__(self, *, min_width: float = 1e-3, steps: int = 20, random_state: Seed = 0) -> None:
        self.min_width = min_width
        self.steps = steps
        self.random_state = random_state

    def _refine(self, band: Array, signs: Array, w: Array, threshold: float, width: float) -> Rule:
        """Improve ``sign(w.x - threshold)`` on the whitened rows of a band. ``w`` has length 1."""
        raise NotImplementedError

    def _fit_halfspace(self, X: Array, signs: Array) -> Rule:
        check_number("min_width", self.min_width, 1e-9, 0.5)
        check_integer("steps", self.steps)
        candidates = list(self._rounds(X, signs, own_stream(self.random_state, "bands")))
        if self._has_intercept:
            candidates.insert(0, (np.zeros(X.shape[1]), 1.0))
        return fewest_errors(X, signs, candidates)

    def _rounds(self, X: Array, signs: Array, rng: Generator) -> Iterator[Rule]:
        """Yield the normal and intercept at the start, and after each round."""
        n, d = X.shape
        batch = max(BATCH_ROWS, 200 * d)
        pilot = X[_some(n, batch // 2, rng)]
        centre = np.median(pilot, axis=0) if self._has_intercept else np.zeros(d)
        transform = _unit_whitening(pilot - centre)

        weights = signs - signs.mean() if self._has_intercept else signs
        w, threshold = unit((weights / n) @ X @ transform), 0.0
        if self._has_intercept:
            threshold = np.quantile((pilot - centre) @ (transform @ w), np.mean(signs < 0))

        width, share = 0.5, 1.0
        pool, anchor, slack = np.arange(0), np.append(w, threshold), 0.0
        while True:
            normal = transform @ w
            intercept = -float(threshold + centre @ normal)
            yield normal, intercept
            if width < self.min_width:
                return
            # A wide band fills its batch from a subsample. A thin one takes a pass over all rows,
            # whose result serves later rounds too, for as long as the boundary hardly moves.
            wanted = int(batch / share)
            if np.linalg.norm(np.append(w, threshold) - anchor) < slack:
                rows = pool[np.abs(X[pool] @ normal + intercept) < REACH * width]
            elif GATHER_COST * wanted < n:
                rows = _some(n, wanted, rng)
                rows = rows[np.abs(X[rows] @ normal + intercept) < REACH * width]
                share = len(rows) / wanted / 2
            else:
                rows = np.flatnonzero(np.abs(X @ normal + intercept) < REACH * width)
                if GATHER_COST * len(rows) < n:
                    pool, anchor, slack = rows, np.append(w, threshold), width / 2
            if len(rows) < 2 * d:
                return
            rows = rows[_some(len(rows), batch, rng)]
            band = (transform.T @ (X[rows] - centre).T).T  # column-major, for faster products
            w, threshold = self._refine(band, signs[rows], w, threshold, width)
            width /= 2


def fewest_errors(X: Array, signs: Array, candidates: list[Rule]) -> Rule:
    """The last of the best among the (normal, intercept) pairs and their negations, in one pass."""
    normals, intercepts = map(np.array, zip(*candidates))
    right = np.zeros((len(candidates), 2), dtype=np.int64)
    for rows in row_chunks(len(X), 4 * len(candidates)):
        margins = normals @ X[rows].T
        margins += intercepts[:, None]
        margins *= signs[rows]
        right += [(np.count_nonzero(m < 0), np.count_nonzero(m > 0)) for m in margins]
    best, upright = np.argwhere(right == right.max())[-1]
    side = 1 if upright else -1
    return side * normals[best], side * intercepts[best] + 0.0  # adding 0.0 clears a minus zero


def _some(n: int, count: int, rng: Generator) -> Array:
    """At most ``count`` distinct positions below ``n``, in order."""
    return np.arange(n) if n <= count else np.sort(rng.choice(n, count, False, shuffle=False))


def _unit_whitening(rows: Array) -> Array:
    """A whitening under which a typical entry has size 1, so that widths have a fixed meaning."""
    transform = whitening(rows)
    sizes = np.abs(rows @ transform).mean(axis=1)
    return transform / (np.sqrt(np.pi / 2) * np.median(sizes[sizes > 0]) if sizes.any() else 1)
