"""Repeated trials whose random streams depend only on what they are."""

import re
import sys
import warnings
from collections.abc import Callable, Iterable, Mapping
from contextlib import ExitStack
from functools import lru_cache
from hashlib import sha256
from itertools import product
from threading import RLock
from typing import Any

import numpy as np
import pandas as pd
from joblib import Parallel, delayed, parallel_config
from threadpoolctl import ThreadpoolController
from tqdm import tqdm

Row = Mapping[str, Any]
Trial = Callable[..., Row | Iterable[Row]]

# Thread limits and warning filters belong to the process, so its threads take turns at trials.
_ONE_TRIAL = RLock()
_ADDRESSED = re.compile(r"<(?:function )?(?:\S*\.)?(\S+)(?: object)? at 0x\w+>")


def label(value: Any) -> Any:
    """A setting as tables and seeds know it. A function or an object loses its address."""
    if " at 0x" not in repr(value):
        return value
    state = {k: v for k, v in getattr(value, "__dict__", {}).items() if not k.startswith("_")}
    return getattr(value, "__name__", None) or _ADDRESSED.sub(r"\1", f"{value!r}{state or ''}")


def stream(seed: int, *identity: Any) -> np.random.Generator:
    """The generator for one seed and one identity, which is made of plain values."""
    plain = [part.item() if isinstance(part, np.generic) else part for part in identity]
    return np.random.default_rng([seed, *sha256(repr(plain).encode()).digest()[:16]])


def make_warnings_errors() -> None:
    """Pages hide stderr, so a solver's or numpy's warning must stop the run to be seen."""
    for category in (UserWarning, RuntimeWarning):
        warnings.filterwarnings("error", category=category)
    warnings.filterwarnings("ignore", module="joblib|distributed")  # notices about workers


def run_trials(
    trial: Trial, grid: Row, *, seed: int, repeat: int, n_jobs: int = 1, scheduler: str = ""
) -> pd.DataFrame:
    """The table of :meth:`Study.run`, which is the same for any ``n_jobs`` and on a cluster."""
    grid = {name: list(values) for name, values in grid.items()}
    for name, values in grid.items():
        named = [label(value) for value in values if label(value) is not value]
        if len(set(named)) < len(named):
            raise ValueError(f"The settings of {name} are called {named}. Give each a __name__.")
    settings = [dict(zip(grid, values)) for values in product(*grid.values())]
    tasks = [delayed(_run_one)(trial, seed, *each) for each in product(settings, range(repeat))]
    with ExitStack() as stack:
        if scheduler:
            from distributed import Client

            stack.enter_context(Client(scheduler))
            stack.enter_context(parallel_config(backend="dask"))
        results = Parallel(-1 if scheduler else n_jobs, return_as="generator")(tasks)
        progress = tqdm(results, _name(trial), len(tasks), delay=3, leave=False, disable=None)
        return pd.DataFrame([row for rows in progress for row in rows])


def _name(trial: Trial) -> str:
    return str(getattr(trial, "__name__", label(trial)))


@lru_cache(1)
def _thread_pools(modules: int) -> ThreadpoolController:
    """Finding them is slow, so it is repeated only when the count of modules has changed."""
    import scipy.linalg  # noqa: F401  (loads the second BLAS, so that it is found too)

    return ThreadpoolController()


def _run_one(trial: Trial, seed: int, setting: Row, number: int) -> list[Row]:
    labels = {name: label(value) for name, value in setting.items()}
    rng = stream(seed, _name(trial), number, *(x for item in sorted(labels.items()) for x in item))
    # One BLAS thread, so that rounding does not depend on how many workers share the machine.
    # No inner workers either, or a trial on a cluster would send its own passes back to it.
    alone = parallel_config(backend="threading", n_jobs=1)
    pools = _thread_pools(len(sys.modules))
    with _ONE_TRIAL, alone, pools.limit(limits=1), warnings.catch_warnings():
        make_warnings_errors()
        result = trial(rng, **setting)
        rows = [result] if isinstance(result, Mapping) else list(result)
    return [{**labels, "trial": number, **row} for row in rows]
