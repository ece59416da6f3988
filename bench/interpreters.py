"""What sampling an interpreter at 50 frames costs, beside py-spy and rbspy.

The target has one CPU and the profiler another. The target itself measures the time that is taken
from it, which covers interrupts, the BPF program and pauses alike.
"""

import os
import signal
import subprocess
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from statistics import median

from cost import family
from profilers import Command
from report import Row, table
from support import profiling, runtimes

WINDOWS, WINDOW_SECONDS, WARMING_SECONDS = 9, 0.2, 0.6
IDLE_THREADS = 200
PROGRAMS = {"python": "deep_gaps.py", "ruby": "deep_gaps.rb"}


@dataclass(frozen=True, eq=False)
class Sampler:
    name: str
    command: Command  # to which the rate, the output and the pid are added
    flags: tuple[str, str]  # for the rate and the output
    is_peer: bool = False


def ours(mode: str) -> Sampler:
    command: Command = [profiling.public_binary(), "record", "--mode", mode]
    return Sampler("BPF mode" if mode == "bpf" else "memory mode", command, ("--sample-rate", "-o"))


def peer(language: str, path: Path) -> list[Sampler]:
    """Each peer pauses its target, unless it is told not to."""
    name, words, output = {
        "python": ("py-spy", ["--format", "raw"], "--output"),
        "ruby": ("rbspy", ["--format", "collapsed", "--raw-file", "/dev/null"], "--file"),
    }[language]
    return [
        Sampler(" ".join([name, *more]), [path, "record", *words, *more], ("--rate", output), True)
        for more in ([], ["--nonblocking"])
    ]


@dataclass(frozen=True)
class Load:
    """Parts of the target's time."""

    taken: float  # from the target
    used: float  # by the profiler's processes


def cpu_ns(pids: list[int]) -> int:
    return sum(time.clock_gettime_ns(~pid << 3 | 2) for pid in pids)  # clock_getcpuclockid()


def pinned(cpu: int, *command: str | int | Path) -> list[str]:
    return [str(word) for word in ("taskset", "-c", sorted(os.sched_getaffinity(0))[cpu], *command)]


class Target(subprocess.Popen[str]):
    def queued_ns(self) -> int:
        return int(Path(f"/proc/{self.pid}/schedstat").read_text().split()[1])

    def window(self, seconds: float, profiler: list[int]) -> Load:
        """The time for which other tasks had the target's CPU is left out."""
        assert self.stdin and self.stdout
        queued, used, start = self.queued_ns(), cpu_ns(profiler), time.monotonic_ns()
        print(seconds, file=self.stdin, flush=True)
        ran, lost = map(int, self.stdout.readline().split())
        used, elapsed = cpu_ns(profiler) - used, time.monotonic_ns() - start
        queued = min(self.queued_ns() - queued, lost)
        return Load((lost - queued) / (ran - queued), used / elapsed)

    def load(self, profiler: list[int]) -> Load:
        """What is taken is that of the quietest window, as a busy host takes far more."""
        loads = [self.window(WINDOW_SECONDS, profiler) for _ in range(WINDOWS)]
        return Load(min(load.taken for load in loads), median(load.used for load in loads))


@contextmanager
def attached(sampler: Sampler, target: Target, hz: int) -> Iterator[list[int]]:
    """Gives the profiler's processes, and checks afterwards that it saw the whole stack."""
    output = profiling.open_folder() / "profile.folded"
    words = (*sampler.command, sampler.flags[0], hz, sampler.flags[1], output, "--pid", target.pid)
    with subprocess.Popen(
        pinned(0, *words), stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True
    ) as run:
        assert run.stdout
        try:
            greeting = run.stdout.readline()
            target.window(WARMING_SECONDS, [])
            if run.poll() is not None:
                raise SystemExit(f"{sampler.name} failed: {greeting}{run.stdout.read()}")
            yield family(run.pid)
        finally:
            run.send_signal(signal.SIGINT)
        said = run.communicate()[0]
    stacks = output.read_text().splitlines() if output.exists() else []
    if not any(stack.count("link") >= 48 for stack in stacks):
        raise SystemExit(f"{sampler.name} did not see the stack: {greeting}{said}")


def measure(
    runtime: runtimes.Runtime, samplers: list[Sampler], idle_threads: int, hz: int
) -> dict[Sampler, Load]:
    program = Path(__file__).with_name(PROGRAMS[runtime.name.split("-")[0]])
    command = pinned(-1, runtime.path, program, idle_threads)
    with Target(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as target:
        target.window(0.01, [])
        loads, backgrounds = {}, [target.load([]).taken]
        for sampler in samplers:
            with attached(sampler, target, hz) as processes:
                loads[sampler] = target.load(processes)
        background = min(*backgrounds, target.load([]).taken)
    return {key: Load(max(0, load.taken - background), load.used) for key, load in loads.items()}


def cost_rows(loads: dict[Sampler, Load], hz: int) -> Iterator[Row]:
    """What a peer takes from its target is a pause, and no CPU time."""
    totals = {key: load.used + (0 if key.is_peer else load.taken) for key, load in loads.items()}
    cheapest = min((total for key, total in totals.items() if key.is_peer), default=0)
    for sampler, load in loads.items():
        yield [
            sampler.name,
            f"{1e6 * load.used / hz:.0f}",
            "" if sampler.is_peer else f"{1e6 * load.taken / hz:.0f}",
            f"{totals[sampler] / cheapest:.3f}" if cheapest else "",
            f"{load.taken:.2%}",
        ]


def compare(runtime: runtimes.Runtime, peer_path: Path | None, hz: int = 100) -> None:
    if len(os.sched_getaffinity(0)) < 2:
        print(f"\nSkipping {runtime.name}: the target and the profiler need a CPU each.")
        return
    samplers = [ours(mode) for mode in ("bpf", "memory") if not profiling.refusal(mode)]
    samplers += peer(runtime.name.split("-")[0], peer_path) if peer_path else []
    table(
        f"One sample of 50 frames of {runtime.name} at {hz:,} Hz",
        ["Profiler", "In the profiler, µs", "In the target, µs", "Times the peer", "Slowdown"],
        cost_rows(measure(runtime, samplers, 0, hz), hz),
    )
    table(
        f"The same with {IDLE_THREADS} idle threads",
        ["Profiler", "Profiler's part of a core", "Slowdown"],
        (
            [sampler.name, f"{load.used:.2%}", f"{load.taken:.2%}"]
            for sampler, load in measure(runtime, samplers, IDLE_THREADS, hz).items()
        ),
    )


def beside_peers(peers: dict[str, Path | None]) -> None:
    """`peers` has the path of each language's. PYRO_TEST_RUNTIMES chooses the versions."""
    for language, path in peers.items():
        for name in runtimes.chosen(language):
            compare(runtimes.find(name), path)
