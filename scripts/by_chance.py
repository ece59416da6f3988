"""by_chance.py LOG TRIES succeeds if the failures in pytest's output could be bad luck in sampling.

Over a thousand tests hold a program's random samples to bounds, so now and then a sound build
misses one, and several if the host of a virtual machine takes its processors away for a moment.
A program that crashed, failed or hung is never unlucky, nor is a test of safety, of a format or of
the server. TRIES is how many runs came before this one.
"""

import re
import sys
from pathlib import Path

SAMPLED = re.compile(
    r"tests/(bindings/|sdks/|e2e/test_(accounting|agent|endpoint|exec|heap|jit|library_interpreters"
    r"|library_reports|locks|machine|names|php|preload|profiler|python|record\.|ruby"
    r"|scrape_programs|stacks|static|ui_story|waiting))"
)
HARM = re.compile(r"^E +(.*\] gave -?\d+: |subprocess\.(TimeoutExpired|CalledProcessError))", re.M)
MOST_FAILURES = 40  # of some 1,600; one pause can spoil a recording that many tests share
RERUNS, RERUNS_IF_ROBBED = 2, 4

if __name__ == "__main__":
    output = Path(sys.argv[1]).read_text(errors="replace")
    failed = re.findall(r"^(?:FAILED|ERROR) (\S+)", output, re.M)
    are_sampled = 0 < len(failed) <= MOST_FAILURES and all(map(SAMPLED.match, failed))
    were_robbed = set(failed) <= set(re.findall(r"^\d+ ms stolen from (\S+)", output, re.M))
    has_try_left = int(sys.argv[2]) < (RERUNS_IF_ROBBED if were_robbed else RERUNS)
    sys.exit(not (are_sampled and has_try_left) or bool(HARM.search(output)))
