"""Control groups of a test's own, of version 2."""

import os
import subprocess
import tempfile
import time
from contextlib import contextmanager
from functools import cache
from pathlib import Path


@cache
def hierarchy():
    mounts = (line.split() for line in Path("/proc/self/mounts").read_text().splitlines())
    return next((Path(words[1]) for words in mounts if words[2] == "cgroup2"), None)


def refusal():
    """Returns why there can be no such group here, or None."""
    if not hierarchy() or not os.access(hierarchy(), os.W_OK):
        return "needs the right to make a cgroup of version 2"
    rows = (line.split() for line in Path("/proc/cgroups").read_text().splitlines())
    if any(row[0] == "perf_event" and row[1] != "0" for row in rows):
        return "the perf_event controller is in a hierarchy of version 1"
    return None


class Cgroup:
    def __init__(self, folder):
        self.folder = folder
        self.name = f"/{folder.relative_to(hierarchy())}"
        self.started = []

    def below(self, path):
        (self.folder / path).mkdir(parents=True, exist_ok=True)
        child = Cgroup(self.folder / path)
        child.started = self.started
        return child

    def command(self, *words):
        """Returns a command that enters the group, and then becomes this one."""
        enter = 'echo $$ > "$0/cgroup.procs" && exec "$@"'
        return ["sh", "-c", enter, str(self.folder), *map(str, words)]

    def start(self, *words, **options):
        """The process is killed, if need be, when the topmost group is removed."""
        process = subprocess.Popen(
            self.command(*words), **{"stdout": subprocess.DEVNULL, **options}
        )
        self.started.append(process)
        return process

    def run(self, *words, **options):
        assert self.start(*words, **options).wait() == 0

    def adopt(self, pid):
        (self.folder / "cgroup.procs").write_text(str(pid))

    def cpu_ns(self):
        """The CPU time of this group and those below it, as the kernel has it."""
        return int((self.folder / "cpu.stat").read_text().split()[1]) * 1000

    def remove(self):
        (self.folder / "cgroup.kill").write_text("1")
        while "populated 1" in (self.folder / "cgroup.events").read_text():
            time.sleep(0.005)
        for folder, _, _ in os.walk(self.folder, topdown=False):
            os.rmdir(folder)


@contextmanager
def own_cgroup():
    group = Cgroup(Path(tempfile.mkdtemp(prefix="pyrometer-test-", dir=hierarchy())))
    try:
        yield group
    finally:
        group.remove()
        for process in group.started:
            with process:
                process.kill()
