import gzip

import numpy as np
import pandas as pd
import pytest

from tlcore.cli import cells
from tlcore.cli.tables import read_table

CLEAN = "dose,mass,outcome\n0.5,1,yes\n1.5,-2,no\n2.25,3,yes\n"
SHORT_HEADER = '"dose","mass","outcome"\n"1",0.5,1,"yes"\n"2",1.5,-2,"no"\n"4",2.25,3,"yes"\n'


@pytest.fixture
def read(tmp_path):
    def read(content, name="table.csv", **options):
        if isinstance(content, dict):
            frame = pd.DataFrame(content)
            content = frame.assign(outcome=np.arange(len(frame)) % 2).to_csv(index=False)
        (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return read_table(tmp_path / name, "outcome", **options)

    return read


@pytest.mark.parametrize(
    ("text", "options"),
    [
        (CLEAN.replace(",", ";"), {}),
        (CLEAN.replace(",", "\t"), {}),
        (CLEAN.replace(",", " , "), {}),
        ("\ufeff" + CLEAN.replace("\n", "\r\n"), {}),
        (CLEAN.replace("\n", "\r"), {}),
        (CLEAN.replace("\n", "\n\n,,\n"), {}),
        ("\n\n" + CLEAN, {}),
        (CLEAN.replace("\n", ",\n"), {}),
        (CLEAN.replace("\n", ",\n").replace(",\n", "\n", 1), {}),
        (CLEAN.replace("yes", " Yes", 1).replace("outcome", "Outcome"), {}),
        (CLEAN.replace(",", ";").replace(".", ","), {"decimal": ","}),
        (CLEAN.replace(",", ";").replace("dose", "dose, mg"), {}),
        (CLEAN.replace(",", "\t").replace("dose", "dose, mg"), {}),
        (CLEAN.replace(",", ";").replace("dose", '"dose\nmg"'), {}),
        ("sep=;\n" + CLEAN.replace(",", ";"), {}),
        (CLEAN.replace(",", " "), {"separator": " "}),
        (CLEAN.replace(",", "\t"), {"separator": "tab"}),
        ("My trial\n" + CLEAN, {"skip_rows": 1}),
        (SHORT_HEADER, {}),
        ('"",' + SHORT_HEADER, {}),
        ("Unnamed: 0," + SHORT_HEADER, {}),
        (gzip.compress(CLEAN.encode()), {"name": "table.csv.gz"}),
        (CLEAN.encode("utf-16"), {"encoding": "utf-16"}),
    ],
)
def test_files_as_people_save_them_read_like_the_clean_one(read, text, options):
    table = read(text, **options)
    assert table.X.to_numpy().tolist() == [[0.5, 1], [1.5, -2], [2.25, 3]]
    assert table.y.tolist() == ["yes", "no", "yes"]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (CLEAN.replace(",", ";").replace(".", ","), "'dose' holds '0,5'.*set decimal"),
        ("My trial\n" + CLEAN, "skip-rows"),
        ("My trial,,\n" + CLEAN, "skip-rows"),
        (CLEAN.replace("-2", "heavy"), "'mass' holds 'heavy' in line 3"),
        (CLEAN.replace("-2", "2020_01"), "'mass' holds '2020_01'"),
        (CLEAN.replace("-2", "inf"), "'mass' holds 'inf'"),
        (CLEAN.replace("-2", "x").replace("2.25", "y"), "(?s)'dose'.*line 4.*'mass'.*line 3"),
        (CLEAN.replace("no\n", "no,7\n"), "line 3 has 4"),
        (CLEAN.replace("-2,", ""), "line 3 has 2"),
        (CLEAN.replace("mass,", ""), "line 2 has 3"),
        (CLEAN.replace("no", "maybe").replace("3,yes", "3,no"), "2 classes, not 3"),
        (CLEAN.replace("mass", "dose"), "'dose' twice"),
        (CLEAN.replace("mass", "maß").encode("cp1252"), "encoding"),
        (CLEAN.encode("utf-16-le"), "encoding"),
        (CLEAN.splitlines()[0], "no rows"),
        ("", "empty"),
    ],
)
def test_a_bad_file_names_its_cause(read, text, message):
    with pytest.raises(ValueError, match=message):
        read(text)


@pytest.mark.parametrize("closing", ['d"', '"d', '"d"', "d"])
def test_a_stray_quote_loses_no_row(read, closing):
    text = f'x,note,outcome\n1,a,yes\n2,"b,yes\n3,c,no\n4,c,no\n5,{closing},no\n6,e,yes\n'
    with pytest.raises(ValueError, match=r"Line 3 .* quote"):
        read(text, ignore=["note"])


def test_honest_quotes_are_read(read):
    table = read(
        'x,note,outcome\n1,5" pipe,yes\n2,"two\nlines",no\n3,7" pipe,no\n', ignore=["note"]
    )
    assert table.X.x.tolist() == [1, 2, 3]
    assert "lines 3 to 4" in table.notes[0]


@pytest.mark.parametrize(
    "column",
    [
        [f"1700000000.{k:09d}" for k in range(100)],
        [f"{2**53 + k}.0" for k in range(100)],
        [str(2**60 + 1), "1", "2"],
        ["0.1", "0.10000000000000000001", "5"],
        ["0", "1e-400", "5"],
        [f"{1700000000 + k}.000000001" for k in range(100)],  # beside whole seconds, a tie
        [f"{1700000000 + 9001 * k}.000000050" for k in range(100)],  # likewise, over ten days
        ["0", "1700000000.000000300", "1700000000.000000700"],
    ],
)
def test_digits_that_matter_are_never_rounded_away(read, column):
    with pytest.raises(ValueError, match=r"'t' holds .* more digits"):
        read({"t": column})


@pytest.mark.parametrize("spelling", ["{!r}", "{:.18e}", "{:.17g}", "{:.25f}"])
@pytest.mark.parametrize("offset", [0, 1.7e9, 2.0**60])
def test_floats_come_back_exactly(read, spelling, offset):
    values = (offset + np.random.default_rng(0).normal(0, 1000, 200)).tolist()
    assert read({"t": [spelling.format(value) for value in values]}).X.t.tolist() == values


def test_padding_and_long_fractions_are_read(read):
    table = read({"a": ["20000.10000000000000", "5"], "b": ["0." + "3" * 20, "5"]})
    assert table.X.iloc[0].tolist() == [20000.1, 1 / 3]


def test_categories_and_gaps_are_encoded_and_reported(read):
    table = read({"age": ["30", "NA", "50", "?", "40"], "site": ["b", "a", "c", "a", ""]})
    assert table.X.to_dict("list") == {
        "age": [30, 40, 50, 40, 40],
        "age is missing": [0, 1, 0, 1, 0],
        "site=a": [0, 1, 0, 1, 0],
        "site=b": [1, 0, 0, 0, 0],
        "site=c": [0, 0, 1, 0, 0],
    }
    assert ["lacks 2" in table.notes[0], "4 categories" in table.notes[1]] == [True, True]


@pytest.mark.parametrize("spelling", ["${}", "{}%", "{} kg", "1,{:03d}", "{}_01"])
@pytest.mark.parametrize("distinct", [3, 60])
def test_dressed_numbers_are_not_taken_for_categories_or_names(read, spelling, distinct):
    column = [spelling.format(k % distinct) for k in range(60)]
    with pytest.raises(ValueError, match="'v' holds"):
        read({"x": np.linspace(0, 1, 60), "v": column})


def test_codes_become_categories_on_request(read):
    table = read({"children": ["0", "1", "3+", "1"]}, categorical=["children"])
    assert list(table.X) == ["children=1", "children=3+"]


def test_letter_case_joins_categories_unless_told_otherwise(read):
    genes = {"gene": ["Aa", "aa", "b", "b"]}
    assert list(read(genes).X) == ["gene=b"]
    assert "letter case" in read(genes).notes[0]
    assert list(read(genes, categorical=["gene"]).X) == ["gene=aa", "gene=b"]


def test_identifiers_are_left_out_and_measurements_are_not(read):
    rng = np.random.default_rng(0)
    scattered = rng.choice(10_000, 30, replace=False)
    identifiers = {
        "row": np.arange(101, 131),
        "shuffled": rng.permutation(30),
        "PassengerId": scattered,
        "name": [f"person {k % 28}" for k in range(30)],
    }
    measurements = {"income": scattered, "sorted": np.sort(scattered), "acid": rng.random(30)}
    table = read(identifiers | measurements)
    assert list(table.X) == list(measurements)
    assert [note.split("'")[1] for note in table.notes] == list(identifiers)
    assert list(read(identifiers | measurements, keep=["row"]).X) == ["row", *measurements]


def test_unlabelled_rows_are_left_out_and_counted(read):
    table = read(CLEAN + "7,7,NA\n8,8,\n")
    assert len(table.X) == 3
    assert "2 rows with no label, from line 5" in table.notes[0]


def test_limits_are_stated(read, monkeypatch):
    with pytest.raises(ValueError, match=r"(?s)398 feature columns.*255.*'a' has 200"):
        read({name: [f"kind{k % 200}" for k in range(600)] for name in "ab"})
    monkeypatch.setattr(cells, "MAX_CHARACTERS", 1000)
    with pytest.raises(ValueError, match="limit of 1,000"):
        read(gzip.compress(CLEAN.encode() * 100), name="table.csv.gz")
