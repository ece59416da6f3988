"""`pyrometer ebpf` on a cgroup of its own: brief processes, and its cost over many mixed ones."""

import random
import re
import time
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from profilers import Profiler
from report import Row, table
from servers import cpu_seconds
from stacks import ROOTS
from support import cgroup, machine, profiling, services
from support.server import Server

HZ = 100
SECONDS = 40
REQUEST_MS = 20

FLEET = {"sqlite3": 30, "perl": 25, "bash": 25, "python": 45, "ruby": 30, "php": 30}
FLEET |= {"node": 10, "java": 5}


def is_whole_and_named(stack: Sequence[str]) -> bool:
    unnamed = re.compile(r"\[(unknown|kernel|lost|truncated|unsampled)\]|.*\+0x[0-9a-f]+")
    return len(stack) > 1 and stack[1] in ROOTS and not any(map(unnamed.fullmatch, stack))


def brief_processes() -> Iterator[Row]:
    program = profiling.program("gcc")
    with Server(profiling.open_folder()) as server, cgroup.own_cgroup() as group:
        with machine.Ebpf(server.url, group, hz=HZ):
            loop = f"seq 2000 | xargs -P 2 -I N {program} burn 20"
            group.run("sh", "-c", loop)
        kernel_ns, found = group.cpu_ns(), machine.stacks(server)
    good_ns = sum(ns for stack, ns in found.items() if is_whole_and_named(stack))
    yield ["CPU time of the cgroup", f"{kernel_ns / 1e9:.1f} s"]
    yield ["In the profile", f"{found.total() / kernel_ns:.1%}"]
    yield ["With a whole stack, and every frame named", f"{good_ns / kernel_ns:.1%}"]


def start_fleet(group: Any) -> list[Any]:
    return [services.start(group, kind) for kind, count in FLEET.items() for _ in range(count)]


def keep_one_busy(fleet: Sequence[Any], seconds: float) -> None:
    """One busy core is the hard case, as the profiler's fixed costs count against it alone."""
    generator, end = random.Random(1), time.monotonic() + seconds
    while time.monotonic() < end:
        generator.choice(fleet).work(REQUEST_MS)


def bpf_bytes(pid: int) -> int:
    """The maps and programs of a process. The ring is in its resident size as well."""
    total = 0
    for entry in Path(f"/proc/{pid}/fdinfo").iterdir():
        with suppress(OSError):
            total += sum(map(int, re.findall(r"^memlock:\s*(\d+)", entry.read_text(), re.M)))
    return total


def mixed_processes() -> Iterator[Row]:
    with Server(profiling.open_folder()) as server, cgroup.own_cgroup() as group:
        fleet = start_fleet(group)
        with machine.Ebpf(server.url, group, "--attach", hz=HZ) as agent:
            agent_ns, busy_ns = 0, group.cpu_ns()
            for title, seconds in (("first 22 s", 22), (f"next {SECONDS} s", SECONDS)):
                keep_one_busy(fleet, seconds)
                used_ns = round(1e9 * sum(map(cpu_seconds, agent.pids()))) - agent_ns
                worked_ns = group.cpu_ns() - busy_ns
                agent_ns, busy_ns = agent_ns + used_ns, busy_ns + worked_ns
                yield [
                    f"CPU for each busy core, {title}",
                    f"{used_ns / worked_ns:.2%} ({worked_ns / seconds / 1e9:.2f} cores were busy)",
                ]
            resident, in_kernel = agent.peak_bytes(), bpf_bytes(agent.process.pid)
            yield [
                "Peak memory, with its child and its BPF maps",
                f"{(resident + in_kernel) / 1e6:.0f} MB ({in_kernel / 1e6:.0f} MB are BPF)",
            ]
        found = machine.stacks(server)
        yield ["Services", str(len(server.label_values("service_name")))]
        yield ["Whole stacks", f"{found.whole_share():.1%}"]


def whole_machine(_: Sequence[Profiler]) -> None:
    if reason := profiling.refusal("bpf") or cgroup.refusal():
        print(f"\nSkipping pyrometer ebpf: {reason}")
        return
    table(f"2,000 processes of 20 ms, at {HZ} Hz", ["Measure", "Result"], brief_processes())
    title = f"{sum(FLEET.values())} mixed processes, at {HZ} Hz"
    table(title, ["Measure", "Result"], mixed_processes())
