"""Runs the benchmarks, each beside its peer, and prints Markdown tables."""

import argparse
import os
import platform
import re
import shutil
from collections.abc import Callable
from pathlib import Path

import agent_cost
import changes
import cost
import hooks
import inside
import interpreters
import machine
import names
import nodes
import page
import sdk_cost
import soak
import stacks
import storage
import waiting
from profilers import Ours, Perf, Profiler
from servers import Pyroscope
from support import backends, profiling

BENCHMARKS: dict[str, Callable[..., None]] = {
    "stacks": stacks.whole_stacks,
    "accuracy": stacks.accuracy,
    "cost": cost.sample_cost,
    "memory": cost.memory,
    "agent": agent_cost.memory_and_stop,
    "unwind": inside.unwinding,
    "signal": inside.signal_cost,
    "tags": inside.tag_cost,
    "hooks": hooks.heap_and_locks,
    "names": names.first_report,
    "interpreters": interpreters.beside_peers,
    "switches": waiting.slowdown,
    "idle": waiting.idle_threads,
    "machine": machine.whole_machine,
    "store": storage.beside_pyroscope,
    "month": storage.month,
    "scaling": storage.scaling,
    "churn": storage.churn,
    "cluster": nodes.queries,
    "nodes": nodes.costs,
    "rust": sdk_cost.rust,
    "python": sdk_cost.python,
    "changes": changes.verdicts,
    "page": page.million_stacks,
    "soak": soak.soak,
}
NEED_BPF = {"cost", "switches", "idle", "soak"}
NEED_CLUSTER = {"cluster", "nodes"}
ONLY_BY_NAME = {"changes", "soak"}  # which take too long for every run


def describe_machine() -> str:
    model = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    processor = model[1] if model else platform.machine()
    return f"{os.cpu_count()} CPUs ({processor}), Linux {platform.release().split('-')[0]}"


def main() -> None:
    parser = argparse.ArgumentParser(prog="./dev bench", description=__doc__)
    parser.add_argument("names", nargs="*", metavar="NAME", help=", ".join(BENCHMARKS))
    parser.add_argument("--perf", default=shutil.which("perf"), help="the path of perf")
    parser.add_argument("--crate", type=Path, help="bench/agent.c's twin with the pyroscope crate")
    parser.add_argument("--pprof-rs", type=Path, help="pprof-rs as a peer of bench/signal_cost.c")
    for name in ("py-spy", "rbspy"):
        parser.add_argument(f"--{name}", type=Path, default=shutil.which(name), help="its path")
    parser.add_argument("--rust-peers", type=Path, help="bench/rust's programs, with their crates")
    parser.add_argument("--pyroscope-io", type=Path, help="a Python that has that package")
    parser.add_argument("--speedscope", type=Path, help="the index.html of its release")
    parser.add_argument(
        "--pyroscope", nargs=3, metavar=("URL", "PID", "DIR"), help="an empty Grafana Pyroscope 2"
    )
    options = parser.parse_args()
    peers = {"agent": options.crate, "signal": options.pprof_rs, "idle": options.py_spy}
    peers["interpreters"] = {"python": options.py_spy, "ruby": options.rbspy}
    peers |= {"page": options.speedscope, "store": None}
    peers |= {"rust": options.rust_peers, "python": options.pyroscope_io}
    if options.pyroscope:
        url, pid, folder = options.pyroscope
        peers["store"] = Pyroscope(url, int(pid), Path(folder))
    if unknown := set(options.names) - set(BENCHMARKS):
        parser.error(f"no benchmark named {unknown.pop()}; choose from {', '.join(BENCHMARKS)}")

    profilers: list[Profiler] = []
    for mode in ("bpf", "perf", "preload"):
        if reason := profiling.refusal(mode):
            print(f"Skipping {Ours(mode).name}: {reason}")
        else:
            profilers.append(Ours(mode))
    if options.perf:
        profilers += [Perf(options.perf, 8192), Perf(options.perf, 65528)]
    print(describe_machine())
    for name in options.names or [name for name in BENCHMARKS if name not in ONLY_BY_NAME]:
        if name in NEED_BPF and Ours("bpf") not in profilers:
            print(f"\nSkipping {name}, which needs BPF.")
        elif name in NEED_CLUSTER and (reason := backends.refusal()):
            print(f"\nSkipping {name}: {reason}.")
        else:
            BENCHMARKS[name](peers.get(name, profilers))


if __name__ == "__main__":
    main()
