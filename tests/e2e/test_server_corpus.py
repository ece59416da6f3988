"""Profiles that other tools made, through /ingest and back."""

import json

from support.server import TOP_FUNCTIONS, selection
from support.wire import form


def test_public_profiles_give_their_listed_totals(server, corpus):
    listed = json.loads((corpus / "totals.json").read_text())
    files = [name for name in listed if name.startswith(("pprof/", "folded/"))]
    assert files
    for name in files:
        kind = name.split("/")[0]
        server.ingest(name, (corpus / name).read_bytes(), format=kind, sampleRate=0)
        selector = f'{{service_name="{name}"}}'
        found = {}
        for profile_type in server.profile_types():
            top = server.rpc(TOP_FUNCTIONS, selection(selector, profile_type))
            if top:
                assert server.total(selector, profile_type) == int(top["total"])
                found[":".join(profile_type.split(":")[1:3])] = top
        expected = {column: row for column, row in listed[name].items() if row["total"]}
        assert found.keys() == expected.keys(), name
        for column, row in expected.items():
            assert int(found[column]["total"]) == row["total"], name
            if "top_self" in row:
                functions = found[column]["functions"]
                tied = [f for f in functions if f.get("self") == functions[0]["self"]]
                assert row["top_self"] in [[f["name"], int(f["self"])] for f in tied], name


def test_the_dotnet_form_gives_its_listed_total(server, corpus):
    profile = (corpus / "pprof/dotnet.pb.gz").read_bytes()
    config = (corpus / "pprof/dotnet.sample-types.json").read_bytes()
    server.ingest("app", **form(profile=profile, sample_type_config=config))
    listed = json.loads((corpus / "totals.json").read_text())["pprof/dotnet.pb.gz"]
    assert not any("-" in profile_type for profile_type in server.profile_types())
    assert (
        server.total("{}", "process_cpu:cpu:nanoseconds::nanoseconds")
        == listed["cpu:nanoseconds"]["total"]
    )
