"""HTTP/2, from clients that behave and from clients that do not."""

import re
import socket
import struct
import subprocess
from contextlib import ExitStack, suppress

import pytest
from h2.errors import ErrorCodes
from h2.settings import SettingCodes
from support.http2 import Http2
from support.server import Server

MIB = 1 << 20
MEMORY_LIMIT = 8 * MIB


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    flags = "--max-body-mib", "1", "--max-connections", "512"
    with Server(tmp_path_factory.mktemp("data"), *flags) as running:
        yield running


def ingest_path(service):
    return f"/ingest?name={service}&sampleRate=1000000000"


def total(server, service):
    return server.total(f'{{service_name="{service}"}}')


def assert_uploads_get_through(server, service):
    server.ingest(service, "main 1", sampleRate=10**9)
    with Http2(server) as client:
        assert client.request("POST", ingest_path(service), b"main 2").status == 200
    assert total(server, service) == 3


def metric(server, name):
    text = server.request("GET", "/metrics").body.decode()
    return float(re.search(rf"^pyrometer_{name} (\S+)$", text, re.MULTILINE)[1])


def raw_frame(kind, flags, stream, payload):
    return len(payload).to_bytes(3, "big") + struct.pack(">BBI", kind, flags, stream) + payload


def read_to_end(sock):
    with suppress(ConnectionResetError):
        while sock.recv(1 << 16):
            pass


def test_curl_uploads_and_reads_why_too_much_is_refused(server):
    def upload(body):
        command = ["curl", "-sS", "--noproxy", "*", "--http2-prior-knowledge", "--data-binary"]
        command += ["@-", "-w", "%{http_version} %{http_code}", server.url + ingest_path("curl")]
        return subprocess.run(command, input=body, capture_output=True, text=True).stdout

    assert upload("main 1\n" * 100_000) == "2 200"
    refused = upload("main 1\n" * 1_000_000)
    assert refused.endswith("2 413") and "--max-body-mib" in refused
    assert total(server, "curl") == 100_000


def test_replies_are_those_of_http1(server):
    script = server.request("GET", "/app.js")
    with Http2(server) as client:
        whole, head = client.request("GET", "/app.js"), client.request("HEAD", "/app.js")
        same = client.request("GET", "/app.js", headers={"if-none-match": whole.headers["etag"]})
    assert whole.body == script.body
    assert set(whole.headers) ^ set(map(str.lower, script.headers)) == {":status", "connection"}
    assert (head.body, head.headers["content-length"]) == (b"", str(len(script.body)))
    assert (same.status, same.body) == (304, b"")


def test_the_authority_is_the_host(server):
    with Http2(server) as client:
        assert client.request("GET", "/", host="localhost:1").status == 200
        assert client.request("GET", "/", host="a.test").status == 403


def test_a_preface_may_come_a_byte_at_a_time(server):
    with socket.create_connection(("127.0.0.1", server.port), timeout=120) as client:
        for byte in b"PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n":
            client.sendall(bytes([byte]))
            assert server.request("GET", "/ready").status == 200
        assert client.recv(9, socket.MSG_WAITALL)[3] == 4  # SETTINGS


def test_a_refusal_costs_its_stream_and_not_the_connection(server):
    with Http2(server) as client:
        asking = client.open("POST", ingest_path("kept"), {"expect": "100-continue"})
        client.until(lambda: client.streams[asking].may_continue)

        announced = client.open("POST", "/ingest", {"content-length": str(MIB + 1)})
        assert client.reply(announced).status == 413
        assert client.request("POST", "/ingest", bytes(3 * MIB)).status == 413
        assert client.request("GET", "/", headers={f"x{n}": "x" for n in range(129)}).status == 431
        assert client.request("GET", "/?a=%00").status == 400
        short = client.request("POST", ingest_path("kept"), b"main 1", {"content-length": "7"})
        assert short.reset == ErrorCodes.PROTOCOL_ERROR

        client.send(asking, b"main 5")
        assert client.reply(asking).status == 200
    assert total(server, "kept") == 5


@pytest.mark.parametrize("fault", [(":path", "/"), ("te", "gzip")])
def test_a_request_with_malformed_headers_is_never_run(server, fault):
    with Http2(server) as client:
        stream = client.open("POST", ingest_path("malformed"), [fault])
        client.h2.send_data(stream, b"main 1")
        client.h2.send_headers(stream, [("trailer", "x")], end_stream=True)
        assert client.reply(stream).reset == ErrorCodes.PROTOCOL_ERROR
        assert client.request("POST", ingest_path("beside"), b"main 1").status == 200
    assert total(server, "malformed") == 0


def test_a_reply_goes_only_as_fast_as_the_window_allows(server):
    with Http2(server, window=2) as client:
        stream = client.open("GET", "/ready", end=True)
        client.until(lambda: client.streams[stream].body)
        client.sync()
        assert client.streams[stream].body == b"re"
        client.h2.increment_flow_control_window(4, stream)
        assert client.reply(stream).body == b"ready\n"


def test_stalled_streams_and_idle_connections_cannot_keep_an_upload_out(tmp_path):
    with Server(tmp_path, "--max-connections", "8") as server, ExitStack() as stack:
        for stalled in [0, 100] * 8:
            client = stack.enter_context(Http2(server))
            for _ in range(stalled):
                client.open("POST", "/ingest")
            client.sync()
        assert client.h2.remote_settings.max_concurrent_streams == 100
        assert_uploads_get_through(server, "shop")
        assert metric(server, "connections") <= 8


def test_compressed_headers_count_as_the_memory_that_they_take(server):
    with ExitStack() as stack:
        clients = [stack.enter_context(Http2(server)) for _ in range(2)]
        for client in clients:
            for _ in range(100):  # all but the first of these headers take one byte on the wire
                client.open("POST", "/ingest", [("x", "y" * 3000)] * 20)
            client.sync()
        assert clients[0].reply(1).status == 429
        assert_uploads_get_through(server, "headers")


def test_replies_that_nobody_takes_give_way_and_keep_no_upload_out(server):
    needed = MEMORY_LIMIT // len(server.request("GET", "/app.js").body) + 2
    with ExitStack() as stack:
        clients = [stack.enter_context(Http2(server, window=0)) for _ in range(needed // 50 + 1)]
        for client in clients:
            for _ in range(50):
                last = client.open("GET", "/app.js", end=True)
            client.until(lambda client=client, last=last: client.streams[last].headers)
        assert clients[0].reply(1).reset == ErrorCodes.CANCEL
        assert metric(server, "buffered_bytes") <= MEMORY_LIMIT + MIB
        assert_uploads_get_through(server, "unread")

        client.h2.update_settings({SettingCodes.INITIAL_WINDOW_SIZE: MIB})
        assert client.reply(last).ended


def test_a_flood_of_resets_leaves_no_work_behind(server):
    head = b"\x82\x86\x04\x06/ready\x01\x09localhost"
    cancel = struct.pack(">I", ErrorCodes.CANCEL)
    flood = [raw_frame(1, 5, n, head) + raw_frame(3, 0, n, cancel) for n in range(1, 40_000, 2)]
    with Http2(server) as client:
        with suppress(ConnectionError):
            client.socket.sendall(b"".join(flood))
            client.socket.shutdown(socket.SHUT_WR)
        assert_uploads_get_through(server, "resets")
        read_to_end(client.socket)
    assert metric(server, 'waiting_requests{lane="quick"}') == 0


@pytest.mark.parametrize(
    "frames",
    [
        raw_frame(6, 0, 0, bytes(8)) * 50_000,
        raw_frame(0, 0, 0, b"x"),
        raw_frame(1, 5, 1, b"\xff" * 9),
    ],
    ids=["pings", "data on stream 0", "bad header block"],
)
def test_a_client_that_breaks_the_rules_is_hung_up_on(server, frames):
    with Http2(server) as client:
        with suppress(ConnectionError):
            client.socket.sendall(frames)
        read_to_end(client.socket)
    assert server.request("GET", "/ready").status == 200


def test_every_wait_on_a_client_has_an_end(tmp_path):
    with Server(tmp_path, "--transfer-timeout", "200ms") as server:
        with Http2(server, window=0) as client:
            unread = client.open("GET", "/ready", end=True)
            assert client.reply(unread).reset == ErrorCodes.CANCEL
        with Http2(server) as client:
            unfinished = client.open("POST", "/ingest")
            client.until(lambda: client.streams[unfinished].reset is not None)
            assert client.streams[unfinished].status == 408
            assert client.streams[unfinished].reset == ErrorCodes.NO_ERROR
        with socket.socket() as deaf:
            deaf.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 4096)
            deaf.connect(("127.0.0.1", server.port))
            with pytest.raises(ConnectionError):
                while True:
                    deaf.sendall(b"GET /app.js HTTP/1.1\r\n\r\n" * 1000)


def test_an_idle_client_and_one_that_is_there_at_the_stop_are_told_to_go(tmp_path):
    with Server(tmp_path, "--idle-timeout", "1s") as server, Http2(server) as idle:
        idle.until(lambda: idle.goodbye is not None)
        assert idle.goodbye == ErrorCodes.NO_ERROR
    with Server(tmp_path) as server, Http2(server) as client:
        assert client.request("GET", "/ready").status == 200
        server.stop()
        client.until(lambda: client.goodbye is not None)
        assert client.goodbye == ErrorCodes.NO_ERROR
