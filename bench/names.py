"""What it costs a small program to name its first report, beside libbacktrace."""

import subprocess
from pathlib import Path
from statistics import median

from profilers import Profiler
from report import table
from support import library

ROUNDS = 7
NAMERS = {"ours": "libpyrometer", "libbacktrace": "libbacktrace"}


def first_report(_: list[Profiler]) -> None:
    try:
        program = library.program(Path(__file__).with_suffix(".c"), "-lbacktrace")
    except subprocess.CalledProcessError:
        print("\nSkipping names, whose peer is GCC's libbacktrace.")
        return
    runs: dict[str, list[list[float]]] = {namer: [] for namer in NAMERS}
    for _round in range(ROUNDS):
        for namer, results in runs.items():
            results.append([float(word) for word in library.run(program, namer).stdout.split()])
    medians = {namer: [median(row) for row in zip(*runs[namer], strict=True)] for namer in runs}
    our_ms, our_kb, _count = medians["ours"]
    table(
        "Naming a small program's first report",
        ["", "CPU time", "Against ours", "Peak memory added", "Against ours", "Frames named"],
        (
            [
                NAMERS[namer],
                f"{ms:.1f} ms",
                f"{ms / our_ms:.1f}x",
                f"{kb / 1024:.1f} MB",
                f"{kb / our_kb:.1f}x",
                f"{count:,.0f}",
            ]
            for namer, (ms, kb, count) in medians.items()
        ),
    )
