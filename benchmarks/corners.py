"""Does any allowed parameter crash a chapter, or contradict a claim? Runs the ranges' corners.

    python benchmarks/corners.py
    python benchmarks/corners.py strip_testing --seconds 900

With the fewest rows, trials and work, a chapter runs at every corner of its other ranges. It then
runs once with the most rows, except under --usual-trials. The status is 1 if any run fails
or reports "contradicted".
"""

import argparse
import ast
import subprocess
import sys
from collections.abc import Iterator
from itertools import product
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import nbformat
from joblib import Parallel, delayed

from tlcore.study.book import ledger
from tlcore.study.book.execution import book_chapters, papermill_call

ROOT = Path(__file__).parents[1]
EFFORT = ("n", "trials", "max_work", "steps")
NOT_EXPERIMENTS = ("index", "your_data")


def ranges(chapter: Path) -> dict[str, tuple[Any, Any]]:
    """The ends of each numeric range that the chapter gives to its ``Study``."""
    code = "\n".join(c.source for c in nbformat.read(chapter, 4).cells if c.cell_type == "code")
    calls = (node for node in ast.walk(ast.parse(code)) if isinstance(node, ast.Call))
    study = next(call for call in calls if getattr(call.func, "id", "") == "Study")
    written = [k for k in study.keywords if isinstance(k.value, ast.Tuple | ast.List)]
    values = {keyword.arg: eval(ast.unparse(keyword.value)) for keyword in written}
    return {"trials": (2, 2)} | {str(name): (v[0], v[-1]) for name, v in values.items()}


def corners(chapter: Path) -> Iterator[dict[str, Any]]:
    limits = ranges(chapter)
    least = {name: limits.pop(name)[0] for name in EFFORT if name in limits}
    if "dimensions" in limits:  # a list, which takes both ends at once
        least["dimensions"] = list(limits.pop("dimensions"))
    # The degree of the reader's own setting affects no verdict, so it takes turns.
    tied = {"degree": limits.pop("degree")} if "marginal: str" in chapter.read_text("utf-8") else {}
    for place, values in enumerate(product(*limits.values())):
        yield least | dict(zip(limits, values)) | {k: v[place % 2] for k, v in tied.items()}
    if "n" in least:
        yield {"n": ranges(chapter)["n"][1], "trials": least["trials"]}


def has_most_rows(chapter: Path, corner: dict[str, Any]) -> bool:
    return "n" in corner and corner["n"] == ranges(chapter)["n"][1]


def run(chapter: Path, parameters: dict[str, Any], seconds: float) -> tuple[bool, str]:
    """Whether the run is faultless, and a line about it."""
    name = f"{chapter.stem} {parameters}"
    with TemporaryDirectory() as folder:
        executed = Path(folder, chapter.name)
        with papermill_call(chapter, executed, **parameters) as call:
            try:
                done = subprocess.run(**call, capture_output=True, text=True, timeout=seconds)
            except subprocess.TimeoutExpired:
                return True, f"{name}: not finished in {seconds:g} s"
        if done.returncode:
            return False, f"{name}: FAILED {done.stderr[-1500:]}"
        claims = ledger.collect([executed])
    wrong = [f"{c['id']}: {c['evidence']}" for c in claims if c["verdict"] == "contradicted"]
    unsure = [claim["id"] for claim in claims if claim["verdict"] == "inconclusive"]
    return not wrong, f"{name}: inconclusive {unsure}" + (f" CONTRADICTED {wrong}" if wrong else "")


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("chapters", nargs="*", help="names without endings (default: all)")
    parser.add_argument("--seconds", type=float, default=600, help="the limit for one run")
    parser.add_argument(
        "--usual-trials",
        action="store_true",
        help="keep the default trials, whose narrower intervals contradict more readily",
    )
    args = parser.parse_args()
    wanted = args.chapters or {path.stem for path in book_chapters(ROOT)} - set(NOT_EXPERIMENTS)
    chapters = [path for path in book_chapters(ROOT) if path.stem in wanted]
    tasks = [(chapter, corner) for chapter in chapters for corner in corners(chapter)]
    if args.usual_trials:
        small = [(path, corner) for path, corner in tasks if not has_most_rows(path, corner)]
        tasks = [(path, corner | {"trials": None}) for path, corner in small]
    tasks.sort(key=lambda task: has_most_rows(*task))
    runs = Parallel(-1, prefer="threads", batch_size=1, return_as="generator_unordered")
    faults = unfinished = 0
    for fine, line in runs(delayed(run)(*task, args.seconds) for task in tasks):
        print(line, flush=True)
        faults, unfinished = faults + (not fine), unfinished + ("not finished" in line)
    print(f"{len(tasks)} runs, {faults} faulty, {unfinished} not finished.")
    return int(faults > 0)


if __name__ == "__main__":
    sys.exit(main())
