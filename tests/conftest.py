def pytest_addoption(parser):
    parser.addoption("--site", help="the built book's folder, for the browser tests")
    parser.addoption("--controls", action="store_true", help="run the claims' controls")
    parser.addoption(
        "--unbroken", action="store_true", help="run the controls' experiments with nothing broken"
    )


def pytest_ignore_collect(collection_path, config):
    folder = collection_path.name
    return (folder in ("site", "controls") and not config.getoption(f"--{folder}")) or None
