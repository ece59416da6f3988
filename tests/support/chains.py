"""Runs the programs of tests/programs/chains, whose stacks change as fast as a language allows."""

import os
import subprocess
from contextlib import contextmanager

from support import interpreters
from support.profiling import PROGRAMS

ENDINGS = {"python": "py", "ruby": "rb", "php": "php"}


def command(runtime, seconds, turns):
    program = PROGRAMS / "chains" / f"chains.{ENDINGS[runtime.name.split('-')[0]]}"
    return [str(word) for word in (runtime.path, program, seconds, turns)]


@contextmanager
def running(runtime, **options):
    """Gives a process that has reached its chains. The options are those of subprocess.Popen."""
    with subprocess.Popen(command(runtime, 120, 200), stdout=subprocess.PIPE, **options) as target:
        try:
            target.stdout.readline()
            yield target
        finally:
            target.kill()


def record_across_cpus(runtime, seconds, turns, hz):
    """Records in memory mode from another CPU, so that the target runs on during each read."""
    ours, theirs = sorted(os.sched_getaffinity(0))[:2]
    words = ["taskset", "-c", theirs, *command(runtime, seconds, turns)]
    pin = {"preexec_fn": lambda: os.sched_setaffinity(0, {ours})}
    return interpreters.record("memory", *words, hz=hz, **pin).samples
