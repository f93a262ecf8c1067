"""The ``tlcore`` command."""

import argparse
import json
import os
import shutil
import sys
import traceback
from collections.abc import Sequence
from io import TextIOWrapper
from pathlib import Path
from typing import Any

import tlcore

Options = dict[str, tuple[str, dict[str, Any]]]  # name: (help, arguments for argparse)

BOOK_FILES = ("_config.yml", "_toc.yml", "_static", "_templates", "chapters")
COLUMN: dict[str, Any] = {"metavar": "COLUMN"}
COLUMNS = COLUMN | {"action": "append"}
TABLE_OPTIONS: Options = {
    "label": ("the column to predict; it has two values", COLUMN),
    "predictions": ("your own predicted labels", COLUMN),
    "ignore": ("leave a column out; may be repeated", COLUMNS),
    "keep": ("use a column that looks like an identifier; may be repeated", COLUMNS),
    "categorical": ("take each spelling in a column as a category; may be repeated", COLUMNS),
    "separator": ("one character, or tab (default: found from the file)", {}),
    "decimal": ("the decimal mark (default: a point)", {}),
    "skip_rows": ("lines before the header", {"type": int, "metavar": "N"}),
    "encoding": ("the file's encoding (default: UTF-8)", {}),
}
CERTIFY_OPTIONS: Options = {
    "margin": ("the gain that counts as much better", {"type": float, "default": 0.02}),
    "confidence": ("for bounds on new rows", {"type": float, "default": 0.99}),
    "time_limit": ("seconds from reading to the answer", {"type": float, "default": 60}),
    "max_work": ("a repeatable budget in place of the clock; about 1 a second", {"type": float}),
    "seed": ("for the search and the folds", {"type": int, "default": 0}),
    "json": ("print the answer as JSON", {"action": "store_true"}),
    "save": ("write the certificate to a new file", {"type": Path, "metavar": "FILE"}),
}


def main(argv: Sequence[str] | None = None) -> int:
    """Run a command. The status is 1 if a check fails, 130 after Ctrl-C, and 2 for any fault."""
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, TextIOWrapper):  # a label may lie outside the console's encoding
            stream.reconfigure(errors="backslashreplace")
    args = _parser().parse_args(argv)
    try:
        status = int(args.run(args))
        sys.stdout.flush()
        return status
    except KeyboardInterrupt:
        print("tlcore: interrupted.", file=sys.stderr)
        return 130
    except BrokenPipeError:  # the reader has seen enough, as with `| head`
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    except MemoryError as error:
        print(f"tlcore: the input passes this machine's memory limit. {error}", file=sys.stderr)
    except (ValueError, OSError, LookupError) as error:
        print(f"tlcore: {error}", file=sys.stderr)
    except Exception:  # Python's own status would be 1, which says that a proof fails
        traceback.print_exc()
    return 2


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="tlcore", description=tlcore.__doc__)
    parser.add_argument("--version", action="version", version=tlcore.__version__)
    commands = parser.add_subparsers(required=True, metavar="command")

    def command(name: str, run: Any, options: Options) -> argparse.ArgumentParser:
        sub = commands.add_parser(name, help=run.__doc__, description=run.__doc__)
        sub.set_defaults(run=run)
        for option, (meaning, settings) in options.items():
            meaning += " (default: %(default)s)" if "default" in settings else ""
            sub.add_argument(f"--{option.replace('_', '-')}", help=meaning, **settings)
        return sub

    certify = command("certify", _certify, TABLE_OPTIONS | CERTIFY_OPTIONS)
    verify = command("verify", _verify, TABLE_OPTIONS)
    for sub in (certify, verify):
        sub.add_argument("table", help="a CSV file whose first line names the columns")
    verify.add_argument("--certificate", required=True, metavar="FILE")
    copy_book = command("copy-book", _copy_book, {})
    copy_book.add_argument("folder", type=Path, help="a new or empty folder")
    render = command("render", _render, {})
    render.add_argument("notebook", type=Path, help="a chapter that papermill has executed")
    render.add_argument("-o", "--output", type=Path, help="the page (default: beside the notebook)")
    book = ("the book's folder", {"type": Path, "default": Path()})
    command("reseed", _reseed, {"book": book}).add_argument("seeds", type=int, nargs="+")
    return parser


def _read(args: argparse.Namespace, recorded: dict[str, Any], quiet: bool = False) -> Any:
    """Read the table, by the options given or else those recorded, and say what was done to it."""
    from tlcore.cli.tables import read_table

    given = {name: value for name in TABLE_OPTIONS if (value := getattr(args, name)) is not None}
    if "label" not in (options := recorded | given):
        raise ValueError("Name the column to predict with --label.")
    table = read_table(args.table, **options)
    if table.notes and not quiet:
        print(*(f"Note: {note}" for note in table.notes), "", sep="\n", flush=True)
    return table


def _certify(args: argparse.Namespace) -> int:
    """Say whether any linear classifier can do much better on a table."""
    from tlcore.cli.answer import assess
    from tlcore.numerics.budget import Budget

    budget = Budget(args.time_limit, args.max_work)  # its clock runs while the table is read
    if args.save and (args.save.exists() or not args.save.parent.is_dir()):
        raise ValueError(f"--save needs a new file in an existing folder, not {args.save}.")
    table = _read(args, {}, quiet=args.json)
    answer = assess(table, budget, margin=args.margin, confidence=args.confidence, seed=args.seed)
    try:
        if args.save:
            answer.certificate.save(args.save)
    finally:
        print(json.dumps(answer.as_dict(), indent=1) if args.json else answer)
    if answer.interrupted:
        raise KeyboardInterrupt
    return 0


def _verify(args: argparse.Namespace) -> int:
    """Recheck a saved certificate against a table."""
    from tlcore.cli.cells import MAX_CHARACTERS

    certificate = tlcore.Certificate.load(args.certificate)
    if certificate.n_rows > MAX_CHARACTERS:
        raise ValueError(
            f"{certificate.n_rows:,} rows pass the limit of {MAX_CHARACTERS:,} characters."
        )
    # A certificate that records no reading was made from every column, identifiers included.
    table = _read(args, certificate.reading or {"keep": None})
    if not certificate.verify(table.X, table.y):
        print("Not verified: the certificate does not hold for this table.")
        return 1
    family = "linear classifier" + ("" if certificate.fit_intercept else " through the origin")
    print(
        f"Verified: every {family} errs on at least {certificate.least_errors} of these "
        f"{certificate.n_rows} rows, and the certificate's own errs on {certificate.errors}."
    )
    return 0


def _copy_book(args: argparse.Namespace) -> int:
    """Write out the book's sources, to run and edit."""
    if args.folder.exists() and any(args.folder.iterdir()):
        raise ValueError(f"{args.folder} is not empty.")
    root = Path(tlcore.__file__).parents[1]  # the checkout, or else where the wheel was unpacked
    source = root if (root / "_toc.yml").exists() else root / "tlcore_book"
    args.folder.mkdir(parents=True, exist_ok=True)
    for name in BOOK_FILES:
        copy: Any = shutil.copytree if (source / name).is_dir() else shutil.copy
        copy(source / name, args.folder / name)
    print(f"Build it with: jupyter-book build {args.folder}  (needs the package's book extra)")
    return 0


def _render(args: argparse.Namespace) -> int:
    """Turn an executed chapter into a page that a browser can show."""
    from tlcore.study.book.render import render

    print(render(args.notebook, args.output))
    return 0


def _reseed(args: argparse.Namespace) -> int:
    """Re-execute the book under other seeds, and report the verdicts that moved."""
    from tlcore.study.book.execution import moved_verdicts

    moved = [line for seed in args.seeds for line in moved_verdicts(args.book, seed)]
    print("\n".join(moved) or "No verdict moved.")
    return bool(moved)
