"""Ports for servers that cannot be asked to pick their own."""

import random
import socket
from pathlib import Path


def free_ports(count):
    """They lie below those that the kernel hands out, so none is taken while its server is down."""
    first_handed_out = int(Path("/proc/sys/net/ipv4/ip_local_port_range").read_text().split()[0])
    candidates = range(10000, max(first_handed_out, 20000))
    found = []
    for port in random.SystemRandom().sample(candidates, 1000):
        with socket.socket() as probe:
            try:
                probe.bind(("127.0.0.1", port))
            except OSError:
                continue
        found.append(port)
        if len(found) == count:
            return found
    raise AssertionError("no free ports")
