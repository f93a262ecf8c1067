"""A marginal, a planted halfspace and a noise, put together."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from tlcore.numerics.validation import (
    Array,
    Seed,
    check_choice,
    check_direction,
    check_integer,
    check_number,
)
from tlcore.problems.marginals import MARGINALS, Marginal
from tlcore.problems.noise import NOISES, Noise, sign


@dataclass(frozen=True)
class Problem:
    """A source of labelled rows: ``sign(normal @ x - threshold)``, then label noise.

    Args:
        d: Number of columns, at least 2.
        marginal (str or callable): A name in ``tlcore.problems.marginals``, or a function
            ``(n, d, rng) -> X``.
        noise (str or callable): A name in ``tlcore.problems.noise``, or a function
            ``(t, s, rate, rng) -> flipped``.
        rate: The planted noise rate, at most 1/2. It bounds opt from above.
        threshold: Distance of the planted boundary from the origin.
        direction (array): The planted normal. The first axis by default.

    >>> import tlcore as tl
    >>> problem = tl.Problem(d=5, noise="far", rate=0.05)
    >>> X, y = problem.sample(1000, random_state=0)
    >>> int((y != problem.clean_labels(X)).sum())
    50
    """

    d: int
    marginal: str | Marginal = "gaussian"
    noise: str | Noise = "random"
    rate: float = 0.05
    threshold: float = 0.0
    direction: Any = None

    def __post_init__(self) -> None:
        check_integer("d", self.d, 2)
        check_number("rate", self.rate, 0, 0.5)
        check_number("threshold", self.threshold, strict=True)
        if not callable(self.marginal):
            check_choice("marginal", self.marginal, MARGINALS)
        if not callable(self.noise):
            check_choice("noise", self.noise, NOISES)

    @property
    def normal(self) -> Array:
        """The planted unit normal."""
        first_axis = np.eye(1, self.d)
        return check_direction(first_axis if self.direction is None else self.direction, self.d)

    @property
    def tangent(self) -> Array:
        """The unit vector, orthogonal to the normal, along which noise is aimed."""
        normal = self.normal
        axis = int(np.abs(normal).argmin())
        return check_direction(np.eye(1, self.d, axis)[0] - normal[axis] * normal, self.d)

    def clean_labels(self, X: Array) -> Array:
        """The planted halfspace's labels."""
        return sign(X @ self.normal - self.threshold)

    def sample(self, n: int, random_state: Seed = None) -> tuple[Array, Array]:
        """Draw ``n`` rows and their labels, which are -1.0 or +1.0."""
        rng = np.random.default_rng(random_state)
        marginal = self.marginal if callable(self.marginal) else MARGINALS[self.marginal]
        noise = self.noise if callable(self.noise) else NOISES[self.noise]
        X = marginal(check_integer("n", n), self.d, rng)
        t = X @ self.normal - self.threshold
        return X, np.where(noise(t, X @ self.tangent, self.rate, rng), -sign(t), sign(t))
