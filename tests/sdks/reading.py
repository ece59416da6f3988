"""Works out what a query should find after some requests, without any of the server's code.

Each reader yields (profile type, tags, frames, value) for every sample.
"""

import gzip
import re
from collections import Counter
from urllib.parse import parse_qsl, urlsplit

from support.wire import decode

from sdks import reading_jfr

CPU = "process_cpu:cpu:nanoseconds:cpu:nanoseconds"
COUNTED = {"alloc": "memory:alloc_objects:count::", "lock": "block:contentions:count::"}
FUNCTIONS = ["checkout", "browse", "restock", "queue", "pay"]


def inflate(data):
    return gzip.decompress(data) if data.startswith(b"\x1f\x8b") else data


def form_parts(request):
    parts = request.body.split(b"--" + request.headers.get_boundary().encode())[1:-1]
    pairs = (part.removesuffix(b"\r\n").split(b"\r\n\r\n", 1) for part in parts)
    return {re.search(rb' name="(\w+)"', head)[1].decode(): inflate(data) for head, data in pairs}


def one(fields, number):
    return fields.get(number, [0])[0]


def numbers(values):
    """Unpacks a repeated integer field, packed or not."""
    for value in values:
        if isinstance(value, int):
            yield value
            continue
        for varint in re.findall(rb"[\x80-\xff]*[\x00-\x7f]", value):
            yield sum((byte & 127) << 7 * place for place, byte in enumerate(varint))


def read_pprof(data, name_of):
    profile = decode(data)
    strings = [text.decode() for text in profile[6]]

    def table(number):
        return {one(entry, 1): entry for entry in map(decode, profile.get(number, []))}

    def pair(message):
        return tuple(strings[one(decode(message), field)] for field in (1, 2))

    locations, functions = table(4), table(5)
    types = [pair(message) for message in profile[1]]
    period_type = pair(one(profile, 11) or b"")
    name = name_of({kind for kind, _ in types})
    for sample in map(decode, profile.get(2, [])):
        lines = [line for at in numbers(sample.get(1, [])) for line in locations[at].get(4, [])]
        frames = tuple(strings[one(functions[one(decode(line), 1)], 2)] for line in lines)
        tags = {key: value for key, value in map(pair, sample.get(3, [])) if value}
        for sample_type, value in zip(types, numbers(sample[2]), strict=True):
            yield ":".join([name, *sample_type, *period_type]), tags, frames, value
            # Python 0.8.5 sends only counts, which the server also keeps as time.
            if period_type == ("", "milliseconds"):
                yield CPU, tags, frames, value * one(profile, 12) * 10**6


def read_ingested_pprof(parts):
    config = parts.get("sample_type_config", b"").decode()

    def name_of(kinds):
        if shown := re.search(r'"display-name":"(mutex|block|goroutines?)', config):
            return shown[1]
        return "wall" if "wall" in kinds else "memory" if "inuse_space" in kinds else "process_cpu"

    if "prev_profile" not in parts:
        yield from read_pprof(parts["profile"], name_of)
        return
    growth = Counter()
    for part, sign in ("profile", 1), ("prev_profile", -1):
        for profile_type, _, frames, value in read_pprof(parts[part], name_of):
            if sign > 0 or ":inuse_" not in profile_type:
                growth[profile_type, frames] += sign * value
    for (profile_type, frames), value in growth.items():
        yield profile_type, {}, frames, max(value, 0)


def read_folded(text, query):
    suffix = re.search(r"\.(\w+)\{", query["name"])[1]
    profile_type = COUNTED.get(suffix, CPU)
    scale = 1 if suffix in COUNTED else 10**9 // int(query["sampleRate"])
    for line in filter(None, text.splitlines()):
        stack, count = line.rsplit(" ", 1)
        yield profile_type, {}, stack.split(";"), int(count) * scale


def read_ingest(request):
    query = dict(parse_qsl(urlsplit(request.target).query))
    tags = dict(re.findall(r"([^{,]+)=([^,}]*)", query["name"]))
    if query.get("format") == "jfr":
        samples = reading_jfr.read(form_parts(request), 10**9 // int(query["sampleRate"]))
    elif request.headers.get_content_maintype() == "multipart":
        samples = read_ingested_pprof(form_parts(request))
    elif query.get("format") == "pprof":
        samples = read_ingested_pprof({"profile": inflate(request.body)})
    else:
        samples = read_folded(inflate(request.body).decode(), query)
    for profile_type, own_tags, frames, value in samples:
        yield profile_type, own_tags | tags, frames, value


def read_push(request):
    for series in map(decode, decode(inflate(request.body))[1]):
        tags = {one(pair, 1).decode(): one(pair, 2).decode() for pair in map(decode, series[1])}
        for raw in map(decode, series[2]):
            samples = read_pprof(inflate(one(raw, 1)), lambda _, name=tags["__name__"]: name)
            for profile_type, own_tags, frames, value in samples:
                yield profile_type, own_tags | tags, frames, value


def read_otlp(request):
    message = decode(inflate(request.body))
    tables = decode(one(message, 2))
    strings = [text.decode() for text in tables[5]]

    def pair(value_type):
        return [strings[one(decode(value_type), field)] for field in (1, 2)]

    def function_at(location):
        line = decode(one(decode(tables[2][location]), 3))
        return strings[one(decode(tables[3][one(line, 1)]), 1)]

    scopes = [scope for resource in message[1] for scope in decode(resource)[2]]
    for profile in (decode(data) for scope in scopes for data in decode(scope).get(2, [])):
        period_type = pair(one(profile, 5))
        profile_type = ":".join([period_type[0], *pair(one(profile, 1)), *period_type])
        for sample in map(decode, profile.get(2, [])):
            stack = numbers(decode(tables[7][one(sample, 1)])[1])
            yield profile_type, {}, list(map(function_at, stack)), sum(numbers(sample[4]))


READERS = {
    "/ingest": read_ingest,
    "/push.v1.PusherService/Push": read_push,
    "/v1development/profiles": read_otlp,
}


def functions_in(frames):
    """The shop's functions in a stack, however the SDK spells them."""
    words = set(re.findall(r"\w+", " ".join(frames)))
    return [function for function in FUNCTIONS if function in words]


def summarise(requests):
    """Returns, for each profile type, the total and its parts by function and by tag."""
    types = {}
    for request in requests:
        for profile_type, tags, frames, value in READERS[urlsplit(request.target).path](request):
            if not value:
                continue
            empty = {"total": 0, "functions": Counter(), "tags": Counter()}
            entry = types.setdefault(profile_type, empty)
            entry["total"] += value
            for function in functions_in(frames):
                entry["functions"][function] += value
            for tag in tags.keys() & {"region", "route", "span_name", "span_id", "trace_id"}:
                entry["tags"][f"{tag}={tags[tag]}"] += value
    return types
