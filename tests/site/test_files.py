"""What the built book publishes beside its pages. These tests need no browser."""

import doctest
import html
import json
import re
import tarfile
import zipfile
from pathlib import Path
from urllib.parse import urlsplit

import nbformat
import pandas as pd
import pypdf
import pytest

import tlcore
from tlcore.study.chapter import SCOPES

ROOT = Path(__file__).parents[2]


@pytest.fixture(scope="module")
def claims(folder):
    return json.loads((folder / "claims.json").read_text(encoding="utf-8"))


@pytest.fixture(scope="module")
def book(folder):
    return pypdf.PdfReader(folder / "downloads" / "book.pdf")


def page(folder, name):
    return (folder / "chapters" / f"{name}.html").read_text(encoding="utf-8")


def test_every_claim_has_its_anchor_and_trials(folder, claims):
    assert claims
    for claim in claims:
        text = (folder / urlsplit(claim["page"]).path).read_text(encoding="utf-8")
        assert f'class="claim admonition" id="{claim["id"]}"' in text
        assert claim["verdict"] == "cited" or (folder / claim["trials"]).stat().st_size


def test_published_claims_keep_their_addresses(claims):
    published = (Path(__file__).parent / "published_claims.txt").read_text().split()
    assert set(published) <= {claim["page"] for claim in claims}


def test_every_experiment_has_a_scope_and_a_control_that_is_run(claims):
    tests = "".join(path.read_text("utf-8") for path in ROOT.glob("tests/controls/test_*.py"))

    def complete(claim):
        if claim["verdict"] == "cited":
            return claim["scope"] is claim["control"] is None
        explained = claim["scope"] == "as stated" or claim["scope_note"]
        controlled = claim["control"] and f'"{claim["id"]}"' in tests
        return claim["scope"] in SCOPES and explained and controlled

    assert [claim["id"] for claim in claims if not complete(claim)] == []


def test_every_column_of_raw_trials_has_a_meaning(folder, claims):
    missing = {}
    for claim in (claim for claim in claims if claim["trials"]):
        trials = folder / claim["trials"]
        key = pd.read_csv(trials.with_suffix(".columns.csv"), dtype=str, keep_default_na=False)
        assert list(key.column) == list(pd.read_csv(trials, nrows=0).columns)
        if bare := list(key.column[key.meaning == ""]):
            missing[claim["id"]] = bare
    assert missing == {}


def test_the_survey_page_has_every_claim_of_the_survey(folder, claims):
    text = page(folder, "survey")
    theirs = [claim for claim in claims if claim["source"].startswith("survey")]
    assert theirs and [c["id"] for c in theirs if f'.html#{c["id"]}"' not in text] == []


def test_the_front_page_quotes_the_price_of_testing(folder):
    assert 'worst_cases.html#price-of-testing"' in page(folder, "index")


def test_citations_have_distinct_labels(folder):
    text = re.sub("<[^>]+>", "", page(folder, "bibliography"))
    labels = re.findall(r"^\[(\w+)\]", text, re.MULTILINE)
    assert len(labels) == len(set(labels)) and {"GKK23", "GKSV23"} <= set(labels)


def test_the_reference_has_every_public_name(folder):
    text = page(folder, "api")
    names = set(tlcore.__all__) - {"__version__"}
    assert [name for name in names if f'id="tlcore.{name}"' not in text] == []


def test_the_reference_shows_no_raw_docstring(folder):
    text = re.sub("<[^>]+>", "", re.sub(r"(?s)<pre>.*?</pre>", "", page(folder, "api")))
    assert not re.findall(r".*(?:&gt;&gt;&gt;|Args:|``|\nType:).*", text)


def test_every_example_of_the_reference_runs_by_itself(folder):
    """The blocks of one entry share a namespace, which starts empty."""
    ran, failures = 0, {}
    for entry in page(folder, "api").split('<dt class="sig sig-object py" id="')[1:]:
        blocks = re.findall(r"<pre>(.*?)</pre>", entry, re.DOTALL)
        shown = html.unescape(re.sub("<[^>]+>", "", "\n".join(blocks)))
        if code := "".join(part.source for part in doctest.DocTestParser().get_examples(shown)):
            ran += 1
            try:
                exec(code, {})
            except Exception as error:
                failures[entry.partition('"')[0]] = repr(error)
    assert ran > 40 and failures == {}


def test_downloaded_notebooks_have_outputs_and_plain_markdown(folder):
    paths = sorted(folder.glob("downloads/*/*.ipynb"))
    assert len(paths) == len(list(ROOT.glob("chapters/*.ipynb")))
    for path in paths:
        cells = nbformat.read(path, 4).cells
        outputs = [output for cell in cells for output in cell.get("outputs", [])]
        texts = [cell.source for cell in cells if cell.cell_type == "markdown"]
        texts += [output.get("data", {}).get("text/markdown", "") for output in outputs]
        assert outputs, path.name
        assert not re.findall(r".*(?:\{[a-z:]+\}`|:::|```\{|^:\w+:).*", "\n".join(texts), re.M)
        assert f"papermill {path.name} out.ipynb" in cells[-1].source
        assert str(folder.parent) not in path.read_text("utf-8")


def test_the_pdf_holds_the_whole_book(folder, claims, book):
    chapters = [item.title for item in book.outline if not isinstance(item, list)]
    assert len(chapters) == len(list(folder.glob("chapters/*.html")))
    source = (folder.parent / "book.typ").read_text("utf-8")
    assert all(f"--{claim['id']}>" in source for claim in claims)
    assert not re.findall(r"\\\$.{0,60}\\\\[a-z]+.{0,30}", source)  # TeX that was not understood
    assert "#scale(" not in source  # a large bracket, spaced as a word
    figures = sum(p.read_text("utf-8").count("<figure") for p in folder.glob("chapters/*.html"))
    assert source.count("#picture(") == figures


def test_the_pdf_has_no_stranded_heading_and_no_nearly_empty_page(book):
    for number, sheet in enumerate(book.pages[1:-1], 2):
        lines = sheet.extract_text().splitlines()[:-1]  # the last is the page's number
        assert len(lines) > 8 and lines[-1].strip() not in ("Exercise", "Solution"), number


def test_the_pdf_links_the_package(book):
    notes = (note.get_object() for sheet in book.pages[:8] for note in sheet.get("/Annots", []))
    assert any(note.get("/A", {}).get("/URI", "").endswith(".whl") for note in notes)


def test_the_package_and_sources_are_this_builds(folder):
    name = f"tlcore-{tlcore.__version__}"
    code = {p.relative_to(ROOT).as_posix(): p.read_bytes() for p in ROOT.glob("tlcore/**/*.py")}
    with zipfile.ZipFile(folder / "downloads" / f"{name}-py3-none-any.whl") as wheel:
        assert [path for path in code if wheel.read(path) != code[path]] == []
        assert "tlcore_book/_templates/book.md" in wheel.namelist()
    with tarfile.open(folder / "downloads" / f"{name}.tar.gz") as sources:
        parts = {path.split("/")[1] for path in sources.getnames()}
    assert {"Makefile", "requirements.txt", "chapters", "tlcore", "_templates"} <= parts
    assert not {"_build", ".venv"} & parts
