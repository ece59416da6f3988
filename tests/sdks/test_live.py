"""Today's stock SDKs, in live programs, against the server. `./dev sdks` runs this."""

import re
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import ExitStack
from dataclasses import dataclass, field
from functools import partial

import pytest
from support.server import CPU, Server

from sdks import shops
from sdks.outcome import result_or_skip
from sdks.reading import functions_in

# The first run compiles the Rust SDK.
pytestmark = pytest.mark.timeout(3600)

CHECKOUT_MILLIS = 6000
# Java's and Rust's SDKs take no samples while they prepare an upload.
PAUSE_NS = 500_000_000
PATIENCE_SECONDS = 300
MIB = 1 << 20


@dataclass
class Sdk:
    install: Callable
    cpu_type: str = CPU
    # Python's samples a thread that is ready to run, so on a busy machine it counts waiting too.
    counts_waiting: bool = False
    # {profile type: (function, the least that it must have)}
    others: dict = field(default_factory=dict)


SDKS = {
    "rust": Sdk(shops.rust),
    "go": Sdk(
        shops.go,
        others={
            "memory:alloc_space:bytes:space:bytes": ("restock", 16 * MIB),
            "memory:inuse_space:bytes:space:bytes": ("restock", 16 * MIB),
            "block:contentions:count:contentions:count": ("queue", 1),
        },
    ),
    "java": Sdk(
        # The default event has one timer for all threads, which loses signals on a busy machine.
        partial(shops.java, profiler_event="ctimer", profiler_alloc="512k", profiler_lock="10ms"),
        others={
            "memory:alloc_in_new_tlab_bytes:bytes:space:bytes": ("restock", 1),
            "mutex:contentions:count:mutex:count": ("pay", 1),
        },
    ),
    "node": Sdk(
        shops.node,
        cpu_type="wall:cpu:nanoseconds:wall:nanoseconds",
        others={"memory:inuse_space:bytes:inuse_space:bytes": ("restock", 8 * MIB)},
    ),
    "python": Sdk(
        shops.python,
        counts_waiting=True,
        others={"memory:alloc_space:bytes:space:bytes": ("restock", 8 * MIB)},
    ),
}


@dataclass
class Run:
    sdk: Sdk
    server: Server
    output: str = ""

    def spent(self, route):
        """Returns the least and the most that a sampler can find of a route, in nanoseconds."""
        cpu, wall = map(int, re.search(rf"spent {route} (\d+) (\d+)", self.output).groups())
        return 0.7 * cpu - PAUSE_NS, 1.4 * (wall if self.sdk.counts_waiting else cpu)

    def found(self, function, profile_type=None, **tags):
        tags = {"service_name": "shop", "region": "eu-west", **tags}
        selector = "{" + ",".join(f'{name}="{value}"' for name, value in tags.items()) + "}"
        stacks = self.server.stacks(selector, profile_type or self.sdk.cpu_type)
        return sum(value for stack, value in stacks.items() if function in functions_in([stack]))


def install(name):
    folder = shops.CACHE / name
    folder.mkdir(parents=True, exist_ok=True)
    return SDKS[name].install(folder)


def run_shop(shop, run):
    with shop.start(run.server.url, CHECKOUT_MILLIS) as process:
        try:
            while "spent browse" not in run.output and (line := process.stdout.readline()):
                run.output += line
            assert "spent browse" in run.output, run.output
            deadline = time.monotonic() + PATIENCE_SECONDS
            least = run.spent("browse")[0]
            while not shop.ends_by_itself and run.found("browse", route="browse") < least:
                assert time.monotonic() < deadline, f"the last upload never came:\n{run.output}"
                time.sleep(0.2)
            run.output += process.communicate("\n", PATIENCE_SECONDS)[0]
            assert process.returncode == 0, run.output
        finally:
            process.kill()
    return run


@pytest.fixture(scope="module")
def runs(request, tmp_path_factory):
    """Builds the selected shops side by side, and then runs them so, each with its own server."""
    selected = [item for item in request.session.items if "run" in item.fixturenames]
    names = {item.callspec.params["run"] for item in selected}
    with ExitStack() as servers, ThreadPoolExecutor(len(names)) as pool:
        installs = {name: pool.submit(install, name) for name in names}
        wait(installs.values())

        def finish(name, server):
            return run_shop(installs[name].result(), Run(SDKS[name], server))

        yield {
            name: pool.submit(
                finish, name, servers.enter_context(Server(tmp_path_factory.mktemp(name)))
            )
            for name in names
        }


@pytest.fixture(params=SDKS)
def run(request, runs):
    return result_or_skip(runs[request.param])


def test_the_hot_function_has_the_cpu_time_that_the_program_measured(run):
    for route in "checkout", "browse":
        least, most = run.spent(route)
        assert least <= run.found(route) <= most


def test_a_tag_selects_the_work_done_under_it(run):
    assert run.server.label_values("region") == ["eu-west"]
    assert run.server.label_values("route") == ["browse", "checkout"]
    for route, other in ("checkout", "browse"), ("browse", "checkout"):
        assert run.found(route, route=route) >= run.spent(route)[0]
        # A sample taken as the tag changes may get either.
        assert run.found(other, route=route) <= 0.1 * run.found(other)


@pytest.mark.parametrize("run", [name for name in SDKS if SDKS[name].others], indirect=True)
def test_memory_and_locks_arrive_too(run):
    for profile_type, (function, least) in run.sdk.others.items():
        assert run.found(function, profile_type) >= least, profile_type


def test_every_upload_is_accepted(run):
    metrics = run.server.request("GET", "/metrics").body.decode()
    statuses = re.findall(r'requests_total\{.*(?:/ingest|/Push)",status="(\w+)"', metrics)
    assert statuses == ["200"], run.output
