"""Uploads that are small as sent, and multiply one count by another to cost time or memory.

Those that would take hours if they did are caught by the client's timeout.
"""

import gzip
from concurrent.futures import ThreadPoolExecutor

import pytest
from support.otlp import export
from support.server import Server, assert_refused
from support.wire import encode, pprof

MIB = 1 << 20
LONG = "a" * (16 * MIB)
STRINGS = ["", "cpu", "nanoseconds", "main", "span_id", "number", LONG]
CPU, NANOSECONDS, MAIN, SPAN_ID, NUMBER, LONG_ID = range(1, 7)


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    with Server(tmp_path_factory.mktemp("costly")) as running:
        yield running


def send_pprof(server, name, changes, **params):
    """Sends a profile with one sample of main, after `changes` to its fields."""
    cpu = {1: CPU, 2: NANOSECONDS}
    fields = {1: cpu, 2: {1: 1, 2: 1}, 4: {1: 1, 4: {1: 1}}, 5: {1: 1, 2: MAIN}, 11: cpu}
    body = encode({**fields, **changes, 6: STRINGS})
    return server.ingest(name, body, format="pprof", check=False, **params)


def total_of(server, service):
    return server.total(f'{{service_name="{service}"}}')


def otlp_of_services(count, function):
    """Returns a request in which each service has a sample of this function."""
    profile = {1: {1: 1, 2: 2}, 2: {1: 1, 4: b"\1"}, 5: {1: 1, 2: 2}}
    resources = [
        {1: {1: {1: "service.name", 2: {1: f"otlp{number}"}}}, 2: {2: profile}}
        for number in range(count)
    ]
    tables = {2: [{}, {3: {1: 1}}], 3: [{}, {1: 3}], 7: [{}, {1: b"\1"}]}
    return encode({1: resources, 2: {**tables, 5: ["", "cpu", "nanoseconds", function]}})


def test_samples_may_share_a_long_span_id(server):
    labels = [[{1: SPAN_ID, 2: LONG_ID}, {1: NUMBER, 3: number}] for number in range(20_000)]
    reply = send_pprof(server, "spans", {2: [{1: 1, 2: 1, 3: both} for both in labels]})
    assert reply.status == 200, reply.body
    assert total_of(server, "spans") == 20_000


def test_a_sample_may_repeat_a_long_label(server):
    labels = [{1: LONG_ID, 2: LONG_ID}] * 5000
    reply = send_pprof(server, "labels", {2: {1: 1, 2: 1, 3: labels}})
    assert reply.status == 200, reply.body
    assert server.label_values(LONG[:1024]) == [LONG[:2048]]


def test_sample_types_that_share_a_long_name_are_refused(server):
    reply = send_pprof(server, "types", {1: [{1: LONG_ID}] * 20_000, 2: []})
    assert_refused(reply, 413, "sample type", "far more bytes of names")


def test_a_scripts_functions_that_share_a_long_absolute_path_are_refused(server):
    names = [f"f{number}" for number in range(100)]
    profile = pprof(dict.fromkeys(names, 1), files=dict.fromkeys(names, "/" + LONG))
    reply = server.ingest("paths", profile, format="pprof", spyName="pyspy", check=False)
    assert_refused(reply, 413, "function names")


def test_an_address_repeats_only_the_start_of_a_long_file_name(server):
    unnamed = {3: {1: 1, 5: LONG_ID}, 4: {1: 1, 2: 1, 3: 0x10}}
    assert send_pprof(server, "module", unnamed).status == 200
    assert server.stacks('{service_name="module"}') == {LONG[:255] + "+0x10": 1}


def test_pushed_profiles_may_share_a_long_label(server):
    labels = {"__name__": "process_cpu", "service_name": "pushed", "long": LONG}
    series = {
        1: [{1: name, 2: value} for name, value in labels.items()],
        2: [{1: pprof({"main": 1}, time=10**18)}] * 5000,
    }
    headers = {"Content-Type": "application/proto"}
    reply = server.request("POST", "/push.v1.PusherService/Push", encode({1: series}), headers)
    assert reply.status == 200, reply.body
    assert total_of(server, "pushed") == 5000


def test_services_that_share_a_long_function_name_are_refused(tmp_path):
    with Server(tmp_path, "--max-decoded-mib", "2") as server:
        reply = export(server, otlp_of_services(20, "f" * MIB))
        assert_refused(reply, 400, "once they are apart")


def test_a_request_of_too_many_services_is_refused(server):
    reply = export(server, otlp_of_services(4097, "main"))
    assert_refused(reply, 400, "more than 4096 services")
    assert total_of(server, "otlp0") == 0


def test_large_uploads_that_take_turns_are_all_stored(tmp_path):
    body = gzip.compress(b"main;work 1\n" * 50_000)
    with Server(tmp_path, "--max-decoded-mib", "1") as server, ThreadPoolExecutor(6) as pool:
        list(pool.map(lambda _: server.ingest("large", body, sampleRate=10**9), range(12)))
        assert server.total() == 12 * 50_000
