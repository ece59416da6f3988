"""pyrometer upload: files get to a server under the types, labels and times that it reports."""

import json
import re
import time
from datetime import UTC, datetime

import pytest
from support import assert_fails_with_one_line, pyrometer
from support.server import CPU, Server

YESTERDAY = int(time.time()) - 86400
PERF = "app 7 {0}.000000: 250 cpu-clock:\n\t11a9 work (/app)\n\napp 7 {0}.500000: 250 cpu-clock:\n"


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    with Server(tmp_path_factory.mktemp("storage")) as running:
        yield running


@pytest.fixture
def upload(server, tmp_path):
    """Writes files of these names and contents, and uploads them."""

    def call(files, *flags, check=True):
        for name, content in files.items():
            (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        address = ["--server-address", server.url]
        return pyrometer("upload", *files, *address, *flags, cwd=tmp_path, check=check)

    return call


def of(service):
    return f'{{service_name="{service}"}}'


def around(second):
    return {"start": second * 1000 - 1, "end": second * 1000 + 1000}


def stored_types(done):
    return re.findall(r"stored .* of (\S+) for ", done.stdout)


def test_bare_counts_become_cpu_time_under_the_given_name_and_tags(server, upload):
    flags = ["--application-name", "shop{env=prod}", "--tag", "zone=eu", "--sample-rate", "50"]
    done = upload({"a.folded": "main;work 3\nmain 0.5\n"}, *flags)
    assert done.stdout.startswith(f"a.folded: stored 70.0 ms of {CPU} for shop at 20")
    stacks = server.stacks('{service_name="shop",env="prod",zone="eu"}')
    assert stacks == {"main;work": 60_000_000, "main": 10_000_000}


def test_each_file_is_recognised_and_names_its_service_by_default(server, upload):
    upload({"trie.bin": b"\0\0\1\3m;f\0\2\1a\5\0\1b\7\0", "tree.x.y": b"\0\0\1\1m\0\1\1f\2\0"})
    assert server.stacks(of("trie")) == {"m;fa": 50_000_000, "m;fb": 70_000_000}
    assert server.stacks(of("tree")) == {"m;f": 20_000_000}
    upload({"lines": "m;f\nm;f\n"}, "--input-format", "lines")
    assert server.stacks(of("lines")) == {"m;f": 20_000_000}


def test_a_file_keeps_its_own_time_and_counts_once_when_sent_again(server, upload):
    for _ in range(2):
        done = upload({"history": PERF.format(YESTERDAY)})
    assert stored_types(done) == ["process_cpu:samples:count:cpu:nanoseconds", CPU]
    assert f"at {datetime.fromtimestamp(YESTERDAY, UTC):%FT%TZ}" in done.stdout
    assert server.stacks(of("history"), **around(YESTERDAY)) == {"app;work": 250, "app": 250}


def test_a_flag_overrides_the_time_and_a_slip_in_it_is_refused(server, upload):
    files = {"moved": PERF.format(YESTERDAY)}
    assert_fails_with_one_line(upload(files, "--time", "yesterdya", check=False), "--time")
    upload(files, "--time", YESTERDAY + 600)
    assert server.total(of("moved"), **around(YESTERDAY + 600)) == server.total(of("moved")) == 500


def test_each_kind_in_a_file_gets_a_type_of_its_own(server, upload):
    profiles = [
        {"type": "sampled", "unit": unit, "samples": [[0]], "weights": [weight]}
        for unit, weight in [("bytes", 64), ("milliseconds", 1.5)]
    ]
    document = {"shared": {"frames": [{"name": "main"}]}, "profiles": profiles}
    done = upload({"mixed.json": json.dumps(document)})
    assert stored_types(done) == ["memory:space:bytes::", CPU]
    assert server.stacks(of("mixed"), "memory:space:bytes::") == {"main": 64}
    assert server.stacks(of("mixed")) == {"main": 1_500_000}


def test_a_whole_type_id_says_what_the_values_are(server, upload):
    heap = "memory:alloc_space:bytes:space:bytes"
    assert stored_types(upload({"heap": "main 4096\n"}, "--profile-type", heap)) == [heap]
    assert server.stacks(of("heap"), heap) == {"main": 4096}
    done = upload({"two": PERF.format(1)}, "--profile-type", heap, check=False)
    assert_fails_with_one_line(done, "2 sample types", "--profile-type memory")


def test_a_bad_file_is_named_and_the_others_are_stored(server, upload):
    done = upload({"bad": "a 1\nb x\n", "zero": "a 0\n", "good": "a 1\n"}, check=False)
    assert done.returncode == 1
    assert "bad: line 2" in done.stderr
    assert "1 of 3 files failed" in done.stderr
    assert "zero: stored nothing" in done.stdout
    assert (server.total(of("bad")), server.total(of("good"))) == (0, 10_000_000)


def test_a_refusal_is_passed_on_and_nothing_is_said_to_be_stored(upload):
    done = upload({"future": "a 1\n"}, "--time", "2200-01-01", check=False)
    assert_fails_with_one_line(done, "future: uploading to", "status 400")
    assert done.stdout == ""


def test_public_files_are_stored_with_the_totals_that_convert_gives(server, corpus):
    cases = [  # a file, its type on the server, and its type for convert
        ("pprof/go-cpu-labels.pb.gz", CPU, "cpu"),
        ("pprof/go-heap.pb.gz", "memory:inuse_space:bytes:space:bytes", "inuse_space"),
        ("pprof/dotnet.pb.gz", CPU, "cpu"),
        ("pprof/node-wall.pb.gz", "wall:wall:microseconds:wall:microseconds", "wall"),
        ("jfr/cpu-lock-alloc.jfr.gz", "mutex:delay:nanoseconds:mutex:count", "mutex_delay"),
        ("otlp/ebpf.pb", "off_cpu:off_cpu:nanoseconds::", "off_cpu"),
        ("v8/node10.cpuprofile", "wall:wall:nanoseconds:wall:nanoseconds", "wall"),
    ]
    paths = [corpus / name for name, *_ in cases]
    pyrometer("upload", *paths, "--server-address", server.url, "--time", "now")
    for path, (_, type_id, column) in zip(paths, cases, strict=True):
        lines = pyrometer("convert", path, "-o", "-", "--sample-type", column).stdout.splitlines()
        total = sum(int(line.rsplit(" ", 1)[1]) for line in lines)
        assert server.total(of(path.name.split(".")[0]), type_id) == total > 0, path


def test_a_public_jfr_file_gets_the_labels_that_came_beside_it(server, corpus):
    labels = ["--jfr-labels", corpus / "jfr/labelled.labels.pb.gz"]
    flags = [*labels, "--server-address", server.url, "--time", "now"]
    pyrometer("upload", corpus / "jfr/labelled.jfr.gz", *flags)
    one_thread = server.total('{service_name="labelled",thread_name="pool-2-thread-1"}')
    assert 0 < one_thread < server.total(of("labelled")) == 21_880_000_000
