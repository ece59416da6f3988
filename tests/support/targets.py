"""Programs that wait while a test looks at them."""

import subprocess
from contextlib import contextmanager


@contextmanager
def running(*command):
    """Gives the pid of a program once it has printed a line."""
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        try:
            assert process.stdout.readline()
            yield process.pid
        finally:
            process.kill()
