"""The server under a sub-path, behind a reverse proxy."""

import getpass
import os
import shutil
import socket
import subprocess
from contextlib import contextmanager

import pytest
from playwright.sync_api import expect
from support import manual, runtimes
from support.browser import PUBLIC_NAME
from support.server import Client, Server
from support.ui import button, function_names

NGINX_CONFIG = """\
daemon off;
master_process off;
user {user};
pid nginx.pid;
events {{}}
http {{
    access_log off;
    client_body_temp_path temp;
    proxy_temp_path temp;
    fastcgi_temp_path temp;
    scgi_temp_path temp;
    uwsgi_temp_path temp;
    server {{
        listen 127.0.0.1:{port};
        {rules}
    }}
}}
"""


@contextmanager
def nginx(folder, listener, rules):
    folders = f"{runtimes.FOLDER}/nginx/sbin:{os.environ['PATH']}:/usr/sbin"
    program = shutil.which("nginx", path=folders)
    if not program:
        pytest.skip("no nginx; ./dev runtimes installs one")
    config = NGINX_CONFIG.format(
        user=getpass.getuser(), port=listener.getsockname()[1], rules=rules
    )
    (folder / "nginx.conf").write_text(config)
    command = [program, "-p", folder, "-c", "nginx.conf", "-e", "stderr"]
    inherited = {"NGINX": f"{listener.fileno()};"}
    with subprocess.Popen(command, env=inherited, pass_fds=[listener.fileno()]) as process:
        listener.close()  # so that clients are refused if nginx fails
        try:
            yield
        finally:
            process.terminate()


def location(server, strips):
    text = manual.example("nginx", "server", server)
    return text.replace(";", "/; proxy_set_header Host $host;", 1) if strips else text


@pytest.mark.runtimes
@pytest.mark.parametrize("strips", [False, True])
def test_the_page_works_through_nginx_under_a_public_name(tmp_path, page, strips):
    with socket.create_server(("127.0.0.1", 0)) as listener:
        listener.setblocking(False)
        port = listener.getsockname()[1]
        public = f"http://{PUBLIC_NAME}:{port}/profiles"
        with (
            Server(tmp_path / "data", "--base-url", public) as server,
            nginx(tmp_path, listener, location(server, strips)),
        ):
            agent = Client("127.0.0.1", port)
            assert agent.request("POST", "/profiles/ingest?name=shop", b"work 1").status == 200
            page.goto(public)
            button(page, "Table").click()
            expect(function_names(page)).to_have_text(["work"])
            page.goto("about:blank")  # or it could poll a server that has stopped


def test_only_the_origin_of_the_base_url_counts_as_the_pages_own(tmp_path):
    others = ["http://example.com", "https://example.com:8443", "https://example.com.test", "null"]
    with Server(tmp_path, "--base-url", "https://Example.com:443/profiles") as server:
        assert server.call("LabelNames", {}, {"Origin": "https://example.com"}).status == 200
        for origin in others:
            assert server.call("LabelNames", {}, {"Origin": origin}).status == 403
