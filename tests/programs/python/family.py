"""Starts workers in each way that servers do."""

import ctypes
import os
import sys
import threading

from work import report, spin

SECONDS = 0.15


def forked():
    spin(SECONDS)


def forked_by_thread():
    spin(SECONDS)


def forked_by_c():
    spin(SECONDS)


def spawned():
    spin(SECONDS)


def fork(function, how=os.fork):
    pid = how()
    if not pid:
        function()
        os._exit(0)
    pids[function.__name__] = pid


if sys.argv[1:]:
    spawned()
else:
    pids = {}
    fork(forked)
    fork(forked_by_c, ctypes.PyDLL(None).fork)  # as uWSGI does, unknown to the interpreter
    thread = threading.Thread(target=fork, args=[forked_by_thread])
    thread.start()
    thread.join()
    pids["spawned"] = os.posix_spawn(sys.executable, [sys.executable, __file__, "x"], os.environ)
    for pid in pids.values():
        os.waitpid(pid, 0)
    report(pids=pids)
