"""Boosting a learner's confidence by repetition."""

from dataclasses import KW_ONLY, dataclass
from math import ceil, log, sqrt
from typing import Any

import numpy as np
from sklearn.dummy import DummyClassifier

from tlcore.frameworks.parts import check_part, for_signs, remembers_a_fit, scores
from tlcore.learners.base import BinaryClassifier
from tlcore.numerics.budget import fit_within
from tlcore.numerics.confidence import note_repeats
from tlcore.numerics.validation import Array, Seed, check_number, own_stream


def repeats_needed(failure: float, learner_failure: float = 0.5) -> int:
    """The fewest independent runs that all fail with probability at most ``failure / 2``."""
    check_number("failure", failure, 0, 1, strict=True)
    check_number("learner_failure", learner_failure, 0, 1, strict=True)
    return ceil(log(failure / 2) / log(learner_failure) - 1e-9)


@dataclass(eq=False, repr=False)
class RepeatedClassifier(BinaryClassifier):
    """Run a learner on disjoint parts of the sample, and keep the run that is best on fresh rows.

    This is footnote 3 of the survey. Suppose that on one part the learner misses some error target
    with probability at most ``learner_failure``. Then the chosen run misses that target by more
    than ``slack_`` with probability at most ``failure``. Half of ``failure`` covers every run
    missing, and half covers the choice, by Hoeffding's inequality. The cost is about
    ``log(1 / failure)`` runs, each on its own share of the rows.

    Args:
        learner (classifier): Each run's ``random_state`` parameters are drawn afresh, so that runs
            are independent. A seed that the learner keeps in any other way is shared by all runs.
        failure: The failure probability wanted.
        learner_failure: The most that one run's failure probability can be. This is assumed, and
            not checked.
        holdout: The share of the rows on which the runs are compared.
        random_state: Seeds the division of the rows, and the runs.

    Attributes:
        models_ (list of classifiers): The runs, fitted to labels of -1 and +1. A part with one
            class gives a constant.
        model_ (classifier): The chosen run.
        slack_ (float): Its population error is within this of the best run's, except with
            probability ``failure / 2``.
        note_ (str): Empty, unless held-out rows repeat training rows or the learner carries an
            earlier fit.

    >>> import tlcore as tl
    >>> X, y = tl.Problem(d=3).sample(20_000, random_state=0)
    >>> model = tl.RepeatedClassifier(tl.AveragingClassifier(), failure=0.01).fit(X, y)
    >>> len(model.models_), round(model.slack_, 2)
    (8, 0.06)
    """

    learner: Any
    _: KW_ONLY
    failure: float = 0.01
    learner_failure: float = 0.5
    holdout: float = 0.2
    random_state: Seed = 0

    def _fit(self, X: Array, signs: Array) -> None:
        check_part("learner", self.learner, "fit")
        repeats = repeats_needed(self.failure, self.learner_failure)
        rng = own_stream(self.random_state, "repetition")
        cut = max(round(check_number("holdout", self.holdout, 0, 1, strict=True) * len(X)), 1)
        held, rest = np.split(rng.permutation(len(X)), [cut])
        if len(rest) < repeats:
            raise ValueError(f"{repeats} runs need a row each, but the holdout leaves {len(rest)}.")
        self.models_ = [self._run(X[p], signs[p], rng) for p in np.array_split(rest, repeats)]
        fresh, positive = X[held], signs[held] > 0
        self.model_ = min(self.models_, key=lambda m: np.sum((scores(m, fresh) > 0) != positive))
        self.slack_ = sqrt(2 * log(4 * repeats / self.failure) / cut)
        self.note_ = note_repeats(X, np.isin(np.arange(len(X)), held))
        if remembers_a_fit(self.learner):
            self.slack_, self.note_ = 1.0, "The learner was fitted before, so no row is fresh."

    def _run(self, X: Array, signs: Array, rng: np.random.Generator) -> Any:
        learner = for_signs(self.learner, self.classes_) if np.ptp(signs) else DummyClassifier()
        for name in getattr(learner, "get_params", dict)():
            if name.endswith("random_state"):
                learner.set_params(**{name: int(rng.integers(2**31))})
        return fit_within(None, learner, X, signs)

    def _decide(self, X: Array) -> Array:
        return scores(self.model_, X)
