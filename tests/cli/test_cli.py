import json

import numpy as np
import pandas as pd
import pytest

import tlcore as tl
from tlcore.cli.answer import assess
from tlcore.cli.main import main
from tlcore.cli.tables import Table, read_table

CLEAN = "dose,mass,outcome\n0.5,1,yes\n1.5,-2,no\n2.25,3,yes\n"


def write(tmp_path, text, encoding="utf-8"):
    path = tmp_path / "table.csv"
    path.write_bytes(text.encode(encoding))
    return path


@pytest.mark.parametrize(
    ("text", "options"),
    [
        (CLEAN.replace(",", ";"), {}),
        (CLEAN.replace(",", "\t"), {}),
        (CLEAN.replace(",", " , "), {}),
        ("\ufeff" + CLEAN.replace("\n", "\r\n"), {}),
        (CLEAN.replace("\n", "\n\n,,\n"), {}),
        ("\n\n" + CLEAN, {}),
        (CLEAN.replace("\n", ",\n"), {}),
        (CLEAN.replace("yes", " Yes", 1).replace("outcome", "Outcome"), {}),
        (CLEAN.replace(",", ";").replace(".", ","), {"decimal": ","}),
        ("My trial\n" + CLEAN, {"skip_rows": 1}),
    ],
)
def test_files_as_people_save_them_read_like_the_clean_one(tmp_path, text, options):
    table = read_table(write(tmp_path, text), "outcome", **options)
    assert table.X.to_dict("list") == {"dose": [0.5, 1.5, 2.25], "mass": [1, -2, 3]}
    assert table.y.tolist() == ["yes", "no", "yes"]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (CLEAN.replace(",", ";").replace(".", ","), "'dose' holds '0,5'.*set decimal"),
        ("My trial\n" + CLEAN, "skip-rows"),
        ("My trial,,\n" + CLEAN, "skip-rows"),
        (CLEAN.replace("-2", ""), "'mass' has 1 empty cell.*row 2"),
        (CLEAN.replace(",no", ""), "'outcome' has 1 empty cell"),
        (CLEAN.replace("-2", "heavy"), "'mass' holds 'heavy'.*ignore"),
        (CLEAN.replace("-2", str(2**60 + 1)), "'mass'.*more digits"),
        (CLEAN.replace("-2", "inf"), "'mass' holds 'inf'"),
        (CLEAN.replace("no\n", "no,7\n"), "line 3"),
        (CLEAN.replace("mass", "dose"), "'dose' twice"),
        (CLEAN.replace("mass", "maß"), "encoding"),
        (CLEAN.splitlines()[0], "no rows"),
        ("", "empty"),
    ],
)
def test_a_bad_file_names_its_cause(tmp_path, text, message):
    with pytest.raises(ValueError, match=message):
        read_table(write(tmp_path, text, "cp1252"), "outcome")


def test_each_of_the_three_answers():
    X, y = tl.Problem(2, rate=0.1).sample(400, 0)
    frame, labels = pd.DataFrame(X, columns=["a", "b"]), pd.Series(y)
    planted, useless = (pd.Series(np.sign(column)) for column in X.T)
    assert assess(Table(frame, labels, planted), max_work=2).verdict == "no"
    assert assess(Table(frame, labels, useless), max_work=2).verdict == "yes"
    assert assess(Table(frame, labels, planted), max_work=0).verdict == "cannot tell"


def test_certify_save_and_verify(tmp_path, capsys):
    X, y = tl.Problem(2, rate=0.1).sample(200, 0)
    frame = pd.DataFrame({"id": range(200), "a": X[:, 0], "b": X[:, 1], "y": y})
    path, proof = str(write(tmp_path, frame.to_csv(index=False))), str(tmp_path / "proof")
    assert (
        main(["certify", path, "--label", "y", "--max-work", "2", "--json", "--save", proof]) == 0
    )
    answer = json.loads(capsys.readouterr().out)
    scores = frame.drop(columns="y") @ pd.Series(answer["weights"]) + answer["intercept"]
    assert np.mean(np.sign(scores) != y) == answer["error"] >= answer["lower_bound"] > 0
    assert "'id' counts the rows" in answer["notes"][0]

    verify = ["verify", path, "--label", "y", "--certificate", proof]
    assert main(verify) == 0
    write(tmp_path, frame.assign(y=np.sign(scores)).to_csv(index=False))
    assert main(verify) == 1
    assert main(["certify", path, "--label", "y", "--save", path]) == 2
    assert main(["certify", path, "--label", "z"]) == 2
    assert "No column is called 'z'" in capsys.readouterr().err


def test_copy_book_overwrites_nothing(tmp_path):
    assert main(["copy-book", str(tmp_path)]) == 0
    assert (tmp_path / "chapters" / "strip_testing.ipynb").exists()
    assert main(["copy-book", str(tmp_path)]) == 2
