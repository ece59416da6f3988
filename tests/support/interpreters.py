"""Records an interpreter, and makes the checks that Python, Ruby and PHP share.

A program that is profiled measures itself, and prints what it found as JSON on its last line.
"""

import gzip
import json
import re
from collections import Counter
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

import pytest
from sdks.reading import numbers, one

from support import profiling
from support.wire import decode

DISCARDED = "[lost]"


@pytest.fixture(params=["bpf", "memory"], scope="session")
def reading_mode(request):
    """Each way to read an interpreter's frames."""
    if request.param == "bpf" and (reason := profiling.refusal("bpf")):
        pytest.skip(reason)
    return request.param


class Frame(NamedTuple):
    name: str
    file: str
    line: int


@dataclass
class Sample:
    frames: tuple[Frame, ...]  # from the root
    count: int
    ns: int
    labels: dict
    binaries: tuple[str, ...]  # the file of each frame's machine code, or ""

    @cached_property
    def names(self):
        return tuple(frame.name for frame in self.frames)

    def names_in(self, path):
        """Returns the names of the frames that are in one source file."""
        return tuple(frame.name for frame in self.frames if frame.file == str(path))


class Samples(list):
    @classmethod
    def of_pprof(cls, path):
        profile = decode(gzip.decompress(Path(path).read_bytes()))
        strings = [text.decode() for text in profile[6]]
        mappings, locations, functions = (
            {one(entry, 1): entry for entry in map(decode, profile.get(number, []))}
            for number in (3, 4, 5)
        )

        def frame(line):
            function = functions[one(line, 1)]
            return Frame(strings[one(function, 2)], strings[one(function, 4)], one(line, 2))

        frames = {
            key: [frame(decode(line)) for line in location.get(4, [])]
            for key, location in locations.items()
        }
        binary_of = {
            key: strings[one(mappings.get(one(location, 2), {}), 5)]
            for key, location in locations.items()
        }
        units = [strings[one(decode(pair), 2)] for pair in profile[1]]

        def sample(fields):
            keys = list(numbers(fields.get(1, [])))
            stack = tuple(each for key in keys for each in frames[key])[::-1]
            binaries = tuple(binary_of[key] for key in keys for _ in frames[key])[::-1]
            values = dict(zip(units, numbers(fields[2]), strict=True))
            labels = {
                strings[one(label, 1)]: strings[one(label, 2)] or one(label, 3)
                for label in map(decode, fields.get(3, []))
            }
            return Sample(stack, values.get("count", 0), values["nanoseconds"], labels, binaries)

        return cls(sample(decode(message)) for message in profile.get(2, []))

    def ns(self):
        return sum(sample.ns for sample in self)

    def where(self, test):
        return Samples(filter(test, self))

    def through(self, *names):
        """Returns the samples that have these frames in this order, adjacent or not."""

        def matches(sample):
            frames = iter(sample.names)
            return all(name in frames for name in names)

        return self.where(matches)

    def by(self, key):
        """Returns each value of key(sample), with its part of the time."""
        parts, total = Counter(), self.ns()
        for sample in self:
            parts[key(sample)] += sample.ns / total
        return parts

    def lines_of(self, name):
        """Returns each line of a function, with its part of the function's time."""
        return self.through(name).by(lambda s: [f.line for f in s.frames if f.name == name][-1])


@dataclass
class Recording:
    samples: Samples
    stdout: str
    stderr: str

    @property
    def truth(self):
        return json.loads(self.stdout.splitlines()[-1])


def record(mode, *command, hz=2000, kind="cpu", flags=(), **options):
    """Runs `pyrometer record` to its end. The options are those of subprocess.Popen."""
    output = profiling.open_folder() / "profile.pb.gz"
    words = ["--sample-rate", hz, "--profile", kind, "-o", output, *flags, *command]
    run = profiling.start(mode, "record", *words, **options)
    stdout, stderr = run.communicate(timeout=240)
    assert run.returncode == 0, stderr
    return Recording(Samples.of_pprof(output), stdout, stderr)


def marked_line(path, mark):
    """Returns the number of the one line of a program that ends in the comment `line: MARK`."""
    lines = Path(path).read_text().splitlines()
    (number,) = (at for at, text in enumerate(lines, 1) if text.endswith(f" line: {mark}"))
    return number


def assert_shares(samples, seconds, points=2):
    """Compares functions' shares with the seconds that the program measured for each."""
    found = {name: samples.through(name).ns() for name in seconds}
    assert all(found.values()), found
    shares, expected = (
        {name: 100 * value / sum(values.values()) for name, value in values.items()}
        for values in (found, seconds)
    )
    assert shares == pytest.approx(expected, abs=points), (shares, expected)


def judge_chains(samples, first="a", second="b", depth=50):
    """For a program that mostly alternates between a0 ... a49 and b0 ... b49, in that order.

    Returns the parts of the time in each whole chain, "partway", "mixed", "discarded", "elsewhere".
    """
    link = re.compile(f"({first}|{second})([0-9]+)")

    def verdict(sample):
        links = [match.groups() for match in map(link.fullmatch, sample.names) if match]
        if not links:
            return "discarded" if DISCARDED in sample.names else "elsewhere"
        if links != [(links[0][0], str(place)) for place in range(len(links))]:
            return "mixed"
        return links[0][0] if len(links) == depth else "partway"

    return samples.by(verdict)


def assert_chains_stay_apart(samples, first="a", second="b", depth=50):
    parts = judge_chains(samples, first, second, depth)
    in_chains = 1 - parts["elsewhere"]
    assert parts[first] and parts[second], parts
    assert parts["mixed"] < 0.001 * in_chains, parts
    assert parts["discarded"] < 0.05 * in_chains, parts


def assert_deep_stacks_are_whole(samples, *, root, link, leaf, depth=1000):
    """For a program in which `root` leads to `depth` frames of `link`, and those to `leaf`."""
    deep = samples.through(leaf)
    assert deep.by(lambda sample: sample.names.count(link)).keys() == {depth}
    assert deep.through(root, link, leaf).ns() == deep.ns()
