"""Runs the shop under each SDK, and keeps what it sends in tests/recorded/."""

import argparse
import json
import os
import platform
import re
import shutil
import sys
import time
import zlib
from functools import partial
from pathlib import Path

from sdks import shops
from sdks.capture import capturing, read_request
from sdks.reading import summarise

RECORDED = shops.SOURCES.parent / "recorded"
CHECKOUT_MILLIS = 900
JAVA_UPLOAD_SECONDS = 5


def java(version, **settings):
    interval = f"{JAVA_UPLOAD_SECONDS}s"
    return partial(shops.java, version=version, upload_interval=interval, **settings)


# This option leaves out the events that describe the kernel and the processor.
JFR = {"format": "jfr", "ap_extra_arguments": "jfropts=1"}
OLD_JFR = {"format": "jfr", "ap_extra_arguments": "jfr=1"}
MORE = {"profiler_alloc": "512k", "profiler_lock": "10ms"}
RECORDINGS = {
    "go-1.5.0": shops.go,
    "go-0.4.0": partial(shops.go, source="./old"),
    "java-2.9.2": java("2.9.2", profiler_event="cpu", **JFR, **MORE),
    "java-2.9.2-wall": java("2.9.2", profiler_event="wall", **JFR),
    "java-2.9.2-jdk": java("2.9.2", profiler_type="JFR", profiler_event="cpu", **JFR, **MORE),
    "java-2.9.2-otlp": java("2.9.2", format="otlp"),
    "java-0.12.2": java("0.12.2", **OLD_JFR, **MORE),
    "java-0.11.5": java("0.11.5"),
    "java-0.11.5-alloc": java("0.11.5", profiler_event="alloc"),
    "java-0.11.5-lock": java("0.11.5", profiler_event="lock"),
    "node-0.6.4": shops.node,
    "node-0.4.13": partial(shops.node, version="0.4.13"),
    "node-0.2.6": partial(shops.node, version="0.2.6"),
    "python-1.4.0": partial(shops.python, version="1.4.0"),
    "python-0.8.11": partial(shops.python, version="0.8.11"),
    "python-0.8.5": partial(shops.python, version="0.8.5"),
    "python-0.8.4": partial(shops.python, version="0.8.4"),
    "rust-2.1.5": shops.rust,
    "rust-0.5.7": partial(shops.rust, source="old"),
}


def capture(shop):
    with capturing() as (url, requests), shop.start(url, CHECKOUT_MILLIS) as process:
        output = ""
        if not shop.ends_by_itself:
            while "spent browse" not in output and (line := process.stdout.readline()):
                output += line
            time.sleep(JAVA_UPLOAD_SECONDS + 3)
        output += process.communicate("\n")[0]
    if process.returncode or not requests:
        sys.exit(f"the shop failed, or sent nothing:\n{output}")
    return requests


def layers(data):
    """Yields the data, and whatever gzip has hidden in it at any depth."""
    yield data
    for start in re.finditer(b"\x1f\x8b\x08", data):
        try:
            yield from layers(zlib.decompressobj(31).decompress(data[start.start() :]))
        except zlib.error:
            continue


def refuse_private_facts(request):
    private = [shops.SOURCES.parents[1], Path.home(), "/tmp/", "/.cargo/", platform.release()]
    # A shorter name is found in any data.
    private += [platform.node()] if len(platform.node()) > 3 else []
    for data in [request.raw, *layers(request.body)]:
        for fact in private:
            if (at := data.find(os.fsencode(fact))) >= 0:
                sys.exit(f"a request tells of this machine: {data[max(at - 60, 0) : at + 60]}")


def record(name, folder):
    folder.mkdir(parents=True)
    try:
        requests = capture(RECORDINGS[name](folder))
    finally:
        shutil.rmtree(folder)
    for request in requests:
        refuse_private_facts(request)
    shutil.rmtree(RECORDED / name, ignore_errors=True)
    (RECORDED / name).mkdir(parents=True)
    for number, request in enumerate(requests, 1):
        (RECORDED / name / f"{number:02}.http").write_bytes(request.raw)


def write_expected(name):
    requests = []
    for path in sorted((RECORDED / name).glob("*.http")):
        with path.open("rb") as file:
            requests.append(read_request(file))
    text = json.dumps(summarise(requests), indent=2, sort_keys=True)
    (RECORDED / name / "expected.json").write_text(text + "\n")


def main():
    parser = argparse.ArgumentParser("./dev sdks record", description=__doc__)
    parser.add_argument("names", nargs="*", metavar="NAME", help="a recording; all by default")
    parser.add_argument(
        "--folder",
        type=Path,
        default="/srv/shop",
        help="a new folder to run in, whose path the profiles will hold (default: %(default)s)",
    )
    parser.add_argument("--reread", action="store_true", help="only write expected.json again")
    args = parser.parse_args()
    if unknown := set(args.names) - set(RECORDINGS):
        parser.error(f"no recording is called {min(unknown)}; there are {', '.join(RECORDINGS)}")
    for name in args.names or RECORDINGS:
        print(name, flush=True)
        if not args.reread:
            record(name, args.folder.resolve())
        write_expected(name)


if __name__ == "__main__":
    main()
