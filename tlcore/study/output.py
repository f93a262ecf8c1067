"""Computed text, tables and figures.

Each is an ordinary notebook output, which reads well in Jupyter. The book finds it by the
``tlcore`` key in its metadata, and typesets it.
"""

import inspect
import string
import textwrap
from base64 import b64encode
from io import BytesIO
from typing import Any

import pandas as pd
from IPython.display import display
from matplotlib.figure import Figure

DPI = 150


def emit(markdown: str, kind: str, **record: Any) -> None:
    """Display Markdown, and attach a record of the given kind for the book."""
    bundle = {"text/markdown": markdown, "text/plain": markdown}
    display(bundle, raw=True, metadata={"tlcore": {"kind": kind, **record}})


def literal(text: Any) -> str:
    """Escape a reader's text, so that Markdown shows it as it is."""
    flat = " ".join(str(text).split())
    shown = "".join(f"&#{ord(c)};" if c in string.punctuation else c for c in flat)
    return f'<span class="tex2jax_ignore mathjax_ignore">{shown}</span>' if "$" in flat else shown


def say(markdown: str) -> None:
    """Display a paragraph that holds computed numbers."""
    emit(markdown, "text")


def table(frame: pd.DataFrame, caption: str, formats: dict[str, str] | None = None) -> None:
    """Display the columns of a table. ``formats`` maps a column to a format such as ``".1%"``."""

    def cell(value: Any, column: str) -> str:
        if value is None or value != value:
            return "–"
        spec = (formats or {}).get(column, ".3g" if isinstance(value, float) else "")
        return value if isinstance(value, str) else format(value, spec)

    rows = [list(map(str, frame.columns)), ["---"] * frame.shape[1]]
    rows += [list(map(cell, row, frame.columns)) for row in frame.itertuples(index=False)]
    grid = "\n".join("| " + " | ".join(c.replace("|", r"\|") for c in row) + " |" for row in rows)
    emit(f"{caption}\n\n{grid}", "table", caption=caption, grid=grid)


def show(figure: Figure, name: str, *, caption: str, alt: str) -> None:
    """Display a figure. ``name`` is its file name and anchor; ``alt`` describes what it shows."""
    image = BytesIO()
    figure.savefig(image, format="png", dpi=DPI, facecolor="white")
    width = round(100 * figure.get_figwidth())
    record = {"kind": "figure", "name": name, "caption": caption, "alt": alt, "width": width}
    display(
        {"image/png": b64encode(image.getvalue()).decode(), "text/plain": alt},
        raw=True,
        metadata={"tlcore": record, "image/png": {"width": width, "alt": alt}},
    )
    emit(caption, "caption")


def source(function: Any) -> None:
    """Display a function of the library as it is written, so that a page cannot drift from it."""
    code = textwrap.dedent(inspect.getsource(function))
    emit(f"```python\n{code}```", "source", name=f"{function.__module__}.{function.__qualname__}")


def slider(frames: dict[str, Figure], name: str, *, knob: str, caption: str, alt: str) -> None:
    """Display one figure at a time. ``frames`` maps each value of the ``knob`` to its figure."""
    show(next(iter(frames.values())), name, caption=caption, alt=alt)
