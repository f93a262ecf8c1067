"""The samples in which counterexamples are sought. The likeliest choice of each kind is first."""

from collections.abc import Callable
from functools import cache, partial
from typing import Any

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
Family = tuple[Callable[..., tuple[Array, Array]], Choices]  # draw(n, rng, **options), and options

FIRST_TRIES = ["hidden_pile", "hidden_tilt", "problem", "worst_case"]
OPENING = 16  # tries before small samples, and changes to a near miss, are used
ROTATIONS = [np.pi / 4, 0.0, 0.0, 0.3, 1.0, np.pi / 2, 2.5, 4.0]
SIZES = [5000, 50, 200, 1000, 1000, 5000, 20_000, 20_000, 80_000]
LAWS = {
    **{f"moments to {k}": moment_matched(k, blur=1e-4) for k in (4, 2, 8, 16)},
    **MARGINALS,
    "near outliers": contaminated(0.01, 4),
    "far outliers": contaminated(0.002, 1000),
    "stretched": lambda n, d, rng: rng.standard_normal((n, d)) @ [[1, 0], [3, 1]],
    "rounded": lambda n, d, rng: rng.standard_normal((n, d)).round(),
}
PROBLEM: Choices = {
    "marginal": list(LAWS),
    "noise": ["far", *NOISES],
    "rate": [0.01, 0, 0.003, 0.03, 0.1, 0.3],
    "threshold": [0, 0, 0, 0.5, 1.5],
}
PILE: Choices = {
    "degree": [8, 4, 4, 16],
    "share": [1, 1, 0.3, 0.1, 0.04],
    "tilt": [0.1, 0.01, 0.03],
    "radius": [1e-6, 1e-3, 0.1],
}
TILT: Choices = {"spike": [3, 2, 2.5, 4, 6, 10], "thinness": [1e-3, 1e-2, 1e-4, 1e-6]}
BALANCED: Choices = {"balanced": [True, False]}


def families(learner: Any, tester: Any) -> dict[str, Family]:
    """All the families, by name."""
    pairs = {
        "the pair given": (learner, tester),
        "sigmoid, the tester given": (SigmoidClassifier(), tester),
        "averaging, strips": (AveragingClassifier(), StripTester(degree=4)),
        "low degree, moments": (LowDegreeClassifier(4), MomentTester(4)),
    }

    @cache
    def solve(pair: str, opt: float) -> WorstCase:
        chooses_opt = isinstance(pairs[pair][0], LowDegreeClassifier)
        try:
            return worst_case(*pairs[pair], opt=None if chooses_opt else opt, tolerance=0.5)
        except ValueError:  # there is no program for this pair
            return worst_case(AveragingClassifier(), MomentTester(4), opt=opt, tolerance=0.5)

    def worst(n: int, rng: np.random.Generator, pair: str, opt: float, balanced: bool) -> Any:
        return solve(pair, opt).sample(n, rng, balanced=balanced)

    def planted(n: int, rng: np.random.Generator, marginal: str, **options: Any) -> Any:
        return Problem(2, LAWS[marginal], **options).sample(n, rng)

    return {
        "worst_case": (worst, {"pair": list(pairs), "opt": [0.02, 0.005], **BALANCED}),
        "hidden_pile": (hidden_pile, PILE | BALANCED),
        "hidden_tilt": (partial(hidden_tilt, rotation=0), TILT | BALANCED),
        "problem": (planted, PROBLEM),
    }


def next_design(
    step: int, grids: dict[str, Family], nearest: dict[str, Any] | None, rng: np.random.Generator
) -> dict[str, Any]:
    """Each family's first choices, then random ones, alternating with changes to a near miss."""
    first, vary = step < len(FIRST_TRIES), nearest if step >= OPENING and step % 2 else None

    def pick(values: list[Any]) -> Any:
        return values[0 if first else rng.integers(len(values))]

    name = FIRST_TRIES[step] if first else vary["family"] if vary else pick(list(grids))
    # Few rows give any learner some excess error. That is the dullest find, so it is sought last.
    sizes = [n for n in SIZES if n >= SIZES[0] or step >= OPENING]
    choices: Choices = {"n": sizes, "rotation": ROTATIONS, **grids[name][1]}
    design = {key: pick(values) for key, values in choices.items()}
    if vary:
        return vary | {str(key): design[key] for key in rng.choice(list(choices), 2, replace=False)}
    return {"family": name, **design}
