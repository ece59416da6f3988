"""The packages that ./dev bindings has left in dist/, and what their tests have in common."""

import os
import platform
import shutil
import subprocess
import time
from functools import cache
from urllib.parse import urlsplit

import pytest

from support import ROOT
from support.profiling import open_folder
from support.server import Client

MACHINE = platform.machine()
WARNING = "profiles only on Linux with glibc, and does nothing here"


def built(pattern):
    (path,) = (ROOT / "dist").glob(f"pyrometer-{pattern}")
    return path


def run(*command, check=True, cwd=None, **variables):
    """Runs it outside the checkout."""
    environment = os.environ | {name: str(value) for name, value in variables.items()}
    done = subprocess.run(
        [str(word) for word in command],
        cwd=cwd or open_folder(),
        env=environment,
        capture_output=True,
        text=True,
    )
    assert not check or done.returncode == 0, done.stdout + done.stderr
    return done


@cache
def git_url():
    """Of a new repository with this checkout's files, committed or not."""
    folder = open_folder() / "pyrometer"
    listed = run("git", "ls-files", "-co", "--exclude-standard", cwd=ROOT).stdout.splitlines()
    for name in filter(lambda name: (ROOT / name).is_file(), listed):
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(ROOT / name, folder / name)
    author = ["-c", "user.name=test", "-c", "user.email=test@example.com"]
    for words in ["init", "-b", "main"], ["add", "."], [*author, "commit", "-m", "All"]:
        run("git", *words, cwd=folder)
    return folder.as_uri()


def native_parts():
    """Variables for an install from git, which in a long run compiles the library itself."""
    return {"PYROMETER_BUILD": "" if os.environ.get("PYRO_TEST_LONG") else ROOT / "build/native"}


def time_in(stacks, name):
    return sum(ns for stack, ns in stacks.items() if name in stack.split(";")) / 1e9


def assert_shop_was_profiled(server, service, frame="{}", **fields):
    """Each language's example has two routes that alternate, for 1 and 3 ms at a time."""
    found = {}
    for route, other in ("search", "checkout"), ("checkout", "search"):
        stacks = server.stacks(f'{{service_name="{service}",route="{route}"}}', **fields)
        assert time_in(stacks, frame.format(other)) == 0
        found[route] = time_in(stacks, frame.format(route))
    assert 0.1 < found["search"] < 0.4 and 0.35 < found["checkout"] < 0.8, found


def assert_pyroscope_takes(run_shop, service, frame="{}"):
    """`run_shop` is given the URL of a stock Pyroscope, which shows a new service a minute late."""
    if not (url := os.environ.get("PYRO_TEST_PYROSCOPE")):
        pytest.skip("no Pyroscope; set PYRO_TEST_PYROSCOPE to its URL")
    start = int(time.time()) * 1000
    assert run_shop(url).stderr == ""
    server, since = (
        Client(*urlsplit(url).netloc.split(":")),
        {"start": start, "end": start + 600_000},
    )
    for _ in range(240):
        if server.total(f'{{service_name="{service}"}}', **since):
            break
        time.sleep(0.5)
    assert_shop_was_profiled(server, service, frame, **since)
