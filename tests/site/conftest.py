from pathlib import Path

import pytest


@pytest.fixture(scope="session")
def folder(request):
    return Path(request.config.getoption("--site")).resolve()
