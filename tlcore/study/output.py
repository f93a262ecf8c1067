"""Computed text, tables and figures.

Each is an ordinary notebook output, which reads well in Jupyter. The book finds it by the
``tlcore`` key in its metadata, and typesets it. A plain script prints its text.
"""

import inspect
import string
import textwrap
from base64 import b64encode
from io import BytesIO
from typing import Any

import pandas as pd
from IPython import get_ipython
from IPython.display import display
from matplotlib import rc_context
from matplotlib.figure import Figure

from tlcore.numerics.validation import check_choice
from tlcore.study.estimates import numeric

DPI = 170


def emit(markdown: str, kind: str, **record: Any) -> None:
    """Display Markdown, and attach a record of the given kind for the book."""
    if get_ipython():
        bundle = {"text/markdown": markdown, "text/plain": markdown}
        display(bundle, raw=True, metadata={"tlcore": {"kind": kind, **record}})
    elif markdown:
        print(markdown, end="\n\n")


def as_csv(frame: pd.DataFrame | None) -> str | None:
    """The text of a download. A named index counts as a column, and an interval as three."""
    if frame is None:
        return None
    labelled = any(frame.index.names) and not set(frame.index.names) & set(frame.columns)
    return numeric(frame).to_csv(index=labelled, lineterminator="\n")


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
    emit(f"{caption}\n\n{grid}", "table", caption=caption, grid=grid, csv=as_csv(frame))


def show(
    figure: Figure, name: str, *, caption: str, alt: str, data: pd.DataFrame | None = None
) -> None:
    """Display a figure. ``name`` is its file name and anchor; ``alt`` describes what it shows.

    ``data`` holds the plotted numbers, if they are no claim's trials, and is published as CSV.
    """
    slider({"": figure}, name, knob="", caption=caption, alt=alt, data=data)


def slider(
    frames: dict[str, Figure],
    name: str,
    *,
    knob: str,
    caption: str,
    alt: str,
    data: pd.DataFrame | None = None,
    start: str | None = None,
) -> None:
    """Display one figure at a time. ``frames`` maps each value of the ``knob`` to its figure.

    A page opens on the frame ``start``, by default the middle one. A notebook and the PDF show
    that frame alone. The other arguments are those of :func:`show`.
    """
    start = list(frames)[len(frames) // 2] if start is None else start
    check_choice("start", start, list(frames))
    if get_ipython():
        drawn = [{"value": str(value), **_images(figure)} for value, figure in frames.items()]
        place, width = list(frames).index(start), round(100 * frames[start].get_figwidth())
        record = {"kind": "figure", "name": name, "caption": caption, "alt": alt, "width": width}
        record |= {"knob": knob, "frames": drawn, "start": place, "csv": as_csv(data)}
        metadata = {"tlcore": record, "image/png": {"width": width, "alt": alt}}
        display({"image/png": drawn[place]["png"], "text/plain": alt}, raw=True, metadata=metadata)
    emit(f"{caption} (Shown: {knob}, {start}.)" if knob else caption, "caption")


def _images(figure: Figure) -> dict[str, str]:
    png, svg = BytesIO(), BytesIO()
    figure.savefig(png, format="png", dpi=DPI, facecolor="white")
    figure.set_layout_engine("none")  # the panels are placed, and placing them is the slow part
    with rc_context({"svg.hashsalt": "tlcore"}):  # the same figure gives the same file
        figure.savefig(svg, format="svg", dpi=DPI, facecolor="white", metadata={"Date": None})
    return {"png": b64encode(png.getvalue()).decode(), "svg": svg.getvalue().decode()}


def source(function: Any) -> None:
    """Display a function of the library as it is written, so that a page cannot drift from it."""
    code = textwrap.dedent(inspect.getsource(function))
    emit(f"```python\n{code}```", "source", module=function.__module__, name=function.__qualname__)
