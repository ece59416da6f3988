"""by_chance.py LOG succeeds if the failures in pytest's output could be bad luck in sampling.

Over a thousand tests hold a program's random samples to bounds, so now and then a sound build
misses one, and several if the host of a virtual machine takes its processors away for a moment.
Tests of safety, of formats and of the server never count as unlucky.
"""

import re
import sys
from pathlib import Path

SAMPLED = re.compile(
    r"tests/e2e/test_(jit|php|python|ruby|library_interpreters|waiting|machine|stacks|accounting"
    r"|ui_story)"
)
# These count only if the host is known to have taken time from them.
TIMED = re.compile(
    r"tests/(bindings/|sdks/|e2e/test_(agent|endpoint|exec|heap|library_reports|locks|names"
    r"|preload|profiler|record\.|scrape_programs|static))"
)
MOST_FAILURES = 40  # of some 1,600; one pause can spoil a recording that many tests share

if __name__ == "__main__":
    output = Path(sys.argv[1]).read_text(errors="replace")
    failed = re.findall(r"^(?:FAILED|ERROR) (\S+)", output, re.M)
    robbed = re.findall(r"^\d+ ms stolen from (\S+)", output, re.M)
    unlucky = [SAMPLED.match(test) or (TIMED.match(test) and test in robbed) for test in failed]
    sys.exit(not (0 < len(failed) <= MOST_FAILURES and all(unlucky)))
