"""A progress bar for a search that has a budget."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from threading import Event, Thread

from tqdm import tqdm

from tlcore.numerics.budget import Budget

QUIET_SECONDS = 3  # a shorter run shows no bar
FORMAT = "certify: {n:.0f}% of budget |{bar}| {elapsed}{postfix}"


@contextmanager
def progress_bar(budget: Budget, status: Callable[[], str], enabled: bool) -> Iterator[None]:
    """Show the share of ``budget`` spent, in a terminal or a notebook but never a log or pipe."""
    in_notebook = type(sys.stderr).__module__.startswith("ipykernel")
    if not (enabled and sys.stderr and (in_notebook or sys.stderr.isatty())):
        yield
        return
    total, finished = budget.remaining, Event()

    def draw() -> None:
        with tqdm(
            total=100, bar_format=FORMAT, delay=QUIET_SECONDS, miniters=0, leave=False
        ) as bar:
            while not finished.wait(0.5):
                used = 1 - budget.remaining / total if 0 < total < float("inf") else 0
                bar.set_postfix_str(status(), refresh=False)
                bar.update(int(100 * used) - bar.n)

    painter = Thread(target=draw, daemon=True)
    painter.start()
    try:
        yield
    finally:
        finished.set()
        painter.join()
