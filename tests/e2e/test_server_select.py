"""Selectors, formats, diffs, exemplars, averages and limits, as clients send and get them."""

import base64
import json

import pytest
from support.server import CPU, TOP_FUNCTIONS, Server, assert_refused, selection, stacks_of
from support.wire import decode, encode, node, pprof

T = 1_700_000_000
MS = T * 1000
RANGE = {"start": MS, "end": MS + 30_000}
HEAP = "memory:inuse_space:bytes::"
OURS = "pyrometer.v1.ProfileService/"
SPAN, TRACE = "00000000000000aa", "0123456789abcdef" * 2
UNDER_B = {"stackTraceSelector": {"call_site": [{"name": "main"}, {"name": "b"}]}}


def fill(server):
    labels = {"main;a": {"span_id": SPAN, "trace_id": TRACE}}
    first = pprof({"main;a": 2, "main;b;c": 4, "z": 1}, labels=labels)
    source = "service_repository=example.test/shop,service_git_ref=v1"
    server.ingest(f"shop{{pod=one,{source}}}", first, format="pprof", start=T + 1)
    server.ingest("shop{pod=two}", pprof({"main;b;c": 20}), format="pprof", start=T + 2)


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    with Server(tmp_path_factory.mktemp("data")) as running:
        fill(running)
        for start in T, T + 10, T + 20:
            running.ingest("shop.inuse_space{pod=one}", "a 100", start=start, until=start + 10)
        running.ingest("shop.inuse_space{pod=two}", "b 7", start=T, until=T + 30)
        yield running


def pprof_stacks(profile):
    text = profile["stringTable"]
    names = {entry["id"]: text[int(entry["name"])] for entry in profile["function"]}
    frames = {entry["id"]: names[entry["line"][0]["functionId"]] for entry in profile["location"]}
    stacks = {}
    for sample in profile["sample"]:
        stack = ";".join(frames[place] for place in reversed(sample["locationId"]))
        stacks[stack] = stacks.get(stack, 0) + int(sample["value"][0])
    return stacks


def values(reply):
    return [[point["value"] for point in series["points"]] for series in reply["series"]]


def call_in_protobuf(server, method, fields):
    path, headers = f"/querier.v1.QuerierService/{method}", {"Content-Type": "application/proto"}
    reply = server.request("POST", path, encode(fields), headers)
    assert reply.status == 200, reply.body
    return decode(reply.body)


@pytest.mark.parametrize(
    ("fields", "expected"),
    [
        ({"traceIdSelector": [TRACE]}, {"main;a": 2}),
        (UNDER_B, {"main;b;c": 24}),
        ({"maxNodes": 3}, {"main;b;c": 24, "main;other": 2, "other": 1}),
    ],
)
def test_a_flame_graph_and_a_pprof_narrow_alike(server, fields, expected):
    assert server.stacks(**fields) == expected
    assert pprof_stacks(server.rpc("SelectMergeProfile", selection(**fields))) == expected


def test_spans_are_selected_by_both_calls(server):
    assert server.stacks(spanSelector=[SPAN], **{"async": {}}) == {"main;a": 2}
    request = {1: CPU, 2: "{}", 3: SPAN, 4: MS, 5: MS + 30_000}
    assert decode(call_in_protobuf(server, "SelectMergeSpanProfile", request)[1][0])[3] == [2]
    tree = call_in_protobuf(server, "SelectMergeSpanProfile", {**request, 7: 2})[2]
    assert tree == [node("", 0, node("main", 0, node("a", 2)))]


def test_go_pgo_overrides_the_call_site(server):
    selector = {**UNDER_B["stackTraceSelector"], "goPgo": {"keepLocations": 2}}
    profile = server.rpc("SelectMergeProfile", selection(stackTraceSelector=selector))
    assert pprof_stacks(profile) == {"main;a": 2, "b;c": 24, "z": 1}


def test_trees_and_call_graphs_come_in_their_own_fields(server):
    def merge(format_name, selector):
        request = selection(selector, format=f"PROFILE_FORMAT_{format_name}", maxNodes=1)
        return server.rpc("SelectMergeStacktraces", request)

    tree = base64.b64decode(merge("TREE", '{pod="one"}')["tree"])
    assert tree == node("", 0, node("main", 0, node("other", 6)), node("other", 1))
    assert 'N1 [label="c\\n24 ns' in merge("DOT", "{}")["dot"]
    assert merge("TREE", '{pod="none"}') == merge("DOT", '{pod="none"}') == {}


def test_only_pyroscopes_call_wraps_build_ids_for_the_source_view(server):
    def build_ids(method):
        profile = server.rpc(method, selection('{pod="one"}'))
        ids = {entry["id"]: int(entry.get("buildId", 0)) for entry in profile["mapping"]}
        used = {ids.get(place.get("mappingId"), 0) for place in profile["location"]}
        return [profile["stringTable"][index] for index in used]

    (link,) = build_ids("SelectMergeProfile")
    assert json.loads(link) == {"repository": "example.test/shop", "git_ref": "v1"}
    assert build_ids(OURS + "SelectMergeProfile") == [""]


def test_a_diff_has_seven_values_a_node(server):
    sides = {"left": selection('{pod="one"}', **UNDER_B), "right": selection('{pod="two"}')}
    assert server.rpc("Diff", sides)["flamegraph"] == {
        "names": ["total", "main", "b", "c"],
        "levels": [
            {"values": [str(value) for value in (0, 4, 4 * leaf, 0, 20, 20 * leaf, name)]}
            for name, leaf in enumerate((0, 0, 0, 1))
        ],
        "total": "24",
        "maxSelf": "20",
        "leftTicks": "4",
        "rightTicks": "20",
    }


def test_a_timeline_can_average_its_profiles_and_follow_a_call_site(server):
    request = selection(**RANGE, step=10)
    average = {"aggregation": "TIME_SERIES_AGGREGATION_TYPE_AVERAGE"}
    assert values(server.rpc("SelectSeries", request | average)) == [[13.5]]
    assert values(server.rpc("SelectSeries", request | UNDER_B)) == [[24]]


def test_an_exemplars_id_opens_its_profile_after_a_restart(tmp_path):
    with Server(tmp_path) as server:
        fill(server)
        request = selection(**RANGE, step=10, exemplarType="EXEMPLAR_TYPE_INDIVIDUAL")
        (exemplar,) = server.rpc("SelectSeries", request)["series"][0]["points"][0]["exemplars"]
        assert (exemplar["value"], exemplar["timestamp"]) == ("20", str(MS + 2000))
        assert {"name": "pod", "value": "two"} in exemplar["labels"]
        server.stop()
        server.start()
        assert server.stacks(profileIdSelector=[exemplar["profileId"]]) == {"main;b;c": 20}


def test_a_heatmap_leads_to_a_span(server):
    request = selection(**RANGE, step=10, queryType=2, exemplarType=3)
    (slot,) = server.rpc("SelectHeatmap", request)["series"][0]["slots"]
    assert (slot["timestamp"], slot["counts"]) == (str(MS + 10_000), [0] * 19 + [1])
    assert slot["yMin"] == [2] * 20
    assert [(entry["spanId"], entry["traceId"]) for entry in slot["exemplars"]] == [(SPAN, TRACE)]


def test_a_query_is_analysed_without_running_it(server):
    reply = server.rpc("AnalyzeQuery", {"query": HEAP + '{service_name="shop"}', **RANGE})
    (scope,) = reply["queryScopes"]
    assert (scope["seriesCount"], scope["profileCount"]) == ("2", "4")
    assert reply["queryImpact"]["totalBytesInTimeRange"] == scope["profileBytes"]


def test_our_service_averages_the_heap_where_pyroscopes_adds_it_up(server):
    request = selection("{}", HEAP, **RANGE)
    assert server.stacks("{}", HEAP) == {"a": 300, "b": 7}
    mean = {"a": 100, "b": 7}
    assert stacks_of(server.rpc(OURS + "SelectMergeStacktraces", request)["flamegraph"]) == mean
    assert pprof_stacks(server.rpc(OURS + "SelectMergeProfile", request)) == mean
    assert values(server.rpc(OURS + "SelectSeries", {**request, "step": 15})) == [[107] * 3]
    top = server.rpc(TOP_FUNCTIONS, request)
    assert (top["total"], top["averaged"]) == ("107", True)
    assert "averaged" not in server.rpc(TOP_FUNCTIONS, selection())


def test_a_query_past_a_limit_names_its_flag_and_uploads_go_on(tmp_path):
    wide = "".join(f"main;f{index} 1\n" for index in range(10_000))
    with Server(tmp_path, "--max-query-mib", 1) as server:
        server.ingest("wide", wide)
        server.ingest("small", "a 1")
        reply = server.call("SelectMergeStacktraces", selection())
        assert_refused(reply, 400, "1 MiB", "--max-query-mib")
        assert server.stacks('{service_name="small"}').keys() == {"a"}
    with Server(tmp_path, "--query-timeout", "1ns") as server:
        assert_refused(server.call("SelectMergeProfile", selection()), 400, "--query-timeout")
        server.ingest("small", "a 1")


def test_folded_text_counts_against_the_memory_limit(tmp_path):
    with Server(tmp_path, "--max-query-mib", 1) as server:
        stem = ";".join(["f" * 500] * 20)
        server.ingest("wide", "\n".join(f"{stem};leaf{n} 1" for n in range(100)))
        path = "/render?query=wide.cpu&from=1&until=now%2B1h&format="
        assert server.request("GET", path + "pprof").status == 200
        reply = server.request("GET", path + "collapsed")
        assert (reply.status, b"--max-query-mib" in reply.body) == (400, True)
