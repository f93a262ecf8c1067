"""Turn an executed notebook into a page. The wording and markup are in _templates/book.md."""

import os
import re
from copy import deepcopy
from pathlib import Path
from typing import Any

from jinja2 import Environment, FileSystemLoader
from nbformat.v4 import new_code_cell, new_markdown_cell
from pybtex.style.formatting.plain import Style

import tlcore
from tlcore.study.book import downloads, ledger
from tlcore.study.chapter import SCOPES

UNSHOWN = {"remove-cell", "injected-parameters"}


def macros(root: Path, notebooks: dict[str, Any], claims: list[ledger.Entry], config: Any) -> Any:
    """The macros of _templates/book.md, which see the whole book's results."""
    loader = FileSystemLoader(root / "_templates")
    environment = Environment(loader=loader, trim_blocks=True, lstrip_blocks=True)
    stub = Path(tlcore.__file__).with_suffix(".pyi").read_text("utf-8")
    environment.globals.update(
        claims=claims,
        titles={k: v.cells[0].source.split("\n")[0].lstrip("# ") for k, v in notebooks.items()},
        scopes=SCOPES,
        config=config,
        version=tlcore.__version__,
        public=re.findall(r"from (\S+) import (\w+)", stub),  # read, since importing all is slow
        findall=re.findall,
        address=os.environ.get(ledger.ADDRESS_VARIABLE, "").rstrip("/"),
        packaged=downloads.is_checkout(root),
    )
    return environment.get_template("book.md").module


def fill(markdown: str, macros: Any) -> str:
    """Replace each comment ``<!-- macro argument ... -->`` that names a macro by its text."""

    def text(comment: re.Match[str]) -> str:
        name, *arguments = comment[1].split()
        return str(getattr(macros, name)(*arguments)) if hasattr(macros, name) else comment[0]

    # sphinx-proof would call these links "Definition 3".
    markdown = re.sub(r"(?<=\{prf:ref\}`)framework-(\d)(?=`)", r"Framework \1 <\g<0>>", markdown)
    return re.sub(r"<!-- (\w[\w .-]*) -->", text, markdown)


def typeset(executed: Any, name: str, macros: Any) -> Any:
    """The notebook that Sphinx renders. Code is gathered and folded below what it computed."""
    page, entries = deepcopy(executed), {entry["id"]: entry for entry in ledger.entries(executed)}
    cells: list[Any] = []
    code: list[str] = []
    tables = 0

    def fold(outputs: Any = (), prompt: str = "code") -> None:
        if code:
            prompts = {"code_prompt_show": f"Show {prompt}", "code_prompt_hide": f"Hide {prompt}"}
            metadata = {"tags": ["hide-input"], "mystnb": prompts}
            cells.append(new_code_cell("\n\n".join(code), outputs=list(outputs), metadata=metadata))
            code.clear()

    for cell in page.cells:
        tags = cell.metadata.get("tags", [])
        if cell.cell_type != "code":
            fold()
            cells.append(new_markdown_cell(fill(downloads.myst(cell), macros)))
            cells[-1].metadata.tags = tags
            continue
        plain = []
        for output in cell.outputs:
            if not (record := output.get("metadata", {}).get("tlcore")):
                plain += [] if output.get("name") == "stderr" else [output]
                continue
            tables += record.kind == "table"
            entry = entries.get(record.get("id") or record.get("entry", {}).get("id"))
            text = output.data.get("text/markdown")
            cells.append(new_markdown_cell(macros.output(name, record, entry, tables, text)))
        if "show-input" in tags:
            fold()
            cells.append(new_code_cell(cell.source, outputs=plain))
        elif not (UNSHOWN & set(tags) or re.fullmatch(r"(source\(.*\)\s*)+", cell.source)):
            code.append(cell.source)
            if plain or "parameters" in tags:
                fold(plain, "code" if plain else "parameters")
    fold()
    cells.insert(1, new_markdown_cell(macros.opening(list(entries.values()))))
    figures = list(ledger.records(executed, "figure"))
    cited = downloads.cited(cells)
    cells.append(new_markdown_cell(macros.closing(name, list(entries.values()), figures, cited)))
    page.cells = cells
    return page


class KeyStyle(Style):
    """A bibliography style whose labels are the entries' keys, as the survey's are."""

    def __init__(self, **options: Any) -> None:
        super().__init__(**options)
        self.sort = lambda entries: sorted(entries, key=lambda entry: entry.key.lower())

    def format_entry(self, label: str, entry: Any, bib_data: Any = None) -> Any:
        return super().format_entry(entry.key, entry, bib_data)
