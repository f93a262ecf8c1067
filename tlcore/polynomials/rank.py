"""Proving that products of columns are exactly dependent.

Elimination modulo a prime finds independent products, and suggests how each other one is tied to
earlier ones. Each tie is then proved in integers. A multiple of a tied product needs no proof,
because multiplying by a column keeps the order of the products.
"""

from collections.abc import Sequence

import numpy as np

from tlcore.numerics.arithmetic import echelon, integer_rows, remainder, residues, spanning_columns
from tlcore.numerics.validation import Array

PRIME = 2**20 - 3  # 4,096 products of residues add up exactly
MAX_OPERATIONS = 1e8  # on integers: some seconds


def rank_is_at_most(rank: int, X: Array, terms: Sequence[tuple[int, ...]]) -> bool:
    """Whether that is proved for these products: single columns, or the terms of a basis."""
    columns = residues(np.ascontiguousarray(X), np.arange(len(X)), PRIME).T
    gram = np.zeros((len(terms), len(terms)))
    for part in np.array_split(columns, len(X) // 4096 + 1, axis=1):
        values: dict[tuple[int, ...], Array] = {(): np.ones(part.shape[1])}
        for term in filter(None, terms):
            values[term] = remainder(values[term[:-1]] * part[term[-1]], PRIME)
        products = np.array([values[term] for term in terms])
        gram = remainder(gram + products @ products.T, PRIME)
    reduced, pivots = echelon(gram, np.arange(len(gram)), PRIME)
    if len(pivots) > rank:
        return False
    tied, operations = {terms[j]: j for j in np.setdiff1d(range(len(terms)), pivots)}, 0.0
    for term, j in tied.items():
        if any(term[:i] + term[i + 1 :] in tied for i in range(len(term))):
            continue
        tie = [term, *(terms[pivot] for pivot in pivots[reduced[:, j] != 0])]
        used = np.unique(np.concatenate(tie)).astype(int)
        nonzero = np.any([X[:, each].all(axis=1) for each in tie], axis=0)
        rows = np.unique(X[:, used][nonzero], axis=0)
        if len(rows) < len(tie):
            continue
        operations += len(tie) ** 2 * (len(rows) + len(tie) ** 2)
        if operations > MAX_OPERATIONS:
            return len(np.unique(X, axis=0)) <= rank
        whole = integer_rows(rows.T)
        exact = np.array([whole[np.searchsorted(used, each)].prod(axis=0) for each in tie])
        if len(spanning_columns(exact @ exact.T)) == len(tie):
            return False
    return True
