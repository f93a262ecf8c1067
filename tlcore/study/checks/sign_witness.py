"""How far the sign function is from every polynomial, in Gaussian mean absolute error."""

import numpy as np
from scipy.optimize import root
from scipy.special import ndtr, roots_hermite

from tlcore.numerics.validation import Array, check_integer
from tlcore.polynomials.basis import hermite

MAX_WITNESS_DEGREE = 255


class SignWitness:
    """The function g of one variable, valued -1 or +1, that solves the dual of L1 approximation.

    It is odd, and uncorrelated under the standard Gaussian with every polynomial p up to
    ``degree``. So ``E|sign - p| >= E[g (sign - p)] = E[g sign]``. Equality holds for the odd p that
    is 1 at the positive ``switches``: by Rolle's theorem ``sign - p`` then has the sign of g.

    Attributes
    ----------
    switches : ndarray
        The positive points at which g changes sign. It is +1 from 0 to the first.
    distance : float
        ``E[g sign]``, which is the least ``E|sign - p|`` on the whole line.

    Examples
    --------
    >>> witness = SignWitness(degree=1)
    >>> witness.switches.round(4), round(witness.distance, 4)  # the switch is at sqrt(2 log 2)
    (array([1.1774]), 0.5219)
    """

    def __init__(self, degree: int) -> None:
        count = (check_integer("degree", degree, 1, MAX_WITNESS_DEGREE) + 1) // 2
        jumps = -((-1.0) ** np.arange(count))

        def imbalance(switches: Array) -> Array:
            # By parts, g is uncorrelated with odd polynomials when its jumps, weighted by the
            # density, cancel on even ones. At this scale those rows are well conditioned.
            points = np.append(0, switches)
            rows = hermite(np.sqrt(2) * points, 2 * count - 2)[::2] * np.exp(-(points**2) / 2)
            return rows @ np.append(0.5, jumps)

        self.switches = root(imbalance, roots_hermite(2 * count + 1)[0][-count:], tol=1e-13).x
        ordered = (np.diff(self.switches, prepend=0) > 0).all()
        if not (ordered and np.abs(imbalance(self.switches)).max() < 1e-9):
            raise RuntimeError(f"The switches for degree {degree} were not found.")
        self.distance = float(1 + 4 * jumps @ ndtr(-self.switches))

    def __call__(self, x: Array) -> Array:
        return np.where(x >= 0, 1.0, -1.0) * (-1.0) ** np.searchsorted(self.switches, np.abs(x))
