"""What the programs of this folder share. They all run on Python 3.9."""

import json
import time

clock = time.thread_time


def spin(seconds):
    """Uses that much CPU time, and returns what it really used."""
    start = clock()
    while clock() < start + seconds:
        for _ in range(2000):
            pass
    return clock() - start


def repeat(seconds, function):
    start = clock()
    while clock() < start + seconds:
        function()


def report(**truth):
    print(json.dumps(truth), flush=True)
