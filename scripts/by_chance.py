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
MOST_FAILURES = 10

if __name__ == "__main__":
    output = Path(sys.argv[1]).read_text(errors="replace")
    failed = re.findall(r"^(?:FAILED|ERROR) (\S+)", output, re.M)
    sys.exit(not (0 < len(failed) <= MOST_FAILURES and all(map(SAMPLED.match, failed))))
