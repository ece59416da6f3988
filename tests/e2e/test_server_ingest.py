"""POST /ingest: what each format, name and parameter comes to mean."""

import gzip
import json

import pytest
from support.server import CPU, Server, assert_refused
from support.wire import form, node, pprof

T = 1_700_000_000
TICK = 10_000_000
GZIP = {"Content-Encoding": "gzip"}
WALL = "wall:wall:nanoseconds:cpu:nanoseconds"
HEAP = ["alloc_space:bytes", "inuse_space:bytes"]


@pytest.fixture
def server(tmp_path):
    with Server(tmp_path / "data", "--max-decoded-mib", "1") as running:
        yield running


def oldest_time(server):
    return int(server.rpc("GetProfileStats")["oldestProfileTime"])


def of(service):
    return f'{{service_name="{service}"}}'


def totals(server, service):
    """Returns {profile type: total} for the types that a service has."""
    found = {kind: server.total(of(service), kind) for kind in server.profile_types()}
    return {kind: total for kind, total in found.items() if total}


def speedscope(*units):
    """Returns a file with a profile for each unit, in which main;work weighs 1.5."""
    sampled = {"type": "sampled", "startValue": 0, "samples": [[0, 1]], "weights": [1.5]}
    return json.dumps(
        {
            "$schema": "https://www.speedscope.app/file-format-schema.json",
            "shared": {"frames": [{"name": "main"}, {"name": "work"}]},
            "profiles": [{**sampled, "name": f"p{i}", "unit": u} for i, u in enumerate(units)],
        }
    )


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


def test_a_line_without_a_count_is_passed_over_and_the_reply_says_so(server):
    reply = server.ingest("shop", "#comment\n\nheading\nmain 1\nmain;cut")
    assert reply.body == b"passed over line 3 and 1 more for lack of a count\n"
    assert server.stacks() == {"main": TICK}


def test_text_as_people_save_it_reads_as_clean_text_does(server):
    saved = "# made by hand\r\n\r\nmain;数える a\t1.5\r\nmain 0.25"
    for encoding in "utf-8-sig", "utf-16":
        server.ingest(encoding, saved.encode(encoding))
        assert server.stacks(of(encoding)) == {"main;数える a": 1.5 * TICK, "main": 0.25 * TICK}


def test_lines_tries_and_trees_are_stacks_like_folded_ones(server):
    trie = node("", 0, node("m;f", 0, node("a", 2), node("b", 1)))
    tree = node("", 0, node("m", 0, node("fa", 2), node("fb", 1)))
    uploads = [
        {"body": "m;fa\nm;fb\nm;fa", "format": "lines"},
        {"body": trie, "format": "trie"},
        {"body": trie, "format": "tree", "headers": {"Content-Type": "binary/octet-stream+trie"}},
        {"body": gzip.compress(tree), "format": "tree"},
        {"body": tree, "headers": {"Content-Type": "binary/octet-stream+tree"}},
    ]
    for number, upload in enumerate(uploads):
        server.ingest(f"app{number}.wall", sampleRate=1000, **upload)
        assert server.stacks(of(f"app{number}"), WALL) == {"m;fa": 2_000_000, "m;fb": 1_000_000}


def test_suffix_and_rate_give_the_type(server):
    cases = [
        ("my.app", "", "my.app", CPU, 3 * TICK),
        ("your.app.itimer", 7, "your.app", CPU, 3 * 142_857_142),
        ("a", "-5", "a", CPU, 3 * TICK),
        ("b", "99.5", "b", CPU, 3 * TICK),
        ("c.cpu", 0, "c", "process_cpu:samples:count::", 3),
        ("d.seconds", 1000, "d", WALL, 3_000_000),
        ("e.wall", 0, "e", "wall:samples:count::", 3),
        ("f.inuse_space", 100, "f", "memory:inuse_space:bytes::", 3),
        ("g.bytes", 100, "g", "memory:samples:bytes::", 3),
        ("h.goroutines", 0, "h", "goroutine:goroutines:count::", 3),
        ("i.lock_duration", 100, "i", "block:delay:nanoseconds::", 3),
        ("java.alloc", 100, "java", "memory:alloc_objects:count::", 3),
        ("jvm.lock", 100, "jvm", "block:contentions:count::", 3),
    ]
    for name, rate, service, profile_type, value in cases:
        server.ingest(name, "main 3", sampleRate=rate)
        assert totals(server, service) == {profile_type: value}


def test_a_speedscope_files_units_give_its_types(server):
    cases = [
        ("one", ["milliseconds"], {CPU: 1_500_000}),
        ("named.wall", ["seconds"], {WALL: 1_500_000_000}),
        ("threads", ["microseconds", "microseconds"], {WALL: 3000}),
        ("counts", ["none"], {CPU: 1.5 * TICK}),
        ("heap.alloc_space", ["bytes"], {"memory:alloc_space:bytes::": 2}),
        ("mixed.cpu", ["bytes", "seconds"], {"memory:samples:bytes::": 2, CPU: 1.5e9}),
    ]
    for name, units, expected in cases:
        server.ingest(name, speedscope(*units), format="speedscope", sampleRate=100)
        assert totals(server, name.split(".")[0]) == expected
    assert server.stacks('{service_name="threads",profile_name="p1"}', WALL) == {"main;work": 1500}


def test_names_and_labels_of_any_script_can_be_queried_back(server):
    server.ingest("my 店.cpu{k8s/pod-name=a b,stray,größe=1}".encode(), "main 1")
    server.ingest(b"odd{bytes=\xff}", "main 1")
    assert server.total('{service_name="my 店","k8s/pod-name"="a b","größe"="1"}') == TICK
    assert server.total('{bytes="\ufffd"}') == TICK
    assert "label bytes is not valid UTF-8" in server.log


def test_a_given_service_name_moves_the_app_to_app_name(server):
    server.ingest("shop.cpu{service_name=web}", "main 1")
    assert server.total('{service_name="web",app_name="shop"}') == TICK


def test_empty_uploads_and_a_spans_copy_succeed_and_store_nothing(server):
    server.ingest("shop{profile_id=abc}", "main 1")
    server.ingest("shop", "")
    for kind in "pprof", "lines", "trie", "tree", "jfr", "speedscope":
        server.ingest("shop", b"", format=kind)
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


def test_pprof_is_stamped_by_its_own_time_unless_that_is_in_1970(server):
    for age, (own, expected) in enumerate([(T * 10**6, T + 9), (0, T + 8), (T * 10**9, T)]):
        server.ingest("shop", pprof({"main": 1}, time=own), format="pprof", start=T + 9 - age)
        assert oldest_time(server) == expected * 1000


def test_an_import_may_give_its_time_as_a_date_or_with_a_fraction(server):
    server.ingest("shop", "main 1", start=f"{T}.25")
    assert oldest_time(server) == T * 1000 + 250
    server.ingest("shop", "main 1", start="2001-09-09T01:46:40Z")
    assert oldest_time(server) == 10**12


def test_old_pythons_counts_also_become_cpu_time(server):
    counts = "process_cpu:samples:count::milliseconds"
    for name, period, tick in ("stated", 5, 5_000_000), ("absurd", 10**9, 20_000_000):
        profile = pprof({"main": 3}, ["samples:count"], period_type=":milliseconds", period=period)
        server.ingest(name, profile, format="pprof", sampleRate=50)
        assert totals(server, name) == {counts: 3, CPU: 3 * tick}


def test_sample_types_and_their_config_give_pprofs_name(server):
    cases = [
        (["cpu", "wall"], None, "wall"),
        (["objects", "space"], None, "memory"),
        (["goroutine"], None, "goroutines"),
        (["contentions", "delay"], None, "mutex"),
        (["contentions", "delay"], {"contentions": {"display-name": "block_count"}}, "block"),
        (["first", "samples"], {"samples": {"units": "x"}}, "samples"),
    ]
    for types, config, name in cases:
        parts = {"sample_type_config": json.dumps(config).encode()} if config else {}
        profile = gzip.compress(pprof({"main": 1}, [f"{kind}:count" for kind in types]))
        server.ingest(name, **form(profile=profile, prev_profile=b"", **parts))
        assert {kind.split(":")[0] for kind in totals(server, name)} == {name}


def test_cumulative_types_lose_the_previous_profile_stack_by_stack(server):
    before = pprof({"m;grows": [10, 7], "m;falls": [50, 7], "m;ends": [5, 7]}, HEAP)
    after = gzip.compress(pprof({"m;grows": [25, 1], "m;falls": [40, 2], "m;new": [4, 0]}, HEAP))
    allocated, in_use = (f"memory:{kind}:cpu:nanoseconds" for kind in HEAP)
    for _ in "first", "retry":
        server.ingest("heap", start=T, **form(profile=after, prev_profile=before))
    assert server.stacks(of("heap"), allocated) == {"m;grows": 15, "m;new": 4}
    assert server.stacks(of("heap"), in_use) == {"m;grows": 1, "m;falls": 2}

    config = b'{"alloc_space": {}, "inuse_space": {"cumulative": true}}'
    server.ingest("told", **form(profile=after, prev_profile=before, sample_type_config=config))
    assert totals(server, "told") == {allocated: 69}
    server.ingest("alone", **form(profile=after))
    assert totals(server, "alone") == {allocated: 69, in_use: 3}


def test_scripting_spies_put_the_file_before_the_function(server):
    profile = pprof({"main;leaf": 1}, files={"main": "a.py", "leaf": "/b.py"})
    cases = {"pyspy": "a.py main;leaf", "rbspy": "a.py main;/b.py leaf", "gospy": "main;leaf"}
    for spy, stack in cases.items():
        server.ingest(spy, profile, format="pprof", spyName=spy)
        assert server.stacks(of(spy)) == {stack: 1}


def test_a_function_that_has_its_file_already_does_not_get_it_twice(server):
    files = {"a.rb:3 - f": "a.rb", "g": "a.rb", "h": "b.rb"}
    profile = pprof({"a.rb:3 - f;g": 1, "h": 4}, files=files)
    server.ingest("shop", profile, format="pprof", spyName="rbspy")
    assert server.stacks() == {"a.rb:3 - f;a.rb g": 1, "b.rb h": 4}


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
    cut, half = form(profile=good), gzip.compress(pprof({"x" * 600_000: 1}))
    cases = [
        (400, "name is empty", {"name": ""}),
        (400, '"a,b=c}"', {"name": "a,b=c}"}),
        (400, "--max-labels", {"name": "a{" + ",".join(f"k{i}=v" for i in range(64)) + "}"}),
        (400, "future", {"start": "now+1d"}),
        (400, "sampleRate", {"sampleRate": 10**10}),
        (400, "too large", {"body": f"main {2**62}"}),
        (422, "line 3", {"body": "main 1\n\nmain lots"}),
        (422, "line 1", {"body": "nonsense"}),
        (422, "line 2", {"body": "// a comment\nnonsense"}),
        (422, "add format=pprof", {"body": gzip.compress(good)}),
        (422, "add format=speedscope", {"body": speedscope("seconds")}),
        (422, "pyrometer upload", {"body": '{"nodes": [{"functionName": "main"}]}'}),
        (422, "in a form", {"format": "lines", **form(file=b"main\n")}),
        (422, "pprof", {"body": good[:-3], "format": "pprof"}),
        (422, "future", {"body": pprof({"a": 1}, time=2**62), "format": "pprof"}),
        (422, "gzip", {"body": gzip.compress(good)[:-9], "format": "pprof"}),
        (422, "gzip", {"headers": GZIP}),
        (422, "prev_profile", form(profile=good, prev_profile=good[:-3])),
        (422, "sample types", form(profile=good, prev_profile=pprof({"main": 1}, HEAP))),
        (422, "trie", {"body": node("", 0, node("m", 1))[:-1], "format": "trie"}),
        (422, "tree", {"body": node("", 0, node("m", 1))[:-1], "format": "tree"}),
        (422, "speedscope", {"body": speedscope("seconds")[:-1], "format": "speedscope"}),
        (422, "JFR", {"format": "jfr", **form(jfr=b"x")}),
        (422, '"jfr"', {"format": "jfr", **form(labels=b"")}),
        (422, '"profile"', form(other=good)),
        (422, "sample_type_config", form(profile=good, sample_type_config=b"{")),
        (422, "boundary", {**cut, "body": cut["body"][:-9]}),
        (413, "1048576", {"body": bomb}),
        (413, "1048576", {"body": bomb, "headers": GZIP}),
        (413, "--max-decoded-mib", form(profile=bomb)),
        (413, "--max-decoded-mib", form(profile=half, prev_profile=half)),
        (413, "--max-decoded-mib", {"format": "jfr", **form(jfr=half, labels=half)}),
        (415, "br", {"headers": {"Content-Encoding": "br"}}),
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


def test_the_limits_follow_their_flags(tmp_path):
    flags = "--max-series", "2", "--max-labels", "4", "--max-stack-depth", "2"
    with Server(tmp_path / "data", *flags) as server:
        server.ingest("shop{pod=a}", "main;run;work 1")
        assert server.stacks() == {"[truncated];run;work": TICK}
        reply = server.ingest("shop{pod=a,zone=1}", "main 1", check=False)
        assert_refused(reply, 400, "4 labels", "--max-labels")
        server.ingest("shop{pod=b}", "main 1")
        reply = server.ingest("shop{pod=c}", "main 1", check=False)
        assert_refused(reply, 429, "limit of 2", "--max-series")
        server.ingest("shop{pod=b}", "main 1")
        assert server.total() == 3 * TICK
        assert "--max-stack-depth" in server.log
