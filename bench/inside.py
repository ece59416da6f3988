"""What profiling from inside a process costs: unwinding, a whole sample, and a tag."""

import subprocess
from collections.abc import Iterator, Sequence
from pathlib import Path
from statistics import median

from cost import build, run_plain
from profilers import Profiler
from report import Row, table
from support import ROOT, library

ROUNDS = 7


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
    results = {name: run_plain(build("unwind", *flags)).split() for name, flags in builds.items()}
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
        background = median(lost / ran for ran, lost, _, _ in runs.pop("none"))
        floor = 0.0
        for name, results in runs.items():
            own = median(1e6 * (lost - background * ran) / count for ran, lost, _, count in results)
            others = median(1e6 * max(0, other) / count for _, _, other, count in results)
            rate = median(count / ran for ran, _, _, count in results)
            floor = floor or own
            yield [
                titles[name],
                f"{rate:.0f}",
                f"{own:.1f}",
                f"{others:.1f}",
                f"{(own + others) / floor:.2f}",
            ]

    header = [
        "Profiler",
        "Hz achieved",
        "On the thread, µs",
        "On other threads, µs",
        "Times the empty handler",
    ]
    table("One sample of 32 frames inside a process, asking for 1,000 Hz", header, rows(1000, 1.5))


def tag_cost(_: Sequence[Profiler]) -> None:
    tag, span = map(float, run_plain(build_with_library("tag_cost")).split())
    rows = [["A tag", f"{tag:.0f}"], ["A span and trace id", f"{span:.0f}"]]
    table("Setting and undoing tags", ["Push and pop", "ns"], rows)
