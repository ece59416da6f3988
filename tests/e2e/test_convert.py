"""pyrometer convert: its formats, checked against public files and other tools."""

import gzip
import json
import shutil
import subprocess
from collections import Counter

import pytest
from support import PYROMETER, assert_fails_with_one_line, pyrometer

STACKS = "main 1\nmain;parse 2\nmain;parse;读 é 4\nmain;run<T>(a, b) 8\n"
NANOSECONDS = {"microseconds": 10**3, "seconds": 10**9}  # speedscope's times are read as these


def folded(path, *flags):
    return pyrometer("convert", path, "-o", "-", *flags).stdout


def counts(text, scale=1):
    lines = (line.rsplit(" ", 1) for line in text.splitlines())
    return [(stack, int(count) * scale) for stack, count in lines]


def self_values(text):
    values = Counter()
    for stack, count in counts(text):
        values[stack.split(";")[-1]] += count
    return values


def listed_totals(corpus, *folders):
    """Yields each file of these folders, with a sample type, its unit, and what to expect."""
    for name, types in json.loads((corpus / "totals.json").read_text()).items():
        if name.split("/")[0] in folders:
            for key, expected in types.items():
                yield corpus / name, *key.rsplit(":", 1), expected


@pytest.fixture
def stacks(tmp_path):
    path = tmp_path / "in.folded"
    path.write_text(STACKS)
    return path


@pytest.fixture
def two_types(tmp_path):
    """A pprof file with the types samples (3) and time (1.5 ms)."""
    profiles = [
        {"type": "sampled", "unit": unit, "samples": [[0]], "weights": [weight]}
        for unit, weight in [("none", 3), ("milliseconds", 1.5)]
    ]
    document = {"shared": {"frames": [{"name": "main"}]}, "profiles": profiles}
    pyrometer("convert", "-", "-o", tmp_path / "two.pb.gz", input=json.dumps(document))
    return tmp_path / "two.pb.gz"


@pytest.fixture(scope="module")
def go_pprof():
    if not shutil.which("go"):
        pytest.skip("no go on PATH")
    return lambda *args: subprocess.run(
        ["go", "tool", "pprof", *args], capture_output=True, text=True, check=True
    )


@pytest.mark.parametrize(
    "ending", [".pb.gz", ".pprof", ".folded", ".collapsed", ".txt", ".speedscope.json"]
)
def test_a_round_trip_keeps_every_stack(stacks, tmp_path, ending):
    pyrometer("convert", stacks, "-o", tmp_path / f"out{ending}")
    misnamed = (tmp_path / f"out{ending}").rename(tmp_path / "misnamed.svg")
    assert folded(misnamed) == STACKS


def test_a_format_of_one_type_gets_the_default_and_the_others_are_named(two_types):
    done = pyrometer("convert", two_types, "-o", "-")
    assert done.stdout == "main 1500000\n"
    assert "type time; --sample-type picks another: samples" in done.stderr
    assert folded(two_types, "--sample-type", "samples") == "main 3\n"


def test_pprof_keeps_every_type_and_opens_on_the_chosen_one(two_types, tmp_path):
    pyrometer("convert", two_types, "-o", tmp_path / "out.pb.gz", "--sample-type", "samples")
    assert folded(tmp_path / "out.pb.gz") == "main 3\n"
    assert folded(tmp_path / "out.pb.gz", "--sample-type", "time") == "main 1500000\n"


def test_an_unknown_sample_type_lists_those_there_are(two_types):
    done = pyrometer("convert", two_types, "-o", "-", "--sample-type", "heap", check=False)
    assert_fails_with_one_line(done, '"heap"', "samples, time")


@pytest.mark.parametrize(
    ("content", "words"),
    [
        (None, ["No such file", "give the path"]),
        (b"", ["empty", "give a profile"]),
        (b"a 1\nb two\n", ["line 2", "not a count"]),
        (gzip.compress(b"a 1\n")[:-3], ["gzip", "truncated", "again"]),
        (b"\x0a\x04\x08\x01", ["pprof", "byte 2", "again"]),
        (b'{"profiles":\n[}', ["speedscope", "line 2", "again"]),
        (gzip.compress(b"FLR\0\0\2"), ["JFR", "byte 0", "truncated"]),
    ],
    ids=["missing", "empty", "folded", "gzip", "pprof", "speedscope", "jfr"],
)
def test_bad_input_gets_one_line_and_spares_the_output(stacks, tmp_path, content, words):
    if content is not None:
        (tmp_path / "bad").write_bytes(content)
    done = pyrometer("convert", tmp_path / "bad", "-o", stacks, check=False)
    assert_fails_with_one_line(done, str(tmp_path / "bad"), *words)
    assert stacks.read_text() == STACKS


def test_missing_arguments_get_an_example(stacks):
    assert_fails_with_one_line(pyrometer("convert", stacks, check=False), "-o FILE", "cpu.svg")
    assert_fails_with_one_line(pyrometer("convert", "-o", "-", check=False), "one input file")


@pytest.mark.parametrize(
    ("flags", "expected"),
    [
        ([], b"\0\0\1\1m\0\2\2fa\5\0\2fb\7\0"),
        (["--format", "tree"], b"\0\0\1\1m\0\2\2fa\5\0\2fb\7\0"),
        (["--format=trie"], b"\0\0\1\3m;f\0\2\1a\5\0\1b\7\0"),
    ],
    ids=["default", "tree", "trie"],
)
def test_as_a_filter_it_writes_a_tree_or_a_trie(tmp_path, flags, expected):
    text = "m;fa 5\nm;fb 7\n"
    command = [PYROMETER, "convert", *flags]
    done = subprocess.run(command, input=text.encode(), capture_output=True, check=True)
    assert done.stdout == expected
    (tmp_path / "binary").write_bytes(expected)
    assert folded(tmp_path / "binary") == text


def test_the_java_agents_format_variable_is_not_taken_for_ours(stacks, monkeypatch):
    monkeypatch.setenv("PYROSCOPE_FORMAT", "jfr")
    assert folded(stacks) == STACKS
    done = pyrometer("convert", stacks, "--format", "pprof", check=False)
    assert_fails_with_one_line(done, "tree or trie", "--input-format")


def test_a_format_that_the_content_cannot_tell_is_named_by_a_flag(tmp_path):
    path = tmp_path / "in"
    path.write_text("a;b\na;b\n")
    assert_fails_with_one_line(pyrometer("convert", path, "-o", "-", check=False), '"lines"')
    assert folded(path, "--input-format", "lines") == "a;b 2\n"
    path.write_bytes(b"\0\0\1\1f\0\2\1a\5\0\1b\7\0")
    assert "--input-format trie" in pyrometer("convert", path, "-o", "-").stderr
    assert folded(path, "--input-format", "trie") == "fa 5\nfb 7\n"


def test_fractional_counts_survive_every_format_that_can_be_read_back(tmp_path):
    for ending in (".pb.gz", ".folded", ".speedscope.json"):
        pyrometer("convert", "-", "-o", tmp_path / f"out{ending}", input="a 0.25\nb 3\n")
        assert folded(tmp_path / f"out{ending}") == "a 0.250000\nb 3\n"


def test_public_pprof_and_folded_files_give_their_listed_totals(corpus, tmp_path):
    cases = list(listed_totals(corpus, "pprof", "folded"))
    assert cases
    for path, sample_type, unit, expected in cases:
        text = folded(path, "--sample-type", sample_type)
        values = self_values(text)
        assert sum(values.values()) == expected["total"], path
        if "top_self" in expected:
            name, value = expected["top_self"]
            assert values[name] == value == max(values.values()), path
        for ending, scale in [(".pb.gz", 1), (".speedscope.json", NANOSECONDS.get(unit, 1))]:
            copy = tmp_path / f"copy{ending}"
            pyrometer("convert", path, "-o", copy, "--sample-type", sample_type)
            assert counts(folded(copy)) == counts(text, scale), (path, ending)


def test_public_speedscope_files_give_their_listed_totals(corpus):
    cases = list(listed_totals(corpus, "speedscope"))
    assert cases
    for path, _, unit, expected in cases:
        scale = NANOSECONDS.get(unit, 1)
        assert sum(self_values(folded(path)).values()) == expected["total"] * scale, path


def test_public_perf_v8_and_otlp_files_give_their_listed_totals(corpus):
    cases = list(listed_totals(corpus, "perf", "v8", "otlp"))
    assert cases
    for path, sample_type, _, expected in cases:
        values = self_values(folded(path, "--sample-type", sample_type))
        assert sum(values.values()) == expected["total"], path


def test_public_jfr_files_give_their_listed_totals(corpus):
    cases = list(listed_totals(corpus, "jfr"))
    assert cases
    for path, type_id, _, expected in cases:
        name, sample_type = type_id.split(":")
        column = f"{name}_{sample_type}" if name in ("mutex", "block") else sample_type
        values = self_values(folded(path, "--sample-type", column))
        # Delays are listed as the file has them, in ticks. Each event's is rounded to a nanosecond.
        ticks_per_second = int.from_bytes(gzip.decompress(path.read_bytes())[56:64], "big")
        scale, slack = (10**9 / ticks_per_second, 1000) if sample_type == "delay" else (1, 0)
        assert abs(sum(values.values()) - expected["total"] * scale) <= slack, (path, type_id)
        top, value = expected["top_self"]
        assert values[top] == max(values.values()), (path, type_id)
        assert abs(values[top] - value * scale) <= slack, (path, type_id)


def test_go_tool_pprof_reads_our_file_without_looking_for_a_binary(stacks, tmp_path, go_pprof):
    pyrometer("convert", stacks, "-o", tmp_path / "out.pb.gz")
    done = go_pprof("-top", tmp_path / "out.pb.gz")
    assert done.stderr == ""
    assert "100% of 15 total" in done.stdout
    rows = [line.split(maxsplit=5) for line in done.stdout.splitlines()[-4:]]
    assert [(row[5], row[0], row[3]) for row in rows] == [
        ("run<T>(a, b)", "8", "8"),
        ("读 é", "4", "4"),
        ("parse", "2", "6"),
        ("main", "1", "15"),
    ]


@pytest.mark.parametrize("name", ["go-cpu-labels.pb.gz", "go-heap.pb.gz"])
def test_go_tool_pprof_sees_no_change_in_a_converted_go_profile(corpus, tmp_path, go_pprof, name):
    original, copy = corpus / "pprof" / name, tmp_path / "copy.pb.gz"
    pyrometer("convert", original, "-o", copy)
    for report in (["-top", "-lines", "-nodefraction=0"], ["-tags"]):
        ours = go_pprof(*report, copy)
        assert ours.stderr == ""
        assert ours.stdout == go_pprof("-symbolize=none", *report, original).stdout
