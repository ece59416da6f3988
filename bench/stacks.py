"""How many stacks reach the root, and how true the shares and totals are."""

import random
from collections.abc import Iterator, Sequence

from profilers import Command, Ours, Profiler, record
from report import Row, table
from support import profiling

# Every profiler is held to the same test: a stack's outermost frame must be one of these.
ROOTS = {"_start", "_dl_start_user", "clone", "clone3", "__clone", "__clone3", "__GI___clone3"} | {
    f"runtime.{name}{abi}"
    for name in ("goexit", "mstart", "rt0_go", "mcall", "morestack")
    for abi in ("", ".abi0")
}

PYTHON_SCRIPT = """
import asyncio, json, re
for i in range(400_000):
    re.sub(r"\\d+", "n", json.dumps(json.loads(json.dumps({"id": i, "tags": [str(i)] * 4}))))
"""


def programs() -> dict[str, Command]:
    text = profiling.open_folder() / "words"
    generator = random.Random(1)
    text.write_text(" ".join(f"{generator.paretovariate(1):.4f}" for _ in range(500_000)))
    c, speed = profiling.program("gcc"), ["openssl", "speed", "-seconds", "2", "-bytes", "16384"]
    return {
        "sqlite3": ["sqlite3", ":memory:", profiling.SLOW_QUERY.format(rows=2_000_000)],
        "xz": ["xz", "-c", text],
        "python3": ["/usr/bin/python3", "-c", PYTHON_SCRIPT],
        "Rust, release": [profiling.program("rust"), 1500],
        "Go, stripped": [profiling.program("go"), 2000],
        "musl": [profiling.program("musl"), "in_libc", 2000],
        "1,000 frames of recursion": [c, "recursion", 1000, 1000],
        "under an unwritten 64 KB local": [c, "unwritten_local", 1000],
        "OpenSSL SHA-512": [*speed, "sha512"],
        "OpenSSL AES-GCM": [*speed, "-evp", "aes-128-gcm"],
        "OpenSSL RSA": [*speed, "rsa2048"],
    }


def whole_share(stacks: profiling.Stacks) -> float:
    whole = sum(ns for stack, ns in stacks.items() if len(stack) > 1 and stack[1] in ROOTS)
    return float(whole / max(1, stacks.sampled()))


def whole_stacks(profilers: Sequence[Profiler]) -> None:
    def cell(profiler: Profiler, name: str, program: Command) -> str:
        if profiler == Ours("preload") and name.startswith("Go"):
            return "static"
        flags = ["--native-only"] if isinstance(profiler, Ours) else []
        return f"{whole_share(record(profiler, 1000, [*flags, *program])[0]):.1%}"

    def rows() -> Iterator[Row]:
        for name, program in programs().items():
            yield [name, *(cell(profiler, name, program) for profiler in profilers)]

    table("Stacks that reach the root", ["Program", *(p.name for p in profilers)], rows())


def accuracy(profilers: Sequence[Profiler]) -> None:
    parts = {"one_part": 1 / 7, "two_parts": 2 / 7, "four_parts": 4 / 7}
    workloads = profiling.program("gcc")

    def shares(profiler: Profiler, hz: int) -> str:
        stacks, stdout = record(profiler, hz, [workloads, "shares", 10_000, 11_000_000])
        worst = max(abs(stacks.share(name) - share) for name, share in parts.items())
        return f"{100 * worst:.1f} points; {stacks.total() / float(stdout) / 1e9 - 1:+.1%}"

    def short_lived(profiler: Profiler) -> str:
        stacks, stdout = record(profiler, 100, [workloads, "forks", 20, 200])
        kernel_ns = float(stdout) * 1e9
        with_stack = stacks.through("main", "burn") / kernel_ns
        return f"{with_stack:.1%}; {stacks.total() / kernel_ns - 1:+.1%}"

    def rows() -> Iterator[Row]:
        for hz in (100, 1000):
            yield [f"1:2:4 at {hz:,} Hz: worst share; total", *(shares(p, hz) for p in profilers)]
        yield [
            "200 processes of 20 ms at 100 Hz: time with its stack; total",
            *map(short_lived, profilers),
        ]

    table("Error against the kernel's CPU time", ["Workload", *(p.name for p in profilers)], rows())
