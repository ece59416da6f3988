"""The profilers that the benchmarks compare: ours in each mode, and perf."""

import re
import subprocess
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from support import profiling

Command = Sequence[str | int | Path]


@dataclass(frozen=True)
class Ours:
    mode: str

    @property
    def name(self) -> str:
        return {"bpf": "BPF mode", "perf": "perf events mode", "preload": "preload mode"}[self.mode]

    def command(self, hz: int, output: Path) -> Command:
        binary = profiling.public_binary()
        return [binary, "record", "--mode", self.mode, "--sample-rate", hz, "-o", output]

    def stacks(self, output: Path, hz: int) -> profiling.Stacks:
        return profiling.Stacks.of_folded(output.read_text())


@dataclass(frozen=True)
class Perf:
    """perf record --call-graph dwarf, which copies 8 KB of each stack unless told otherwise."""

    path: str
    copy_bytes: int

    @property
    def name(self) -> str:
        return f"perf, dwarf {round(self.copy_bytes / 1024)} KB"

    def command(self, hz: int, output: Path) -> Command:
        graph = ["--call-graph", f"dwarf,{self.copy_bytes}", "--no-buildid-cache"]
        return [self.path, "record", "-e", "cpu-clock", "-F", hz, *graph, "-o", output, "--"]

    def stacks(self, output: Path, hz: int) -> profiling.Stacks:
        script = [self.path, "script", "-f", "-i", str(output), "-F", "comm,ip,sym,dso"]
        script += ["--max-stack", "8192", "--no-inline"]
        text = subprocess.run(script, capture_output=True, text=True, errors="replace").stdout
        stacks = profiling.Stacks()
        for sample in filter(str.strip, text.split("\n\n")):
            frames = re.findall(r"^\s+([0-9a-f]+) (.*) \((.*)\)$", sample, re.MULTILINE)
            names = [name_frame(*frame) for frame in reversed(frames) if frame[0] != "f" * 16]
            stacks[("process", *names)] += 10**9 // hz
        return stacks


def name_frame(offset: str, symbol: str, file: str) -> str:
    """A stripped program has no symbol for its entry point, so that is found by its address."""
    if symbol == "[unknown]" and file.startswith("/") and Path(file).is_file():
        with open(file, "rb") as elf:
            entry = int.from_bytes(elf.read(32)[24:], "little")
        # perf gives file offsets, and a program that is not position-independent starts at 4 MB.
        if 0 <= int(offset, 16) - entry % 0x400000 < 64:
            return "_start"
    return symbol


Profiler = Ours | Perf


def launch(profiler: Profiler, hz: int, program: Command) -> tuple[subprocess.Popen[bytes], Path]:
    """Starts a recording. Our perf events mode runs as an ordinary user, as people use it."""
    output = profiling.open_folder() / "profile.folded"
    words = [str(word) for word in (*profiler.command(hz, output), *program)]
    user = profiling.as_ordinary_user() if profiler == Ours("perf") else {}
    pipe = subprocess.PIPE
    return subprocess.Popen(words, stdout=pipe, stderr=pipe, cwd="/", **user), output


def finish(run: subprocess.Popen[bytes]) -> bytes:
    stdout, stderr = run.communicate()
    if run.returncode:
        raise SystemExit(f"{run.args!r} failed: {stderr.decode()}")
    return stdout


def record(profiler: Profiler, hz: int, program: Command) -> tuple[profiling.Stacks, bytes]:
    """Returns the stacks, and what the program printed."""
    run, output = launch(profiler, hz, program)
    stdout = finish(run)
    stacks = profiler.stacks(output, hz)
    output.unlink()
    return stacks, stdout
