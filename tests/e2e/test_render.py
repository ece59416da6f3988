"""Today's plain HTTP queries, and go tool pprof as their client."""

import os
import re
import shutil
import subprocess
from urllib.parse import urlencode

import pytest
from support.server import CPU, Server, assert_refused
from support.wire import encode, pprof

T = 1_700_000_010  # a multiple of 15
HEAP = "memory:inuse_space:bytes::"
SHOP, MAIL = CPU + '{service_name="shop"}', CPU + '{service_name="mail"}'

# One sample of 7 ns, at an address in a library that has no name for it.
STRIPPED = encode(
    {
        1: {1: 1, 2: 2},
        2: {1: 1, 2: 7},
        3: {1: 1, 2: 0x1000, 3: 0x9000, 5: 3},
        4: {1: 1, 2: 1, 3: 0x4A40},
        6: ["", "cpu", "nanoseconds", "/nowhere/libz.so.1"],
        11: {1: 1, 2: 2},
    }
)


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    with Server(tmp_path_factory.mktemp("data")) as running:
        shop = pprof({"a": 2, "a;b": 3, "a;c": 1, "d": 4}, files={"b": "b.c"})
        running.ingest("shop{env=prod,zone=x}", shop, format="pprof", start=T)
        running.ingest("mail", pprof({"r;r;r": 20}), format="pprof", start=T + 20)
        for pod, size in [("one", 64), ("two", 32)]:
            running.ingest(f"shop.inuse_space{{env=prod,pod={pod}}}", f"a {size}", start=T + 30)
        running.ingest("zip", STRIPPED, format="pprof", start=T + 900)
        yield running


def get(server, path, **params):
    return server.request("GET", f"/pyroscope/{path}?{urlencode(params, doseq=True)}")


def render(server, query, **params):
    return get(server, "render", **{"query": query, "from": T, "until": T + 60, **params})


def diff(server, left, right, **params):
    times = {"leftFrom": T, "leftUntil": T + 60, "rightFrom": T * 1000, "rightUntil": T + 60}
    return get(server, "render-diff", leftQuery=left, rightQuery=right, **{**times, **params})


def test_render_gives_flamebearer_json(server):
    assert render(server, MAIL).json() == {
        "version": 1,
        "flamebearer": {
            "names": ["total", "r"],
            "levels": [[0, 20, 0, 0], [0, 20, 0, 1], [0, 20, 0, 1], [0, 20, 20, 1]],
            "numTicks": 20,
            "maxSelf": 20,
        },
        "metadata": {
            "format": "single",
            "spyName": "",
            "sampleRate": 10**9,
            "units": "samples",
            "name": "cpu",
        },
        "timeline": {
            "startTime": T,
            "samples": [0, 0, 20, 0],
            "durationDelta": 15,
            "watermarks": None,
        },
        "groups": None,
        "heatmap": None,
    }
    assert render(server, MAIL, format="collapsed").body == render(server, MAIL).body


def test_groups_are_named_by_the_first_label_and_lose_nothing(server):
    reply = render(server, CPU + "{}", groupBy="env").json()
    assert {name: group["samples"] for name, group in reply["groups"].items()} == {
        "prod": [10, 0, 0, 0],
        "*": [0, 0, 20, 0],
    }
    assert reply["timeline"]["samples"] == [0, 0, 0, 0]
    heap = render(server, HEAP, groupBy=["env", "pod"]).json()
    assert heap["groups"]["prod"]["samples"] == heap["timeline"]["samples"] == [0, 0, 96, 0]


def test_an_average_is_of_the_profiles_in_a_slot_and_leaves_the_graph_a_sum(server):
    reply = render(server, HEAP, aggregation="avg").json()
    assert (reply["timeline"]["samples"], reply["flamebearer"]["numTicks"]) == ([0, 0, 48, 0], 96)


def test_render_trims_and_widens_its_step(server):
    assert "other" in render(server, CPU, **{"max-nodes": 1}).json()["flamebearer"]["names"]
    day = render(server, HEAP, until=T + 86400).json()
    assert (day["timeline"]["durationDelta"], day["metadata"]["units"]) == (60, "bytes")
    ever = render(server, CPU, until="9" * 30, **{"from": 1}).json()
    assert sum(ever["timeline"]["samples"]) == 37


def test_dot_is_a_call_graph_or_nothing(server):
    graph = render(server, SHOP, format="dot").body.decode()
    assert graph.startswith("digraph") and graph.count("->") == 2
    empty = render(server, CPU + '{service_name="absent"}', format="dot")
    assert (empty.status, empty.body) == (200, b"")


def test_a_diff_has_both_sides_in_each_node(server):
    reply = diff(server, MAIL, CPU).json()
    graph = reply["flamebearer"]
    assert (reply["leftTicks"], reply["rightTicks"], graph["numTicks"]) == (20, 30, 50)
    assert (reply["metadata"]["format"], reply["timeline"]) == ("double", None)
    level = graph["levels"][1]
    assert {graph["names"][level[at + 6]]: level[at : at + 6] for at in range(0, 21, 7)} == {
        "a": [0, 0, 0, 0, 6, 2],
        "d": [0, 0, 0, 0, 4, 4],
        "r": [0, 20, 0, 0, 20, 0],
    }
    assert "leftTicks" not in diff(server, MAIL, SHOP, leftUntil=T + 10).json()
    assert "other" in diff(server, MAIL, SHOP, maxNodes=1).json()["flamebearer"]["names"]


def test_label_values_lists_types_for_the_name(server):
    assert get(server, "label-values", label="__name__").json() == [HEAP, CPU]
    assert get(server, "label-values", label="pod").json() == ["one", "two"]
    assert get(server, "label-values", label="pod", until=T + 10).json() == []


def test_a_time_may_be_a_timestamp_or_have_a_fraction(server):
    assert render(server, CPU, until=T + 10.5).json()["flamebearer"]["numTicks"] == 10
    reply = render(server, CPU, until="2023-11-14T22:13:30Z", **{"from": "2023-11-14 22:13:00Z"})
    assert reply.json()["flamebearer"]["numTicks"] == 10


def test_bad_parameters_are_named(server):
    assert_refused(render(server, CPU, until="yesterday"), 400, "until", "not a time")
    assert_refused(render(server, ""), 400, "query is missing")
    assert_refused(render(server, CPU + "{a}"), 400, "selector")
    assert_refused(render(server, CPU, maxNodes="many"), 400, "maxNodes")
    assert_refused(render(server, CPU, maxNodes=-1), 400, "nodes")
    assert_refused(render(server, CPU, until=T - 1), 400, "range")
    assert_refused(render(server, CPU, aggregation="max"), 400, "sum or avg")
    assert_refused(diff(server, CPU, HEAP), 400, "same profile type")
    assert_refused(diff(server, CPU, ""), 400, "rightQuery is missing")
    assert_refused(get(server, "label-values"), 400, "label is missing")


@pytest.fixture
def go_pprof(server, tmp_path):
    if not shutil.which("go"):
        pytest.skip("no go on PATH")

    def run(path, *flags, **params):
        url = f"{server.url}{path}?{urlencode({'format': 'pprof', **params})}"
        variables = {**os.environ, "PPROF_TMPDIR": str(tmp_path)}
        command = ["go", "tool", "pprof", "-top", *flags, url]
        done = subprocess.run(command, capture_output=True, text=True, env=variables, timeout=600)
        assert done.returncode == 0, done.stderr
        return done.stdout

    return run


def test_go_tool_pprof_opens_a_query_with_its_lines(go_pprof):
    top = go_pprof("/pyroscope/render", "-lines", query=SHOP, until=T + 60, **{"from": T})
    assert "Type: cpu" in top and "Total samples = 10ns" in top
    assert re.search(r"3ns +30\.00% .* b b\.c:7", top)


def test_go_tool_pprof_takes_the_range_from_its_seconds(go_pprof):
    assert "of 20ns total" in go_pprof("/pyroscope/render", "-seconds=50", query=CPU, until=T + 60)


@pytest.mark.parametrize(("path", "query"), [("/pyroscope/render", CPU), ("/render", "zip.cpu")])
def test_go_tool_pprof_may_ask_for_symbols(go_pprof, path, query):
    top = go_pprof(path, "-symbolize=force", query=query, until=T + 910, **{"from": T + 900})
    assert re.search(r"7ns +100% .*libz\.so\.1", top)
