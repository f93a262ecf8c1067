"""The spectral filter: remove few rows, so that the rest pass the spectral test."""

from dataclasses import KW_ONLY, dataclass
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.utils.validation import check_is_fitted

from tlcore.numerics.validation import (
    Array,
    Seed,
    check_integer,
    check_number,
    check_points,
    own_stream,
    row_chunks,
)
from tlcore.polynomials.basis import Polynomial
from tlcore.polynomials.moments import Moments
from tlcore.references.distributions import (
    DEFAULT_BOUND,
    Reference,
    check_reference,
    worst_polynomial,
)

REFERENCE_ROWS = 50_000


@dataclass(eq=False, repr=False)
class SpectralFilter(BaseEstimator):
    """Remove outliers until the remaining rows pass :class:`SpectralTester`.

    The filter of Goel, Shetty, Stavropoulos and Vasilyan (2024). It first drops rows of very high
    leverage. Then, while some polynomial p is too large on the sample, it drops the rows where
    ``p^2`` is above a level that the sample exceeds ``bound`` times as often as the reference.
    Both shares are of the rows still kept, so with a share r gone, honest rows make up at most
    ``1 / (bound (1 - r))`` of the next cut. At total variation rho from the reference, the share
    removed therefore stops at the first root of ``r = rho - log(1 - r) / bound``. For the default
    bound that is about 2 rho while rho is small, and there is no root beyond rho = 0.15. This
    leaves out ``slack`` and sampling error; on a finite sample chance alone can cause cuts.

    Two departures: the paper takes means over all the original rows, and we over those kept, so
    that they pass the tester as they stand; and of the valid levels we take the one where the
    sample's excess is largest. Each round costs one pass. Far from the reference, all rows may go.

    Args:
        degree: The highest degree of p.
        bound: The top eigenvalue at which to stop.
        reference (Gaussian, Hypercube or Empirical): The standard Gaussian by default.
        slack: The share of the reference that the leverage cap may remove.
        random_state: Seeds the reference sample from which tails are estimated.

    Attributes:
        inflation_ (float): The top eigenvalue on the kept rows, at most ``bound``. Soundness rests
            on this alone.
        removed_ (float): The share of the fitted rows that was removed.
        cuts_ (list of (Polynomial, float)): A row is kept if it is under the cap and every
            ``p(x)^2`` is at most its level.

    >>> import numpy as np
    >>> import tlcore as tl
    >>> X = np.random.default_rng(0).standard_normal((20_000, 3))
    >>> X[:400] = 4
    >>> keep = tl.SpectralFilter(degree=2).fit(X).keep(X)
    >>> bool(keep[:400].any()), bool(keep[400:].mean() > 0.99)
    (False, True)
    """

    degree: int = 2
    _: KW_ONLY
    bound: float = DEFAULT_BOUND
    reference: Reference | None = None
    slack: float = 1e-4
    random_state: Seed = 0

    def fit(self, X: Any, y: Any = None) -> Self:
        """Find the cuts. Labels are not used."""
        points = check_points(X, self, cast=False)
        bound = check_number("bound", self.bound, 1, strict=True)
        slack = check_number("slack", self.slack, 0, 1, strict=True)
        reference = self.reference_ = check_reference(self.reference)
        basis = self.basis_ = reference.basis(points.shape[1], check_integer("degree", self.degree))
        basis.check_size()

        def total(rows: Array) -> Array:
            moments = Moments(reference.basis(basis.d, 2 * basis.degree))
            for chunk in row_chunks(len(rows), basis.d):
                moments.add(points[rows[chunk]], standardise=reference.standardise)
            return moments.gram * moments.count

        self.cap_ = reference.leverage_quantile(basis, slack)
        self.cuts_: list[tuple[Polynomial, float]] = []
        kept = np.flatnonzero(self._under_cap(points))
        sums, honest = total(kept), None
        while True:
            self.inflation_, coef = worst_polynomial(sums / max(len(kept), 1), basis, reference)
            # The margin covers rounding in the running sums, which the tester does not share.
            if self.inflation_ <= bound * (1 - 1e-6) or not len(kept):
                break
            if honest is None:
                rng = own_stream(self.random_state, "filter")
                honest = reference.sample(REFERENCE_ROWS, basis.d, rng)
                honest = honest[self._under_cap(honest)]
            worst = Polynomial(basis, coef, reference.standardise)
            with np.errstate(over="ignore", invalid="ignore"):  # in rows already removed
                values = worst(points)[kept] ** 2
            level = _level(values, worst(honest) ** 2, bound)
            self.cuts_.append((worst, level))
            sums -= total(kept[values > level])
            kept = kept[values <= level]
        self.removed_ = 1 - len(kept) / len(points)
        return self

    @np.errstate(over="ignore", invalid="ignore")
    def keep(self, X: Any) -> Array:
        """A boolean mask of the rows to keep. The rows may be new ones."""
        check_is_fitted(self)
        points = check_points(X, self, reset=False, cast=False)
        mask = self._under_cap(points)
        if self.cuts_:
            coefs = np.column_stack([polynomial.coef for polynomial, _ in self.cuts_])
            levels = [level for _, level in self.cuts_]
            for rows, features in self.reference_.features(self.basis_, points):
                mask[rows] &= ((features @ coefs) ** 2 <= levels).all(axis=1)
        return mask

    @np.errstate(over="ignore", invalid="ignore")  # a row that overflows is not kept
    def _under_cap(self, X: Array) -> Array:
        parts = (self.reference_.leverage(self.basis_, X[rows]) for rows in row_chunks(*X.shape))
        return np.concatenate([leverage <= self.cap_ * (1 + 1e-9) for leverage in parts])


def _level(values: Array, honest: Array, bound: float) -> float:
    """The level above which the sample's tail most exceeds ``bound`` times the honest tail."""
    ranked = np.sort(values)[::-1]
    # Levels sit inside gaps between values, so that rounding cannot move a row across one.
    below = np.append(ranked[1:], 0)
    levels = np.maximum((ranked + below) / 2, ranked * (1 - 1e-6))
    honest_tail = 1 - np.searchsorted(np.sort(honest), levels, side="right") / len(honest)
    excess = np.arange(1, len(ranked) + 1) / len(ranked) - bound * honest_tail
    excess[ranked - below <= 1e-9 * ranked] = -np.inf
    return float(levels[excess.argmax()])
