"""Profiles that other tools made, through the server and back."""

import gzip
import json

import pytest
from support.server import CPU, TOP_FUNCTIONS, selection
from support.wire import encode, form


@pytest.fixture
def listed(corpus):
    """Returns a function that gives {file: {column: row}} for a folder, without empty columns."""
    files = json.loads((corpus / "totals.json").read_text())

    def in_folder(folder):
        found = {
            name: {column: row for column, row in columns.items() if row["total"]}
            for name, columns in files.items()
            if name.startswith(f"{folder}/")
        }
        assert found
        return found

    return in_folder


def assert_stored(server, service, expected, column_of):
    """`column_of` gives the name that totals.json has for a type's ID, or None to pass over it."""
    selector, found = f'{{service_name="{service}"}}', {}
    for profile_type in filter(column_of, server.profile_types()):
        top = server.rpc(TOP_FUNCTIONS, selection(selector, profile_type))
        if int(top.get("total", 0)):
            assert server.total(selector, profile_type) == int(top["total"])
            found[column_of(profile_type)] = top
    assert found.keys() == expected.keys(), service
    for column, row in expected.items():
        assert int(found[column]["total"]) == row["total"], (service, column)
        if "top_self" in row:
            functions = found[column]["functions"]
            tied = [f for f in functions if f.get("self") == functions[0]["self"]]
            assert row["top_self"] in [[f["name"], int(f["self"])] for f in tied], (service, column)


def sample_type(profile_type):
    return ":".join(profile_type.split(":")[1:3])


def test_pprof_gives_its_totals_through_push(server, corpus, listed):
    for name, expected in listed("pprof").items():
        labels = [{1: "__name__", 2: "public"}, {1: "service_name", 2: name}]
        body = encode({1: {1: labels, 2: {1: (corpus / name).read_bytes()}}})
        reply = server.request(
            "POST", "/push.v1.PusherService/Push", body, {"Content-Type": "application/proto"}
        )
        assert reply.status == 200, reply.body
        assert_stored(server, name, expected, sample_type)


def test_pprof_gives_its_totals_through_ingest(server, corpus, listed):
    for name, expected in listed("pprof").items():
        server.ingest(name, (corpus / name).read_bytes(), format="pprof")
        if list(expected) == ["samples:count"]:  # old SDKs' counts, at 100 Hz
            expected["cpu:nanoseconds"] = {"total": expected["samples:count"]["total"] * 10**7}
        assert_stored(server, name, expected, sample_type)


def test_the_dotnet_form_gives_its_total(server, corpus, listed):
    profile = (corpus / "pprof/dotnet.pb.gz").read_bytes()
    config = (corpus / "pprof/dotnet.sample-types.json").read_bytes()
    server.ingest("app", **form(profile=profile, sample_type_config=config))
    assert server.profile_types() == ["process_cpu:cpu:nanoseconds::nanoseconds"]
    assert_stored(server, "app", listed("pprof")["pprof/dotnet.pb.gz"], sample_type)


def test_folded_text_gives_its_totals(server, corpus, listed):
    for name, expected in listed("folded").items():
        assert server.ingest(name, (corpus / name).read_bytes(), sampleRate=0).body == b""
        assert_stored(server, name, expected, sample_type)


def in_nanoseconds(row, recording):
    """The listed delays are in the recording's ticks. Each event's is rounded on its own."""
    ticks_per_second = int.from_bytes(gzip.decompress(recording)[56:64], "big")

    def scaled(ticks):
        return pytest.approx(ticks * 1e9 / ticks_per_second, rel=1e-5)

    name, own = row["top_self"]
    return {"total": scaled(row["total"]), "top_self": [name, scaled(own)]}


def test_jfr_gives_its_totals_and_labels(server, corpus, listed):
    for name, expected in listed("jfr").items():
        recording = (corpus / name).read_bytes()
        for column in (column for column in expected if ":delay:" in column):
            expected[column] = in_nanoseconds(expected[column], recording)
        labels = corpus / name.replace(".jfr.gz", ".labels.pb.gz")
        parts = form(jfr=recording, labels=labels.read_bytes()) if labels.exists() else {}
        server.ingest(name, **{"body": recording, **parts}, format="jfr", sampleRate=100)
        assert_stored(server, name, expected, lambda kind: kind.rsplit(":", 2)[0])
    assert server.label_values("jfr_event")
    assert server.label_values("thread_name")


def test_speedscope_gives_its_totals(server, corpus, listed):
    stored_as = {"none": (CPU, 10**7), "seconds": ("wall:wall:nanoseconds:cpu:nanoseconds", 10**9)}
    for name, columns in listed("speedscope").items():
        server.ingest(name, (corpus / name).read_bytes(), format="speedscope")
        ((column, row),) = columns.items()
        profile_type, scale = stored_as[column.split(":")[1]]
        assert_stored(server, name, {profile_type: {"total": row["total"] * scale}}, str)
