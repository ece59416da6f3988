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


def test_a_bad_batch_names_its_cause_and_stores_none_of_its_profiles(server):
    good, large = series(PROFILE), gzip.compress(pprof({"x" * 600_000: 1}))
    cases = [
        ("no profiles", b""),
        ("not a protobuf", b"\xff\xff"),
        ("series 2: profile 1", encode({1: [good, series(PROFILE[:-2])]})),
        ("__name__", encode({1: [good, series(PROFILE, __name__="")]})),
        ("UTF-8", encode({1: [good, series(PROFILE, env=b"\xff")]})),
        ("1048576", encode({1: series(large, large)})),
    ]
    for cause, body in cases:
        reply = post(server, body)
        assert_refused(reply, 400, cause)
        assert reply.json()["code"] == "invalid_argument"
    assert_refused(post(server, encode({1: good}), Origin="http://127.0.0.1:1"), 403, "origin")
    assert server.rpc("GetProfileStats") == {}


def test_a_wrong_type_method_or_path_is_told_apart(server):
    assert_refused(post(server, b"", **{"Content-Type": "text/plain"}), 415, "application/proto")
    assert_refused(server.request("GET", f"/{PUSH}"), 405, "POST")
    assert_refused(server.request("POST", f"/{PUSH}ed"), 404, "Pushed")
