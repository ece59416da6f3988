"""What profiling waits costs a program that switches very often, and one with idle threads."""

import re
import statistics
import subprocess
import sys
import time
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from pathlib import Path

from cost import build, run_plain
from interpreters import cpu_ns
from profilers import Perf, Profiler
from report import Row, table
from support import cgroup, machine, profiling
from support.server import Server

ROUNDS, SLICES = 4, 16
SWITCH_NS = 10_000
SETTLING_SECONDS = 2  # as in switches.c
IDLE_THREADS, IDLE_ROUNDS = 200, 3


def run_ours(kinds: str, *command: str | float | Path) -> bytes:
    record = ["record", "--mode", "bpf", "--profile", kinds, "-o", "/dev/null"]
    return run_plain(profiling.public_binary(), *record, *command)


def run_beside_ours(*command: str | float | Path) -> bytes:
    """The program is no target, and pays only for the hook that ignores it."""
    words = ["--profile", "offcpu", "-o", "/dev/null", "cat"]
    other = profiling.start("bpf", "record", *words, stdin=subprocess.PIPE)
    other.stderr.readline()
    try:
        return run_plain(*command)
    finally:
        other.communicate()


def run_in_cgroup(kinds: str, *command: str | float | Path) -> bytes:
    """The program takes its parent for the profiler, so the real one's time is put in here."""
    with (
        Server(profiling.open_folder()) as server,
        cgroup.own_cgroup() as group,
        machine.Ebpf(server.url, group, "--profile", kinds, hz=100) as ebpf,
    ):
        run = group.start(*command, stdout=subprocess.PIPE)
        time.sleep(SETTLING_SECONDS)
        used_ns, started_ns = cpu_ns([ebpf.process.pid]), time.monotonic_ns()
        own_ns = float(run.communicate()[0].split()[0])
        share = (cpu_ns([ebpf.process.pid]) - used_ns) / (time.monotonic_ns() - started_ns)
    return f"{own_ns} {share * own_ns}".encode()


def run_perf(path: str, *command: str | float | Path) -> bytes:
    """perf takes a stack at every switch; by frame pointers, which is its cheapest way."""
    record = ["record", "-e", "context-switches", "-c", "1", "-g", "--no-buildid"]
    return run_plain(path, *record, "-o", "/dev/null", "--", *command)


def run_py_spy(path: Path, *command: str | float | Path) -> bytes:
    record = ["record", "--idle", "--nonblocking", "--format", "raw", "-o", "/dev/null", "--"]
    # It often fails to reap its child, after all is done.
    return subprocess.run([path, *record, *map(str, command)], capture_output=True).stdout


def measure(runner: Callable[..., bytes], *command: int | Path) -> tuple[float, float]:
    """Returns the nanoseconds of a turn: the program's own, and the profiler's."""
    own, profiler = map(float, runner(*command).split())
    return own, profiler


def slowdown(profilers: Sequence[Profiler]) -> None:
    switches = build("switches", "-pthread")
    runners: dict[str, Callable[..., bytes]] = {
        "none": run_plain,
        "`--profile offcpu`": partial(run_ours, "offcpu"),
        "`--profile offcpu` of another process": run_beside_ours,
        "`--profile wall`": partial(run_ours, "wall"),
    }
    if not cgroup.refusal():
        for kinds in ("offcpu", "wall"):
            runners[f"`ebpf --cgroup`, {kinds}"] = partial(run_in_cgroup, kinds)
    for peer in [profiler for profiler in profilers if isinstance(profiler, Perf)][:1]:
        runners["`perf record -e context-switches -c 1 -g`"] = partial(run_perf, peer.path)

    def rows(threads: int) -> Iterator[Row]:
        work_ns = round(SWITCH_NS - measure(run_plain, switches, threads, 0, SLICES)[0])
        # Rounds take turns, and the quietest of each counts: a virtual machine's speed drifts.
        rounds = [
            [measure(runner, switches, threads, work_ns, SLICES) for runner in runners.values()]
            for _ in range(ROUNDS)
        ]
        plain = min(results[0][0] for results in rounds)
        for name, results in zip(runners, zip(*rounds, strict=True), strict=True):
            added = min(own for own, _ in results) - plain
            used = statistics.median(profiler for _, profiler in results)
            rate, slower = 1e9 / (plain + added), 100 * (added + used) / plain
            yield [name, f"{rate:,.0f}", f"{added:.0f}", f"{used:.0f}", f"{slower:.1f}%"]

    header = ["Profiler", "Switches a second", "In the kernel, ns", "In the profiler, ns"]
    for threads in (2, 200):
        title = f"A switch among {threads} threads on one core, at 100 Hz"
        table(title, [*header, "Slowdown by both"], rows(threads))


def idle_threads(py_spy: Path | None) -> None:
    program = [sys.executable, Path(__file__).with_name("idle_threads.py"), IDLE_THREADS, 2]
    runners: dict[str, Callable[..., bytes]] = {
        "none": run_plain,
        "`--profile wall`": partial(run_ours, "wall"),
        "`--profile wall --mode memory`": partial(run_ours, "wall", "--mode", "memory"),
    }
    if py_spy:
        runners["`py-spy record --idle --nonblocking`"] = partial(run_py_spy, py_spy)

    def rows() -> Iterator[Row]:
        lost: dict[str, list[float]] = {name: [] for name in runners}
        used: dict[str, list[float]] = {name: [] for name in runners}
        for _ in range(IDLE_ROUNDS):
            for name, runner in runners.items():
                figures = re.search(rb"^([\d.e-]+) ([\d.e-]+) ([\d.e-]+)$", runner(*program), re.M)
                assert figures
                ran, lost_seconds, used_seconds = map(float, figures.groups())
                lost[name].append(100 * lost_seconds / ran)
                used[name].append(100 * used_seconds / ran)
        background = min(lost.pop("none"))
        for name in lost:
            yield [name, f"{min(lost[name]) - background:.2f}%", f"{min(used[name]):.2f}%"]

    title = f"Python with one busy thread and {IDLE_THREADS} idle ones, at 100 Hz"
    table(title, ["Profiler", "Taken from the busy thread", "The profiler, of a core"], rows())
