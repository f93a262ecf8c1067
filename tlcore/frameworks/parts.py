"""Handling a learner or tester that someone else wrote."""

from collections.abc import Iterator
from inspect import signature
from typing import Any

import numpy as np
from sklearn.base import clone

from tlcore.learners.base import BinaryClassifier
from tlcore.numerics.validation import Array
from tlcore.testers.outcome import Outcome

LABEL_PARAMETERS = ("class_weight", "pos_label", "constant", "param_grid", "param_distributions")


def check_part(name: str, part: Any, method: str) -> None:
    """Raise unless ``part`` is an instance that has the method."""
    if isinstance(part, type) or not hasattr(part, method):
        raise TypeError(f"{name} must be an object with a {method} method, not {part!r}.")


def run_tester(tester: Any, X: Array, y: Array, model: Any) -> Outcome:
    """The tester's outcome, which must be an :class:`Outcome`."""
    if not isinstance(outcome := tester.test(X, y, model), Outcome):
        raise TypeError(f"The tester must return an Outcome, not {outcome!r}.")
    return outcome


def scores(model: Any, X: Array) -> Array:
    """A number for each row, positive where a model fitted to labels of -1 and +1 predicts +1."""
    if isinstance(model, BinaryClassifier):
        return model.decision_function(X)
    # A model may write over its input, and a bound on the altered rows would be false of X.
    predictions = np.asarray(model.predict(X.copy()), dtype=np.float64).ravel()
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
    """Whether a fresh copy holds fitted attributes, or arrays that its constructor did not make."""
    for part in _nested(clone(learner, safe=False), set()):
        state, parameters = getattr(part, "__dict__", {}), signature(part.__init__).parameters
        own = {name: value for name, value in state.items() if name not in parameters}
        if any(n.endswith("_") and not n.startswith("_") and own[n] is not None for n in own):
            return True
        if arrays := [name for name in own if isinstance(own[name], np.ndarray)]:
            try:
                new = type(part)(**{name: state[name] for name in parameters if name in state})
            except Exception:
                return True
            if not all(np.array_equal(own[name], getattr(new, name, [])) for name in arrays):
                return True
    return False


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
