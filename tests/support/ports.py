"""Ports for servers that cannot be asked to pick their own."""

import random
import socket
from pathlib import Path

_claims = []  # the UDP ports of the same numbers, by which other tests' processes know of ours


def free_ports(count):
    """They lie below those that the kernel hands out, so none is taken while its server is down."""
    first_handed_out = int(Path("/proc/sys/net/ipv4/ip_local_port_range").read_text().split()[0])
    candidates = range(10000, max(first_handed_out, 20000))
    found = []
    for port in random.SystemRandom().sample(candidates, 1000):
        claim = socket.socket(type=socket.SOCK_DGRAM)
        with socket.socket() as probe:
            try:
                claim.bind(("127.0.0.1", port))
                probe.bind(("127.0.0.1", port))
            except OSError:
                claim.close()
                continue
        _claims.append(claim)
        found.append(port)
        if len(found) == count:
            return found
    raise AssertionError("no free ports")
