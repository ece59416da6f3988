"""The server, the eBPF agent and the library together for half an hour, under churn."""

import os
import re
import subprocess
import time
from collections.abc import Iterator
from pathlib import Path
from statistics import median
from typing import Any

from report import Row, table
from support import cgroup, library, machine, profiling
from support.server import Server

MINUTES, REPORT_MINUTES = 30, 5
AGENT_MIB, STORE_MIB = 64, 16


def holdings(pid: int) -> tuple[float, int]:
    """Resident megabytes, and descriptors."""
    resident = re.findall(r"VmRSS:\s*(\d+)", Path(f"/proc/{pid}/status").read_text())
    return int(resident[0]) * 1024 / 1e6, len(os.listdir(f"/proc/{pid}/fd"))


def churn(group: Any, turn: int) -> None:
    """A binary that was never seen and is deleted at once, an interpreter, and a pipeline."""
    program = Path(machine.named(f"app{turn % 50}"))
    with program.open("ab") as file:
        file.write(os.urandom(8))
    group.run(program, "burn", 40)
    program.unlink()
    group.run("/usr/bin/python3", "-Sc", f"def f{turn}(): sum(range(10**6))\nf{turn}()")
    group.run("sh", "-c", "seq 5000 | sort -r | gzip | wc")


def watch(group: Any, pids: list[int]) -> Iterator[Row]:
    started, turn = time.monotonic(), 0
    for minute in range(REPORT_MINUTES, MINUTES + 1, REPORT_MINUTES):
        readings = []
        while time.monotonic() - started < 60 * minute:
            churn(group, turn := turn + 1)
            time.sleep(0.7)
            readings.append([holdings(pid) for pid in pids])
        cells = (
            f"{median(mb for mb, _ in each):.0f} MB, {median(count for _, count in each):.0f}"
            for each in zip(*readings, strict=True)
        )
        yield [str(minute), f"{turn:,}", *cells]


def soak(_: object) -> None:
    program = library.program(str(Path(__file__).with_name("soak_agent.c")))
    pipes: dict[str, Any] = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with (
        Server(profiling.open_folder(), "--store-memory-mib", STORE_MIB) as server,
        cgroup.own_cgroup() as group,
    ):
        with (
            machine.Ebpf(server.url, group, "--max-memory-mib", AGENT_MIB, hz=100) as agent,
            subprocess.Popen([program, server.url], **pipes) as host,
        ):
            header = ["Minute", "Rounds so far", "Server", "eBPF agent", "Library's host"]
            pids = [server.process.pid, agent.process.pid, host.pid]
            table("Resident memory, and descriptors", header, watch(group, pids))
            host_ns = int(host.communicate()[0])
            peak = agent.peak_bytes()
        inside = server.total('{service_name="library"}')
        print(f"\nThe agent and its child peaked at {peak / 1e6:.0f} MB.")
        print(f"Totals, of the kernel's: {(server.total() - inside) / group.cpu_ns():.1%} by eBPF,")
        print(f"and {inside / host_ns:.1%} by the library.")
