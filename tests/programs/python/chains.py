"""Alternates between two chains of 50 calls, which have no function in common."""

from work import repeat

for chain in "ab":
    exec(f"def {chain}49(): sum(range(200))")
    for link in range(49):
        exec(f"def {chain}{link}(): {chain}{link + 1}()")


def both():
    for _ in range(100):
        a0()  # noqa: F821
        b0()  # noqa: F821


repeat(1, both)
