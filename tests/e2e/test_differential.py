"""Sends the same uploads and queries to our server and to a Grafana Pyroscope.

PYRO_TEST_PYROSCOPE is its URL. The answers are equal, or docs/compatibility.md has the difference
under the name that is given here.
"""

import base64
import gzip
import json
import os
import random
import re
import time
import uuid
from urllib.parse import urlencode, urlsplit

import pytest
from support import ROOT, differential
from support.differential import answer, flame_graph, flamebearer, plain, profile
from support.server import CPU, Client, Server
from support.wire import encode, form, pprof

URL = os.environ.get("PYRO_TEST_PYROSCOPE")
pytestmark = pytest.mark.skipif(not URL, reason="no Pyroscope; set PYRO_TEST_PYROSCOPE to its URL")

RUN = uuid.uuid4().hex[:8]  # the other server keeps the data of earlier runs
T = int(time.time()) // 60 * 60 - 1200
SPAN = {"start": (T - 60) * 1000, "end": (T + 600) * 1000}
SERVICES = ["shop", "shop.cpu", "web", "my.app", "unknown_service"]
HEAP = "memory:inuse_space:bytes:space:bytes"
PROTO = {"Content-Type": "application/proto"}
SPAN_IDS = ["00000000000000a1", "00000000000000b2"]


def selector_of(case, service="shop"):
    """Pyroscope finds its newest uploads only if the selector names their service."""
    return f'{{service_name="{service}",run="{RUN}",case="{case}"}}'


FLEET = selector_of("fleet")


def labels(case, **more):
    return {"run": RUN, "case": case, **more}


def ingest(app, body, **params):
    def send(server, case):
        pairs = ",".join(f"{key}={value}" for key, value in labels(case).items())
        name = app.replace("}", f",{pairs}}}") if "}" in app else f"{app}{{{pairs}}}"
        return server.ingest(name, body, start=T, until=T + 10, check=False, **params)

    return send


def push(*profiles, **more):
    def send(server, case):
        pairs = labels(case, **{"__name__": "process_cpu", "service_name": "shop", **more})
        pairs = [{1: key, 2: value} for key, value in pairs.items() if value is not None]
        series = [{1: pairs, 2: {1: data}} for data in profiles]
        return server.request("POST", "/push.v1.PusherService/Push", encode({1: series}), PROTO)

    return send


def at(seconds, stacks, *types, **options):
    return pprof(stacks, types or ("cpu:nanoseconds",), time=seconds * 10**9, **options)


def labelled(seconds, samples):
    """A CPU profile from [(function, value, {label: value})]."""
    strings = ["", "cpu", "nanoseconds"]

    def text(value):
        strings.append(value)
        return len(strings) - 1

    ids = range(1, len(samples) + 1)
    fields = {1: {1: 1, 2: 2}, 11: {1: 1, 2: 2}, 9: seconds * 10**9}
    fields[2] = [
        {1: i, 2: value, 3: [{1: text(key), 2: text(word)} for key, word in tags.items()]}
        for i, (_, value, tags) in zip(ids, samples, strict=True)
    ]
    fields[4] = [{1: i, 4: {1: i}} for i in ids]
    fields[5] = [{1: i, 2: text(name)} for i, (name, _, _) in zip(ids, samples, strict=True)]
    return encode({**fields, 6: strings})


def speedscope(**fields):
    return json.dumps(
        {
            "$schema": "https://www.speedscope.app/file-format-schema.json",
            "shared": {"frames": [{"name": "a"}, {"name": "b"}]},
            "profiles": [{"name": "p", "unit": "milliseconds", "startValue": 0, **fields}],
        }
    )


def with_config(data, **config):
    return form(profile=data, sample_type_config=json.dumps(config).encode())


STACKS = "main;a;b 3\nmain;a 2\nmain;c 5\n"
SUFFIXES = """cpu itimer wall inuse_objects inuse_space alloc_objects alloc_space live goroutines
    alloc_in_new_tlab_bytes mutex_count mutex_duration block_count lock_duration exceptions"""
SMALL = at(T, {"main;a": 30, "main;b": 10})
CONTENTION = at(T, {"main;a": 3}, "contentions:count", "delay:nanoseconds")
EVENTS = [("O", 0, 0), ("O", 10, 1), ("C", 30, 1), ("C", 60, 0)]

UPLOADS = {
    **{f"suffix-{suffix}": ingest(f"shop.{suffix}", STACKS) for suffix in SUFFIXES.split()},
    "no-suffix": ingest("shop", STACKS, spyName="pyspy"),
    "unknown-suffix": ingest("my.app", STACKS),
    "sample-rate": ingest("shop.cpu", STACKS, sampleRate=97),
    "no-sample-rate": ingest("shop.cpu", STACKS, sampleRate=0),
    "own-service-name": ingest("shop.cpu{service_name=web, a.b = c d}", STACKS),
    "private-labels": ingest("shop.cpu{__x=1,empty=}", STACKS),
    "bad-name": ingest("sh op", STACKS),
    "spaces-and-crlf": ingest("shop", "main;f(int a) 関数 3\r\nmain 1"),
    "bad-count": ingest("shop", "main;a x\n"),
    "fractional-count": ingest("shop", "main;a 1.5\n"),
    "empty-body": ingest("shop", ""),
    "gzip-encoding": ingest(
        "shop", gzip.compress(STACKS.encode()), headers={"Content-Encoding": "gzip"}
    ),
    "lines": ingest("shop", "main;a\nmain;a\nmain;b\n", format="lines"),
    "tree": ingest("shop", b"\0\0\1\1m\0\2\1f\5\0\2go\xac\2\0", format="tree"),
    "trie": ingest("shop", b"\0\0\1\3m;f\0\2\1a\5\0\1b\7\0", format="trie"),
    "speedscope-sampled": ingest(
        "shop",
        speedscope(type="sampled", samples=[[0, 1], [0]], weights=[20, 30]),
        format="speedscope",
    ),
    "speedscope-evented": ingest(
        "shop",
        speedscope(type="evented", events=[{"type": t, "at": a, "frame": f} for t, a, f in EVENTS]),
        format="speedscope",
    ),
    "pprof": ingest("shop.cpu", gzip.compress(SMALL), format="pprof"),
    "pprof-cut": ingest("shop", SMALL[:-3], format="pprof"),
    "pprof-pyspy": ingest(
        "shop",
        at(T, {"a;b": 1}, files={"a": "x.py", "b": "/y.py"}),
        format="pprof",
        spyName="pyspy",
    ),
    "pprof-heap": ingest("shop", **form(profile=at(T, {"a": 8}, "inuse_space:bytes"))),
    "pprof-block": ingest(
        "shop", **with_config(CONTENTION, contentions={"display-name": "block_count"})
    ),
    "pprof-previous": ingest("shop", **form(profile=CONTENTION, prev_profile=CONTENTION)),
    "push": push(SMALL),
    "push-no-service": push(SMALL, service_name=None),
    "push-no-name": push(SMALL, __name__=None),
    "push-dotted-label": push(SMALL, **{"otel.scope.name": "x", "__session_id__": "1"}),
    "push-godeltaprof": push(CONTENTION, __name__="godeltaprof_mutex"),
    "push-generics": push(
        at(T, {"runtime.main;F[go.shape.int]": 1}, files={"runtime.main": "proc.go"})
    ),
    "push-negative": push(at(T, {"a": -1, "b": 0, "c": 2})),
    "push-sample-labels": push(
        labelled(T, [("a", 1, {"pod": "mine", "route": "/a"}), ("b", 2, {})]), pod="given"
    ),
    "push-half-bad": push(SMALL, b"\xff\xff\xff"),
    "push-twice": lambda server, case: [push(SMALL)(server, case) for _ in range(2)][1],
    "push-future": push(at(T + 86400, {"a": 1})),
}

# File, and how its SDK sends it. A field at the end of a pprof overrides its time.
CORPUS = {
    "pprof/go-cpu-labels.pb.gz": "gospy",
    "pprof/go-heap.pb.gz": "gospy",
    "pprof/dotnet.pb.gz": "dotnetspy",
    "pprof/node-wall.pb.gz": "nodespy",
    "pprof/node-heap.pb.gz": "nodespy",
    "pprof/python.pb.gz": "pyspy",
    "pprof/ruby.pprof": "rbspy",
    "pprof/rust.pprof": "pyroscope-rs",
    "pprof/spans.pb.gz": "gospy",
    "jfr/cpu.jfr.gz": "javaspy",
    "jfr/cpu-lock-alloc.jfr.gz": "javaspy",
    "jfr/labelled.jfr.gz": "javaspy",
    "folded/vertx.txt": "javaspy",
}

# The name in docs/compatibility.md of each case in which we differ on purpose.
DELIBERATE = {
    "unknown-suffix": "Unknown suffix",
    "bad-name": "Names",
    "fractional-count": "Fractions",
    "gzip-encoding": "Compressed bodies",
    "speedscope-evented": "speedscope",
    "pprof-previous": "`prev_profile`",
    "push-half-bad": "Statuses",
    "push-twice": "Retries",
    "span-malformed": "Statuses",
    "labels-no-range": "Ranges",
    "merge-no-start": "Ranges",
    "merge-16-nodes": "Trimming",
    "merge-100-nodes": "Trimming",
    "merge-tree-trimmed": "Trimming",
    "pprof-trimmed": "Trimming",
    "diff-trimmed": "Trimming",
    "render-trimmed": "Trimming",
    "timeline-edges": "First point",
    "timeline-average": "`SelectSeries` options",
    "timeline-call-site": "`SelectSeries` options",
}


def without_dots(kind, stack):
    return None if "delay" in kind else re.sub(r"(^|;)\.", r"\1", stack)


def counts_only(kind, stack):
    return None if kind == CPU else re.sub(r"(^|;)([^ ;]+) \2", r"\1\2", stack)


# In public files the known difference is taken out of each stack, and the rest must be equal.
EVENED = {
    "pprof/go-heap.pb.gz": ("Cut Go stacks", lambda _, stack: tuple(stack.split(";")[-20:])),
    "pprof/python.pb.gz": ("Sample counts", counts_only),
    "pprof/ruby.pprof": ("Sample counts", counts_only),
    **{name: ("JFR", without_dots) for name in CORPUS if name.startswith("jfr")},
    "folded/vertx.txt": ("White space", lambda _, stack: stack.removesuffix("; ")),
}


def upload_fleet(server):
    """Three pods for five minutes, with names that recur, share prefixes and need sorting."""
    rng = random.Random(1)
    names = ["Read", "read", "parse", "é", "a b", "gc", "x.y", "z"]

    def stacks(count):
        paths = (["main", *rng.choices(names, k=rng.randint(0, 5))] for _ in range(count))
        return {";".join(path): rng.randint(1, 10**9) for path in paths}

    for second in range(T, T + 300, 50):
        for pod, zone in ("a", "east"), ("b", "east"), ("c", None):
            cpu = at(second + ord(pod) % 7, stacks(30), files={"main": "main.go"})
            heap = at(second, stacks(5), "inuse_space:bytes", period_type="space:bytes")
            assert push(cpu, pod=pod, zone=zone)(server, "fleet").status == 200
            assert push(heap, pod=pod, __name__="memory")(server, "fleet").status == 200
    spans = [("traced", 5 + i, {"span_id": span}) for i, span in enumerate(SPAN_IDS)]
    assert push(labelled(T, [*spans, ("bare", 3, {})]), pod="d")(server, "fleet").status == 200


def wait_for_uploads(server, case):
    """A new Pyroscope shows its first uploads a minute late."""
    push(SMALL)(server, case)
    while not server.total(selector_of(case), **SPAN):
        time.sleep(0.2)


@pytest.fixture(scope="module")
def servers(tmp_path_factory):
    peer = urlsplit(URL)
    with Server(tmp_path_factory.mktemp("store")) as ours:
        both = ours, Client(peer.hostname, peer.port)
        for server in both:
            upload_fleet(server)
            wait_for_uploads(server, "ready")
        yield both


def assert_documented(difference):
    assert f"| {difference} |" in (ROOT / "docs" / "compatibility.md").read_text()


def assert_alike(case, servers, ask):
    ours, theirs = map(ask, servers)
    if case in DELIBERATE and ours != theirs:
        assert_documented(DELIBERATE[case])
    else:
        assert ours == theirs


def compare_upload(case, servers, send):
    def ask(server):
        reply = answer(send(server, case))
        series = {}
        for service in SERVICES:
            series |= differential.stored(server, selector_of(case, service), SPAN)
        if case in EVENED:
            assert_documented(EVENED[case][0])
            return reply, differential.evened(series, EVENED[case][1])
        return reply, series

    assert_alike(case, servers, ask)


@pytest.mark.parametrize("case", UPLOADS)
def test_an_upload_makes_the_same_series(servers, case):
    compare_upload(case, servers, UPLOADS[case])


@pytest.mark.parametrize("name", CORPUS)
def test_a_public_file_makes_the_same_series(servers, corpus, name):
    path, kind, spy = corpus / name, name.split("/")[0], CORPUS[name]
    data, stem = path.read_bytes(), path.name.split(".")[0]
    if kind == "pprof":
        data = gzip.decompress(data) if data.startswith(b"\x1f\x8b") else data
        parts = {"profile": data + encode({9: T * 10**9})}
        beside = {"sample_type_config": path.with_name(f"{stem}.sample-types.json")}
    else:
        parts, beside = {"jfr": data}, {"labels": path.with_name(f"{stem}.labels.pb.gz")}
    parts |= {part: file.read_bytes() for part, file in beside.items() if file.exists()}
    request = {"body": data} if kind == "folded" else form(**parts)
    send = ingest("shop", spyName=spy, format="jfr" if kind == "jfr" else None, **request)
    compare_upload(name, servers, send)


def call(method, read=plain, **fields):
    request = {"profileTypeID": CPU, "labelSelector": FLEET, "matchers": [FLEET], **SPAN, **fields}
    return lambda server: answer(server.call(method, request), read)


def merge(selector="", method="SelectMergeStacktraces", **fields):
    def read(reply):
        if "flamegraph" in reply:
            return flame_graph(reply["flamegraph"])
        return differential.tree(base64.b64decode(reply.get("tree", "")))

    return call(method, read, labelSelector=f"{FLEET[:-1]},{selector}}}", **fields)


def diff(left, right, **fields):
    def side(pod):
        return {"profileTypeID": CPU, "labelSelector": of_pod(pod), **SPAN, **fields}

    def read(reply):
        return flame_graph(reply["flamegraph"], 7)

    return call("Diff", read, left=side(left), right=side(right))


def of_pod(pod):
    return f'{FLEET[:-1]},pod="{pod}"}}'


def get(path, **params):
    return lambda server: answer(server.request("GET", f"{path}?{urlencode(params)}"), flamebearer)


def render(**params):
    return get("/pyroscope/render", **{"query": CPU + FLEET, "from": T, "until": T + 600, **params})


def render_diff(left, right):
    times = {"leftFrom": T, "leftUntil": T + 600, "rightFrom": T, "rightUntil": T + 600}
    return get("/pyroscope/render-diff", leftQuery=left, rightQuery=right, **times)


def our_types(reply):
    return [entry for entry in reply["profileTypes"] if entry["ID"] in (CPU, HEAP)]


SITE = {"callSite": [{"name": "main"}, {"name": "gc"}]}
QUERIES = {
    "types": call("ProfileTypes", our_types),
    "types-health-check": call("ProfileTypes", start=1000, end=4000),
    "label-names": call("LabelNames"),
    "label-values": call("LabelValues", name="pod"),
    "label-values-of-none": call("LabelValues", name="absent"),
    "label-values-unnamed": call("LabelValues"),
    "labels-no-range": call("LabelValues", name="pod", start=0, end=0),
    "series": call("Series"),
    "series-cut": call("Series", labelNames=["zone", "__profile_type__"]),
    "series-two-matchers": call("Series", matchers=[FLEET, '{pod="a"}'], labelNames=["pod"]),
    "merge": merge(),
    "merge-heap": merge(profileTypeID=HEAP),
    "merge-equal": merge('pod="a"'),
    "merge-unequal": merge("zone!='east'"),
    "merge-absent-label": merge("zone=``"),
    "merge-regex": merge('pod=~"a|b",zone!~"we.*"'),
    "merge-anchored": merge('zone=~"as"'),
    "merge-nothing": merge('pod="none"'),
    "merge-bad-selector": merge("pod="),
    "merge-bad-regex": merge('pod=~"("'),
    "merge-bad-type": merge(profileTypeID="cpu"),
    "merge-inclusive-ends": merge(start=(T + 50) * 1000, end=(T + 101) * 1000),
    "merge-reversed": merge(start=SPAN["end"], end=SPAN["start"]),
    "merge-no-start": merge(start=0),
    **{f"merge-{nodes}-nodes": merge(maxNodes=nodes) for nodes in (1, 16, 100, -1, 2 << 20)},
    "merge-tree": merge(format="PROFILE_FORMAT_TREE"),
    "merge-tree-trimmed": merge(format="PROFILE_FORMAT_TREE", maxNodes=16),
    "merge-call-site": merge(stackTraceSelector=SITE),
    "span": merge(method="SelectMergeSpanProfile", spanSelector=SPAN_IDS[:1]),
    "spans": merge(method="SelectMergeSpanProfile", spanSelector=SPAN_IDS),
    "span-malformed": merge(method="SelectMergeSpanProfile", spanSelector=["a1"]),
    "pprof": call("SelectMergeProfile", profile),
    "pprof-heap": call("SelectMergeProfile", profile, profileTypeID=HEAP),
    "pprof-nothing": call("SelectMergeProfile", profile, labelSelector=of_pod("none")),
    "pprof-call-site": call("SelectMergeProfile", profile, stackTraceSelector=SITE),
    "pprof-trimmed": call("SelectMergeProfile", profile, maxNodes=16),
    "pprof-pgo": call(
        "SelectMergeProfile", profile, stackTraceSelector={"goPgo": {"keepLocations": 2}}
    ),
    **{f"timeline-{step}": call("SelectSeries", step=step) for step in (0, 0.5, 15, 77, 660)},
    "timeline-edges": call("SelectSeries", step=50, start=(T + 51) * 1000, end=(T + 170) * 1000),
    "timeline-grouped": call("SelectSeries", step=60, groupBy=["zone", "pod"]),
    "timeline-limited": call("SelectSeries", step=60, groupBy=["pod"], limit=2),
    "timeline-average": call("SelectSeries", step=120, aggregation=1),
    "timeline-call-site": call("SelectSeries", step=120, stackTraceSelector=SITE),
    "diff": diff("a", "b"),
    "diff-one-side": diff("a", "none"),
    "diff-trimmed": diff("a", "b", maxNodes=16),
    "render": render(),
    "render-heap": render(query=HEAP + FLEET),
    "render-trimmed": render(**{"max-nodes": 16}),
    "render-grouped": render(groupBy="zone"),
    "render-nothing": render(query=CPU + of_pod("none")),
    "render-no-query": render(query=""),
    "render-diff": render_diff(CPU + of_pod("a"), CPU + of_pod("b")),
    "render-diff-two-types": render_diff(CPU + FLEET, HEAP + FLEET),
}


@pytest.mark.parametrize("case", QUERIES)
def test_a_query_gets_the_same_answer(servers, case):
    assert_alike(case, servers, QUERIES[case])
