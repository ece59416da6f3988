"""The port under TLS, and its certificate's files."""

import http.client
import shutil
import socket
import ssl
import subprocess
from contextlib import ExitStack, closing

import grpc
import pytest
from support import assert_fails_with_one_line, pyrometer
from support.grpc_client import call, channel, refusal
from support.http2 import Http2
from support.server import Server, assert_refused

NAMES = "/querier.v1.QuerierService/LabelNames"


def openssl(*words):
    subprocess.run(["openssl", *words], check=True, capture_output=True)


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    """A folder with two identities for localhost, and some files that are none."""
    folder = tmp_path_factory.mktemp("tls")
    request = "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 2"
    names = ["-subj", "/CN=localhost", "-addext", "subjectAltName=DNS:localhost,IP:127.0.0.1"]
    for name in "old", "new":
        outputs = ["-out", folder / f"{name}.crt", "-keyout", folder / f"{name}.key"]
        openssl(*request.split(), *names, *outputs)
    locking = ["-aes128", "-passout", "pass:secret"]
    openssl("pkey", "-in", folder / "old.key", *locking, "-out", folder / "locked.key")
    openssl("genpkey", "-algorithm", "ed25519", "-out", folder / "other-kind.key")
    for kind in "crt", "key":
        (folder / f"cut.{kind}").write_text((folder / f"old.{kind}").read_text()[:100])
    return folder


def flags_for(certificate, key):
    return "--tls-certificate-file", certificate, "--tls-key-file", key


@pytest.fixture(scope="module")
def server(files):
    with Server(files / "data", *flags_for(files / "old.crt", files / "old.key")) as running:
        yield running


def trusting(certificate, *protocols):
    context = ssl.create_default_context(cafile=certificate)
    if protocols:
        context.set_alpn_protocols(protocols)
    return context


def connect(server, certificate):
    context = trusting(certificate)
    return closing(http.client.HTTPSConnection("127.0.0.1", server.port, context=context))


def is_ready(connection):
    connection.request("GET", "/ready")
    return connection.getresponse().read() == b"ready\n"


@pytest.mark.parametrize(
    ("options", "version"),
    [([], "2"), (["--tls-max", "1.2"], "2"), (["--http1.1"], "1.1"), (["--no-alpn"], "1.1")],
)
def test_curl_uploads_and_downloads_in_the_version_that_it_offers(server, files, options, version):
    def curl(path, *more, body=None):
        command = ["curl", "-sSf", "--noproxy", "*", "--cacert", files / "old.crt", *options, *more]
        command += ["-w", " %{http_version}", server.url + path]
        return subprocess.run(command, input=body, capture_output=True, check=True).stdout

    assert server.url.startswith("https://")
    service, ending = "curl" + "".join(options), f" {version}".encode()
    upload = f"/ingest?name={service}&sampleRate=1000000000"
    assert curl(upload, "--data-binary", "@-", body=b"main 1\n" * 100_000) == ending
    query = f'query=process_cpu:cpu:nanoseconds:cpu:nanoseconds{{service_name="{service}"}}'
    rendered = curl("/pyroscope/render", "-G", "--data-urlencode", query, "-d", "from=now-1h")
    assert b'"numTicks":100000,' in rendered
    assert curl("/app.js").endswith(ending)


def test_grpcio_calls_under_tls(server, files):
    with Http2(server, tls=trusting(files / "old.crt", "h2")) as uploader:
        assert uploader.request("POST", "/ingest?name=a{sent=1}", b"main 1").status == 200
    with channel(server, files / "old.crt") as client:
        assert b"sent" in call(client, NAMES, b"")
        assert refusal(client, NAMES, b"\xff").code() == grpc.StatusCode.INVALID_ARGUMENT


def test_a_client_that_forgets_tls_is_told_so(server):
    assert_refused(server.request("GET", "/ready"), 400, "https://")
    assert_refused(server.ingest("shop", "main 1", check=False), 400, "https://")
    with channel(server) as client:
        assert "https://" in refusal(client, NAMES, b"").details()


def test_stalled_and_broken_handshakes_keep_nobody_out(server, files):
    with ExitStack() as stack:
        for begun in [b"\x16", b"\x16\x03\x01\x02\x00\x01"] * 20 + [b"\x16" * 99]:
            client = stack.enter_context(socket.create_connection(("127.0.0.1", server.port), 120))
            client.sendall(begun)
        while client.recv(4096):  # the last is no TLS at all, and is hung up on
            pass
        with Http2(server, tls=trusting(files / "old.crt", "h2")) as client:
            assert client.socket.selected_alpn_protocol() == "h2"
            assert client.request("POST", "/ingest?name=shop", b"main 1").status == 200


def test_the_end_of_a_connection_is_announced(server, files):
    plain = socket.create_connection(("127.0.0.1", server.port), 120)
    context = trusting(files / "old.crt")
    context.options &= ~ssl.OP_IGNORE_UNEXPECTED_EOF
    options = {"server_hostname": "localhost", "suppress_ragged_eofs": False}
    with context.wrap_socket(plain, **options) as client, client.makefile("rb") as replies:
        client.sendall(b"GET /ready HTTP/1.0\r\n\r\n")
        assert replies.read().endswith(b"ready\n")


def test_a_renewed_certificate_is_used_once_its_key_is_there_too(files, tmp_path):
    def install(name):
        # As a new file, since a rewrite within one tick of the clock could look like no change.
        shutil.copy(files / name, tmp_path / "staged").rename(tmp_path / f"tls.{name[-3:]}")

    install("old.crt")
    install("old.key")
    with (
        Server(tmp_path / "data", *flags_for(tmp_path / "tls.crt", tmp_path / "tls.key")) as server,
        connect(server, files / "old.crt") as lasting,
    ):
        assert is_ready(lasting)
        install("new.crt")
        for _ in range(2):
            with connect(server, files / "old.crt") as meanwhile:
                assert is_ready(meanwhile)
        assert server.log.count("does not belong") == 1

        install("new.key")
        with connect(server, files / "new.crt") as afterwards:
            assert is_ready(afterwards)
        assert "new TLS certificate" in server.log
        assert is_ready(lasting)


@pytest.mark.parametrize(
    ("certificate", "key", "words"),
    [
        ("missing.crt", "old.key", ["TLS certificate", "missing.crt", "No such file"]),
        ("old.crt", "missing.key", ["TLS key", "missing.key", "No such file"]),
        ("old.key", "old.crt", ["TLS key", "old.crt", "PRIVATE KEY"]),
        ("old.key", "old.key", ["TLS certificate", "CERTIFICATE"]),
        ("cut.crt", "old.key", ["cut.crt", "not usable"]),
        ("old.crt", "cut.key", ["cut.key", "not usable"]),
        ("old.crt", "new.key", ["new.key", "does not belong", "old.crt"]),
        ("old.crt", "other-kind.key", ["does not belong"]),
        ("old.crt", "locked.key", ["locked.key", "encrypted"]),
    ],
)
def test_unusable_files_stop_the_start_with_one_line(files, tmp_path, certificate, key, words):
    flags = ["--api-bind-addr", "127.0.0.1:0", *flags_for(files / certificate, files / key)]
    done = pyrometer("server", "--storage-path", tmp_path, *flags, check=False)
    assert_fails_with_one_line(done, *words)
