"""A CSV file as text. Each line is the header, a row, blank, named in a note, or an error."""

import csv
import re
import zlib
from fileinput import hook_compressed
from os import PathLike

import pandas as pd
from clevercsv import Detector

MAX_CHARACTERS = 200_000_000  # after unpacking
TITLE_HINT = "If lines come before the header, set skip-rows to their number."
LAYOUT_HINT = f"{TITLE_HINT} If the columns were split wrongly, set separator."


def read_cells(
    path: str | PathLike[str], separator: str, skip_rows: int, encoding: str
) -> tuple[pd.DataFrame, list[str]]:
    """The stripped cells, indexed by line number, and notes. An unnamed column has the name ""."""
    lines, notes = _lines(path, encoding), []
    if hint := re.fullmatch(r'"?sep=(.)"?\s*', lines[0]):  # Excel's way to name the separator
        separator, skip_rows = separator or hint[1], max(skip_rows, 1)
    if skip_rows:
        notes.append(f"The header is sought after the first {counted(skip_rows, 'line')}.")
    sample = "".join(lines[skip_rows : skip_rows + 100])[:100_000]
    found = separator or getattr(Detector().detect(sample, list(",;\t|")), "delimiter", "")
    reader = csv.reader(lines[skip_rows:], delimiter=found or ",", skipinitialspace=True)
    rows: dict[int, list[str]] = {}
    start, joined = skip_rows + 1, []
    try:
        for row in reader:
            end = skip_rows + reader.line_num
            if end > start and rows:
                # Two stray quotes join whole rows into one cell, and leave the width as it was.
                if min(lines[k - 1].count(found) for k in (start, end)) >= len(row) - 1:
                    raise csv.Error(f"it runs on to line {end} and swallows the rows between")
                joined.append(f"lines {start} to {end}")
            if any(cells := [cell.strip() for cell in row]):
                rows[start] = cells
            start = end + 1
    except csv.Error as error:
        raise ValueError(
            f"Line {start} of {path} opens a quote that it does not close: {error}. Write a "
            'literal " twice, inside a quoted cell.'
        ) from None
    if len(rows) < 2:
        raise ValueError(f"{path} has no rows." if rows else f"{path} is empty.")
    if joined:
        notes.append(
            f"Quotes hold line breaks in {counted(len(joined), 'row')}, first {joined[0]}."
        )
    return _under_header(rows), notes


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def _lines(path: str | PathLike[str], encoding: str) -> list[str]:
    try:
        with hook_compressed(path, "r", encoding=encoding) as file:
            lines = file.readlines(MAX_CHARACTERS + 1)
        if any("\0" in line for line in lines):
            raise UnicodeError("it holds a zero byte")
    except UnicodeError as error:
        raise ValueError(
            f"{path} is not {encoding.removesuffix('-sig')} text ({error}). Save it as CSV in "
            "UTF-8, plain or as .gz, or set encoding, for example to cp1252 or utf-16."
        ) from None
    except (EOFError, zlib.error) as error:
        raise ValueError(f"{path} is a damaged archive: {error}.") from None
    if sum(map(len, lines)) > MAX_CHARACTERS:
        raise ValueError(f"{path} passes the limit of {MAX_CHARACTERS:,} characters. Use a sample.")
    return lines or [""]


def _under_header(rows: dict[int, list[str]]) -> pd.DataFrame:
    header_line = min(rows)
    header = rows.pop(header_line)
    if all(len(row) == len(header) + 1 for row in rows.values()):
        first = {row[0] for row in rows.values() if not re.fullmatch(r"-?\d*[.,]\d+", row[0])}
        if len(first) == len(rows) and any(row[-1] for row in rows.values()):
            header = ["", *header]  # R's write.table gives its row names no header
    named = 1 + max(place for place, name in enumerate(header) if name)
    if bad := [k for k, row in rows.items() if len(row) < named or any(row[len(header) :])]:
        raise ValueError(
            f"The header in line {header_line} has {counted(len(header), 'cell')}, but line "
            f"{bad[0]} has {len(rows[bad[0]])}. Lines that do not fit: {len(bad)}. {LAYOUT_HINT}"
        )
    for row in rows.values():  # only blank cells are cut or added
        row[:] = (row + [""] * len(header))[: len(header)]
    return pd.DataFrame(list(rows.values()), index=list(rows), columns=header, dtype=object)
