"""Credentials, tenants, and what web pages on other origins can do."""

import base64
import json
from urllib.parse import urlencode

import pytest
from support import assert_fails_with_one_line, pyrometer
from support.server import CPU, END_OF_TIME_MS, TOP_FUNCTIONS, Server, selection

CONFIG = """\
credentials:
  - {token: writer, allow: write}
  - {token: reader, allow: read}
  - {token-file: admin.token, allow: admin}
  - {token: bound, allow: [read, write], tenant: team-a}
  - username: grafana
    password: ${GRAFANA_PASSWORD}
    allow: read
"""
PASSWORD = "pä:ss #word"
T = 1_700_000_000
RANGE = {"from": T - 100, "until": T + 100}
RENDER = "/pyroscope/render?" + urlencode({"query": CPU + "{}", **RANGE})
GETS = [
    RENDER,
    "/pyroscope/label-values?label=service_name",
    "/render?" + urlencode({"query": "secret.cpu", "format": "collapsed", **RANGE}),
    "/labels?" + urlencode(RANGE),
    "/label-values?" + urlencode({"label": "__name__", **RANGE}),
    "/api/apps",
]
CALLS = [
    *[
        "ProfileTypes",
        "LabelNames",
        "LabelValues",
        "Series",
        "SelectMergeStacktraces",
        "SelectMergeProfile",
    ],
    *("SelectSeries", "GetProfileStats", TOP_FUNCTIONS),
]
WRITES = ["/ingest?name=a", "/push.v1.PusherService/Push", "/v1development/profiles"]


def bearer(token, **more):
    return {"Authorization": f"Bearer {token}", **more}


def basic(user, password):
    return {"Authorization": "Basic " + base64.b64encode(f"{user}:{password}".encode()).decode()}


def tenant(name):
    return {"X-Scope-OrgID": name}


@pytest.fixture(scope="module")
def guarded(tmp_path_factory):
    folder = tmp_path_factory.mktemp("guarded")
    (folder / "server.yml").write_text(CONFIG)
    (folder / "admin.token").write_bytes(b"\xef\xbb\xbfroot\r\n")
    config = ["--config", folder / "server.yml"]
    with Server(folder / "data", *config, variables={"GRAFANA_PASSWORD": PASSWORD}) as server:
        yield server


def statuses(server, headers):
    """Of an upload and of a query."""
    upload = server.ingest("shop", "main 1", headers=headers, check=False)
    return upload.status, server.request("GET", RENDER, headers=headers).status


def everything_read(server, headers):
    """Returns the replies of every route that reads profiles."""
    message = selection(start=(T - 100) * 1000, end=(T + 100) * 1000, step=10, name="service_name")
    replies = [server.request("GET", path, headers=headers) for path in GETS]
    return replies + [server.call(method, message, headers) for method in CALLS]


@pytest.mark.parametrize(
    ("headers", "expected"),
    [
        ({}, (401, 401)),
        (bearer("writer"), (200, 403)),
        (bearer("reader"), (403, 200)),
        (bearer("root"), (200, 200)),
        ({"Authorization": "bearer  root"}, (200, 200)),
        (basic("grafana", PASSWORD), (403, 200)),
        (basic("anyone", "reader"), (403, 200)),
        (basic("grafana", PASSWORD[:-1]), (401, 401)),
        (basic("other", PASSWORD), (401, 401)),
        (basic("grafana", ""), (401, 401)),
        (basic("root", ""), (401, 401)),
        (bearer("roo"), (401, 401)),
        (bearer("rootroot"), (401, 401)),
        (bearer(""), (401, 401)),
        ({"Authorization": "Basic !!!"}, (401, 401)),
        ({"Authorization": "root"}, (401, 401)),
    ],
)
def test_a_credential_allows_what_it_lists_and_no_more(guarded, headers, expected):
    assert statuses(guarded, headers) == expected


def test_only_health_checks_and_the_pages_own_files_are_open(guarded):
    for path in "/ready", "/healthz", "/", "/app.js":
        assert guarded.request("GET", path).status == 200
    replies = everything_read(guarded, {})
    replies += [guarded.request("GET", path) for path in ("/metrics", "/targets")]
    replies += [guarded.request("POST", path, b"x") for path in WRITES]
    for reply in replies:
        assert (reply.status, reply.json()["code"]) == (401, "unauthenticated")
        assert reply.headers["WWW-Authenticate"].startswith("Basic ")


def test_a_bound_credential_stays_in_its_tenant(guarded):
    guarded.ingest("bound", "main 1", headers=bearer("bound"))
    request = {"name": "service_name", "start": 1, "end": END_OF_TIME_MS}

    def services(headers):
        return guarded.call("LabelValues", request, headers).json().get("names", [])

    assert services(bearer("bound")) == ["bound"]
    assert services(bearer("reader", **tenant("team-a"))) == ["bound"]
    assert "bound" not in services(bearer("reader"))
    assert statuses(guarded, bearer("bound", **tenant("team-b"))) == (403, 403)
    assert statuses(guarded, bearer("bound", **tenant("anonymous"))) == (403, 403)


def test_tenants_never_see_each_other(server):
    def bodies(headers):
        replies = everything_read(server, headers)
        assert [reply.status for reply in replies] == [200] * len(replies)
        return [reply.body for reply in replies]

    empty = bodies({})
    server.ingest("secret.cpu{hidden=yes}", "main;plan 5", start=T, headers=tenant("a"))
    assert bodies({}) == bodies(tenant("b")) == bodies(tenant("A")) == empty
    assert all(mine != none for mine, none in zip(bodies(tenant("a")), empty, strict=True))

    # The same upload from another tenant is no retry.
    server.ingest("secret.cpu{hidden=yes}", "main;plan 5", start=T, headers=tenant("b"))
    reply = server.request("GET", RENDER, headers=tenant("b"))
    assert reply.json()["flamebearer"]["numTicks"] == 5 * 10**7


@pytest.mark.parametrize("name", ["a|b", "../a", "..", "a b", "x" * 151])
def test_a_bad_tenant_is_named(guarded, name):
    reply = guarded.ingest("shop", "main 1", headers=bearer("root", **tenant(name)), check=False)
    assert reply.status == 400
    assert "X-Scope-OrgID" in reply.json()["message"]


def test_a_single_tenant_server_pays_no_heed_to_the_header(tmp_path):
    with Server(tmp_path, "--single-tenant") as server:
        server.ingest("shop", "main 1", headers=tenant("a"))
        assert server.total() == 10**7


@pytest.mark.parametrize(
    "page",
    [
        {"Origin": "http://127.0.0.1:1"},
        {"Sec-Fetch-Site": "cross-site", "Sec-Fetch-Dest": "script"},
        {"Sec-Fetch-Site": "same-site", "Sec-Fetch-Dest": "iframe"},
    ],
)
def test_a_page_on_another_origin_gets_nothing_even_with_the_users_login(guarded, page):
    headers = {**basic("me", "root"), **page}
    replies = everything_read(guarded, headers)
    replies += [guarded.request("POST", path, b"x", headers) for path in WRITES]
    setting = {"setting": {"name": "a", "value": "b"}}
    replies.append(guarded.call("settings.v1.SettingsService/Set", setting, headers))
    assert [reply.status for reply in replies] == [403] * len(replies)
    assert not any("access-control" in json.dumps(r.headers.keys()).lower() for r in replies)


def test_a_link_from_another_site_opens_but_its_form_does_not_post(guarded):
    headers = bearer("root", **{"Sec-Fetch-Site": "cross-site", "Sec-Fetch-Dest": "document"})
    assert statuses(guarded, headers) == (403, 200)


@pytest.mark.parametrize(
    ("entry", "words"),
    [
        ("{token: hunter2}", ["allows nothing"]),
        ("{token: hunter2, allow: all}", ["read, write or admin"]),
        ("{token: hunter2, allow: read, tennant: a}", ["no such key"]),
        ("{token: hunter2, allow: read, tenant: }", ["tenant is empty"]),
        ("{token: hunter2, allow: read, tenant: a/b}", ["tenant's name"]),
        ("{token: '', allow: read}", ["token is empty"]),
        ("{token: 'a$hunter2', allow: read}", ["not set", "$$"]),
        ("{password: hunter2, allow: read}", ["username"]),
        ("{token: hunter2, username: a, password: b, allow: read}", ["either"]),
        ("{token-file: absent, allow: read}", ["absent", "No such file"]),
        ("{token-file: server.yml, allow: read}", ["one line"]),
        ("{token: first, allow: admin}", ["same secret"]),
    ],
)
def test_a_faulty_credential_stops_the_start_and_keeps_its_secret(tmp_path, entry, words):
    config = tmp_path / "server.yml"
    config.write_text(f"credentials:\n- {{token: first, allow: read}}\n- {entry}\n")
    done = pyrometer("server", "--config", config, "--storage-path", tmp_path / "d", check=False)
    assert_fails_with_one_line(done, "server.yml", "line 3", *words)
    assert "hunter2" not in done.stderr
    assert not (tmp_path / "d").exists()
