"""What profiling from inside a process costs: unwinding, a whole sample, and a tag."""

import subprocess
from collections.abc import Iterator, Sequence
from pathlib import Path
from statistics import median

from cost import build, run_plain
from profilers import Profiler
from report import Row, table
from support import ROOT, library

# A virtual machine changes speed by the second, so contenders take brief turns.
ROUNDS, LAUNCHES = 21, 5


def build_with_library(name: str) -> Path:
    folder = library.folder()
    return build(
        name, f"-I{ROOT / 'include'}", f"-L{folder}", f"-Wl,-rpath,{folder}", "-lpyrometer"
    )


def unwinding(_: Sequence[Profiler]) -> None:
    # The walk is not public, so ours is linked from the build's own archives.
    archives = [*library.BUILD.glob("src/*/libpyro_*.a")]
    packages = ["libdeflate", "liblzma", "libzstd", "jansson"]
    needs = subprocess.check_output(["pkg-config", "--libs", *packages], text=True).split()
    ours = [
        f"-I{ROOT / 'src'}",
        f"-I{ROOT / 'include'}",
        "-Wl,--gc-sections,--start-group",
        *archives,
    ]
    builds = {
        "Pyrometer": ["-DOURS", *ours, "-Wl,--end-group", *needs, "-liberty", "-lm"],
        "libunwind's `unw_backtrace`": ["-DLIBUNWIND", "-lunwind"],
        "libgcc's `_Unwind_Backtrace`": ["-DLIBGCC"],
    }
    programs = {name: build("unwind", *flags) for name, flags in builds.items()}
    turns = [
        {name: run_plain(path).split() for name, path in programs.items()} for _ in range(LAUNCHES)
    ]
    results = {
        name: min((turn[name] for turn in turns), key=lambda words: float(words[0]))
        for name in programs
    }
    base = float(results["Pyrometer"][0])
    rows = (
        [name, f"{float(ns):.0f}", frames.decode(), f"{float(ns) / base:.1f}"]
        for name, (ns, frames) in results.items()
    )
    table("Unwinding 32 varied frames", ["Unwinder", "ns", "Frames", "Times ours"], rows)


def signal_cost(pprof_rs: Path | None) -> None:
    program = build_with_library("signal_cost")
    titles = {
        "empty": "The same signal, empty handler",
        "pyrometer": "libpyrometer",
        "libprofiler.so.0": "gperftools",
    }
    if pprof_rs:
        titles[str(pprof_rs.resolve())] = "pprof-rs"

    def rows(hz: int, seconds: float) -> Iterator[Row]:
        runs: dict[str, list[list[float]]] = {name: [] for name in ("none", *titles)}
        for _ in range(ROUNDS):
            for name, results in runs.items():
                results.append(
                    [float(word) for word in run_plain(program, name, hz, seconds).split()]
                )
        # Each run is compared with those of its own round.
        idle = [lost / ran for ran, lost, _, _ in runs.pop("none")]
        floors: list[float] = []
        for name, results in runs.items():
            pairs = zip(results, idle, strict=True)
            own = [1e6 * (lost - quiet * ran) / count for (ran, lost, _, count), quiet in pairs]
            others = median(1e6 * max(0, other) / count for _, _, other, count in results)
            rate = median(count / ran for ran, _, _, count in results)
            floors = floors or own
            ratio = median((us + others) / floor for us, floor in zip(own, floors, strict=True))
            yield [
                titles[name],
                f"{rate:.0f}",
                f"{median(own):.1f}",
                f"{others:.1f}",
                f"{ratio:.2f}",
            ]

    header = [
        "Profiler",
        "Hz achieved",
        "On the thread, µs",
        "On other threads, µs",
        "Times the empty handler",
    ]
    table("One sample of 32 frames inside a process, asking for 1,000 Hz", header, rows(1000, 0.3))


def tag_cost(_: Sequence[Profiler]) -> None:
    tag, span = map(float, run_plain(build_with_library("tag_cost")).split())
    rows = [["A tag", f"{tag:.0f}"], ["A span and trace id", f"{span:.0f}"]]
    table("Setting and undoing tags", ["Push and pop", "ns"], rows)
