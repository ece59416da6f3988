"""POST /ingest: what each format, name and parameter comes to mean."""

import gzip
import json

import pytest
from support.server import CPU, Server, assert_refused
from support.wire import form, pprof

T = 1_700_000_000
TICK = 10_000_000
GZIP = {"Content-Encoding": "gzip"}


@pytest.fixture
def server(tmp_path):
    with Server(tmp_path / "data", "--max-decoded-mib", "1") as running:
        yield running


def oldest_time(server):
    return int(server.rpc("GetProfileStats")["oldestProfileTime"])


def test_folded_counts_become_cpu_time_under_the_names_labels(server):
    reply = server.ingest("shop.cpu{env=é 1}", "main;a b 2\r\nmain 1", start=T, spyName="gospy")
    assert reply.body == b""
    selector = '{service_name="shop",env="é 1",pyroscope_spy="gospy"}'
    assert server.stacks(selector) == {"main;a b": 2 * TICK, "main": TICK}
    assert oldest_time(server) == T * 1000


def test_the_prefixed_path_takes_raw_braces_and_unknown_parameters(server):
    path = "/pyroscope/ingest?name=shop{env=prod}&format=what&units=&other=1"
    assert server.request("POST", path, "main 1").status == 200
    assert server.total('{env="prod",pyroscope_spy="unknown"}') == TICK


def test_a_line_without_a_space_is_passed_over(server):
    server.ingest("shop", "heading\nmain 1\n")
    assert server.stacks() == {"main": TICK}


@pytest.mark.parametrize(
    ("name", "rate", "service", "profile_type", "value"),
    [
        ("my.app", "", "my.app", CPU, 3 * TICK),
        ("my.app.itimer", 7, "my.app", CPU, 3 * 142_857_142),
        ("app", "-5", "app", CPU, 3 * TICK),
        ("app", "99.5", "app", CPU, 3 * TICK),
        ("app.cpu", 0, "app", "process_cpu:samples:count::", 3),
        ("app.seconds", 1000, "app", "wall:wall:nanoseconds:cpu:nanoseconds", 3_000_000),
        ("app.wall", 0, "app", "wall:samples:count::", 3),
        ("app.inuse_space", 100, "app", "memory:inuse_space:bytes::", 3),
        ("app.bytes", 100, "app", "memory:samples:bytes::", 3),
        ("app.goroutines", 0, "app", "goroutine:goroutines:count::", 3),
        ("app.lock_duration", 100, "app", "block:delay:nanoseconds::", 3),
    ],
)
def test_suffix_and_rate_give_the_type(server, name, rate, service, profile_type, value):
    server.ingest(name, "main 3", sampleRate=rate)
    assert server.profile_types() == [profile_type]
    assert server.total(f'{{service_name="{service}"}}', profile_type) == value


def test_a_given_service_name_moves_the_app_to_app_name(server):
    server.ingest("shop.cpu{service_name=web}", "main 1")
    assert server.total('{service_name="web",app_name="shop"}') == TICK


def test_empty_uploads_and_a_spans_copy_succeed_and_store_nothing(server):
    server.ingest("shop{profile_id=abc}", "main 1")
    server.ingest("shop", "")
    server.ingest("shop", b"", format="pprof")
    server.ingest("shop", pprof({}), format="pprof")
    server.ingest("shop", **form(profile=b""))
    assert server.rpc("GetProfileStats") == {}


def test_gzip_is_known_by_header_by_content_or_by_both(server):
    for plain, asked in (b"main 1", None), (pprof({"main": TICK}), "pprof"):
        server.ingest("shop", gzip.compress(plain), format=asked)
        server.ingest("shop", gzip.compress(plain), format=asked, headers=GZIP)
        server.ingest("shop", gzip.compress(gzip.compress(plain)), format=asked, headers=GZIP)
    assert server.stacks() == {"main": 6 * TICK}


def test_pprof_keeps_its_values_and_the_names_suffix(server):
    server.ingest(
        "shop.cpu",
        pprof({"main;a": 5}, ["samples:count", "cpu:nanoseconds"]),
        format="pprof",
        sampleRate=7,
    )
    assert server.profile_types() == [CPU, "process_cpu:samples:count:cpu:nanoseconds"]
    assert server.stacks('{service_name="shop.cpu"}') == {"main;a": 5}


@pytest.mark.parametrize(("own", "expected"), [(T * 10**9, T), (T * 10**6, T + 9), (0, T + 9)])
def test_pprof_is_stamped_by_its_own_time_unless_that_is_in_1970(server, own, expected):
    server.ingest("shop", pprof({"main": 1}, time=own), format="pprof", start=T + 9)
    assert oldest_time(server) == expected * 1000


@pytest.mark.parametrize(
    ("types", "config", "name"),
    [
        (["cpu", "wall"], None, "wall"),
        (["objects", "space"], None, "memory"),
        (["goroutine"], None, "goroutines"),
        (["contentions", "delay"], None, "mutex"),
        (["contentions", "delay"], {"contentions": {"display-name": "block_count"}}, "block"),
        (["first", "samples"], {"samples": {"units": "x"}}, "samples"),
    ],
)
def test_sample_types_and_their_config_give_pprofs_name(server, types, config, name):
    parts = {"sample_type_config": json.dumps(config).encode()} if config else {}
    profile = gzip.compress(pprof({"main": 1}, [f"{kind}:count" for kind in types]))
    server.ingest("shop", **form(profile=profile, prev_profile=b"", **parts))
    assert server.label_values("__name__") == [name]


@pytest.mark.parametrize(
    ("spy", "stack"),
    [("pyspy", "a.py main;leaf"), ("rbspy", "a.py main;/b.py leaf"), ("gospy", "main;leaf")],
)
def test_scripting_spies_put_the_file_before_the_function(server, spy, stack):
    profile = pprof({"main;leaf": 1}, files={"main": "a.py", "leaf": "/b.py"})
    server.ingest("shop", profile, format="pprof", spyName=spy)
    assert server.stacks() == {stack: 1}


def test_dotnet_types_lose_their_dashes(server):
    profile = pprof({"main": 1}, ["alloc-size:bytes"])
    server.ingest("a", profile, format="pprof", spyName="dotnetspy")
    server.ingest("b", **form(profile=profile, sample_type_config=b'{"inuse-space":{}}'))
    assert server.total("{}", "memory:alloc_size:bytes:cpu:nanoseconds") == 2


def test_a_retry_counts_once_and_a_lookalike_twice(server):
    for _ in range(2):
        server.ingest("retried", "main 1", start=T)
        server.ingest("timeless", "main 1")
        server.ingest("heap.alloc_objects", "main 1", start=T)
        server.ingest("heap.inuse_objects", "main 1", start=T)
    for boundary in "first", "second":
        server.ingest("form", start=T, **form(boundary, profile=pprof({"main": 1})))
    assert server.total('{service_name="retried"}') == TICK
    assert server.total('{service_name="timeless"}') == 2 * TICK
    assert server.total('{service_name="form"}') == 1
    assert server.total("{}", "memory:alloc_objects:count::") == 1
    assert server.total("{}", "memory:inuse_objects:count::") == 1


def test_bad_uploads_name_their_cause_and_store_nothing(server):
    good, bomb = pprof({"main": 1}), gzip.compress(b"main 1\n" * 200_000)
    cut = form(profile=good)
    cases = [
        (400, "name is empty", {"name": ""}),
        (400, '"a b"', {"name": "a b"}),
        (400, "UTF-8", {"name": b"a{b=\xff}"}),
        (400, "future", {"start": "now+1d"}),
        (400, "sampleRate", {"sampleRate": 10**10}),
        (400, "too large", {"body": f"main {2**62}"}),
        (422, "line 3", {"body": "main 1\n\nmain lots"}),
        (422, "line 1", {"body": "nonsense"}),
        (422, "pprof", {"body": good[:-3], "format": "pprof"}),
        (422, "future", {"body": pprof({"a": 1}, time=2**62), "format": "pprof"}),
        (422, "gzip", {"body": gzip.compress(good)[:-9], "format": "pprof"}),
        (422, "gzip", {"headers": GZIP}),
        (422, "prev_profile", form(profile=good, prev_profile=good)),
        (422, '"profile"', form(other=good)),
        (422, "sample_type_config", form(profile=good, sample_type_config=b"{")),
        (422, "boundary", {**cut, "body": cut["body"][:-9]}),
        (413, "1048576", {"body": bomb}),
        (413, "1048576", {"body": bomb, "headers": GZIP}),
        (413, "1048576", form(profile=bomb)),
        (415, "br", {"headers": {"Content-Encoding": "br"}}),
        (415, "trie", {"headers": {"Content-Type": "binary/octet-stream+trie"}}),
        (415, "JFR", {"format": "jfr", **form(jfr=b"x")}),
        (403, "origin", {"headers": {"Sec-Fetch-Site": "same-site"}}),
        (403, "origin", {"headers": {"Origin": "http://127.0.0.1:1"}}),
        (403, "origin", {"headers": {"Origin": "null"}}),
    ]
    for status, cause, changes in cases:
        reply = server.ingest(**{"name": "shop", "body": "main 1", **changes}, check=False)
        assert_refused(reply, status, cause)
    assert server.rpc("GetProfileStats") == {}


def test_the_servers_own_page_may_upload(server):
    server.ingest("shop", "main 1", headers={"Origin": server.url})
    server.ingest("shop", "main 1", headers={"Sec-Fetch-Site": "same-origin"})
    assert server.total() == 2 * TICK
