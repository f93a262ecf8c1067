"""What every public entry point does first: check its input, and turn its seed into a stream."""

from collections.abc import Iterator, Sequence
from decimal import Decimal
from functools import partial
from hashlib import sha256
from numbers import Integral, Real
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from sklearn.utils import check_array, column_or_1d
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import validate_data

Array = NDArray[Any]
Seed = int | np.random.Generator | np.random.RandomState | None

CHUNK_VALUES = 2**19  # numbers held at once by a streaming pass: 4 MB, which stays in cache
MISSING = "NaN (an empty cell) or infinity, first in row {} counting from 0. Mend or drop the row."


def require(condition: Any, message: str) -> None:
    """Raise ``ValueError`` unless the condition holds."""
    if not condition:
        raise ValueError(message)


def row_chunks(n_rows: int, width: int, least: int = 1024) -> Iterator[slice]:
    """Cut rows into slices small enough to expand to ``width`` numbers each."""
    step = max(CHUNK_VALUES // max(width, 1), least)
    return (slice(start, start + step) for start in range(0, n_rows, step))


def headers(X: Any) -> list[str] | None:
    """The quoted names of a table's columns, if it has any."""
    return [repr(str(name)) for name in X.columns] if hasattr(X, "columns") else None


def column_names(X: Any) -> list[str]:
    """Name each column for messages: its quoted header, or else its position."""
    return headers(X) or [str(position) for position in range(np.shape(X)[1])]


def check_points(X: Any, estimator: Any = None, *, reset: bool = True, cast: bool = True) -> Array:
    """Return ``X`` as a finite float64 matrix, or raise an error that names the bad column.

    With an ``estimator``, record the columns (``reset``) or compare them with those of its fit.
    ``cast=False`` keeps a numeric array's type, so that a memory map is not copied.
    """
    table = _loose_table(X)
    if table is not None:
        _refuse_text(table, strict=table is X)
    keep_type = not cast and isinstance(X, np.ndarray) and X.dtype.kind in "biuf"
    read = check_array if estimator is None else partial(validate_data, estimator, reset=reset)
    try:
        points = read(X, dtype=None if keep_type else np.float64, ensure_all_finite=False)
    except OverflowError:
        raise ValueError("X holds a number too large for float64. Rescale its column.") from None
    require(not np.ma.is_masked(X), "X has masked values. Fill them in or remove their rows.")
    for rows in row_chunks(*points.shape):
        if not (finite := np.isfinite(points[rows])).all():
            row, column = np.argwhere(~finite)[0]
            name = column_names(X if hasattr(X, "columns") else points)[column]
            raise ValueError(f"Column {name} holds {MISSING.format(rows.start + row)}")
    if table is not None:
        _refuse_rounding(table, points)
    return points


def _loose_table(X: Any) -> pd.DataFrame | None:
    """``X`` with every value as it was given, unless its type shows that float64 holds them all."""
    if isinstance(X, pd.DataFrame):
        return X
    # Other libraries' frames round their integers when asked for one array, so take each column.
    if len(names := getattr(X, "column_names", getattr(X, "columns", ()))):
        return pd.DataFrame({name: np.asarray(X[name]) for name in names}, copy=False)
    X = np.asarray(X, dtype=object if isinstance(X, Sequence) else None)
    narrow = X.dtype.kind in "biuf" and X.itemsize < 8
    if X.ndim != 2 or narrow or X.dtype == np.float64:
        return None
    return pd.DataFrame(X, dtype=object if X.dtype.kind in "OSU" else None, copy=False)


def _refuse_rounding(table: pd.DataFrame, points: Array) -> None:
    """A proof about rounded values would be false of the caller's own."""
    suspect = np.maximum(points.max(axis=0), -1.0 * points.min(axis=0)) >= 2.0**53
    suspect |= [kind.kind == "O" or getattr(kind, "itemsize", 8) > 8 for kind in table.dtypes]
    for column in np.flatnonzero(suspect):
        values = table.iloc[:, column]
        given = (values.astype("int64") if values.dtype.kind in "mM" else values).tolist()
        # Python compares numbers exactly, where numpy would round its integers first.
        given = [int(value) if isinstance(value, np.integer) else value for value in given]
        if given != points[:, column].astype(np.float64).tolist():
            raise ValueError(
                f"Column {str(values.name)!r} has more digits than float64 holds. Subtract an "
                "offset, scale it to whole numbers, or use astype(float) to accept the rounding."
            )


def _refuse_text(table: pd.DataFrame, strict: bool) -> None:
    """Refuse text, even if it spells a number, and if ``strict`` all else that is no number."""
    for name, column in table.select_dtypes(exclude=["number", "bool"]).items():
        for value in column.dropna().astype(object):
            number = isinstance(value, float | Real | Decimal | np.bool_)
            if not number and (strict or isinstance(value, str | bytes)):
                raise ValueError(
                    f"Column {str(name)!r} is not numeric: it holds {value!r}. "
                    "Encode it as numbers or leave it out."
                )


def check_labels(y: Any, n_rows: int) -> tuple[Array, Array]:
    """Return the two classes in order, and the labels as -1.0 (first class) or +1.0."""
    require(y is not None, "This method requires y to be passed, but the target y is None.")
    labels = column_or_1d(y, warn=True)
    if len(labels) != n_rows:
        raise ValueError(f"The lengths differ: X has {n_rows} rows and y has {len(labels)} labels.")
    missing = ~np.isfinite(labels) if labels.dtype.kind == "f" else pd.isna(labels)
    if missing.any():
        raise ValueError(f"Input y contains {MISSING.format(missing.argmax())}")
    distinct = pd.unique(labels).astype(labels.dtype)
    if len({isinstance(value, str) for value in distinct[:3]}) > 1:
        raise ValueError(f"The labels mix text and numbers: {distinct[:3].tolist()}.")
    if len(distinct) == 1:
        raise ValueError(f"y holds one class only, {distinct.tolist()[0]!r}. Two are needed.")
    if len(distinct) > 2:
        check_classification_targets(distinct[:20])
        raise ValueError(
            f"Only binary classification is supported, but y holds {len(distinct)} classes: "
            f"{str(distinct[:5].tolist())[1:-1]}{', ...' if len(distinct) > 5 else ''}."
        )
    classes = np.sort(distinct)
    return classes, 2.0 * (labels == classes[1]) - 1.0


def check_integer(name: str, value: Any, low: int = 1, high: float = np.inf) -> int:
    """Return a whole-number parameter that lies in ``[low, high]``, as a Python int."""
    if isinstance(value, bool) or not isinstance(value, Integral):
        raise TypeError(f"{name} must be a whole number, not {value!r}.")
    check_number(name, value, low, high)
    return int(value)


def check_jobs(n_jobs: Any) -> int:
    """Return a number of workers in joblib's convention, where -1 means one on each core."""
    require(check_integer("n_jobs", n_jobs, -1024), "n_jobs must not be 0. Use 1, or -1 for all.")
    return int(n_jobs)


def check_number(
    name: str, value: Any, low: float = -np.inf, high: float = np.inf, *, strict: bool = False
) -> float:
    """Return a real parameter that lies in ``[low, high]``, or in ``(low, high)`` if strict."""
    if isinstance(value, bool) or not isinstance(value, Real):
        raise TypeError(f"{name} must be a number, not {value!r}.")
    number = float(value)
    if not (low < number < high if strict else low <= number <= high):
        interval = f"({low:g}, {high:g})" if strict else f"[{low:g}, {high:g}]"
        raise ValueError(f"{name} must lie in {interval}, not {value}.")
    return number


def check_choice(name: str, value: Any, choices: Any) -> None:
    if value not in list(choices):
        raise ValueError(f"{name} must be one of {', '.join(map(repr, choices))}; got {value!r}.")


def check_direction(direction: Any, dimension: int) -> Array:
    """Return a nonzero vector with one entry per column, scaled to length 1."""
    vector = np.asarray(direction, dtype=np.float64).ravel()
    if len(vector) != dimension:
        raise ValueError(f"direction has {len(vector)} entries, but there are {dimension} columns.")
    require(np.isfinite(vector).all() and vector.any(), "direction must be finite and not zero.")
    vector = vector / np.abs(vector).max()
    return vector / np.linalg.norm(vector)


def own_stream(random_state: Seed, purpose: str) -> np.random.Generator:
    """The generator for one seed and one purpose.

    Users shuffle and draw their rows with ``default_rng(0)`` too. A holdout cut by that same stream
    would depend on the labels, and the bounds that rest on it would be false.
    """
    entropy = int(np.random.default_rng(random_state).integers(2**63))
    return np.random.default_rng([entropy, *sha256(purpose.encode()).digest()[:16]])
