"""How often `pyrometer diff` is right, on real profiles of the example shop.

Each round profiles four versions at once, and compares them with the unchanged code of the round
before, so the two sides share neither a process nor a moment.
"""

import json
import subprocess
from collections import Counter
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from statistics import median
from typing import Any

from report import Row, table
from support import ROOT, profiling, pyrometer
from support.server import Server

RUNS = 20
CORES = 0.33  # that unchanged code keeps busy
REGRESSION, SPEED_UP = 0.05, 0.25
LOOP = "for (volatile long spin = 0; spin < {}; spin++);"


@dataclass
class Setting:
    hz: int
    seconds: int
    suspects: list[str]  # which take turns at being slow


SETTINGS = [
    Setting(100, 30, ["rank_results", "parse_cart", "write_price", "render_results"]),
    Setting(5000, 6, ["edit_distance"]),  # the costliest, where chance hides the most
]


def build_shop(function: str = "main", code: str = "", helper: str = "") -> Path:
    """Builds it with `code` at the start of a function."""
    source = (ROOT / "examples/shop.c").read_text()
    body = source.index("\n{\n", source.index(f" {function}(")) + 3
    folder: Path = profiling.open_folder()
    (folder / "shop.c").write_text(helper + source[:body] + code + source[body:])
    subprocess.run(
        ["cc", "-O2", "-g", "shop.c", "-oshop", "-lm", "-pthread"], cwd=folder, check=True
    )
    return folder / "shop"


def calibrate(program: Path, rate: float) -> dict[str, int]:
    """Returns the nanoseconds of each stack in 4 seconds."""
    out = program.with_suffix(".folded")
    command = ["timeout", 4, program, "shop", rate]
    pyrometer("record", "--sample-rate", 5000, "-o", out, *command, check=False)
    lines = (line.rsplit(" ", 1) for line in out.read_text().splitlines())
    return {stack: int(value) for stack, value in lines}


def spins_for_all_time(function: str, rate: float) -> float:
    """How long a loop in a function must be to double the program's cost."""
    spins = 30.0 if function in ("edit_distance", "write_price") else 30_000.0
    for _ in range(2):
        helper = f"__attribute__((noinline)) void planted(void) {{ {LOOP.format(round(spins))} }}\n"
        stacks = calibrate(build_shop(function, "planted();", helper), rate)
        planted = sum(value for stack, value in stacks.items() if stack.endswith("planted"))
        spins *= 2 * REGRESSION * (sum(stacks.values()) - planted) / planted
    return spins / (2 * REGRESSION)


def profile(url: str, name: str, setting: Setting, program: Path, rate: float) -> None:
    flags = ["--server-address", url, "--application-name", name, "--sample-rate", setting.hz]
    flags += ["--upload-interval", f"{max(setting.seconds // 8, 1)}s"]
    pyrometer("exec", *flags, "timeout", setting.seconds, program, "shop", rate, check=False)


def record(server: Server, setting: Setting) -> None:
    plain = build_shop()
    rate = 200 * CORES * 4e9 / sum(calibrate(plain, 200).values())
    spins = {name: spins_for_all_time(name, rate) for name in setting.suspects}
    for run in range(RUNS + 1):
        suspect = setting.suspects[run % len(setting.suspects)]
        slow, slower = (
            build_shop(suspect, LOOP.format(round(part * spins[suspect])))
            for part in (REGRESSION, SPEED_UP)
        )
        versions = {"same": (plain, rate), "busy": (plain, 2 * rate)}
        versions |= {"slow": (slow, rate), "slower": (slower, rate)}
        with ThreadPoolExecutor(len(versions)) as pool:
            for name, version in versions.items():
                pool.submit(profile, server.url, f"{name}{run}", setting, *version)


def findings(server: Server, before: str, after: str, as_files: bool) -> list[dict[str, Any]]:
    flags = ["--server-address", server.url, "--from", "1d"]
    sides: list[Any] = [before, after]
    if as_files:
        sides = [profiling.open_folder() / "side.pb.gz" for _ in sides]
        for name, path in zip((before, after), sides, strict=True):
            pyrometer("query", "export", name, *flags, "-o", path)
    return list(json.loads(pyrometer("diff", *sides, *flags, "--json").stdout).get("findings", []))


def judge(server: Server, setting: Setting, as_files: bool) -> Row:
    counts: Counter[str] = Counter()
    sizes = []
    for run in range(1, RUNS + 1):
        suspect, base = setting.suspects[run % len(setting.suspects)], f"same{run - 1}"
        for first in findings(server, base, f"slow{run}", as_files)[:1]:
            if first["function"] == suspect:
                counts.update(first=1, significant=first.get("significant", 0))
                sizes.append(first["percent"])
        for name, before, after, guilty in (
            ("same", base, f"same{run}", ""),
            ("busy", base, f"busy{run}", ""),
            ("faster", f"slower{run}", base, suspect),
        ):
            found = findings(server, before, after, as_files)
            counts[name] += any(f.get("significant") and f["function"] != guilty for f in found)
    return [
        f"{setting.seconds} s at {setting.hz:,} Hz, {'files' if as_files else 'queries'}",
        f"{median(sizes or [0]):.1f}%",
        *(str(counts[name]) for name in ("first", "significant", "same", "busy", "faster")),
    ]


def rows() -> Iterator[Row]:
    for setting in SETTINGS:
        with Server(profiling.open_folder()) as server:
            record(server, setting)
            yield from (judge(server, setting, as_files) for as_files in (False, True))


def verdicts(_: object) -> None:
    header = ["Each side", "Regression", "Ranks first", "And is significant"]
    header += ["Alarms: unchanged", "Under doubled load", "Beside a speed-up"]
    table(f"What changed, in {RUNS} runs", header, rows())
