"""The published argument that a stationary halfspace is near-optimal, with explicit constants.

It follows Gollakota, Klivans, Stavropoulos and Vasilyan (2024); the constants are ours. Write the
best normal as ``cos(a) w + sin(a) u``, with ``s = w.x`` and z the rest of x. Average over a band
``|s| <= width`` that holds a share p of the rows, and measure

- ``gradient``: the length of the mean of ``y z``;
- ``spread``: the largest mean of ``(u.z)^2`` over unit u;
- ``floor``: a lower bound on the mean of ``|u.z|``, from Hoelder's inequality.

The best halfspace has the sign of ``u.z`` wherever ``|u.z| > |s cot(a)|``, and by Cauchy-Schwarz
its errors move the mean of ``y u.z`` by at most ``2 sqrt(spread opt / p)``. Hence

    |tan(a)|  <=  2 mean|s| / (floor - gradient - 2 sqrt(spread opt / p)).

A small opt forces a small angle. The wedge bound then says that w or -w errs on little more than
opt. If both err on more, opt is not that small. All of this holds on any sample.
"""

from dataclasses import dataclass

import numpy as np

from tlcore.numerics.validation import Array, check_direction
from tlcore.polynomials.basis import MAX_FEATURES, Basis
from tlcore.testers.hypercontractivity import certify_moments
from tlcore.testers.partition import Strips

ROUNDING_ALLOWANCE = 1e-6
# Band masses to try, as shares of the error. For Gaussian rows the best is near 1/10.
BAND_SHARES = np.geomspace(0.03, 0.3, 7)
SETTLING_STEPS = 30


@dataclass(frozen=True)
class Band:
    """What the argument measures in one band."""

    mass: float
    mean_distance: float
    gradient: float
    spread: float
    floor: float

    @classmethod
    def measure(cls, s: Array, z: Array, signs: Array, n_total: int, method: str) -> "Band":
        """Measure the rows of a band, taken from a sample of ``n_total`` rows."""
        # The argument is tightest on whitened z. That lengthens ``u.z`` by at most ``stretch``,
        # so s is lengthened to match.
        variances, axes = np.linalg.eigh(z.T @ z / len(z))
        scales = 1 / np.sqrt(np.maximum(variances, 1e-6 * variances[-1] or 1))
        z, stretch = z @ (axes * scales), scales.max()
        bounds = certify_moments(z, method)
        floor = bounds.least_second**1.5 / np.sqrt(bounds.largest_fourth)
        gradient = np.linalg.norm(signs @ z) / len(z)
        distance = stretch * np.abs(s).mean()
        return cls(len(z) / n_total, distance, float(gradient), bounds.largest_second, floor)

    def angle(self, opt: float) -> float:
        """The largest angle to the best normal or its negation, if the least error is ``opt``."""
        noise = 2 * np.sqrt(self.spread * opt / self.mass)
        room = self.floor * (1 - ROUNDING_ALLOWANCE) - self.gradient - noise
        return float(np.arctan(2 * self.mean_distance / room)) if room > 0 else np.pi / 2


def stationarity_lower_bound(
    X: Array, signs: Array, direction: Array, method: str = "spectral"
) -> float:
    """A share of the rows on which every halfspace through the origin errs, ties included.

    On Gaussian samples it is some hundreds of times below the truth. :func:`tlcore.certify` is
    far tighter. It is the better of the bounds from ``direction`` and from a stationary direction
    near it. ``method`` says how fourth moments are certified, as in :func:`certify_moments`.
    """
    direction = check_direction(direction, X.shape[1])
    candidates = direction, _stationary_direction(X, signs, direction)
    return max(_refuted(X, signs, candidate, method) for candidate in candidates)


def _refuted(X: Array, signs: Array, direction: Array, method: str) -> float:
    """The largest value of opt that the bands round one unit vector refute."""
    n, d = X.shape
    s = X @ direction
    distances = np.sort(np.abs(s))
    # Rows within rounding of the boundary count as errors of neither w nor -w.
    blur = 4 * d * np.finfo(float).eps * max(float(X.max()), -float(X.min()))
    error = min(np.mean(signs * s < -blur), np.mean(signs * s > blur))
    if d == 1 or error == 0 or Basis(d - 1, 2).size > MAX_FEATURES:
        return 0.0

    cuts = np.unique(distances[np.geomspace(1, n, 120).astype(int) - 1])
    cuts = cuts[cuts > blur / ROUNDING_ALLOWANCE]
    strips = Strips(X, direction, np.concatenate([-cuts[::-1], cuts]))
    best = 0.0
    for size in np.unique(np.ceil(n * error * BAND_SHARES).astype(int)):
        rows = np.abs(s) <= distances[size - 1]
        band = Band.measure(
            s[rows] + np.copysign(blur, s[rows]), X[rows] @ strips.frame, signs[rows], n, method
        )
        refuted, possible = 0.0, error
        for _ in range(30):
            opt = (refuted + possible) / 2
            reach = strips.wedge_bound(band.angle(opt)) * (1 + 10 * ROUNDING_ALLOWANCE)
            refuted, possible = (opt, possible) if opt + reach < error else (refuted, opt)
        best = max(best, refuted)
    return float(best)


def _stationary_direction(X: Array, signs: Array, direction: Array) -> Array:
    """Move a unit vector to where one of the argument's bands has almost no gradient.

    A learner returns its most accurate iterate, which need not be stationary. A bound on opt may
    come from any direction, so this search has no bearing on soundness.
    """
    margins = signs * (X @ direction)
    size = int(np.count_nonzero(margins <= 0) * BAND_SHARES[2]) + 1
    near = np.argpartition(np.abs(margins), min(20 * size, len(X) - 1))[: 20 * size]
    rows = signs[near, None] * X[near]
    for step in range(SETTLING_STEPS):
        distances = np.abs(rows @ direction)
        width = np.partition(distances, size - 1)[size - 1]
        pull = rows[distances <= width].mean(axis=0)
        pull -= (pull @ direction) * direction
        direction = check_direction(direction + width * pull / (1 + step / 4), len(direction))
    return direction
