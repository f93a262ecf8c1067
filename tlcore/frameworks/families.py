"""The samples in which counterexamples are sought. The likeliest choice of each kind is first."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from tlcore.numerics.validation import Array
from tlcore.problems.hard import hidden_pile, hidden_tilt, moment_matched
from tlcore.problems.marginals import MARGINALS, contaminated
from tlcore.problems.noise import NOISES
from tlcore.problems.problem import Problem

SIZES = [5000, 50, 200, 1000, 1000, 5000, 20_000, 20_000, 80_000]
LAWS = {
    **{f"moments to {k}": moment_matched(k, blur=1e-4) for k in (4, 2, 8, 16)},
    **MARGINALS,
    "near outliers": contaminated(0.01, 4),
    "far outliers": contaminated(0.002, 1000),
    "stretched": lambda n, d, rng: rng.standard_normal((n, d)) @ [[1, 0], [3, 1]],
    "rounded": lambda n, d, rng: rng.standard_normal((n, d)).round(),
}


class Family(NamedTuple):
    """``draw(n, rng, **options)`` gives ``X, y``, for one of the ``choices`` of each option."""

    draw: Callable[..., tuple[Array, Array]]
    choices: dict[str, list[Any]]
    first_try: int


def families(learner: Any, tester: Any) -> dict[str, Family]:
    """All the families, by name."""
    balanced = {"balanced": [True, False]}
    pile = {"degree": [8, 4, 4, 16], "share": [1, 1, 0.3, 0.1, 0.04], "tilt": [0.1, 0.01, 0.03]}
    tilt = {"spike": [4, 2, 3, 6, 10], "thinness": [1e-3, 1e-2, 1e-4, 1e-6]}
    problems = {
        "marginal": list(LAWS),
        "noise": ["far", *NOISES],
        "rate": [0.01, 0, 0.003, 0.03, 0.1, 0.3],
        "threshold": [0, 0, 0, 0.5, 1.5],
    }
    return {
        "hidden_pile": Family(hidden_pile, pile | {"radius": [1e-6, 1e-3, 0.1]} | balanced, 0),
        "hidden_tilt": Family(hidden_tilt, tilt | balanced, 1),
        "problem": Family(_planted, problems, 2),
    }


def _planted(
    n: int, rng: np.random.Generator, marginal: str, **options: Any
) -> tuple[Array, Array]:
    return Problem(2, LAWS[marginal], **options).sample(n, rng)
