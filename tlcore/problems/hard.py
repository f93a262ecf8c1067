"""Marginals and labelled samples built to pass a tester, and to differ where it matters."""

import numpy as np
from numpy.random import Generator
from scipy.special import ndtri, roots_genlaguerre

from tlcore.numerics.validation import Array, Seed, check_integer, check_number
from tlcore.polynomials.sandwich import Sandwich
from tlcore.problems.marginals import Marginal, gaussian
from tlcore.problems.noise import sign

GOLDEN = (5**0.5 - 1) / 2  # its multiples fill the unit interval as evenly as any number's


def moment_matched(degree: int, threshold: float = 0.0, blur: float = 0.0) -> Marginal:
    """Gaussian in every moment up to ``degree``, yet atomic along the first axis.

    One atom lies on ``threshold``, so a constant share of the rows sits on one hyperplane. ``blur``
    widens the atoms to that standard deviation and leaves the matched moments exact.
    """
    check_number("blur", blur, 0, 1)
    shrink = np.sqrt(1 - blur**2)
    law = Sandwich(degree + degree % 2, threshold / (shrink or 1))
    if 2 * len(law.nodes) <= degree:  # a node was lost at infinity, and a moment with it
        law = Sandwich(law.degree + 2, law.threshold)

    def draw(n: int, d: int, rng: Generator) -> Array:
        X = gaussian(n, d, rng)
        atoms = rng.choice(law.nodes, n, p=law.weights / law.weights.sum())
        X[:, 0] = shrink * atoms + blur * X[:, 0]
        return X

    return draw


def truncated(mass: float, axis: int = 0) -> Marginal:
    """The Gaussian with the top ``mass`` of one coordinate deleted: total variation ``mass``."""
    check_number("mass", mass, 0, 1, strict=True)

    def draw(n: int, d: int, rng: Generator) -> Array:
        X = gaussian(n, d, rng)
        X[:, axis] = ndtri((1 - rng.random(n)) * (1 - mass))
        return X

    return draw


def hidden_tilt(
    n: int,
    random_state: Seed = None,
    *,
    spike: float = 3.0,
    thinness: float = 1e-3,
    rotation: float = np.pi / 4,
    balanced: bool = False,
) -> tuple[Array, Array]:
    """Two columns that are Gaussian up to degree 3 in every strip of ``t``, and their labels.

    ``t`` is normal. ``s`` is ``±spike`` on a share ``1 / spike^2`` of the rows, which carry all its
    variance and are labelled ``sign(t)``. On the rest it is ``±thinness``, and the label is
    ``sign(t + 3 s / thinness)``. So ``sign(t)`` errs on almost half of those, with next to no
    gradient to show it, while the tilted halfspace errs only on half of the spikes.

    The plane is turned by ``rotation`` radians, so that rescaling columns does not undo the trick.
    With ``balanced``, the values of ``s`` are dealt evenly along ``t`` and not drawn independently.
    """
    share = check_number("spike", spike, 1, 1e6) ** -2
    check_number("thinness", thinness, 0, 1, strict=True)
    rng = np.random.default_rng(random_state)
    t = rng.standard_normal(check_integer("n", n))
    dealt = (t.argsort().argsort() * GOLDEN + rng.random()) % 1 if balanced else rng.random(n)
    spiked = np.abs(dealt - 0.5) < share / 2
    s = sign(dealt - 0.5) * np.where(spiked, spike, thinness)
    return rotated(np.column_stack([t, s]), rotation), sign(t + 3 * ~spiked * s / thinness)


def hidden_pile(
    n: int,
    random_state: Seed = None,
    *,
    degree: int = 4,
    share: float = 1.0,
    tilt: float = 0.03,
    radius: float = 1e-6,
    balanced: bool = False,
) -> tuple[Array, Array]:
    """Two columns whose moments are Gaussian up to ``degree``, with a pile of rows at the origin.

    A ``share`` of the rows take their distance from the origin from a Gauss-Radau rule, which puts
    half of them at 0 for degree 4, and a third for degree 8. Moved out to ``radius``, these still
    add next to nothing to any moment or gradient. All other rows are labelled by the sign of the
    first column. The pile is classified rightly only by a normal turned ``tilt`` radians from that,
    so opt is about ``tilt / pi`` or less. With ``balanced``, the rows are spread evenly.
    """
    check_number("share", share, 0, 1, strict=share != 1)
    check_number("tilt", tilt, 0, np.pi / 2)
    check_number("radius", radius, 0, 1, strict=True)
    rng = np.random.default_rng(random_state)
    steps = np.arange(check_integer("n", n))
    u, v = (
        ((steps + 0.5) / n, (steps * GOLDEN + rng.random()) % 1) if balanced else rng.random((2, n))
    )
    # Half the squared distance of a Gaussian row is exponential.
    nodes, weights = roots_genlaguerre((check_integer("degree", degree, 2, 100) + 2) // 4, 1)
    ring = np.searchsorted(np.cumsum(weights / nodes), u / share)
    piled = (ring == len(nodes)) & (u < share)
    halved = np.append(nodes, radius**2 / 2)[ring]
    halved[u >= share] = -np.log((1 - u[u >= share]) / (1 - share))
    angle = np.where(piled, np.pi / 2 + tilt + np.pi * (v < 0.5), 2 * np.pi * v)
    X = np.sqrt(2 * halved)[:, None] * np.column_stack([np.cos(angle), np.sin(angle)])
    order = rng.permutation(n)
    return X[order], np.where(piled, -sign(X[:, 0]), sign(X[:, 0]))[order]


def rotated(X: Array, angle: float) -> Array:
    """Two columns, turned about the origin by ``angle`` radians."""
    return X @ np.array([[np.cos(angle), np.sin(angle)], [-np.sin(angle), np.cos(angle)]])
