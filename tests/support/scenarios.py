"""Runs programs built on tests/programs/scenario.h, with the library linked or preloaded."""

import os
import subprocess
from collections import Counter
from functools import cache

import pytest

from support import PYROMETER, library
from support.profiling import open_folder

WAYS = ["linked", "preload"]

# For three scenarios of heap.c: each function's block size, and how many blocks it allocates.
HEAP_PATTERNS = {
    "small": {"small_blocks": (1000, 3_700_000)},
    "large": {"large_blocks": (700 << 10, 6000)},
    "periodic": {"short_beat": (240 << 10, 9500), "long_beat": (272 << 10, 9500)},
}


@cache
def allocator_path(name):
    """Returns the shared library of an allocator such as "jemalloc", or skips the test."""
    ask = ["gcc", f"-print-file-name=lib{name}.so"]
    path = subprocess.run(ask, capture_output=True, text=True, check=True).stdout.strip()
    return path if os.path.isabs(path) else pytest.skip(f"lib{name} is not installed")


def build(way, source, *flags):
    if way == "preload" and library.sanitizers():
        pytest.skip("a sanitizer's runtime must be the first library loaded")
    # The programs name the library's functions weakly, which would not make the linker keep it.
    keep = ["-Wl,--no-as-needed", "-lpyrometer"] if way == "linked" else ["-Wl,--no-as-needed"]
    return library.program(source, *keep, *flags, linked=way == "linked")


def profile(way, kind, *command, **variables):
    """Returns a run's profile of one kind, and what it printed."""
    output = open_folder() / "profile.pb.gz"
    if way == "linked":
        variables["PROFILE_TO"] = output
    else:
        command = (PYROMETER, "record", "--mode=preload", "--profile", kind, "-o", output, *command)
    environment = os.environ | {name: str(value) for name, value in variables.items()}
    done = library.run(*command, env=environment)
    return library.Profile(output), done.stdout


def lock_profile(way, *command, **variables):
    """Returns a run's lock profile, and the delays that its waiters measured, by name."""
    found, printed = profile(way, "lock", *command, **variables)
    measured = Counter()
    for name, delay in map(str.split, printed.splitlines()):
        measured[name] += int(delay)
    return found, measured
