"""Replays what stock SDKs sent, byte for byte. tests/sdks/ made the recordings."""

import http.client
import json
import socket
from collections import Counter
from functools import partial

import pytest
from sdks.reading import functions_in
from support import ROOT

RECORDED = ROOT / "tests" / "recorded"
NAMES = sorted(path.parent.name for path in RECORDED.glob("*/expected.json"))
# These hold allocations or lock waits, and no time.
HOT_FUNCTIONS = {"java-0.11.5-alloc": "restock", "java-0.11.5-lock": "pay"}


def replay(server, name):
    with socket.create_connection(("127.0.0.1", server.port)) as connection:
        for path in sorted((RECORDED / name).glob("*.http")):
            connection.sendall(path.read_bytes())
            with http.client.HTTPResponse(connection) as reply:
                reply.begin()
                body = reply.read()
                assert reply.status == 200, (path.name, body)


def total_with_tag(server, profile_type, tag):
    key, value = tag.split("=")
    if field := {"span_id": "spanSelector", "trace_id": "traceIdSelector"}.get(key):
        return server.total("{}", profile_type, **{field: [value]})
    return server.total(f'{{{key}="{value}"}}', profile_type)


def totals_by_function(stacks):
    totals = Counter()
    for stack, value in stacks.items():
        totals.update(dict.fromkeys(functions_in([stack]), value))
    return dict(totals)


@pytest.mark.parametrize("name", ["go-0.4.0", "go-1.5.0", "node-0.4.13", "node-0.6.4"])
def test_the_mean_heap_of_one_process_lies_between_its_snapshots(name, server):
    replay(server, name)
    (heap,) = (each for each in server.profile_types() if each.startswith("memory:inuse_space:"))
    ever = {"profileTypeID": heap, "start": 1, "end": 1 << 42}
    (series,) = server.rpc("SelectSeries", {**ever, "step": 0.001})["series"]
    snapshots = [point["value"] for point in series["points"]]
    (means,) = server.rpc("pyrometer.v1.ProfileService/SelectSeries", {**ever, "step": 0.1})[
        "series"
    ]
    assert all(min(snapshots) <= point["value"] <= max(snapshots) for point in means["points"])
    mean = int(server.rpc("pyrometer.v1.ProfileService/SelectTopFunctions", ever)["total"])
    assert min(snapshots) < mean < max(snapshots)


@pytest.mark.parametrize("name", NAMES)
def test_a_query_finds_what_the_sdk_sent(name, server):
    replay(server, name)
    types = json.loads((RECORDED / name / "expected.json").read_text())
    assert sorted(server.profile_types()) == sorted(types)
    # Java's OTLP export names no service.
    assert server.label_values("service_name") == ["unknown_service" if "otlp" in name else "shop"]

    hottest = set()
    for profile_type, expected in types.items():
        # The JDK's tool rounds each wait down to a nanosecond, and the server to the nearest.
        rounded = name.startswith("java") and ":delay:" in profile_type
        near = partial(pytest.approx, abs=10 * rounded)
        stacks = server.stacks("{}", profile_type)
        functions = totals_by_function(stacks)
        tags = {tag: total_with_tag(server, profile_type, tag) for tag in expected["tags"]}
        assert sum(stacks.values()) == near(expected["total"]), profile_type
        assert functions == near(expected["functions"]), profile_type
        assert tags == near(expected["tags"]), profile_type
        hottest.add(max(functions, key=functions.get, default=None))
    assert HOT_FUNCTIONS.get(name, "checkout") in hottest
