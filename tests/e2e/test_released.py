"""What a release offered to programs is still there."""

import pytest
from support import ROOT, surface

RELEASED = ROOT / "tests" / "released"


@pytest.mark.parametrize("path", sorted(RELEASED.glob("[0-9]*.txt")), ids=lambda path: path.stem)
def test_its_flags_messages_and_header_are_kept(path):
    assert not set(path.read_text().splitlines()) - set(surface.everything())


def test_its_routes_are_answered(server):
    def is_known(method, path):
        reply = server.request(method, path, "{}", {"Content-Type": "application/json"})
        return reply.status not in (404, 405) or path.encode() not in reply.body

    assert not is_known("GET", "/nothing") and not is_known("GET", "/ingest")
    routes = [line.split() for line in (RELEASED / "routes.txt").read_text().splitlines()]
    assert not [route for route in routes if not is_known(*route)]
