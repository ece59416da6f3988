"""A server under a benchmark, ours or Grafana Pyroscope: loading it, asking it, measuring it."""

import json
import os
import re
import subprocess
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from tempfile import NamedTemporaryFile, TemporaryDirectory
from typing import Any
from urllib.parse import urlsplit

from support import PYROMETER, pyrometer
from support.server import Client, Server

PROGRAMS = PYROMETER.parent / "bench" / "fleet"
CONNECTIONS = 128


@dataclass
class History:
    path: Path
    facts: dict[str, int]

    def send(self, *urls: str, connections: int = CONNECTIONS, per_second: float = 0) -> None:
        numbers = str(connections), str(per_second)
        subprocess.run([PROGRAMS / "bench_fleet_send", self.path, *numbers, *urls], check=True)


def cpu_seconds(pid: int) -> float:
    """With that of the children that it has waited for."""
    fields = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()
    return sum(map(int, fields[11:15])) / os.sysconf("SC_CLK_TCK")


@contextmanager
def fleet_history(**settings: int) -> Iterator[History]:
    """Made beforehand, as a real fleet does not share the server's CPUs. See fleet/make.c."""
    words = [f"{name}={value}" for name, value in settings.items()]
    with NamedTemporaryFile() as file:
        facts = subprocess.check_output([PROGRAMS / "bench_fleet_make", file.name, *words])
        os.fsync(file.fileno())
        yield History(Path(file.name), json.loads(facts))


@dataclass
class Subject:
    """A server of this machine, which must be empty at first."""

    url: str
    pid: int
    folder: Path

    @property
    def client(self) -> Client:
        address = urlsplit(self.url)
        return Client(address.hostname, address.port)

    def load(self, history: History) -> None:
        history.send(self.url)

    def cpu_seconds(self) -> float:
        return cpu_seconds(self.pid)

    def memory_bytes(self, kind: str = "VmHWM") -> int:
        status = Path(f"/proc/{self.pid}/status").read_text()
        return 1024 * int(re.findall(rf"{kind}:\s*(\d+)", status)[0])

    def files(self) -> list[Path]:
        return [Path(folder, name) for folder, _, names in os.walk(self.folder) for name in names]

    def disk_bytes(self) -> int:
        return sum(path.stat().st_size for path in self.files())

    def finish_compacting(self) -> None:
        raise NotImplementedError

    def make_cold(self) -> None:
        """Takes its files out of the kernel's cache."""
        for path in self.files():
            try:
                with path.open("rb") as file:
                    os.fdatasync(file.fileno())
                    os.posix_fadvise(file.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)
            except FileNotFoundError:
                continue

    def time_call(self, method: str, message: dict[str, Any]) -> tuple[float, Any]:
        """Returns the seconds until the last byte of an answer in JSON, and that answer."""
        started = time.perf_counter()
        reply = self.client.call(method, message)
        seconds = time.perf_counter() - started
        assert reply.status == 200, reply.body
        return seconds, reply.json()


@dataclass
class Pyrometer(Subject):
    server: Server

    def finish_compacting(self) -> None:
        pyrometer("admin", "compact", "--server-address", self.url, timeout=3600)

    def make_cold(self) -> None:
        """Restarts it too, which empties its own caches and resets its figures."""
        self.server.stop()
        super().make_cold()
        self.server.start()
        self.url, self.pid = self.server.url, self.server.process.pid


@contextmanager
def our_server(*flags: str) -> Iterator[Pyrometer]:
    with TemporaryDirectory() as folder, Server(folder, *flags) as server:
        yield Pyrometer(server.url, server.process.pid, Path(folder), server)


class Pyroscope(Subject):
    QUIET_SECONDS = 60  # longer than it lets segments wait for compaction

    def finish_compacting(self) -> None:
        used = float("-inf")
        while self.cpu_seconds() - used > 0.05 * self.QUIET_SECONDS:
            used = self.cpu_seconds()
            time.sleep(self.QUIET_SECONDS)

    def disk_bytes(self) -> int:
        """Counts only the blocks that it lists, as it deletes compacted ones much later."""
        path = "/ops/object-store/tenants/anonymous/blocks?queryFrom=now-7d&queryTo=now"
        live = set(re.findall(r"\b[0-9A-Z]{26}\b", self.client.request("GET", path).body.decode()))
        assert live, "Pyroscope lists no blocks"
        return sum(path.stat().st_size for path in self.files() if path.parent.name in live)
