"""Pull mode against real programs: Go's net/http/pprof, and libpyrometer's endpoint."""

import shutil
import subprocess
from contextlib import contextmanager

import pytest
from support import library
from support.agent import environment
from support.profiling import PROGRAMS, open_folder
from support.scraping import ALLOCATED, GOROUTINES, IN_USE, Scraper, eventually, job
from support.server import CPU

MB = 1 << 20
BLOCKED = "block:contentions:count:contentions:count"
HELD_UP = "mutex:delay:nanoseconds:contentions:count"


class Program:
    def __init__(self, process):
        self.process, self.address = process, f"127.0.0.1:{int(process.stdout.readline())}"

    def do(self, *commands):
        for command in commands:
            print(command, file=self.process.stdin, flush=True)
            assert self.process.stdout.readline() == "done\n"


@contextmanager
def running(*command):
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen(command, text=True, env=environment({}), **pipes) as process:
        yield Program(process)


@pytest.fixture(scope="module")
def go_server():
    if not shutil.which("go"):
        pytest.skip("Go is not installed")
    output = open_folder() / "pprof_server"
    subprocess.run(["go", "build", "-o", output, PROGRAMS / "pprof_server.go"], check=True)
    return output


def under(server, profile_type, function):
    stacks = server.stacks('{service_name="app"}', profile_type)
    return sum(value for stack, value in stacks.items() if function in stack.split(";"))


def test_every_go_profile_is_stored_under_the_type_that_drilldown_knows(go_server, tmp_path):
    profiles = ["cpu", "mem", "goroutines", "mutex", "block"]
    with (
        running(go_server, "127.0.0.1:0") as go,
        Scraper(tmp_path, [job("app", go.address, enabled=profiles)]) as server,
    ):
        go.do("burn")
        eventually(lambda: under(server, CPU, "main.burn"))
        go.do("rest")
        eventually(lambda: [t["health"] for t in server.targets()], ["up"] * 5)
        eventually(lambda: go.do("keep", "contend") or HELD_UP in server.profile_types())
        eventually(lambda: under(server, BLOCKED, "main.contend"))
        eventually(lambda: under(server, IN_USE, "main.keepMemory"))
        assert under(server, GOROUTINES, "main.main")
        assert server.label_values("instance") == [go.address]
        assert server.label_values("job") == ["app"]
        assert "job app: " not in server.log  # as Go would refuse CPU profiles that overlap


def test_allocations_count_once_across_scrapes_and_a_restart(go_server, tmp_path):
    with running(go_server, "127.0.0.1:0", "keep", "keep", "keep") as go:
        scraper = Scraper(tmp_path, [job("app", go.address, enabled=["mem"])])
        with scraper as server:
            server.await_scrapes("app")
            assert under(server, ALLOCATED, "main.keepMemory") == 0  # they came before we looked
            go.do("keep", "keep")
            server.await_scrapes("app")
            assert under(server, ALLOCATED, "main.keepMemory") == pytest.approx(32 * MB, 0.001)

            go.process.kill()
            eventually(lambda: server.targets()[0]["lastError"], "Connection refused")
            go.process.wait()
            with running(go_server, go.address, "keep"):
                server.await_scrapes("app")
            assert under(server, ALLOCATED, "main.keepMemory") == pytest.approx(48 * MB, 0.001)


def test_libpyrometers_endpoint_is_scraped_like_gos(tmp_path):
    profiles = ["cpu", "wall", "mem", "mutex", "block"]
    with (
        running(library.program("endpoint_host.c"), "127.0.0.1:0", str(4 | 8)) as host,
        Scraper(tmp_path, [job("app", host.address, enabled=profiles)]) as server,
    ):
        host.do("burn")
        eventually(lambda: under(server, CPU, "burn"))
        eventually(lambda: [t["health"] for t in server.targets()], ["up"] * 5)
        host.do("contend", "churn")
        delay = "block:delay:nanoseconds:contentions:count"
        eventually(lambda: under(server, delay, "wait_for_lock"), 30_000_000)
        eventually(lambda: under(server, HELD_UP, "hold_lock"), 20_000_000)
        if not library.sanitizers():  # which has its own malloc
            eventually(lambda: under(server, ALLOCATED, "churn_memory") > 127 * MB)
            assert under(server, ALLOCATED, "churn_memory") == pytest.approx(128 * MB, 0.001)
