"""The linear program over masses on (t, y), in the notation of ``low_degree_proof``.

If the labels are orthogonal to every polynomial of the learner's degree, then 0 is an L1 fit, and
any cut of it errs on half of the rows. That exceeds opt by half the mean of ``y f(t)``, which the
program maximises. Its multipliers are the polynomials q and r.
"""

import numpy as np
from scipy.optimize import linprog

from tlcore.numerics.validation import Array
from tlcore.polynomials.basis import hermite
from tlcore.worst_cases.case import Boxes
from tlcore.worst_cases.gaussian import gaussian_mass, hermite_in_powers
from tlcore.worst_cases.low_degree_proof import LowDegreeProof
from tlcore.worst_cases.refinement import Scored

GRID = 3 * np.sinh(np.arange(-120, 121) / 70)  # to 8
DISTANT = np.geomspace(8.3, 300, 25)
HAIR = 1e-6  # between the two atoms on either side of a threshold
# Gaussian rows with random labels. Without them, a huge polynomial that vanishes on the other atoms
# would tell those two apart in a sample.
BACKGROUND = 0.004


class LowDegreeProgram:
    """The program for the learner and the tester of an empty proof."""

    def __init__(self, proof: LowDegreeProof) -> None:
        self.proof = proof

    def attain(self, threshold: float) -> Scored:
        """The largest excess found against the halfspace at this threshold."""
        proof, threshold = self.proof, min(threshold, 7)
        beside = [0] if proof.moments is None else [-HAIR, HAIR]
        low, high = self._places(np.union1d(GRID[threshold != GRID], np.add(threshold, beside)))
        f = np.where(low >= threshold, 1.0, -1.0)
        # A slight cost on large values picks a distribution that a finite sample can imitate.
        cost = 1e-3 * np.mean(hermite(low.clip(-8), proof.moments or 0) ** 2, axis=0)
        gains = np.array([f - cost, -f - cost])
        masses, _, _ = self._solve(low, high, gains, proof.degree, proof.moments)
        masses = np.c_[masses * (1 - BACKGROUND), [BACKGROUND / 2] * 2]
        low, high, f = np.append(low, -np.inf), np.append(high, np.inf), np.append(f, 0)
        y, place = np.nonzero(masses > 0)
        any_s = np.full(len(y), np.inf)
        corners = np.c_[low[place], -any_s], np.c_[high[place], any_s]
        boxes = Boxes(*corners, 1.0 - 2 * y, masses[y, place], mirrored=False)
        return Scored(f @ (masses[0] - masses[1]) / 2, boxes)

    def prove(self, low: float, high: float, enough: float) -> Scored:
        """A checked bound on the excess, for all thresholds from low to high."""
        proof = self.proof
        moments = proof.moments and proof.moments - proof.moments % 2
        top = proof.degree if moments is None else moments  # q cannot outgrow r
        points = np.concatenate([GRID, DISTANT, -DISTANT, np.clip([low, high], 0, 8)])
        left, right = self._places(np.unique(points))
        gains = np.where([right >= low, left <= high], 1.0, -1.0)
        _, q, r = self._solve(left, right, gains, min(proof.degree, top), moments)
        change = hermite_in_powers(top)
        sandwich = np.array([q @ change[: len(q)], r @ change[: len(r)]])
        # Far out, the polynomials dip between grid points. A small sum of squares mends that.
        cushion = sum(np.convolve(h, h)[: top + 1] for h in change[: top // 2 + 1])
        lifts = [0] if moments is None else np.geomspace(1e-6, 1e-2, 7)
        tries = (sandwich + np.outer([0, lift], cushion) for lift in lifts)
        return min(Scored(proof.part(low, high, lifted), lifted) for lifted in tries)

    def _places(self, points: Array) -> tuple[Array, Array]:
        """The points as atoms, or for the Gaussian the cells between them."""
        if self.proof.moments is not None:
            return points, points
        edges = np.concatenate([[-np.inf], points[np.abs(points) <= 7], [np.inf]])
        return edges[:-1], edges[1:]

    def _solve(
        self, low: Array, high: Array, gains: Array, degree: int, moments: int | None
    ) -> tuple[Array, Array, Array]:
        """Return the masses of each label, and q and r in the Hermite basis."""
        inflation, count = self.proof.inflation, len(low)
        if moments is None:  # the unknowns are shares of each cell
            ends, unit = np.array([low, high]).clip(-40, 40), gaussian_mass(low, high)
            primitives = hermite(ends, degree)[:-1] * np.exp(-(ends**2) / 2) / np.sqrt(2 * np.pi)
            integrals = (primitives[:, 0] - primitives[:, 1]).T / np.sqrt(np.arange(1, degree + 1))
            hidden, tested, means = np.vstack([unit, integrals.T]), np.eye(count), np.ones(count)
        else:  # each unknown is scaled by its largest feature, or the solver fails
            features = hermite(low, max(degree, moments))
            unit = 1 / np.abs(features).max(axis=0)
            hidden, tested = unit * features[: degree + 1], unit * features[: moments + 1]
            means = np.eye(moments + 1)[0] * (inflation or 1)
        matrix = np.block([[hidden, -hidden], [tested, tested]])
        targets, objective = np.append(np.zeros(degree + 1), means), (gains * unit).ravel()
        if inflation:  # an unlabelled measure makes up the difference to the inflated moments
            matrix = np.block([[matrix, np.vstack([0 * hidden, tested])], [unit, unit, 0 * unit]])
            targets, objective = np.append(targets, 1), np.append(objective, 0 * unit)
        found = linprog(-objective, A_eq=matrix, b_eq=targets)
        if not found.success:
            raise RuntimeError(f"The worst-case program was not solved: {found.message}")
        q, r, _ = np.split(-found.eqlin.marginals, np.cumsum([degree + 1, len(means)]))
        masses = found.x[: 2 * count].reshape(2, count).clip(0) * unit
        return masses, q, np.zeros(1) if moments is None else r
