"""Builds programs to profile, runs the profiler on them, and reads what it found."""

import os
import re
import shutil
import subprocess
import tempfile
from collections import Counter
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from support import PYROMETER, ROOT

PROGRAMS = ROOT / "tests" / "programs"
NOBODY = 65534
IS_ROOT = os.geteuid() == 0

C_FLAGS = ["-O2", "-fno-builtin", "-fomit-frame-pointer", "-fno-stack-clash-protection", "-pthread"]
NO_CFI = ["-fno-asynchronous-unwind-tables", "-fno-unwind-tables"]
BUILDS = {
    "gcc": ["gcc", *C_FLAGS, "workloads.c"],
    "clang": ["clang", *C_FLAGS, "-fuse-ld=gold", "workloads.c"],
    "static": ["gcc", *C_FLAGS, "-static", "workloads.c"],
    "asan": ["gcc", *C_FLAGS, "-fsanitize=address", "workloads.c"],
    "stripped": ["gcc", *C_FLAGS, "-s", "workloads.c"],
    "debug-frame": ["gcc", *C_FLAGS, *NO_CFI, "-g", "workloads.c"],
    "frame-pointers": ["gcc", *C_FLAGS, *NO_CFI, "-fno-omit-frame-pointer", "workloads.c"],
    "bare": ["gcc", *C_FLAGS, *NO_CFI, "workloads.c"],
    "musl": ["musl-gcc", *C_FLAGS, "workloads.c"],
    "musl-static": ["musl-gcc", *C_FLAGS, "-static", "workloads.c"],
    "go": ["go", "build", "-ldflags=-s -w", "workload.go"],
    "rust": ["rustc", "-O", "workload.rs"],
}

SLOW_QUERY = (
    "with recursive c(x) as (select 1 union all select x + 1 from c where x < {rows}) "
    "select count(distinct hex(x * x)) from c"
)


@cache
def _scratch():
    return tempfile.TemporaryDirectory(prefix="pyrometer-")


def open_folder():
    """Returns a new folder that any user may write to. It is removed at exit."""
    os.chmod(_scratch().name, 0o755)
    folder = Path(tempfile.mkdtemp(dir=_scratch().name))
    folder.chmod(0o777)
    return folder


@cache
def program(build):
    """Returns a build of the programs in tests/programs, or None if its compiler is missing."""
    *command, source = BUILDS[build]
    if not shutil.which(command[0]):
        return None
    output = open_folder() / "workloads"
    subprocess.run([*command, "-o", output, PROGRAMS / source], check=True)
    return output


@cache
def public_binary():
    """Returns a copy of pyrometer that any user may run, wherever the checkout is."""
    return Path(shutil.copy(PYROMETER, open_folder()))


def as_ordinary_user():
    """Returns options for subprocess that give up root."""
    return {"user": NOBODY, "group": NOBODY, "extra_groups": []} if IS_ROOT else {}


def start(mode, command, *args, **options):
    """Starts a pyrometer command. Perf events mode runs as an ordinary user, as people use it."""
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    user = as_ordinary_user() if mode == "perf" else {}
    words = [str(word) for word in (public_binary(), command, "--mode", mode, *args)]
    return subprocess.Popen(words, **{"cwd": "/", "errors": "replace", **pipes, **user, **options})


@cache
def refusal(mode):
    """Returns why the host does not allow a mode, or None if it does."""
    run = start(mode, "record", "-o", "/dev/null", "true")
    stderr = run.communicate()[1]
    is_host_limit = re.search("not permitted|Permission denied|not implemented|Linux 5", stderr)
    # The host allowing BPF but rejecting our program is our fault, and must fail the tests.
    if "rejected" in stderr and Path("/sys/kernel/btf/vmlinux").exists():
        release = tuple(int(part) for part in re.findall(r"\d+", os.uname().release)[:2])
        is_host_limit = release < (5, 17)
    return stderr.strip() if run.returncode and is_host_limit else None


class Stacks(Counter):
    """CPU nanoseconds by stack. A stack is a tuple of names from the root."""

    @classmethod
    def of_folded(cls, text):
        pairs = (line.rsplit(" ", 1) for line in text.splitlines())
        return cls({tuple(names.split(";")): int(value) for names, value in pairs})

    def through(self, *names):
        """Returns the time of the stacks that have these frames in this order, adjacent or not."""

        def matches(stack):
            frames = iter(stack)
            return all(name in frames for name in names)

        return sum(value for stack, value in self.items() if matches(stack))

    def sampled(self):
        return self.total() - self.through("[unsampled]")

    def share(self, *names):
        """Returns the part of the sampled time that goes through these frames."""
        return self.through(*names) / self.sampled()

    def whole_share(self):
        return 1 - self.share("[truncated]") - self.share("[lost]")


@dataclass
class Recording:
    stacks: Stacks
    stdout: str
    stderr: str

    @property
    def kernel_ns(self):
        """The CPU time that a workload printed as it ended."""
        return float(self.stdout.split()[-1]) * 1e9


def finish_recording(run, output):
    stdout, stderr = run.communicate(timeout=240)
    assert run.returncode == 0, stderr
    return Recording(Stacks.of_folded(output.read_text()), stdout, stderr)


def record(mode, *command, hz=1000, flags=(), **options):
    output = open_folder() / "profile.folded"
    run = start(mode, "record", "--sample-rate", hz, "-o", output, *flags, *command, **options)
    return finish_recording(run, output)
