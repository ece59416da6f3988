"""The server's flags and file, its sub-path, and its metrics."""

import re
from urllib.parse import urlencode

import pytest
from prometheus_client.parser import text_string_to_metric_families
from support import assert_fails_with_one_line, pyrometer
from support.server import CPU, Server

OLD_FILE = """\
# As written for Pyroscope 0.37.
log-level: info
badger-log-level: error
storage-path: ${DATA}/from-file
max-nodes-render: 2
cache-evict-threshold: 0.25
analytics-opt-out: true
no-self-profiling: false
hide-applications: [a, b]
retention-levels:
  0: 24h
auth:
  jwt-secret: hunter2
  internal:
    enabled: false
cors:
  allowed-origins: ["*"]
metrics-export-rules:
  my_metric: {expr: "app.cpu{}", group_by: [a]}
made-up: 1
scrape-configs: []
"""


def write(folder, text, encoding="utf-8"):
    (folder / "server.yml").write_bytes(text.encode(encoding))
    return folder / "server.yml"


def refusal(tmp_path, *flags):
    where = ["--storage-path", tmp_path / "data", "--api-bind-addr", "127.0.0.1:0"]
    return pyrometer("server", *where, *flags, check=False)


@pytest.mark.parametrize(("encoding", "newline"), [("utf-8", "\n"), ("utf-16", "\r\n")])
def test_a_file_for_pyroscope_starts_it_and_what_has_no_effect_is_named(
    tmp_path, encoding, newline
):
    config = write(tmp_path, OLD_FILE.replace("\n", newline), encoding)
    with Server(None, variables={"PYROSCOPE_CONFIG": config, "DATA": tmp_path}) as server:
        server.ingest("shop", "a 3\nb 2\nc 1")
        assert "other" in server.stacks(maxNodes=0)
    assert (tmp_path / "from-file").is_dir()
    unknown, ignored, _ = server.log.splitlines()
    assert 'line 20: unknown setting "made-up"' in unknown
    for name in "badger-log-level", "analytics-opt-out", "retention-levels", "cors":
        assert name in ignored
    assert "no-self-profiling" not in ignored
    assert "hunter2" not in server.log


def test_an_unset_variable_is_named_unless_it_may_be_part_of_a_password(tmp_path):
    config = write(tmp_path, "auth: {jwt-secret: a$hunter2}\nbase-url: ${NO_SUCH_VARIABLE}")
    with Server(tmp_path / "data", "--config", config) as server:
        assert "line 1: a variable here is not set" in server.log
        assert "line 2: the variable NO_SUCH_VARIABLE is not set" in server.log
        assert "hunter2" not in server.log


def test_a_command_line_for_pyroscope_starts_it(tmp_path):
    old = ["-no-self-profiling", "-cache-evict-volume", "0.3", "--database.url=x"]
    with Server(tmp_path, *old, "--auth.internal.enabled=false") as server:
        assert "no-self-profiling, cache-evict-volume, database.*" in server.log


def test_a_flag_wins_over_a_variable_and_that_over_the_file(tmp_path):
    config = ["--config", write(tmp_path, f"storage-path: {tmp_path}/file")]
    variables = {"PYROSCOPE_STORAGE_PATH": tmp_path / "variable"}
    with Server(tmp_path / "flag", *config, variables=variables) as server:
        assert server.log.endswith("/flag\n")
    with Server(None, *config, variables=variables) as server:
        assert server.log.endswith("/variable\n")


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("\nmax-body-mib: lots", ["server.yml: line 2: max-body-mib", "lots"]),
        ("max-body-mib: [1, 2]", ["line 1", "one value"]),
        ("a: 1\nb: [", ["server.yml", "line"]),
        ("- a", ["server.yml", "line 1"]),
        ("auth:\n  ingestion:\n    enabled: true", ["auth.ingestion.enabled", "credentials"]),
        ("auth:\n  enabled: true", ["line 2", 'unknown setting "auth.enabled"']),
        ("credential:\n- token: a", ["line 2", "unknown setting"]),
        ("credentials:", ["line 1", "lists none"]),
        ("tls-cert-file: a.pem", ["unknown setting"]),
        ("tls-key-file: a.pem", ["both"]),
        ("base-url: /a b", ["--base-url"]),
    ],
)
def test_a_faulty_file_gets_one_line(tmp_path, text, words):
    assert_fails_with_one_line(refusal(tmp_path, "--config", write(tmp_path, text)), *words)
    assert not (tmp_path / "data").exists()


def test_a_named_file_must_exist_and_a_login_is_never_dropped(tmp_path):
    assert_fails_with_one_line(refusal(tmp_path, "--config", "absent.yml"), "absent.yml")
    assert_fails_with_one_line(refusal(tmp_path, "-auth.google.enabled"), "auth.google.enabled")


def test_a_sub_path_works_whether_or_not_the_proxy_strips_it(tmp_path):
    with Server(tmp_path, "--base-url", "https://example.com/tools/profiles/") as server:
        for base in "", "/tools/profiles":
            assert server.request("POST", f"{base}/ingest?name=shop", b"main 1").status == 200
            for path in "/", "/app.js", "/ready":
                reply = server.request("GET", base + path, headers={"Host": "example.com"})
                assert reply.status == 200
        assert server.total() == 2 * 10**7
        moved = server.request("GET", "/tools/profiles?from=now-1h&q=a%20b")
        assert (moved.status, moved.headers["Location"]) == (
            308,
            "/tools/profiles/?from=now-1h&q=a%20b",
        )
        assert server.request("GET", "/tools/profilesready").status == 404


def test_the_sub_path_may_be_pyroscope_which_routes_also_start_with(tmp_path):
    with Server(tmp_path, "--base-url", "pyroscope") as server:
        server.ingest("shop.cpu", "main 1", start="now-1m")
        for path, query in [
            ("/pyroscope/pyroscope/render", CPU),
            ("/pyroscope/render", CPU),
            ("/pyroscope/render", 'shop.cpu{a!="b:c"}'),
            ("/render", "shop.cpu"),
        ]:
            params = urlencode({"query": query, "from": "now-1h", "format": "json"})
            assert server.request("GET", f"{path}?{params}").json()["flamebearer"]["numTicks"]


def test_metrics_are_what_prometheus_reads_and_count_what_happened(server):
    server.ingest("shop", "main 1\nmain;work 2")
    server.ingest("", "main 1", check=False)
    server.request("GET", "/no/such/path")
    text = server.request("GET", "/metrics").body.decode()
    values = {
        (sample.name, *(value for _, value in sorted(sample.labels.items()))): sample.value
        for family in text_string_to_metric_families(text)
        for sample in family.samples
    }
    assert values["pyrometer_requests_total", "POST", "/ingest", "200"] == 1
    assert values["pyrometer_requests_total", "POST", "/ingest", "400"] == 1
    assert values["pyrometer_requests_total", "other", "other", "404"] == 1
    assert values["pyrometer_request_duration_seconds_bucket", "+Inf", "POST", "/ingest"] == 2
    assert values["pyrometer_profiles_total", "accepted"] == 1
    assert values[("pyrometer_samples_total",)] == 2
    assert values[("pyrometer_active_series",)] == 1
    assert values[("process_resident_memory_bytes",)] > 1 << 20
    assert not re.search("shop|no/such", text)


def test_a_request_past_a_limit_is_counted_and_logged_under_its_route(tmp_path):
    with Server(tmp_path, "--max-body-mib", "1", "--log-level", "debug") as server:
        server.request("POST", "/ingest", headers={"Content-Length": 2 << 20})
        server.request("GET", "/" + "x" * 70_000)
        text = server.request("GET", "/metrics").body.decode()
    assert 'pyrometer_requests_total{method="POST",route="/ingest",status="413"} 1\n' in text
    assert 'pyrometer_requests_total{method="other",route="other",status="431"} 1\n' in text
    assert re.search("debug: POST /ingest: 413 .*--max-body-mib", server.log)


def test_health_checks_of_both_generations_answer(server):
    assert server.request("GET", "/healthz").body == b"server is ready"
    version = server.request("GET", "/api/v1/status/buildinfo").json()["data"]["version"]
    assert version in pyrometer("version").stdout
