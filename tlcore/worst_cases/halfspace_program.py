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

MOST_ROUNDS = 80
MENDING_COST = 0.03  # of a dual between grid points, in opts for each unit of its price
NODES, WEIGHTS = np.polynomial.legendre.leggauss(8)
Y = LABELS[:, None, None]  # tables are by label, cell and value of s

# From the gain at each point to the best accepted marginal: its points, masses and polynomials.
Response = Callable[[Array], tuple[Array, Array, Array]]


class HalfspaceProgram:
    """The program on cells of t whose relative width is about ``step``."""

    def __init__(self, pair: Pair, opt: float, step: float) -> None:
        self.pair, self.opt, self.step = pair, opt, step
        self.even_degree = 2 * ((pair.degree or 0) // 2)  # slight distant mass mends an odd moment
        finest = min(4 * opt, 2 * pair.width)
        edges = _stretched(6, 0.05, 0.12) if pair.whole_plane else _stretched(5, finest, step)
        groups, cells = np.array([0, np.inf]), np.append(edges, np.inf)
        if pair.strips is not None:
            groups, cells = _group_strips(pair.strips, cells)
        self.proof = HalfspaceProof(pair, cells, groups, np.array([0, np.inf]), [])
        self.near, self.far = cells[:-1, None], cells[1:, None]
        self.group_masses = 2 * gaussian_mass(groups[:-1], groups[1:])
        if pair.whole_plane:  # t takes single values, whose moments are plain
            self.near = self.near.clip(1e-7)
            self.far = self.near * (1 + 1e-7)

    def climb(self) -> Scored:
        """The worst distribution found on a ladder of angles, at far less cost than a proof."""
        worst, ratio = self.attain(1e-3), 1.7
        cotangent = 1 / (self.opt + (0.05 if self.pair.whole_plane else 0))
        while worst.error < 0.499 and cotangent > 0.1 and ratio > 1.03:
            found = self.attain(cotangent / ratio)
            if found.error < 0.99 * worst.error:  # past the peak, so take a shorter step
                ratio **= 0.5
            else:
                worst, cotangent = max(worst, found), cotangent / ratio
        return worst

    def attain(self, cotangent: float) -> Scored:
        """The worst distribution found whose best normal is at this angle."""
        near, far, whole_plane = self.near, self.far, self.pair.whole_plane
        boundary = -cotangent * np.hstack([near, far.clip(0, 9)])
        s, s_low, s_high = self._grid(boundary, 40, 0.1 if whole_plane else 0.03)
        # t is Gaussian in each cell. Take its chance to be below the boundary, and the mean of K.
        mass = gaussian_mass(near, far)
        below = (gaussian_mass(near, -s / cotangent) / mass).clip(0, 1)
        kernel = self.pair.kernel(-ndtri(ndtr(-near) - mass * (NODES + 1) / 2)) @ WEIGHTS / 2
        # A slight cost on large values picks a distribution that a finite sample can imitate.
        size = np.mean(self._features(s, self.even_degree) ** 2, axis=2)
        cost = size * (0.002 if whole_plane else min(self.opt / 10, 50 * self.opt**2))
        noise, gradient = np.stack([below, 1 - below]), Y * s * kernel[:, None]
        respond = self._responder(s, s_low, s_high, self.pair.degree or 0)
        _, masses = self._mix((Y < 0) - cost, noise, gradient, respond)
        if masses is None:
            return Scored(0.0, None)
        if (most := masses[1].sum()) > 0.5:  # reversing w would help, so aim at one half
            _, mildest = self._mix((Y > 0) - cost, noise, gradient, respond)
            if mildest is not None and (least := mildest[1].sum()) < most:
                masses += min((most - 0.5) / (most - least), 1) * (mildest - masses)
        y, cell, place = np.nonzero(masses > 1e-15)
        low, high = np.c_[near[cell], s_low[cell, place]], np.c_[far[cell], s_high[cell, place]]
        boxes = Boxes(low, high, LABELS[y], masses[y, cell, place], mirrored=True)
        return Scored(masses.sum(axis=(1, 2)).min(), boxes)

    def prove(self, low: float, high: float, enough: float) -> Scored:
        """A checked bound for all angles whose cotangent is from low to high."""
        near, far, degree = self.near, self.far, self.even_degree
        s, s_low, s_high = self._grid(np.hstack([-low * near, -high * far]), 1e4, 0.1)

        def tables(s: Array) -> tuple[Array, Array, Array]:
            """The errors of w and of the best halfspace, and the gradient, at their worst."""
            noise = np.stack([s < -far * high - 1e-9, s > -near * low + 1e-9])
            kernel = np.where(Y * s > 0, self.pair.kernel(far), self.pair.kernel(near))
            return Y < 0, noise, Y * s * kernel

        def gains(s: Array) -> Array:
            error, noise, gradient = tables(s)
            return (error - dual.price * noise - dual.multiplier * gradient).max(axis=0).ravel()

        respond = self._responder(s, s_low, s_high, degree)
        dual, _ = self._mix(*tables(s), respond, 0.8 * enough)
        if degree:
            # The polynomials dip between grid points, most of all beside those that they touch.
            touched = s.ravel()[respond(gains(s))[0]][self.proof.group_of_cells()]
            beside = np.sinh(np.arcsinh(touched[..., None]) + np.linspace(-0.08, 0.08, 10))
            s = np.hstack([s, beside.reshape(len(s), -1)])
            _, _, q = self._responder(s, s, s, degree)(gains(s))
            dual = self._lifted(low, high, dual._replace(polynomials=q @ hermite_in_powers(degree)))
        return Scored(min(self.proof.part(self.opt, low, high, dual), 0.5), dual)

    def _lifted(self, low: float, high: float, dual: Dual) -> Dual:
        """Add to each polynomial the multiple of its top power that best mends distant dips."""
        q = dual.polynomials
        moments = gaussian_moments(q.shape[1] - 1)
        best, least = q.copy(), np.full(len(q), np.inf)
        for lift in dual.price * np.geomspace(1e-7, 1e-1, 7) + 1e-9:
            lifted = np.c_[q[:, :-1], q[:, -1] + lift / moments[-1]]
            means = self.proof.raised_means(low, high, dual._replace(polynomials=lifted))
            best[means < least], least = lifted[means < least], np.fmin(means, least)
            if self.group_masses @ (least - lifted @ moments).clip(0) < self.opt / 50:
                break
        return dual._replace(polynomials=best)

    def _grid(self, boundary: Array, reach: float, step: float) -> tuple[Array, Array, Array]:
        """For each cell, values of s that include its boundary, and the range each stands for."""
        half = _stretched(reach if self.pair.degree else 5, 1, step)
        shared = np.tile(np.append(half, -1.01 * half[1:]), (len(boundary), 1))
        s = np.hstack([shared, boundary.clip(-half[-1])])
        if self.pair.degree:
            return s, s, s
        edges = np.pad(np.sort(s), [(0, 0), (1, 1)], constant_values=(-np.inf, np.inf))
        low, high = edges[:, :-1], edges[:, 1:]
        return ndtri(ndtr(low) / 2 + ndtr(high) / 2), low, high

    def _features(self, s: Array, degree: int) -> Array:
        """The orthonormal polynomials whose means are fixed. The mirror cancels odd ones."""
        i, j = np.indices((degree + 1, degree + 1)).reshape(2, -1)  # the degrees in t and in s
        tested = (i + j <= degree) & ((i + j) % 2 == 0 if self.pair.whole_plane else i == 0)
        products = hermite(self.near, degree)[i[tested]] * hermite(s, degree)[j[tested]]
        return np.moveaxis(products, 0, 2)

    def _responder(self, s: Array, s_low: Array, s_high: Array, degree: int) -> Response:
        if self.pair.degree is None:  # the marginal is fixed
            masses = 2 * gaussian_mass(self.near, self.far) * gaussian_mass(s_low, s_high)
            return lambda _: (np.arange(masses.size), masses.ravel(), np.zeros(0))
        first_cells = np.searchsorted(self.proof.cells, self.proof.groups[:-1])
        return MomentProblems(self._features(s, degree), first_cells, self.group_masses).maximise

    def _mix(
        self, error: Array, noise: Array, gradient: Array, respond: Response, enough: float = 0
    ) -> tuple[Dual, Array | None]:
        """The best prices, and the best mixture of responses if one meets both constraints.

        The master program finds the price and multiplier at which the responses so far gain least,
        in units of opt. Its dual mixes them. A proof gives the bound at which it has ``enough``.
        """
        tables = np.stack(np.broadcast_arrays(error, noise, gradient)).reshape(3, 2, -1)
        limit, precision, mending = 10 / self.opt, 1 + self.step / 10, MENDING_COST if enough else 0
        master = highspy.Highs()
        master.silent()
        # A proof's tables take the least gradient, so its multiplier cannot be negative. Where no
        # distribution fits, the least price that brings the error to -1 leaves room for mending.
        master.addVars(3, [0, 0 if enough else -limit, -1 / self.opt], [limit, limit, np.inf])
        master.changeColsCost(3, [0, 1, 2], [mending, 0, 1])
        price, multiplier, responses, best = 3.0, 0.8, [], Scored(np.inf, None)
        for _ in range(MOST_ROUNDS):
            gains = tables[0] - price * tables[1] - multiplier * tables[2]
            places, masses, polynomials = respond(np.maximum(*gains))
            places, masses = places.ravel(), masses.ravel()
            labels = gains[:, places].argmax(axis=0)
            responses.append((labels, places, masses))
            wrong, noisy, pull = tables[:, labels, places] @ masses / self.opt
            value = wrong + price * (1 + mending - noisy) - multiplier * pull
            best = min(best, Scored(value, Dual(price, multiplier, polynomials)))
            master.addRow(wrong, np.inf, 3, [0, 1, 2], [noisy - 1, pull, 1])
            master.run()
            price, multiplier, _ = master.getSolution().col_value
            if best.error <= max(enough / self.opt, master.getObjectiveValue() * precision):
                break
        mixture = np.zeros(tables.shape[1:])
        for weight, (labels, places, masses) in zip(master.getSolution().row_dual, responses):
            if weight:
                mixture[labels, places] += abs(weight) * masses
        _, noisy, pull = np.tensordot(tables, mixture) / self.opt
        feasible = max(noisy - 1, abs(pull), abs(mixture.sum() - 1)) <= 1e-6
        return best.evidence, mixture.reshape(noise.shape) if feasible else None


def _stretched(reach: float, scale: float, step: float) -> Array:
    """Points from 0 to reach: evenly spaced below ``scale``, then geometrically, then wider."""
    x = np.arange(0, 8, step)
    points = scale * np.sinh(x + x**3 / 30)
    return np.append(points[points < 0.99 * reach], reach)


def _group_strips(strips: Array, wanted: Array) -> tuple[Array, Array]:
    """Groups and cells: join strips thinner than the wanted cells, and cut those that are wider."""
    inner = wanted[1:-1]
    after = np.searchsorted(strips, inner)
    left, right = strips[after - 1], strips[after]
    cuts = np.minimum(right - inner, inner - left) > np.diff(wanted)[:-1] / 3
    groups = np.unique(np.concatenate([left, right[cuts], strips[[0, -2, -1]]]))
    return groups, np.union1d(groups, inner[cuts])
