"""Reads a JFR upload with the JDK's own `jfr` tool."""

import json
import re
import subprocess
import tempfile

from support.wire import decode

CPU = "process_cpu:cpu:nanoseconds:cpu:nanoseconds"
WALL = "wall:wall:nanoseconds:wall:nanoseconds"
ALLOCATIONS = {
    "jdk.ObjectAllocationInNewTLAB": ("alloc_in_new_tlab", "tlabSize"),
    "jdk.ObjectAllocationOutsideTLAB": ("alloc_outside_tlab", "allocationSize"),
}
WAITS = {"jdk.JavaMonitorEnter": "mutex", "jdk.ThreadPark": "block"}


def events_of(recording):
    with tempfile.NamedTemporaryFile(suffix=".jfr") as file:
        file.write(recording)
        file.flush()
        command = ["jfr", "print", "--json", "--stack-depth", "2048", file.name]
        text = subprocess.check_output(command)
    return [(event["type"], event["values"]) for event in json.loads(text)["recording"]["events"]]


def nanoseconds(duration):
    whole, fraction = re.fullmatch(r"PT(\d+)\.?(\d*)S", duration).groups()
    return int(whole + fraction.ljust(9, "0"))


def values_of(kind, event, period, by_wall):
    if kind in ("jdk.ExecutionSample", "profiler.WallClockSample"):
        time = period * event.get("samples", 1)
        return {CPU: time * (event["state"] != "STATE_SLEEPING"), WALL: time * by_wall}
    if kind in ALLOCATIONS:
        name, size = ALLOCATIONS[kind]
        return {
            f"memory:{name}_objects:count:space:bytes": 1,
            f"memory:{name}_bytes:bytes:space:bytes": event[size],
        }
    if name := WAITS.get(kind):
        return {
            f"{name}:contentions:count:{name}:count": 1,
            f"{name}:delay:nanoseconds:{name}:count": nanoseconds(event["duration"]),
        }
    return {}


def entries(message, number):
    return {entry[1][0]: entry[2][0] for entry in map(decode, decode(message).get(number, []))}


def tags_of(event, labels):
    strings = {key: text.decode() for key, text in entries(labels, 2).items()}
    context = entries(entries(labels, 1).get(event.get("contextId"), b""), 1)
    tags = {strings[key]: strings[value] for key, value in context.items()}

    def digits(field):
        return f"{event[field] % 2**64:016x}"

    if event.get("spanId"):
        tags["span_id"], tags["span_name"] = digits("spanId"), strings[event["spanName"]]
    if event.get("traceIdLo"):
        tags["trace_id"] = digits("traceIdHi") + digits("traceIdLo")
    return tags


def read(parts, period):
    """Yields (profile type, tags, frames, value). `period` is in nanoseconds."""
    events = events_of(parts["jfr"])
    settings = {e["name"]: e["value"] for kind, e in events if kind == "jdk.ActiveSetting"}
    for kind, event in events:
        if not event.get("stackTrace"):
            continue
        frames = [frame["method"]["name"] for frame in event["stackTrace"]["frames"]]
        tags = tags_of(event, parts.get("labels", b""))
        values = values_of(kind, event, period, settings.get("event") == "wall")
        for profile_type, value in values.items():
            yield profile_type, tags, frames, value
