"""Fixtures for the end-to-end tests, which run the built binary."""

import os
import signal
from pathlib import Path

import pytest
from support import ROOT, cgroup, profiling, runtimes
from support.interpreters import reading_mode
from support.server import Server
from support.steal import stolen_ns

__all__ = ["reading_mode"]

python, ruby, php = (runtimes.each(name) for name in ("python", "ruby", "php"))
dotnet, node, java = (runtimes.each(name) for name in ("dotnet", "node", "java"))


@pytest.fixture(scope="session", autouse=True)
def clean_environment():
    """Keeps the developer's own settings, and any debuginfod server, out of the tests."""
    for name in list(os.environ):
        if name.startswith(("PYROMETER_", "PYROSCOPE_", "DEBUGINFOD_", "SUDO_")):
            del os.environ[name]


@pytest.fixture(scope="session", autouse=True)
def interruptible():
    """A shell starts background jobs with SIGINT ignored, which every child would inherit."""
    signal.signal(signal.SIGINT, signal.default_int_handler)


@pytest.fixture(scope="session")
def corpus():
    """Public profiles made by other tools, from the folder that PYRO_TEST_CORPUS names."""
    folder = Path(os.environ.get("PYRO_TEST_CORPUS", ROOT.parent / "shared" / "corpus"))
    if not folder.is_dir():
        pytest.skip("no folder of public profiles; set PYRO_TEST_CORPUS")
    return folder


@pytest.fixture
def server(tmp_path):
    with Server(tmp_path / "store") as running:
        yield running


def allowed(mode):
    if reason := profiling.refusal(mode):
        pytest.skip(reason)
    return mode


@pytest.fixture(params=["bpf", "perf"])
def mode(request):
    """Each mode of profiling from outside that this host and user allow."""
    return allowed(request.param)


@pytest.fixture
def bpf():
    return allowed("bpf")


@pytest.fixture
def perf():
    return allowed("perf")


@pytest.fixture
def any_mode():
    return "bpf" if not profiling.refusal("bpf") else allowed("perf")


def own_group():
    """A cgroup to run `pyrometer ebpf` on. Whatever is left in it is killed."""
    if reason := profiling.refusal("bpf") or cgroup.refusal():
        pytest.skip(reason)
    with cgroup.own_cgroup() as made:
        yield made


group = pytest.fixture(own_group, name="group")
module_group = pytest.fixture(own_group, name="module_group", scope="module")


@pytest.fixture
def build():
    """Returns a function that builds the workloads in one of profiling.BUILDS's ways."""
    return lambda name="gcc": profiling.program(name) or pytest.skip(f"no compiler for {name}")


@pytest.fixture
def near():
    """Returns a function that gives what a profile's total may be, from the kernel's CPU time.

    Perf events also count time that the host of a virtual machine takes, which the kernel does not.
    """
    before = stolen_ns()
    return lambda ns, part=0.06: pytest.approx(ns, abs=part * ns + stolen_ns() - before)
