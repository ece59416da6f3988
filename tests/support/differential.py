"""Puts answers in a form in which two right servers give equal values."""

import json
from collections import Counter

from support.server import stacks_of


def plain(value):
    """JSON's 64-bit integers come as strings, and empty fields may be left out."""
    if isinstance(value, dict):
        return {key: kept for key, item in value.items() if (kept := plain(item))}
    if isinstance(value, list):
        return [plain(item) for item in value]
    return int(value) if isinstance(value, str) and value.lstrip("-").isdigit() else value


def flame_graph(graph, width=4):
    """The order of `names` is free, so each node gets its name in place of an index."""
    levels = [level["values"] if isinstance(level, dict) else level for level in graph["levels"]]
    named = [
        [
            (*map(int, level[at : at + width - 1]), graph["names"][int(level[at + width - 1])])
            for at in range(0, len(level), width)
        ]
        for level in levels
    ]
    return {**plain({**graph, "names": None, "levels": None}), "levels": named}


def flamebearer(body):
    width = 7 if body["metadata"]["format"] == "double" else 4
    return {**plain(body), "flamebearer": flame_graph(body["flamebearer"], width)}


def profile(message):
    """Returns a pprof's type and {stack: value}, with the file and line of each frame."""
    strings = message.get("stringTable", [""])

    def text(owner, key):
        return strings[int(owner.get(key, 0))]

    functions = {
        f["id"]: (text(f, "name"), text(f, "filename")) for f in message.get("function", [])
    }
    locations = {
        place["id"]: [(*functions[line["functionId"]], line.get("line")) for line in place["line"]]
        for place in message.get("location", [])
    }
    stacks = Counter()
    for sample in message.get("sample", []):
        frames = [frame for place in sample.get("locationId", []) for frame in locations[place]]
        stacks[tuple(frames)] += int(sample["value"][0])
    types = [*message.get("sampleType", []), message.get("periodType", {})]
    return [(text(t, "type"), text(t, "unit")) for t in types if t], message.get("period"), stacks


def tree(data):
    """Reads the tree layout, whose children come in no fixed order, into {stack: self value}."""
    rest, stacks = iter(data), {}

    def number():
        byte = next(rest)
        return byte if byte < 128 else byte & 127 | number() << 7

    def node(path):
        path = (*path, bytes(next(rest) for _ in range(number())).decode())
        if own := number():
            stacks[path] = own
        for _ in range(number()):
            node(path)

    if data:
        node(())
    return stacks


def answer(reply, read=plain):
    """Of a refusal only the status and the code count: the words are each server's own."""
    if reply.status == 200:
        return read(reply.json()) if reply.body else None
    try:
        return reply.status, reply.json()["code"]
    except json.JSONDecodeError:
        return reply.status, None


def stored(server, selector, span):
    """Returns {(labels...): {stack: value}} for every series that the selector finds."""
    utf8 = {"Accept": "*/*;allow-utf8-labelnames=true"}
    found = server.call("Series", {"matchers": [selector], **span}, utf8).json()
    series = {}
    for entry in found.get("labelsSet", []):
        labels = {label["name"]: label["value"] for label in entry["labels"]}
        own = {name: value for name, value in labels.items() if not name.startswith("__")}
        exact = ",".join(f"{json.dumps(name)}={json.dumps(value)}" for name, value in own.items())
        request = {"profileTypeID": labels["__profile_type__"], "labelSelector": f"{{{exact}}}"}
        graph = server.rpc("SelectMergeStacktraces", {**request, **span, "maxNodes": 1 << 20})
        series[tuple(sorted(labels.items()))] = stacks_of(graph["flamegraph"])
    return series


def evened(series, rewrite):
    """Rewrites each stack that stored() found. `rewrite(type, stack)` may drop it with None."""
    values = Counter()
    for labels, stacks in series.items():
        for stack, value in stacks.items():
            if kept := rewrite(dict(labels)["__profile_type__"], stack):
                values[labels, kept] += value
    return dict(values)
