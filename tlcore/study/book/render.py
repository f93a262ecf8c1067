"""Turn one executed notebook into a page, typeset as a chapter of the book is."""

import shutil
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory
from urllib.parse import quote

import nbformat

import tlcore
from tlcore.study.book import ledger


def render(notebook: str | Path, output: str | Path | None = None) -> Path:
    """Write ``output``, by default beside the notebook, and its files in ``NAME_files``."""
    source = Path(notebook)
    page = Path(output or source.with_suffix(".html"))
    if page.suffix != ".html":
        raise ValueError(f"The page's name must end in .html; got {page}.")
    try:
        executed = nbformat.read(source, 4)
    except (AttributeError, ValueError, nbformat.ValidationError):
        raise ValueError(f"{source} is not a notebook.") from None
    outputs = [output for cell in executed.cells for output in cell.get("outputs", [])]
    if not outputs or any(output.output_type == "error" for output in outputs):
        raise ValueError(f"{source} has no outputs, or ends in an error. Run it with papermill.")
    name = next((entry["chapter"] for entry in ledger.entries(executed)), "page")
    installed = Path(tlcore.__file__).parents[1]  # the checkout, or where the wheel was unpacked
    book = installed if (installed / "_toc.yml").exists() else installed / "tlcore_book"
    files = page.with_name(f"{page.stem}_files")
    with TemporaryDirectory() as folder:
        root = Path(folder)
        (root / "chapters").mkdir()
        for part in ("_static", "_templates"):
            shutil.copytree(book / part, root / part)
        shutil.copy(book / "chapters" / "references.bib", root / "chapters")
        shutil.copy(source, root / "chapters" / f"{name}.ipynb")
        config = (book / "_config.yml").read_bytes()
        (root / "_config.yml").write_bytes(config.replace(b"alone: false", b"alone: true"))
        (root / "_toc.yml").write_text(f"format: jb-book\nroot: chapters/{name}\n", "utf-8")
        command = [sys.executable, "-c", "from jupyter_book.cli.main import main; main()"]
        run = subprocess.run([*command, "build", ".", "-q"], cwd=root, capture_output=True)
        if run.returncode:
            log = run.stderr.decode(errors="replace").partition("The above exception")[0]
            raise ValueError(f"Typesetting failed:\n{log[-2000:]}")
        shutil.copytree(root / "_build" / "html", files, dirs_exist_ok=True)
    html = (files / "chapters" / f"{name}.html").read_text("utf-8")
    base = f'<head><base href="{quote(files.name)}/chapters/{quote(name)}.html">'
    page.write_text(html.replace("<head>", base, 1), "utf-8")
    return page
