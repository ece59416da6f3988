"""deep_agent.py PACKAGE URL works 50 frames deep under an agent, and prints what that added.

It gives the CPU seconds of all other threads, its own, and the MB of peak memory.
"""

import importlib
import sys
import time
from pathlib import Path

SECONDS = 12  # with an upload in the middle


def descend(depth: int) -> None:
    if depth:
        return descend(depth - 1)
    end = time.monotonic() + SECONDS
    while time.monotonic() < end:
        sum(n * n for n in range(1000))
    return None


def peak_mb() -> float:
    return int(Path("/proc/self/status").read_text().split("VmHWM:")[1].split()[0]) / 1e3


if __name__ == "__main__":
    bare_mb = peak_mb()
    agent = importlib.import_module(sys.argv[1])
    agent.configure(application_name="measured", server_address=sys.argv[2])
    time.sleep(0.5)
    others, own = time.process_time() - time.thread_time(), time.thread_time()
    descend(47)
    others, own = time.process_time() - time.thread_time() - others, time.thread_time() - own
    agent.shutdown()
    print(others, own, peak_mb() - bare_mb)
