"""The crate beside pprof-rs and the pyroscope crate, and the wheel beside pyroscope-io."""

import shutil
import sys
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from statistics import median

from report import Row, table
from support import PYROMETER, ROOT
from support.packages import run
from support.profiling import open_folder
from support.server import Server

ROUNDS = 3
Trial = Callable[[], list[float]]


def medians(trials: dict[str, Trial]) -> dict[str, list[float]]:
    """They take turns, so that all meet the same machine."""
    rounds = [{name: trial() for name, trial in trials.items()} for _ in range(ROUNDS)]
    return {
        name: [median(values) for values in zip(*(one[name] for one in rounds), strict=True)]
        for name in trials
    }


def seconds_through(stacks: dict[str, int], name: str) -> float:
    return sum(ns for stack, ns in stacks.items() if name in stack) / 1e9


def try_rust(program: Path) -> list[float]:
    with Server(open_folder()) as server:
        file = open_folder() / "profile.pb"
        printed = run(program, server.url if program.name == "agent" else file).stdout
        if file.exists():
            server.ingest("measured", file.read_bytes(), format="pprof")
        stacks = server.stacks()
    handler_us, added_mb, used, in_libc = map(float, printed.split())
    total, kept = (seconds_through(stacks, name) for name in ("descend", "in_libc"))
    return [handler_us, added_mb, total / used, (kept / total) / (in_libc / used)]


def rust(peers: Path | None) -> None:
    target = ROOT / ".cache/cargo/bench"
    variables = {"CARGO_TARGET_DIR": target, "PYROMETER_BUILD": PYROMETER.parent}
    run("cargo", "build", "--release", cwd=ROOT / "bench/rust", **variables)
    programs = {"`ProfilerGuard`": target / "release/guard", "The agent": target / "release/agent"}
    if peers:
        programs |= {"pprof-rs": peers / "guard", "The pyroscope crate": peers / "agent"}
    found = medians({name: partial(try_rust, path) for name, path in programs.items()})
    header = ["", "In the handler", "Memory added", "Total, of the kernel's", "Share of libc kept"]
    rows = (
        [name, f"{us:.1f} µs", f"{mb:.1f} MB", f"{total:.1%}", f"{libc:.0%}"]
        for name, (us, mb, total, libc) in found.items()
    )
    table("Rust, at 1,000 Hz", header, rows)


def try_python(interpreter: Path | str, package: str, path: Path | str) -> list[float]:
    with Server(open_folder()) as server:
        script = Path(__file__).with_name("deep_agent.py")
        printed = run(interpreter, script, package, server.url, PYTHONPATH=path).stdout
        others, own, added_mb = map(float, printed.split())
        return [others / own, added_mb, seconds_through(server.stacks(), "descend") / own]


def python_rows(peer: Path | None) -> Iterator[Row]:
    site = open_folder()
    shutil.copytree(ROOT / "bindings/python/pyrometer", site / "pyrometer")
    shutil.copy(PYROMETER.with_name("libpyrometer.so"), site / "pyrometer")
    trials: dict[str, Trial] = {
        "Ours": partial(try_python, peer or sys.executable, "pyrometer", site)
    }
    if peer:
        trials["pyroscope-io"] = partial(try_python, peer, "pyroscope", "")
    for name, (cpu, mb, total) in medians(trials).items():
        yield [name, f"{cpu:.2%}", f"{mb:.1f} MB", f"{total:.1%}"]


def python(peer: Path | None) -> None:
    header = ["", "CPU added", "Memory added", "Total, of the kernel's"]
    table("Python, 50 frames deep at 100 Hz", header, python_rows(peer))
