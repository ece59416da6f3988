"""The services that Profiles Drilldown and Alloy call besides queries and uploads."""

import base64
import gzip
import json

import pytest
from support.server import CPU, Server, assert_refused
from support.wire import decode, encode, pprof

SETTINGS = "settings.v1.SettingsService"
AD_HOC = "adhocprofiles.v1.AdHocProfileService"
SHOULD_UPLOAD = "debuginfo.v1alpha1.DebuginfoService/ShouldInitiateUpload"


@pytest.fixture(scope="module")
def shared(tmp_path_factory):
    with Server(tmp_path_factory.mktemp("grafana"), "--max-decoded-mib", "4") as running:
        yield running


@pytest.fixture
def call(shared, request):
    """Calls as a tenant that no other test uses."""
    tenant = {"X-Scope-OrgID": request.node.name}
    return lambda method, **message: shared.call(method, message, tenant)


def setting(name, value="v", **more):
    return {"name": name, "value": value, **more}


def ad_hoc(name, data):
    return {"name": name, "profile": base64.b64encode(data).decode()}


def test_settings_are_set_listed_and_deleted_by_their_tenant_alone(shared, call):
    assert call(f"{SETTINGS}/Get").json() == {}
    stored = call(f"{SETTINGS}/Set", setting=setting("pluginSettings", '{"é":1}')).json()["setting"]
    assert int(stored["modifiedAt"]) > 1_700_000_000_000
    call(f"{SETTINGS}/Set", setting=setting("empty", "", modifiedAt=5))
    assert call(f"{SETTINGS}/Get").json()["settings"] == [
        {"name": "empty", "modifiedAt": "5"},
        stored,
    ]
    assert shared.rpc(f"{SETTINGS}/Get") == {}
    shared.rpc(f"{SETTINGS}/Delete", {"name": "pluginSettings"})
    assert call(f"{SETTINGS}/Delete", name="empty").json() == {}
    assert call(f"{SETTINGS}/Get").json()["settings"] == [stored]


def test_an_older_value_does_not_replace_a_newer_one(call):
    for value, time in [("first", 10), ("second", 10)]:
        assert call(f"{SETTINGS}/Set", setting=setting("a", value, modifiedAt=time)).status == 200
    late = call(f"{SETTINGS}/Set", setting=setting("a", "late", modifiedAt=9))
    assert (late.status, late.json()["code"]) == (409, "already_exists")
    assert call(f"{SETTINGS}/Get").json()["settings"][0]["value"] == "second"


def test_settings_are_bounded(call):
    assert_refused(call(f"{SETTINGS}/Set"), 400, "no setting")
    assert_refused(call(f"{SETTINGS}/Set", setting=setting("n" * 257)), 400, "name", "256")
    assert_refused(call(f"{SETTINGS}/Set", setting=setting("a", "v" * 65537)), 400, "65536")
    for number in range(64):
        assert call(f"{SETTINGS}/Set", setting=setting(str(number))).status == 200
    assert_refused(call(f"{SETTINGS}/Set", setting=setting("more")), 429, "64 settings")
    assert (
        call(f"{SETTINGS}/Set", setting=setting("0", "changed", modifiedAt=1 << 60)).status == 200
    )


def test_settings_and_ad_hoc_profiles_survive_a_crash(server):
    stored = server.rpc(f"{SETTINGS}/Set", {"setting": setting("a")})["setting"]
    uploaded = server.rpc(f"{AD_HOC}/Upload", ad_hoc("a.txt", b"main;work 3\n"))
    server.kill()
    assert server.start().rpc(f"{SETTINGS}/Get")["settings"] == [stored]
    assert server.rpc(f"{AD_HOC}/Get", {"id": uploaded["id"]}) == uploaded


def test_an_ad_hoc_profile_is_shown_by_type_and_joins_no_series(shared, call):
    stacks = {"main;big": 90, "main;small": 6, "main;tiny": 4}
    data = gzip.compress(pprof(stacks, ["samples:count", "cpu:nanoseconds"]))
    first = call(f"{AD_HOC}/Upload", **ad_hoc("cpu é.pb.gz", data)).json()
    assert (first["name"], first["profileType"]) == ("cpu é.pb.gz", "samples")
    assert first["profileTypes"] == ["samples", "cpu"]
    graph = json.loads(first["flamebearerProfile"])
    assert graph["flamebearer"]["numTicks"] == 100
    assert set(graph["flamebearer"]["names"]) == {"total", "main", "big", "small", "tiny"}

    second = call(f"{AD_HOC}/Get", id=first["id"], profileType="cpu", maxNodes=2).json()
    assert (second["profileType"], second["uploadedAt"]) == ("cpu", first["uploadedAt"])
    names = json.loads(second["flamebearerProfile"])["flamebearer"]["names"]
    assert set(names) == {"total", "main", "big", "other"}
    assert_refused(call(f"{AD_HOC}/Get", id=first["id"], profileType="wall"), 400, "wall", "cpu")
    assert_refused(shared.call(f"{AD_HOC}/Get", {"id": first["id"]}), 404, "no such profile")
    assert not call("GetProfileStats").json().get("dataIngested")


def test_a_json_export_is_shown_again_and_compared_with_another_file(shared, call):
    shared.ingest("exported", "main;old 3\nmain 1", start=1_700_000_000)
    export = shared.request("GET", f"/pyroscope/render?query={CPU}&from=1699999000").body
    left = call(f"{AD_HOC}/Upload", **ad_hoc("export.json", export)).json()
    shown, exported = json.loads(left["flamebearerProfile"]), json.loads(export)
    assert shown["flamebearer"] == exported["flamebearer"]
    assert shown["metadata"] == exported["metadata"]

    def diff_with(data):
        right = call(f"{AD_HOC}/Upload", **ad_hoc("right", data)).json()
        return call(f"{AD_HOC}/Diff", left_id=left["id"], right_id=right["id"])

    reply = diff_with(pprof({"main;new": 7}, ["samples:count", "cpu:nanoseconds"])).json()
    diff = json.loads(reply["flamebearerProfile"])
    assert (reply["profileTypes"], diff["metadata"]["format"]) == (["cpu"], "double")
    assert (diff["leftTicks"], diff["rightTicks"]) == (40_000_000, 7)
    assert diff["flamebearer"]["names"] == ["total", "main", "new", "old"]
    assert_refused(diff_with(b"a 1\n"), 400, "in common")
    assert_refused(diff_with(pprof({"a": 7}, ["cpu:seconds"])), 400, "nanoseconds", "right")
    as_another = shared.call(f"{AD_HOC}/Diff", {"leftId": left["id"], "rightId": left["id"]})
    assert_refused(as_another, 404, "left", "no such profile")


def test_ad_hoc_profiles_are_bounded(call):
    large = b"".join(b"main;%s%d 1\n" % (b"f" * 1000, number) for number in range(1200))
    assert call(f"{AD_HOC}/Upload", **ad_hoc("large", large)).status == 200
    bomb = gzip.compress(bytes(5 << 20))
    assert_refused(call(f"{AD_HOC}/Upload", **ad_hoc("bomb", bomb)), 400, "--max-decoded-mib")
    assert_refused(call(f"{AD_HOC}/Upload", **ad_hoc("twice", gzip.compress(bomb))), 400, "twice")
    assert_refused(call(f"{AD_HOC}/Upload", **ad_hoc("junk.bin", b"\xff\0\1")), 400, "junk.bin")
    assert_refused(call(f"{AD_HOC}/Upload", name="a", profile="!"), 400, "base64")
    wide = pprof({"a": 1}, [f"type{number}:count" for number in range(257)])
    assert_refused(call(f"{AD_HOC}/Upload", **ad_hoc("wide", wide)), 400, "256 sample types")
    ids = [call(f"{AD_HOC}/Upload", **ad_hoc(str(n), b"a 1\n")).json()["id"] for n in range(17)]
    assert [call(f"{AD_HOC}/Get", id=each).status for each in ids] == [404] + [200] * 16


def test_what_the_server_lacks_is_declined_as_clients_expect(shared):
    flags = shared.rpc("capabilities.v1.FeatureFlagsService/GetFeatureFlags")["featureFlags"]
    assert [flag["name"] for flag in flags if flag.get("enabled")] == ["v2StorageLayer"]
    assert {"name": "pyroscopeRuler"} in flags
    assert shared.call("settings.v1.RecordingRulesService/ListRecordingRules", {}).status == 404
    assert shared.call("vcs.v1.VCSService/GetFile", {}).json()["code"] == "unimplemented"
    as_alloy = {"Content-Type": "application/proto"}
    reply = shared.request("POST", f"/{SHOULD_UPLOAD}", encode({1: {1: "abcd"}}), as_alloy)
    assert (reply.status, list(decode(reply.body))) == (200, [2])  # a reason, and no consent


def test_grafana_needs_only_to_read_and_agents_only_to_write(tmp_path):
    config = tmp_path / "server.yml"
    config.write_text("credentials: [{token: read, allow: read}, {token: write, allow: write}]")
    calls = {
        f"{SETTINGS}/Set": ("read", {"setting": setting("a")}),
        f"{SETTINGS}/Get": ("read", {}),
        f"{SETTINGS}/Delete": ("read", {"name": "a"}),
        f"{AD_HOC}/Upload": ("read", ad_hoc("a", b"a 1\n")),
        SHOULD_UPLOAD: ("write", {}),
        "v1development/profiles": ("write", {}),
    }
    with Server(tmp_path / "store", "--config", config) as server:
        for method, (right, message) in calls.items():
            for token in ["read", "write"]:
                reply = server.call(method, message, {"Authorization": f"Bearer {token}"})
                assert reply.status == (200 if token == right else 403), method
        assert (
            server.request("POST", "/symbols", b"", {"Authorization": "Bearer read"}).status == 403
        )
