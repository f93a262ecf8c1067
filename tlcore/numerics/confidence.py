"""From counts on a sample to bounds on the population."""

import numpy as np
from scipy.special import betaincinv, gammaln, logsumexp


def rate_upper_bound(count: int, n: int, failure: float) -> float:
    """Clopper-Pearson: the true rate exceeds this with probability at most ``failure``."""
    return 1.0 if count >= n else float(betaincinv(count + 1, n - count, 1 - failure))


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
