"""deep_gaps.py IDLE_THREADS measures the time that is taken from a thread 50 frames deep.

For each line of input it reads the clock in a tight loop for that many seconds, and prints the
nanoseconds in all, and those that were jumps. deep_gaps.rb is its twin.
"""

import sys
import threading
from time import monotonic_ns

DEPTH, SHORTEST_GAP_NS = 50, 1000


def watch() -> None:
    for line in sys.stdin:
        start = last = monotonic_ns()
        end, lost = start + int(float(line) * 1e9), 0
        while last < end:
            now = monotonic_ns()
            if now - last > SHORTEST_GAP_NS:
                lost += now - last
            last = now
        print(last - start, lost, flush=True)


for _ in range(int(sys.argv[1])):
    threading.Thread(target=threading.Event().wait, daemon=True).start()
for link in range(2, DEPTH):
    callee = f"link{link + 1}" if link + 1 < DEPTH else "watch"
    exec(f"def link{link}(): {callee}()")
globals()["link2"]()
