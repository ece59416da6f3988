"""Runs tests/programs/waits.c, and reads what it and the profiler say of its waits."""

import os
import subprocess
import time
from collections import defaultdict
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import pytest

from support import DEEP_HZ, profiling
from support.profiling import Stacks

OFF_CPU = "offcpu:offcpu:nanoseconds:offcpu:nanoseconds"
WAITS = "offcpu:waits:count:offcpu:nanoseconds"
WALL = "wall:wall:nanoseconds:wall:nanoseconds"
WALL_SAMPLES = "wall:samples:count:wall:nanoseconds"
RUNNABLE = "[runnable]"
MS = 1_000_000


@cache
def waits():
    output = profiling.open_folder() / "waits"
    source = profiling.PROGRAMS / "waits.c"
    subprocess.run(["gcc", *profiling.C_FLAGS, "-o", output, source], check=True)
    return output


def stolen_ns():
    """A program cannot tell the time that a virtual machine's host takes from waiting."""
    return int(Path("/proc/stat").read_text().split()[8]) * 1e9 / os.sysconf("SC_CLK_TCK")


@dataclass
class Spent:
    all: int = 0
    off_cpu: int = 0
    queued: int = 0


def spent_by_function(stdout):
    spent = defaultdict(Spent)
    for name, *numbers in map(str.split, stdout.splitlines()):
        spent[name].all += int(numbers[0])
        spent[name].off_cpu += int(numbers[1])
        spent[name].queued += int(numbers[2])
    return dict(spent)


@dataclass
class Recording:
    off_cpu: Stacks
    wall: Stacks
    stdout: str
    stolen_ns: float

    @property
    def truth(self):
        return spent_by_function(self.stdout)

    def near(self, ns, part=0.03):
        """Short waits are sampled, so their sum may be off by some periods."""
        return pytest.approx(ns, abs=part * ns + 15e9 / DEEP_HZ + self.stolen_ns)


def record(*command, hz=1000, flags=(), **options):
    """Records both kinds of profile, with the program in a folder of its own."""
    if reason := profiling.refusal("bpf"):
        pytest.skip(reason)
    folder, before = profiling.open_folder(), stolen_ns()
    words = ["--profile", "offcpu,wall", "--sample-rate", hz, "-o", "p.folded", *flags, *command]
    run = profiling.start("bpf", "record", *words, cwd=folder, **options)
    stdout, stderr = run.communicate(timeout=240)
    assert run.returncode == 0, stderr
    texts = ((folder / f"p.{kind}.folded").read_text() for kind in ("offcpu", "wall"))
    return Recording(*map(Stacks.of_folded, texts), stdout, stolen_ns() - before)


def until(condition, seconds=120):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.02)
    return result


def is_asleep(pid):
    states = (path.read_text() for path in Path(f"/proc/{pid}/task").glob("*/stat"))
    return all(text.rpartition(")")[2].split()[0] == "S" for text in states)


@contextmanager
def blocked(*command, **options):
    """Gives a program that has printed a line and gone to sleep. It ends with its input."""
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([str(word) for word in command], **pipes, **options) as target:
        assert target.stdout.readline()
        until(lambda: is_asleep(target.pid))
        yield target


def stacks_on(server, kind=OFF_CPU):
    found = server.stacks("{}", kind)
    return Stacks({tuple(path.split(";")): ns for path, ns in found.items()})
