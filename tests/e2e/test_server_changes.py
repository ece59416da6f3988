"""ChangeService: deploys, annotations, fair baselines, and where a change lies."""

import pytest
from support.changes import COSTS, MINUTE, NOON, upload, upload_slow_deploy
from support.server import Server, assert_refused, selection
from support.wire import encode, pprof

SERVICE = "pyrometer.v1.ChangeService"


@pytest.fixture(scope="module")
def history(tmp_path_factory):
    with Server(tmp_path_factory.mktemp("store"), "--retention", "0") as running:
        upload_slow_deploy(running)
        yield running


def profiles(service, minutes=(0, 30), more=""):
    start, end = (NOON + minute * MINUTE for minute in minutes)
    return selection(f'{{service_name="{service}"{more}}}', start=start, end=end - 1)


def deploys(server, service, minutes=(0, 30)):
    found = server.rpc(f"{SERVICE}/ListEvents", profiles(service, minutes)).get("deploys", [])
    return [((int(one["time"]) - NOON) / MINUTE, one["from"], one["to"]) for one in found]


def baseline(server, service, minutes=(0, 30), at=None):
    request = {"profiles": profiles(service, minutes), "at": at and NOON + at * MINUTE}
    return server.rpc(f"{SERVICE}/ChooseBaseline", request)


def minutes_of(side):
    return (int(side["start"]) - NOON) / MINUTE, (int(side["end"]) + 1 - NOON) / MINUTE


def significant(explanation):
    return [one for one in explanation.get("findings", []) if one.get("significant")]


def test_a_deploy_is_seen_also_from_a_range_that_starts_with_it(history):
    assert deploys(history, "shop") == deploys(history, "shop", (5, 6)) == [(5, "1.4", "1.5")]
    assert deploys(history, "shop", (6, 30)) == []


def test_a_rolling_deploy_is_one_and_a_rollback_another(history):
    for pod in range(3):
        upload(history, f"rolling{{pod={pod},version=1}}", (0, 2 + pod))
        upload(history, f"rolling{{pod={pod},version=2}}", (2 + pod, 7))
        upload(history, f"rolling{{pod={pod},version=1}}", (7, 8))
    assert deploys(history, "rolling") == [(2, "1", "2"), (7, "2", "1")]


def test_a_new_build_of_the_executable_is_a_deploy_and_adds_no_visible_label(history):
    def built(build_id, library_id):
        stacks = pprof({"main": 5})  # its strings are "", cpu, nanoseconds and main
        mappings = [{1: 1, 5: 4, 6: 5}, {1: 2, 5: 6, 6: 7}]
        locations = [{1: 8, 2: 1, 3: 16}, {1: 9, 2: 2, 3: 32}]
        strings = ["/bin/app", build_id, "/lib/libc.so.6", library_id]
        return stacks + encode({2: {1: [9, 8], 2: 1}, 3: mappings, 4: locations, 6: strings})

    for minute, ids in enumerate([("aa", "11"), ("aa", "22"), ("bb", "22"), ("bb", "22")]):
        history.ingest("built", built(*ids), format="pprof", start=NOON + minute * MINUTE)
    assert deploys(history, "built") == [(2, "aa", "bb")]
    request = {"matchers": ['{service_name="built"}']}
    assert "__build_id__" not in history.rpc("LabelNames", request)["names"]
    assert len(history.rpc("Series", request)["labelsSet"]) == 1


def test_a_deploys_baseline_is_the_old_version_and_the_warm_up_is_left_out(history):
    sides = baseline(history, "shop", at=5)
    assert sides["before"]["labelSelector"] == '{version!="1.5",service_name="shop"}'
    assert sides["after"]["labelSelector"] == '{version="1.5",service_name="shop"}'
    assert [minutes_of(sides[side]) for side in ("before", "after")] == [(0, 5), (5.5, 10)]


def test_a_canary_is_compared_with_what_runs_beside_it(history):
    upload(history, "canary{version=1}", (0, 10))
    upload(history, "canary{version=2}", (5, 10))
    sides = baseline(history, "canary", at=5)
    assert minutes_of(sides["before"]) == minutes_of(sides["after"]) == (5.5, 10)


def test_a_spikes_baseline_ends_before_its_rise(history):
    upload(history, "spiky", (0, 5))
    upload(history, "spiky", (5, 8), COSTS | {"main;collect": 2000})
    sides = baseline(history, "spiky", (6, 8))
    assert minutes_of(sides["before"]) == (0, 5)
    assert significant(history.rpc(f"{SERVICE}/Explain", sides))[0]["function"] == "collect"


def test_a_change_is_blamed_on_its_function_and_placed_in_its_region(history):
    explanation = history.rpc(f"{SERVICE}/Explain", baseline(history, "shop", at=5))
    (finding,) = significant(explanation)
    assert (finding["function"], finding["caller"]) == ("price", "checkout")
    assert finding["percent"] == pytest.approx(10, abs=1)
    (place,) = finding["places"]
    assert (place["label"], place["value"]) == ("region", "eu")
    assert place["shareOfChange"] > 0.9
    assert explanation["summary"][0].startswith("price adds ")


def test_more_instances_are_no_change_of_code(history):
    for pod, minutes in enumerate([(0, 10), (5, 10), (5, 10)]):
        upload(history, f"scaled{{pod={pod}}}", minutes)
    sides = {"before": profiles("scaled", (0, 5)), "after": profiles("scaled", (5, 10))}
    explanation = history.rpc(f"{SERVICE}/Explain", sides)
    assert not significant(explanation)
    assert explanation["summary"][1:] == ["Instances: 1 before and 3 after."]


def test_a_function_that_varies_much_needs_a_larger_change(history):
    for minute, cost in enumerate([20, 900, 50, 50, 30, 950, 60, 900, 980, 40]):
        upload(history, "moody", (minute, minute + 1), COSTS | {"main;collect": cost})
    sides = {"before": profiles("moody", (0, 5)), "after": profiles("moody", (5, 10))}
    explanation = history.rpc(f"{SERVICE}/Explain", sides)
    assert not significant(explanation)
    assert "collect" in [finding["function"] for finding in explanation["findings"]]


def test_a_side_without_samples_is_named(history):
    sides = {"before": profiles("shop", (-9, 0)), "after": profiles("shop")}
    assert_refused(history.call(f"{SERVICE}/Explain", sides), 400, "no samples of cpu before")


def test_annotations_are_kept_once_for_their_service_and_tenant_until_deleted(server):
    def texts(service, headers=None):
        reply = server.call(f"{SERVICE}/ListEvents", profiles(service), headers).json()
        return sorted(note["text"] for note in reply.get("annotations", []))

    own = {"time": NOON, "service": "shop", "text": "cache off"}
    note = server.rpc(f"{SERVICE}/Annotate", own)
    assert server.rpc(f"{SERVICE}/Annotate", own) == note
    server.rpc(f"{SERVICE}/Annotate", {"time": NOON, "text": "failover"})
    server.rpc(f"{SERVICE}/Annotate", {"text": "now, which is out of range"})
    server.kill()
    server.start()
    assert (texts("shop"), texts("db")) == (["cache off", "failover"], ["failover"])
    assert texts("shop", {"X-Scope-OrgID": "other"}) == []
    server.rpc(f"{SERVICE}/DeleteAnnotation", {"id": note["id"]})
    assert texts("shop") == ["failover"]


@pytest.mark.parametrize(
    ("note", "words"),
    [
        ({}, "needs a text"),
        ({"text": "x" * 2000}, "1024"),
        ({"text": "x", "time": NOON // 1000}, "milliseconds"),
    ],
)
def test_a_bad_annotation_is_refused(history, note, words):
    assert_refused(history.call(f"{SERVICE}/Annotate", note), 400, words)
