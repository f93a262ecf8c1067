"""Handling a learner or tester that someone else wrote."""

from collections.abc import Iterator
from inspect import signature
from typing import Any

import numpy as np
from sklearn.base import clone

from tlcore.learners.base import BinaryClassifier
from tlcore.numerics.validation import Array

LABEL_PARAMETERS = ("class_weight", "pos_label", "constant", "param_grid", "param_distributions")


def check_part(name: str, part: Any, method: str) -> None:
    """Raise unless ``part`` is an instance that has the method."""
    if isinstance(part, type) or not hasattr(part, method):
        raise TypeError(f"{name} must be an object with a {method} method, not {part!r}.")


def scores(model: Any, X: Array) -> Array:
    """A number for each row, positive where a model fitted to labels of -1 and +1 predicts +1."""
    if isinstance(model, BinaryClassifier):
        return model.decision_function(X)
    predictions = np.asarray(model.predict(X), dtype=np.float64).ravel()
    if len(predictions) != len(X) or np.isnan(predictions).any():
        raise ValueError("predict must return one label for each row, and no NaN.")
    return predictions


def for_signs(learner: Any, classes: Array) -> Any:
    """A copy of the learner whose parameters name -1 and +1 where they named the two classes."""
    sign_of = dict(zip(classes.tolist(), (-1, 1)))

    def translate(name: str, value: Any) -> Any:
        if isinstance(value, list):
            return [translate(name, item) for item in value]
        if isinstance(value, dict) and not name.endswith("class_weight"):  # a grid of parameters
            return {key: translate(key, item) for key, item in value.items()}
        if isinstance(value, dict) and value.keys() <= sign_of.keys():
            return {sign_of[label]: weight for label, weight in value.items()}
        is_label = name.endswith(("pos_label", "constant")) and np.isscalar(value)
        return sign_of.get(value, value) if is_label else value

    learner = clone(learner, safe=False)
    for name, value in getattr(learner, "get_params", dict)().items():
        if name.rpartition("__")[2] in LABEL_PARAMETERS:
            learner.set_params(**{name: translate(name, value)})
    return learner


def remembers_a_fit(learner: Any) -> bool:
    """Whether a fresh copy holds fitted attributes, as after freezing or for a warm start."""
    return any(
        name.endswith("_") and not name.startswith("_") and value is not None
        for part in _nested(clone(learner, safe=False), set())
        for name, value in getattr(part, "__dict__", {}).items()
        if name not in signature(part.__init__).parameters
    )


def is_built_in(source: Any) -> bool:
    """Whether everything in ``source`` that can state a lower bound is this package's own code."""
    stating = [part for part in _nested(source, set()) if hasattr(part, "test")]
    return all(type(part).__module__.startswith("tlcore.") for part in [source, *stating])


def _nested(part: Any, seen: set[int]) -> Iterator[Any]:
    """The learners and testers inside ``part``, itself included."""
    if id(part) in seen or isinstance(part, type):
        return
    seen.add(id(part))
    if hasattr(part, "fit") or hasattr(part, "test"):
        yield part
        part = getattr(part, "__dict__", {})
    if isinstance(part, dict | list | tuple):
        for inner in part.values() if isinstance(part, dict) else part:
            yield from _nested(inner, seen)
