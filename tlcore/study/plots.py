"""One style for every figure. Series differ in marker and dashes too, to survive greyscale."""

from collections.abc import Callable
from typing import Any

import matplotlib as mpl
import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.rcsetup import cycler

from tlcore.numerics.validation import Array
from tlcore.study.estimates import Estimate, mean

COLOURS = ["#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#555555"]  # Okabe-Ito
MARKERS = ["o", "s", "^", "D", "v", "P", "X"]
BOUND: dict[str, Any] = {"color": "black", "linestyle": "--", "linewidth": 1.1, "marker": ""}
"""Line style of a bound or a prediction: ``ax.plot(x, y, **BOUND)``."""

STYLE: dict[Any, Any] = {
    "axes.prop_cycle": cycler(color=COLOURS, linestyle=["-", "-.", ":", "-", "-.", ":", "-"]),
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.titlesize": 10,
    "axes.formatter.min_exponent": 3,
    "font.size": 9.5,
    "legend.fontsize": 8.5,
    "legend.frameon": False,
    "lines.linewidth": 1.5,
    "lines.markersize": 4.5,
}


def panels(count: int = 1, *, rows: int = 1, height: float = 3.2, **options: Any) -> Any:
    """A page-wide figure and its axes, with ``count`` panels in each row."""
    mpl.rcParams.update(STYLE)
    figure = Figure((7.6 if count > 1 else 5.2, height * rows), layout="constrained")
    return figure, figure.subplots(rows, count, **options)


def draw_estimates(
    ax: Axes,
    trials: pd.DataFrame,
    x: str,
    y: str,
    by: str | None = None,
    *,
    estimate: Callable[[Any], Estimate] = mean,
    label: str = "{}",
) -> None:
    """Plot the ``mean`` (or ``rate``) of column y against column x, with 95% intervals.

    There is one series for each value of ``by``, named by ``label.format(value)``.
    """
    series = list(trials.groupby(by, sort=False)) if by else [(y, trials)]
    for place, (name, rows) in enumerate(series):
        numeric = pd.api.types.is_numeric_dtype(rows[x])
        points = {at: estimate(group[y]) for at, group in rows.groupby(x, sort=numeric)}
        value, low, high = np.array([(e.value, e.low, e.high) for e in points.values()]).T
        positions = np.array(list(points))
        if not numeric:  # categories: side by side, and not joined
            categories = list(trials[x].unique())
            positions = np.array([categories.index(at) for at in points])
            positions = positions + 0.6 * ((place + 0.5) / len(series) - 0.5)
            ax.set_xticks(range(len(categories)), categories)
        marker, line = MARKERS[len(ax.containers) % len(MARKERS)], None if numeric else ""
        style: Any = {"marker": marker, "linestyle": line, "label": label.format(name)}
        ax.errorbar(positions, value, [value - low, high - value], elinewidth=0.9, **style)


def draw_points(ax: Axes, X: Array, y: Array | None = None, size: float = 7) -> None:
    """Scatter the first two columns: dots for positive labels, crosses for the others."""
    ax.set(aspect="equal", xlabel="$x_1$", ylabel="$x_2$")
    if y is None:
        ax.scatter(X[:, 0], X[:, 1], s=size, color=COLOURS[-1], alpha=0.5, linewidths=0)
        return
    for rows, colour, marker, width in zip([X[y > 0], X[y <= 0]], COLOURS, "ox", [0, 0.7]):
        ax.scatter(rows[:, 0], rows[:, 1], size, colour, marker=marker, alpha=0.7, linewidths=width)


def draw_halfspace(ax: Axes, normal: Any, intercept: Any = 0.0, **style: Any) -> None:
    """Draw the line ``normal @ x + intercept = 0``, from the first two entries of the normal."""
    a, b = np.ravel(normal)[:2]
    foot = -np.ravel(intercept)[0] * np.array([a, b]) / (a * a + b * b)
    along = 1e-3 * np.array([-b, a]) / np.hypot(a, b)
    ax.axline(tuple(foot), tuple(foot + along), **{"color": "black", "linestyle": "-", **style})
