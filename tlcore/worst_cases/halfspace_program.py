"""The linear program over masses on (t, s, y), in the notation of ``halfspace_proof``.

It maximises the error of w, while the best halfspace errs on at most opt, the gradient is zero and
the tester's moments hold. Only the first two constraints join the strips. So we put prices on them,
solve each strip alone, and mix the answers (the decomposition of Dantzig and Wolfe).
"""

from collections.abc import Callable

import highspy
import numpy as np
from scipy.special import ndtr, ndtri

from tlcore.numerics.validation import Array
from tlcore.polynomials.basis import hermite
from tlcore.worst_cases.case import Boxes
from tlcore.worst_cases.gaussian import gaussian_mass, gaussian_moments, hermite_in_powers
from tlcore.worst_cases.halfspace_proof import LABELS, Dual, HalfspaceProof, Pair
from tlcore.worst_cases.refinement import Scored
from tlcore.worst_cases.simplex import MomentProblems

FAR = 1e4  # where the grids of a proof end
MOST_ROUNDS = 80
PROOF_SLACK = 1.03  # mending a dual between grid points costs in step with its price
Y = LABELS[:, None, None]  # tables are by label, cell and value of s

Response = Callable[[Array], tuple[Array, Array, Array]]


class HalfspaceProgram:
    """The program on cells of t whose relative width is about ``step``."""

    def __init__(self, pair: Pair, opt: float, step: float) -> None:
        self.pair, self.opt, self.step = pair, opt, step
        self.whole_plane = pair.degree is not None and pair.strips is None
        self.groups = np.array([0, np.inf])
        if self.whole_plane:
            self.cells = np.append(_stretched(6, 0.05, 0.12), np.inf)
        else:
            self.cells = np.append(_stretched(5, 4 * opt, step), np.inf)
        if pair.strips is not None:
            self.groups, self.cells = _group_strips(pair.strips, self.cells)
        self.proof = HalfspaceProof(pair, self.cells, self.groups, np.array([0, np.inf]), [])

    def climb(self) -> Scored:
        """The worst distribution found on a ladder of angles, at far less cost than a proof."""
        worst, cotangent, ratio = self.attain(1e-3), 1 / (self.opt + 0.05 * self.whole_plane), 1.7
        while worst.error < 0.499 and cotangent > 0.1 and ratio > 1.03:
            found = self.attain(cotangent / ratio)
            if found.error < 0.99 * worst.error:  # past the peak, so take a shorter step
                ratio **= 0.5
            else:
                worst, cotangent = max(worst, found, key=lambda w: w.error), cotangent / ratio
        return worst

    def attain(self, cotangent: float) -> Scored:
        """The worst distribution found whose best normal is at this angle."""
        near, far = self.cells[:-1, None], self.cells[1:, None]
        if self.whole_plane:  # t takes single values, whose moments are plain
            near = near.clip(1e-7)
            far = near * (1 + 1e-7)
        s, s_low, s_high = self._values(-cotangent * near, -cotangent * far.clip(0, 9), 40, 0.03)
        mass = gaussian_mass(near, far)
        below = (gaussian_mass(near, -s / cotangent) / mass).clip(0, 1)
        nodes, weights = np.polynomial.legendre.leggauss(8)
        kernel = self.pair.kernel(-ndtri(ndtr(-near) - mass * (nodes + 1) / 2)) @ weights / 2
        features = self._features(near, s, self.pair.degree or 0)
        # A slight cost on large values picks a distribution that a finite sample can imitate.
        cost = (0.002 if self.whole_plane else self.opt / 10) * np.mean(features**2, axis=2)
        constraints = np.stack([below, 1 - below]), Y * s * kernel[:, None]
        respond = self._responder(features, s_low, s_high)
        _, masses = self._mix((Y < 0) - cost, *constraints, respond)
        if masses is None:
            return Scored(0.0, None)
        if (most := masses[1].sum()) > 0.5:  # reversing w would help, so aim at one half
            _, mildest = self._mix((Y > 0) - cost, *constraints, respond)
            if mildest is not None and (least := mildest[1].sum()) < most:
                masses += min((most - 0.5) / (most - least), 1) * (mildest - masses)
        y, cell, place = np.nonzero(masses > 1e-15)
        low = np.column_stack([near[cell], s_low[cell, place]])
        high = np.column_stack([far[cell], s_high[cell, place]])
        boxes = Boxes(low, high, LABELS[y], masses[y, cell, place], mirrored=True)
        return Scored(masses.sum(axis=(1, 2)).min(), boxes)

    def prove(self, low: float, high: float, enough: float) -> Scored:
        """A checked bound for all angles whose cotangent is from low to high."""
        degree = 2 * ((self.pair.degree or 0) // 2)  # an odd top moment adds nothing
        near, far = self.cells[:-1, None], self.cells[1:, None]
        s, s_low, s_high = self._values(-low * near, -high * far, FAR, 0.1)

        def tables(s: Array) -> tuple[Array, Array, Array]:
            """The errors of w and of the best halfspace, and the gradient, at their worst."""
            noise = np.stack([s < -far * high - 1e-9, s > -near * low + 1e-9])
            kernel = np.where(Y * s > 0, self.pair.kernel(far), self.pair.kernel(near))
            return Y < 0, noise, Y * s * kernel

        def gains(s: Array) -> Array:
            error, noise, gradient = tables(s)
            return (error - dual.price * noise - dual.multiplier * gradient).max(axis=0)

        respond = self._responder(self._features(near, s, degree), s_low, s_high)
        dual, _ = self._mix(*tables(s), respond, 0.8 * enough)
        if degree:
            # The polynomials dip between grid points, most of all beside those that they touch.
            group = np.searchsorted(self.groups, self.cells[:-1], side="right") - 1
            touched = s.ravel()[respond(gains(s))[0]][group]
            beside = np.sinh(np.arcsinh(touched[..., None]) + np.linspace(-0.08, 0.08, 10))
            s = np.hstack([s, beside.reshape(len(s), -1)])
            q = self._responder(self._features(near, s, degree), s, s)(gains(s))[2]
            dual = self._lifted(dual._replace(polynomials=q @ hermite_in_powers(degree)), low, high)
        return Scored(min(self.proof.part(self.opt, low, high, dual), 0.5), dual)

    def _lifted(self, dual: Dual, low: float, high: float) -> Dual:
        """Add to each polynomial the multiple of its top power that best mends distant dips."""
        q, degree = dual.polynomials, dual.polynomials.shape[1] - 1
        masses = 2 * gaussian_mass(self.groups[:-1], self.groups[1:])
        top = np.eye(degree + 1)[-1] / gaussian_moments(degree)[-1]
        best, means = q.copy(), np.full(len(q), np.inf)
        for lift in dual.price * np.geomspace(1e-7, 1e-1, 7) + 1e-9:
            found = self.proof.raised_means(low, high, dual._replace(polynomials=q + lift * top))
            best[found < means], means = (q + lift * top)[found < means], np.fmin(found, means)
            if masses @ (means - q @ gaussian_moments(degree) - lift).clip(0) < self.opt / 50:
                break
        return dual._replace(polynomials=best)

    def _values(
        self, first: Array, last: Array, reach: float, spacing: float
    ) -> tuple[Array, Array, Array]:
        """For each cell, values of s that include two of its own, and the range behind each."""
        gaussian = self.pair.degree is None
        half = _stretched(5 if gaussian else reach, 1, max(spacing, 0.1 * self.whole_plane))
        shared = np.tile(np.append(half, -1.01 * half[1:]), (len(first), 1))
        s = np.hstack([shared, np.hstack([first, last]).clip(-half[-1])])
        if not gaussian:
            return s, s, s
        edges = np.pad(np.sort(s), [(0, 0), (1, 1)], constant_values=(-np.inf, np.inf))
        return ndtri(ndtr(edges[:, :-1]) / 2 + ndtr(edges[:, 1:]) / 2), edges[:, :-1], edges[:, 1:]

    def _features(self, t: Array, s: Array, degree: int) -> Array:
        """The orthonormal polynomials whose means are fixed. The mirror cancels odd ones."""
        i, j = np.indices((degree + 1, degree + 1)).reshape(2, -1)
        tested = (i + j <= degree) & ((i + j) % 2 == 0 if self.whole_plane else i == 0)
        i, j = i[tested], j[tested]
        return np.moveaxis(hermite(t, i.max())[i] * hermite(s, degree)[j], 0, 2)

    def _responder(self, features: Array, s_low: Array, s_high: Array) -> Response:
        """A map from gains to the accepted marginal that gains most: its places and masses."""
        cells, values, size = features.shape
        if self.pair.degree is None:
            masses = gaussian_mass(self.cells[:-1], self.cells[1:])[:, None]
            masses = 2 * (masses * gaussian_mass(s_low, s_high)).ravel()
            return lambda _: (np.arange(len(masses)), masses, np.zeros(0))
        shared = (
            cells * values if self.whole_plane else int((s_low == s_low[0]).all(axis=0).argmin())
        )
        starts = values * np.searchsorted(self.cells, self.groups[:-1])
        problems = MomentProblems(features.reshape(-1, size), starts, shared or values)
        group_masses = 2 * gaussian_mass(self.groups[:-1], self.groups[1:])[:, None]

        def respond(gains: Array) -> tuple[Array, Array, Array]:
            support, shares, polynomials = problems.maximise(gains.ravel())
            return support, group_masses * shares, polynomials

        return respond

    def _mix(
        self, error: Array, noise: Array, gradient: Array, respond: Response, enough: float = -1
    ) -> tuple[Dual, Array | None]:
        """The best prices, and the best mixture of responses if one meets both constraints."""
        tables = np.stack(np.broadcast_arrays(error, noise, gradient)).reshape(3, 2, -1)
        limit, proving = 10 / self.opt, enough >= 0  # a proof uses only that the gradient is <= 0
        allowed = [0, PROOF_SLACK if proving else 1, 0]
        master = highspy.Highs()
        master.silent()
        master.addVars(3, [0, 0 if proving else -limit, -limit], [limit, limit, np.inf])
        master.changeColCost(2, 1)
        prices, responses, best = np.array([3.0, 0.8]), [], Scored(np.inf, None)
        for _ in range(MOST_ROUNDS):
            gains = np.tensordot([1, *-prices], tables, 1)
            places, masses, polynomials = respond(np.maximum(*gains))
            where = (gains[1, places] > gains[0, places]).astype(int).ravel(), places.ravel()
            totals = tables[:, *where] @ masses.ravel() / self.opt - allowed
            responses.append((where, masses.ravel()))
            if (value := totals[0] - prices @ totals[1:]) < best.error:
                best = Scored(value, Dual(prices[0], prices[1], polynomials))
            master.addRow(totals[0], np.inf, 3, [0, 1, 2], [*totals[1:], 1])
            master.run()
            *solution, floor = master.getSolution().col_value
            prices = np.array(solution)
            if best.error <= max(enough / self.opt, 0, floor * (1 + self.step / 10)):
                break
        mixture = np.zeros(tables.shape[1:])
        for weight, (where, masses) in zip(master.getSolution().row_dual, responses):
            if weight and not proving:
                np.add.at(mixture, where, abs(weight) * masses)
        _, noisy, pull = np.tensordot(tables, mixture) / self.opt
        feasible = max(noisy - 1, abs(pull), abs(mixture.sum() - 1)) <= 1e-6
        return best.evidence, mixture.reshape(noise.shape) if feasible else None


def _stretched(reach: float, scale: float, step: float) -> Array:
    """Points from 0 to reach: evenly spaced below ``scale``, then geometrically, then wider."""
    x = np.arange(0, 8, step)
    points = scale * np.sinh(x + x**3 / 30)
    return np.append(points[points < 0.99 * reach], reach)


def _group_strips(strips: Array, wanted: Array) -> tuple[Array, Array]:
    """Join strips that are thinner than the wanted cells, and cut those that are wider."""
    inner = wanted[1:-1]
    strip = np.searchsorted(strips, inner)
    room = np.minimum(strips[strip] - inner, inner - strips[strip - 1])
    cuts = room > np.diff(wanted)[:-1] / 3
    groups = np.unique(
        np.concatenate([strips[strip - 1], strips[strip][cuts], strips[[0, -2, -1]]])
    )
    return groups, np.union1d(groups, inner[cuts])
