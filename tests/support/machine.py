"""Runs `pyrometer ebpf`, always on a stated target, and reads what it uploaded."""

import json
import re
import shutil
import signal
import subprocess
import tempfile
import time
from contextlib import suppress
from pathlib import Path

from support import IN_GUEST, PYROMETER
from support.cgroup import Cgroup
from support.profiling import Stacks, open_folder, program
from support.server import CPU, END_OF_TIME_MS

WHOLE_MACHINE = -1
BURN = ("_start", "main", "burn", "spin")


def named(name):
    """Returns a copy of the workloads under another name."""
    return shutil.copy(program("gcc"), open_folder() / name)


def _confinement(target):
    if isinstance(target, Cgroup):
        assert target.name.startswith("/pyrometer-test-")
        return ["--cgroup", target.name]
    if target == WHOLE_MACHINE:
        assert IN_GUEST, "only a guest of ./dev vm may be profiled whole"
    return ["--pid", int(target)]


class Ebpf:
    """A context manager that samples a Cgroup or a pid from its start, and has uploaded by its end.

    `config` becomes the --config file.
    """

    def __init__(self, url, target, *flags, hz=1000, config=None, binary=PYROMETER, **options):
        self._folder = tempfile.TemporaryDirectory()
        self._log = Path(self._folder.name) / "stderr"
        self._last_log = None
        self._options = options
        # A later flag wins, so the target comes last.
        words = ["--server-address", url, "--sample-rate", hz, *flags, *_confinement(target)]
        if config:
            path = Path(self._folder.name) / "ebpf.yml"
            path.write_text(config if isinstance(config, str) else json.dumps(config))
            words += ["--config", path]
        self.command = [str(word) for word in (binary, "ebpf", *words)]

    @property
    def log(self):
        return self._last_log or self._log.read_text()

    def _start(self):
        with self._log.open("w") as log:
            self.process = subprocess.Popen(self.command, stderr=log, **self._options)

    def refusal(self):
        """Returns the message of a command that must fail at once."""
        with self._folder:
            self._start()
            try:
                assert self.process.wait(60) > 0, self.log
            finally:
                self.process.kill()
            return self.log

    def __enter__(self):
        self._start()
        self.await_log("profiling .* to ")
        return self

    def await_log(self, pattern, times=1):
        deadline = time.monotonic() + 120
        while len(re.findall(pattern, self.log)) < times:
            if self.process.poll() is not None or time.monotonic() > deadline:
                self.process.kill()
                raise AssertionError(f"no {pattern!r} in {self.log}")
            time.sleep(0.005)

    def __exit__(self, *_):
        with self._folder:
            self.process.send_signal(signal.SIGTERM)
            try:
                assert self.process.wait(120) == 0, self.log
            finally:
                self.process.kill()
                self._last_log = self.log

    def peak_bytes(self):
        """The sum of the highest resident sizes of the profiler and of its child."""
        statuses = (Path(f"/proc/{pid}/status").read_text() for pid in self.pids())
        peaks = (re.search(r"VmHWM:\s*(\d+)", status) for status in statuses)
        return sum(int(peak[1]) << 10 for peak in peaks if peak)

    def pids(self):
        """The profiler's, and then its child's."""
        children = []
        for status in Path("/proc").glob("[0-9]*/status"):
            with suppress(OSError):
                if f"\nPPid:\t{self.process.pid}\n" in status.read_text(errors="replace"):
                    children.append(int(status.parent.name))
        return [self.process.pid, *children]


def selector(**labels):
    return "{" + ",".join(f"{name}={json.dumps(value)}" for name, value in labels.items()) + "}"


def stacks(server, profile_type=CPU, **labels):
    found = server.stacks(selector(**labels), profile_type)
    return Stacks({tuple(stack.split(";")): value for stack, value in found.items()})


def series(server, **labels):
    """Returns the label sets that match, without the labels that every one has."""
    request = {"matchers": [selector(**labels)], "start": 1, "end": END_OF_TIME_MS}
    found = []
    for each in server.rpc("Series", request).get("labelsSet", []):
        pairs = {label["name"]: label["value"] for label in each["labels"]}
        own = {k: v for k, v in pairs.items() if not k.startswith("__") and k != "pyroscope_spy"}
        if own not in found:
            found.append(own)
    return found
