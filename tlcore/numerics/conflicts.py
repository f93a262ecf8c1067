"""The proof that no halfspace gets all of a few rows right.

A vector v errs on a row z when ``v @ z <= 0``. A *conflict* is a nonempty set of rows that sum to
zero under strictly positive coefficients. No v is positive on all of them. All statements
are about the exact values of the floating-point rows.

A conflict, whose k rows form a matrix A with D columns, is proved in two steps.

1. Some nonzero c has ``c @ A == 0``. This is automatic if k > D. Otherwise it is proved in
   integer arithmetic, by :func:`~tlcore.numerics.arithmetic.rows_are_dependent`.
2. The entries of every such c have one strict sign. Let ``M = [A @ T, 1]`` for any matrix T, so
   that ``c @ M = (0, ..., 0, s)`` with s the sum of c. For any matrix R with last row r, put
   ``E = I - M @ R``. Then ``c = s r + c @ E``. If no column of ``|E|`` sums to more than
   a < 1/2, then s is not 0 and each entry of ``c / s`` is within ``2 a max|r|`` of r. So it is
   enough that ``min(r) > 2 a max|r|``. The computed a includes the rounding of M and of E.

Nothing is assumed about T or R: poor ones only make the test fail. In particular T may drop
columns, because step 1 is about the full rows. Step 2 first scales each row by a power of two,
which changes no sign. A zero row, or two rows that are exactly opposite, need neither step.
"""

import numpy as np

from tlcore.numerics.arithmetic import accurate_product, rows_are_dependent
from tlcore.numerics.rounding import EPS, TINY
from tlcore.numerics.validation import Array, row_chunks

UNUSED = -1  # pads a list of rows


@np.errstate(all="ignore")
def proved_conflicts(Z: Array, conflicts: Array, transform: Array) -> Array:
    """For each listed set of rows, whether it is proved to be a conflict."""
    proved = np.zeros(len(conflicts), dtype=bool)
    sizes = np.count_nonzero(conflicts != UNUSED, axis=1)
    for size in np.unique(sizes[(sizes > 0) & (sizes <= transform.shape[1] + 1)]):
        group = np.flatnonzero(sizes == size)
        for chunk in row_chunks(len(group), 4 * size * Z.shape[1]):
            listed = conflicts[group[chunk]]
            A = Z[listed[listed != UNUSED].reshape(-1, size)]
            # A sum of two floats is zero only if they are exactly opposite.
            plain = (size <= 2) & ~A.sum(axis=1).any(axis=1)
            product, error = accurate_product(A.reshape(-1, Z.shape[1]), transform)
            passed = have_one_sign(product, error.max(axis=1, initial=0), size) & ~plain
            if size <= Z.shape[1]:
                passed[passed] = rows_are_dependent(A[passed])
            proved[group[chunk]] = plain | passed
    return proved


def have_one_sign(product: Array, error: Array | float, size: int) -> Array:
    """Step 2, for each run of ``size`` rows of ``A @ T``, whose entries are within ``error``."""
    count = len(product) // size
    exponent = np.frexp(np.abs(product).max(axis=1, initial=0))[1]
    M = np.column_stack([np.ldexp(product, -exponent[:, None]), np.ones(len(product))])
    M = M.reshape(count, size, -1)
    R = _right_inverse(M)
    # For each row: the error in any entry of M, and that of a product with entries at most 1.
    rounding = np.ldexp(error, -exponent) + (M.shape[2] + 2) * EPS
    hidden = rounding.reshape(count, size).sum(axis=1, keepdims=True) * np.abs(R).sum(axis=1)
    # The factor of 2 covers the rounding of these sums of nonnegative terms.
    a = 2 * (np.abs(np.eye(size) - M @ R).sum(axis=1) + hidden).max(axis=1) + TINY
    r = R[:, -1]  # a NaN or an infinity, here or in a, fails the comparison
    return (a < 0.5) & (r.min(axis=1) > 2 * a * np.abs(r).max(axis=1) + TINY)


def _right_inverse(M: Array) -> Array:
    """A guess at R with ``M @ R = I``. It is checked, so it need not be right."""
    try:
        if M.shape[1] == M.shape[2]:
            return np.linalg.inv(M)
        basis, triangle = np.linalg.qr(M.mT)
        return basis @ np.linalg.inv(triangle).mT
    except np.linalg.LinAlgError:  # one singular matrix must not fail the whole stack
        if len(M) == 1:
            return np.zeros_like(M.mT)
        return np.concatenate([_right_inverse(half) for half in np.array_split(M, 2)])
