"""Runs tests/programs/agent_host.c, and stands in for the servers that an agent may meet."""

import os
import queue
import ssl
import subprocess
import threading
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache
from http.client import HTTPMessage
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from support import library, wire
from support.profiling import open_folder

THINGS = "counter:things:count:things:count"


def environment(variables):
    # ThreadSanitizer would end a child that starts a thread, as the agent does.
    tsan = os.environ.get("TSAN_OPTIONS", "") + ":die_after_fork=0"
    return {**os.environ, "TSAN_OPTIONS": tsan, **{k: str(v) for k, v in variables.items()}}


def command(steps):
    """A string may hold several steps, and a list holds one each."""
    words = [word for part in steps for word in (part.split() if isinstance(part, str) else part)]
    return [library.program("agent_host.c"), *words]


def host(*steps, cwd=None, **variables):
    return library.run(*command(steps), env=environment(variables), cwd=cwd or open_folder())


class PausingHost:
    """A context manager for a host that has `pause` steps."""

    def __init__(self, *steps):
        pipes = dict.fromkeys(["stdin", "stdout", "stderr"], subprocess.PIPE)
        self.process = subprocess.Popen(
            command(steps), env=environment({}), cwd=open_folder(), text=True, **pipes
        )

    def __enter__(self):
        return self

    def __exit__(self, *_):
        with self.process:
            self.process.kill()

    def resume(self):
        self.process.stdin.write("\n")
        self.process.stdin.flush()

    def finish(self):
        stdout, stderr = self.process.communicate("\n", timeout=120)
        assert self.process.returncode == 0, stderr
        return stdout, stderr


@cache
def certificate():
    """Returns a self-signed certificate for localhost, and its key."""
    paths = open_folder() / "certificate.pem", open_folder() / "key.pem"
    request = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 2"
    names = ["-subj", "/CN=localhost", "-addext", "subjectAltName=DNS:localhost"]
    library.run(*request.split(), *names, "-out", paths[0], "-keyout", paths[1])
    return paths


@dataclass
class Request:
    path: str
    headers: HTTPMessage
    body: bytes
    client_port: int

    @property
    def series(self):
        """Returns (labels, profile) for each profile of a Push request."""
        found = []
        for series in map(wire.decode, wire.decode(self.body)[1]):
            labels = {
                pair[1][0].decode(): pair[2][0].decode() for pair in map(wire.decode, series[1])
            }
            found.append((labels, library.Profile(wire.decode(series[2][0])[1][0])))
        return found


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"

    def do_POST(self):
        mock = self.server
        body = self.rfile.read(int(self.headers["Content-Length"]))
        status = mock.statuses.pop(0) if len(mock.statuses) > 1 else mock.statuses[0]
        mock.requests.put(Request(self.path, self.headers, body, self.client_address[1]))
        text = b"" if status == 200 else mock.excuse.encode()
        self.wfile.write(
            b"HTTP/1.1 %d X\r\nContent-Length: %d\r\n\r\n%s" % (status, len(text), text)
        )
        self.close_connection = mock.hangs_up

    def log_message(self, *_):
        pass


class _Mock(ThreadingHTTPServer):
    request_queue_size = 128
    tls = None

    def finish_request(self, request, address):
        if not self.tls:
            return super().finish_request(request, address)
        with self.tls.wrap_socket(request, server_side=True) as secured:
            return super().finish_request(secured, address)

    def handle_error(self, *_):
        pass

    def next_request(self):
        return self.requests.get(timeout=60)


@contextmanager
def mock_server(scheme="http"):
    """Answers with the statuses in `.statuses`, the last one for ever, and keeps `.requests`.

    A refusal's body is `.excuse`. With `.hangs_up` it closes each connection unannounced.
    """
    with _Mock(("127.0.0.1", 0), _Handler) as mock:
        mock.requests, mock.statuses = queue.Queue(), [200]
        mock.excuse, mock.hangs_up = "not today", False
        mock.url = f"{scheme}://localhost:{mock.server_port}"
        mock.steps = f"server={mock.url}"
        if scheme == "https":
            mock.tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
            mock.tls.load_cert_chain(*certificate())
            mock.steps += f" ca={certificate()[0]}"
        threading.Thread(target=mock.serve_forever, args=[0.01]).start()
        try:
            yield mock
        finally:
            mock.shutdown()
