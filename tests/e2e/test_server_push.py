"""PusherService/Push, and with it the Connect protocol."""

import base64
import gzip

import pytest
from support.server import Server, assert_refused
from support.wire import encode, pprof

PUSH = "push.v1.PusherService/Push"
PROFILE = pprof({"main;work": 5}, time=1_700_000_000 * 10**9)


@pytest.fixture
def server(tmp_path):
    with Server(tmp_path / "data", "--max-decoded-mib", "1") as running:
        yield running


def series(*profiles, **labels):
    labels = {"__name__": "process_cpu", **labels}
    return {
        1: [{1: name, 2: value} for name, value in labels.items()],
        2: [{1: profile, 2: "an id"} for profile in profiles],
    }


def post(server, body, **headers):
    headers = {"Content-Type": "application/proto", **headers}
    return server.request("POST", f"/{PUSH}", body, headers)


def test_a_protobuf_batch_is_stored_once_however_often_it_is_sent(server):
    body = encode({1: [series(PROFILE, service_name="a"), series(gzip.compress(PROFILE))]})
    for reply in (
        post(server, body),
        post(server, gzip.compress(body), **{"Content-Encoding": "gzip"}),
    ):
        assert (reply.status, reply.body) == (200, b"")
        assert reply.headers["Content-Type"] == "application/proto"
    assert server.label_values("service_name") == ["a", "unknown_service"]
    assert server.stacks() == {"main;work": 10}


def test_json_is_taken_too(server):
    labels = [{"name": "__name__", "value": "process_cpu"}]
    samples = [{"raw_profile": base64.b64encode(PROFILE).decode()}]
    assert server.rpc(PUSH, {"series": [{"labels": labels, "samples": samples}]}) == {}
    assert server.stacks() == {"main;work": 5}


def test_a_batch_keeps_its_good_profiles_and_its_retry_counts_once(server):
    early = pprof({"main": 1}, time=2**62)
    cases = [
        ("series 2: profile 1", series(PROFILE[:-2])),
        ("gzip", series(gzip.compress(PROFILE)[:-9])),
        ("__name__", series(PROFILE, __name__="")),
        ("clock", series(early)),
    ]
    for cause, bad in cases:
        body = encode(
            {1: [series(PROFILE, at="first", case=cause), bad, series(PROFILE, case=cause)]}
        )
        for _ in "first", "retry":
            reply = post(server, body)
            assert_refused(reply, 400, cause, "stored 2 of the 3 profiles")
            assert reply.json()["code"] == "invalid_argument"
        assert server.stacks(f'{{case="{cause}"}}') == {"main;work": 10}
    assert server.total() == 10 * len(cases)


def test_a_profile_with_no_time_is_a_retry_only_by_its_uuid(server):
    timeless = pprof({"main": 1})
    uuids = [f"00000000-0000-4000-8000-00000000000{digit}" for digit in "112"]
    for given in *uuids, "", "":
        assert post(server, encode({1: {**series(), 2: {1: timeless, 2: given}}})).status == 200
    assert server.total() == 4


def test_labels_follow_the_rules_of_every_upload(server):
    labels = {"lock": {"route": "/cart", "pod": "hidden", "profile_id": "00000000000000a1"}}
    stacks = {"lock": 3, "Set[go.shape.int].Add": 2, "negative": -1}
    profile = pprof(stacks, ["delay:nanoseconds"], period_type="contentions:count", labels=labels)
    body = series(profile, __name__="godeltaprof_mutex", __delta__="false", pod="a", odd=b"\xff")
    assert post(server, encode({1: body})).status == 200
    kind = "mutex:delay:nanoseconds:contentions:count"
    assert server.stacks('{pod="a",odd="\ufffd"}', kind) == {"lock": 3, "Set.Add": 2}
    assert server.stacks('{route="/cart"}', kind) == {"lock": 3}
    assert server.label_values("profile_id") == server.label_values("__delta__") == []


def test_a_bad_request_names_its_cause_and_stores_nothing(server):
    cases = [
        ("no profiles", b""),
        ("not a protobuf", b"\xff\xff"),
        ("10000 profiles", encode({1: series(PROFILE, *[b""] * 10_000)})),
        ("--max-decoded-mib", encode({1: series(gzip.compress(pprof({"x" * 2**20: 1})))})),
    ]
    for cause, body in cases:
        assert_refused(post(server, body), 400, cause)
    reply = post(server, encode({1: series(PROFILE)}), Origin="http://127.0.0.1:1")
    assert_refused(reply, 403, "origin")
    assert server.rpc("GetProfileStats") == {}


def test_the_profiles_of_a_request_share_the_limit_on_decoded_bytes(server):
    large = gzip.compress(pprof({"x" * 600_000: 1}))
    reply = post(server, encode({1: series(large, large, PROFILE)}))
    assert_refused(reply, 400, "1048576", "stored 1 of the 3")
    assert server.total() == 1


def test_a_wrong_type_method_or_path_is_told_apart(server):
    assert_refused(post(server, b"", **{"Content-Type": "text/plain"}), 415, "application/proto")
    assert_refused(server.request("GET", f"/{PUSH}"), 405, "POST")
    assert_refused(server.request("POST", f"/{PUSH}ed"), 404, "Pushed")
