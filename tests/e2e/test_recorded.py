"""Replays what stock SDKs sent, byte for byte. tests/sdks/ made the recordings."""

import http.client
import json
import socket

import pytest
from sdks.reading import functions_in
from support import ROOT

RECORDED = ROOT / "tests" / "recorded"
NAMES = sorted(path.parent.name for path in RECORDED.glob("*/expected.json"))
# These hold allocations or lock waits, and no time.
HOT_FUNCTIONS = {"java-0.11.5-alloc": "restock", "java-0.11.5-lock": "pay"}


def replay(server, name):
    with socket.create_connection(("127.0.0.1", server.port)) as connection:
        for path in sorted((RECORDED / name).glob("*.http")):
            connection.sendall(path.read_bytes())
            with http.client.HTTPResponse(connection) as reply:
                reply.begin()
                body = reply.read()
                assert reply.status == 200, (path.name, body)


def expected_of(name):
    return json.loads((RECORDED / name / "expected.json").read_text())


def total_with_tag(server, profile_type, tag):
    key, value = tag.split("=")
    if field := {"span_id": "spanSelector", "trace_id": "traceIdSelector"}.get(key):
        return server.total("{}", profile_type, **{field: [value]})
    return server.total(f'{{{key}="{value}"}}', profile_type)


def summarise(server, profile_type, tags):
    stacks, functions = server.stacks("{}", profile_type), {}
    for stack, value in stacks.items():
        for function in functions_in([stack]):
            functions[function] = functions.get(function, 0) + value
    return {
        "total": sum(stacks.values()),
        "functions": functions,
        "tags": {tag: total_with_tag(server, profile_type, tag) for tag in tags},
    }


@pytest.mark.parametrize("name", NAMES)
def test_a_query_finds_what_the_sdk_sent(name, server):
    replay(server, name)
    expected = expected_of(name)
    assert sorted(server.profile_types()) == sorted(expected)
    found = {kind: summarise(server, kind, expected[kind]["tags"]) for kind in expected}
    assert found == expected
    # Java's OTLP export names no service.
    assert server.label_values("service_name") == ["unknown_service" if "otlp" in name else "shop"]
    hottest = {
        max(e["functions"], key=e["functions"].get) for e in found.values() if e["functions"]
    }
    assert HOT_FUNCTIONS.get(name, "checkout") in hottest
