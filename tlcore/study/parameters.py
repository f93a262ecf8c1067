"""The parameter guard. Papermill only warns about an unknown name, and checks no value."""

import ast
from collections.abc import Mapping
from contextlib import suppress
from difflib import get_close_matches
from typing import Any, get_args, get_origin

from tlcore.numerics.validation import check_choice, check_integer, check_jobs, check_number

DEFAULTS = {"seed": 0, "trials": 20, "n_jobs": 1, "scheduler": ""}
COMMON_LIMITS = {"seed": (0, 2**63), "trials": (2, 10**6), "n_jobs": (-1, 4096)}
INJECTED_HEADER = "# Parameters\n"  # how the cell that papermill adds begins


def check_parameters(namespace: dict[str, Any], limits: Mapping[str, Any]) -> dict[str, Any]:
    """Check the parameters in a namespace, convert them in place, and return them.

    In a chapter they are the annotated names of the cell that annotates ``seed``. Elsewhere they
    are the common four and those with limits. A number without limits must be positive.
    """
    for name, limit in limits.items():
        if name not in namespace or not isinstance(limit, tuple | list):
            raise TypeError(
                f"{name}={limit!r} must give a range (low, high) or a list of choices for a "
                f"parameter. Its value goes in the namespace: Study(chapter, {{{name!r}: ...}})."
            )
    given = {**DEFAULTS, **namespace}
    kinds = {name: type(DEFAULTS.get(name, given[name])) for name in [*DEFAULTS, *limits]}
    limits = {**COMMON_LIMITS, **limits}
    values = {
        name: _convert(name, given[name], kind, limits.get(name))
        for name, kind in (_declared(namespace.get("In", [])) or kinds).items()
    }
    check_jobs(values["n_jobs"])
    namespace.update((name, value) for name, value in values.items() if name in namespace)
    return values


def _declared(cells: list[str]) -> dict[str, Any]:
    """The types are read from the source, since Python 3.14 stores no annotation of a cell."""
    source = next((cell for cell in reversed(cells) if "\nseed: int =" in f"\n{cell}"), "")
    declared = {
        statement.target.id: eval(ast.unparse(statement.annotation), {})
        for statement in ast.parse(source).body
        if isinstance(statement, ast.AnnAssign) and isinstance(statement.target, ast.Name)
    }
    injected = [cell for cell in cells if declared and cell.startswith(INJECTED_HEADER)]
    for line in injected[-1].splitlines()[1:] if injected else []:
        name = line.split(" = ")[0]
        if " = " in line and not line[0].isspace() and name not in declared:
            guess = "".join(f" Did you mean {n!r}?" for n in get_close_matches(name, declared, 1))
            known = ", ".join(declared)
            raise ValueError(f"Unknown parameter {name!r}.{guess} This chapter takes: {known}.")
    return declared


def _convert(name: str, value: Any, kind: Any, limits: Any) -> Any:
    if isinstance(value, str) and kind is not str:  # papermill passes [3,4] and 1e-2 as text
        with suppress(ValueError, SyntaxError):
            value = ast.literal_eval(value)
    if list in (kind, get_origin(kind)):
        if not isinstance(value, list | tuple) or len(set(map(repr, value))) < 2:
            raise TypeError(f"{name} must be a list of at least 2 different values, not {value!r}.")
        return [_convert(name, item, (*get_args(kind), type(item))[0], limits) for item in value]
    if isinstance(limits, list):
        check_choice(name, value, limits)
        return limits[limits.index(value)]
    if kind is str:
        return str(value)  # papermill turns a column called 2020 into a number
    if kind is bool:
        if not isinstance(value, bool):
            raise TypeError(f"{name} must be True or False, not {value!r}.")
        return value
    if kind is int:
        whole = int(value) if isinstance(value, float) and value.is_integer() else value  # 1e5
        low, high = limits or (1, float("inf"))
        return check_integer(name, whole, int(low), high)
    return check_number(name, value, *(limits or (0, float("inf"))), strict=limits is None)
