"""Read a labelled table from a CSV file, dropping nothing silently."""

import csv
from collections.abc import Sequence
from dataclasses import dataclass, field
from io import StringIO
from itertools import islice
from os import PathLike

import numpy as np
import pandas as pd

from tlcore.numerics.validation import check_choice, check_integer

TRUTH_VALUES = {"true": "1", "false": "0"}
TITLE_HINT = "If lines come before the header, set skip-rows to their number."


@dataclass(frozen=True)
class Table:
    """Numeric columns, a label for each row, and optionally the reader's own predictions."""

    X: pd.DataFrame
    y: pd.Series
    predictions: pd.Series | None = None
    notes: list[str] = field(default_factory=list)


def read_table(
    path: str | PathLike[str],
    label: str,
    *,
    predictions: str = "",
    ignore: Sequence[str] = (),
    decimal: str = ".",
    skip_rows: int = 0,
    encoding: str = "utf-8-sig",
) -> Table:
    """Read a file whose first line names the columns, separated by commas, semicolons or tabs.

    Every column other than ``label``, ``predictions`` and those in ``ignore`` must be numeric.
    Blank rows, and the case and surrounding spaces of labels and headers, do not matter.
    """
    check_choice("decimal", decimal, [".", ","])
    cells = _read_cells(path, check_integer("skip_rows", skip_rows, 0), encoding)
    label, predicted, *ignored = (
        name and _find(name, cells.columns) for name in (label, predictions, *ignore)
    )
    if not label:
        raise ValueError(f"Say which column is the label: one of {list(cells.columns)}.")
    if label == predicted:
        raise ValueError(f"Column {label!r} cannot be both the label and the predictions.")
    features = cells.drop(columns=[label, predicted, *ignored], errors="ignore")
    if features.empty:
        raise ValueError(f"{path} has no {'feature columns' if len(cells) else 'rows'}.")
    X = pd.DataFrame({name: _numbers(column, decimal) for name, column in features.items()})
    notes = [
        f"Column {name!r} counts the rows. If it is an identifier, leave it out with ignore."
        for name, column in X.items()
        if len(X) > 5 and (np.diff(column) == 1).all()
    ]
    labels = _labels(cells[[label, predicted] if predicted else [label]], decimal)
    return Table(X, labels[label], labels[predicted] if predicted else None, notes)


def _read_cells(path: str | PathLike[str], skip_rows: int, encoding: str) -> pd.DataFrame:
    """The file as stripped text, with the header as column names and without blank rows."""
    try:
        with open(path, encoding=encoding, newline="") as file:
            text = "".join(islice(file, skip_rows, None)).lstrip("\r\n")
        separator = csv.Sniffer().sniff(text[:100_000].splitlines()[0] if text else "", ",;\t|")
        cells = pd.read_csv(
            StringIO(text), sep=separator.delimiter, header=None, dtype=object, na_filter=False
        )
    except UnicodeError as error:
        raise ValueError(
            f"{path} is not {encoding.removesuffix('-sig')} text ({error}). Save it as CSV in "
            "UTF-8, or set encoding, for example to cp1252 or utf-16."
        ) from None
    except (pd.errors.ParserError, pd.errors.EmptyDataError, csv.Error) as error:
        raise ValueError(
            f"{path} is empty, or not a table under one header: {error}. {TITLE_HINT}"
        ) from None
    cells = pd.DataFrame(np.frompyfunc(str.strip, 1, 1)(cells.to_numpy()), dtype=object)
    filled = cells.to_numpy() != ""
    cells = cells.loc[filled.any(axis=1), filled.any(axis=0)]
    if cells.empty:
        raise ValueError(f"{path} is empty.")
    names = [name or f"column {place + 1}" for place, name in cells.iloc[0].items()]
    if repeated := [name for name in names if names.count(name) > 1]:
        raise ValueError(f"The header names {repeated[0]!r} twice. Is the first line a header?")
    return cells.iloc[1:].set_axis(names, axis=1).reset_index(drop=True)


def _find(name: str, columns: pd.Index) -> str:
    matches = [column for column in columns if column.casefold() == name.strip().casefold()]
    if name not in columns and len(matches) != 1:
        raise ValueError(
            f"No column is called {name!r}. The header has {list(columns)}. {TITLE_HINT}"
        )
    return name if name in columns else str(matches[0])


def _parse(column: pd.Series, decimal: str) -> pd.Series:
    """Numbers, with NaN where a cell is not one. Swapping the marks makes the wrong one fail."""
    text = column.str.translate(str.maketrans(",.", ".,")) if decimal == "," else column
    if text.iloc[0].lower() in TRUTH_VALUES:
        text = text.str.lower().replace(TRUTH_VALUES)
    try:
        return text.astype(np.float64)  # rounds correctly, which to_numeric does not
    except ValueError:
        return pd.to_numeric(text, errors="coerce")


def _numbers(column: pd.Series, decimal: str) -> pd.Series:
    numbers = _parse(column, decimal)
    _refuse_empty(column)
    if not np.isfinite(numbers).all():
        row = int(np.isfinite(numbers).argmin())
        other = "," if decimal == "." else "."
        remedy = f"If {other!r} marks decimals, set decimal to it. " if other in column[row] else ""
        raise ValueError(
            f"Column {column.name!r} holds {column[row]!r} in data row {row + 1}, which is not a "
            f"finite number. {remedy}Encode it as plain numbers, or leave it out with ignore."
        )
    for row in np.flatnonzero(np.abs(numbers) >= 2.0**53).tolist():
        if column[row].lstrip("+-").isdigit() and int(column[row]) != float(numbers[row]):
            raise ValueError(
                f"Column {column.name!r} holds {column[row]}, which has more digits than can be "
                "kept. Subtract an offset, or leave it out with ignore."
            )
    return numbers


def _labels(columns: pd.DataFrame, decimal: str) -> pd.DataFrame:
    """Labels and predictions in one spelling: as numbers if all are numbers, else in lower case."""
    for _, column in columns.items():
        _refuse_empty(column)
    numbers = columns.apply(_parse, decimal=decimal)
    if np.isfinite(numbers).all(axis=None):
        return numbers.apply(pd.to_numeric, downcast="integer")
    return columns.apply(lambda column: column.str.casefold())


def _refuse_empty(column: pd.Series) -> None:
    if (empty := column == "").any():
        raise ValueError(
            f"Column {column.name!r} has {empty.sum()} empty cell(s), the first in data row "
            f"{empty.argmax() + 1}. Fill them in, remove those rows, or leave it out with ignore."
        )
