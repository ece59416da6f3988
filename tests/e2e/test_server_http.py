"""HTTP as clients speak it, the limits on them, and the page's files."""

import gzip
import http.client
import select
import socket
from contextlib import ExitStack

import pytest
from support.server import Server, assert_refused

UPLOAD = b"POST /ingest?name=shop&sampleRate=1000000000 HTTP/1.1\r\nHost: x\r\n"
MIB = 1 << 20


@pytest.fixture
def server(tmp_path):
    with Server(tmp_path, "--max-body-mib", "1", "--max-connections", "32") as running:
        yield running


def send(server, data):
    client = socket.create_connection(("127.0.0.1", server.port), timeout=120)
    client.sendall(data)
    return client


def read_to_end(client):
    with client, client.makefile("rb") as replies:
        return replies.read()


def test_one_connection_carries_chunked_bodies_errors_and_more(server):
    connection = http.client.HTTPConnection("127.0.0.1", server.port)
    connection.connect()
    first = connection.sock
    for body, status in (b"main 1", 200), (b"main x", 422), (b"main 2", 200):
        connection.request(
            "POST", "/ingest?name=a&sampleRate=1000000000", iter([body[:2], body[2:]])
        )
        with connection.getresponse() as reply:
            assert (reply.status, bool(reply.read())) == (status, status != 200)
    assert connection.sock is first
    connection.close()
    assert server.total() == 3


def test_pipelined_requests_are_answered_in_order_and_head_has_no_body(server):
    requests = b"HEAD /ready HTTP/1.1\r\n\r\nGET /no HTTP/1.1\r\n\r\nGET /ready HTTP/1.0\r\n\r\n"
    _, head, missing, ready = read_to_end(send(server, requests)).split(b"HTTP/1.1 ")
    assert head.startswith(b"200") and b"Content-Length: 6\r\n" in head
    assert head.endswith(b"\r\n\r\n")
    assert missing.startswith(b"404")
    assert ready.startswith(b"200") and ready.endswith(b"\r\n\r\nready\n")


def test_a_client_that_asks_first_is_told_to_continue_or_not(server):
    ask = UPLOAD + b"Expect: 100-continue\r\nConnection: close\r\nContent-Length: %d\r\n\r\n"
    client = send(server, ask % 6)
    assert client.recv(100) == b"HTTP/1.1 100 Continue\r\n\r\n"
    client.sendall(b"main 1")
    assert read_to_end(client).startswith(b"HTTP/1.1 200")
    assert read_to_end(send(server, ask % (MIB + 1))).startswith(b"HTTP/1.1 413")


def test_a_client_that_sends_too_much_still_gets_to_read_why(server):
    assert_refused(server.ingest("shop", b"x" * 8 * MIB, check=False), 413, str(MIB))
    assert_refused(server.request("GET", "/", headers={"X": "x" * 70_000}), 431, "65536")


def test_slow_and_idle_clients_cannot_keep_an_upload_out(server):
    with ExitStack() as clients:
        for begun in [b"", b"GET /rea", UPLOAD + b"Content-Length: 99\r\n\r\nmain 1"] * 40:
            clients.enter_context(send(server, begun))
        server.ingest("shop", "main 7", sampleRate=10**9)
    assert server.total() == 7


def test_stalled_bodies_give_way_when_memory_for_bodies_runs_out(server):
    almost = UPLOAD + b"Content-Length: %d\r\n\r\n" % MIB + b"x" * (MIB - 1)
    with ExitStack() as stack:
        clients = [stack.enter_context(send(server, almost)) for _ in range(9)]
        [refused, *_], _, _ = select.select(clients, [], [])
        assert read_to_end(refused).startswith(b"HTTP/1.1 429")
        server.ingest("shop", "main 1\n" * 1000, sampleRate=10**9)
    assert server.total() == 1000


def test_no_body_is_held_for_a_request_that_needs_no_credentials(server):
    announce = b" HTTP/1.1\r\nConnection: close\r\nContent-Length: %d\r\n\r\n" % MIB
    assert read_to_end(send(server, b"POST /nowhere" + announce)).startswith(b"HTTP/1.1 404")
    with ExitStack() as stack:  # together, these are twice the memory for bodies
        almost = b"GET /ready" + announce + b"x" * (MIB - 1)
        for client in [stack.enter_context(send(server, almost)) for _ in range(16)]:
            client.sendall(b"x")
            assert read_to_end(client).startswith(b"HTTP/1.1 200")


def test_silence_ends_a_connection(tmp_path):
    with Server(tmp_path, "--idle-timeout", "50ms") as server:
        assert read_to_end(send(server, b"")) == b""
    with Server(tmp_path, "--transfer-timeout", "300ms") as server:
        assert read_to_end(send(server, UPLOAD)).startswith(b"HTTP/1.1 408")


def test_replies_are_gzipped_only_for_clients_that_accept_it(server):
    plain = server.request("GET", "/app.js", headers={"Accept-Encoding": "gzip;q=0, br"})
    packed = server.request("GET", "/app.js", headers={"Accept-Encoding": "gzip, br;q=0"})
    assert (plain.headers["Content-Encoding"], packed.headers["Content-Encoding"]) == (None, "gzip")
    assert gzip.decompress(packed.body) == plain.body


@pytest.mark.parametrize(
    ("path", "media_type"),
    [("/?a=b", "text/html"), ("/app.js", "text/javascript"), ("/app.css", "text/css")],
)
def test_the_page_is_served_with_types_policy_and_tags(server, path, media_type):
    reply = server.request("GET", path)
    assert (reply.status, reply.headers.get_content_type()) == (200, media_type)
    assert reply.body
    assert reply.headers["X-Content-Type-Options"] == "nosniff"
    assert "default-src 'none'" in reply.headers["Content-Security-Policy"]
    again = server.request("GET", path, headers={"If-None-Match": reply.headers["ETag"]})
    assert (again.status, again.body) == (304, b"")
    assert server.request("GET", path, headers={"If-None-Match": '"old"'}).status == 200


def test_no_reply_invites_other_origins(server):
    asking = {"Origin": "http://127.0.0.1:1", "Access-Control-Request-Method": "POST"}
    for method, path, status in ("OPTIONS", "/ingest", 405), ("GET", "/ready", 200):
        reply = server.request(method, path, headers=asking)
        assert reply.status == status
        assert not [name for name in reply.headers if name.lower().startswith("access-control")]


def test_a_browser_is_answered_only_under_a_name_that_no_other_site_can_own(tmp_path):
    ours = ["localhost:4040", "LOCALHOST", "a.localhost", "127.0.0.1:1", "[::1]:1", "Proxy.test:1"]
    others = ["a.test:4040", "notlocalhost", "localhost.test", "127.0.0.1.test", "proxy.tes", "t"]
    with Server(tmp_path, "--allowed-host", "proxy.test") as server:
        for host in ours + others:
            page = {"Host": host, "Origin": f"http://{host}", "Content-Type": "application/json"}
            replies = [
                server.request("GET", "/", headers={"Host": host}),
                server.request("POST", "/querier.v1.QuerierService/LabelNames", "{}", page),
            ]
            assert [reply.status for reply in replies] == [200 if host in ours else 403] * 2, host


def test_a_name_that_is_refused_to_browsers_still_serves_an_agent(server):
    assert_refused(server.request("GET", "/", headers={"Host": "a.test"}), 403, "--allowed-host")
    server.ingest("shop", "main 1", headers={"Host": "a.test"})
    assert server.total()


@pytest.mark.parametrize("path", ["preact", "uplot", "@fontsource-variable/inter"])
def test_the_page_carries_the_licences_of_what_it_bundles(server, path):
    script = server.request("GET", "/app.js").body.decode()
    notice = script.split(f"/*! {path}\n")[1].split("*/")[0]
    assert "Copyright" in notice
    assert "Permission is hereby granted" in notice
