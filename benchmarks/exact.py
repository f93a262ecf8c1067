"""Time ``ExactClassifier`` beside exact Tukey depth, and on tables.

    python benchmarks/exact.py --rscript Rscript --data FOLDER

Without an intercept, the fewest errors of a halfspace is the Tukey depth of the origin among the
rows ``y x``, so the R package ddalpha checks both the answer and the speed. Each CSV file in the
folder has the label last, and is skipped if another column holds text. The survey table anes96 has
columns with few values, where many hyperplanes meet.
Times are CPU seconds, after compilation.
"""

import argparse
import shlex
import subprocess
from pathlib import Path
from time import process_time

import numpy as np
import pandas as pd
from statsmodels.datasets import anes96

from tlcore.learners.exact import ExactClassifier
from tlcore.problems.problem import Problem

SIZES = [(300, 4), (100, 5), (1000, 4)]
DEPTH = """
suppressMessages(library(ddalpha))
Z <- as.matrix(read.table(file("stdin")))
time <- system.time(depth <- depth.halfspace(rep(0, ncol(Z)), Z, exact = TRUE))
cat(round(depth * nrow(Z)), time[["user.self"]])
"""


def solve(X, y, **options):
    started = process_time()
    model = ExactClassifier(**options).fit(X, y)
    return {
        "n": len(X),
        "d": X.shape[1],
        "errors": model.errors_,
        "proved": round(model.lower_bound_ * len(X)),
        "seconds": process_time() - started,
    }


def tukey_depth(Z, rscript, time_limit):
    """The peer's count and time, or no count and the limit if it does not finish."""
    table = "\n".join(" ".join(map(repr, row)) for row in Z.tolist()) + "\n"
    try:
        output = subprocess.check_output(
            [*shlex.split(rscript), "-e", DEPTH.strip().replace("\n", "; ")],
            input=table,
            text=True,
            timeout=time_limit,
        )
    except subprocess.TimeoutExpired:
        return np.nan, time_limit
    return tuple(map(float, output.split()))


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--rscript", help="command that runs R with ddalpha installed")
    parser.add_argument("--data", type=Path, help="folder of CSV tables")
    parser.add_argument("--time-limit", type=float, default=60, help="seconds for each run")
    args = parser.parse_args()

    solve(*Problem(5, rate=0.1).sample(100, 0))  # compiles the inner loops
    results = []
    for n, d in SIZES:
        X, y = Problem(d, rate=0.1).sample(n, 0)
        result = solve(X, y, fit_intercept=False, time_limit=args.time_limit)
        if args.rscript:
            errors, seconds = tukey_depth(X * y[:, None], args.rscript, args.time_limit)
            speedup = seconds / result["seconds"]
            result |= {"peer errors": errors, "peer seconds": seconds, "speedup": speedup}
        results.append(result)
    print(pd.DataFrame(results).round(3).to_string(index=False), flush=True)

    survey = anes96.load_pandas().data
    windows = [list(survey.columns[start : start + 4]) for start in range(6)]
    solved = {
        " ".join(w): solve(survey[w], survey.vote, time_limit=args.time_limit) for w in windows
    }
    print(f"\n{pd.DataFrame.from_dict(solved, orient='index').round(3).to_string()}")

    if args.data:
        tables = {path.stem: pd.read_csv(path) for path in sorted(args.data.glob("*.csv"))}
        tables = {k: t for k, t in tables.items() if t.iloc[:, :-1].map(np.isreal).all(axis=None)}
        solved = {
            name: solve(table.iloc[:, :-1], table.iloc[:, -1], time_limit=args.time_limit)
            for name, table in tables.items()
        }
        print(f"\n{pd.DataFrame.from_dict(solved, orient='index').round(3).to_string()}")


if __name__ == "__main__":
    main()
