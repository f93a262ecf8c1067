"""How tight are the certificates? Prints a Markdown table of proved ratios beside their targets.

    python benchmarks/certificates.py --data FOLDER --time-limit 300
    python benchmarks/certificates.py --data FOLDER --rows pima heart --time-limit 20 --peers

The ratio is the error of the halfspace found over the proved lower bound; 1 proves it optimal.
FOLDER holds the UCI tables as NAME.csv, with the label last. Without it they are left out.
Text columns are one-hot encoded. The peers solve an integer program in the same time; SCIP needs
`pip install pyscipopt`.
"""

import argparse
import sys
from importlib.util import find_spec
from math import ceil
from pathlib import Path
from tempfile import TemporaryDirectory
from time import perf_counter

import numpy as np
import pandas as pd
from statsmodels.datasets import anes96

import tlcore as tl
from tlcore.certificates.certify import PROVERS
from tlcore.numerics.geometry import signed_rows
from tlcore.numerics.validation import Array
from tlcore.study.checks.integer_program import integer_program

# Name: the ratio required, and the ratio aimed for.
TABLES = {
    "haberman": (1, 1),
    "transfusion": (1.1, 1),
    "banknote": (1.8, 1),
    "anes96": (1, 1),  # four columns of few values, from statsmodels
    "mammographic": (1.05, 1),
    "monk2": (1.1, 1),
    "rice": (1.2, 1.05),
    "htru2": (1.8, 1.4),
    "phoneme": (1.15, 1.02),
    "pima": (1.5, 1.2),
    "bupa": (1.35, 1.1),
    "heart": (1.6, 1.25),
    "german": (5, 3),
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


def highs(Z: Array, time_limit: float) -> tuple[float, float]:
    model = integer_program(Z, time_limit=time_limit)
    model.run()
    return model.getInfo().mip_dual_bound, model.getInfo().objective_function_value


def scip(Z: Array, time_limit: float) -> tuple[float, float]:
    from pyscipopt import Model

    model = Model()
    model.hideOutput()
    with TemporaryDirectory() as folder:
        integer_program(Z).writeModel(path := str(Path(folder) / "program.mps"))
        model.readProblem(path)
    model.setParam("limits/time", time_limit)
    model.optimize()
    return model.getDualbound(), model.getPrimalbound()


PEERS = {"highs": highs, "scip": scip}


def read_table(name: str, folder: Path) -> tuple[Array, Array]:
    if name == "anes96":
        table = anes96.load_pandas().data[["TVnews", "selfLR", "ClinLR", "educ", "vote"]]
    else:
        table = pd.read_csv(folder / f"{name}.csv")
    X = pd.get_dummies(table.iloc[:, :-1]).to_numpy(dtype=np.float64)
    return X, np.where(table.iloc[:, -1] > 0, 1.0, -1.0)


def measure(name: str, arguments: argparse.Namespace) -> dict[str, object]:
    intercept = name in TABLES
    if intercept:
        (X, y), (required, aim) = read_table(name, arguments.data), TABLES[name]
    else:
        n, problem, required, aim = GAUSSIAN[name]
        X, y = problem.sample(n, arguments.seed)
    options = {
        "method": arguments.method,
        "time_limit": arguments.time_limit,
        "n_jobs": arguments.n_jobs,
    }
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
    if arguments.peers and len(X) <= PEER_ROWS:
        gaps = []
        for peer in arguments.peers:
            low, high = PEERS[peer](signed_rows(X, y, intercept), arguments.time_limit)
            low, high = ceil(max(low, 0) - 1e-6), round(min(high, len(X)))
            row[peer] = f"{low} to {high}"
            gaps.append(high - low)
        row["Gap, ours and best peer's"] = (
            f"{certificate.errors - certificate.least_errors}, {min(gaps)}"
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
    parser.add_argument("--peers", "--peer", nargs="*", choices=PEERS, help="alone: each installed")
    parser.add_argument("--n-jobs", type=int, default=-1)
    parser.add_argument("--seed", type=int, default=0)
    arguments = parser.parse_args()
    names = arguments.rows or [*(TABLES if arguments.data else []), *GAUSSIAN]
    if arguments.peers == []:
        arguments.peers = list(PEERS) if find_spec("pyscipopt") else ["highs"]
    if arguments.data is None and (TABLES.keys() - {"anes96"}) & set(names):
        parser.error("the real tables need --data")

    for method in PROVERS:  # compile before anything is timed
        tl.certify(*tl.Problem(4).sample(500, 0), method=method, max_work=0.5, progress=False)
    rows = []
    for name in names:
        rows.append(measure(name, arguments))
        print(*rows[-1].values(), file=sys.stderr)
    table = pd.DataFrame(rows).fillna("not run")
    for cells in [table.columns, ["---"] * table.shape[1], *table.to_numpy()]:
        print("| " + " | ".join(map(str, cells)) + " |")


if __name__ == "__main__":
    main()
