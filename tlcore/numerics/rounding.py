"""Room for floating-point rounding, so that a computed bound stays on its safe side.

A sum of products that passes through ``steps`` roundings is off by less than ``steps * EPS`` times
its *size*, the same sum with every term made positive (Higham, *Accuracy and Stability of
Numerical Algorithms*, chapter 3). Every allowance in the package is this rule. A checker counts its
steps. Other code takes the default, which covers a sum over four billion rows and costs about one
part in a million. For an eigenvalue of a symmetric matrix, the size is the matrix's norm or trace.
"""

from typing import Any

import numpy as np

EPS = 2.0**-52  # twice the unit roundoff, so each bound has a factor of two to spare
TINY = 2.0**-1000  # covers whatever underflow loses
MANY_STEPS = 2**32


def rounding_error(size: Any = 1.0, steps: float = MANY_STEPS) -> Any:
    """The most that ``steps`` roundings can move a sum whose terms add up to ``size`` in size."""
    return steps * EPS * size + TINY


def round_up(value: Any, size: Any = None, steps: float = MANY_STEPS) -> Any:
    """At least the exact ``value``. Give its ``size`` if terms may have cancelled."""
    return value + rounding_error(np.abs(value) if size is None else size, steps)


def round_down(value: Any, size: Any = None, steps: float = MANY_STEPS) -> Any:
    """At most the exact ``value``. Give its ``size`` if terms may have cancelled."""
    return -round_up(-value, size, steps)
