import json
from dataclasses import replace
from pathlib import Path
from zipfile import ZIP_BZIP2, ZIP_DEFLATED, ZipFile

import numpy as np
import pandas as pd
import pytest
from scipy.stats import binom

from tlcore.certificates.certificate import WITNESS_KINDS, Certificate
from tlcore.certificates.certify import certify
from tlcore.numerics.confidence import rate_upper_bound

# Files written by each format version. Later releases must open them, so never regenerate them.
STORED = Path(__file__).parent / "stored"


def table():
    """The rows of the stored files, from integer arithmetic that no library release can change."""
    i = np.arange(600)
    X = pd.DataFrame({"a": i * i * 37 % 1009 - 504, "b": i**3 * 11 % 1013 - 506})
    return X, np.where((X.a + 2 * X.b > 100) != (i % 11 == 0), "yes", "no")


X, y = table()
NOISY = X[:90], np.where(np.arange(90) % 3 == 0, "yes", y[:90])  # one packing is too weak here


@pytest.fixture(scope="module", params=["exact", "packing", "sos", "spectral"])
def certificate(request):
    found = certify(X, y, method=request.param, max_work=1, predictions=y[::-1])
    assert found.method == request.param and found.verify(X, y)
    return replace(found, stopped="out of budget")  # or "optimal" alone would expose a raised bound


def test_false_claims_fail(certificate):
    for change in [
        {"least_errors": certificate.least_errors + 1},
        {"errors": certificate.errors - 1},
        {"least_errors": certificate.errors - 1, "stopped": "optimal"},
        {"n_rows": 599},
        {"coef": -certificate.coef},
        {"coef": np.full(2, np.nan)},
        {"classes": certificate.classes[::-1]},
        {"fit_intercept": False},
        {"witness": None},
    ]:
        assert not replace(certificate, **change).verify(X, y), change


def test_a_tampered_witness_fails(certificate):
    witness, claim = certificate.witness, certificate.least_errors + 1
    if certificate.method == "exact":
        witness = replace(witness, bound=claim)
    elif certificate.method == "packing":
        witness = replace(witness, conflicts=np.vstack([witness.conflicts, witness.conflicts[:1]]))
    else:
        witness = replace(witness, polynomials=witness.polynomials + np.eye(1, 5))
    assert not replace(certificate, witness=witness, least_errors=claim).verify(X, y)


def test_other_data_fails(certificate):
    assert not certificate.verify(X[:-1], y[:-1])
    assert not certificate.verify(X.to_numpy()[:, ::-1], y)
    assert not certificate.verify(X, np.roll(y, 1))
    # Even with a true count of its errors there, the witness does not carry over to clean labels.
    clean = np.where(X @ certificate.coef + certificate.intercept > 0, "yes", "no")
    assert replace(certificate, errors=0, least_errors=0, witness=None).verify(X, clean)
    assert not replace(certificate, errors=0, least_errors=1).verify(X, clean)


def test_reordered_columns_are_an_error(certificate):
    assert certificate.verify(X.to_numpy(), y)
    with pytest.raises(ValueError, match="'b', 'a'"):
        certificate.verify(X[["b", "a"]], y)


def test_it_is_frozen(certificate):
    with pytest.raises(AttributeError):
        certificate.least_errors = 600


def test_saving_keeps_everything(certificate, tmp_path):
    reading = {"label": "é", "left_out": ["id"]}
    replace(certificate, reading=reading).save(tmp_path / "proof")
    loaded = Certificate.load(tmp_path / "proof")
    assert (certificate.reading, loaded.reading) == ({}, reading)
    assert loaded.verify(X, y) and str(loaded) == str(certificate)
    assert loaded.columns == certificate.columns
    assert np.array_equal(loaded.coef, certificate.coef)


@pytest.mark.parametrize("labels", [y == "yes", (y == "yes") + 1.0, y.astype(object)])
def test_saving_without_a_witness(labels, tmp_path):
    certify(X, labels, target=0).save(tmp_path / "proof")
    assert Certificate.load(tmp_path / "proof").verify(X, labels)


@pytest.mark.parametrize(
    ("kind", "version"),
    [("exact", 1), ("packing", 1), ("strips", 1), *((kind, 2) for kind in WITNESS_KINDS)],
)
def test_stored_files_still_verify(kind, version):
    stored = Certificate.load(STORED / f"{kind}-v{version}.npz")
    assert stored.reading == ({} if version == 1 else {"label": "y"})
    assert isinstance(stored.witness, WITNESS_KINDS[kind])
    assert stored.least_errors > 0 and stored.verify(*(NOISY if kind == "cones" else (X, y)))


def edited(path, **changes):
    with np.load(STORED / "packing-v1.npz") as file:
        arrays = dict(file)
    np.savez(path, **arrays | {"header": json.dumps(json.loads(arrays["header"].item()) | changes)})
    return path


def test_a_file_with_a_raised_bound_fails(tmp_path):
    claim = Certificate.load(STORED / "packing-v1.npz").least_errors + 1
    assert not Certificate.load(
        edited(tmp_path / "raised.npz", least_errors=claim, stopped="out of budget")
    ).verify(X, y)


def test_a_newer_file_says_to_upgrade(tmp_path):
    with pytest.raises(ValueError, match=r"version 3.*Upgrade"):
        Certificate.load(edited(tmp_path / "new.npz", version=3))


@pytest.mark.parametrize(
    "change",
    [
        {"witness": "exact"},
        {"errors": "few"},
        {"n_rows": 0},
        {"n_rows": 10**10},
        {"errors": 10**400},
        {"reading": []},
        {"given_errors": -5},
        {"columns": [1, 2]},
        {"least_errors": 1, "stopped": "optimal "},
        {"method": "packing; optimal"},
        {"method": "sos"},
    ],
)
def test_an_impossible_header_is_damage(tmp_path, change):
    with pytest.raises(ValueError, match="damaged"):
        Certificate.load(edited(tmp_path / "odd.npz", **change))


@pytest.mark.parametrize("shape", [(10**10, 4), (10**10, 0)])
def test_an_array_that_claims_a_huge_size_is_refused(tmp_path, shape):
    path = edited(tmp_path / "huge.npz")
    with ZipFile(path, "a") as archive, archive.open("witness.more.npy", "w") as member:
        header = {"descr": "<i8", "fortran_order": False, "shape": shape}
        np.lib.format.write_array_header_1_0(member, header)
    with pytest.raises(ValueError, match="bytes, the limit"):
        Certificate.load(path)


@pytest.mark.parametrize(
    "header", [b"{'a':(", b"-" * 9000 + b"1", b"{'descr':(),'fortran_order':False,'shape':()}"]
)
def test_an_unreadable_array_header_is_damage(tmp_path, header):
    with ZipFile(path := edited(tmp_path / "odd.npz"), "a") as archive:
        archive.writestr("more.npy", b"\x93NUMPY\1\0" + len(header).to_bytes(2, "little") + header)
    with pytest.raises(ValueError, match="damaged"):
        Certificate.load(path)


@pytest.mark.parametrize(("compression", "version"), [(ZIP_BZIP2, (1, 0)), (ZIP_DEFLATED, (2, 0))])
def test_encodings_that_escape_the_size_limit_are_refused(tmp_path, compression, version):
    path = edited(tmp_path / "odd.npz")
    with ZipFile(path, "a", compression) as archive, archive.open("more.npy", "w") as member:
        np.lib.format.write_array(member, np.zeros(1), version)
    with pytest.raises(ValueError, match="unknown"):
        Certificate.load(path)


def test_damaged_bytes_give_a_clear_error_or_the_same_certificate(tmp_path):
    whole, path = (STORED / "packing-v1.npz").read_bytes(), tmp_path / "damaged"
    for content in [b"", b"a,b\n1,2\n", whole[:-30]]:
        path.write_bytes(content)
        with pytest.raises(ValueError, match="damaged"):
            Certificate.load(path)
    for at in range(0, len(whole), 7):
        path.write_bytes(whole[:at] + bytes([whole[at] ^ 0xFF]) + whole[at + 1 :])
        try:
            assert Certificate.load(path).verify(X, y)
        except ValueError as error:
            assert "damaged" in str(error)


def test_population_bounds():
    stored = Certificate.load(STORED / "exact-v1.npz")
    low = stored.population_lower_bound(0.95)
    assert binom.sf(stored.least_errors - 1, 600, low) == pytest.approx(0.05)
    assert stored.error < stored.population_upper_bound(0.95) < stored.population_upper_bound(0.99)
    with pytest.raises(ValueError, match="confidence"):
        stored.population_lower_bound(95)


def test_population_bounds_cover_the_truth():
    """With labels that are coin flips, every halfspace has population error one half."""
    rng, draws, low, high, naive = np.random.default_rng(0), 60, 0, 0, 0
    for _ in range(draws):
        rows, labels = rng.standard_normal((60, 20)), rng.random(60) < 0.5
        found = certify(rows, labels, target=0)
        high += found.population_upper_bound(0.9) < 0.5
        naive += rate_upper_bound(found.errors, 60, 0.1) < 0.5
    assert high <= binom.isf(1e-3, draws, 0.1) < naive
    # With one constant column, the least error is the rarer label's share, and the bound is tight.
    draws = 300
    for _ in range(draws):
        found = certify(np.ones((200, 1)), rng.random(200) < 0.3, fit_intercept=False, n_jobs=1)
        low += found.population_lower_bound(0.9) > 0.3
    assert 0 < low <= binom.isf(1e-3, draws, 0.1)
