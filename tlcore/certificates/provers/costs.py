"""What the provers' steps cost, in units of work: roughly seconds of one core.

The coefficients were fitted by timing. They only share out a budget, and no proof rests on them.
"""

from tlcore.polynomials.forms import matrix_side


def whitening_row(D: int) -> float:
    """Whitening one row of ``D`` columns, and ordering it by its margin."""
    return 1e-9 * D * (50 + D / 2)


def look(width: int) -> float:
    """Considering one point for a new conflict."""
    return 1e-9 * (4 + width / 12)


def sweep(points: int, width: int, conflicts: int) -> float:
    """Offering each conflict a round of exchanges, and moving the price of each point."""
    exchange = 1e-9 * (400 + 90 * width + 3 * width**2)
    return 1e-4 + 1e-9 * (30 + 2 * width) * points + conflicts * (width + 2) * exchange


def full_sweep(points: int, width: int, errors: int) -> float:
    """A sweep of a finished packing, which has about as many conflicts as errors or room allow."""
    return sweep(points, width, min(errors, 2 * points // width + 1))


def cone_check(points: int, width: int, conflicts: int) -> float:
    """Proving the conflicts of one cone."""
    return 5e-4 + 2e-9 * points * width + 6e-8 * conflicts * width**2


def strip_basis(n: int, D: int) -> float:
    """Choosing the coordinates of the strips."""
    return 4e-8 * n * D


def strip_moments(n: int, D: int, degree: int) -> float:
    """Cutting ``n`` rows into strips and summing their moments."""
    side = matrix_side(D, degree)
    return 5e-5 + 5e-9 * side**2 + n * (1e-7 + 2e-8 * D + 6e-10 * degree * side + 1.5e-11 * side**2)


def interval_check(side: int) -> float:
    """Proving the bound of one interval of angles, with Gram matrices of this side."""
    return 1e-3 + 1e-7 * side**2


def interval_solve(side: int, terms: int, strips: int, multipliers: int, rounds: int) -> float:
    """Improving the polynomials of one interval of angles."""
    setup = 2e-3 + 2e-8 * (terms * strips + multipliers) ** 2
    return setup + rounds * (1e-6 * terms**2 * strips + 5e-8 * side**2 + 4e-11 * side**3)
