"""From counts on a sample to bounds on the population."""

from warnings import warn

import numpy as np
import pandas as pd
from scipy.special import betainccinv, betaincinv, gammaln, logsumexp

from tlcore.numerics.validation import Array, row_chunks


def rate_upper_bound(count: int, n: int, failure: float) -> float:
    """Clopper-Pearson: the true rate exceeds this with probability at most ``failure``."""
    return 1.0 if count >= n else float(betainccinv(count + 1, n - count, failure))


def rate_lower_bound(count: int, n: int, failure: float) -> float:
    """Clopper-Pearson: the true rate is below this with probability at most ``failure``.

    If every halfspace errs on ``count`` of ``n`` independent rows, this bounds opt from below.
    No VC term is needed, because the best halfspace is fixed before the rows are drawn.
    """
    return 0.0 if count <= 0 else float(betaincinv(count, n - count + 1, failure))


def vc_upper_bound(errors: int, n: int, vc_dimension: int, failure: float) -> float:
    """Bound the population error of a classifier chosen, from a VC class, on these same rows.

    Vapnik's relative deviation inequality with Sauer's lemma: except with probability
    ``failure``, ``true - observed <= sqrt(true * slack)`` for the whole class at once.
    """
    sizes = np.arange(min(vc_dimension, 2 * n) + 1)
    log_growth = logsumexp(gammaln(2 * n + 1) - gammaln(sizes + 1) - gammaln(2 * n - sizes + 1))
    slack = 4 * (log_growth + np.log(4 / failure)) / n
    observed = errors / n
    return float(min(1.0, observed + slack / 2 + np.sqrt(observed * slack + slack**2 / 4)))


def row_keys(X: Array) -> pd.Series:
    """A hash of each row, by which equal rows are recognised."""
    parts = (pd.DataFrame(X[rows] + 0.0) for rows in row_chunks(*X.shape))  # and -0.0 becomes 0.0
    keys = (pd.util.hash_pandas_object(part, index=False, categorize=False) for part in parts)
    return pd.concat(keys, ignore_index=True)


def note_repeats(X: Array, held: Array) -> str:
    """Say what a population bound means if held-out rows repeat other rows; else return "".

    Draws from a small grid repeat, and no harm is done. Repeats that the columns' numbers of values
    do not explain suggest copied rows, which are not independent draws, so they also warn.
    """
    keys = row_keys(X)
    if not (repeats := int(keys[held].isin(keys[~held]).sum())):
        return ""
    note = (
        f"{repeats} of the {held.sum()} held-out rows repeat a training row. Population bounds are "
        "for further draws from a source that repeats rows as often, and say nothing of new rows "
        "alone. If the repeats are copies, remove them and fit again."
    )
    if repeats > held.sum() / 10 and np.log(pd.DataFrame(X).nunique()).sum() > 2 * np.log(len(X)):
        warn(note, UserWarning, stacklevel=4)
    return note
