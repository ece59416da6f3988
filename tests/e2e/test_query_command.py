"""pyrometer query, against a real server."""

import json
import os
import socket
import time

import pytest
from support import assert_fails_with_one_line, pyrometer
from support.server import CPU, Server
from support.wire import pprof

T = 1_700_000_000  # 2023-11-14T22:13:20Z
THEN = ["--from", T, "--until", T + 20]
HEAP = "memory:inuse_space:bytes::"
CONFIG = """\
credentials:
  - {token: everything, allow: [read, write]}
  - {token: only-writes, allow: write}
  - {username: ann, password: open-sesame, allow: read}
"""


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    folder = tmp_path_factory.mktemp("data")
    (folder / "server.yml").write_text(CONFIG)
    a_minute_ago = int(time.time()) - 60
    with Server(folder / "data", "--config", folder / "server.yml") as running:

        def upload(name, body, start=a_minute_ago, tenant="", **params):
            headers = {"Authorization": "Bearer everything", "X-Scope-OrgID": tenant}
            running.ingest(name, body, start=start, headers=headers, **params)

        upload("shop{env=prod,k8s.pod=one}", "main;parse 150\nmain;draw 50")
        upload("shop{env=dev}", "main;draw 50")
        upload("shop.mutex_duration{lock=big}", "wait 5000000")
        upload("shop.block_duration", "sleep 1000")
        upload(
            "web", pprof({"red\x1b[31m": 5}, ["samples:count", "wall:nanoseconds"]), format="pprof"
        )
        upload("theirs", "main 1", tenant="team-a")
        for offset, pod, kib in [(0, "a", 1), (10, "a", 3), (0, "b", 4), (10, "b", 4)]:
            upload(f"old.inuse_space{{pod={pod}}}", f"keep {kib * 1024}", start=T + offset)
        upload("old", "first 1", start=T)
        upload("old", "late 1", start=T + 20)
        yield running


@pytest.fixture
def query(server):
    variables = {**os.environ, "PYROMETER_SERVER_ADDRESS": server.url, "TZ": "UTC"}

    def run(*args, token="everything", **options):
        return pyrometer("query", *args, f"--auth-token={token}", env=variables, **options)

    return run


def as_json(done):
    return json.loads(done.stdout)


def test_services_lists_the_last_hour_with_the_names_that_type_takes(query):
    assert query("services").stdout.splitlines() == [
        "Service  Types",
        "shop     block:delay, mutex:delay, cpu",
        "web      samples, wall",
    ]
    assert as_json(query("services", *THEN, "--json")) == [{"service": "old", "types": [HEAP, CPU]}]
    assert as_json(query("services", "--type=cpu", "--json")) == [
        {"service": "shop", "types": [CPU]}
    ]
    nothing = query("services", "--from=5s")
    assert not nothing.stdout and "no profiles" in nothing.stderr


def test_labels_lists_names_with_values_or_the_values_of_one(query):
    assert "env            dev, prod" in query("labels", "shop").stdout.splitlines()
    labels = as_json(query("labels", 'shop{env="prod"}', "--json"))
    assert (labels["env"], labels["k8s.pod"]) == (["prod"], ["one"])
    assert not any(name.startswith("__") for name in labels)
    assert "env" not in as_json(query("labels", "shop", "--type", "mutex", "--json"))
    assert query("labels", "{}", "env").stdout == "dev\nprod\n"


def test_top_shows_the_cpu_time_of_the_last_hour(query):
    heading, _, *table = query("top", "shop").stdout.splitlines()
    assert heading.startswith("shop cpu: 2.50 s in all from ")
    assert table == [
        "       Self               Total         Function",
        "     1.50 s  60.0%       1.50 s  60.0%  parse",
        "     1.00 s  40.0%       1.00 s  40.0%  draw",
        "          0   0.0%       2.50 s 100.0%  main",
    ]
    assert "1 of 3 functions" in query("top", "shop", "--limit=1").stdout
    top = as_json(query("top", '{env=~"d.*"}', "--sort=total", "--limit=0", "--json"))
    assert [row["name"] for row in top["functions"]] == ["draw", "main"]
    top = as_json(query("top", "shop", "--sort=total", "--limit=1", "--json"))
    assert top["functions"] == [{"name": "main", "self": 0, "total": 2_500_000_000}]


def test_in_use_types_are_averaged_over_time_and_summed_over_instances(query):
    assert as_json(query("top", "old", "--type=inuse_space", *THEN, "--json")) == {
        "type": HEAP,
        "unit": "bytes",
        "averaged": True,
        "from": T * 1000,
        "until": (T + 20) * 1000,
        "total": 6144,
        "functionCount": 1,
        "functions": [{"name": "keep", "self": 6144, "total": 6144}],
    }
    heading = query("top", "old", "--type", HEAP, *THEN).stdout.splitlines()[0]
    assert heading == (
        "old inuse_space: 6.00 KiB on average from 2023-11-14 22:13:20 to 2023-11-14 22:13:40 UTC"
    )
    assert query("export", "old", "--type=inuse_space", *THEN, "-o", "-").stdout == "keep 6144\n"


def test_a_range_leaves_out_its_end_and_is_an_hour_long_by_default(query):
    done = query("export", "old", "--until", "2023-11-14T23:13:40+01:00", "-o", "-")
    assert (done.stdout, done.stderr) == ("first 10000000\n", "")


def test_a_service_without_cpu_time_shows_another_type_and_says_so(query):
    done = query("top", "web")
    assert "no type cpu in this range, so this is wall" in done.stderr
    assert done.stdout.endswith("red?[31m\n")


@pytest.mark.parametrize("ending", [".pb.gz", ".folded", ".speedscope.json", ".svg", ".html"])
def test_export_writes_every_format(query, tmp_path, ending):
    path = tmp_path / f"shop{ending}"
    assert as_json(query("export", "shop", "-o", path, "--json"))["total"] == 2_500_000_000
    if ending in (".svg", ".html"):
        assert "shop cpu" in path.read_text() and "parse" in path.read_text()
    else:
        folded = pyrometer("convert", path, "-o", "-").stdout
        assert folded == "main;draw 1000000000\nmain;parse 1500000000\n"


@pytest.mark.parametrize(
    ("args", "status", "words"),
    [
        (["top", "shpo"], 1, "there is no service shpo; the server has old, shop, web"),
        (["top", "old"], 1, "has at other times; set --from"),
        (["top", 'shop{env="test"}'], 1, "no profile matches"),
        (["top", "shop", "--tenant-id=team-b"], 1, "none for this tenant"),
        (["top", "shop", "--type=heap"], 1, "only block:delay, mutex:delay, cpu"),
        (["labels", "shop", "zone"], 1, "no label zone in this range, only env, k8s.pod"),
        (["top", "shop", "--type=delay"], 2, "could be any of block:delay, mutex:delay"),
        (["top", "shop{env=prod}"], 2, "a value in quotes"),
        (["top", "shop", "--from=yesterday"], 2, '--from: "yesterday" is not a time'),
        (["top", "shop", "--from=1h", "--until=2h"], 2, "earlier than --until"),
        (["export", "shop", "-o", "shop.png"], 2, ".speedscope.json"),
        (["export", "shop"], 2, "export SERVICE -o FILE"),
        (["shop"], 2, "services, labels, top or export"),
    ],
)
def test_a_mistake_gets_one_line_with_the_way_out(query, args, status, words):
    done = query(*args, check=False)
    assert_fails_with_one_line(done, words)
    assert (done.returncode, done.stdout) == (status, "")


def test_credentials_and_the_tenant_are_sent(query):
    ann = ["--basic-auth-user=ann", "--basic-auth-password=open-sesame", "--tenant-id=team-a"]
    assert query("labels", "{}", "service_name", *ann, token="").stdout == "theirs\n"
    assert_fails_with_one_line(query("services", token="", check=False), "401", "--auth-token")
    refused = query("services", token="only-writes", check=False)
    assert_fails_with_one_line(refused, "403", "not for reading")


def test_a_wrong_address_is_named(query, server):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        address = f"http://127.0.0.1:{closed.getsockname()[1]}"
        done = query("services", "--server-address", address, check=False)
    assert_fails_with_one_line(done, f"no answer from {address}", "server is running")
    done = query("services", "--server-address", f"{server.url}/elsewhere", check=False)
    assert_fails_with_one_line(done, "404", "sub-path")
