from pathlib import Path

import nbformat
import pandas as pd
from click.testing import CliRunner
from papermill.cli import papermill as command

import tlcore as tl

CHAPTER = Path(__file__).parents[1] / "chapters" / "your_data.ipynb"


def test_a_gaussian_table_with_a_label_that_looks_like_a_number(tmp_path):
    X, y = tl.Problem(2).sample(1000, 0)
    table, report = tmp_path / "table.csv", tmp_path / "report.ipynb"
    pd.DataFrame({"a": X[:, 0], "b": X[:, 1], "007": y}).to_csv(table, index=False)
    options = ["-r", "path", table, "-r", "label", "007", "-p", "max_work", "0.5"]
    run = CliRunner().invoke(command, list(map(str, [CHAPTER, report, *options])))
    assert run.exit_code == 0, run.exception
    cells = nbformat.read(report, 4).cells
    shown = str([cell.get("outputs") for cell in cells])
    assert "4 accepted" in shown and "No test found a departure" in shown
