"""Execute chapters with papermill, unless an identical run is already on disk."""

import json
import os
import re
import subprocess
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from hashlib import sha256
from importlib.metadata import distributions
from pathlib import Path
from tempfile import TemporaryDirectory
from time import monotonic
from typing import Any

from joblib import Parallel, delayed
from sphinx_external_toc.parsing import parse_toc_yaml

import tlcore
from tlcore.numerics.validation import check_integer
from tlcore.study import reads
from tlcore.study.book import ledger


class ChapterFailed(ChildProcessError):
    """A cell raised an error."""


def book_chapters(root: Path) -> list[Path]:
    """The book's notebooks, in reading order."""
    if not (root / "_toc.yml").exists():
        raise ValueError(f"{root.resolve()} is not the book's folder: it has no _toc.yml.")
    notebooks = (root / f"{name}.ipynb" for name in parse_toc_yaml(root / "_toc.yml"))
    return [path for path in notebooks if path.exists()]


def environment_key() -> str:
    """A digest of Python, tlcore and the installed versions."""
    package = Path(tlcore.__file__).parent
    digest = sha256(sys.version.encode())
    for path in sorted(package.rglob("*.py*")):
        if path.suffix in (".py", ".pyi") and path.parent != Path(__file__).parent:
            digest.update(path.relative_to(package).as_posix().encode() + path.read_bytes())
    digest.update(repr(sorted({f"{d.name}=={d.version}" for d in distributions()})).encode())
    return digest.hexdigest()


def execute_stale(
    chapters: Sequence[Path], folder: Path, root: Path, seed: int | None = None
) -> list[Path]:
    """Bring ``folder`` up to date, one chapter to a core, and return the executed notebooks.

    Chapters run in ``root``. One is marked current only once it has finished, so an interrupted
    build keeps its finished chapters and never shows a partial one.
    """
    folder.mkdir(parents=True, exist_ok=True)
    environment = f"{environment_key()} {seed}"
    keys = {path: sha256(environment.encode() + path.read_bytes()).hexdigest() for path in chapters}
    stale = [path for path in chapters if not _is_current(folder / path.name, keys[path], root)]
    print(f"Executing {len(stale)} of {len(chapters)} chapters; the rest are current.", flush=True)
    runs = Parallel(-1, prefer="threads", batch_size=1, return_as="generator_unordered")(
        delayed(_execute)(path, folder / path.name, keys[path], root, seed) for path in stale
    )
    for done, (name, seconds) in enumerate(runs, 1):
        print(f"[{done}/{len(stale)}] {name} took {seconds:.0f} s", flush=True)
    return [folder / path.name for path in chapters]


@contextmanager
def papermill_call(chapter: Path, executed: Path, **parameters: Any) -> Iterator[dict[str, Any]]:
    """The arguments of a subprocess that runs a chapter on one thread, with this very Python."""
    command = [sys.executable, "-m", "papermill", str(chapter.resolve()), str(executed.resolve())]
    command += ["--no-progress-bar", "--no-request-save-on-cell-execute", "-k", "python3"]
    for name, value in {"n_jobs": 1, **parameters}.items():
        command += [] if value is None else ["-p", name, str(value)]
    kernel = [sys.executable, "-m", "ipykernel_launcher", "-f", "{connection_file}"]
    spec = {"argv": [*kernel, f"--ext={reads.__name__}"], "display_name": "", "language": "python"}
    with TemporaryDirectory() as first:  # JUPYTER_PATH is searched before a user's own kernels
        Path(first, "kernels", "python3").mkdir(parents=True)
        Path(first, "kernels", "python3", "kernel.json").write_text(json.dumps(spec))
        ours = {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1", "JUPYTER_PATH": first}
        ours[reads.LOG_VARIABLE] = str(executed.resolve().with_suffix(".reads"))
        yield {"args": command, "env": {**os.environ, **ours}}


def _stamp(executed: Path, key: str, root: Path) -> str:
    """The key, and a digest of each local file that the run opened or that its text names."""
    opened = executed.with_suffix(".reads").read_text("utf-8").splitlines()
    files = [name for name in opened if os.path.isfile(root / name)]
    return json.dumps([key, {f: sha256((root / f).read_bytes()).hexdigest() for f in files}])


def _is_current(executed: Path, key: str, root: Path) -> bool:
    stamp, log = executed.with_suffix(".key"), executed.with_suffix(".reads")
    finished = executed.exists() and stamp.exists() and log.exists()
    return finished and stamp.read_text() == _stamp(executed, key, root)


def _execute(
    chapter: Path, executed: Path, key: str, root: Path, seed: int | None
) -> tuple[str, float]:
    started, stamp = monotonic(), executed.with_suffix(".key")
    stamp.unlink(missing_ok=True)
    # Compiled code may open a file unseen, so a quoted file name counts as read too.
    named = re.findall(r"""["']([^"'\\\n]+\.\w+)(?=\\"|')""", chapter.read_text("utf-8"))
    executed.with_suffix(".reads").write_text("".join(f"{name}\n" for name in named), "utf-8")
    with papermill_call(chapter, executed, seed=seed) as call:
        run = subprocess.run(**call, cwd=root, capture_output=True, text=True, errors="replace")
    if run.returncode:
        raise ChapterFailed(f"{chapter.name} failed; see {executed}.\n{run.stderr[-4000:]}")
    stamp.write_text(_stamp(executed, key, root))
    return chapter.stem, monotonic() - started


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
