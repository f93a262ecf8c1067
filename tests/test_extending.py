"""Follow the page as a reader would, in a folder of their own."""

import doctest
import re
import shutil
import subprocess
import sys
from pathlib import Path

import nbformat
import pytest

from tlcore.study.book import ledger
from tlcore.study.book.execution import execute_stale

ROOT = Path(__file__).parents[1]
PAGE = ROOT / "chapters" / "extending.md"
TEMPLATE = ROOT / "_static" / "my_chapter.ipynb"
BLOCKS = re.findall(r"```python\n# (\w+\.py|cell \d)\n(.*?)```", PAGE.read_text("utf-8"), re.DOTALL)


@pytest.fixture
def folder(tmp_path):
    assert len(BLOCKS) == PAGE.read_text("utf-8").count("```python")
    for name, source in BLOCKS:
        if name.endswith(".py"):
            assert len(source.splitlines()) <= 20
            (tmp_path / name).write_text(source, "utf-8")
    return tmp_path


def test_the_sessions_run_from_a_readers_own_files(folder, monkeypatch):
    monkeypatch.syspath_prepend(folder)
    result = doctest.testfile(
        str(PAGE), False, encoding="utf-8", optionflags=doctest.NORMALIZE_WHITESPACE
    )
    assert result.attempted > 0 and result.failed == 0


def test_the_template_reaches_the_ledger_and_its_control_flips_it(folder):
    shown = [source.strip() for name, source in BLOCKS if name.startswith("cell")]
    assert [cell.source for cell in nbformat.read(TEMPLATE, 4).cells[1:]] == shown
    (folder / "chapters").mkdir()
    chapter = Path(shutil.copy(TEMPLATE, folder / "chapters"))
    (entry,) = ledger.collect(execute_stale([chapter], folder / "_build", folder))
    assert (entry["verdict"], entry["scope"]) == ("supported", "ours")
    assert all(entry["columns"].values())

    (folder / "tests" / "controls").mkdir(parents=True)
    for name in ("tests/conftest.py", "tests/controls/conftest.py"):
        shutil.copy(ROOT / name, folder / name)
    shutil.move(folder / "test_my_chapter.py", folder / "tests" / "controls")
    (command,) = re.findall(r"^python (-m pytest .*)", PAGE.read_text("utf-8"), re.MULTILINE)
    run = subprocess.run([sys.executable, *command.split()], cwd=folder, capture_output=True)
    assert b"1 passed" in run.stdout, run.stdout.decode()
