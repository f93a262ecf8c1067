"""The linear program that proposes a proof to :mod:`tlcore.testers.stationarity`.

Its unknown is the share of each strip at each value of s and each label. It minimises the rival's
error, given the moments, the error of w and the lengths of its gradients. Its dual is the proposal.
"""

from dataclasses import dataclass

import highspy
import numpy as np

from tlcore.numerics.validation import Array

# 1, s, s^2, s (s^2 - 1) and (s^2 - 1)^2, by their coefficients.
TERMS = np.array(
    [[1, 0, 0, 0, 0], [0, 1, 0, 0, 0], [0, 0, 1, 0, 0], [0, -1, 0, 1, 0], [1, 0, -2, 0, 1]]
)
FAR = np.geomspace(6.5, 60, 6)
GRID = np.concatenate([-FAR, np.sinh(np.linspace(-2.3, 2.3, 44)), FAR])
SLACK = 0.01  # keeps the program feasible on a grid


@dataclass(frozen=True, eq=False)
class Multipliers:
    """A quartic in ``TERMS`` for each strip, and the weights of the error and of each gradient."""

    quartics: Array
    error: float
    gradients: Array
    promise: float = 0.0  # the bound that the program expects them to prove


def propose(
    cuts: Array, moments: Array, masses: Array, slopes: Array, lengths: Array, error: float
) -> Multipliers:
    """Solve the program for a rival that changes sides between the two cuts of each strip."""
    count, totals = len(masses), np.maximum(slopes @ masses, 1e-9 * error)
    points = np.hstack([np.tile(GRID, (count, 1)), cuts.T.clip(-FAR[-1], FAR[-1])])
    axes = np.arange(count)[:, None, None], points[:, :, None], np.array([-1, 1])
    strip, s, y = (values.ravel() for values in np.broadcast_arrays(*axes))
    mass, scale = masses[strip], 1 / (1 + s**2)  # far points need small unknowns
    rival_errs = np.where(y > 0, s > cuts[1, strip], s < cuts[0, strip])
    shared = np.vstack([(y < 0) / error, slopes[:, strip] / totals[:, None] * y * s])
    entries = scale * np.vstack([TERMS @ np.vander(s, 5, increasing=True).T, mass * shared])
    rows = np.vstack([5 * strip + np.arange(5)[:, None], 5 * count + np.indices(shared.shape)[0]])

    limits = moments + SLACK * np.array([-1, 1])
    limits[:, 0], limits[:, 4, 0] = 1, -np.inf
    gradients = np.outer(lengths / totals + SLACK / 10, [-1, 1])
    limits = np.vstack([*limits, [1, 1], gradients])

    solver, size = highspy.Highs(), len(s)
    solver.silent()
    solver.setOptionValue("presolve", "off")
    solver.setOptionValue("simplex_iteration_limit", 10 * size)
    nothing: Array = np.zeros(0, np.int32)
    solver.addRows(len(limits), limits[:, 0], limits[:, 1], 0, nothing, nothing, nothing)
    columns = entries.size, len(entries) * np.arange(size), rows.T.ravel(), entries.T.ravel()
    cost = rival_errs * mass * scale / error
    solver.addCols(size, cost, np.zeros(size), np.full(size, np.inf), *columns)
    solver.run()
    solved = solver.getModelStatus() == highspy.HighsModelStatus.kOptimal
    dual = np.array(solver.getSolution().row_dual) if solved else np.zeros(len(limits))
    quartics = dual[: 5 * count].reshape(count, 5) * error / masses[:, None]
    promise = solver.getObjectiveValue() * error if solved else np.inf
    return Multipliers(quartics, dual[5 * count], dual[5 * count + 1 :] * error / totals, promise)
