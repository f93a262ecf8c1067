"""Compare the book's verdicts with those under another seed."""

from pathlib import Path

from tlcore.numerics.validation import check_integer
from tlcore.study.book import ledger
from tlcore.study.book.execution import book_chapters, execute_stale


def moved_verdicts(root: Path, seed: int) -> list[str]:
    """Execute what is stale, at the default seed and at this one; describe each difference."""
    check_integer("seed", seed, 0)
    chapters, build = book_chapters(root), root / "_build"
    usual = ledger.collect(execute_stale(chapters, build / "executed", root))
    other = ledger.collect(execute_stale(chapters, build / "seeds" / str(seed), root, seed))
    return [
        f"seed {seed}: {old['id']} moved from {old['verdict']} to {new['verdict']}. "
        + new["evidence"]
        for old, new in zip(usual, other, strict=True)
        if old["verdict"] != new["verdict"]
    ]
