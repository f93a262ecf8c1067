"""Choosing the polynomials for one interval of angles, by Douglas-Rachford splitting."""

from contextlib import suppress
from dataclasses import dataclass

import numpy as np
from numpy.polynomial.polynomial import polyvander
from scipy import linalg, sparse
from scipy.optimize import nnls

from tlcore.certificates.checkers.strip_witness import interval_bound, without_constants
from tlcore.certificates.provers import costs
from tlcore.numerics.validation import Array
from tlcore.polynomials.forms import Forms

ROUNDS = 10  # a batch; one or two usually come within 1% of the optimum
GRID_POINTS = 96
# These three affect only the speed of convergence.
MATRIX_PENALTY, POLYNOMIAL_PENALTY, RELAXATION = 40.0, 2.0, 1.6


@dataclass(frozen=True)
class Solution:
    """One interval's part of a witness, the bound it proves, and the state to resume from."""

    bound: float
    gap: float  # an estimate of what further rounds could add
    work: float
    proof: tuple[Array, Array, Array]  # the polynomials, the multipliers and the Gram matrix
    matrix_state: Array
    polynomial_state: Array


class StripSolver:
    """Maximise the least eigenvalue of the strips' Gram matrix, over polynomials below their steps.

    The semidefinite program is: maximise ``m`` such that ``flatten(q) + vanishing @ b + K - m I``
    is positive semidefinite and each ``q_j`` lies below its step on a grid. ``K`` is any Gram
    matrix of the zero polynomial if ``full_gram``, which makes this the sum-of-squares
    relaxation, and 0 otherwise. A round projects onto the cone (one eigendecomposition) and onto
    each strip's minorants (one small least-distance problem), then solves a linear system that
    ties them together. Nothing here affects soundness.
    """

    def __init__(self, forms: Forms, counts: Array, moments: Array, full_gram: bool) -> None:
        self.forms, self.counts, self.moments, self.full_gram = forms, counts, moments, full_gram

        # Polynomials are held in a basis that is orthonormal for a truncated Gaussian.
        self.grid = 2 * np.sinh(np.linspace(-1, 1, GRID_POINTS) * np.arcsinh(forms.radius / 2))
        density = np.exp(-(self.grid**2) / 2) * np.gradient(self.grid)
        powers = polyvander(self.grid, forms.degree)
        hankel = (powers.T * density) @ powers / density.sum()
        self.to_powers = np.linalg.inv(np.linalg.cholesky(hankel))

        # The unconstrained variables are b, then m. With K free, half of b would be redundant.
        vanishing = forms.vanishing[:, : forms.vanishing.shape[1] // (2 if full_gram else 1)]
        identity = sparse.csc_array(np.eye(forms.side).reshape(-1, 1))
        self.free = sparse.hstack([vanishing, -identity], format="csc")
        folded = forms.fold @ self.free
        seen = folded if full_gram else self.free
        self.free_block = (seen.T @ seen).toarray() + 1e-9 * np.eye(seen.shape[1])
        self.free_factor = linalg.cho_factor(self.free_block)
        own = np.array([moments[:, part] @ moments[:, part].T for part in forms.degrees])
        cross = np.array([moments[:, part] @ folded[part] for part in forms.degrees])
        self.own_block = np.einsum("kij,ak,bk->iajb", own, self.to_powers, self.to_powers)
        self.cross_block = np.einsum("kif,ak->iaf", cross, self.to_powers)

    def improve(self, steps: Array, start: Solution | None) -> Solution:
        """Run one batch of rounds for these steps, from a solution for the same or nearby ones."""
        forms, side, terms = self.forms, self.forms.side, self.forms.degree + 1
        live = (np.abs(steps) <= forms.radius) & (self.counts > 0)  # rows may fall on either side
        work = costs.interval_solve(side, terms, int(live.sum()), len(self.free_block), ROUNDS)
        counts, moments, size = self.counts[live], self.moments[live], terms * int(live.sum())
        # Counting in units of the rows near their steps lets one penalty suit every angle.
        unit = counts @ (1 + steps[live] ** 2) ** -2.0 + 1
        to_powers = self.to_powers / unit
        weights = np.repeat(POLYNOMIAL_PENALTY / MATRIX_PENALTY * counts / unit, terms)
        own = self.own_block[live][:, :, live].reshape(size, size) / unit**2
        cross = self.cross_block[live].reshape(size, len(self.free_block)) / unit
        normal = np.block([[own + np.diag(weights), cross], [cross.T, self.free_block]])
        factor = linalg.cho_factor(normal)
        normals, limits = self._constraints(steps[live])

        matrix = np.zeros(side**2) if start is None else start.matrix_state.astype(np.float64)
        state = np.zeros((len(steps), terms)) if start is None else start.polynomial_state.copy()
        for _ in range(ROUNDS):
            positive = _nearest_semidefinite(matrix.reshape(side, side)).ravel()
            minorants = _nearest_feasible(state[live], normals, limits)
            goal = 2 * positive - matrix
            folded = forms.fold @ goal
            pull = np.transpose([moments[:, part] @ folded[part] for part in forms.degrees])
            pull = (pull @ to_powers.T).ravel() + weights * (2 * minorants - state[live]).ravel()
            right = np.concatenate([pull, self._free_pull(goal)])
            right[-1] += forms.norm_squared / MATRIX_PENALTY
            solved = linalg.cho_solve(factor, right, check_finite=False)
            tied = solved[:size].reshape(-1, terms)
            gram = forms.flatten(tied @ to_powers, moments) + self.free @ solved[size:]
            if self.full_gram:
                gram += forms.null_part(goal - gram)
            matrix += RELAXATION * (gram - positive)
            state[live] += RELAXATION * (tied - minorants)

        polynomials = np.zeros((len(steps), terms))
        polynomials[steps > forms.radius, 0] = 1
        polynomials[live] = minorants @ self.to_powers
        flattened = forms.flatten(without_constants(polynomials[live]), moments)
        proof = polynomials, *self._complete(unit * positive - flattened)
        bound = interval_bound(forms, self.counts, self.moments, steps, proof)
        hoped = self.counts[steps > forms.radius].sum() + forms.norm_squared * unit * solved[-1]
        return Solution(bound, abs(hoped - bound), work, proof, matrix.astype(np.float32), state)

    def _constraints(self, steps: Array) -> tuple[Array, Array]:
        """Unit normals and limits that keep each polynomial below its step, and 0 at the step."""
        points = np.column_stack([np.tile(self.grid, (len(steps), 1)), steps])
        normals = polyvander(points, self.forms.degree) @ self.to_powers.T
        lengths = np.linalg.norm(normals, axis=2)
        return normals / lengths[:, :, None], (points < steps[:, None]) / lengths

    def _free_pull(self, goal: Array) -> Array:
        """The unconstrained variables' side of the normal equations for matching ``goal``."""
        return self.free.T @ (goal - self.forms.null_part(goal) if self.full_gram else goal)

    def _complete(self, goal: Array) -> tuple[Array, Array]:
        """The multipliers and Gram matrix that come closest to ``goal``, up to the identity."""
        side = self.forms.side
        solved = linalg.cho_solve(self.free_factor, self._free_pull(goal))
        multipliers = np.pad(solved[:-1], (0, self.forms.vanishing.shape[1] + 1 - len(solved)))
        if not self.full_gram:
            return multipliers, np.zeros(0, dtype=np.float16)
        gram = self.forms.null_part(goal - self.free @ solved).reshape(side, side)
        return multipliers, (gram[np.triu_indices(side)] / self.counts.sum()).astype(np.float16)


def _nearest_semidefinite(matrix: Array) -> Array:
    values, vectors = linalg.eigh(matrix.astype(np.float32), driver="evd", check_finite=False)
    negative = vectors[:, values < 0] * np.sqrt(-values[values < 0])
    return matrix + negative @ negative.T


def _nearest_feasible(points: Array, normals: Array, limits: Array) -> Array:
    """Project each point onto its polytope ``normals @ point <= limits``.

    This is the least-distance problem, which Lawson and Hanson reduce to nonnegative least squares.
    """
    violations = normals @ points[:, :, None] - limits[:, :, None]
    systems = np.concatenate([normals, violations], axis=2).transpose(0, 2, 1).copy()
    weights, last_axis = np.zeros(limits.shape), np.eye(points.shape[1] + 1)[-1]
    for j, system in enumerate(systems):
        with suppress(RuntimeError):  # the point then stays put, and its overshoot is charged
            weights[j] = nnls(system, last_axis)[0]
    fitted = np.einsum("jag,jg->ja", systems, weights)
    return points - fitted[:, :-1] / (1 - fitted[:, -1:])
