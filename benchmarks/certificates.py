"""How tight are the certificates? Prints a Markdown table of proved ratios beside their targets.

    python benchmarks/certificates.py --data FOLDER --time-limit 300
    python benchmarks/certificates.py --rows far-d10 boundary-d10 --time-limit 20 --peer

The ratio is the error of the halfspace found over the proved lower bound; 1 proves it optimal.
FOLDER holds the UCI tables as NAME.csv, with the label last. Without it they are left out.
"""

import argparse
import sys
from pathlib import Path
from time import perf_counter

import numpy as np
import pandas as pd
from scipy import sparse
from scipy.optimize import Bounds, LinearConstraint, milp

import tlcore as tl
from tlcore.certificates.certify import PROVERS
from tlcore.numerics.geometry import signed_rows, unit_rows, whitening
from tlcore.numerics.validation import Array

# Name: the ratio required, and the ratio aimed for.
TABLES = {
    "haberman": (1, 1),
    "transfusion": (1.1, 1),
    "banknote": (1.8, 1),
    "rice": (1.6, 1.3),
    "htru2": (1.8, 1.4),
}
# Name: rows, problem, and the same two ratios. These have no intercept.
GAUSSIAN = {
    "random-d10": (10**5, tl.Problem(10, noise="random"), 1.1, 1.01),
    "far-d10": (10**5, tl.Problem(10, noise="far"), 1.7, 1.2),
    "probit-d10": (10**5, tl.Problem(10, noise="probit"), 3, 2),
    "boundary-d10": (10**5, tl.Problem(10, noise="boundary"), 4.5, 3),
    "random-d30": (10**6, tl.Problem(30, noise="random"), 1.35, 1.1),
    "random10-d30": (10**6, tl.Problem(30, noise="random", rate=0.1), 1.9, 1.5),
    "probit-d30": (10**6, tl.Problem(30, noise="probit"), 7.5, 4),
    "far-d30": (10**6, tl.Problem(30, noise="far"), 20, 4),
}
PEER_ROWS = 10**5  # the integer program has a binary variable for each row
PEER_MARGIN = 1e-4


def integer_program(Z: Array, time_limit: float) -> str:
    """The lower and upper bound that HiGHS reaches on the usual big-M program.

    It asks for a small margin on whitened rows, so its lower bound is not a proof.
    """
    n, D = Z.shape
    W = unit_rows(Z, whitening(Z))
    excuses = sparse.diags_array(np.abs(W).sum(axis=1) + PEER_MARGIN)
    is_error = np.repeat([0, 1], [D, n])
    result = milp(
        is_error,
        constraints=LinearConstraint(sparse.hstack([sparse.csr_array(W), excuses]), PEER_MARGIN),
        integrality=is_error,
        bounds=Bounds(is_error - 1, 1),
        options={"time_limit": time_limit},
    )
    if result.x is None:
        return "no solution"
    return f"{max(0, np.ceil(result.mip_dual_bound - 1e-6)):.0f} to {result.fun:.0f}"


def measure(name: str, arguments: argparse.Namespace) -> dict[str, object]:
    intercept = name in TABLES
    if intercept:
        table = pd.read_csv(arguments.data / f"{name}.csv").to_numpy(dtype=np.float64)
        X, y, (required, aim) = table[:, :-1], table[:, -1], TABLES[name]
    else:
        n, problem, required, aim = GAUSSIAN[name]
        X, y = problem.sample(n, arguments.seed)
    options = {"method": arguments.method, "time_limit": arguments.time_limit}
    started = perf_counter()
    certificate = tl.certify(X, y, fit_intercept=intercept, random_state=arguments.seed, **options)
    proved = perf_counter()
    if not certificate.verify(X, y):
        raise SystemExit(f"The certificate for {name} failed verification.")
    ratio = certificate.ratio
    row: dict[str, object] = {
        "Data": name,
        "n": len(X),
        "d": X.shape[1],
        "Least errors": f"{certificate.least_errors} to {certificate.errors}",
        "Ratio": f"{ratio:.3f}",
        "Required": required,
        "Aim": aim,
        "Meets": "aim" if ratio <= aim else "required" if ratio <= required else "neither",
        "Method": certificate.method,
        "Seconds": f"{proved - started:.1f}",
        "Verify seconds": f"{perf_counter() - proved:.2f}",
    }
    if arguments.peer:
        row["Integer program"] = (
            integer_program(signed_rows(X, y, intercept), arguments.time_limit)
            if len(X) <= PEER_ROWS
            else "not run"
        )
    return row


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--data", type=Path, help="folder of the real tables")
    parser.add_argument("--time-limit", type=float, default=300, help="seconds for each row")
    parser.add_argument("--rows", nargs="+", choices=[*TABLES, *GAUSSIAN], help="default: all")
    parser.add_argument("--method", default="auto", choices=["auto", *PROVERS])
    parser.add_argument("--peer", action="store_true", help="give HiGHS the same time limit")
    parser.add_argument("--seed", type=int, default=0)
    arguments = parser.parse_args()
    names = arguments.rows or [*(TABLES if arguments.data else []), *GAUSSIAN]
    if arguments.data is None and TABLES.keys() & names:
        parser.error("the real tables need --data")

    for method in PROVERS:  # compile before anything is timed
        tl.certify(*tl.Problem(4).sample(500, 0), method=method, max_work=0.5, progress=False)
    rows = []
    for name in names:
        rows.append(measure(name, arguments))
        print(*rows[-1].values(), file=sys.stderr)
    # Printed last and whole, because HiGHS writes stray lines of its own.
    for cells in [rows[0], ["---"] * len(rows[0]), *(row.values() for row in rows)]:
        print("| " + " | ".join(map(str, cells)) + " |")


if __name__ == "__main__":
    main()
