"""Statements about floating-point matrices that hold exactly, whatever was rounded.

Ranks of many small matrices are proved by compiled elimination modulo primes. Residues have no
signs, so those come from elimination in Python integers, which is slow.
"""

from functools import cache

import numpy as np

from tlcore.numerics.budget import INTEGER
from tlcore.numerics.compilation import compiled
from tlcore.numerics.rounding import EPS, TINY
from tlcore.numerics.validation import Array

PRIME = 2**26 - 5  # the largest prime for which products of residues are exact floats


@compiled
def _halves(x: float) -> tuple[float, float]:
    scaled = (2.0**27 + 1) * x
    high = scaled - (scaled - x)
    return high, x - high


@compiled
def _compensated_product(Z: Array, T: Array, out: Array, lost: Array) -> None:
    for i in range(Z.shape[0]):
        for j in range(Z.shape[1]):
            z = Z[i, j]
            z1, z2 = _halves(z)
            for k in range(T.shape[1]):
                t1, t2 = _halves(T[j, k])
                before, term = out[i, k], z * T[j, k]
                total = before + term
                part = total - before
                out[i, k] = total
                lost[i, k] += ((before - (total - part)) + (term - part)) + (
                    z2 * t2 - (((term - z1 * t1) - z2 * t1) - z1 * t2)
                )


def accurate_product(Z: Array, T: Array) -> tuple[Array, Array]:
    """``Z @ T`` as if in twice the working precision, and a bound on each entry's error.

    This is Dot2 of Ogita, Rump and Oishi, "Accurate sum and dot product" (2005). Overflow gives
    NaN or infinity, never a wrong finite number.
    """
    Z, T = np.ascontiguousarray(Z, np.float64), np.array(T, np.float64, order="C")
    product, lost = np.zeros((2, len(Z), T.shape[1]))
    _compensated_product(Z, T, product, lost)
    product += lost
    return product, EPS * np.abs(product) + (len(T) * EPS) ** 2 * (np.abs(Z) @ np.abs(T)) + TINY


@compiled
def remainder(x: float, prime: int) -> float:
    """For an integer below 2^52: a congruent one below ``prime`` in size, and 0 for a multiple."""
    return x - prime * np.rint(x * (1 / prime))


@compiled
def residues(A: Array, rows: Array, prime: int) -> Array:
    """``A[rows]``, times a power of two that makes it integer, modulo ``prime``."""
    out = np.zeros((len(rows), A.shape[1]))
    bits = A.view(np.int64)
    lowest, highest = 2047, 0
    for row in rows:
        for j in range(A.shape[1]):
            if A[row, j] != 0:
                exponent = (bits[row, j] >> 52) & 2047
                lowest, highest = min(lowest, exponent), max(highest, exponent)
    powers = np.ones(max(highest - lowest, 0) + 1)
    for i in range(1, len(powers)):
        powers[i] = remainder(2 * powers[i - 1], prime)
    for i in range(len(rows)):
        for j in range(A.shape[1]):
            if A[rows[i], j] != 0:
                exponent, mantissa = (bits[rows[i], j] >> 52) & 2047, bits[rows[i], j] & (2**52 - 1)
                mantissa += 2**52 if exponent else mantissa  # subnormals share exponent 1
                size = remainder((mantissa % prime) * powers[exponent - lowest], prime)
                out[i, j] = size if A[rows[i], j] > 0 else -size
    return out


@compiled
def echelon(A: Array, rows: Array, prime: int) -> tuple[Array, Array]:
    """The reduced echelon form of ``A[rows]`` modulo ``prime``, and the columns of its pivots."""
    R = residues(A, rows, prime)
    n, width = R.shape
    pivots, pivot_row = np.empty(width, np.int64), np.empty(width)
    rank = 0
    for column in range(width):
        source = rank
        while source < n and R[source, column] == 0:
            source += 1
        if source == n:
            continue
        inverse, square, exponent = 1.0, R[source, column], prime - 2
        while exponent:
            if exponent & 1:
                inverse = remainder(inverse * square, prime)
            square, exponent = remainder(square * square, prime), exponent >> 1
        for j in range(width):
            pivot_row[j] = remainder(R[source, j] * inverse, prime)
            R[source, j] = R[rank, j]
        for i in range(n):
            factor = R[i, column]
            if factor != 0:
                for j in range(width):
                    R[i, j] = remainder(R[i, j] - factor * pivot_row[j], prime)
        for j in range(width):
            R[rank, j] = pivot_row[j]
        pivots[rank] = column
        rank += 1
    return R[:rank], pivots[:rank]


@cache
def _primes() -> Array:
    """A few thousand primes above 2^25."""
    candidates = np.arange(PRIME, PRIME - 2**16, -2)
    for divisor in range(3, 2**13, 2):
        candidates = candidates[candidates % divisor != 0]
    return candidates


def _column_bits(A: Array) -> Array:
    """Each column in a stack, times a power of two, holds integers below 2 to this power."""
    fraction, exponent = np.frexp(A)
    mantissa = np.ldexp(fraction, 53).astype(np.int64)
    last_bit = exponent - 54 + np.frexp(mantissa & -mantissa)[1]
    unit = last_bit.min(axis=1, where=A != 0, initial=1024, keepdims=True)
    return (exponent - unit).max(axis=1, where=A != 0, initial=0)


@compiled
def _are_dependent(A: Array, bits: Array, longest_first: Array, primes: Array) -> bool:
    rows, rank = np.arange(len(A)), len(A) - 1
    reduced, pivots = echelon(A, rows, PRIME)
    for place, column in enumerate(pivots):
        if np.count_nonzero(reduced[place]) == 1:  # tied to no other column, so set it aside
            rank, bits[column] = rank - 1, 0
            for row in rows:
                A[row, column] = 0
    if rank < 0:
        return False
    minor_bits, counted = (rank + 1) * np.log2(rank + 1) / 2, 0
    for column in longest_first:
        if bits[column] and counted <= rank:
            minor_bits, counted = minor_bits + bits[column], counted + 1
    needed = int(minor_bits / 25) + 1
    for prime in primes[:needed]:
        if len(echelon(A, rows, prime)[1]) > rank:
            return False
    return needed <= len(primes)


def rows_are_dependent(A: Array) -> Array:
    """For each finite matrix of a stack, whether its rows are proved to be exactly dependent.

    The first prime only suggests which columns are tied to one another. If those have rank at
    most r modulo primes whose product exceeds Hadamard's bound on their minors of order r + 1,
    then these minors are zero. Every other column adds at most 1 to the rank.
    """
    stack, primes = np.array(A, np.float64, order="C", ndmin=3), _primes()
    bits = _column_bits(stack)
    proved = [_are_dependent(*each, primes) for each in zip(stack, bits, np.argsort(-bits))]
    return np.array(proved, dtype=bool).reshape(np.shape(A)[:-2])


def integer_rows(A: Array) -> Array:
    """Each row of a finite float matrix, times a power of two that makes it whole."""
    if A.dtype == object:  # whole already
        return A
    fraction, exponent = np.frexp(A)
    shift = exponent - exponent.min(axis=1, keepdims=True)
    rows = np.ldexp(fraction, 53).astype(np.int64).astype(object) << shift.astype(object)
    bits = np.bitwise_or.reduce(rows, axis=1, keepdims=True)
    return rows // np.maximum(bits & -bits, 1)


def integer_matrix(A: Array) -> Array:
    """A finite float matrix, times one power of two that makes it whole."""
    return integer_rows(A.reshape(1, -1)).reshape(A.shape)


def rounded_rows(rows: Array) -> Array:
    """Each row over the sum of its sizes, with every entry correctly rounded to a float."""
    return (rows / np.maximum(np.abs(rows).sum(axis=1, keepdims=True), 1)).astype(np.float64)


def restrict(rows: Array, pivot: Array, divisor: int) -> tuple[Array, int, int]:
    """The rows as functions on the hyperplane ``pivot @ v = 0``, up to one positive factor.

    Also returns the column eliminated and the divisor for the next step. Division by the previous
    pivot is exact, as in Bareiss's elimination, and keeps the integers short.
    """
    column = int(np.flatnonzero(pivot)[0])
    pivot = pivot if pivot[column] > 0 else -pivot
    others = np.arange(len(pivot)) != column
    restricted = pivot[column] * rows[:, others] - rows[:, [column]] * pivot[others]
    return restricted // divisor, column, pivot[column]


def elimination_cost(n: int, D: int) -> float:
    """The work of eliminating ``n`` rows of ``D`` columns, whose integers grow at each step."""
    return INTEGER * n * n * D * (1 + n / 8) ** 2 / 2


def spanning_columns(rows: Array) -> list[int]:
    """Independent columns that span all the others. Their number is the rank."""
    unused, spanning, divisor = list(range(rows.shape[1])), [], 1
    while len(rows := rows[(rows != 0).any(axis=1)]):
        rows, column, divisor = restrict(rows[1:], rows[0], divisor)
        spanning.append(unused.pop(column))
    return spanning


def cancels(rows: Array) -> bool:
    """Whether the first linear dependence among the rows has coefficients of one sign."""
    n, D = rows.shape
    rows, divisor = np.hstack([rows, np.eye(n, dtype=object)]), 1
    for width in range(D, D - n, -1):
        if not (rows[0, :width] != 0).any():
            return bool((rows[0] >= 0).all())  # its own coefficient is positive
        rows, _, divisor = restrict(rows[1:], rows[0], divisor)
    return False
