"""A cluster's queries beside the embedded store's, and what a profile costs each of its parts."""

import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from statistics import median
from typing import Any

from report import Row, table
from servers import History, Subject, cpu_seconds, fleet_history, our_server
from storage import DAY, ROUNDS, SERVICES, START, Call, flame_graph, questions, total_in
from support import backends
from support.cluster import Cluster, compact

REPEATS = 5
INTERVAL, FLEET_SERVICES, FLEET_PODS, FLEET_SECONDS = 15, 50, 20, 300


@contextmanager
def backing() -> Iterator[tuple[Any, Any]]:
    with backends.Postgres() as postgres, backends.Seaweed() as seaweed:
        yield postgres, seaweed


def subject_of(node: Any) -> Subject:
    return Subject(node.url, node.process.pid, Path())


def compare(embedded: Subject, node: Subject, name: str, calls: list[Call]) -> Row:
    """They take turns, after one answer each that fills the caches."""
    first, warm = [], []
    for call in calls:
        seconds, answer = node.time_call(*call)
        first.append(seconds)
        assert total_in(answer) == total_in(embedded.time_call(*call)[1]) > 0
        warm += [[one.time_call(*call)[0] for one in (embedded, node)] for _ in range(REPEATS)]
    alone, shared = (1000 * median(column) for column in zip(*warm, strict=True))
    times = f"{alone:.1f} ms", f"{shared:.1f} ms"
    return [name, *times, f"{shared / alone:.2f}", f"{1000 * first[0]:.0f} ms"]


def query_rows(cluster: Any) -> Iterator[Row]:
    with our_server() as embedded:
        with fleet_history(start=START, services=SERVICES, seconds=DAY) as history:
            embedded.load(history)
        embedded.server.stop()
        cluster.run("admin", "migrate", "--storage-path", embedded.folder)
        embedded.server.start()
        embedded.url = embedded.server.url
        asked = [
            questions(service, shift) for service in range(SERVICES) for shift in range(ROUNDS)
        ]
        for name in asked[0]:
            node = cluster.node("--role", "read")
            yield compare(embedded, subject_of(node), name, [calls[name] for calls in asked])
            node.stop()

        with fleet_history(
            start=START + DAY - 600, services=SERVICES, seconds=600, pods=20
        ) as history:
            embedded.load(history)
            history.send(cluster.node().url, cluster.node().url, connections=16)
        latest = [flame_graph(service, (24 - 1 / 6, 24)) for service in range(SERVICES)]
        name = "Flame graph, 10 minutes that two other nodes wrote"
        yield compare(embedded, subject_of(cluster.node()), name, latest)


def queries(_: object) -> None:
    with backing() as parts, Cluster(*parts) as cluster:
        header = ["", "Embedded", "Cluster", "Ratio", "A new node's first"]
        table("A cluster's queries", header, query_rows(cluster))


def database_seconds(cluster: Any) -> float:
    pid = cluster.postgres.process.pid
    total = cpu_seconds(pid)
    for child in cluster.sql("SELECT pid FROM pg_stat_activity").split():
        with suppress(OSError):
            total += cpu_seconds(int(child))
    return total


def readings(cluster: Any, nodes: list[Any]) -> dict[str, float]:
    def metric(name: str) -> float:
        return float(sum(node.metric(f"pyrometer_{name}") for node in nodes))

    return {
        "Nodes' CPU, ms": 1000 * sum(cpu_seconds(node.process.pid) for node in nodes),
        "PostgreSQL's CPU, ms": 1000 * database_seconds(cluster),
        "Statements": metric("postgres_statements_total"),
        "Bytes of WAL": float(cluster.sql("SELECT pg_current_wal_lsn() - '0/0'")),
        "Bytes of tables, until compacted": float(
            cluster.sql("SELECT pg_database_size(current_database())")
        ),
        **{
            f"S3 {kind.upper()}s": metric(f's3_requests_total{{operation="{kind}"}}')
            for kind in ("put", "get")
        },
    }


def cost_of(cluster: Any, history: History, per_second: float) -> dict[str, str]:
    nodes = [cluster.node() for _ in range(3)]
    before, started = readings(cluster, nodes), time.monotonic()
    history.send(*(node.url for node in nodes), connections=384, per_second=per_second)
    seconds = time.monotonic() - started
    segment_bytes = sum(cluster.objects("segments").values())
    compact(nodes[0])
    used = {name: value - before[name] for name, value in readings(cluster, nodes).items()}
    used["Bytes of segments"] = segment_bytes
    used["Bytes of blocks"] = int(cluster.sql("SELECT sum(size) FROM pyrometer.bundles"))
    profiles = history.facts["profiles"]
    assert nodes[1].total() == history.facts["cpu_ns"]
    return {
        "Profiles a second": f"{profiles / seconds:,.0f}",
        **{
            name: f"{value / profiles:,.{0 if 'Bytes' in name else 3}f}"
            for name, value in used.items()
        },
        "A node's peak memory, MB": f"{max(subject_of(n).memory_bytes() for n in nodes) / 1e6:.0f}",
    }


def costs(_: object) -> None:
    fleet = {"services": FLEET_SERVICES, "pods": FLEET_PODS, "seconds": FLEET_SECONDS}
    with fleet_history(start=START, interval=INTERVAL, **fleet) as history, backing() as parts:
        columns = []
        for per_second in (history.facts["profiles"] / FLEET_SECONDS, 0):
            with Cluster(*parts) as cluster:
                columns.append(cost_of(cluster, history, per_second))
    rows = ([name, *(column[name] for column in columns)] for name in columns[0])
    table("Per profile, on three nodes", ["", "At the fleet's pace", "Flat out"], rows)
