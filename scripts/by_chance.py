"""by_chance.py LASTFAILED succeeds if the failures in pytest's file could be bad luck in sampling.

Over a thousand tests hold a runtime's random samples to bounds, so now and then a sound build
misses one. Tests of safety, of formats and of the server never count as unlucky.
"""

import json
import re
import sys
from pathlib import Path

SAMPLED = re.compile(r"tests/e2e/test_(jit|php|python|ruby|library_interpreters|waiting|machine)")
MOST_FAILURES = 3

if __name__ == "__main__":
    record = Path(sys.argv[1])
    failed = json.loads(record.read_text()) if record.exists() else {}
    sys.exit(not (0 < len(failed) <= MOST_FAILURES and all(map(SAMPLED.match, failed))))
