"""Builds programs against libpyrometer, runs them, and reads the pprof files that they write."""

import gzip
import re
import shutil
import subprocess
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from support import PYROMETER, ROOT, wire
from support.profiling import C_FLAGS, PROGRAMS, Stacks, open_folder

BUILD = PYROMETER.parent


@cache
def setting(name):
    """Returns a CMake variable of the build under test, or ""."""
    found = re.search(rf"^{name}:\w+=(.*)$", (BUILD / "CMakeCache.txt").read_text(), re.M)
    return found[1] if found else ""


def sanitizers():
    """Returns the sanitizers of the build under test, as in "address,undefined", or ""."""
    return setting("PYRO_SANITIZE")


def compiler(source):
    """Returns the command for a C or C++ file that suits the library's compiler and sanitizers."""
    is_clang = "clang" in Path(setting("CMAKE_C_COMPILER")).resolve().name
    is_c = Path(source).suffix == ".c"
    command = [("clang" if is_c else "clang++") if is_clang else ("gcc" if is_c else "g++")]
    if sanitizers():
        command += [f"-fsanitize={sanitizers()}", "-fno-sanitize-recover=all"]
        command += [] if is_clang else ["-static-libasan", "-static-libubsan"]
    return command


@cache
def folder():
    """Returns a folder that any user may read, with a copy of the shared library."""
    place = open_folder()
    shutil.copy(BUILD / "libpyrometer.so", place / "libpyrometer.so.0")
    (place / "libpyrometer.so").symlink_to("libpyrometer.so.0")
    return place


@cache
def program(source, *flags, linked=True):
    """Compiles a file of tests/programs, with debug information, and returns the result.

    `flags` come last, so they may name libraries or be -shared. Without `linked`, libpyrometer is
    left out.
    """
    output = open_folder() / Path(source).stem
    library = [f"-L{folder()}", f"-Wl,-rpath,{folder()}", "-lpyrometer"] if linked else []
    common = [*C_FLAGS, "-g", "-Wall", "-D_GNU_SOURCE=1", f"-I{ROOT / 'include'}"]
    command = [*compiler(source), *common, "-o", output, PROGRAMS / source, *library, *flags]
    subprocess.run(command, check=True)
    return output


def run(*command, check=True, timeout=120, **options):
    """Runs a program to its end, capturing text. With check, it must succeed."""
    words = [str(word) for word in command]
    text = {"capture_output": True, "text": True, "errors": "replace"}
    done = subprocess.run(words, timeout=timeout, **text, **options)
    assert not check or done.returncode == 0, f"{words} gave {done.returncode}: {done.stderr}"
    return done


@dataclass(frozen=True)
class Frame:
    name: str
    file: str
    line: int
    module: str
    address: int
    is_inlined: bool


@dataclass
class Sample:
    frames: tuple  # from the root
    values: dict  # by type
    labels: dict  # text or numbers

    @property
    def stack(self):
        return tuple(frame.name for frame in self.frames)


def _first(message, field):
    return message.get(field, [0])[0]


def _signed(number):
    return number - (number >> 63 << 64)


def _packed(message, field):
    numbers, number, shift = [], 0, 0
    for byte in b"".join(message.get(field, [])):
        number, shift = number | (byte & 127) << shift, shift + 7
        if byte < 128:
            numbers.append(_signed(number))
            number = shift = 0
    return numbers


class Profile:
    """A pprof profile, from a path or from bytes, gzipped or not."""

    def __init__(self, source):
        data = source if isinstance(source, bytes) else Path(source).read_bytes()
        self._fields = wire.decode(gzip.decompress(data) if data[:2] == b"\x1f\x8b" else data)
        self._strings = [text.decode() for text in self._fields[6]]
        self.units = {self._text(kind, 1): self._text(kind, 2) for kind in self._messages(1)}
        self.types = list(self.units)
        self.time_ns, self.duration_ns, self.period = (_first(self._fields, n) for n in (9, 10, 12))
        self._mappings, self._functions = self._by_id(3), self._by_id(5)
        frames = {key: self._frames(location) for key, location in self._by_id(4).items()}
        self.samples = [
            Sample(
                tuple(frame for key in reversed(_packed(sample, 1)) for frame in frames[key]),
                dict(zip(self.types, _packed(sample, 2), strict=True)),
                dict(self._label(wire.decode(label)) for label in sample.get(3, [])),
            )
            for sample in self._messages(2)
        ]

    def stacks(self, kind=None, **labels):
        """Returns one type's values, by default the last's, of the samples with these labels.

        A label that is given as None must be absent.
        """
        stacks = Stacks()
        for sample in self.samples:
            value = sample.values[kind or self.types[-1]]
            if value and all(sample.labels.get(name) == want for name, want in labels.items()):
                stacks[sample.stack] += value
        return stacks

    def label_values(self, name):
        return {sample.labels[name] for sample in self.samples if name in sample.labels}

    def _messages(self, field):
        return [wire.decode(data) for data in self._fields.get(field, [])]

    def _by_id(self, field):
        return {_first(message, 1): message for message in self._messages(field)}

    def _text(self, message, field):
        return self._strings[_first(message, field)]

    def _label(self, label):
        return self._text(label, 1), self._text(label, 2) or _signed(_first(label, 3))

    def _frames(self, location):
        module = self._text(self._mappings.get(_first(location, 2), {}), 5)
        lines = [wire.decode(line) for line in location.get(4, [b""])]
        frames = []
        for depth, line in enumerate(reversed(lines)):
            function = self._functions.get(_first(line, 1), {})
            name, file = self._text(function, 2), self._text(function, 4)
            frames.append(
                Frame(name, file, _first(line, 2), module, _first(location, 3), depth > 0)
            )
        return frames
