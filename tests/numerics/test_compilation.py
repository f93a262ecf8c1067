import importlib
import sys

import pytest
from numba.core import caching

from tlcore.numerics.compilation import compiled

HEADER = "from tlcore.numerics.compilation import compiled\n"
CALLEE = "@compiled\ndef inner():\n    return {}\n"
FORWARD = "@compiled\ndef first():\n    return inner()\n"


@pytest.mark.parametrize(
    ("provider", "imports", "expression"),
    [
        ("LIMIT = {}\n", "from provider import LIMIT", "LIMIT"),
        (HEADER + CALLEE, "from provider import inner", "inner()"),
        (HEADER + FORWARD + CALLEE, "from provider import first", "first()"),
    ],
)
def test_an_edit_to_another_file_is_seen(tmp_path, monkeypatch, provider, imports, expression):
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    user = f"{HEADER}{imports}\n@compiled\ndef outer():\n    return {expression}\n"
    (tmp_path / "user.py").write_text(user)
    for value, hits in [(1, 0), (22, 0), (22, 1)]:
        (tmp_path / "provider.py").write_text(provider.format(value))
        importlib.invalidate_caches()
        outer = importlib.import_module("user").outer
        assert (outer(), outer.stats.cache_hits.total()) == (value, hits)
        del sys.modules["user"], sys.modules["provider"]


def test_nowhere_to_write_is_no_obstacle(monkeypatch):
    def refuse(*args, **options):
        raise PermissionError

    monkeypatch.setattr(caching.tempfile, "TemporaryFile", refuse)
    double = compiled(lambda x: 2 * x)
    assert double(4) == 8
    assert double.stats.cache_path is None
