"""The tightest sandwich of a function on the hypercube, by linear programming."""

from dataclasses import dataclass

import numpy as np

from tlcore.numerics.validation import Array, check_integer, check_points
from tlcore.polynomials.basis import Basis, Polynomial
from tlcore.problems.codes import corners
from tlcore.problems.concepts import Concept
from tlcore.study.checks.sandwich_programs import solve

MAX_COLUMNS = 10


@dataclass(frozen=True, eq=False)
class CubeSandwich:
    """The result of :func:`cube_sandwich`.

    Attributes
    ----------
    lower, upper : Polynomial
        They lie below and above the concept at every corner.
    gap : float
        The uniform mean of ``upper - lower``.
    least_law, greatest_law : ndarray
        The k-wise independent laws that give the concept its least and greatest mean, as one
        probability for each row of ``corners(d)``. The two means differ by ``gap``, which proves
        that no sandwich of this degree is tighter.
    """

    lower: Polynomial
    upper: Polynomial
    gap: float
    least_law: Array
    greatest_law: Array


def cube_sandwich(concept: Concept, d: int, degree: int) -> CubeSandwich:
    """Sandwich a concept on {-1, +1}^d between two polynomials of least mean difference.

    There is one constraint for each corner, so d is at most 10. The duality with k-wise
    independence is that of Bazzi (2009). The sandwich and its optimality are both checked outside
    the solver.

    Examples
    --------
    >>> from tlcore.problems.concepts import tribes
    >>> [round(cube_sandwich(tribes(2, 1), 2, degree).gap, 6) for degree in (0, 1, 2)]
    [2.0, 1.0, 0.0]
    """
    X = corners(check_integer("d", d, 1, MAX_COLUMNS))
    basis = Basis(d, degree, "parity")
    features, values = basis.features(X), check_points(np.reshape(concept(X), (len(X), 1)))[:, 0]
    upper, greatest_law = _least_above(features, values)
    negated, least_law = _least_above(features, -values)
    gap = max(0.0, float(upper[0] + negated[0]))
    return CubeSandwich(
        Polynomial(basis, -negated), Polynomial(basis, upper), gap, least_law, greatest_law
    )


def _least_above(features: Array, values: Array) -> tuple[Array, Array]:
    """The polynomial of least mean above the values, and the law that proves it least."""
    import cvxpy as cp

    variable = cp.Variable(features.shape[1])
    above = features @ variable >= values
    solve(cp.Problem(cp.Minimize(variable[0]), [above]), "HIGHS")
    coef, law = np.array(variable.value), np.maximum(np.asarray(above.dual_value), 0)
    coef[0] += (values - features @ coef).max()  # absorb the solver's tolerance
    residuals = np.append(law @ features - np.eye(1, len(coef)), coef[0] - law @ values)
    if not np.abs(residuals).max() <= 1e-6:
        raise RuntimeError("The solver's sandwich failed its check of optimality.")
    return coef, law / law.sum()
