"""`pyrometer admin migrate`."""

import base64
import subprocess

import pytest
from support import PYROMETER, assert_fails_with_one_line
from support.cluster import compact
from support.server import Server
from support.stores import STORES, assert_answers, unpack

SERVICES = 150
AD_HOC = "adhocprofiles.v1.AdHocProfileService"


@pytest.fixture
def store(tmp_path):
    with Server(tmp_path / "store") as server:
        for number in range(SERVICES):
            server.ingest(f"s{number}", f"main;f{number} 1")
    return tmp_path / "store"


def test_a_store_of_the_first_format_gives_its_answers_in_the_cluster(cluster, tmp_path):
    answers = unpack(STORES / "format-1.tar.xz", tmp_path)
    with Server(tmp_path / "store", "--retention", "0") as server:
        file = server.rpc(
            f"{AD_HOC}/Upload", {"name": "a", "profile": base64.b64encode(b"a 1").decode()}
        )
    assert (
        "migrated" in cluster.run("admin", "migrate", "--storage-path", tmp_path / "store").stdout
    )
    assert "no damage" in cluster.run("admin", "check").stdout
    node = cluster.node("--retention", "0")
    assert_answers(node, answers)
    assert node.rpc(f"{AD_HOC}/Get", {"id": file["id"]}) == file


def test_it_resumes_after_a_kill_into_a_cluster_that_is_in_use(cluster, store):
    node = cluster.node()
    node.ingest("s0", "main;f0 1")
    command = [PYROMETER, "admin", "migrate", "--storage-path", store]
    # The database holds the hundredth block up until the command has been killed.
    cluster.sql(
        "CREATE FUNCTION stall() RETURNS trigger LANGUAGE plpgsql AS "
        "'BEGIN PERFORM pg_sleep(600); RETURN NEW; END';"
        "CREATE TRIGGER stall BEFORE INSERT ON pyrometer.bundles FOR EACH ROW "
        "WHEN (NEW.service = 's100') EXECUTE FUNCTION stall()"
    )
    asleep = "FROM pg_stat_activity WHERE wait_event = 'PgSleep' AND datname = current_database()"
    with subprocess.Popen(command, env=cluster.env, stdout=subprocess.PIPE, text=True) as first:
        assert first.stdout.readline().startswith(f"0 of {SERVICES} blocks")
        while first.poll() is None and not cluster.sql(f"SELECT pid {asleep}"):
            continue
        first.kill()
    cluster.sql(f"SELECT pg_terminate_backend(pid) {asleep}")
    cluster.sql("DROP TRIGGER stall ON pyrometer.bundles")
    cluster.forget("node = 2")
    compact(node)
    assert 1 < len(node.stacks()) < SERVICES

    lines = cluster.run(*command[1:]).stdout.splitlines()
    assert 0 < int(lines[0].split()[0]) < SERVICES
    assert lines[-1].startswith(f"migrated {SERVICES} blocks")
    cluster.run(*command[1:])
    assert node.stacks() == {f"main;f{n}": 10_000_000 * (1 if n else 2) for n in range(SERVICES)}


def test_a_block_that_was_damaged_is_copied_once_it_is_restored(cluster, store, tmp_path):
    with Server(store) as server:
        compact(server)
    block = sorted(store.glob("blocks/*"))[SERVICES // 2]
    saved, node = block.rename(tmp_path / "saved"), cluster.node()
    for _ in range(2):
        done = cluster.run("admin", "migrate", "--storage-path", store, check=False)
        assert done.returncode == 1 and block.name in done.stdout
        assert len(node.stacks()) == SERVICES - 1
    saved.rename(block)
    for _ in range(2):
        cluster.run("admin", "migrate", "--storage-path", store)
        assert node.stacks() == {f"main;f{n}": 10_000_000 for n in range(SERVICES)}


def test_a_store_that_is_in_use_or_has_changed_since_is_refused(cluster, store, tmp_path):
    def migrate(path=store):
        return cluster.run("admin", "migrate", "--storage-path", path, check=False)

    assert_fails_with_one_line(migrate(tmp_path), "holds no store")
    assert migrate().returncode == 0
    with Server(store) as server:
        assert_fails_with_one_line(migrate(), "in use")
        server.ingest("s0", "main 1")
    assert_fails_with_one_line(migrate(), "changed", "twice")
    assert cluster.node().total() == SERVICES * 10_000_000
