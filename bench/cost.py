"""What a sample costs in time, and what the profiler costs in memory."""

import re
import subprocess
import time
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path

from profilers import Profiler, finish, launch
from report import Row, table
from support import profiling

ROUNDS, SECONDS = 7, 1


def build(name: str, *flags: str | Path) -> Path:
    output: Path = profiling.open_folder() / name
    source = Path(__file__).with_name(f"{name}.c")
    subprocess.run(["cc", "-O2", "-D_GNU_SOURCE", "-o", output, source, *flags], check=True)
    return output


def run_plain(*command: str | float | Path) -> bytes:
    return subprocess.run([str(word) for word in command], capture_output=True, check=True).stdout


def run_profiled(profiler: Profiler, hz: int, *command: str | int | Path) -> bytes:
    run, output = launch(profiler, hz, command)
    stdout = finish(run)
    output.unlink()
    return stdout


def sample_cost(profilers: Sequence[Profiler]) -> None:
    gaps, empty_bpf = build("gaps"), build("empty_bpf")

    def rows(hz: int) -> Iterator[Row]:
        runners = {
            "none": partial(run_plain),
            "empty BPF program": partial(run_plain, empty_bpf, hz),
        }
        runners |= {profiler.name: partial(run_profiled, profiler, hz) for profiler in profilers}
        # Rounds take turns, and the quietest of each counts: a virtual machine's speed drifts.
        lost: dict[str, list[float]] = {name: [] for name in runners}
        used: dict[str, list[float]] = {name: [] for name in runners}
        for _ in range(ROUNDS):
            for name, runner in runners.items():
                ran, lost_seconds, used_seconds = map(float, runner(gaps, SECONDS).split())
                lost[name].append(1e6 * lost_seconds / (ran * hz))
                used[name].append(1e6 * used_seconds / (ran * hz))
        background = min(lost.pop("none"))
        floor = min(lost["empty BPF program"]) - background
        for name in lost:
            kernel, profiler = min(lost[name]) - background, min(used[name])
            yield [name, f"{kernel:.1f}", f"{profiler:.1f}", f"{(kernel + profiler) / floor:.2f}"]

    header = ["Profiler", "In the kernel, µs", "In the profiler, µs", "Times the empty program"]
    # At lower rates the samples' cost drowns in that of the kernel's own tick.
    table("One sample of 32 frames at 1,000 Hz", header, rows(1000))


def family(pid: int) -> list[int]:
    """Returns a profiler's process, and the children that run the same program."""
    members = [pid]
    for children in Path(f"/proc/{pid}/task").glob("*/children"):
        for child in map(int, children.read_text().split()):
            if Path(f"/proc/{child}/exe").resolve() == Path(f"/proc/{pid}/exe").resolve():
                members.append(child)
    return members


def status_mb(pid: int, field: str) -> float:
    found = re.search(rf"{field}:\s+(\d+)", Path(f"/proc/{pid}/status").read_text())
    return int(found[1]) * 1024 / 1e6 if found else 0


def memory(profilers: Sequence[Profiler]) -> None:
    def row(profiler: Profiler) -> Row:
        query = profiling.SLOW_QUERY.format(rows=6_000_000)
        run, output = launch(profiler, 100, ["sqlite3", ":memory:", query])
        own = together = 0.0
        while run.poll() is None:
            with suppress(OSError):  # a process ended while we looked
                own = max(own, status_mb(run.pid, "VmHWM"))
                together = max(together, sum(status_mb(pid, "VmRSS") for pid in family(run.pid)))
            time.sleep(0.002)
        finish(run)
        return [
            profiler.name,
            f"{own:.0f}",
            f"{max(own, together):.0f}",
            f"{output.stat().st_size / 1e6:.2f}",
        ]

    header = ["Profiler", "Peak resident, MB", "With its child, MB", "Output, MB"]
    table("Memory on sqlite3 at 100 Hz", header, map(row, profilers))
