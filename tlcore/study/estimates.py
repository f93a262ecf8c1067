"""Rates, means and slopes, each with a confidence interval."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from scipy import stats

from tlcore.numerics.confidence import rate_lower_bound, rate_upper_bound


@dataclass(frozen=True)
class Estimate:
    """A value and its interval. ``f"{estimate:.1%}"`` prints all three numbers."""

    value: float
    low: float
    high: float

    def __format__(self, spec: str) -> str:
        value, low, high = (format(x, spec or ".3g") for x in (self.value, self.low, self.high))
        return f"{value} ({low} to {high})"

    def __str__(self) -> str:
        return format(self)


def _finite(values: Any) -> Any:
    values = np.asarray(values, dtype=np.float64)
    if not values.size or not np.isfinite(values).all():
        raise ValueError("An estimate needs at least one value, and all of them finite.")
    return values


def rate(events: Any, confidence: float = 0.95) -> Estimate:
    """The share of true values, with the exact binomial (Clopper-Pearson) interval."""
    count, n, tail = int(np.count_nonzero(_finite(events))), len(events), (1 - confidence) / 2
    return Estimate(count / n, rate_lower_bound(count, n, tail), rate_upper_bound(count, n, tail))


def mean(values: Any, confidence: float = 0.95) -> Estimate:
    """The mean, with Student's interval. One value gives an unbounded interval."""
    values = _finite(values)
    error = values.std(ddof=1) / np.sqrt(len(values)) if len(values) > 1 else np.inf
    return _student(values.mean(), error, len(values) - 1, confidence)


def slope(x: Any, y: Any, confidence: float = 0.95) -> Estimate:
    """The least-squares slope, with Student's interval. Pass logarithms to fit an exponent."""
    fit = stats.linregress(_finite(x), _finite(y))
    return _student(fit.slope, np.nan_to_num(fit.stderr), len(x) - 2, confidence)


def numeric(frame: pd.DataFrame) -> pd.DataFrame:
    """A copy in which a column ``x`` of estimates is the numbers ``x``, ``x low``, ``x high``."""
    columns = []
    for name, column in frame.items():
        if column.dtype == object and any(isinstance(cell, Estimate) for cell in column):
            for part, ending in (("value", ""), ("low", " low"), ("high", " high")):
                cells = [getattr(cell, part, None if ending else cell) for cell in column]
                columns.append(pd.Series(cells, frame.index, name=f"{name}{ending}"))
        else:
            columns.append(column)
    return pd.concat(columns, axis=1) if columns else frame


def _student(value: float, error: float, freedom: int, confidence: float) -> Estimate:
    reach = error * stats.t.ppf((1 + confidence) / 2, freedom) if freedom > 0 else np.inf
    return Estimate(float(value), float(value - reach), float(value + reach))
