"""The decision tree and the DNF with the fewest training errors."""

from functools import cache
from itertools import combinations, product
from math import comb

import numpy as np

from tlcore.learners.base import BinaryClassifier, ExactLearner
from tlcore.numerics.validation import Array, check_integer
from tlcore.polynomials.basis import Basis
from tlcore.problems.concepts import DNF, DecisionTree

MAX_CANDIDATES = 200_000
MAX_TABLE = 50_000_000  # conjunctions times distinct rows
MAX_OPERATIONS = 2 * 10**10


class _BooleanClassifier(ExactLearner, BinaryClassifier):
    """Reads each column as one bit, and merges equal rows before the search."""

    def _search(self, true: Array, votes: Array) -> DNF | DecisionTree:
        """The concept whose positive rows have the largest total of votes."""
        raise NotImplementedError

    def _fit(self, X: Array, signs: Array) -> None:
        low, high = X.min(axis=0), X.max(axis=0)
        self.cuts_ = np.maximum(low, np.minimum(low / 2 + high / 2, np.nextafter(high, low)))
        true, pattern = np.unique(self.cuts_ < X, axis=0, return_inverse=True)
        self.concept_ = self._search(true, np.bincount(pattern.ravel(), signs))
        errors = least = int(np.count_nonzero(self._decide(X) != signs))
        if ((low < X) & (high > X)).any():  # other cuts may do better, except on equal rows
            equal = np.unique(X, axis=0, return_inverse=True)[1].ravel()
            least = int(len(X) - np.abs(np.bincount(equal, signs)).sum()) // 2
        self._report(errors, least, len(X))

    def _decide(self, X: Array) -> Array:
        return self.concept_(self.cuts_ < X)


def _count_conjunctions(true: Array, width: int) -> int:
    count = sum(comb(true.shape[1], j) * 2**j for j in range(width + 1))
    if count > MAX_CANDIDATES or count * len(true) > MAX_TABLE:
        raise ValueError(
            f"There are {count:,} conjunctions to try on {len(true):,} distinct rows; the limits "
            f"are {MAX_CANDIDATES:,} conjunctions and {MAX_TABLE:,} pairs. Use fewer columns."
        )
    return count


class ExactTreeClassifier(_BooleanClassifier):
    """Framework 1 for decision trees of bounded depth, by dynamic programming over subcubes.

    A column with over two values is cut at the middle of its range, and the bound then counts only
    equal rows with opposite labels. There are about ``C(d, depth) 2^depth`` subcubes. Over 200,000
    are refused, as are over 50 million pairs of a subcube and a distinct row.

    Args:
        depth: The most columns read on any path.

    Attributes:
        concept_ (DecisionTree): The tree, on the bits ``X > cuts_``.
        errors_, lower_bound_, optimal_: As for :class:`ExactClassifier`, over trees of this depth
            that cut columns anywhere.

    >>> import tlcore as tl
    >>> X, y = [[0, 0], [0, 1], [1, 0], [1, 1]], [0, 1, 1, 0]
    >>> [tl.ExactTreeClassifier(depth).fit(X, y).errors_ for depth in (1, 2)]
    [2, 0]
    """

    def __init__(self, depth: int = 3) -> None:
        self.depth = depth

    def _search(self, true: Array, votes: Array) -> DecisionTree:
        depth = min(check_integer("depth", self.depth), true.shape[1])
        _count_conjunctions(true, depth)

        @cache
        def best(path: frozenset[tuple[int, bool]]) -> tuple[float, DecisionTree | int]:
            fixed = dict(path)
            here = votes[(true[:, list(fixed)] == list(fixed.values())).all(axis=1)]
            options: list[tuple[float, DecisionTree | int]] = [(0, -1), (here.sum(), 1)]
            if len(path) < depth and (here > 0).any() and (here < 0).any():
                for column in sorted(set(range(true.shape[1])) - set(fixed)):
                    low, high = (best(path | {(column, bit)}) for bit in (False, True))
                    options.append((low[0] + high[0], DecisionTree(column, low[1], high[1])))
            return max(options, key=lambda option: option[0])  # a leaf wins a tie

        tree = best(frozenset())[1]
        return tree if isinstance(tree, DecisionTree) else DecisionTree(0, tree, tree)


class ExactDNFClassifier(_BooleanClassifier):
    """Framework 1 for DNFs of bounded size, by trying them all.

    Columns and limits are as for :class:`ExactTreeClassifier`, with ``width`` as the depth. With
    T conjunctions a distinct row takes ``C(T, terms - 1) T`` operations, and over 20 billion in all
    are refused. On eight columns that allows three terms of width 2, or two of any width.

    Args:
        terms: The most ANDs in the formula.
        width: The most columns in each AND.

    Attributes:
        concept_ (DNF): The formula, on the bits ``X > cuts_``.
        errors_, lower_bound_, optimal_: As for :class:`ExactClassifier`, over formulas of this size
            that cut columns anywhere.

    >>> import tlcore as tl
    >>> X, y = [[0, 0], [0, 1], [1, 0], [1, 1]], [0, 1, 1, 0]
    >>> tl.ExactDNFClassifier(terms=2, width=2).fit(X, y).concept_
    DNF(terms=[{0: -1, 1: 1}, {0: 1, 1: -1}])
    """

    def __init__(self, terms: int = 2, width: int = 2) -> None:
        self.terms = terms
        self.width = width

    def _search(self, true: Array, votes: Array) -> DNF:
        width = min(check_integer("width", self.width), true.shape[1])
        count = _count_conjunctions(true, width)
        terms = min(check_integer("terms", self.terms), count)
        starts = sum(comb(count, size) for size in range(min(terms, 20)))
        if starts > MAX_CANDIDATES or starts * count * len(true) > MAX_OPERATIONS:
            task = f"Choosing {terms} of {count:,} conjunctions on {len(true):,} distinct rows"
            raise ValueError(f"{task} is past the search's limit. Lower terms or width.")
        conjunctions = [
            dict(zip(columns, required))
            for columns in Basis(true.shape[1], width, "parity").terms
            for required in product([-1, 1], repeat=len(columns))
        ]
        covers = np.array([DNF([term])(true) > 0 for term in conjunctions], dtype=np.float64)
        best_total, best = 0.0, []
        for size in range(terms):
            for start in map(list, combinations(range(count), size)):
                # One product scores every choice of the last term.
                covered, first = covers[start].any(axis=0), max(start, default=0)
                totals = votes @ covered + covers[first:] @ (votes * ~covered)
                if totals.max() > best_total:
                    best_total, best = totals.max(), [*start, first + int(totals.argmax())]
        return DNF([conjunctions[index] for index in best])
