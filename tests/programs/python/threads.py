"""Threads that work, work without the GIL, and wait."""

import os
import sys
import threading
import time
import traceback
import zlib

from work import repeat, report, spin

done = threading.Event()
ids, seconds = {}, {}


def compute():
    spin(0.25)


def compress():
    data = os.urandom(100_000).hex().encode()
    repeat(0.25, lambda: zlib.compress(data))


def wait():
    for _ in [done]:
        try:
            raise ValueError
        except ValueError:
            max(
                0,
                done.wait(),
            )


def run(function):
    ids[threading.current_thread().name] = threading.get_native_id()
    start = time.monotonic()
    function()
    seconds[function.__name__] = time.monotonic() - start


def start(name, function):
    thread = threading.Thread(target=run, args=[function], name=name)
    if function is compress:
        vars(thread)  # moves its attributes into a dict
    thread.start()
    return thread


sleeper = start("sleeper", wait)
for worker in [start("Rechner für π", compute), start("zipper", compress)]:
    worker.join()
stack = traceback.extract_stack(sys._current_frames()[sleeper.ident])
done.set()
sleeper.join()
report(ids=ids, seconds=seconds, waiting=[(f.name, f.filename, f.lineno) for f in stack])
