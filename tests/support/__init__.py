"""Helpers that the end-to-end tests and the benchmarks share."""

import os
import subprocess
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
PYROMETER = Path(os.environ.get("PYRO_TEST_BINARY", ROOT / "build" / "pyrometer"))

# Only our own boot puts this word there, so no variable can turn a real machine into a guest.
IN_GUEST = "pyrometer_test_guest" in Path("/proc/cmdline").read_text().split()

# One emulated CPU cannot unwind thousands of frames a thousand times a second.
DEEP_HZ = 150 if IN_GUEST else 1000


def pyrometer(*args, check=True, timeout=120, **options):
    """Runs the binary to its end, capturing text. With check, it must succeed."""
    command = [str(word) for word in (PYROMETER, *args)]
    done = subprocess.run(command, capture_output=True, text=True, timeout=timeout, **options)
    assert not check or done.returncode == 0, f"{command} gave {done.returncode}: {done.stderr}"
    return done


def assert_fails_with_one_line(done, *words):
    assert done.returncode != 0
    lines = done.stderr.splitlines()
    assert len(lines) == 1, done.stderr
    for word in words:
        assert word in lines[0]
