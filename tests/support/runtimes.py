"""The real interpreters and virtual machines that tests profile.

`./dev test` uses the system's. `./dev runtimes` installs every other version that is supported,
each in a folder of .cache/runtimes, and sets PYRO_TEST_RUNTIMES to say which to use.
"""

import os
import shutil
from dataclasses import dataclass
from pathlib import Path

import pytest

from support import ROOT

FOLDER = ROOT / ".cache" / "runtimes"
COMMANDS = {"python": "python3", "ruby": "ruby", "php": "php", "dotnet": "dotnet"}
COMMANDS |= {"node": "node", "java": "java"}


@dataclass(frozen=True)
class Runtime:
    name: str  # such as "python-3.14t", or "python-system"
    path: Path


def listed():
    """Returns the names in scripts/runtimes.txt."""
    lines = (ROOT / "scripts" / "runtimes.txt").read_text().splitlines()
    return [line.split()[0] for line in lines if line.strip() and not line.startswith("#")]


def chosen(language):
    """Returns the names to test: PYRO_TEST_RUNTIMES is "all", or names with commas."""
    wanted = os.environ.get("PYRO_TEST_RUNTIMES", f"{language}-system")
    names = listed() if wanted == "all" else wanted.split(",")
    return [name for name in names if name.startswith(f"{language}-")]


def missing(name):
    """Skips the test. CI installs everything, so there it fails."""
    stop = pytest.fail if os.environ.get("CI") else pytest.skip
    stop(f"{name} is not installed; see ./dev runtimes")


def find(name):
    """Returns a runtime, or ends the test."""
    language, version = name.split("-", 1)
    command = COMMANDS[language]
    if version == "system":
        path = shutil.which(command, path=os.defpath) or shutil.which(command)
    else:
        folders = [FOLDER / name / "bin", FOLDER / name / "lib" / language]
        path = shutil.which(command, path=os.pathsep.join(map(str, folders)))
    if not path and name == "dotnet-system":
        pytest.skip("the system has no .NET, as Debian packages none; see ./dev runtimes")
    if not path:
        missing(name)
    return Runtime(name, Path(path).resolve())


def each(language):
    """Makes a fixture that gives each chosen version of a language."""

    @pytest.fixture(params=chosen(language), scope="session")
    def fixture(request):
        return find(request.param)

    return fixture
