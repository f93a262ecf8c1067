"""Averaging on rows thinned towards the boundary."""

from dataclasses import dataclass

import numpy as np
from numpy.random import Generator

from tlcore.learners.bands import fewest_errors
from tlcore.learners.base import HalfspaceClassifier
from tlcore.numerics.geometry import unit
from tlcore.numerics.validation import Array, Seed, check_number, own_stream

ROWS_PER_COLUMN = 20  # with fewer survivors, their average is too noisy to halve the angle


@dataclass(frozen=True, eq=False)
class Window:
    """A rejection sampler that turns standard Gaussian rows into standard Gaussian rows.

    Under the Gaussian, ``direction @ x`` of the survivors has mean ``centre`` and standard
    deviation ``width``, which is below 1. That coordinate is then standardised, which magnifies
    the neighbourhood of the centre. ``inner`` lists the windows that were applied to the result.
    """

    direction: Array
    width: float
    centre: float = 0.0
    inner: tuple["Window", ...] = ()

    @classmethod
    def at(cls, direction: Array, centre: float) -> "Window":
        """The window that Diakonikolas, Kane, Liu and Zarifis (2024) place at a centre."""
        return cls(direction, 1 / max(abs(centre), np.sqrt(2)), centre)

    @property
    def share(self) -> float:
        """The probability that a standard Gaussian row survives."""
        return float(self.width * np.exp(-self.centre * self.centre / (2 - 2 * self.width**2)))

    def thin(self, X: Array, rng: Generator) -> tuple[Array, Array]:
        """The positions of the survivors, and their magnified rows."""
        s, shrink = X @ self.direction, 1 - self.width**2
        # This keeps a row with probability exp(-(s - centre / shrink)^2 shrink / (2 width^2)).
        reach = self.width * np.sqrt(2 / shrink * rng.standard_exponential(len(X)))
        kept = np.flatnonzero(np.abs(s - self.centre / shrink) < reach)
        s = s[kept]
        return kept, X[kept] + np.outer((s - self.centre) / self.width - s, self.direction)

    def restore(self, normal: Array) -> Array:
        """Carry a normal from the magnified rows back to the original ones."""
        return unit(normal + (1 / self.width - 1) * (normal @ self.direction) * self.direction)


def localize(
    X: Array, signs: Array, min_width: float, rng: Generator
) -> tuple[list[Array], tuple[Window, ...]]:
    """The unit normal at the start and after each round, and the window of each round."""
    normals, windows, width = [unit((signs / len(X)) @ X)], [], 0.5
    while width >= min_width and len(X) * width >= ROWS_PER_COLUMN * X.shape[1]:
        windows.append(Window(normals[-1], width))
        kept, rows = windows[-1].thin(X, rng)
        if not len(kept):
            break
        normals.append(windows[-1].restore(unit((signs[kept] / len(kept)) @ rows)))
        width /= 2
    return normals, tuple(windows)


class SoftLocalizationClassifier(HalfspaceClassifier):
    """Average ``y x`` over rows thinned towards the boundary and magnified, at a shrinking width.

    The learning half of Diakonikolas, Kane, Kontonis, Liu and Zarifis (2023), whose testing half is
    :class:`~tlcore.testers.windows.SoftLocalizationTester`. On the standard Gaussian its error is
    ``O(opt) + epsilon`` against halfspaces through the origin. Columns are not rescaled, since the
    tester examines them as they are.

    Departures: every round thins the same sample, and the round with the least training error
    wins. A round costs one pass over the rows.

    Args:
        min_width: Widths halve from 1/2 down to this, or until too few Gaussian rows would survive.
        random_state: Seeds the thinning.

    Attributes:
        windows_ (tuple of Window): Where the learner relied on the Gaussian, and so where the
            tester looks.

    >>> import tlcore as tl
    >>> X, y = tl.Problem(d=5, noise="far", rate=0.05).sample(20_000, random_state=0)
    >>> round(1 - tl.SoftLocalizationClassifier().fit(X, y).score(X, y), 2)
    0.05
    """

    def __init__(self, *, min_width: float = 1e-3, random_state: Seed = 0) -> None:
        self.min_width = min_width
        self.random_state = random_state

    def _fit_halfspace(self, X: Array, signs: Array) -> tuple[Array, float]:
        min_width = check_number("min_width", self.min_width, 1e-9, 0.5)
        rng = own_stream(self.random_state, "soft localization")
        normals, self.windows_ = localize(X, signs, min_width, rng)
        return fewest_errors(X, signs, [(normal, 0.0) for normal in normals])
