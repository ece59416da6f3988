"""Under load, each part is taken away in turn. All that was acknowledged stays, exactly once."""

import os
import signal
import time

import pytest
from support.cluster import compact
from support.load import Load
from support.scraping import eventually
from support.server import assert_refused

ROUNDS = 5 if os.environ.get("PYRO_TEST_LONG") else 1


@pytest.fixture
def nodes(cluster):
    return [cluster.node() for _ in range(3)]


@pytest.fixture
def load(cluster, nodes):
    def has_only_live_files():
        cluster.forget("seen < now() - interval '4 s'")
        for node in nodes:
            compact(node)
        listed = len(cluster.objects("blocks")) + len(cluster.objects("segments"))
        return listed == cluster.count("bundles")

    with Load(nodes) as running:
        running.await_progress()
        yield running
        running.await_progress()
    for node in (*nodes, cluster.node()):
        running.check(node.stacks(), running.acknowledged)
    eventually(has_only_live_files)
    assert "no damage" in cluster.run("admin", "check").stdout


def test_nodes_are_killed(nodes, load):
    for node in nodes * 3 * ROUNDS:
        node.kill()
        load.await_progress()
        node.start()


def test_nodes_are_paused_until_the_others_have_forgotten_them(cluster, nodes, load):
    for number, node in [*enumerate(nodes, 1)] * ROUNDS:
        node.process.send_signal(signal.SIGSTOP)
        cluster.forget(f"node = {number}")
        load.await_progress()
        node.process.send_signal(signal.SIGCONT)


def test_postgres_crashes_and_restarts(cluster, nodes, load):
    for _ in range(3 * ROUNDS):
        cluster.postgres.stop()
        assert_refused(nodes[0].ingest("late", "main 1", check=False), 503, "PostgreSQL")
        assert_refused(nodes[1].call("ProfileTypes", {}), 503, "PostgreSQL")
        cluster.postgres.start()
        load.await_progress()


def test_s3_is_gone_for_thirty_seconds(cluster, nodes, load):
    cluster.seaweed.process.send_signal(signal.SIGSTOP)  # first it hangs, and then it refuses
    back_at = time.monotonic() + 30
    assert_refused(nodes[0].ingest("late", "main 1", check=False), 503, "s3://")
    cluster.seaweed.stop()
    while time.monotonic() < back_at:
        assert_refused(nodes[1].ingest("late", "main 1", check=False), 503, "refused")
    cluster.seaweed.start()
