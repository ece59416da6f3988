"""What a fleet's history costs the server, beside Grafana Pyroscope, and how that scales."""

import re
import time
from collections.abc import Iterator
from dataclasses import dataclass, field
from statistics import median
from typing import Any

from report import Row, table
from servers import History, Subject, fleet_history, our_server
from support.server import CPU, selection

HOUR, DAY = 3600, 86400
HEAP = "memory:alloc_space:bytes:space:bytes"
SERVICES = 2
ROUNDS = 3
MB = 1e6

# Pyroscope finds only what was stamped within a day of its arrival. No user's range is round.
START = (int(time.time()) - 17 * 60) // HOUR * HOUR + 17 * 60 - DAY

Call = tuple[str, dict[str, Any]]


def span(service: int, hours: tuple[float, float], more: str = "", kind: str = CPU) -> Any:
    start, end = (int(1000 * (START + hour * HOUR)) for hour in hours)
    selector = f'{{service_name="service{service}"{more}}}'
    return selection(selector, kind, start=start, end=end - 1, maxNodes=8192)


def flame_graph(service: int, hours: tuple[float, float], more: str = "", kind: str = CPU) -> Call:
    return "SelectMergeStacktraces", span(service, hours, more, kind)


def questions(service: int, shift: int = 0) -> dict[str, Call]:
    """No two shifts ask for the same hour or pod, lest a cache of Pyroscope's should answer."""
    pod = f',pod="service{service}-{("0-0-0", "3-0-2", "1-3-1")[shift]}"'
    timeline = {**span(service, (0, 24)), "groupBy": ["pod"], "step": 300}
    del timeline["maxNodes"]
    return {
        "Flame graph, 1 hour": flame_graph(service, (14 + 3 * shift, 15 + 3 * shift)),
        "Flame graph, 24 hours": flame_graph(service, (0, 24)),
        "Flame graph of allocations, 24 hours": flame_graph(service, (0, 24), kind=HEAP),
        "Flame graph, one pod of 6 hours": flame_graph(service, (0, 24), pod),
        "Timeline by pod, 24 hours": ("SelectSeries", timeline),
        "Diff of two 12-hour halves": (
            "Diff",
            {"left": span(service, (0, 12)), "right": span(service, (12, 24))},
        ),
    }


def total_in(answer: Any) -> int:
    if "flamegraph" in answer:
        return int(answer["flamegraph"].get("total", 0))
    return round(sum(point["value"] for line in answer["series"] for point in line["points"]))


@dataclass
class Run:
    sent: dict[str, int]
    cpu_seconds: float
    peak_bytes: int
    disk_bytes: int
    seconds: dict[str, list[float]] = field(default_factory=dict)
    totals: dict[str, list[int]] = field(default_factory=dict)

    def milliseconds(self, question: str) -> float:
        return 1000 * median(self.seconds[question])


def ingest(subject: Subject, history: History) -> Run:
    before = subject.cpu_seconds()
    subject.load(history)
    subject.finish_compacting()
    used = subject.cpu_seconds() - before
    return Run(history.facts, used, subject.memory_bytes(), subject.disk_bytes())


def ask(subject: Subject, run: Run, calls: dict[str, Call]) -> None:
    for name, call in calls.items():
        subject.make_cold()
        seconds, answer = subject.time_call(*call)
        run.seconds.setdefault(name, []).append(seconds)
        run.totals.setdefault(name, []).append(total_in(answer))
        run.peak_bytes = max(run.peak_bytes, subject.memory_bytes())


def run_day(subject: Subject, history: History) -> Run:
    run = ingest(subject, history)
    for shift in range(ROUNDS):
        for service in range(SERVICES):
            ask(subject, run, questions(service, shift))
    return run


def figures(run: Run) -> dict[str, tuple[float, str]]:
    """Each is the better the lower it is."""
    profiles = run.sent["profiles"]
    return {
        "CPU per profile, compaction included": (1000 * run.cpu_seconds / profiles, "{:.2f} ms"),
        "Peak resident memory": (run.peak_bytes / MB, "{:,.0f} MB"),
        "Disk per profile": (run.disk_bytes / profiles, "{:,.0f} B"),
        **{name: (run.milliseconds(name), "{:,.1f} ms") for name in run.seconds},
    }


def compare(ours: Run, theirs: Run | None) -> Iterator[Row]:
    for name, (value, form) in figures(ours).items():
        if theirs:
            other = figures(theirs)[name][0]
            yield [name, form.format(value), form.format(other), f"{other / value:.1f}x"]
        else:
            yield [name, form.format(value), "", ""]


def beside_pyroscope(peer: Subject | None) -> None:
    with fleet_history(start=START, services=SERVICES, seconds=DAY) as history:
        with our_server() as server:
            ours = run_day(server, history)
        theirs = run_day(peer, history) if peer else None
    table("A fleet's day", ["", "Ours", "Pyroscope", "Ratio"], compare(ours, theirs))
    sent = ours.sent
    print(
        f"\n{sent['profiles']:,} profiles. One of CPU has {sent['stacks']} stacks, "
        f"{sent['functions']:,} functions, {sent['bytes'] / 1e3:.0f} KB, and "
        f"{sent['gzip_bytes'] / 1e3:.0f} KB gzipped."
    )
    assert sum(ours.totals["Flame graph, 24 hours"]) == ROUNDS * sent["cpu_ns"]
    if theirs:
        differing = [name for name in ours.totals if ours.totals[name] != theirs.totals[name]]
        assert not differing, [(name, ours.totals[name], theirs.totals[name]) for name in differing]
        print("Both gave the same total in every answer.")


def month(_: object) -> None:
    """Its uploads are rarer and fuller than a day's fleet's, so that it is done in minutes."""
    with our_server("--retention", "0") as server:
        fleet = {"services": 1, "interval": 900, "samples": 8400, "heap_samples": 0}
        with fleet_history(start=START - 29 * DAY, seconds=30 * DAY, **fleet) as history:
            run = ingest(server, history)
        blocks = len(list(server.folder.glob("blocks/*")))
        calls = {f"{days}": flame_graph(0, (24 - 24 * days, 24)) for days in (1, 7, 30)}
        for _round in range(ROUNDS):
            ask(server, run, calls)
    assert run.totals["30"][0] == run.sent["cpu_ns"]
    rows = ([days, f"{run.milliseconds(days):.0f} ms"] for days in calls)
    table(f"A service's month, in {blocks} blocks", ["Days", "Flame graph, cold"], rows)


def fleet_sizes() -> Iterator[Row]:
    for services, pods in ((2, 5), (20, 5), (2, 50)):
        fleet = {"services": services, "pods": pods, "seconds": HOUR}
        with fleet_history(start=START, **fleet) as history, our_server() as server:
            run = ingest(server, history)
            for _round in range(ROUNDS):
                ask(server, run, {"one": flame_graph(0, (0.25, 0.75))})
        yield [f"{services} of {pods}", *(form.format(n) for n, form in figures(run).values())]


def endless_names() -> Iterator[Row]:
    """Each round has the same 14,000 pods, and 10 new names in each one's upload."""
    fleet = {"services": 10, "pods": 35, "pod_seconds": 15, "seconds": 600}
    fleet |= {"samples": 100, "heap_samples": 0}
    with our_server() as server:
        for step in range(1, 13):
            with fleet_history(start=START + step * 600, new_names=step, **fleet) as history:
                server.load(history)
            resident, peak = (server.memory_bytes(kind) / MB for kind in ("VmRSS", "VmHWM"))
            metrics = server.client.request("GET", "/metrics").body.decode()
            series = float(re.findall(r"\npyrometer_active_series (\S+)", metrics)[0])
            if step % 3 == 0:
                names = f"{step * 140_000:,}"
                yield [names, f"{series:,.0f}", f"{resident:.0f} MB", f"{peak:.0f} MB"]


def scaling(_: object) -> None:
    header = ["Services and pods", "CPU per profile", "Peak memory", "Disk per profile"]
    table("Ten times the fleet", [*header, "A service's half hour"], fleet_sizes())


def churn(_: object) -> None:
    table("Ever-new names", ["Names so far", "Series", "Resident", "Peak"], endless_names())
