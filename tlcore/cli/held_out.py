"""Whether the search for fewer training errors also gains on rows that it has not seen."""

from dataclasses import dataclass
from warnings import catch_warnings, simplefilter

import numpy as np
from scipy.stats import norm
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from tlcore.numerics.budget import Budget
from tlcore.numerics.confidence import row_keys
from tlcore.numerics.geometry import signed_rows
from tlcore.numerics.validation import Array, Seed, own_stream
from tlcore.search.local import search_halfspace

FOLDS = 5
VALUES_PER_SECOND = 3e6  # numbers that a fold can train on; a larger table is sampled


@dataclass(frozen=True)
class HeldOut:
    """The mean gain over a baseline, its approximate interval, and the rows on which each erred."""

    gain: float
    low: float
    high: float
    wrong: Array
    baseline_wrong: Array


def logistic_signs(X: Array, signs: Array, X_new: Array) -> Array:
    """The predictions of logistic regression on standardised columns."""
    if np.ptp(signs) == 0:
        return np.full(len(X_new), signs[0])
    with catch_warnings():
        simplefilter("ignore", ConvergenceWarning)  # its errors are counted, however it ended
        model = make_pipeline(StandardScaler(), LogisticRegression(max_iter=1000))
        return model.fit(X, signs).predict(X_new)


def copies(X: Array) -> Array:
    """Number the distinct rows, and give each row its number."""
    return row_keys(X).factorize()[0]


def hold_out(
    X: Array, signs: Array, given: Array | None, confidence: float, budget: Budget, seed: Seed
) -> HeldOut:
    """Cross-validate the search against logistic regression, or against the ``given`` signs.

    Equal rows share a fold, and count as one draw in the interval. Folds share training rows, so
    no exact interval exists. This normal one widens the variance as Nadeau and Bengio (2003) do
    for random splits. It adds one win and one loss, each the size of a random row's group, so that
    it never has width zero and one large group cannot decide it.
    """
    rng, groups, Z = own_stream(seed, "held out"), copies(X), signed_rows(X, signs, True)
    folds = rng.permutation(groups.max() + 1)[groups] % FOLDS
    wrong, baseline_wrong = np.ones((2, len(X)), dtype=bool)
    for fold in range(folds.max() + 1 if folds.any() else 0):
        held = folds == fold
        share = budget.share(1 / (FOLDS - fold))
        size = min(VALUES_PER_SECOND * max(share.remaining, 0.3) / X.shape[1], len(X))
        train = rng.permutation(np.flatnonzero(~held))[: int(size)]
        guess = logistic_signs(X[train], signs[train], X[held]) if given is None else given[held]
        baseline_wrong[held] = guess != signs[held]
        v = search_halfspace(Z[train], rng, share)
        wrong[held] = Z[held] @ v <= 0

    gains = baseline_wrong.astype(float) - wrong
    gain, sizes = float(gains.mean()), np.bincount(groups)
    squares = np.sum(np.bincount(groups, gains - gain) ** 2) + 2 * sizes[groups].mean() ** 2
    overlap = 1 + FOLDS / (FOLDS - 1)
    radius = float(norm.ppf((1 + confidence) / 2) * np.sqrt(overlap * squares) / len(X))
    return HeldOut(gain, max(gain - radius, -1), min(gain + radius, 1), wrong, baseline_wrong)
