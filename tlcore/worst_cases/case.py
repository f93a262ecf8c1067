"""The result of ``worst_case``: a distribution, and a proof that none is much worse."""

from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np
from scipy.special import ndtr, ndtri
from scipy.stats import qmc

from tlcore.numerics.validation import Array, Seed, check_integer, own_stream
from tlcore.worst_cases.gaussian import gaussian_mass


class Boxes(NamedTuple):
    """A mixture of boxes in the plane, each with one label, and Gaussian inside."""

    low: Array  # a corner of each box
    high: Array  # the opposite corner, or the same one for a point
    labels: Array
    masses: Array
    mirrored: bool  # half of each mass goes to the opposite box, with the other label


@dataclass(frozen=True, eq=False)
class WorstCase:
    """How badly a learner can do on the distributions that a tester accepts.

    Attributes:
        opt (float): Some halfspace errs on at most this share of the distribution.
        attained (float): The learner's error on the distribution, which :meth:`sample` draws from.
        proved (float): No accepted distribution with this ``opt`` causes a larger error. For the
            low-degree learner, ``proved - opt`` bounds the excess error at every opt.
        width (float or None): The width of the loss at which the learner is stationary, if it has
            one.
        distribution (Boxes): Its masses, labels and corners.
        proof (object): What it assumes of learner and tester, and the multipliers that
            :meth:`verify` rechecks.
    """

    opt: float
    attained: float
    proved: float
    width: float | None
    distribution: Boxes = field(repr=False)
    proof: Any = field(repr=False)

    def verify(self) -> bool:
        """Recompute the bound from the proof, with no optimiser, and compare it with ``proved``."""
        same_loss = self.width is None or self.width == self.proof.pair.width
        return bool(same_loss and self.proof.bound(self.opt) <= self.proved)

    def sample(
        self, n: int, random_state: Seed = None, *, balanced: bool = False
    ) -> tuple[Array, Array]:
        """Draw rows of two columns, and labels of -1 or +1. The normal w is the first axis.

        A ``balanced`` sample follows the distribution more closely than independent draws do.
        """
        n, rng, boxes = check_integer("n", n), own_stream(random_state, "case"), self.distribution
        if balanced:
            draws = rng.permutation(qmc.Sobol(4, rng=rng).random_base2(n.bit_length())[:n])
        else:
            draws = rng.random((n, 4))
        total = np.cumsum(boxes.masses)
        box = np.searchsorted(total, draws[:, 0] * total[-1])
        low, high = boxes.low[box], boxes.high[box]
        X = -ndtri(ndtr(-low) - gaussian_mass(low, high) * draws[:, 1:3].clip(1e-12, 1 - 1e-12))
        side = np.where(boxes.mirrored & (draws[:, 3] < 0.5), -1.0, 1.0)
        return side[:, None] * X.clip(low, high), side * boxes.labels[box]
