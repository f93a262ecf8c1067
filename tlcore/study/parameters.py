"""The parameter guard. Papermill only warns about an unknown name, and checks no value."""

import ast
from collections.abc import Mapping
from contextlib import suppress
from difflib import get_close_matches
from typing import Any, get_args, get_origin

from tlcore.numerics.validation import check_integer, check_number

Limits = Mapping[str, tuple[float, float]]

COMMON_LIMITS: Limits = {"seed": (0, 2**63), "trials": (2, 10**6), "n_jobs": (-1, 4096)}
INJECTED_HEADER = "# Parameters\n"  # how the cell that papermill adds begins


def check_parameters(namespace: dict[str, Any], limits: Limits) -> dict[str, Any]:
    """Check a notebook's parameters, convert them in place, and return them.

    The parameters are the annotated names of the first cell that was run with an annotated
    ``seed``. A number must lie within its limits, or be positive if it has none.
    """
    cells = namespace["In"]
    source = next(cell for cell in reversed(cells) if "\nseed: int =" in f"\n{cell}")
    declared = {
        statement.target.id: namespace["__annotations__"][statement.target.id]
        for statement in ast.parse(source).body
        if isinstance(statement, ast.AnnAssign) and isinstance(statement.target, ast.Name)
    }
    injected = [cell for cell in cells if cell.startswith(INJECTED_HEADER)]
    for line in injected[-1].splitlines()[1:] if injected else []:
        name = line.split(" = ")[0]
        if " = " in line and not line[0].isspace() and name not in declared:
            guess = "".join(f" Did you mean {n!r}?" for n in get_close_matches(name, declared, 1))
            raise ValueError(
                f"Unknown parameter {name!r}.{guess} This chapter takes: {', '.join(declared)}."
            )
    limits = {**COMMON_LIMITS, **limits}
    values = {
        name: _convert(name, namespace[name], kind, limits.get(name))
        for name, kind in declared.items()
    }
    if values["n_jobs"] == 0:
        raise ValueError("n_jobs must not be 0. Use 1 for one core, or -1 for all.")
    namespace.update(values)
    return values


def _convert(name: str, value: Any, kind: Any, limits: tuple[float, float] | None) -> Any:
    if kind is str:
        return str(value)  # papermill turns a column called 2020 into a number
    if isinstance(value, str):  # and passes [3,4] and 1e-2 as text
        with suppress(ValueError, SyntaxError):
            value = ast.literal_eval(value)
    if get_origin(kind) is list:
        if not isinstance(value, list | tuple) or len(set(map(repr, value))) < 2:
            raise TypeError(
                f"{name} must be a list of two or more different values, not {value!r}."
            )
        return [_convert(name, item, get_args(kind)[0], limits) for item in value]
    if kind is bool:
        if not isinstance(value, bool):
            raise TypeError(f"{name} must be True or False, not {value!r}.")
        return value
    if kind is int:
        whole = int(value) if isinstance(value, float) and value.is_integer() else value  # 1e5
        low, high = limits or (1, float("inf"))
        return check_integer(name, whole, int(low), high)
    return check_number(name, value, *(limits or (0, float("inf"))), strict=limits is None)
