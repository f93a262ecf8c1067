"""Turn the cells of a file into numbers and labels, and say what was done to each column."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from decimal import Decimal
from os import PathLike
from typing import Any

import numpy as np
import pandas as pd

from tlcore.certificates.certify import MAX_COLUMNS
from tlcore.cli.cells import LAYOUT_HINT, counted, read_cells
from tlcore.numerics.validation import check_choice, check_integer, require

MISSING = {"", "na", "n/a", "#n/a", "<na>", "nan", "null", "<null>", "none", "?", "."}
TRUTH_VALUES = {"true": 1.0, "false": 0.0}
NUMBER_LIKE = re.compile(r"\W{0,3}\d[\d.,_'’\s]*([eE][-+]?\d+|[%€£$)-]|\s\S{1,3})?")  # $1,200; 3 kg
ROW_NAMES = re.compile(r"|Unnamed: 0(\.\d+)?|\.\.\.1|row[._ ]?names?|id", re.IGNORECASE)
IDENTIFIER = re.compile(r".*([\W_](?i:id)|[a-z]I[dD])|(?i:id[\W_].*|index)")


@dataclass(frozen=True)
class Table:
    """Numeric columns, a label for each row, optional predictions, and how they were read."""

    X: pd.DataFrame
    y: pd.Series
    predictions: pd.Series | None = None
    notes: list[str] = field(default_factory=list)
    reading: dict[str, Any] = field(default_factory=dict)  # options that read the file again


def read_table(
    path: str | PathLike[str],
    label: str,
    *,
    predictions: str = "",
    ignore: Sequence[str] = (),
    keep: Sequence[str] | None = (),
    categorical: Sequence[str] = (),
    separator: str = "",
    decimal: str = ".",
    skip_rows: int = 0,
    encoding: str = "utf-8-sig",
) -> Table:
    """Read a file whose first line names the columns. The options are those of the command.

    Identifiers are left out unless ``keep`` names them, or is None to keep them all.
    """
    check_choice("decimal", decimal, [".", ","])
    separator = {"tab": "\t", r"\t": "\t"}.get(separator, separator)
    require(len(separator) < 2, f"separator must be one character or tab, not {separator!r}.")
    cells, notes = read_cells(path, separator, check_integer("skip_rows", skip_rows, 0), encoding)
    names = [name or f"column {place + 1}" for place, name in enumerate(cells.columns)]
    if repeated := [name for name in names if names.count(name) > 1]:
        raise ValueError(f"The header names {repeated[0]!r} twice. Is the first line a header?")
    headers, cells.columns = dict(zip(names, cells.columns)), names
    targets = [_find(name, names) for name in ([label, predictions] if predictions else [label])]
    if len(set(targets)) < len(targets):
        raise ValueError(f"Column {label!r} cannot be both the label and the predictions.")
    ignored, kept, categories = (
        [_find(name, names) for name in group if name]
        for group in (ignore, names if keep is None else keep, categorical)
    )

    spelled = cells[targets[0]].str.casefold()
    unlabelled = spelled.isin(MISSING if spelled[spelled != ""].nunique() > 2 else [""])
    if unlabelled.any():
        where = f"{counted(unlabelled.sum(), 'row')} with no label, from line {unlabelled.idxmax()}"
        require(not unlabelled.all(), f"The file has only {where}.")
        notes.append(f"Left out: {where}.")
        cells = cells[~unlabelled]

    parts, faults = [], []
    features = cells.drop(columns=targets + ignored)
    for name, column in features.items():
        wanted = name in kept + categories or features.shape[1] == 1
        if not wanted and _identifies(headers[name], column):
            notes.append(f"Column {name!r} looks like an identifier, and is left out (see keep).")
            continue
        try:
            parts.append(_encode(column, decimal, name in categories, notes))
        except ValueError as fault:
            faults.append(f"Column {name!r} {fault}")
    try:
        y, *predicted = _labels([cells[name] for name in targets], decimal)
    except ValueError as fault:
        faults.append(str(fault))
    if faults:
        remedy = "Mend the cells, or name a column under ignore, or under categorical for codes."
        raise ValueError("\n".join([*faults, remedy]))
    if not 0 < (width := sum(part.shape[1] for part in parts)) < MAX_COLUMNS:
        limit = f"There are {width} feature columns, and 1 to {MAX_COLUMNS - 1} are needed."
        raise ValueError("\n".join([limit, *notes]))
    X = pd.concat(parts, axis=1).astype(np.float64)
    if X.columns.has_duplicates:
        raise ValueError(f"Encoding makes a second {X.columns[X.columns.duplicated()][0]!r}.")
    # The predictions are no part of a proof, so reading again only has to leave them out.
    roles = dict(label=targets[0], ignore=targets[1:] + ignored, keep=kept, categorical=categories)
    layout = dict(separator=separator, decimal=decimal, skip_rows=skip_rows, encoding=encoding)
    return Table(X, y, predicted[0] if predicted else None, notes, {**roles, **layout})


def _find(name: str, columns: list[str]) -> str:
    matches = [c for c in columns if c.casefold().split() == name.casefold().split()]
    if name not in columns and len(matches) != 1:
        raise ValueError(f"No column is called {name!r}. The header has {columns}. {LAYOUT_HINT}")
    return name if name in columns else matches[0]


def _identifies(header: str, column: pd.Series) -> bool:
    """Whether a column holds row names, a count of the rows, or text that seldom repeats."""
    if ROW_NAMES.fullmatch(header):
        return True
    if re.fullmatch(r"-?\d*[.,]\d*[1-9]\d*", column.iloc[0]):  # a fraction is a measurement
        return False
    distinct, n = column.unique(), len(column)
    if len(distinct) <= max(n / 2, min(n - 1, 20), 5):
        return False
    if len(distinct) == n and all(re.fullmatch(r"\d{1,9}(\.0)?", cell) for cell in distinct):
        counts = distinct.astype(float)
        if (np.diff(counts) == 1).all() or counts.max() <= n:
            return True
    return bool(IDENTIFIER.fullmatch(header)) or not _is_numeric(column)


def _is_numeric(column: pd.Series) -> bool:
    """Whether at least half of the filled cells, or of their spellings, are meant as numbers."""
    counts = column.iloc[:: len(column) // 5000 + 1].value_counts()
    counts = counts[[cell.lower() not in MISSING for cell in counts.index]]
    numeric = [bool(NUMBER_LIKE.fullmatch(c)) or c.lower() in TRUTH_VALUES for c in counts.index]
    return bool(2 * counts[numeric].sum() >= counts.sum() or 2 * sum(numeric) >= len(counts))


def _encode(column: pd.Series, decimal: str, categorical: bool, notes: list[str]) -> pd.DataFrame:
    """The features that stand for a column. Given an intercept, no choice here limits them."""
    name = column.name
    if categorical or not _is_numeric(column):
        folded = column.str.normalize("NFKC").str.casefold()
        if not categorical and folded.nunique() < column.nunique():
            notes.append(f"Column {name!r} is read ignoring letter case (see categorical).")
            column = folded
        levels = sorted(column.unique())
        if len(levels) > MAX_COLUMNS:
            raise ValueError(f"has {len(levels)} categories, which pass the limit on columns.")
        shown = ", ".join(map(repr, levels[:6])) + ", ..." * (len(levels) > 6)
        notes.append(
            f"Column {name!r} has {len(levels)} categories ({shown}). Each but the first becomes "
            "a column of 0 and 1."
        )
        return pd.get_dummies(column, prefix=name, prefix_sep="=", drop_first=True)
    numbers = _numbers(column, decimal)
    if (missing := numbers.isna()).all():
        notes.append(f"Column {name!r} is empty, and is left out.")
        return pd.DataFrame(index=column.index)
    if not missing.any():
        return numbers.to_frame()
    fill, flag = float(numbers.quantile(interpolation="lower")), f"{name} is missing"
    notes.append(
        f"Column {name!r} lacks {counted(missing.sum(), 'value')}. Each gap is filled with "
        f"{fill!r} and marked in a column {flag!r}, so the choice of fill changes no bound."
    )
    return pd.DataFrame({name: numbers.fillna(fill), flag: missing})


def _number(cell: str) -> float:
    try:
        return np.nan if "_" in cell else float(cell)  # Python alone reads 2020_01 as a number
    except ValueError:
        return TRUTH_VALUES.get(cell.lower(), np.nan)


def _numbers(column: pd.Series, decimal: str) -> pd.Series:
    """Numbers, with NaN for a missing one. Swapping the marks makes the wrong one fail."""
    codes, cells = pd.factorize(column.to_numpy())
    text = cells if decimal == "." else [c.translate(str.maketrans(",.", ".,")) for c in cells]
    values = np.fromiter(map(_number, text), float)
    finite = np.isfinite(values)

    def fault(place: int | np.integer, why: str) -> ValueError:
        line = column.index[(codes == place).argmax()]
        return ValueError(f"holds {cells[place]!r} in line {line}, which {why}")

    if dirty := [k for k in np.flatnonzero(~finite) if cells[k].lower() not in MISSING]:
        other = "," if decimal == "." else "."
        hint = f" If {other!r} marks decimals, set decimal to it." * (other in cells[dirty[0]])
        raise fault(dirty[0], f"is not a finite number.{hint}")

    # A proof about rounded values may be false of the file's. So no two values may merge, and no
    # digit may be lost unless floats are finely spaced beside both the column's range and 1. The
    # range alone would pass timestamps whose differences from another column are rounded away.
    known = values[finite] if finite.any() else np.zeros(1)
    coarse = np.spacing(np.abs(known).max()) > 1e-12 * min(np.ptp(known), 1)
    long = coarse and np.fromiter(map(len, text), int) > 15  # a float keeps any 15 digits
    seen: dict[float, Decimal] = {}
    for place in np.flatnonzero(finite & (long | pd.Index(values).duplicated(keep=False))):
        value = float(values[place])
        written = Decimal(TRUTH_VALUES.get(text[place].lower(), text[place]))
        if (coarse and _loses_digits(written, value)) or seen.setdefault(value, written) != written:
            raise fault(place, "has more digits than can be kept. Subtract an offset, or round it.")
    return pd.Series(values[codes], column.index, name=column.name)


def _loses_digits(written: Decimal, value: float) -> bool:
    """Whether ``written`` is neither the float to so many places, nor its shortest spelling."""
    last_digit = Decimal(1).scaleb(int(written.as_tuple().exponent))
    return abs(written - Decimal(value)) >= last_digit and written != Decimal(repr(value))


def _labels(columns: list[pd.Series], decimal: str) -> list[pd.Series]:
    """Labels and predictions in one spelling: as numbers if all are numbers, else in lower case."""
    if (empty := columns[-1] == "").any():
        raise ValueError(f"Column {columns[-1].name!r} has no prediction in line {empty.idxmax()}.")
    try:
        numbers = [_numbers(column, decimal) for column in columns]
    except ValueError:
        numbers = []
    if numbers and not any(column.hasnans for column in numbers):
        columns = [pd.to_numeric(column, downcast="integer") for column in numbers]
    else:
        columns = [column.str.casefold() for column in columns]
    if len(counts := columns[0].value_counts()) != 2:
        raise ValueError(
            f"Column {columns[0].name!r} is the label, and needs 2 classes, not {len(counts)}. "
            f"The commonest, with their rows, are {counts.head().to_dict()}."
        )
    return columns
