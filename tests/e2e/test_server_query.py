"""The query routes, over one small set of profiles."""

import pytest
from support.server import CPU, TOP_FUNCTIONS, Server, assert_refused, selection
from support.wire import decode, encode, pprof

T = 1_700_000_010  # a multiple of 15
MS = T * 1000
HEAP = "memory:inuse_space:bytes::"
RANGE = {"start": MS, "end": MS + 60_000}


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    with Server(tmp_path_factory.mktemp("data")) as running:
        shop = pprof({"a": 2, "a;b": 3, "a;c": 1, "d": 4}, files={"b": "b.c"})
        running.ingest("shop{env=prod,k8s.pod=one}", shop, format="pprof", start=T)
        running.ingest("mail", pprof({"r;r;r": 20}), format="pprof", start=T + 20)
        running.ingest("shop.inuse_space{env=prod,k8s.pod=two}", "a 64", start=T + 40)
        yield running


def test_profile_types_are_split_into_their_parts(server):
    heap, cpu = server.rpc("ProfileTypes", RANGE)["profileTypes"]
    assert heap == {
        "ID": HEAP,
        "name": "memory",
        "sampleType": "inuse_space",
        "sampleUnit": "bytes",
    }
    assert (cpu["ID"], cpu["periodType"], cpu["periodUnit"]) == (CPU, "cpu", "nanoseconds")
    assert server.rpc("ProfileTypes", {})["profileTypes"] == [heap, cpu]
    assert server.rpc("ProfileTypes", {"start": 1000, "end": 4000}) == {}


def test_names_that_need_quotes_are_shown_only_to_clients_that_ask(server):
    def label_names(**headers):
        headers["Content-Type"] = "application/json; charset=utf-8"
        path = "/querier.v1.QuerierService/LabelNames"
        return set(server.request("POST", path, "{}", headers).json()["names"])

    assert {"__profile_type__", "env", "service_name"} < label_names()
    assert label_names(Accept="*/*;allow-utf8-labelnames=true") - label_names() == {"k8s.pod"}


def test_label_values_follow_the_matchers(server):
    request = {"name": "service_name", **RANGE}
    assert server.rpc("LabelValues", {**request, "matchers": [""]}) == {"names": ["mail", "shop"]}
    assert server.rpc("LabelValues", {**request, "matchers": ['{env=~"p.*",}']})["names"] == [
        "shop"
    ]


def test_series_stay_distinct_when_names_are_hidden(server):
    request = {"matchers": ['{env="prod"}'], **RANGE}
    assert server.rpc("Series", {**request, "labelNames": ["env", "k8s.pod"]}) == {
        "labelsSet": [{"labels": [{"name": "env", "value": "prod"}]}]
    }
    whole = server.rpc("Series", request)["labelsSet"]
    assert len(whole) == 2
    assert not any(pair["name"] == "k8s.pod" for entry in whole for pair in entry["labels"])


def test_stats_give_the_first_and_last_time(server):
    assert server.rpc("GetProfileStats") == {
        "dataIngested": True,
        "oldestProfileTime": str(MS),
        "newestProfileTime": str(MS + 40_000),
    }


def test_a_flame_graph_is_laid_out_in_levels(server):
    graph = server.rpc("SelectMergeStacktraces", selection('{service_name="shop"}'))["flamegraph"]
    a, b, c, d = map(graph["names"].index, "abcd")
    levels = [[0, 10, 0, 0], [0, 6, 2, a, 0, 4, 4, d], [2, 3, 3, b, 0, 1, 1, c]]
    assert graph["levels"] == [{"values": [str(value) for value in level]} for level in levels]
    assert (graph["names"][0], graph["total"], graph["maxSelf"]) == ("total", "10", "4")


def test_no_data_gives_valid_empty_answers(server):
    nothing = selection('{service_name="nobody"}')
    assert server.rpc("SelectMergeStacktraces", nothing) == {
        "flamegraph": {"names": ["total"], "levels": [{"values": ["0"] * 4}]}
    }
    assert server.rpc("SelectMergeProfile", nothing) == {}
    assert server.rpc("SelectSeries", {**nothing, **RANGE, "step": 15}) == {}
    assert server.rpc(TOP_FUNCTIONS, nothing) == {}


def test_protobuf_is_answered_in_protobuf(server):
    path, headers = "/querier.v1.QuerierService/", {"Content-Type": "application/proto"}
    request = encode({1: CPU, 2: '{service_name="mail"}', 3: MS, 4: MS + 60_000})
    reply = server.request("POST", path + "SelectMergeStacktraces", request, headers)
    assert reply.headers["Content-Type"] == "application/proto"
    graph = decode(decode(reply.body)[1][0])
    assert (graph[1], graph[2][0], graph[3]) == ([b"total", b"r"], b"\x0a\x04\0\x14\0\0", [20])
    profile = decode(server.request("POST", path + "SelectMergeProfile", request, headers).body)
    assert decode(profile[2][0])[2] == [b"\x14"]
    assert b"r" in profile[6]


def test_a_merged_pprof_keeps_files_and_lines(server):
    request = selection('{service_name="shop"}', **RANGE)
    profile = server.rpc("SelectMergeProfile", request)
    assert sum(int(sample["value"][0]) for sample in profile["sample"]) == 10
    assert {line["line"] for place in profile["location"] for line in place["line"]} == {"7"}
    assert "b.c" in profile["stringTable"]
    assert (profile["period"], profile["timeNanos"]) == (str(10**9), str(RANGE["end"] * 10**6))
    wrapped = server.rpc("SelectMergeStacktraces", {**request, "format": "PROFILE_FORMAT_PPROF"})
    assert wrapped == {"pprof": {"profile": profile}}


def test_timelines_are_grouped_ranked_and_limited(server):
    request = selection(**RANGE, step=15, groupBy=["service_name"])
    mail, shop = server.rpc("SelectSeries", request)["series"]
    assert mail == {
        "labels": [{"name": "service_name", "value": "mail"}],
        "points": [{"value": 20, "timestamp": str(MS + 30_000)}],
    }
    assert shop["points"] == [{"value": 10, "timestamp": str(MS)}]
    assert server.rpc("SelectSeries", {**request, "limit": 1})["series"] == [mail]


def test_a_timelines_labels_come_in_the_order_of_group_by(server):
    request = selection('{env="prod"}', step=60, groupBy=["service_name", "absent", "env", "env"])
    (series,) = server.rpc("SelectSeries", request)["series"]
    assert [pair["name"] for pair in series["labels"]] == ["service_name", "env"]


def test_top_functions_count_recursion_once_and_tell_what_the_limit_cut(server):
    assert server.rpc(TOP_FUNCTIONS, selection(limit=2)) == {
        "functions": [
            {"name": "r", "self": "20", "total": "20"},
            {"name": "d", "self": "4", "total": "4"},
        ],
        "total": "30",
        "functionCount": "5",
    }


@pytest.mark.parametrize(
    ("method", "fields", "cause"),
    [
        ("SelectMergeStacktraces", {"async": {"type": 1}}, "async"),
        ("SelectSeries", {"step": 1, "exemplarType": "EXEMPLAR_TYPE_SPAN"}, "SPAN"),
    ],
)
def test_what_is_not_honoured_is_never_ignored(server, method, fields, cause):
    reply = server.call(method, selection(**fields))
    assert_refused(reply, 501, cause)
    assert reply.json()["code"] == "unimplemented"


@pytest.mark.parametrize(
    ("method", "fields", "cause"),
    [
        ("SelectMergeStacktraces", {"start": -1}, "start"),
        ("SelectMergeStacktraces", {"start": 0, "end": 0}, "needs an end"),
        ("SelectMergeStacktraces", {"start": 2, "end": 1}, "after its end"),
        ("SelectMergeStacktraces", {"maxNodes": -1}, "nodes"),
        ("SelectMergeStacktraces", {"labelSelector": "{a"}, "selector"),
        ("SelectMergeProfile", {"profileTypeID": "cpu"}, "type"),
        ("SelectMergeStacktraces", {"format": 9}, "format"),
        ("SelectMergeStacktraces", {"format": 2, "maxNodes": 2**20 + 1}, "nodes"),
        ("SelectMergeStacktraces", {"format": 3, "maxNodes": -(2**63)}, "nodes"),
        ("SelectMergeStacktraces", {"spanSelector": ["abc"]}, "16 hex digits"),
        ("SelectMergeProfile", {"traceIdSelector": ["g" * 32]}, "32 hex digits"),
        ("SelectMergeProfile", {"profileIdSelector": ["x"]}, "UUID"),
        ("SelectMergeProfile", {"maxNodes": 2**63 - 1}, "nodes"),
        ("Diff", {"left": selection()}, "both"),
        ("Diff", {"left": selection(), "right": selection(maxNodes=-1)}, "right: max_nodes"),
        ("AnalyzeQuery", {"query": "{"}, "selector"),
        ("SelectSeries", {"step": 1, "aggregation": 7}, "aggregation"),
        ("SelectSeries", {"step": 1, "exemplarType": -1}, "exemplar_type"),
        ("SelectSeries", {"step": 1e300}, "step"),
        ("SelectSeries", {}, "step"),
        ("SelectHeatmap", {"step": 1}, "query_type"),
        ("SelectHeatmap", {"step": 1, "queryType": 1, "exemplarType": 3}, "exemplar_type"),
        ("SelectHeatmap", {"queryType": 2}, "step"),
        ("SelectSeries", {"step": "NaN"}, "step"),
        ("LabelValues", {}, "name"),
        ("LabelNames", {"start": "soon"}, "start"),
        (TOP_FUNCTIONS, {"limit": -1}, "limit"),
    ],
)
def test_a_bad_query_names_its_fault(server, method, fields, cause):
    assert_refused(server.call(method, selection(**fields)), 400, cause)


def test_the_widest_range_is_answered(server):
    everything = selection(start=0, end=str(2**63 - 1), step=1e12)
    for method in "SelectMergeStacktraces", "SelectMergeProfile", "SelectSeries", "Series":
        assert server.rpc(method, everything)
