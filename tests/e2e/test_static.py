"""The static binary, alone in an empty root: no libraries, /etc, /dev, /tmp or /proc."""

import os
import shutil
import ssl
import subprocess

import pytest
from support.agent import certificate
from support.http2 import Http2
from support.profiling import Stacks, refusal
from support.server import Server


class Root:
    def __init__(self, path, binary):
        self.path = path
        shutil.copy(binary, path / "pyrometer")
        privilege = [] if os.geteuid() == 0 else ["--map-root-user"]
        self.enter = ["unshare", *privilege, f"--root={path}"]

    def pyrometer(self, *args):
        done = subprocess.run([*self.enter, "/pyrometer", *args], capture_output=True, text=True)
        assert done.returncode == 0, done.stderr
        return done.stdout

    def server(self, *flags, **options):
        server = Server("/data", *flags, **options)
        server.command[:1] = [*self.enter, "/pyrometer"]
        return server


@pytest.fixture
def root(tmp_path):
    binary = os.environ.get("PYRO_TEST_STATIC_BINARY")
    if not binary:
        pytest.skip("no static binary; run ./dev static and set PYRO_TEST_STATIC_BINARY")
    root = Root(tmp_path, binary)
    if subprocess.run([*root.enter[:-1], "--root=/", "true"], capture_output=True).returncode:
        pytest.skip("changing the root needs privilege or user namespaces")
    return root


def test_it_starts(root):
    assert root.pyrometer("version").startswith("pyrometer ")


def test_it_converts_profiles(root):
    (root.path / "in.folded").write_text("main;work 3\n")
    root.pyrometer("convert", "/in.folded", "-o", "/between.pb.gz")
    root.pyrometer("convert", "/between.pb.gz", "-o", "/out.folded")
    assert (root.path / "out.folded").read_text() == "main;work 3\n"


def test_it_serves_the_page_and_keeps_an_upload(root):
    with root.server() as server:
        assert server.request("GET", "/ready").status == 200
        assert b"app.js" in server.request("GET", "/").body
        server.ingest("shop", "main;work 3\n")
        server.stop()
        assert server.start().stacks() == {"main;work": 30_000_000}


def test_it_serves_http2_under_tls(root):
    (root.path / "tls.pem").write_text("".join(path.read_text() for path in certificate()))
    trust = ssl.create_default_context(cafile=certificate()[0])
    trust.set_alpn_protocols(["h2"])
    flags = "--tls-certificate-file", "/tls.pem", "--tls-key-file", "/tls.pem"
    with root.server(*flags) as server, Http2(server, tls=trust) as client:
        assert client.request("GET", "/ready").body == b"ready\n"


def test_it_records_by_perf_events(root):
    if reason := refusal("perf"):
        pytest.skip(reason)
    (root.path / "in.folded").write_text("".join(f"main;f{i} 1\n" for i in range(200_000)))
    work = ["/pyrometer", "convert", "/in.folded", "-o", "/in.pb.gz"]
    root.pyrometer("record", "--mode", "perf", "-o", "/out.folded", *work)
    assert Stacks.of_folded((root.path / "out.folded").read_text()).through("_start", "main")


def test_it_finds_names_without_the_hosts_modules(root):
    (root.path / "etc").mkdir()
    (root.path / "etc/nsswitch.conf").write_text("hosts: myhostname\n")
    (root.path / "etc/hosts").write_text("127.0.0.1 profiles.test\n")
    with root.server(address="profiles.test:0") as server:
        assert server.request("GET", "/ready").status == 200
