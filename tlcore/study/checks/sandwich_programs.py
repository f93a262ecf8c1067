"""Independent checks of a sandwich: a linear program, and exact root counting."""

from math import factorial, sqrt
from typing import Any

import numpy as np

from tlcore.numerics.validation import Array
from tlcore.polynomials.basis import hermite
from tlcore.polynomials.sandwich import Sandwich, sandwich_pair


def solve(problem: Any, solver: str = "CLARABEL", **options: Any) -> float:
    """Solve a cvxpy problem, and raise rather than return a value that is not optimal."""
    problem.solve(solver=solver, **options)
    if problem.status != "optimal":
        raise RuntimeError(f"{solver} stopped with status {problem.status!r}.")
    return float(problem.value)


def sandwich_by_lp(degree: int, threshold: float, points: int = 2001) -> tuple[Array, Array]:
    """Hermite coefficients of the tightest (lower, upper) pair *on a grid*, by cvxpy.

    The gap is ``upper[0] - lower[0]``. Between grid points the pair may cross the step.
    """
    import cvxpy as cp

    reach = 4 + 2 * np.sqrt(degree)
    tail = np.geomspace(reach, 50 * reach, 60)
    x = np.unique(np.concatenate([np.linspace(-reach, reach, points), tail, -tail, [threshold]]))
    lengths = np.linalg.norm(hermite(x, degree), axis=0)
    features = (hermite(x, degree) / lengths).T
    lower, upper = cp.Variable(degree + 1), cp.Variable(degree + 1)
    constraints = [
        features @ lower <= (x > threshold) / lengths,
        features @ upper >= (x >= threshold) / lengths,
    ]
    solve(cp.Problem(cp.Minimize(upper[0] - lower[0]), constraints), "HIGHS")
    return np.asarray(lower.value), np.asarray(upper.value)


def exact_pair(sandwich: Sandwich) -> tuple[Any, Any, Any]:
    """The (lower, upper, threshold) in rational arithmetic, with nodes rounded to 20 bits."""
    from sympy import QQ, ring

    _, x = ring("x", QQ)
    threshold = QQ(*sandwich.threshold.as_integer_ratio())
    others = sandwich.nodes[sandwich.nodes != sandwich.threshold]
    touching = [QQ(round(node * 2**20), 2**20) for node in others]
    return *sandwich_pair(x, threshold, touching), threshold


def rational_polynomial(coefficients: Array) -> Any:
    """The polynomial with these orthonormal Hermite coefficients, each rounded to a rational."""
    from sympy import QQ, ring

    _, x = ring("x", QQ)
    total, previous, current = 0 * x, 0 * x, x**0
    for j, coefficient in enumerate(coefficients):
        total += current * QQ(*(coefficient / sqrt(factorial(j))).as_integer_ratio())
        previous, current = current, x * current - j * previous
    return total


def holds_everywhere(lower: Any, upper: Any, threshold: Any) -> bool:
    """Decide whether rational polynomials sandwich the step at every real number."""
    (x,) = lower.ring.gens
    margins = [(-lower, -1), (1 - lower, 1), (upper, -1), (upper - 1, 1)]
    return all(
        nonnegative_on_half_line(margin.compose(x, threshold + side * x))
        for margin, side in margins
    )


def nonnegative_on_half_line(polynomial: Any) -> bool:
    """Decide exactly whether a sympy ring element is nonnegative on [0, infinity)."""
    roots = polynomial.ring.dup_isolate_real_roots(polynomial, inf=0)
    crosses = any(multiplicity % 2 and right > 0 for (_, right), multiplicity in roots)
    return bool(polynomial.LC >= 0 and not crosses)
