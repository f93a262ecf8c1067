"""The tester that assumes nothing, and accepts on a certificate."""

from copy import copy
from dataclasses import dataclass
from math import ceil
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator

from tlcore.certificates.certify import certify
from tlcore.numerics.budget import Budget
from tlcore.numerics.validation import Seed, check_labels, check_number, check_points
from tlcore.testers.outcome import Outcome


@dataclass(eq=False, repr=False, kw_only=True)
class CertificateTester(BaseEstimator):
    """Accept a classifier once :func:`certify` has proved that no halfspace is much better.

    Acceptance means ``error <= ratio * opt + epsilon`` on the rows given, whatever their source.
    Unlike the survey's testers, this one reads the labels and tests no assumption. So it never
    rejects: without a proof it is inconclusive. The ``witness`` is the :class:`Certificate`.
    Inside :class:`TesterLearner`, the guarantee asked for there replaces ``ratio`` and ``epsilon``.

    Args:
        ratio: The multiple of opt that is allowed, at least 1.
        epsilon: The error that is allowed on top of that.
        fit_intercept: Whether opt is over all halfspaces, or those through the origin.
        time_limit: Seconds for the proof.
        max_work: A limit in counted work, roughly seconds, that replaces the clock and is
            repeatable.
        n_jobs: Threads to use; -1 for one on each core.
        progress: Show a bar on long runs.
        random_state: Seeds the search for a proof.

    >>> import tlcore as tl
    >>> X, y = tl.Problem(d=3, marginal="laplace", rate=0.1).sample(2000, random_state=0)
    >>> model = tl.SigmoidClassifier().fit(X, y)
    >>> tl.CertificateTester(ratio=2).test(X, y, model).verdict
    'accept'
    """

    tests_assumption = False

    ratio: float = 5
    epsilon: float = 0.01
    fit_intercept: bool = True
    time_limit: float = 60
    max_work: float | None = None
    n_jobs: int = -1
    progress: bool = True
    random_state: Seed = 0

    def test(self, X: Any, y: Any = None, model: Any = None) -> Outcome:
        """Test a fitted ``model``, which may be any classifier, on these rows and labels."""
        ratio = check_number("ratio", self.ratio, 1, 1e9)
        epsilon = check_number("epsilon", self.epsilon, 0, 1)
        if y is None or not hasattr(model, "predict"):
            raise ValueError("CertificateTester needs labels, and a fitted model.")
        n = len(check_points(X))
        classes, signs = check_labels(y, n)
        predicted = np.ravel(model.predict(copy(X)))  # it may write over its input
        if len(predicted) != n or not np.isin(predicted, classes).all():
            raise ValueError(f"The model must predict one of {classes.tolist()} for each row.")
        errors = np.count_nonzero(predicted != classes[(signs > 0).astype(int)])
        return self.prove(X, y, max(ceil((errors - epsilon * n) / ratio), 0), model)

    def prove(self, X: Any, y: Any, needed: int, model: Any = None) -> Outcome:
        """Accept on a proof that every halfspace errs on ``needed`` rows. A linear model helps."""
        n = len(y)
        if needed and Budget(self.time_limit, self.max_work).exhausted:
            return Outcome("inconclusive", "no time was left for a certificate")
        is_linear = isinstance(model, BaseEstimator) and hasattr(model, "coef_")
        certificate = certify(
            X,
            y,
            fit_intercept=self.fit_intercept,
            classifier=model if is_linear else None,
            target=min(needed / max(n, 1), 1),
            time_limit=self.time_limit,
            max_work=self.max_work,
            n_jobs=self.n_jobs,
            progress=self.progress,
            random_state=self.random_state,
        )
        return Outcome(
            "accept" if certificate.least_errors >= needed else "inconclusive",
            f"a certificate shows {certificate.least_errors} errors to be unavoidable, where "
            f"{needed if needed <= n else 'no number'} would be enough",
            witness=certificate,
            lower_bound=certificate.lower_bound,
            origin_only=not self.fit_intercept,
        )
