"""Clients that upload to any of a cluster's nodes, retry on another, and check what they read."""

import http.client
import itertools
import random
import threading
import time
from collections import Counter

from support.scraping import eventually
from support.server import Client, selection, stacks_of

TICK = 10_000_000
WRITERS = 6


class Load:
    """A context manager. Each upload has a stack of its own, so one answer accounts for all."""

    def __init__(self, nodes):
        self.nodes = nodes
        self.acknowledged, self.faults, self.statuses = [], [], Counter()
        self.answers = 0
        self._numbers, self._start = itertools.count(), int(time.time())
        self._is_over = False

    def __enter__(self):
        jobs = [self._write] * WRITERS + [self._read, self._compact]
        self._threads = [threading.Thread(target=self._repeat, args=(job,)) for job in jobs]
        for thread in self._threads:
            thread.start()
        return self

    def __exit__(self, *_):
        self._is_over = True
        for thread in self._threads:
            thread.join()
        assert not self.faults

    def await_progress(self):
        """Returns once more has been uploaded and read."""
        uploads, answers = len(self.acknowledged) + 30, self.answers + 2
        eventually(
            lambda: self.faults or len(self.acknowledged) > uploads and self.answers > answers
        )
        assert not self.faults

    def check(self, stacks, acknowledged):
        assert set(stacks.values()) <= {TICK}, {s: ns for s, ns in stacks.items() if ns != TICK}
        assert not set(acknowledged) - set(stacks)

    def _repeat(self, job):
        try:
            while not self._is_over:
                job()
        except Exception as fault:
            self.faults.append(repr(fault))

    def _try(self, send):
        """Returns a reply with 200, or None after a failure that clients retry."""
        node = random.choice(self.nodes)
        try:
            reply = send(Client(node.host, node.port, timeout=3))
        except (OSError, http.client.HTTPException):
            time.sleep(0.05)
            return None
        self.statuses[reply.status] += 1
        assert reply.status in (200, 503), reply.body
        assert "Pyrometer-Warning" not in reply.headers
        return reply if reply.status == 200 else time.sleep(0.1)

    def _write(self):
        number = next(self._numbers)
        name, stack = f"service{number % 5}", f"main;part{number % 50};f{number}"

        def send(client):
            return client.ingest(name, f"{stack} 1", start=self._start, check=False)

        while not self._is_over:
            if self._try(send):
                return self.acknowledged.append(stack)

    def _read(self):
        before = list(self.acknowledged)
        message = selection(maxNodes=1 << 20)
        if reply := self._try(lambda client: client.call("SelectMergeStacktraces", message)):
            self.check(stacks_of(reply.json()["flamegraph"]), before)
            self.answers += 1
        time.sleep(0.1)

    def _compact(self):
        self._try(lambda client: client.request("POST", "/admin/compact"))
        time.sleep(0.3)
