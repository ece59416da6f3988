"""A pytest plugin for the guests of `./dev vm`."""

from pathlib import Path

import pytest

# Only our own boot puts this word there, so no variable can turn a real machine into a guest.
IN_GUEST = "pyrometer_test_guest" in Path("/proc/cmdline").read_text().split()


@pytest.fixture(scope="session")
def guest():
    """Lets a test profile the whole machine, or change its kernel's settings."""
    if not IN_GUEST:
        pytest.skip("takes over the whole machine, so it runs only in ./dev vm")


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    """A guest allows everything, so a skip there would hide a fault, such as a rejected program."""
    report = yield
    if IN_GUEST and report.skipped:
        report.outcome = "failed"
        report.longrepr = f"no test may skip in a guest: {report.longrepr}"
    return report
