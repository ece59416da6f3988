"""What the agent adds to a small program's memory, and how long it takes to stop.

The peer is a program that does with the pyroscope crate what agent.c does, and prints the same.
"""

import os
from collections.abc import Iterator
from pathlib import Path
from statistics import median

from report import Row, table
from support import library, profiling
from support.agent import certificate, mock_server
from support.server import Server

ROUNDS, SECONDS = 3, 1.5
SOURCE = Path(__file__).with_name("agent.c")


def measure(program: Path, url: str, **variables: str) -> list[float]:
    stdout = library.run(program, url, SECONDS, env={**os.environ, **variables}).stdout
    return [float(word) for word in stdout.split()]


def memory_and_stop(peer: Path | None) -> None:
    ours = library.program(SOURCE)
    # Our figures count the loading of the library too.
    bare_kb = measure(library.program(SOURCE, "-DWITHOUT_AGENT", linked=False), "")[1]

    def rows(url: str, tls_url: str) -> Iterator[Row]:
        cases: dict[str, tuple[Path, str, dict[str, str]]] = {
            "Pyrometer, CPU": (ours, url, {}),
            "Pyrometer, all four kinds": (ours, url, {"PYROMETER_PROFILE": "cpu,wall,heap,lock"}),
            "Pyrometer, CPU, TLS": (ours, tls_url, {"PYROMETER_CA_FILE": str(certificate()[0])}),
        }
        if peer:
            cases["pyroscope crate, CPU"] = (peer, url, {})
        added: dict[str, list[float]] = {name: [] for name in cases}
        stops: dict[str, list[float]] = {name: [] for name in cases}
        for _ in range(ROUNDS):
            for name, (program, address, variables) in cases.items():
                before_kb, peak_kb, seconds = measure(program, address, **variables)
                added[name].append((peak_kb - (bare_kb if program == ours else before_kb)) / 1024)
                stops[name].append(seconds * 1000)
        first_mb, first_ms = (median(of["Pyrometer, CPU"]) for of in (added, stops))
        for name in cases:
            mb, ms = median(added[name]), median(stops[name])
            yield [name, f"{mb:.1f}", f"{mb / first_mb:.2f}", f"{ms:.0f}", f"{ms / first_ms:.2f}"]

    header = ["Agent", "Peak memory added, MB", "Ratio", "Time to stop, ms", "Ratio"]
    with Server(profiling.open_folder()) as server, mock_server("https") as tls:
        table("The agent in a small program", header, rows(server.url, tls.url))
