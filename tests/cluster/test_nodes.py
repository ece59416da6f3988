"""Nodes that share one store."""

import base64
import json
import signal
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

from support import assert_fails_with_one_line, pyrometer
from support.cluster import compact
from support.scraping import GOROUTINES, eventually, job, mock_target
from support.server import assert_refused, selection

TICK = 10_000_000
SETTINGS, AD_HOC = "settings.v1.SettingsService", "adhocprofiles.v1.AdHocProfileService"


def test_every_node_answers_for_what_any_has_acknowledged(cluster):
    nodes = [cluster.node() for _ in range(3)]
    expected = {}
    for turn in range(9):
        nodes[turn % 3].ingest("shop", f"main;f{turn} 1")
        expected[f"main;f{turn}"] = TICK
        assert [node.stacks() for node in nodes] == [expected] * 3
    assert nodes[0].request("GET", "/pyroscope/render?query=%FF:a:b:c:d{}").status in (200, 400)


def test_a_retry_counts_once_on_whichever_nodes_it_arrives_at_once(cluster):
    nodes, start = [cluster.node() for _ in range(3)], int(time.time())
    with ThreadPoolExecutor(3) as pool:
        for turn in range(30):
            list(pool.map(lambda node, at=start - turn: node.ingest("a", "b 1", start=at), nodes))
    assert nodes[0].total() == 30 * TICK
    assert sum(node.metric('pyrometer_profiles_total{event="retry"}') for node in nodes) == 60


def test_each_role_does_its_own_work_alone(cluster):
    writer, reader = cluster.node("--role", "write"), cluster.node("--role=read")
    writer.ingest("shop", "main 1")
    assert reader.total() == TICK
    assert_refused(reader.ingest("shop", "main 1", check=False), 503, "--role", "uploads")
    assert_refused(writer.call("SelectMergeStacktraces", selection()), 503, "--role", "queries")
    writer.stop()
    eventually(lambda: cluster.count("bundles WHERE is_sealed"))
    assert not cluster.objects("blocks")

    compactor = cluster.node("--role", "compact")
    assert compactor.request("GET", "/ready").status == 200
    eventually(lambda: cluster.objects("blocks") and not cluster.objects("segments"))
    assert reader.total() == TICK
    done = pyrometer("server", "--role", "read", check=False)
    assert_fails_with_one_line(done, "--role", "--postgres-url")


def test_a_deletion_covers_other_nodes_and_fails_none_of_their_uploads(cluster):
    first, second = cluster.node(), cluster.node()
    first.ingest("shop{env=test}", "main;secret 1")
    first.ingest("shop{env=live}", "main;work 2")
    pyrometer("admin", "delete", '{env="test"}', "--server-address", second.url)
    first.ingest("shop{env=live}", "main;work 2\nmain;rest 1")
    for node in first, second:
        assert node.stacks() == {"main;work": 4 * TICK, "main;rest": TICK}


def test_retention_removes_objects(cluster):
    node = cluster.node("--retention", "2s")
    node.ingest("shop", "main 1")
    eventually(lambda: not cluster.count("bundles"))
    eventually(lambda: not cluster.objects("segments") and not cluster.objects("blocks"))


def test_files_stay_while_a_node_may_read_them_and_no_longer_once_it_is_forgotten(cluster):
    node, paused = cluster.node(), cluster.node("--role", "read")
    node.ingest("shop", "main 1")
    paused.process.send_signal(signal.SIGSTOP)
    compact(node)
    assert len(cluster.objects("segments")) == 1
    cluster.forget("node = 2")
    compact(node)
    assert not cluster.objects("segments")
    paused.process.send_signal(signal.SIGCONT)
    assert paused.total() == TICK
    eventually(lambda: cluster.count("nodes"), 2)


def test_a_query_that_misses_a_replaced_file_is_to_be_retried_and_blames_no_damage(cluster):
    node, reader = cluster.node(), cluster.node("--role", "read")
    node.ingest("shop", "main 1")
    (segment,) = cluster.objects("segments")
    # The reader finds what it would, had it listed the segment just before the cluster forgot it.
    cluster.sql("DELETE FROM pyrometer.segments")
    cluster.seaweed.s3("DELETE", f"{cluster.name}/segments/{segment}")
    assert_refused(reader.call("SelectMergeStacktraces", selection()), 503, "fell behind")
    assert "damaged" not in reader.log


def test_a_stray_is_removed_only_once_it_can_no_longer_be_committed(cluster):
    keeper, writer = cluster.node(), cluster.node("--role", "write")
    writer.ingest("shop", "main 1")
    (name,) = cluster.objects("segments")
    in_flight, foreign = f"{int(name[:-4]) + 1}.seg", {"notes.txt", f"{99 << 36}.seg"}
    for key in in_flight, *foreign:
        cluster.seaweed.s3("PUT", f"{cluster.name}/segments/{key}", b"stray")
    writer.process.send_signal(signal.SIGSTOP)
    compact(keeper)
    assert in_flight in cluster.objects("segments")
    cluster.forget("node = 2")
    eventually(lambda: cluster.count("nodes"), 1)
    compact(keeper)
    assert set(cluster.objects("segments")) == foreign

    writer.process.send_signal(signal.SIGCONT)
    writer.ingest("shop", "main 2")
    assert in_flight not in cluster.sql("SELECT id || '.seg' FROM pyrometer.segments")
    assert keeper.total() == 3 * TICK


def test_a_lost_object_is_reported_and_the_rest_is_served(cluster):
    node = cluster.node()
    node.ingest("lost", "main 1")
    compact(node)
    (lost,) = cluster.objects("blocks")
    node.ingest("kept", "main 2")
    assert "no damage" in cluster.run("admin", "check").stdout
    cluster.seaweed.s3("DELETE", f"{cluster.name}/blocks/{lost}")
    done = cluster.run("admin", "check", check=False)
    assert (done.returncode, done.stdout) == (1, f"blocks/{lost}: the object is missing\n")
    reply = cluster.node().call("SelectMergeStacktraces", selection())
    assert lost in reply.headers["Pyrometer-Warning"]
    assert int(reply.json()["flamegraph"]["total"]) == 2 * TICK


def test_settings_and_files_are_shared_and_none_is_left_behind(cluster):
    def upload(turn):
        node, text = nodes[turn % 2], base64.b64encode(b"main %d" % (turn + 1)).decode()
        node.rpc(f"{SETTINGS}/Set", {"setting": {"name": "a", "value": "é", "modifiedAt": 5}})
        return node.rpc(f"{AD_HOC}/Upload", {"name": str(turn), "profile": text})

    nodes = [cluster.node(), cluster.node()]
    with ThreadPoolExecutor(2) as pool:
        last = list(pool.map(upload, range(40)))[-1]
    for node in nodes:
        assert node.rpc(f"{AD_HOC}/Get", {"id": last["id"]}) == last
        assert node.rpc(f"{SETTINGS}/Get")["settings"][0]["value"] == "é"
    compact(nodes[0])
    assert len(cluster.objects("attachments")) == cluster.count("documents WHERE blob <> 0") < 40


def test_each_target_is_scraped_by_one_node_and_by_another_when_that_goes(cluster):
    def scrapers():
        return Counter(
            target["url"]
            for node in nodes
            for target in node.request("GET", "/targets").json()
            if target["health"] == "up"
        )

    with ExitStack() as stack:
        targets = [stack.enter_context(mock_target()) for _ in range(24)]
        jobs = [job("shop", *(target.address for target in targets), scrape_interval="500ms")]
        (config := cluster.folder / "server.yml").write_text(json.dumps({"scrape-configs": jobs}))
        nodes = [cluster.node("--config", config) for _ in range(3)]
        holders = "SELECT count(DISTINCT node) FROM pyrometer.leases WHERE duty = 'scrape shop'"
        eventually(lambda: cluster.sql(holders), "3")
        eventually(lambda: list(scrapers().values()), [1] * 24)
        assert sum(node.metric("pyrometer_scrapes_total") > 0 for node in nodes) > 1
        nodes.pop(0).kill()
        eventually(lambda: list(scrapers().values()), [1] * 24)

        # Two scrapers would store two profiles in an interval.
        def counts():
            request = selection("{}", GOROUTINES, start=since, end=since + 3000, step=0.001)
            series = nodes[0].rpc("SelectSeries", request | {"groupBy": ["instance"]})["series"]
            return [sum(point["value"] for point in each["points"]) for each in series]

        since = int(time.time() * 1000)
        eventually(lambda: time.time() * 1000 > since + 4000)
        assert len(counts()) == 24 and max(counts()) <= 7
