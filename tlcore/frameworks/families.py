"""The samples in which counterexamples are sought. The likeliest choice of each kind is first."""

from collections.abc import Callable
from functools import cache, partial
from typing import Any, NamedTuple

import numpy as np

from tlcore.learners.averaging import AveragingClassifier
from tlcore.learners.low_degree import LowDegreeClassifier
from tlcore.learners.sigmoid import SigmoidClassifier
from tlcore.numerics.validation import Array
from tlcore.problems.hard import hidden_pile, hidden_tilt, moment_matched
from tlcore.problems.marginals import MARGINALS, contaminated
from tlcore.problems.noise import NOISES
from tlcore.problems.problem import Problem
from tlcore.testers.moment import MomentTester
from tlcore.testers.strip import StripTester
from tlcore.worst_cases.case import WorstCase
from tlcore.worst_cases.pairs import worst_case

Choices = dict[str, list[Any]]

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
    choices: Choices
    first_try: int


def families(learner: Any, tester: Any) -> dict[str, Family]:
    """All the families, by name."""
    balanced: Choices = {"balanced": [True, False]}
    pile: Choices = {
        "degree": [8, 4, 4, 16],
        "share": [1, 1, 0.3, 0.1, 0.04],
        "tilt": [0.1, 0.01, 0.03],
    }
    tilt: Choices = {"spike": [3, 2, 2.5, 4, 6, 10], "thinness": [1e-3, 1e-2, 1e-4, 1e-6]}
    problems: Choices = {
        "marginal": list(LAWS),
        "noise": ["far", *NOISES],
        "rate": [0.01, 0, 0.003, 0.03, 0.1, 0.3],
        "threshold": [0, 0, 0, 0.5, 1.5],
    }
    pairs = {
        "the pair given": (learner, tester),
        "sigmoid, the tester given": (SigmoidClassifier(), tester),
        "averaging, strips": (AveragingClassifier(), StripTester(degree=4)),
        "low degree, moments": (LowDegreeClassifier(4), MomentTester(4)),
    }

    cases: Choices = {"pair": list(pairs), "opt": [0.02, 0.005]}

    @cache
    def solve(pair: str, opt: float) -> WorstCase:
        chooses_opt = isinstance(pairs[pair][0], LowDegreeClassifier)
        try:
            return worst_case(*pairs[pair], opt=None if chooses_opt else opt, tolerance=0.5)
        except ValueError:  # there is no program for this pair
            return worst_case(AveragingClassifier(), MomentTester(4), opt=opt, tolerance=0.5)

    def worst(n: int, rng: np.random.Generator, pair: str, opt: float, balanced: bool) -> Any:
        return solve(pair, opt).sample(n, rng, balanced=balanced)

    return {
        "worst_case": Family(worst, cases | balanced, 3),
        "hidden_pile": Family(hidden_pile, pile | {"radius": [1e-6, 1e-3, 0.1]} | balanced, 0),
        "hidden_tilt": Family(partial(hidden_tilt, rotation=0), tilt | balanced, 1),
        "problem": Family(_planted, problems, 2),
    }


def _planted(
    n: int, rng: np.random.Generator, marginal: str, **options: Any
) -> tuple[Array, Array]:
    return Problem(2, LAWS[marginal], **options).sample(n, rng)
