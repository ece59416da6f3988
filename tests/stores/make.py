"""Writes format-N.tar.xz: a store of today's format, with the answers that it gave.

Run it once for each new format, as `PYTHONPATH=tests python3 tests/stores/make.py`, and never
change the files that are there: every later version must give the same answers from them.
"""

import json
import subprocess
import tarfile
import tempfile
from pathlib import Path

from support import pyrometer
from support.server import CPU, TOP_FUNCTIONS, Server, selection
from support.wire import encode, pprof

T = 1_700_000_000
IN_USE = "memory:inuse_space:bytes:space:bytes"
SPAN, BUILD_ID = "00000000000000aa", "12" * 20
SETTINGS = "settings.v1.SettingsService"
FOR_EVER = ("--retention", "0")

QUESTIONS = [
    *(
        ("SelectMergeStacktraces", selection(selector, kind, **more))
        for selector, kind, more in [
            ('{service_name="thinned"}', CPU, {}),
            ('{service_name="shop"}', CPU, {}),
            ('{service_name="shop"}', CPU, {"spanSelector": [SPAN]}),
            ('{pod="p1"}', CPU, {"start": (T + 1000) * 1000}),
            ("{}", "process_cpu:samples:count:cpu:nanoseconds", {}),
            ('{service_name="wide"}', CPU, {"maxNodes": 50}),
            ('{service_name="native"}', CPU, {}),
            ('{service_name="recent"}', CPU, {}),
        ]
    ),
    (TOP_FUNCTIONS, selection("{}", IN_USE)),
    (TOP_FUNCTIONS, selection(limit=10)),
    ("SelectSeries", selection(start=T * 1000, end=(T + 7200) * 1000, step=900, groupBy=["pod"])),
    ("LabelValues", {"name": "service_name", "start": 1, "end": 2 * T * 1000}),
    (f"{SETTINGS}/Get", {}),
]


def upload_shop(server, name, rounds):
    for number in range(2 * rounds):
        stacks = {f"main;f{i};g{i % 3}": 1 + (number + i) % 4 for i in range(12)}
        options = {"time": (T + number // 2 * 15) * 10**9, "duration": 15 * 10**9}
        cpu = pprof(
            {stack: [count, count * 10**7] for stack, count in stacks.items()},
            ("samples:count", "cpu:nanoseconds"),
            labels={"main;f0;g0": {"span_id": SPAN}},
            **options,
        )
        heap = pprof(stacks, ("inuse_space:bytes",), period_type="space:bytes", **options)
        for body in (cpu, heap):
            server.ingest(f"{name}{{pod=p{number % 2}}}", body, format="pprof")


def upload_native(server, scratch):
    program = scratch / "program"
    flags = ["-nostdlib", "-no-pie", f"-Wl,--build-id=0x{BUILD_ID}", "-Wl,-Ttext=0x401000"]
    source = b"void _start(void) { for (;;); }"
    subprocess.run(["cc", *flags, "-o", program, "-xc", "-"], input=source, check=True)
    fields = {
        1: {1: 1, 2: 2},
        2: {1: 1, 2: 5},
        3: {1: 1, 2: 0x401000, 3: 0x402000, 4: 0x1000, 5: 3, 6: 4},
        4: {1: 1, 2: 1, 3: 0x401001},
        6: ["", "cpu", "nanoseconds", "/srv/program", BUILD_ID],
        11: {1: 1, 2: 2},
    }
    server.ingest("native", encode(fields), format="pprof", start=T)
    pyrometer("upload", "--server-address", server.url, "--symbols", program)


def fill(folder, scratch):
    with Server(folder, *FOR_EVER, "--raw-retention", "1d") as server:
        upload_shop(server, "thinned", 100)
        pyrometer("admin", "compact", "--server-address", server.url)
    with Server(folder, *FOR_EVER) as server:
        upload_shop(server, "shop", 300)
        tail = ";".join(f"callee{depth}" for depth in range(200))
        for number in range(16):
            stacks = "".join(f"main;route{i};{tail} {1 + i * i}\n" for i in range(260))
            server.ingest("wide.cpu", stacks, start=T + number)
        upload_native(server, scratch)
        server.rpc(f"{SETTINGS}/Set", {"setting": {"name": "theme", "value": "dark"}})
        pyrometer("admin", "compact", "--server-address", server.url)
        for number in range(2):
            server.ingest("recent.cpu", f"main;f{number} 3\n", start=T + number)
        return [[method, message, server.rpc(method, message)] for method, message in QUESTIONS]


def anonymous(member):
    member.uname = member.gname = ""
    member.uid = member.gid = 0
    return None if member.name.endswith("RESERVE") else member


def main():
    with tempfile.TemporaryDirectory() as name:
        scratch = Path(name)
        (scratch / "answers.json").write_text(json.dumps(fill(scratch / "store", scratch)))
        version = (scratch / "store" / "FORMAT").read_text().split()[-1]
        with tarfile.open(Path(__file__).with_name(f"format-{version}.tar.xz"), "x:xz") as archive:
            for entry in ("answers.json", "store"):
                archive.add(scratch / entry, entry, filter=anonymous)


if __name__ == "__main__":
    main()
