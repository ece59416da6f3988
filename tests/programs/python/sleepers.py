"""One thread blocks for ever. The other prints a line, then naps until its input ends."""

import select
import sys
import threading
import time


def for_ever():
    held = threading.Lock()
    held.acquire()
    held.acquire()


def napping():
    time.sleep(0.005)


threading.Thread(target=for_ever, daemon=True).start()
print(flush=True)
while not select.select([sys.stdin], [], [], 0)[0]:
    napping()
