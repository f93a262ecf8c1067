"""Time, peak memory and verdicts of each chapter, with a multiple of its usual trials.

    python benchmarks/chapters.py --factor 10

Chapters run on one core each, side by side, as in the build.
"""

import argparse
import subprocess
import tempfile
from collections import Counter
from contextlib import suppress
from pathlib import Path
from time import monotonic, sleep

import papermill
import psutil
from joblib import Parallel, delayed

from tlcore.study.book import ledger
from tlcore.study.book.execution import book_chapters, papermill_call


def measure(chapter, factor, folder):
    trials = factor * int(papermill.inspect_notebook(chapter)["trials"]["default"])
    executed = Path(folder, chapter.name)
    with papermill_call(chapter, executed, trials=trials) as call:
        started, peak, run = monotonic(), 0, psutil.Popen(**call, stderr=subprocess.DEVNULL)
        while run.poll() is None:
            with suppress(psutil.NoSuchProcess):
                peak = max(peak, sum(kernel.memory_info().rss for kernel in run.children()))
            sleep(0.1)
    entries = [] if run.returncode else ledger.collect([executed])
    counts = Counter(entry["verdict"] for entry in entries)
    verdicts = "failed" if run.returncode else ", ".join(f"{k} {v}" for v, k in counts.items())
    return f"| {chapter.stem} | {monotonic() - started:.0f} | {peak / 1e6:.0f} | {verdicts} |"


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--factor", type=int, default=1)
    factor = parser.parse_args().factor
    print("| Chapter | Seconds | Peak MB | Verdicts |\n|---|---|---|---|")
    with tempfile.TemporaryDirectory() as folder:
        chapters = book_chapters(Path(__file__).parents[1])
        workers = Parallel(-1, prefer="threads", batch_size=1, return_as="generator_unordered")
        for row in workers(delayed(measure)(chapter, factor, folder) for chapter in chapters):
            print(row, flush=True)
