"""The routes by which Pyroscope 0.37 is read."""

import json
from urllib.parse import urlencode

import pytest
from playwright.sync_api import expect
from support.server import CPU, Server, stacks_of
from support.ui import MARKUP, function_names
from support.wire import decode, form, pprof

T = 1_700_000_000
TICK = 10**7  # nanoseconds in a sample at 100 Hz
GO_CPU = ("samples:count", "cpu:nanoseconds")


def upload_generations(server):
    """Every app but "shop" is uploaded in the manner of one SDK or more, an hour later."""

    def raw(name, stacks, types=GO_CPU, period_type="cpu:nanoseconds", **params):
        body = pprof(stacks, types, period_type=period_type)
        server.ingest(name, body, format="pprof", start=T + 3600, **params)

    def folded(name, text):
        server.ingest(name, text, start=T + 3600)

    folded("mixed.cpu", "folded 1")
    folded("mixed.itimer", "itimer 1")
    folded("mixed", "bare 1")
    folded("mixed.cpu{service_name=other}", "renamed 1")
    raw("mixed", {"go": 1})
    raw("mixed.cpu", {"suffixed": 1})
    folded("mixed.live.cpu", "stranger 1")
    folded("my.app", "dotted 1")

    raw("python", {"counted": 3}, ["samples:count"], ":milliseconds", spyName="pyspy")
    server.ingest("rateless.cpu", "counted 2", start=T + 3600, sampleRate=0)
    raw("node", {"js": 4}, ["samples:count", "wall:nanoseconds"], "wall:nanoseconds")
    dotnet = ["cpu:nanoseconds", "wall:nanoseconds", "alloc-size:bytes"]
    raw("dotnet", {"clr": 5}, dotnet, spyName="dotnetspy")
    raw("go", {"parked": 6}, ["goroutine:count"], "goroutine:count", spyName="gospy")
    for kind, value in [("mutex", 7), ("block", 8)]:
        config = json.dumps({"delay": {"display-name": f"{kind}_duration"}}).encode()
        profile = pprof({kind: value}, ["delay:nanoseconds"], period_type="contentions:count")
        parts = form(profile=profile, sample_type_config=config)
        server.ingest("go", **parts, start=T + 3600, spyName="gospy")


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    with Server(tmp_path_factory.mktemp("data")) as running:
        for offset, labels, text in [
            (0, "region=eu-west", "main;a 2\nmain;b 1"),
            (19, "region=us-west", "main;a 4"),
            (30, "tier=x", f"main;{MARKUP} 8"),
        ]:
            running.ingest(f"shop.cpu{{{labels}}}", text, start=T + offset, spyName="rbspy")
        for offset, pod, size in [(0, "a", 100), (10, "a", 200), (10, "b", 600)]:
            for suffix in "inuse_space", "alloc_space":
                running.ingest(f"shop.{suffix}{{pod={pod}}}", f"keep {size}", start=T + offset)
        upload_generations(running)
        yield running


def url(path, **params):
    return f"{path}?{urlencode(params)}"


def get(server, path, **params):
    return server.request("GET", url(path, **params))


def render(server, query, **params):
    defaults = {"query": query, "from": T, "until": T + 40, "format": "json"}
    return get(server, "/render", **{**defaults, **params})


def stacks(reply):
    graph = reply.json()["flamebearer"]
    return stacks_of({**graph, "levels": [{"values": level} for level in graph["levels"]]})


def total(server, query, **params):
    return render(server, query, **params).json()["flamebearer"]["numTicks"]


def test_render_gives_the_json_of_0_37(server):
    query = 'shop.cpu{region="us-west"}'
    timeline = {
        "startTime": T,
        "samples": [0, 4 * TICK + 1, 0, 0],
        "durationDelta": 10,
        "watermarks": {},
    }
    assert render(server, query).json() == {
        "version": 1,
        "flamebearer": {
            "names": ["total", "main", "a"],
            "levels": [[0, 4 * TICK, 0, 0], [0, 4 * TICK, 0, 1], [0, 4 * TICK, 4 * TICK, 2]],
            "numTicks": 4 * TICK,
            "maxSelf": 4 * TICK,
        },
        "metadata": {
            "format": "single",
            "spyName": "rbspy",
            "sampleRate": 10**9,
            "units": "samples",
            "name": "shop.cpu",
            "appName": "shop.cpu",
            "startTime": T,
            "endTime": T + 40,
            "query": query,
            "maxNodes": 8192,
        },
        "timeline": timeline,
        "groups": {"*": timeline},
        "heatmap": None,
        "annotations": [],
    }
    assert render(server, query, format="").body == render(server, query).body


def test_the_range_is_rounded_outward_and_leaves_out_its_end(server):
    for start, end, ticks in [(9, 11, 7), (0, 10, 3), (10, 30, 4), (30, 30, 8), (20, 29, 0)]:
        assert total(server, "shop.cpu", until=T + end, **{"from": T + start}) == ticks * TICK
    assert total(server, "shop.cpu", until="9" * 30, **{"from": 0}) == 15 * TICK


@pytest.mark.parametrize(("seconds", "step"), [(102_400, 10), (102_410, 100), (2_000_000, 1000)])
def test_the_step_is_a_power_of_ten(server, seconds, step):
    timeline = render(server, "shop.cpu", until=T + seconds).json()["timeline"]
    assert (timeline["durationDelta"], len(timeline["samples"])) == (step, seconds // step)
    assert sum(value - 1 for value in timeline["samples"] if value) == 15 * TICK


def test_regexes_are_not_anchored_and_a_name_wins_over_a_query(server):
    assert total(server, 'shop.cpu{region=~"west",region!~"^eu"}') == 4 * TICK
    assert total(server, "absent.cpu", name="shop.cpu{tier=x}") == 8 * TICK


def test_groups_come_beside_the_whole_timeline(server):
    reply = render(server, "shop.alloc_space", groupBy="pod").json()
    groups = {name: group["samples"] for name, group in reply["groups"].items()}
    assert groups == {"a": [101, 201, 0, 0], "b": [0, 601, 0, 0]}
    assert reply["timeline"]["samples"] == [101, 801, 0, 0]


def test_an_in_use_graph_is_divided_by_its_uploads_and_its_timeline_is_not(server):
    reply = render(server, "shop.inuse_space").json()
    assert (reply["flamebearer"]["numTicks"], reply["metadata"]["units"]) == (300, "bytes")
    assert reply["timeline"]["samples"] == [101, 801, 0, 0]
    assert render(server, "shop.inuse_space", format="collapsed").body == b"keep 300\n"
    assert total(server, "shop.alloc_space") == 900


MIXED = {"folded": TICK, "itimer": TICK, "bare": TICK, "renamed": TICK, "go": 1, "suffixed": 1}


@pytest.mark.parametrize(
    ("app", "expected", "units", "rate"),
    [
        ("mixed.cpu", MIXED, "samples", 10**9),
        ("mixed.itimer", MIXED, "samples", 10**9),
        ("mixed.cpu.cpu", {"suffixed": 1}, "samples", 10**9),
        ("mixed.live.cpu", {"stranger": TICK}, "samples", 10**9),
        ("other.cpu", {"renamed": TICK}, "samples", 10**9),
        ("my.app", {"dotted": TICK}, "samples", 10**9),
        ("python.cpu", {"counted": 3 * TICK}, "samples", 10**9),
        ("rateless.cpu", {"counted": 2}, "samples", 100),
        ("node.cpu", {"js": 4}, "samples", 100),
        ("node.wall", {"js": 4}, "samples", 10**9),
        ("dotnet.cpu", {"clr": 5}, "samples", 10**9),
        ("dotnet.alloc_space", {"clr": 5}, "bytes", 100),
        ("go.goroutines", {"parked": 6}, "goroutines", 100),
        ("go.mutex_duration", {"mutex": 7}, "lock_nanoseconds", 100),
        ("go.block_duration", {"block": 8}, "lock_nanoseconds", 100),
        ("absent.alloc_space", {}, "bytes", 100),
    ],
)
def test_an_app_is_found_whichever_sdk_uploaded_it(server, app, expected, units, rate):
    reply = render(server, app, until=T + 3610, **{"from": T + 3600})
    metadata = reply.json()["metadata"]
    assert (stacks(reply), metadata["units"], metadata["sampleRate"]) == (expected, units, rate)


def test_every_listed_app_has_profiles(server):
    apps = get(server, "/api/apps").json()
    names = [app["name"] for app in apps]
    assert names == sorted(set(names)) == get(server, "/label-values", label="__name__").json()
    assert [name for name in names if name.startswith("mixed")] == ["mixed.cpu", "mixed.live.cpu"]
    assert {"name": "shop.cpu", "spyName": "rbspy", "sampleRate": 10**9, "units": "samples"} in apps
    for app in apps:
        reply = render(server, app["name"], until=T + 7200).json()
        assert reply["flamebearer"]["numTicks"] and reply["metadata"]["units"] == app["units"]


def test_labels_and_values_follow_the_query_and_the_range(server):
    assert get(server, "/labels", query="shop.cpu").json() == ["__name__", "region", "tier"]
    assert "pod" in get(server, "/labels").json()
    assert get(server, "/labels", query="absent.cpu").json() == []
    assert get(server, "/label-values", label="region").json() == ["eu-west", "us-west"]
    late = {"label": "region", "query": "shop.cpu{}", "from": T + 15}
    assert get(server, "/label-values", **late).json() == ["us-west"]
    early = get(server, "/label-values", label="__name__", until=T + 40).json()
    assert early == ["shop.alloc_space", "shop.cpu", "shop.inuse_space"]


def test_collapsed_and_pprof_are_never_trimmed(server):
    query, one_node = 'shop.cpu{tier!="x"}', {"max-nodes": 1}
    assert "other" in render(server, query, **one_node).json()["flamebearer"]["names"]
    assert "other" not in render(server, query, maxNodes=-1).json()["flamebearer"]["names"]
    text = render(server, query, format="collapsed", **one_node).body.decode()
    assert text == f"main;a {6 * TICK}\nmain;b {TICK}\n"
    profile = decode(render(server, query, format="pprof", **one_node).body)
    assert {b"a", b"b", b"cpu", b"nanoseconds"} <= set(profile[6]) and len(profile[2]) == 2
    for name in "collapsed", "pprof", "html":
        assert render(server, "absent.cpu", format=name).status == 200


SIDES = {"leftFrom": T, "leftUntil": T + 10, "rightFrom": T + 10, "rightUntil": T + 40}


def test_a_diff_averages_each_side_by_itself(server):
    heap = {"leftQuery": "shop.inuse_space", "rightQuery": "shop.inuse_space{}"}
    reply = get(server, "/render-diff", **heap, **SIDES).json()
    assert reply["flamebearer"]["levels"][1] == [0, 100, 100, 0, 400, 400, 1]
    assert (reply["leftTicks"], reply["rightTicks"]) == (100, 400)
    assert (reply["metadata"]["format"], reply["metadata"]["units"]) == ("double", "bytes")


def test_the_pages_show_names_as_text(page, server):
    one = {"query": 'shop.cpu{tier="x"}', "from": T, "until": T + 40}
    page.goto(server.url + url("/render", format="html", **one))
    expect(function_names(page)).to_have_text([MARKUP, "main"])

    both = {"leftQuery": "shop.cpu", "rightQuery": "shop.cpu", **SIDES}
    page.goto(server.url + url("/render-diff", format="html", **both))
    expect(page.locator(".level div")).to_have_text(["total", "main", MARKUP, "a", "b"])
    gone = page.get_by_text("b", exact=True)
    expect(gone).to_have_attribute("title", "b\nLeft: 10.0 ms, 33.33%\nRight: 0 ns, 0.00%")


def test_errors_are_one_line_of_text(server):
    unlike = {"leftQuery": "shop.cpu", "rightQuery": "shop.alloc_space", **SIDES}
    for reply, words in [
        (render(server, ""), "query is missing"),
        (render(server, "shop.cpu{a=b}"), "double quotes"),
        (render(server, CPU + "{}"), "takes an app"),
        (render(server, "shop.cpu", format="svg"), "json, collapsed, pprof or html"),
        (render(server, "shop.cpu", until=T - 60), "range"),
        (get(server, "/label-values"), "label is missing"),
        (get(server, "/render-diff", **unlike), "samples and the right side in bytes"),
        (get(server, "/render-diff", format="pprof"), "json or html"),
    ]:
        assert (reply.status, reply.headers.get_content_type()) == (400, "text/plain")
        assert words in reply.body.decode() and reply.body.count(b"\n") == 1
