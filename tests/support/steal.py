"""A pytest plugin that says when a virtual machine's host took time from a test that then failed.

Tests hold profiles to the time that programs measure, and no profiler sees what is stolen.
"""

import os
from pathlib import Path

import pytest

NOTABLE_NS = 30e6
_at_start = pytest.StashKey[float]()


def stolen_ns():
    """From all processors, since the boot."""
    return int(Path("/proc/stat").read_text().split()[8]) * 1e9 / os.sysconf("SC_CLK_TCK")


@pytest.hookimpl(tryfirst=True)
def pytest_runtest_setup(item):
    item.stash[_at_start] = stolen_ns()


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item, call):
    report = yield
    if report.failed and call.excinfo and call.excinfo.errisinstance(AssertionError):
        stolen = stolen_ns() - item.stash[_at_start]
        if stolen >= NOTABLE_NS:
            report.sections.append(("steal", f"{stolen / 1e6:.0f} ms stolen from {item.nodeid}\n"))
    return report
