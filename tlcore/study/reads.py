"""An IPython extension that logs the local files a chapter opens, so that an edit reruns it."""

import os
import re
import site
import sys
from pathlib import Path
from typing import Any

LOG_VARIABLE = "TLCORE_READS"
BYTECODE = re.compile(r"__pycache__[/\\]([^.]+)\..*\.pyc$")


def load_ipython_extension(shell: Any) -> None:
    log, book, seen = os.environ[LOG_VARIABLE], Path.cwd(), set()
    versioned = [Path(__file__).parents[1], *site.getsitepackages(), site.getusersitepackages()]
    ignored: list[Any] = [*versioned, Path(os.__file__).parent, log, "/proc", "/sys", "/dev"]

    def note(event: str, arguments: tuple[Any, ...]) -> None:
        if event != "open" or isinstance(arguments[0], int) or arguments[0] in seen:
            return
        seen.add(arguments[0])
        path = Path(BYTECODE.sub(r"\1.py", os.path.abspath(os.fsdecode(arguments[0]))))
        path_in_book = path.relative_to(book) if path.is_relative_to(book) else path
        cache = path.suffix in (".nbi", ".nbc") or path.name.startswith("fontlist-")
        if not cache and not any(map(path.is_relative_to, ignored)):
            with open(log, "a", encoding="utf-8") as file:
                print(path_in_book, file=file)

    sys.addaudithook(note)
