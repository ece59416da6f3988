"""A pytest plugin for the guests of `./dev vm`."""

import pytest

from support import IN_GUEST


@pytest.fixture(scope="session")
def guest():
    """Lets a test profile the whole machine, or change its kernel's settings."""
    if not IN_GUEST:
        pytest.skip("takes over the whole machine, so it runs only in ./dev vm")


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    """A guest allows everything, so a skip there would hide a fault, such as a rejected program.

    The speed of its disk is the host's, though.
    """
    report = yield
    if IN_GUEST and report.skipped and "disk is too fast" not in str(report.longrepr):
        report.outcome = "failed"
        report.longrepr = f"no test may skip in a guest: {report.longrepr}"
    return report
