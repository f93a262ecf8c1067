import io
import json
import re
import sys
from dataclasses import replace
from pathlib import Path
from subprocess import PIPE, Popen

import numpy as np
import pandas as pd
import pytest

import tlcore as tl
from tlcore.certificates.certify import Interrupted
from tlcore.cli import answer, tables
from tlcore.cli.main import main

STORED = Path(__file__).parent / "stored"


@pytest.fixture
def frame(tmp_path, monkeypatch):
    """A table sorted by label, with some rows removed, saved as pandas does by default."""
    monkeypatch.chdir(tmp_path)
    X, y = tl.Problem(2, rate=0.15).sample(120, 0)
    frame = pd.DataFrame({"a": X[:, 0], "b": X[:, 1], "y": y}).sort_values("y", ignore_index=True)
    frame = frame.drop([5, 50, 100])
    frame.to_csv("table.csv")
    return frame


def certify(*options):
    return main(["certify", "table.csv", "--label", "y", "--max-work", "0.5", *options])


def verify(*options):
    return main(["verify", "table.csv", "--certificate", "proof", *options])


def test_certify_save_and_verify(frame, capsys):
    assert certify("--json", "--save", "proof") == 0
    found = json.loads(capsys.readouterr().out)
    scores = frame[["a", "b"]] @ pd.Series(found["weights"]) + found["intercept"]
    assert np.mean(np.sign(scores) != frame.y) == found["error"] >= found["lower_bound"] > 0.05

    assert verify() == verify("--label", "y") == 0
    frame.assign(y=np.sign(scores)).to_csv("table.csv")
    assert verify() == 1
    assert certify("--save", "table.csv") == certify("--label", "z") == 2
    assert "No column is called 'z'" in capsys.readouterr().err


def test_the_index_changes_nothing_but_the_first_line(frame, capsys):
    certify()
    first, _, rest = capsys.readouterr().out.split("\n", 2)
    frame.to_csv("table.csv", index=False)
    certify()
    assert "'column 1'" in first and "left out" in first
    assert capsys.readouterr().out == rest


def test_a_certificate_remembers_how_its_table_was_read(frame):
    frame = frame.assign(mine=1, code=frame.index % 2, junk="x", b=frame.b.where(frame.b < 1))
    text = "A títle\n" + frame.to_csv(sep=":", decimal=",")
    Path("table.csv").write_text(text, encoding="cp1252")
    options = "--separator : --decimal , --skip-rows 1 --encoding cp1252 --predictions mine"
    assert certify(*f"{options} --ignore junk --categorical code --save proof".split()) == 0
    assert verify() == 0


def test_a_certificate_of_the_first_release_verifies_with_its_index_and_identifier():
    saved = STORED / "indexed-0.1.0.npz"
    assert tl.Certificate.load(saved).columns == ["'column 1'", "'id'", "'dose'"]
    command = ["verify", str(STORED / "indexed.csv"), "--certificate", str(saved)]
    assert main([*command, "--label", "outcome", "--predictions", "mine", "--ignore", "site"]) == 0
    assert main(command) == 2


def test_ctrl_c_prints_and_saves_the_bound_so_far(frame, monkeypatch, capsys):
    def interrupted(*arguments, **options):
        raise Interrupted(replace(tl.certify(*arguments, **options), stopped="interrupted"))

    monkeypatch.setattr(answer, "certify", interrupted)
    assert certify("--save", "proof") == 130
    shown = capsys.readouterr()
    assert "errs on at least" in shown.out and shown.err == "tlcore: interrupted.\n"
    assert verify() == 0


def test_a_label_outside_the_consoles_encoding_is_printed_and_saved(frame, monkeypatch):
    frame.assign(y=np.where(frame.y > 0, "是", "否")).to_csv("table.csv")
    console = io.TextIOWrapper(io.BytesIO(), "cp1252", write_through=True)
    monkeypatch.setattr(sys, "stdout", console)
    assert certify("--save", "proof") == verify() == 0
    assert rb"\u662f" in console.buffer.getvalue()


@pytest.mark.parametrize("fault", [MemoryError, OverflowError, TypeError])
def test_only_a_failed_proof_has_status_1(frame, monkeypatch, fault):
    def fail(*arguments):
        raise fault

    certify("--save", "proof")
    monkeypatch.setattr(tables, "read_cells", fail)
    assert verify() == 2


def test_a_certificate_of_impossible_size_is_bad_input(frame, capsys):
    certify("--save", "proof")
    replace(tl.Certificate.load("proof"), n_rows=10**10).save("proof")
    assert verify() == 2
    assert "limit" in capsys.readouterr().err


def test_copy_book_overwrites_nothing(tmp_path):
    assert main(["copy-book", str(tmp_path)]) == 0
    assert (tmp_path / "chapters" / "strip_testing.ipynb").exists()
    assert main(["copy-book", str(tmp_path)]) == 2


def test_a_reader_that_closes_the_pipe_sees_no_complaint(frame):
    code = "from tlcore.cli.main import main; main()"
    options = ["certify", "table.csv", "--label", "y", "--max-work", "0.1"]
    with Popen([sys.executable, "-c", code, *options], stdout=PIPE, stderr=PIPE) as run:
        run.stdout.close()
        assert run.stderr.read() == b""


def test_the_printed_rule_makes_the_errors_that_are_reported(frame, capsys):
    assert certify() == 0
    shown = capsys.readouterr().out
    threshold = float(re.search(r"columns is above (\S+),", shown)[1])
    a, b = (float(re.search(rf"'{name}': (\S+)", shown)[1]) for name in "ab")
    errors = ((a * frame.a + b * frame.b > threshold) != (frame.y > 0)).sum()
    assert re.search(rf"errors of the classifier found +{errors} ", shown)
