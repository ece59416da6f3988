"""What heap and lock profiling add to each call, and how far their estimates are from the truth."""

import os
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from pathlib import Path

from profilers import Profiler
from report import Row, table
from support import library, scenarios

# Many brief launches, so that each contender meets the machine at its quietest.
LAUNCHES, ROUNDS = 20, 5
SOURCE = Path(__file__).with_name("hook_cost.c")
PEER_SETTINGS = {
    "jemalloc": {"MALLOC_CONF": "prof:true"},
    "tcmalloc": {"TCMALLOC_SAMPLE_PARAMETER": "524288"},
}


def unprofiled(scenario: str, *flags: str, **variables: str) -> float:
    program = scenarios.build("preload", SOURCE, *flags)
    return float(library.run(program, scenario, env=os.environ | variables).stdout)


def profiled(way: str, scenario: str, *flags: str, **variables: str) -> float:
    kind = "heap" if scenario == "heap" else "lock"
    program = scenarios.build(way, SOURCE, *flags)
    return float(scenarios.profile(way, kind, program, scenario, **variables)[1])


def added(plain: Callable[[], float], *others: Callable[[], float]) -> list[str]:
    """Returns the plain time, and what each other adds to it: minima of rounds that take turns."""
    rounds = [[run() for run in (plain, *others)] for _ in range(LAUNCHES)]
    base, *times = (min(column) for column in zip(*rounds, strict=True))
    return [f"{base:.1f}", *(f"{time - base:+.1f}" for time in times)]


def malloc_row(allocator: str, extra_frames: int) -> Row:
    flags = [scenarios.allocator_path(allocator)] if allocator in PEER_SETTINGS else []
    depth = {"EXTRA_FRAMES": str(extra_frames)}
    plain = partial(unprofiled, "heap", *flags, **depth)
    ours = [partial(profiled, way, "heap", *flags, **depth) for way in scenarios.WAYS]
    title = f"{allocator}, {extra_frames} frames deeper" if extra_frames else allocator
    if not flags:
        return [title, *added(plain, *ours), ""]
    return [title, *added(plain, *ours, partial(plain, **PEER_SETTINGS[allocator]))]


def malloc_rows() -> Iterator[Row]:
    yield malloc_row("glibc", 0)
    for allocator in PEER_SETTINGS:
        yield malloc_row(allocator, 0)
        yield malloc_row(allocator, 32)


def lock_row(title: str, scenario: str, **variables: str) -> Row:
    ours = [partial(profiled, way, scenario, **variables) for way in scenarios.WAYS]
    return [title, *added(partial(unprofiled, scenario, **variables), *ours)]


def lock_rows() -> Iterator[Row]:
    yield lock_row("mutex", "mutex")
    yield lock_row("rwlock, to read", "rwlock")
    yield lock_row("mutex, in a program with one thread", "mutex", ONE_THREAD="1")


def error_row(title: str, ratios: Sequence[float]) -> Row:
    errors = [100 * (ratio - 1) for ratio in ratios]
    return [title, f"{sum(errors) / len(errors):+.1f}%", f"{max(errors, key=abs):+.1f}%"]


def error_rows() -> Iterator[Row]:
    program = scenarios.build("linked", "heap.c")
    for pattern, functions in scenarios.HEAP_PATTERNS.items():
        heaps = [scenarios.profile("linked", "heap", program, pattern)[0] for _ in range(ROUNDS)]
        for function, (size, count) in functions.items():
            found = [heap.stacks("alloc_space").through(function) for heap in heaps]
            title = f"alloc_space, {pattern}: {count:,} blocks of {size:,} bytes"
            yield error_row(title, [total / (size * count) for total in found])

    program = scenarios.build("linked", "locks.cpp")
    for title, scenario in ("waits of 60 ms", "every_lock"), ("4 threads on one mutex", "crowd"):
        runs = [scenarios.lock_profile("linked", program, scenario) for _ in range(ROUNDS)]
        for kind in "delay", "holder_delay":
            ratios = [profile.stacks(kind).total() / truth.total() for profile, truth in runs]
            yield error_row(f"{kind}, {title}", ratios)


def heap_and_locks(_profilers: Sequence[Profiler]) -> None:
    ways = ["Plain, ns", "Library", "Preloaded"]
    table(
        "Added to a malloc and free of 16 to 527 bytes",
        ["Allocator", *ways, "Its own sampling"],
        malloc_rows(),
    )
    table("Added to an uncontended lock and unlock", ["Lock", *ways], lock_rows())
    table(f"Errors of estimates, in {ROUNDS} runs", ["Estimate", "Mean", "Worst"], error_rows())
