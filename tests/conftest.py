"""Fixtures for the end-to-end tests, which run the built binary."""

import os
from pathlib import Path

import pytest
from support import ROOT


@pytest.fixture(scope="session", autouse=True)
def clean_environment():
    """Keeps the developer's own settings, and any debuginfod server, out of the tests."""
    for name in list(os.environ):
        if name.startswith(("PYROMETER_", "PYROSCOPE_", "DEBUGINFOD_", "SUDO_")):
            del os.environ[name]


@pytest.fixture(scope="session")
def corpus():
    """Public profiles made by other tools, from the folder that PYRO_TEST_CORPUS names."""
    folder = Path(os.environ.get("PYRO_TEST_CORPUS", ROOT.parent / "shared" / "corpus"))
    if not folder.is_dir():
        pytest.skip("no folder of public profiles; set PYRO_TEST_CORPUS")
    return folder
