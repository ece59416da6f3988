"""OTLP profiles, built with OpenTelemetry's own message classes, over gRPC and HTTP."""

import base64
import gzip
import json

import grpc
import pytest
from google.protobuf import json_format
from opentelemetry.proto.collector.profiles.v1development import profiles_service_pb2_grpc
from opentelemetry.proto.common.v1.common_pb2 import AnyValue
from support import pyrometer
from support.otlp import CPU_TIME, START_NS, Request, export
from support.server import CPU, END_OF_TIME_MS, Server, assert_refused
from support.wire import decode, encode

OFF_CPU = "off_cpu:off_cpu:nanoseconds::"
TRACE, SPAN = "0123456789abcdef" * 2, "fedcba9876543210"


@pytest.fixture(scope="module")
def shared(tmp_path_factory):
    limits = ["--max-decoded-mib", "1", "--max-series", "5000"]
    with Server(tmp_path_factory.mktemp("otlp"), *limits) as running:
        yield running


@pytest.fixture
def service(request):
    """A name that no other test uses."""
    return "".join(c if c.isalnum() else "_" for c in request.node.name)


def of(service):
    return f'{{service_name="{service}"}}'


def typical(service):
    request = Request().profile({"service.name": service})
    request.sample("main;work", 3, 4, attributes={"thread.name": "pool"}, link=(TRACE, SPAN))
    return request.sample("main;idle", ticks=2, attributes={"thread.name": "main"})


def assert_has_typical(server, service):
    assert server.stacks(of(service)) == {"main;work": 7000, "main;idle": 2000}
    assert server.stacks(of(service), spanSelector=[SPAN]) == {"main;work": 7000}
    in_main = f'{{service_name="{service}","thread.name"="main"}}'
    assert server.stacks(in_main) == {"main;idle": 2000}


def series_of(server, service):
    message = {"matchers": [of(service)], "start": 1, "end": END_OF_TIME_MS}
    utf8 = {"Accept": "*/*; allow-utf8-labelnames=true"}
    found = server.call("Series", message, utf8).json().get("labelsSet", [])
    return [{pair["name"]: pair["value"] for pair in series["labels"]} for series in found]


def export_by_grpc(server, message, **options):
    with grpc.insecure_channel(f"127.0.0.1:{server.port}", [("grpc.enable_http_proxy", 0)]) as line:
        stub = profiles_service_pb2_grpc.ProfilesServiceStub(line)
        return stub.Export(message, timeout=120, **options)


@pytest.mark.parametrize("compression", [grpc.Compression.Gzip, grpc.Compression.NoCompression])
def test_grpc_stores_stacks_spans_and_labels(shared, service, compression):
    reply = export_by_grpc(shared, typical(service).message, compression=compression)
    assert not reply.HasField("partial_success")
    assert_has_typical(shared, service)


def test_grpc_tells_what_is_wrong(shared, service):
    request = typical(service)
    request.latest.samples[1].stack_index = 99
    with pytest.raises(grpc.RpcError) as refusal:
        export_by_grpc(shared, request.message)
    assert refusal.value.code() == grpc.StatusCode.INVALID_ARGUMENT
    assert "sample 1: stack index 99 is outside the table of 3" in refusal.value.details()


def test_http_takes_gzipped_protobuf_and_counts_a_retry_once(shared, service):
    request = typical(service).profile({"service.name": service + "2"}).sample("other", 1)
    for _ in range(2):
        reply = export(shared, gzip.compress(bytes(request)), **{"Content-Encoding": "gzip"})
        assert (reply.status, reply.body) == (200, b"")
        assert reply.headers["Content-Type"] == "application/x-protobuf"
    assert_has_typical(shared, service)
    assert shared.total(of(service + "2")) == 1000
    at = START_NS // 10**6
    assert shared.total(of(service), start=at, end=at + 1) == 9000


@pytest.mark.parametrize("style", ["base64", "hex", "proto_names", "version_1_8"])
def test_http_takes_json(shared, service, style):
    text = json_format.MessageToJson(
        typical(service).message, preserving_proto_field_name=style == "proto_names"
    )
    if style == "hex":
        for link in [TRACE, SPAN]:
            text = text.replace(base64.b64encode(bytes.fromhex(link)).decode(), link.upper())
    if style == "version_1_8":
        text = text.replace('"samples":', '"sample":').replace('"lines":', '"line":')
    reply = export(shared, text.encode(), "application/json")
    assert (reply.status, reply.json()) == (200, {})
    assert_has_typical(shared, service)


def with_samples(request, samples):
    """Encodes a request of one profile, with samples that the package's classes cannot write."""
    request.latest.ClearField("samples")
    profile = request.latest.SerializeToString() + encode({2: samples})
    outer = decode(bytes(request))
    return encode({1: {1: decode(outer[1][0])[1], 2: {2: profile}}, 2: outer[2]})


TWO_TICKS = bytes(16)
LAYOUTS = {
    "old": [{1: 1, 2: b"\x03\x04", 3: b"\x01", 4: 1}, {1: 2, 3: b"\x02", 5: TWO_TICKS}],
    "new_unpacked": [{1: 1, 2: 1, 3: 1, 4: [3, 4]}, {1: 2, 2: 2, 5: TWO_TICKS}],
}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_either_layout_of_samples_is_recognised(shared, service, layout):
    assert export(shared, with_samples(typical(service), LAYOUTS[layout])).status == 200
    assert_has_typical(shared, service)


@pytest.mark.parametrize(
    ("sample", "value"),
    [
        ({2: b"\x01"}, 1),  # old, as otherwise it would have no value
        ({2: b"\x01", 4: 1}, 1),  # old, as only one of its lists would be packed
        ({2: b"\x09\x01", 5: TWO_TICKS}, 10),  # old, as there is no attribute 9
        ({2: b"\x01", 5: TWO_TICKS}, 2),  # new
        ({2: 2, 4: 1}, 1),  # new, as async-profiler writes it
        ({2: b"\x01", 4: 50}, 50),  # new, as there is no link 50
    ],
)
def test_a_sample_that_fits_both_layouts_is_read_as_makes_sense(shared, service, sample, value):
    assert export(shared, with_samples(typical(service), [{1: 1, **sample}])).status == 200
    assert shared.total(of(service)) == value * 1000


@pytest.mark.parametrize(
    ("kind", "every", "profile_type", "total"),
    [
        (("samples", "count"), (*CPU_TIME, 50), CPU, 350),
        (("samples", "count"), (*CPU_TIME, 0), "process_cpu:samples:count:cpu:nanoseconds", 7),
        (("off_cpu", "nanoseconds"), None, OFF_CPU, 7),
        (("alloc", "bytes"), ("space", "bytes", 512), "space:alloc:bytes:space:bytes", 7),
        (("events", "count"), None, "events:events:count::", 7),
    ],
)
def test_types_get_pyroscopes_ids(shared, service, kind, every, profile_type, total):
    request = Request().profile({"service.name": service}, kind=kind, every=every)
    assert export(shared, request.sample("main", 3, 4)).status == 200
    assert shared.total(of(service), profile_type) == total


def test_attributes_become_labels_and_the_outermost_wins(shared, service):
    request = Request()
    resource = {"service.name": service, "zone": "a", "shard": 0, "one": ["x"], "two": ["x", "y"]}
    resource |= {"flag": True, "indexed": AnyValue(string_value_strindex=request.string("here"))}
    request.profile(resource, {"zone": "b", "library": "c"})
    by_index = request.message.resource_profiles[0].resource.attributes.add()
    by_index.key_strindex, by_index.value.string_value = request.string("key"), "d"
    request.sample("main", 1, attributes={"library": "e", "route": "/f", "ratio": 0.5})
    assert export(shared, request).status == 200
    [labels] = series_of(shared, service)
    assert labels["__otel__"] == "true"
    assert {name: value for name, value in labels.items() if not name.startswith("__")} == {
        **{"service_name": service, "service.name": service, "zone": "a", "shard": "0"},
        **{"one": "x", "indexed": "here", "key": "d", "library": "c", "route": "/f"},
    }


def test_a_service_is_named_by_its_sample_its_resource_or_its_executable(server):
    request = Request().profile({"service.name": "outer", "process.executable.name": "java"})
    request.sample("a", 1).sample("a", 2, attributes={"service.name": "inner"})
    request.profile({"process.executable.name": "nginx"}).sample("a", 3)
    assert export(server, request.profile().sample("a", 4)).status == 200
    totals = {name: server.total(of(name)) for name in server.label_values("service_name")}
    assert totals == {
        **{"outer": 1000, "inner": 2000},
        **{"unknown_service:nginx": 3000, "unknown_service": 4000},
    }


def test_ids_of_processes_threads_and_cpus_make_no_series(shared, service):
    request = Request()
    for number in range(40):
        request.profile({"service.name": service, "process.pid": number})
        request.sample("a", 1, attributes={"thread.id": number, "cpu.logical_number": number})
    assert export(shared, request).status == 200
    assert len(series_of(shared, service)) == 1
    assert shared.total(of(service)) == 40_000


def test_any_other_attribute_that_keeps_changing_is_capped(shared, service):
    request = Request()
    for number in range(150):
        request.profile({"service.name": service, "run": number}).sample("a", 1)
    assert export(shared, request).status == 200
    runs = {labels["run"] for labels in series_of(shared, service)}
    assert len(runs) == 101 and "[other]" in runs
    assert shared.total(of(service)) == 150_000


FAULTS = {
    "location index 9": lambda r: r.tables.stack_table[1].location_indices.append(9),
    "function index -1": lambda r: r.tables.location_table[1].lines.add(function_index=-1),
    "string index 99": lambda r: r.tables.function_table.add(name_strindex=99),
    "mapping index 5": lambda r: r.tables.location_table.add(mapping_index=5),
    "attribute index 7": lambda r: r.latest.samples[0].attribute_indices.append(7),
    "link index 2": lambda r: r.latest.samples.add(link_index=2),
    "span_id has 3 bytes": lambda r: r.tables.link_table.add(span_id=b"abc"),
    "no sample type": lambda r: r.latest.ClearField("sample_type"),
    "OTLP 1.7": lambda r: r.tables.ClearField("stack_table"),
    "in the future": lambda r: setattr(r.latest, "time_unix_nano", 3 * START_NS),
}


@pytest.mark.parametrize("fault", FAULTS)
def test_a_fault_is_named_and_nothing_of_its_request_is_stored(shared, service, fault):
    request = typical(service).profile({"service.name": service}).sample("last", 1)
    FAULTS[fault](request)
    assert_refused(export(shared, request), 400, fault)
    assert not series_of(shared, service)


def test_bad_bodies_are_refused(shared, service):
    body = bytes(typical(service))
    assert_refused(export(shared, body[:-3]), 400, "truncated")
    assert_refused(export(shared, body + body), 400, "more than one dictionary")
    assert_refused(export(shared, body, "text/plain"), 415, "application/x-protobuf")
    assert_refused(export(shared, b'{\n"dictionary": ', "application/json"), 400, "line 2")
    wrong = b'{"dictionary": {"stackTable": [{"locationIndices": ["1x"]}]}}'
    assert_refused(export(shared, wrong, "application/json"), 400, "stackTable", "whole number")
    bomb = gzip.compress(bytes(2 << 20))
    assert_refused(export(shared, bomb, **{"Content-Encoding": "gzip"}), 413, "--max-decoded-mib")
    assert export(shared, b"").status == 200
    assert not series_of(shared, service)


def test_a_small_request_cannot_repeat_a_long_name_for_many_services(shared, service):
    request = Request()
    for number in range(100):
        request.profile({"service.name": f"{service}{number}"}).sample("f" * 60_000, 1)
    assert_refused(export(shared, request), 400, "--max-decoded-mib")


@pytest.mark.parametrize(
    "encode_file", [bytes, lambda r: json_format.MessageToJson(r.message).encode()]
)
def test_convert_reads_a_saved_request(tmp_path, encode_file):
    (tmp_path / "saved").write_bytes(encode_file(typical("api")))
    pyrometer("convert", tmp_path / "saved", "-o", tmp_path / "out.folded")
    assert (tmp_path / "out.folded").read_text() == "main;idle 2\nmain;work 7\n"


def test_the_ebpf_profilers_request_gives_its_listed_totals(server, corpus):
    listed = json.loads((corpus / "totals.json").read_text())["otlp/ebpf.pb"]
    message = Request().message.FromString((corpus / "otlp/ebpf.pb").read_bytes())
    scopes = (scope for group in message.resource_profiles for scope in group.scope_profiles)
    [period] = {profile.period for scope in scopes for profile in scope.profiles} - {0}
    export_by_grpc(server, message, compression=grpc.Compression.Gzip)
    assert server.total("{}", OFF_CPU) == listed["off_cpu:nanoseconds"]["total"]
    assert server.total("{}", CPU) == listed["samples:count"]["total"] * period
