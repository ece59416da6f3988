"""A server in pull mode, and scripted targets for it."""

import json
import ssl
import threading
import time
from contextlib import contextmanager
from dataclasses import dataclass
from http.client import HTTPMessage
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from support import wire
from support.agent import certificate
from support.server import Server

GOROUTINES = "goroutine:goroutine:count:goroutine:count"
ALLOCATED = "memory:alloc_space:bytes:space:bytes"
IN_USE = "memory:inuse_space:bytes:space:bytes"


def eventually(probe, wanted=None):
    """Returns what `probe` gives, once that equals `wanted`, or with no `wanted` is true."""
    deadline = time.monotonic() + 120
    while not ((found := probe()) if wanted is None else (found := probe()) == wanted):
        assert time.monotonic() < deadline, f"still {found!r}, not {wanted!r}"
        time.sleep(0.02)
    return found


def job(name, *addresses, enabled=("goroutines",), **keys):
    """A job that scrapes as often as it may. Its static targets are the application `name`."""
    statics = {"static-configs": [{"application": name, "targets": addresses}]} if addresses else {}
    often = {"scrape-interval": "100ms", "scrape-timeout": "100s", "enabled-profiles": enabled}
    given = {key.replace("_", "-"): value for key, value in keys.items()}
    return {"job-name": name, **often, **statics, **given}


class Scraper(Server):
    """Takes a list of jobs, or the text of a whole file."""

    def __init__(self, folder, jobs, **options):
        config = folder / "server.yml"
        config.write_text(jobs if isinstance(jobs, str) else json.dumps({"scrape-configs": jobs}))
        super().__init__(folder / "store", "--config", config, **options)

    def targets(self, name=None, headers=None):
        reply = self.request("GET", "/targets", headers=headers)
        assert reply.status == 200, reply.body
        return [target for target in reply.json() if name in (None, target["job"])]

    def settled(self, name):
        """Returns the job's only target, once it has been scraped."""
        return eventually(lambda: [t for t in self.targets(name) if t["health"] != "unknown"])[0]

    def await_scrapes(self, name):
        """Returns once each of the job's targets has stored a profile that began after the call."""
        for _ in range(2):
            seen = {(t["url"], t["lastScrape"]) for t in self.targets(name)}
            eventually(
                lambda seen=seen: all(
                    t["health"] == "up" and (t["url"], t["lastScrape"]) not in seen
                    for t in self.targets(name)
                )
            )


def goroutines(stacks=None):
    return wire.pprof(
        stacks or {"main;wait": 1}, ["goroutine:count"], period_type="goroutine:count"
    )


@dataclass
class Visit:
    path: str
    headers: HTTPMessage


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def log_message(self, *_):
        pass

    def answer(self, status, body=b"", headers=None):
        self.send_response(status)
        for name, value in {"Content-Length": len(body), **(headers or {})}.items():
            self.send_header(name, str(value))
        self.end_headers()
        self.wfile.write(body)


class _Target(Handler):
    def do_GET(self):
        self.server.visits.append(Visit(self.path, self.headers))
        page = self.server.pages.get(self.path.split("?")[0], goroutines())
        page = page() if callable(page) else page
        self.answer(*page if isinstance(page, tuple) else (200, page))


class _Listener(ThreadingHTTPServer):
    request_queue_size = 1024

    def handle_error(self, *_):
        """Scrapers hang up when they stop, and when they refuse a certificate."""


@contextmanager
def listening(handler, *, tls=False, client_certificate=False):
    with _Listener(("127.0.0.1", 0), handler) as server:
        if tls:
            context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
            context.load_cert_chain(*certificate())
            context.load_verify_locations(certificate()[0])
            context.verify_mode = ssl.CERT_REQUIRED if client_certificate else ssl.CERT_NONE
            server.socket = context.wrap_socket(
                server.socket, server_side=True, do_handshake_on_connect=False
            )
        server.address = f"127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield server
        finally:
            server.shutdown()


@contextmanager
def mock_target(pages=None, **options):
    """Serves `pages` by path: bytes, (status, body, headers), or a function that gives either.

    Any other path is a goroutine profile.
    """
    with listening(_Target, **options) as server:
        server.pages, server.visits = pages or {}, []
        yield server
