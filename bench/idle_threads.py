"""idle_threads.py THREADS SECONDS: one thread works 50 frames deep, and the others are blocked.

Like gaps.c, it prints the seconds that it ran, the seconds that interrupts took, and the CPU
seconds that its parent, the profiler, used meanwhile.
"""

import os
import sys
import threading
import time
from collections.abc import Callable
from pathlib import Path

DEPTH = 50
# A longer jump is another task being run, which is not the cost of a sample.
SHORTEST_GAP_NS, LONGEST_GAP_NS = 1000, 200_000
SETTLING_SECONDS = 1.5


def descend(depth: int, job: Callable[[], object]) -> object:
    return descend(depth - 1, job) if depth else job()


def profiler_ns() -> int:
    threads = Path(f"/proc/{os.getppid()}/task").glob("*/schedstat")
    return sum(int(path.read_text().split()[0]) for path in threads)


def watch(seconds: float) -> tuple[int, int]:
    ran = lost = 0
    last = time.monotonic_ns()
    while ran < seconds * 1e9:
        gap = time.monotonic_ns() - last
        last += gap
        if gap < LONGEST_GAP_NS:
            ran += gap
            if gap > SHORTEST_GAP_NS:
                lost += gap
    return ran, lost


def measure() -> None:
    watch(SETTLING_SECONDS)  # the profiler loads its tables and names only once
    before = profiler_ns()
    ran, lost = watch(float(sys.argv[2]))
    print(ran / 1e9, lost / 1e9, (profiler_ns() - before) / 1e9)


if __name__ == "__main__":
    for _ in range(int(sys.argv[1])):
        threading.Thread(target=descend, args=[DEPTH, threading.Event().wait], daemon=True).start()
    descend(DEPTH, measure)
