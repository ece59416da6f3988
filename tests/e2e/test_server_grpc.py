"""The three RPC protocols, with grpcio and curl as clients."""

import base64
import gzip
import json
import subprocess
from urllib.parse import unquote

import grpc
import pytest
from support.grpc_client import COMPRESSED, TRAILERS, call, channel, frame, frames, refusal
from support.http2 import Http2
from support.server import END_OF_TIME_MS, Server
from support.wire import decode, encode, pprof

PUSH = "/push.v1.PusherService/Push"
VALUES = "/querier.v1.QuerierService/LabelValues"
MIB = 1 << 20
PODS = [f"pod-{number:03}-{'x' * 40}" for number in range(40)]
QUESTION = {
    "proto": encode({1: "pod", 3: 1, 4: END_OF_TIME_MS}),
    "json": json.dumps({"name": "pod", "start": 1, "end": END_OF_TIME_MS}).encode(),
}
Code = grpc.StatusCode


def push_of(service, pods=("only",), label="host"):
    def series(pod):
        labels = {"__name__": "process_cpu", "service_name": service, label: pod}
        pairs = [{1: name, 2: value} for name, value in labels.items()]
        return {1: pairs, 2: {1: pprof({"main;work": 7})}}

    return encode({1: [series(pod) for pod in pods]})


def names_in(message, codec):
    if codec == "json":
        return json.loads(message)["names"]
    return [name.decode() for name in decode(message)[1]]


def web_trailers(content):
    return dict(line.split(": ", 1) for line in content.decode().split("\r\n")[:-1])


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    with Server(tmp_path_factory.mktemp("data"), "--max-body-mib", "1") as running:
        proto = {"Content-Type": "application/proto"}
        assert running.request("POST", PUSH, push_of("pods", PODS, "pod"), proto).status == 200
        yield running


@pytest.fixture(scope="module")
def client(server):
    with channel(server) as opened:
        yield opened


@pytest.mark.parametrize("compression", [grpc.Compression.NoCompression, grpc.Compression.Gzip])
def test_grpcio_uploads_and_queries(server, client, compression):
    service = compression.name
    assert call(client, PUSH, push_of(service, PODS), compression=compression) == b""
    assert server.stacks(f'{{service_name="{service}"}}') == {"main;work": 7 * len(PODS)}
    assert names_in(call(client, VALUES, QUESTION["proto"]), "proto") == PODS


def test_more_calls_at_once_than_there_are_streams_are_all_answered(client):
    ask = client.unary_unary(VALUES).future
    answers = [ask(QUESTION["proto"], timeout=120) for _ in range(250)]
    assert all(names_in(answer.result(), "proto") == PODS for answer in answers)


@pytest.mark.parametrize(
    ("path", "message", "options", "code", "words"),
    [
        (PUSH, b"\xff", {}, Code.INVALID_ARGUMENT, "not a protobuf"),
        (VALUES, encode({1: "a", 2: "{caf\u00e9%"}), {}, Code.INVALID_ARGUMENT, "caf\u00e9%"),
        ("/no.Such/Method", b"", {}, Code.UNIMPLEMENTED, "/no.Such/Method"),
        ("/ready", b"", {}, Code.UNIMPLEMENTED, "not POST"),
        (PUSH, bytes(3 * MIB), {}, Code.RESOURCE_EXHAUSTED, "--max-body-mib"),
        (PUSH, b"", {"metadata": [("a", "b")] * 200}, Code.RESOURCE_EXHAUSTED, "128 headers"),
        (PUSH, bytes(999), {"compression": grpc.Compression.Deflate}, Code.UNIMPLEMENTED, "gzip"),
    ],
    ids=["garbage", "text", "path", "method", "body", "headers", "encoding"],
)
def test_a_refusal_reaches_grpcio_with_its_message(client, path, message, options, code, words):
    failure = refusal(client, path, message, **options)
    assert failure.code() == code
    assert words in failure.details()
    assert call(client, VALUES, QUESTION["proto"])


def test_credentials_are_refused_in_grpcs_terms(tmp_path):
    config = tmp_path / "server.yml"
    config.write_text("credentials:\n- {token: r, allow: read}\n- {token: w, allow: write}\n")
    with Server(tmp_path / "data", "--config", config) as server, channel(server) as client:
        reader, writer = ([("authorization", f"Bearer {token}")] for token in "rw")
        assert refusal(client, PUSH, bytes(3 * MIB)).code() == Code.UNAUTHENTICATED
        assert refusal(client, PUSH, b"", metadata=reader).code() == Code.PERMISSION_DENIED
        assert call(client, PUSH, push_of("shop"), metadata=writer) == b""


def test_a_call_that_is_crowded_out_is_invited_to_retry(server):
    with Http2(server) as client:
        streams = [client.open("POST", PUSH, {"content-type": "application/grpc"})]
        streams += [client.open("POST", PUSH) for _ in range(8)]
        for stream in streams:
            client.send(stream, bytes(MIB - 1), end=False)
        headers = client.reply(streams[0]).headers
    assert (headers[":status"], headers["grpc-status"]) == ("200", "8")
    status = decode(base64.b64decode(headers["grpc-status-details-bin"]))
    assert (status[1], status[2]) == ([8], [unquote(headers["grpc-message"]).encode()])
    detail = decode(status[3][0])
    assert detail == {1: [b"type.googleapis.com/google.rpc.RetryInfo"], 2: [encode({1: {1: 1}})]}


@pytest.mark.parametrize(("timeout", "status"), [("1H", "0"), ("1n", "4"), ("soon", "3")])
def test_a_deadline_is_honoured(server, timeout, status):
    headers = {"content-type": "application/grpc", "grpc-timeout": timeout}
    with Http2(server) as client:
        reply = client.request("POST", VALUES, frame(QUESTION["proto"]), headers)
    assert (reply.trailers or reply.headers)["grpc-status"] == status


@pytest.mark.parametrize("codec", ["proto", "json"])
@pytest.mark.parametrize("protocol", ["grpc", "grpc-web"])
@pytest.mark.parametrize("packed", [False, True])
def test_every_framed_form_gives_the_same_answer(server, protocol, codec, packed):
    headers = {"content-type": f"application/{protocol}+{codec}"}
    body = frame(QUESTION[codec])
    if packed:
        headers |= {"grpc-encoding": "gzip", "grpc-accept-encoding": "identity, gzip"}
        body = frame(gzip.compress(QUESTION[codec]), COMPRESSED)
    with Http2(server) as client:
        reply = client.request("POST", VALUES, body, {**headers, "accept-encoding": "gzip"})
    assert (reply.status, reply.headers["content-type"]) == (200, headers["content-type"])
    assert reply.headers.get("grpc-encoding") == ("gzip" if packed else None)
    assert "content-encoding" not in reply.headers

    (flags, message), *rest = frames(reply.body)
    assert flags == (COMPRESSED if packed else 0)
    assert names_in(gzip.decompress(message) if packed else message, codec) == PODS
    in_body = [(TRAILERS, b"grpc-status: 0\r\n")]
    expected = ([], {"grpc-status": "0"}) if protocol == "grpc" else (in_body, {})
    assert (rest, reply.trailers) == expected


def test_grpc_web_over_http1_ends_its_body_with_the_refusal(server):
    reply = server.request("POST", "/100%", frame(b""), {"Content-Type": "application/grpc-web"})
    assert (reply.status, reply.headers["Content-Type"]) == (200, "application/grpc-web")
    [(flags, content)] = frames(reply.body)
    trailers = web_trailers(content)
    assert (flags, trailers["grpc-status"]) == (TRAILERS, "12")
    assert trailers["grpc-message"].endswith("/100%25")


@pytest.mark.parametrize("version", ["--http1.1", "--http2-prior-knowledge"])
def test_curl_gets_grpcs_trailers_in_either_version_of_http(server, tmp_path, version):
    head = tmp_path / "head"
    command = ["curl", "-sS", "--noproxy", "*", version, "-D", head, "--data-binary", "@-"]
    command += ["-H", "Content-Type: application/grpc", server.url + VALUES]
    done = subprocess.run(command, input=frame(QUESTION["proto"]), capture_output=True, check=True)
    [(_, message)] = frames(done.stdout)
    assert names_in(message, "proto") == PODS
    assert head.read_bytes().split(b"\r\n\r\n")[1].strip() == b"grpc-status: 0"


def test_connect_works_over_http2(server):
    headers = {"content-type": "application/json", "content-encoding": "gzip"}
    with Http2(server) as client:
        body = gzip.compress(QUESTION["json"])
        good = client.request("POST", VALUES, body, {**headers, "accept-encoding": "gzip"})
        late = client.request("POST", VALUES, body, {**headers, "connect-timeout-ms": "0"})
        other = client.request(
            "POST", VALUES, b"AAAA", {"content-type": "application/grpc-web-text"}
        )
    assert names_in(gzip.decompress(good.body), "json") == PODS
    assert (late.status, json.loads(late.body)["code"]) == (504, "deadline_exceeded")
    assert other.status == 415
