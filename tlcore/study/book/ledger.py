"""The claims of executed chapters, gathered into the entries of claims.json."""

import csv
import json
import re
import shlex
from collections import ChainMap, Counter
from collections.abc import Iterable, Iterator
from io import StringIO
from pathlib import Path
from typing import Any

import nbformat

import tlcore

Entry = dict[str, Any]

ADDRESS_VARIABLE = "TLCORE_BOOK_URL"
TRIAL_COLUMN = {"trial": "The number of the repetition, from 0"}
PUBLIC_NAME = re.compile(r"\b(?:tl|tlcore)\.(\w+)")


def records(notebook: Any, kind: str) -> Iterator[Entry]:
    """The records of one kind that a chapter attached to its outputs, each with its cell."""
    for place, cell in enumerate(notebook.cells):
        for output in cell.get("outputs", []):
            record = output.get("metadata", {}).get("tlcore", {})
            if record.get("kind") == kind:
                yield {**record, "cell": place}


def collect(executed: Iterable[Path]) -> list[Entry]:
    """One entry for each claim of these notebooks."""
    found = [entry for path in executed for entry in entries(nbformat.read(path, 4))]
    for name, count in Counter(entry["id"] for entry in found).items():
        if count > 1:
            raise ValueError(f"The claim {name} appears {count} times.")
    return found


def entries(notebook: Any) -> Iterator[Entry]:
    """Each verdict, with its addresses, its command, its columns and the classes that it uses."""
    verdicts, keys = list(records(notebook, "verdict")), list(records(notebook, "columns"))
    stated = [(record["id"], record["cell"]) for record in records(notebook, "claim")]
    if sorted(name for name, _ in stated) != sorted(v["entry"]["id"] for v in verdicts):
        raise ValueError(f"A chapter must give one verdict for each of {list(dict(stated))}.")
    for verdict in verdicts:
        entry, end = verdict["entry"], verdict["cell"]
        name, chapter, start = entry["id"], entry["chapter"], dict(stated)[entry["id"]]
        # A column may mean two things in one chapter: the last key before the verdict counts.
        nearest = [key for key in keys[::-1] if key["cell"] <= end] + keys
        meanings = ChainMap(*(key["meanings"] for key in nearest), TRIAL_COLUMN)
        header = next(csv.reader(StringIO(verdict["csv"] or "")), [])
        own, earlier = notebook.cells[start : end + 1], notebook.cells[:start]
        yield {
            **entry,
            "page": f"chapters/{chapter}.html#{name}",
            "trials": verdict["csv"] and f"downloads/{chapter}/{name}.csv",
            "columns": {column: meanings.get(column) for column in header},
            "uses": _public_names(own) or _public_names(earlier),
            "command": _command(chapter, entry["parameters"]),
        }


def _public_names(cells: list[Any]) -> list[str]:
    named = {name for cell in cells for name in PUBLIC_NAME.findall(cell.source)}
    return sorted(named & set(dir(tlcore)) - {"Problem"})


def _command(chapter: str, parameters: dict[str, Any]) -> str:
    words = ["papermill", f"chapters/{chapter}.ipynb", "out.ipynb"]
    for name, value in parameters.items():
        text = repr(value).replace(", ", ",") if isinstance(value, list) else str(value)
        if (quoted := shlex.quote(text)) != text and not set(text) & set('"$`\\!'):
            quoted = json.dumps(text, ensure_ascii=False)  # every shell reads double quotes
        words += ["-r" if isinstance(value, str) else "-p", name, quoted]  # -p reads 007 as 7
    return " ".join(words)
