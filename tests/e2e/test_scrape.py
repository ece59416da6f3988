"""Pull mode against scripted targets: HTTP options, faults, discovery, and /targets."""

import base64
import gzip
import json
import os
import re
import socket
import subprocess
import threading
from contextlib import ExitStack
from pathlib import Path
from types import SimpleNamespace

import pytest
from support import assert_fails_with_one_line, pyrometer, wire
from support.agent import certificate
from support.scraping import (
    ALLOCATED,
    GOROUTINES,
    Scraper,
    eventually,
    goroutines,
    job,
    mock_target,
)


def at(path, **more):
    """The keys that send a job's goroutine profile to another path."""
    return {"goroutines": {"path": path, **more}}


def heap(stacks):
    return wire.pprof(stacks, ["alloc_space:bytes"], period_type="space:bytes")


def replace(path, text):
    path.with_suffix(".new").write_text(text)
    os.replace(path.with_suffix(".new"), path)


def http_jobs(world):
    plain, secure = world.plain.address, world.secure.address
    trust = {"ca-file": str(certificate()[0]), "server-name": "localhost"}
    identity = {"cert-file": str(certificate()[0]), "key-file": str(certificate()[1])}
    world.plain.pages.update(
        {
            "/busy": (500, b"cpu profiling already in use\n", {"X-Go-Pprof": 1}),
            "/private": (403, b"internal details"),
            "/html": b"<!doctype html>",
            "/empty": b"",
            "/large": goroutines({"x" * 2000: 1}),
            "/bomb": gzip.compress(bytes(2 << 20)),
            "/moved": (302, b"", {"Location": f"http://localhost:{world.other.server_port}/there"}),
            "/local": (302, b"", {"Location": (world.folder / "token").as_uri()}),
            "/hang": world.release.wait,
        }
    )
    for name, address in {"nameless": plain, "password": f"user:hunter2@{plain}"}.items():
        (world.folder / f"{name}.json").write_text(json.dumps([{"targets": [address]}]))
    faulty = ["busy", "private", "html", "empty", "bomb", "local"]
    return [
        *(job(name, plain, profiles=at(f"/{name}")) for name in faulty),
        job("large", plain, profiles=at("/large"), body_size_limit="1KB"),
        job("hang", plain, profiles=at("/hang"), scrape_timeout="100ms"),
        job("refused", world.closed),
        job("nameless", file_sd_configs=[{"files": ["nameless.json"]}]),
        job("password", file_sd_configs=[{"files": ["password.json"]}]),
        job("basic", plain, profiles=at("/basic"), basic_auth=world.basic_auth),
        job("token", plain, profiles=at("/token"), bearer_token_file="token"),
        job("param", plain, profiles=at("/param", params={"key": ["hunter2 &"]})),
        job("moved", plain, profiles=at("/moved"), bearer_token="hunter2"),
        job("stay", plain, profiles=at("/moved"), follow_redirects=False),
        job("proxy", world.closed, proxy_url=f"http://{world.other.address}"),
        job("tls", secure, scheme="https", tls_config={**trust, **identity}),
        job("lax", secure, scheme="https", tls_config={"insecure-skip-verify": True, **identity}),
        job("untrusted", secure, scheme="https", tls_config=identity),
        job("misnamed", secure, scheme="https", tls_config={"ca-file": trust["ca-file"]}),
        job("theirs", plain, tenant="team-b"),
    ]


@pytest.fixture(scope="module")
def world(tmp_path_factory):
    """One server with a job for each case."""
    world = SimpleNamespace(folder=tmp_path_factory.mktemp("scrape"), release=threading.Event())
    world.basic_auth = {"username": "ann", "password": "hunter2"}
    (world.folder / "token").write_text("first\r\n")
    with ExitStack() as stack:
        world.plain, world.other = (stack.enter_context(mock_target()) for _ in range(2))
        world.secure = stack.enter_context(mock_target(tls=True, client_certificate=True))
        unused = stack.enter_context(socket.socket())
        unused.bind(("127.0.0.1", 0))
        world.closed = f"127.0.0.1:{unused.getsockname()[1]}"
        stack.callback(world.release.set)
        jobs = [{**each, "scrape-interval": "500ms"} for each in http_jobs(world)]
        variables = {"http_proxy": f"http://{world.closed}", "PYROMETER_MAX_DECODED_MIB": 1}
        world.server = stack.enter_context(Scraper(world.folder, jobs, variables=variables))
        yield world


def last_visit(target, path):
    return eventually(lambda: [visit for visit in target.visits if visit.path == path])[-1]


def test_targets_are_listed_as_pyroscope_037_lists_them(world):
    target = world.server.settled("basic")
    assert re.fullmatch(r"20\d\d-\d\d-\d\dT[\d:.]+Z", target.pop("lastScrape"))
    assert re.fullmatch(r"[\d.]+s", target.pop("lastScrapeDuration"))
    assert target == {
        "job": "basic",
        "profile": "goroutines",
        "url": f"http://{world.plain.address}/basic",
        "discoveredLabels": {"__address__": world.plain.address, "__name__": "basic"},
        "labels": {"instance": world.plain.address, "job": "basic", "service_name": "basic"},
        "health": "up",
        "lastError": "",
    }
    assert list(world.server.stacks('{job="basic"}', GOROUTINES)) == ["main;wait"]


@pytest.mark.parametrize(
    ("name", "cause"),
    [
        ("busy", "HTTP status 500: cpu profiling already in use$"),
        ("private", "HTTP status 403$"),
        ("html", "reading the reply as pprof: "),
        ("empty", "it is empty"),
        ("large", "larger than 1024 bytes.*body-size-limit"),
        ("bomb", "--max-decoded-mib"),
        ("local", '"file"'),
        ("hang", "(?i)timed out|timeout"),
        ("refused", "Connection refused"),
        ("nameless", "has no name"),
        ("password", "must be host:port"),
        ("stay", "HTTP status 302"),
        ("untrusted", "certificate"),
        ("misnamed", "127.0.0.1"),
    ],
)
def test_a_target_that_is_down_says_why(world, name, cause):
    target = world.server.settled(name)
    assert target["health"] == "down"
    assert re.search(cause, target["lastError"])
    assert world.server.log.count(f"job {name}: ") == 1
    assert not world.server.total(f'{{job="{name}"}}', GOROUTINES)


def test_credentials_are_sent_and_a_token_file_may_change(world):
    expected = "Basic " + base64.b64encode(b"ann:hunter2").decode()
    assert last_visit(world.plain, "/basic").headers["Authorization"] == expected
    assert last_visit(world.plain, "/token").headers["Authorization"] == "Bearer first"
    replace(world.folder / "token", "second")
    eventually(lambda: last_visit(world.plain, "/token").headers["Authorization"], "Bearer second")


def test_a_redirect_to_another_host_gets_no_credentials(world):
    assert world.server.settled("moved")["health"] == "up"
    assert "Authorization" not in last_visit(world.other, "/there").headers


def test_a_proxy_is_used_only_where_a_job_names_it(world):
    assert world.server.settled("proxy")["health"] == "up"
    assert last_visit(world.other, f"http://{world.closed}/debug/pprof/goroutine")


def test_tls_takes_a_ca_a_name_and_a_client_certificate(world):
    assert world.server.settled("tls")["lastError"] == ""
    assert world.server.settled("lax")["lastError"] == ""
    assert {visit.headers["Host"] for visit in world.secure.visits} == {world.secure.address}


def test_no_secret_is_shown(world):
    assert last_visit(world.plain, "/param?key=hunter2%20%26")
    assert "hunter2" not in json.dumps(world.server.targets()) + world.server.log


def test_a_tenant_sees_only_its_own_targets_and_profiles(world):
    theirs = {"X-Scope-OrgID": "team-b"}
    eventually(lambda: [t["health"] for t in world.server.targets(headers=theirs)], ["up"])
    assert not world.server.targets("theirs")
    assert "theirs" not in world.server.label_values("job")
    request = {"name": "job", "start": 1, "end": 4_000_000_000_000}
    assert world.server.call("LabelValues", request, theirs).json()["names"] == ["theirs"]


def test_metrics_count_the_scrapes(world):
    world.server.settled("basic"), world.server.settled("busy")
    assert world.server.metric('pyrometer_scrape_targets{health="up"}') >= 1
    assert world.server.metric("pyrometer_scrape_failures_total") >= 1
    assert world.server.metric("pyrometer_scrape_bytes_total") >= len(goroutines())


def test_counters_become_gains_unless_the_page_gives_deltas(tmp_path):
    def in_turn(*values, then):
        replies = iter(values)
        return lambda: heap({"main;make": next(replies, then)})

    pages = {
        "/debug/pprof/heap": in_turn(100, 130, 130, 7, then=9),  # it restarts before the 7
        "/debug/pprof/delta_heap": in_turn(5, 3, 4, then=0),
        "/own": in_turn(5, 3, 4, then=0),
    }
    own = {"mem": {"path": "/own", "sample-types": {"alloc_space": {"cumulative": False}}}}
    with mock_target(pages) as target:
        jobs = [
            job("plain", target.address, enabled=["mem"]),
            job("delta", target.address, enabled=["mem"], use_delta_profiles=True),
            job("own", target.address, enabled=["mem"], profiles=own),
        ]
        with Scraper(tmp_path, jobs) as server:
            eventually(lambda: all(sum(v.path == p for v in target.visits) > 6 for p in pages))
            for name, total in {"plain": 30 + 9, "delta": 12, "own": 12}.items():
                eventually(lambda name=name: server.total(f'{{job="{name}"}}', ALLOCATED), total)


def listed(server, name):
    return sorted(target["labels"]["service_name"] for target in server.targets(name))


def test_target_files_are_followed_and_a_bad_one_changes_nothing(tmp_path):
    discovery = [{"files": ["*.json", "more.yml"], "refresh-interval": "100ms"}]
    with mock_target() as target:

        def groups(*names):
            return json.dumps([{"application": n, "targets": [target.address]} for n in names])

        replace(tmp_path / "first.json", groups("a", "b"))
        with Scraper(tmp_path, [job("files", file_sd_configs=discovery)]) as server:
            assert listed(server, "files") == ["a", "b"]
            both = f"- targets: [{target.address}]\n  labels: {{__name__: NAME}}\n"
            replace(tmp_path / "more.yml", both.replace("NAME", "b") + both.replace("NAME", "c"))
            eventually(lambda: listed(server, "files"), ["a", "b", "c"])

            replace(tmp_path / "first.json", '[\n{"targets": ')
            eventually(lambda: "first.json: line 2: " in server.log)
            assert listed(server, "files") == ["a", "b", "c"]
            assert server.metric("pyrometer_discovery_failures_total") == 1

            replace(tmp_path / "first.json", groups("d"))
            eventually(lambda: listed(server, "files"), ["b", "c", "d"])
            (tmp_path / "more.yml").unlink()
            eventually(lambda: listed(server, "files"), ["d"])
            eventually(lambda: "d" in server.label_values("service_name"))


def test_a_folder_that_cannot_be_listed_keeps_its_targets_and_one_that_is_gone_does_not(tmp_path):
    def point_at(name):
        (tmp_path / "next").symlink_to(name)
        os.replace(tmp_path / "next", tmp_path / "current")

    (tmp_path / "real").mkdir()
    point_at("real")
    discovery = [{"files": ["current/*.json"], "refresh-interval": "100ms"}]
    with mock_target() as target:
        groups = [{"application": "a", "targets": [target.address]}]
        (tmp_path / "real/a.json").write_text(json.dumps(groups))
        with Scraper(tmp_path, [job("files", file_sd_configs=discovery)]) as server:
            point_at("current")  # a loop, which not even root can list
            eventually(lambda: "*.json: Too many levels of symbolic links" in server.log)
            assert listed(server, "files") == ["a"]
            point_at("nowhere")
            eventually(lambda: listed(server, "files"), [])


def test_http_discovery_keeps_its_targets_while_the_service_fails(tmp_path):
    with mock_target() as target:
        target.pages["/list"] = json.dumps(
            [{"targets": [target.address], "labels": {"__name__": "a"}}]
        ).encode()
        url = f"http://{target.address}/list?key=hunter2"
        discovery = [{"url": url, "refresh-interval": "100ms", "bearer-token": "t"}]
        with Scraper(tmp_path, [job("http", http_sd_configs=discovery)]) as server:
            eventually(lambda: listed(server, "http"), ["a"])
            assert last_visit(target, "/list?key=hunter2").headers["Authorization"] == "Bearer t"
            target.pages["/list"] = (503,)
            eventually(lambda: "/list: HTTP status 503" in server.log)
            assert listed(server, "http") == ["a"]
            target.pages["/list"] = b"[]"
            eventually(lambda: listed(server, "http"), [])


def test_hundreds_of_cpu_scrapes_wait_on_one_thread_and_do_not_delay_a_stop(tmp_path):
    count = 300
    with socket.create_server(("127.0.0.1", 0), backlog=count) as silent, ExitStack() as stack:
        address = f"127.0.0.1:{silent.getsockname()[1]}"
        groups = [{"application": f"app{n}", "targets": [address]} for n in range(count)]
        jobs = [job("many", enabled=["cpu"], static_configs=groups, scrape_timeout="1h")]
        with Scraper(tmp_path, jobs) as server:  # whose stop may take only a minute
            held = [stack.enter_context(silent.accept()[0]) for _ in range(count)]
            assert all(b"GET /debug/pprof/profile?seconds=1 " in each.recv(999) for each in held)
            threads = Path(f"/proc/{server.process.pid}/task").glob("*/comm")
            assert [name.read_text() for name in threads].count("pyro-scrape\n") == 1
            assert {target["health"] for target in server.targets()} == {"unknown"}


def test_a_fault_in_a_job_stops_the_server_before_it_starts(tmp_path):
    config = tmp_path / "server.yml"
    config.write_text("scrape-configs:\n  - job-name: a\n    oauth2: {client-id: b}\n")
    flags = ["--config", config, "--storage-path", tmp_path / "store"]
    done = pyrometer("server", "--api-bind-addr", "127.0.0.1:0", *flags, check=False)
    assert_fails_with_one_line(done, "server.yml", "line 3: oauth2 is not supported")
    assert not (tmp_path / "store").exists()


def test_with_no_jobs_there_are_no_targets(server):
    assert server.request("GET", "/targets").json() == []


@pytest.mark.parametrize("password", ["hunter2/x", "hunter2#x", "hunter2@x"])
def test_a_malformed_proxy_is_refused_without_showing_its_password(tmp_path, password):
    jobs = [job("a", proxy_url=f"http://ann:{password}@127.0.0.1:1")]
    done = subprocess.run(
        Scraper(tmp_path, jobs).command, capture_output=True, text=True, timeout=120
    )
    assert_fails_with_one_line(done, "proxy-url", "percent-encoded")
    assert "hunter2" not in done.stderr


def test_scrapes_and_clients_together_leave_the_store_some_open_files(tmp_path):
    server = Scraper(tmp_path, [job("idle")])
    server.command = ["prlimit", "--nofile=1024:1024", *server.command]
    with server:
        assert f"only {1024 // 2 - 128} connections fit" in server.log
