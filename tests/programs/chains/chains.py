"""chains.py SECONDS TURNS alternates between two chains of 50 calls, with no function in common.

Each ends in a loop of TURNS. It prints a line, and runs for that much CPU time. The other programs
of this folder are its twins.
"""

import sys
from time import process_time

SECONDS, TURNS = float(sys.argv[1]), range(int(sys.argv[2]))

for chain in "ab":
    exec(f"def {chain}49():\n for _ in TURNS: pass")
    for link in range(49):
        exec(f"def {chain}{link}(): {chain}{link + 1}()")


def alternate():
    for _ in range(100):
        a0()  # noqa: F821
        b0()  # noqa: F821


print(flush=True)
while process_time() < SECONDS:
    alternate()
