"""Compile inner loops with numba, behind a cache that is never stale and never required."""

from collections.abc import Callable
from contextlib import suppress
from functools import partial
from hashlib import sha256
from inspect import getmodule, getsource, ismodule
from pickle import dumps
from typing import Any

import numpy as np
from numba import njit

# Fastmath is refused outright, because numba would otherwise inherit it from a caller.
DEFAULTS = {"cache": True, "nogil": True, "fastmath": False, "no_cfunc_wrapper": True}


def compiled(function: Callable[..., Any] | None = None, **options: Any) -> Any:
    """``numba.njit``, as ``@compiled`` or with options, as in ``@compiled(fastmath=True)``.

    numba builds constants and callees into the machine code, yet watches only the function's own
    file. So the name that it files the code under is stamped with everything else in reach.
    """
    if function is None:
        return partial(compiled, **options)
    options = DEFAULTS | options
    in_reach = {name: _stamp(value) for name, value in function.__globals__.items()}
    stamps = sorted(item for item in in_reach.items() if item[1])
    function.__qualname__ += "_" + sha256(repr((options, stamps)).encode()).hexdigest()[:12]
    with suppress(RuntimeError):  # raised when there is no folder to write to
        return njit(**options)(function)
    return njit(**options | {"cache": False})(function)


def _stamp(value: Any) -> str:
    """What numba would build in, if compiled code used this global."""
    if hasattr(value, "py_func"):  # its name covers its imports, and its file all the rest
        return value.py_func.__qualname__ + getsource(getmodule(value.py_func) or value.py_func)
    if isinstance(value, np.ndarray):
        return repr(dumps(value))
    if ismodule(value) and value.__name__.startswith("tlcore."):
        return repr({name: _stamp(v) for name, v in vars(value).items() if not ismodule(v)})
    return repr(value) if isinstance(value, int | float | tuple | np.number) else ""
