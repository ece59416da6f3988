"""Runs `pyrometer server` on a free loopback port, and talks to it."""

import http.client
import json
import os
import re
import signal
import subprocess
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import urlencode

from support import PYROMETER

CPU = "process_cpu:cpu:nanoseconds:cpu:nanoseconds"
TOP_FUNCTIONS = "pyrometer.v1.ProfileService/SelectTopFunctions"
END_OF_TIME_MS = 4_000_000_000_000


@dataclass
class Reply:
    status: int
    headers: http.client.HTTPMessage
    body: bytes

    def json(self):
        return json.loads(self.body)


class Client:
    """Talks to a server, ours or another."""

    def __init__(self, host, port, timeout=120):
        self.host, self.port, self.timeout = host, port, timeout

    def request(self, method, path, body=None, headers=None):
        connection = http.client.HTTPConnection(self.host, self.port, timeout=self.timeout)
        try:
            connection.request(method, path, body, headers or {})
            reply = connection.getresponse()
            return Reply(reply.status, reply.headers, reply.read())
        finally:
            connection.close()

    def ingest(self, name, body, *, start=None, headers=None, check=True, **params):
        """Uploads folded text, or what `format` says. `start` is the parameter `from`."""
        params = {"name": name, "from": start, **params}
        query = urlencode({key: value for key, value in params.items() if value is not None})
        body = body.encode() if isinstance(body, str) else body
        reply = self.request("POST", f"/ingest?{query}", body, headers)
        assert not check or reply.status == 200, reply.body
        return reply

    def call(self, method, message, headers=None):
        """Returns the Reply to a JSON call. A method with no service is QuerierService's."""
        path = f"/{method}" if "/" in method else f"/querier.v1.QuerierService/{method}"
        headers = {"Content-Type": "application/json", **(headers or {})}
        return self.request("POST", path, json.dumps(message), headers)

    def rpc(self, method, message=None):
        """Returns the message that answers a call, which must succeed."""
        reply = self.call(method, message or {})
        assert reply.status == 200, reply.body
        return reply.json()

    def stacks(self, selector="{}", profile_type=CPU, **fields):
        """Returns the merged profile as {"root;leaf": self value}, over all time by default."""
        request = selection(selector, profile_type, **{"maxNodes": 1 << 20, **fields})
        return stacks_of(self.rpc("SelectMergeStacktraces", request)["flamegraph"])

    def total(self, selector="{}", profile_type=CPU, **fields):
        reply = self.rpc("SelectMergeStacktraces", selection(selector, profile_type, **fields))
        return int(reply["flamegraph"].get("total", 0))

    def profile_types(self):
        reply = self.rpc("ProfileTypes", {"start": 1, "end": END_OF_TIME_MS})
        return [entry["ID"] for entry in reply.get("profileTypes", [])]

    def label_values(self, name):
        reply = self.rpc("LabelValues", {"name": name, "start": 1, "end": END_OF_TIME_MS})
        return reply.get("names", [])

    def metric(self, name):
        lines = self.request("GET", "/metrics").body.decode().splitlines()
        return next(float(line.split()[1]) for line in lines if line.startswith(f"{name} "))


class Server(Client):
    """A context manager. After kill() or stop(), start() brings it back on the same folder."""

    def __init__(self, folder, *flags, address="127.0.0.1:0", env=None, variables=None):
        super().__init__("127.0.0.1", None)
        storage = ["--storage-path", folder] if folder else []
        self.command = [PYROMETER, "server", "--api-bind-addr", address, *storage, *flags]
        added = {name: str(value) for name, value in (variables or {}).items()}
        # The tests' own disk may be nearly full.
        self.env = {"PYROMETER_MIN_FREE_SPACE_PERCENTAGE": "0", **(env or os.environ), **added}

    def __enter__(self):
        self._last_log = None
        self._logs = tempfile.TemporaryDirectory()
        self._log = Path(self._logs.name) / "stderr"
        return self.start()

    def __exit__(self, *_):
        with self._logs:
            if self.process.returncode is None:
                self.stop()
            self._last_log = self.log

    @property
    def log(self):
        return self._last_log or self._log.read_text()

    def start(self):
        with self._log.open("w") as log:
            self.process = subprocess.Popen(map(str, self.command), stderr=log, env=self.env)
        while not (found := re.search(r"listening on (https?://[^\s/]+:(\d+))[/\s]", self.log)):
            assert self.process.poll() is None, self.log
            time.sleep(0.005)
        self.url, self.port = found[1], int(found[2])
        return self

    def kill(self):
        self.process.kill()
        self.process.wait()

    def stop(self, how=signal.SIGTERM):
        """The server must end cleanly, which under a sanitizer also means without leaks."""
        self.process.send_signal(how)
        try:
            assert self.process.wait(60) == 0, self.log
        finally:
            self.kill()


def selection(selector="{}", profile_type=CPU, **fields):
    """The fields that every Select call begins with."""
    request = {"profileTypeID": profile_type, "labelSelector": selector}
    return {**request, "start": 1, "end": END_OF_TIME_MS, **fields}


def stacks_of(flamegraph):
    """Turns a flame graph's levels back into {"root;leaf": self value}."""
    stacks, parents = {}, [(float("inf"), ())]
    for level in flamegraph["levels"][1:]:
        values = [int(value) for value in level["values"]]
        nodes, end, parent = [], 0, 0
        for at in range(0, len(values), 4):
            gap, total, own, name = values[at : at + 4]
            end += gap + total
            while parents[parent][0] < end:
                parent += 1
            path = (*parents[parent][1], flamegraph["names"][name])
            nodes.append((end, path))
            if own:
                stacks[";".join(path)] = own
        parents = nodes
    return stacks


def assert_refused(reply, status, *words):
    assert reply.status == status, reply.body
    assert reply.headers["Content-Type"] == "application/json"
    for word in words:
        assert word in reply.json()["message"]
