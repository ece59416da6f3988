"""Starting, stopping and killing `pyrometer server`."""

import http.client
import os
import signal
import socket
import subprocess
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
from support import assert_fails_with_one_line, pyrometer
from support.server import TOP_FUNCTIONS, Server, selection

T = 1_700_000_000


def fail_to_start(folder, address="127.0.0.1:0"):
    return pyrometer("server", "--storage-path", folder, "--api-bind-addr", address, check=False)


def answers(server):
    request = selection(start=T * 1000, end=(T + 100) * 1000, step=10, groupBy=["pod"])
    methods = (
        "ProfileTypes LabelNames Series SelectMergeStacktraces SelectMergeProfile SelectSeries"
    )
    return [server.rpc(method, request) for method in (*methods.split(), TOP_FUNCTIONS)]


@pytest.mark.parametrize("how", [signal.SIGINT, signal.SIGTERM])
def test_it_logs_one_line_and_stops_cleanly_with_clients_connected(tmp_path, how):
    with (
        Server(tmp_path) as server,
        socket.create_connection(("127.0.0.1", server.port)),
        socket.create_connection(("127.0.0.1", server.port), timeout=120) as client,
    ):
        client.sendall(
            b"POST /ingest HTTP/1.1\r\nExpect: 100-continue\r\nContent-Length: 9\r\n\r\n"
        )
        assert client.recv(100) == b"HTTP/1.1 100 Continue\r\n\r\n"
        assert server.request("GET", "/ready").body == b"ready\n"
        server.process.send_signal(how)
        assert client.recv(100).startswith(b"HTTP/1.1 503")
        client.close()
        server.stop(how)
        assert server.log.splitlines() == [
            f"pyrometer: listening on http://127.0.0.1:{server.port} with data in {tmp_path}"
        ]


def test_answers_are_equal_after_kill_and_a_retry_still_counts_once(tmp_path):
    def upload_all():
        for i in range(20):
            server.ingest(f"shop{{pod={i % 3}}}", f"main;f{i} {i + 1}\nmain 1", start=T + i)

    with Server(tmp_path) as server:
        upload_all()
        before = answers(server)
        assert server.total() == 230 * 10**7
        server.kill()
        assert answers(server.start()) == before
        upload_all()
        assert answers(server) == before


@pytest.mark.parametrize("end", [Server.kill, Server.stop])
def test_every_acknowledged_upload_survives_the_end_among_many_writers(tmp_path, end):
    acknowledged, turned_away, enough = [], set(), threading.Event()

    def write_until_killed(writer):
        for i in range(10**6):
            try:
                body = f"w{writer};u{i} 1\nw{writer};u{i};twin 1"
                reply = server.ingest("shop", body, start=T + i, check=False)
            except (OSError, http.client.HTTPException):
                return
            if reply.status == 503:
                turned_away.add(f"w{writer};u{i}")
                return
            assert reply.status == 200, reply.body
            acknowledged.append(f"w{writer};u{i}")
            if len(acknowledged) >= 200:
                enough.set()

    with Server(tmp_path) as server:
        with ThreadPoolExecutor(8) as pool:
            writers = pool.map(write_until_killed, range(8))
            enough.wait(120)
            end(server)
            list(writers)
        stacks = server.start().stacks()
    assert len(acknowledged) >= 200
    assert set(acknowledged) <= stacks.keys()
    assert not turned_away & stacks.keys()
    assert set(stacks.values()) == {10**7}
    assert all(f"{stack};twin" in stacks for stack in stacks if not stack.endswith("twin"))


@pytest.mark.parametrize("address", ["127.0.0.1:0", "localhost:0"])
def test_localhost_reaches_it_over_ipv6_too(tmp_path, address):
    try:
        socket.create_server(("::1", 0), family=socket.AF_INET6).close()
    except OSError:
        pytest.skip("this machine has no IPv6 loopback")
    with Server(tmp_path, address=address) as server:
        for host in "localhost", "127.0.0.1", "::1":
            connection = http.client.HTTPConnection(host, server.port)
            connection.request("GET", "/ready")
            assert connection.getresponse().status == 200
            connection.close()


def test_listening_on_every_interface_is_warned_about(tmp_path):
    isolated = ["unshare", "--map-root-user", "--net"]  # where there is no interface to expose
    if subprocess.run([*isolated, "true"], capture_output=True).returncode:
        pytest.skip("network namespaces are not allowed here")
    server = Server(tmp_path, address=":4040")
    server.command = [*isolated, *server.command]
    with server:
        assert server.url == "http://localhost:4040"
        assert "warning: anyone who can reach this port" in server.log


def test_data_goes_to_the_users_data_folder_by_default(tmp_path):
    home = {**os.environ, "HOME": str(tmp_path), "XDG_DATA_HOME": ""}
    with Server(None, env=home):
        assert any((tmp_path / ".local/share/pyrometer").iterdir())
    with Server(None, env={**home, "XDG_DATA_HOME": str(tmp_path / "xdg")}):
        assert any((tmp_path / "xdg/pyrometer").iterdir())


def test_a_busy_port_or_folder_gets_one_line(tmp_path):
    with Server(tmp_path / "first") as server:
        busy_port = fail_to_start(tmp_path / "second", f"localhost:{server.port}")
        busy_folder = fail_to_start(tmp_path / "first")
    assert_fails_with_one_line(busy_port, "--api-bind-addr", str(server.port), "choose another")
    assert_fails_with_one_line(busy_folder, "--storage-path", "first", "another")
    assert not (tmp_path / "second").exists()


def test_an_unusable_folder_gets_one_line(tmp_path):
    (tmp_path / "file").touch()
    done = fail_to_start(tmp_path / "file" / "data")
    assert_fails_with_one_line(done, "--storage-path", "Not a directory", "; ")


@pytest.mark.parametrize("address", ["4040", "localhost", "127.0.0.1:65536", "::1:0", "http://a:0"])
def test_a_malformed_address_gets_one_line(tmp_path, address):
    assert_fails_with_one_line(fail_to_start(tmp_path, address), address, "localhost:4040")
