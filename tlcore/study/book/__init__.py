"""The Sphinx extension behind the book: papermill executes, and Sphinx only renders."""

import json
import os
import re
import shutil
from hashlib import sha256
from pathlib import Path
from typing import Any

import nbformat
from pybtex.plugin import register_plugin
from sphinx.application import Sphinx
from sphinx.errors import SphinxError

from tlcore.study.book import downloads, ledger, pages
from tlcore.study.book.execution import ChapterFailed, book_chapters, execute_stale

PAGE_SOURCES = ("_*.yml", "_static/*.*", "_templates/*.*", "chapters/*.md", "chapters/*.bib")


def setup(app: Sphinx) -> dict[str, Any]:
    book = _Book()
    register_plugin("pybtex.style.formatting", "keys", pages.KeyStyle)
    app.add_config_value("tlcore_alone", False, "env")  # one executed notebook, and no book
    app.connect("builder-inited", book.execute)
    app.connect("env-get-outdated", book.outdated)
    app.connect("source-read", book.substitute)
    app.connect("autodoc-process-docstring", book.link_chapters, priority=400)
    app.connect("build-finished", book.publish)
    return {"parallel_read_safe": False}


class _Book:
    def execute(self, app: Sphinx) -> None:
        self.root, self.alone = Path(app.srcdir), app.config.tlcore_alone
        executed = book_chapters(self.root)
        try:
            if not self.alone:
                executed = execute_stale(executed, self.root / "_build" / "executed", self.root)
        except ChapterFailed as failure:
            raise SphinxError(str(failure)) from None
        self.notebooks = {path.stem: nbformat.read(path, 4) for path in executed}
        self.claims = ledger.collect(executed)
        self.macros = pages.macros(self.root, self.notebooks, self.claims, app.config)

        # Sphinx cannot tell that results changed. The stamp is that of the last clean build.
        inputs = [*executed, *Path(__file__).parent.glob("*.py")]
        inputs += [path for pattern in PAGE_SOURCES for path in self.root.glob(pattern)]
        address = os.environ.get(ledger.ADDRESS_VARIABLE, "").encode()
        self.key = sha256(address + b"".join(map(Path.read_bytes, sorted(inputs)))).hexdigest()
        self.stamp = Path(app.outdir, ".built")
        self.current = self.stamp.exists() and self.stamp.read_text() == self.key
        self.stamp.unlink(missing_ok=True)
        if not self.current:
            shutil.rmtree(self.root / downloads.FOLDER, ignore_errors=True)
            for name, notebook in self.notebooks.items():
                downloads.write_chapter(notebook, self.root, name, self.macros)

    def outdated(self, app: Sphinx, env: Any, *_: Any) -> list[str]:
        return [] if self.current else list(env.found_docs)

    def substitute(self, app: Sphinx, docname: str, source: list[str]) -> None:
        name = docname.removeprefix("chapters/")
        if name in self.notebooks:
            source[0] = nbformat.writes(pages.typeset(self.notebooks[name], name, self.macros))
        else:
            source[0] = pages.fill(source[0], self.macros)

    def link_chapters(self, app: Sphinx, _: str, name: str, *rest: Any) -> None:
        """End the summary of each entry in the reference with the chapters that use it."""
        used = re.compile(rf"\b(tl|tlcore)\.{re.escape(name.removeprefix('tlcore.'))}\b")
        links = [
            f":doc:`/chapters/{chapter}`"
            for chapter, notebook in self.notebooks.items()
            if chapter != "index" and any(used.search(cell.source) for cell in notebook.cells)
        ]
        if links and (lines := rest[-1]):
            place = [*lines, ""].index("")
            lines[place:place] = ["", f"*In the book:* {'; '.join(links)}."]

    def publish(self, app: Sphinx, error: Exception | None) -> None:
        if error is not None:
            return
        site = Path(app.outdir)
        if not self.current:
            shutil.rmtree(site / "downloads", ignore_errors=True)
            shutil.copytree(self.root / downloads.FOLDER, site / "downloads")
            (site / "claims.json").write_text(json.dumps(self.claims, indent=1), encoding="utf-8")
        if not self.alone:
            downloads.write_package(self.root, site)
            if not self.current:
                downloads.bind(self.root, site, app.config.html_title)
        if not app.statuscode:
            self.stamp.write_text(self.key)
