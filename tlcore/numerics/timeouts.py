"""Fit a learner under a time limit that really stops it."""

from concurrent.futures import wait
from typing import Any

from joblib.externals.loky import ProcessPoolExecutor
from sklearn.base import clone


def fit_within(seconds: float | None, learner: Any, X: Any, y: Any) -> Any:
    """Return a fitted copy of ``learner``, or kill it and raise ``TimeoutError`` after ``seconds``.

    With a limit the fit runs in a process of its own, whose start-up (about a second) is not
    counted. ``None`` fits here, with no limit.
    """
    learner = clone(learner, safe=False)
    if seconds is None:
        return _fit(learner, X, y)
    executor = ProcessPoolExecutor(max_workers=1)
    try:
        executor.submit(_load, learner).result()
        future = executor.submit(_fit, learner, X, y)
        if not wait([future], seconds).done:
            raise TimeoutError(f"stopped after {seconds:g} seconds")
        return future.result()
    finally:
        executor.shutdown(kill_workers=True)


def _fit(learner: Any, X: Any, y: Any) -> Any:
    learner.fit(X, y)
    return learner


def _load(learner: Any) -> None:
    """Receiving the learner makes the worker import what it needs."""
