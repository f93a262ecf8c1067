"""The result of ``certify``: a halfspace, a bound on every halfspace, and the proof."""

import json
from dataclasses import dataclass, field, fields
from math import prod
from os import PathLike
from tokenize import TokenError
from typing import IO, Any, Protocol, Self
from zipfile import ZIP_DEFLATED, ZIP_STORED, BadZipFile, ZipFile
from zlib import error as ZlibError

import numpy as np
from numpy.lib import format as npy

from tlcore.certificates.checkers.cone_tree import ConeWitness, PackingWitness
from tlcore.certificates.checkers.replay import ExactWitness
from tlcore.certificates.checkers.strip_witness import StripWitness
from tlcore.numerics.confidence import rate_lower_bound, vc_upper_bound
from tlcore.numerics.geometry import count_errors, signed_rows
from tlcore.numerics.validation import (
    Array,
    check_labels,
    check_number,
    check_points,
    headers,
    require,
)


class Witness(Protocol):
    """A frozen dataclass of numbers and numeric arrays that proves a lower bound."""

    def check(self, Z: Array) -> int:
        """The number of errors proved for every halfspace. Raises ValueError on a faulty proof."""


# Stored files name a witness by its key and hold its fields by name, so neither may change.
FORMAT_VERSION = 2
MAX_STORED_BYTES = 2**30  # of all arrays together, once unpacked
MAX_STORED_ROWS = 2**31
WITNESS_KINDS: dict[str, Any] = dict(
    cones=ConeWitness, exact=ExactWitness, packing=PackingWitness, strips=StripWitness
)
METHOD_KINDS: dict[str, str | None] = dict(
    none=None, cones="cones", exact="exact", packing="packing", sos="strips", spectral="strips"
)
HEADER_TYPES: dict[str, Any] = {
    "errors": int,
    "least_errors": int,
    "n_rows": int,
    "intercept": float,
    "fit_intercept": bool,
    "method": str,
    "stopped": str,
    "columns": list | None,
    "given_errors": int | None,
    "reading": dict,
}
STOPS = ("optimal", "target reached", "out of budget", "no further progress", "interrupted")


@dataclass(frozen=True, eq=False, repr=False)
class Certificate:
    """A halfspace, and a proof that no halfspace does much better on the same rows.

    The halfspace predicts ``classes[1]`` where ``x @ coef + intercept > 0``. A row on a boundary
    counts as an error. With an intercept that leaves the least error unchanged; without one, it is
    part of the claim.

    Attributes:
        errors, least_errors (int): The halfspace errs on ``errors`` rows, and every halfspace on at
            least ``least_errors``. ``error`` and ``lower_bound`` are the same as shares of
            ``n_rows``.
        method (str): The method that proved the bound, or "none" if the bound is 0.
        stopped (str): "optimal", "target reached", "out of budget", "no further progress" or
            "interrupted".
        witness (object or None): The proof, which :meth:`verify` rechecks.
        columns (list of str or None): The quoted headers, if the rows came in a DataFrame.
        given_errors (int or None): The errors of the classifier or predictions that were passed to
            ``certify``.
        reading (dict): How the ``tlcore`` command read the table, as plain JSON values. It is saved
            with the certificate, and :meth:`verify` does not use it.
    """

    errors: int
    least_errors: int
    n_rows: int
    coef: Array
    intercept: float
    classes: Array
    fit_intercept: bool
    method: str
    stopped: str
    witness: Witness | None
    columns: list[str] | None = None
    given_errors: int | None = None
    reading: dict[str, Any] = field(default_factory=dict)

    @property
    def error(self) -> float:
        """The share of rows on which the halfspace errs."""
        return self.errors / self.n_rows

    @property
    def lower_bound(self) -> float:
        """Every halfspace errs on at least this share of the rows."""
        return self.least_errors / self.n_rows

    @property
    def ratio(self) -> float:
        """The error is at most this multiple of the least possible; 1 proves it optimal."""
        if self.least_errors == 0:
            return np.inf if self.errors else 1.0
        return self.errors / self.least_errors

    @property
    def given_error(self) -> float | None:
        """The share of rows on which the caller's own classifier errs."""
        return None if self.given_errors is None else self.given_errors / self.n_rows

    @property
    def possible_gain(self) -> float | None:
        """No halfspace has an error lower than the caller's classifier by more than this."""
        given = self.given_errors
        return None if given is None else max(given - self.least_errors, 0) / self.n_rows

    def population_lower_bound(self, confidence: float = 0.99) -> float:
        """A lower bound on every halfspace's error on the distribution that the rows came from.

        It holds with probability ``confidence`` over independent rows, by one binomial bound.
        """
        return rate_lower_bound(self.least_errors, self.n_rows, _failure(confidence))

    def population_upper_bound(self, confidence: float = 0.99) -> float:
        """An upper bound on this halfspace's error on the distribution that the rows came from.

        The halfspace was chosen on these rows, so the bound pays a VC term. Held-out rows give a
        tighter one.
        """
        dimension = len(self.coef) + self.fit_intercept
        return vc_upper_bound(self.errors, self.n_rows, dimension, _failure(confidence))

    def verify(self, X: Any, y: Any) -> bool:
        """Whether ``errors`` and ``least_errors`` hold for these rows, recomputed from scratch.

        No optimiser is called, and rounding is accounted for. A witness of the method "exact" is
        checked by running its search again, so that search must be trusted; the others are
        checked without any search. The rows must be in the order that ``certify`` saw.
        ``given_errors`` is not rechecked, as the predictions are not stored. There is no time
        limit, and a small edited file can ask for hours of checking.
        """
        points = check_points(X)
        classes, signs = check_labels(y, len(points))
        if (names := headers(X)) and self.columns and names != self.columns:
            given, own = ", ".join(names), ", ".join(self.columns)
            raise ValueError(
                f"The columns are {given}, but the certificate has {own}, in that order."
            )
        if (
            points.shape != (self.n_rows, len(self.coef))
            or classes.tolist() != self.classes.tolist()
            or (self.intercept != 0 and not self.fit_intercept)
            or (self.stopped == "optimal" and self.least_errors != self.errors)
        ):
            return False
        Z = signed_rows(points, signs, self.fit_intercept)
        v = np.append(self.coef, self.intercept) if self.fit_intercept else self.coef
        if count_errors(Z, v) != self.errors:
            return False
        try:
            return 0 <= self.least_errors <= (0 if self.witness is None else self.witness.check(Z))
        except ValueError:
            return False

    def save(self, path: str | PathLike[str]) -> None:
        """Write a compressed NumPy archive with a JSON header. It holds no pickle."""
        header = {name: getattr(self, name) for name in HEADER_TYPES}
        header |= {"version": FORMAT_VERSION, "witness": None}
        arrays: dict[str, Any] = {"coef": self.coef, "classes": np.array(self.classes.tolist())}
        if self.witness is not None:
            kind = next(key for key, cls in WITNESS_KINDS.items() if type(self.witness) is cls)
            header["witness"] = kind
            for part in fields(WITNESS_KINDS[kind]):
                if (value := getattr(self.witness, part.name)) is not None:
                    arrays[f"witness.{part.name}"] = value
        arrays["header"] = json.dumps(header)
        with open(path, "wb") as file:
            np.savez_compressed(file, allow_pickle=False, **arrays)

    @classmethod
    def load(cls, path: str | PathLike[str]) -> Self:
        """Read a file written by :meth:`save`. Trust it only after :meth:`verify`.

        A file that claims more than 1 GiB of arrays, or 2^31 rows, is refused before it is read.
        """
        with open(path, "rb") as file:
            try:
                arrays = _read_arrays(file)
                header = {"reading": {}} | json.loads(arrays["header"].item())  # format 1 has none
                if header["version"] <= FORMAT_VERSION:
                    return cls(**_stored_fields(header, arrays))
            except (BadZipFile, ZlibError, *_BAD_ARRAY_HEADER, *_DAMAGE) as error:
                raise ValueError(f"{path} is damaged or is not a certificate: {error!r}") from error
        raise ValueError(
            f"{path} has format version {header['version']}, and this release reads up to "
            f"version {FORMAT_VERSION}. Upgrade tlcore."
        )

    def __repr__(self) -> str:
        family = "halfspace" if self.fit_intercept else "halfspace through the origin"
        lines = [
            f"Certificate for {self.n_rows:,} rows (method: {self.method}; {self.stopped})",
            f"  this halfspace errs on {self.errors:,} ({self.error:.2%})",
            f"  every {family} errs on at least {self.least_errors:,} ({self.lower_bound:.2%})",
            f"  ratio {self.ratio:.3f}",
        ]
        if self.given_errors is not None:
            lines.append(
                f"  your classifier errs on {self.given_errors:,} ({self.given_error:.2%}); "
                f"a {family} can gain at most {self.possible_gain:.2%} of the rows"
            )
        return "\n".join(lines)


_BAD_ARRAY_HEADER = (IndexError, MemoryError, SyntaxError, TokenError)  # from Python's parser
_DAMAGE = (AttributeError, EOFError, KeyError, OSError, RuntimeError, TypeError, ValueError)


def _failure(confidence: float) -> float:
    return 1 - check_number("confidence", confidence, 0, 1, strict=True)


def _read_arrays(file: IO[bytes]) -> dict[str, Array]:
    """The arrays of an archive. NumPy allocates whatever size is claimed, so that comes first."""
    arrays, claimed = {}, 0
    with ZipFile(file) as archive:
        for name in archive.namelist():
            # Other compressions, and later headers, are unpacked whole before any size is known.
            packing = archive.getinfo(name).compress_type
            require(packing in (ZIP_STORED, ZIP_DEFLATED), f"{name!r} has an unknown compression")
            with archive.open(name) as member:
                require(npy.read_magic(member) == (1, 0), f"{name!r} has an unknown array format")
                shape, _, dtype = npy.read_array_header_1_0(member)
                claimed += prod(max(abs(side), 1) for side in (*shape, dtype.itemsize))
                if claimed > MAX_STORED_BYTES:
                    raise ValueError(f"it claims over {MAX_STORED_BYTES:,} bytes, the limit")
                member.seek(0)
                arrays[name.removesuffix(".npy")] = npy.read_array(member)
    return arrays


def _stored_fields(header: dict[str, Any], arrays: dict[str, Array]) -> dict[str, Any]:
    for name, expected in HEADER_TYPES.items():
        require(isinstance(header[name], expected), f"{name} has the wrong type")
    n, coef, kind = header["n_rows"], arrays["coef"], header["witness"]
    require(1 <= n <= MAX_STORED_ROWS, f"it claims {n:,} rows; the limit is {MAX_STORED_ROWS:,}")
    counts = [header["errors"], header["least_errors"], header["given_errors"] or 0]
    require(min(counts) >= 0 and max(counts) <= n, "the counts are impossible")
    require(coef.ndim == 1 and arrays["classes"].shape == (2,), "the sizes are impossible")
    # These words are printed beside the bound, and the method says what a reader must trust.
    require(header["stopped"] in STOPS, "the reason for stopping is impossible")
    require(kind in (METHOD_KINDS[header["method"]], None), "the method is impossible")
    require(all(isinstance(name, str) for name in header["columns"] or []), "a name is not text")
    stored = {
        name.removeprefix("witness."): array if array.ndim else array.item()
        for name, array in arrays.items()
        if name.startswith("witness.")
    }
    witness = None if kind is None else WITNESS_KINDS[kind](**stored)
    parts = {"coef": coef.astype(np.float64), "classes": arrays["classes"], "witness": witness}
    return {name: header[name] for name in HEADER_TYPES} | parts
