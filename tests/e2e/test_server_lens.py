"""ProfileService's graphs, tables, timelines, lines and exports, through a lens."""

import base64
from collections import Counter

import pytest
from support import pyrometer
from support.changes import NOON
from support.lens import LENSES, profile_of, stacks_of_folded, stacks_of_tree, tangle, through
from support.server import Server, assert_refused, selection

SERVICE = "pyrometer.v1.ProfileService"
SPAN = "00000000000000a1"
PODS = {"a": tangle(1), "b": tangle(2)}
STACKS = dict(Counter(PODS["a"]) + Counter(PODS["b"]))
ALL = selection('{service_name="app"}', start=NOON, end=NOON + 9_999)

each_lens = pytest.mark.parametrize(
    "lens",
    [*(lens for lens, _ in LENSES.values()), {"focus": "walk", "callers": True, "inverted": True}],
    ids=[*LENSES, "callers"],
)


@pytest.fixture(scope="module", params=["fresh", "compacted"])
def server(request, tmp_path_factory):
    with Server(tmp_path_factory.mktemp("store"), "--retention", "0") as running:
        for pod, stacks in PODS.items():
            running.ingest(f"app{{pod={pod}}}", profile_of(stacks), format="pprof", start=NOON)
        traced = profile_of({"main;a": 1, "main;b": 2}, labels={"main;a": {"span_id": SPAN}})
        running.ingest("traced", traced, format="pprof", start=NOON)
        if request.param == "compacted":
            assert running.request("POST", "/admin/compact").status == 200
        yield running


def graph(server, lens, profiles=ALL, max_nodes=100_000):
    request = {"profiles": profiles, "lens": lens, "maxNodes": max_nodes}
    return stacks_of_tree(server.rpc(f"{SERVICE}/SelectGraph", request)["tree"])


def table(server, **fields):
    return server.rpc(f"{SERVICE}/SelectTopFunctions", ALL | fields)


def total_with(name, stacks):
    return sum(value for stack, value in stacks.items() if name in stack.split(";"))


@each_lens
def test_a_graph_is_that_of_the_reshaped_stacks(server, lens):
    assert graph(server, lens) == through(lens, STACKS)


@each_lens
def test_a_trimmed_graph_keeps_the_total(server, lens):
    assert sum(graph(server, lens, max_nodes=3).values()) == sum(through(lens, STACKS).values())


@each_lens
def test_a_table_counts_each_stack_once_for_each_function(server, lens):
    stacks = through(lens | {"inverted": False}, STACKS)
    rows = table(server, lens=lens)["functions"]
    names = {name for stack in stacks for name in stack.split(";")}
    assert {row["name"]: int(row["total"]) for row in rows} == {
        name: total_with(name, stacks) for name in names
    }


@each_lens
def test_a_timeline_has_the_total_of_what_the_lens_keeps(server, lens):
    request = {"profiles": ALL, "lens": lens, "step": 10, "groupBy": ["pod"]}
    series = server.rpc(f"{SERVICE}/SelectTimelines", request)["series"]
    totals = {one["labels"][0]["value"]: one["points"][0]["value"] for one in series}
    assert totals == {pod: sum(through(lens, stacks).values()) for pod, stacks in PODS.items()}


@pytest.mark.parametrize("lens", [{}, {"inverted": True}], ids=["plain", "inverted"])
def test_the_detail_under_each_other_adds_up_to_it(server, lens):
    trimmed = graph(server, lens, max_nodes=20)
    whole = {stack: value for stack, value in trimmed.items() if not stack.endswith("other")}
    assert len(whole) < len(trimmed)
    for stack in trimmed.keys() - whole.keys():
        path = stack.split(";")[:-1]
        below = [other.split(";") for other in trimmed if other.split(";")[: len(path)] == path]
        shown = {frames[len(path)] for frames in below if len(frames) > len(path)}
        detail = graph(server, lens | {"path": path, "otherThan": sorted(shown)})
        assert sum(detail.values()) == trimmed[stack]
        whole |= detail
    assert whole == through(lens, STACKS)


def test_a_frame_that_is_large_on_one_side_is_kept_on_both(server):
    sides = {
        side: ALL | {"labelSelector": f'{{pod="{pod}"}}'}
        for side, pod in [("profiles", "a"), ("baseline", "b")]
    }
    reply = server.rpc(f"{SERVICE}/SelectGraph", sides | {"maxNodes": 30})
    trees = {"a": stacks_of_tree(reply["tree"]), "b": stacks_of_tree(reply["baseline"])}
    kept = {stack for tree in trees.values() for stack in tree if not stack.endswith("other")}
    for pod, tree in trees.items():
        assert sum(tree.values()) == sum(PODS[pod].values())
        assert {stack: tree.get(stack) for stack in kept} == {s: PODS[pod].get(s) for s in kept}


def test_a_search_counts_a_stack_with_two_matches_once(server):
    found = [value for stack, value in STACKS.items() if "walk" in stack or "emit" in stack]
    assert int(table(server, search="walk|em.*", limit=1)["matched"]) == sum(found)


def test_a_table_gives_each_functions_file_and_module(server):
    rows = {row["name"]: row for row in table(server, withOrigins=True)["functions"]}
    assert (rows["walk"]["file"], rows["walk"]["module"]) == ("/src/tree/walk.c", "tree")
    assert rows["walk"]["kind"] == "native"


def test_a_span_id_narrows_a_graph_in_any_service(server):
    assert graph(server, {"spanIds": [SPAN]}, selection()) == {"main;a": 1}


def test_a_functions_lines_count_recursion_once(server):
    reply = server.rpc(f"{SERVICE}/SelectLines", {"profiles": ALL, "function": "walk"})
    own = sum(value for stack, value in STACKS.items() if stack.endswith("walk"))
    total = total_with("walk", STACKS)
    assert reply["lines"] == [
        {"file": "/src/tree/walk.c", "line": "7", "self": str(own), "total": str(total)}
    ]


@pytest.mark.parametrize("ending", ["folded", "pb.gz", "speedscope.json"])
@pytest.mark.parametrize("lens", [{}, LENSES["all at once"][0]], ids=["clear", "all at once"])
def test_an_export_holds_the_stacks_of_the_graph(server, lens, ending, tmp_path):
    request = {"profiles": ALL, "lens": lens, "fileName": f"x.{ending}"}
    content = base64.b64decode(server.rpc(f"{SERVICE}/Export", request)["content"])
    (tmp_path / f"x.{ending}").write_bytes(content)
    pyrometer("convert", tmp_path / f"x.{ending}", "-o", tmp_path / "out.folded")
    assert stacks_of_folded((tmp_path / "out.folded").read_text()) == through(lens, STACKS)


@pytest.mark.parametrize(
    ("method", "fields", "words"),
    [
        ("SelectGraph", {"lens": {"hide": "("}}, "the pattern to hide"),
        ("SelectGraph", {"lens": {"groupBy": "class"}}, '"file" or by "module"'),
        ("SelectGraph", {"lens": {"spanIds": ["xyz"]}}, "xyz"),
        ("SelectGraph", {"baseline": {"profileTypeID": "cpu"}}, "baseline"),
        ("SelectGraph", {"profiles": None}, "which profiles"),
        ("Export", {"fileName": "x.docx"}, "docx"),
    ],
)
def test_a_bad_request_is_refused_with_its_cause(server, method, fields, words):
    assert_refused(server.call(f"{SERVICE}/{method}", {"profiles": ALL} | fields), 400, words)
