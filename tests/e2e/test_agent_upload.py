"""The agent's requests, by its own HTTP client and by libcurl, to good and bad servers."""

import base64
import socket
import struct
from contextlib import ExitStack, suppress

import pytest
from support import library
from support.agent import PausingHost, certificate, host, mock_server
from support.profiling import start

ONE_UPLOAD = "create backend start count=1 stop"


@pytest.fixture(params=["http", "https"])
def scheme(request):
    return request.param


@pytest.fixture
def mock(scheme):
    with mock_server(scheme) as running:
        yield running


def basic(pair):
    return "Basic " + base64.b64encode(pair.encode()).decode()


def test_a_request_carries_the_token_tenant_headers_and_labels(mock):
    done = host(mock.steps, "token=s3cret tenant=blue", ["header=X-Team: a b"], ONE_UPLOAD)
    assert "stop:" not in done.stdout
    request = mock.next_request()
    assert request.path == "/push.v1.PusherService/Push"
    sent = [request.headers[name] for name in ("Authorization", "X-Scope-OrgID", "X-Team", "Host")]
    assert sent == ["Bearer s3cret", "blue", "a b", f"localhost:{mock.server_port}"]
    [(labels, _)] = request.series
    assert (labels["__name__"], labels["__delta__"]) == ("counter", "false")


def test_basic_authentication_comes_from_variables_or_the_address(mock):
    variables = {"PYROSCOPE_BASIC_AUTH_USER": "me", "PYROSCOPE_BASIC_AUTH_PASSWORD": "a:b"}
    host(mock.steps, ONE_UPLOAD, PYROMETER_HTTP_HEADER="A: 1, B: 2", **variables)
    headers = mock.next_request().headers
    assert [headers[name] for name in ("Authorization", "A", "B")] == [basic("me:a:b"), "1", "2"]
    host(mock.steps.replace("://", "://you:p%40ss@"), ONE_UPLOAD)
    assert mock.next_request().headers["Authorization"] == basic("you:p@ss")
    host(mock.steps, "token=code", ONE_UPLOAD, **variables)
    assert mock.next_request().headers["Authorization"] == "Bearer code"


def test_exec_has_the_same_options(any_mode, build, mock):
    flags = ["--server-address", mock.url, "--ca-file", certificate()[0], "--tenant-id", "blue"]
    flags += ["--basic-auth-user", "me", "--basic-auth-password", "pw", "--http-header", "A: 1"]
    start(any_mode, "exec", *flags, build(), "burn", 50).communicate()
    headers = mock.next_request().headers
    sent = [headers[name] for name in ("Authorization", "X-Scope-OrgID", "A")]
    assert sent == [basic("me:pw"), "blue", "1"]


def test_the_last_profile_is_sent_at_exit(mock):
    host(mock.steps, "create backend start count=4")
    assert mock.next_request().series[0][1].stacks().total() == 4


@pytest.mark.parametrize("flaw", ["unknown issuer", "other name"])
def test_a_certificate_that_does_not_fit_gets_no_request(flaw):
    with mock_server("https") as mock:
        steps = mock.steps.replace("localhost", "127.0.0.1")
        done = host(steps if flaw == "other name" else f"server={mock.url}", ONE_UPLOAD)
        assert "certificate" in done.stdout
        assert mock.requests.empty()


def test_tls_trusts_the_systems_certificates_and_needs_no_libcurl():
    with mock_server("https") as mock:
        done = host(
            f"server={mock.url}", ONE_UPLOAD, "libcurl", SSL_CERT_FILE=str(certificate()[0])
        )
        assert done.stdout == "started\nstopped\nno libcurl\n"
        assert mock.next_request().series


def test_a_proxy_is_used_except_for_a_local_server():
    with mock_server() as proxy, mock_server() as local:
        host("server=far.test:4040", ONE_UPLOAD, http_proxy=proxy.url, no_proxy="")
        assert proxy.next_request().path == "http://far.test:4040/push.v1.PusherService/Push"
        host(local.steps, ONE_UPLOAD, http_proxy=proxy.url, no_proxy="")
        assert (local.requests.qsize(), proxy.requests.qsize()) == (1, 0)


def test_a_refusal_that_quotes_our_secrets_is_logged_without_them(mock):
    mock.statuses, mock.excuse = [401], f"bad {basic('me:s3cret')}, s3cret and k3y-1"
    done = host(mock.steps, "user=me password=s3cret header=X-Key:k3y-1", ONE_UPLOAD)
    hidden = "status 401: bad Basic ************, ****** and *****"
    assert f"stop: 6: 1 upload did not reach {mock.url}: {hidden}\n" in done.stdout
    assert hidden in done.stderr


@pytest.mark.parametrize("hangs_up", [False, True])
def test_a_connection_is_kept_and_replaced_quietly(mock, hangs_up):
    if "thread" in library.sanitizers():
        pytest.skip("under ThreadSanitizer no connection is kept")
    mock.hangs_up = hangs_up
    steps = "interval=100 create backend start count=1 pause sockets count=1 stop"
    with PausingHost(mock.steps, steps) as running:
        first = mock.next_request()
        stdout, stderr = running.finish()
    assert "stop:" not in stdout
    assert stderr == ""
    second = mock.next_request()
    assert "0 sockets" in stdout
    assert (first.client_port != second.client_port) == hangs_up


@pytest.mark.parametrize("stage", ["name", "connection", "reply"])
def test_stopping_gives_up_on_a_server_that_hangs(scheme, stage):
    with ExitStack() as stack:
        held = stack.enter_context(socket.create_server(("127.0.0.1", 0), backlog=0))
        if stage == "connection":  # with its queue full, it ignores further attempts
            stack.enter_context(socket.create_connection(held.getsockname()))
        address = "hung.test" if stage == "name" else f"127.0.0.1:{held.getsockname()[1]}"
        url = f"{scheme}://{address}"
        steps = f"server={url} timeout=100 {ONE_UPLOAD} start count=1 stop {{ }} wait destroy"
        done = host(steps, no_proxy="*")
    assert done.stdout.count(f"stop: 9: 1 upload did not reach {url}: no reply in time") == 2


def test_a_name_that_does_not_exist_is_named(scheme):
    done = host(f"server={scheme}://nowhere.test", ONE_UPLOAD, no_proxy="*")
    assert "nowhere.test" in done.stdout.split(f"{scheme}://nowhere.test: ")[1]


def test_connections_that_are_reset_raise_no_signal(scheme):
    with socket.create_server(("127.0.0.1", 0)) as listener:
        listener.settimeout(60)
        url = f"{scheme}://127.0.0.1:{listener.getsockname()[1]}"
        with PausingHost(f"server={url} create backend", "start count=1 stop " * 10) as running:
            for _ in range(10):
                with listener.accept()[0] as client, suppress(OSError):
                    client.shutdown(socket.SHUT_WR)
                    client.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
            assert running.finish()[0].count("stop: 9: 1 upload did not reach") == 10
