"""What the site offers as files: figures, numbers, notebooks, the package and the PDF."""

import re
import subprocess
from base64 import b64decode
from copy import deepcopy
from pathlib import Path
from typing import Any

import nbformat
import pandas as pd
import pybtex.database
import pypandoc
import typst
from hatchling.builders.sdist import SdistBuilder
from hatchling.builders.wheel import WheelBuilder
from sphinx_external_toc.parsing import parse_toc_yaml

from tlcore.study.book import ledger
from tlcore.study.output import as_csv

FOLDER = Path("_build", "downloads")
CITATION = r"\{cite[:\w]*\}`([^`]+)`"
PLAIN_MARKDOWN = {  # what Jupyter can show in place of each piece of MyST
    r"(?ms)^(`{3,})\{math\}\s*\n(.*?)^\1$": r"$$\n\2$$",
    r"(?ms)^(`{3,})(\{[\w:-]+\}.*?)^\1$": r":::\2:::",
    r"(?m)^(:[\w-]+:( .*)?|:{3,}|\([\w-]+\)=|<!--.*-->)$\n?": "",
    r"(?m)^:{3,} ?\{(?:admonition|dropdown|table)\} *(.+)": r"**\1**\n",
    r"(?m)^:{3,} ?\{(?:prf:)?([\w-]+)\} *(.*)": lambda m: (
        f"**{m[1].title()}{m[2] and f' ({m[2]})'}.**\n"
    ),
    CITATION: r"[\1]",
    r"\{[a-z:]+\}`([^`]+?) +<[^`]+>`": r"\1",
    r"\{py:\w+\}`~?([^`]+)`": r"`\1`",
    r"\{(?:prf:ref|ref|numref|doc|eq)\}`([^`]+)`": lambda m: re.sub("[-_]", " ", m[1]).capitalize(),
    r"\[([^\[\]]+)\]\([\w/.]+\.md(#[\w-]+)?\)": r"\1",
}


def plain(markdown: str) -> str:
    for pattern, replacement in PLAIN_MARKDOWN.items():
        markdown = re.sub(pattern, replacement, markdown)  # type: ignore[call-overload]
    return markdown


def myst(cell: Any) -> str:
    """The text of a cell. That of a downloaded notebook gets its markup back, unless edited."""
    original = cell.metadata.get("myst", cell.source)
    return str(original if plain(original) == cell.source else cell.source)


def cited(cells: list[Any]) -> list[str]:
    groups = (group for cell in cells for group in re.findall(CITATION, cell.source))
    return sorted({key.strip() for group in groups for key in group.split(",")}, key=str.lower)


def write_chapter(notebook: Any, root: Path, name: str, macros: Any) -> None:
    """Write a chapter's figures, tables, raw trials with their keys, and its notebook."""
    files: list[tuple[str, str | bytes | None]] = []
    for figure in ledger.records(notebook, "figure"):
        for place, frame in enumerate(figure["frames"]):
            stem = macros.frame_name(figure, place)
            files += [(f"{stem}.png", b64decode(frame["png"])), (f"{stem}.svg", frame["svg"])]
        files.append((f"figure-{figure['name']}.csv", figure["csv"]))
    for number, table in enumerate(ledger.records(notebook, "table"), 1):
        files.append((f"table-{number}.csv", table["csv"]))
    for entry, verdict in zip(ledger.entries(notebook), ledger.records(notebook, "verdict")):
        key = pd.DataFrame(entry["columns"].items(), columns=["column", "meaning"])
        files.append((f"{entry['id']}.csv", verdict["csv"]))
        files.append((f"{entry['id']}.columns.csv", verdict["csv"] and as_csv(key)))
    files.append((f"{name}.ipynb", nbformat.writes(_for_jupyter(notebook, root, name, macros))))
    (root / FOLDER / name).mkdir(parents=True)
    for file, content in files:
        if content:
            with open(root / FOLDER / name / file, "xb") as out:  # a name used twice is an error
                out.write(content.encode() if isinstance(content, str) else content)


def _for_jupyter(executed: Any, root: Path, name: str, macros: Any) -> Any:
    """The notebook with its outputs, in plain Markdown, and with no trace of this machine."""
    notebook = deepcopy(executed)
    notebook.metadata.pop("papermill", None)
    cells = [c for c in notebook.cells if c.metadata.get("tags") != ["injected-parameters"]]
    keys = cited(cells)
    for cell in cells:
        tags = cell.metadata.get("tags", [])
        if cell.cell_type == "markdown":
            cell.metadata, cell.source = {"tags": tags, "myst": myst(cell)}, plain(myst(cell))
        elif cell.cell_type == "code":
            cell.metadata = {"tags": tags}
            cell.outputs = [output for output in cell.outputs if output.get("name") != "stderr"]
            for data in (o.data for o in cell.outputs if "text/markdown" in o.get("data", {})):
                data["text/markdown"] = data["text/plain"] = plain(data["text/markdown"])
    library = pybtex.database.parse_file(root / "chapters" / "references.bib").entries
    ending = macros.notebook_ending(name, [library[key] for key in keys if key in library])
    last = nbformat.v4.new_markdown_cell(ending, metadata={"tags": ["remove-cell", "ending"]})
    notebook.cells = [c for c in cells if "ending" not in c.metadata.get("tags", [])] + [last]
    return notebook


def is_checkout(root: Path) -> bool:
    return (root / "pyproject.toml").exists() and (root / "tlcore").is_dir()


def write_package(root: Path, site: Path) -> None:
    """Build the wheel and the source archive. A copy of the book alone has neither."""
    for builder in (WheelBuilder, SdistBuilder) if is_checkout(root) else ():
        list(builder(str(root)).build(directory=str(site / "downloads"), versions=["standard"]))


def bind(root: Path, site: Path, title: str) -> None:
    """Make the search index and the PDF from the built pages, with _templates/bind.lua."""
    script, source = root / "_templates" / "bind.lua", site.parent / "book.typ"
    command = [pypandoc.get_pandoc_path(), "lua", str(script), str(site), str(source), title]
    subprocess.run([*command, *parse_toc_yaml(root / "_toc.yml")], check=True)
    pdf = site / "downloads" / "book.pdf"
    typst.compile(str(source), str(pdf), root=str(site.parent), ignore_system_fonts=True)
