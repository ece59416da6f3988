"""The /debug/pprof/ endpoint, as `go tool pprof`, scrapers and rude clients see it."""

import http.client
import re
import shutil
import socket
import subprocess
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager

import pytest
from support import library
from support.agent import environment

HEAP_AND_LOCK = 4 | 8
MB = 1 << 20


class Host:
    def __init__(self, process):
        self.process, self.port = process, int(process.stdout.readline())

    def do(self, command):
        print(command, file=self.process.stdin, flush=True)
        return self.process.stdout.readline().strip()

    def ask(self, page, method="GET"):
        connection = http.client.HTTPConnection("127.0.0.1", self.port, timeout=60)
        connection.request(method, page if page.startswith("/") else f"/debug/pprof/{page}")
        return connection

    def begin(self, page):
        """Returns once the request is under way, as a later one has been answered."""
        connection = self.ask(page)
        self.get("cmdline")
        return connection

    def get(self, page, method="GET"):
        return answer(self.ask(page, method))

    def profile(self, page):
        return profile_of(self.ask(page))


def answer(connection):
    reply = connection.getresponse()
    return reply.status, reply.read()


def profile_of(connection):
    status, body = answer(connection)
    assert status == 200, body
    return library.Profile(body)


@contextmanager
def running(kinds):
    command = [library.program("endpoint_host.c"), "127.0.0.1:0", str(kinds)]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen(command, text=True, env=environment({}), **pipes) as process:
        yield Host(process)
    assert process.returncode == 0


@pytest.fixture
def host():
    with running(HEAP_AND_LOCK) as started:
        yield started


@pytest.fixture
def heap_host(host):
    if library.sanitizers():
        pytest.skip("the sanitizer has its own malloc")
    return host


def test_go_tool_pprof_reads_profiles_and_shows_our_errors(heap_host, tmp_path):
    if not shutil.which("go"):
        pytest.skip("Go is not installed")

    def top(page, check=True):
        url = f"http://127.0.0.1:{heap_host.port}/debug/pprof/{page}"
        variables = environment({"PPROF_TMPDIR": tmp_path})
        done = library.run(
            "go", "tool", "pprof", "-top", url, env=variables, check=check, timeout=600
        )
        return done.stdout + done.stderr

    for command in ("keep", "churn", "contend"):
        heap_host.do(command)
    assert re.search(r"Type: inuse_space.* 64MB +[\d.]+% +keep_memory", top("heap"), re.S)
    assert re.search(r"Type: alloc_space.* 128MB +[\d.]+% +churn_memory", top("allocs"), re.S)
    assert re.search(r"Type: delay.* 30ms +[\d.]+% +wait_for_lock", top("block"), re.S)
    assert "/debug/pprof/ lists them" in top("goroutine", check=False)
    heap_host.do("burn")
    assert re.search(r"Type: cpu.*Duration: 1.* burn\n", top("profile?seconds=1"), re.S)


def test_cpu_and_wall_profiles_run_at_once_and_see_their_own_threads(host):
    host.do("burn")
    with ThreadPoolExecutor() as pool:
        pages = ["profile?seconds=0.6", "profile?seconds=0.3", "wall?seconds=0.5"]
        long, short, wall = pool.map(host.profile, pages)
    assert long.duration_ns >= 0.59e9
    assert short.duration_ns >= 0.29e9
    assert long.stacks("cpu").through("burn") > long.stacks("cpu").through("main")
    assert short.stacks("cpu").through("burn")
    assert wall.stacks("wall").through("main")


def test_heap_profiles_are_cumulative_and_seconds_gives_the_change(heap_host):
    heap_host.do("keep")
    heap_host.do("churn")
    heap_host.profile("heap")
    change = heap_host.begin("allocs?seconds=1")
    heap_host.do("churn")
    whole, change = heap_host.profile("heap"), profile_of(change)
    assert whole.stacks("alloc_space").through("churn_memory") == pytest.approx(256 * MB, rel=0.01)
    assert whole.stacks("inuse_space").through("keep_memory") == pytest.approx(64 * MB, rel=0.01)
    assert change.stacks("alloc_space").through("churn_memory") == pytest.approx(128 * MB, rel=0.01)
    assert not change.stacks("inuse_space").through("keep_memory")
    assert change.time_ns > whole.time_ns


def test_block_blames_waiters_and_mutex_holders(host):
    host.do("contend")
    host.do("contend")
    block, mutex = host.profile("block"), host.profile("mutex")
    assert block.types == mutex.types == ["contentions", "delay"]
    assert [block.stacks().through(name) for name in ("wait_for_lock", "hold_lock")] == [60e6, 0]
    assert [mutex.stacks().through(name) for name in ("wait_for_lock", "hold_lock")] == [0, 40e6]


def test_the_index_lists_what_is_on_and_the_rest_says_how_to_turn_it_on():
    with running(0) as host:
        assert re.findall(rb'href="(\w+)"', host.get("")[1]) == [b"profile", b"wall", b"cmdline"]
        assert host.get("/debug/pprof")[0] == 302
        assert host.get("cmdline")[1].split(b"\0")[1:] == [b"127.0.0.1:0", b"0"]
        status, text = host.get("heap")
        assert (status, b"PYRO_HEAP" in text) == (404, True)


def test_bad_requests_are_refused(host):
    for seconds in ("0", "-1", "soon", "1m", "3601", "1e99", "."):
        assert host.get(f"profile?seconds={seconds}")[0] == 400
    assert host.get("profile", "POST")[0] == 405
    assert host.get("/profile")[0] == host.get("/debug/pprof/heap/")[0] == 404
    with socket.create_connection(("127.0.0.1", host.port)) as client:
        client.sendall(b"\x16\x03\x01 not HTTP")
        assert client.recv(12) == b"HTTP/1.1 400"


def test_silent_clients_neither_block_others_nor_end_their_profiles(host):
    under_way = host.begin("wall?seconds=0.5")
    with ExitStack() as stack:
        for _ in range(200):
            client = stack.enter_context(socket.create_connection(("127.0.0.1", host.port)))
            client.sendall(b"GET /debug/pp")
        assert host.get("heap")[0] == 200
        assert profile_of(under_way).samples


def test_profiles_are_limited_and_end_when_their_clients_leave(host):
    clients = [host.begin("profile?seconds=3600") for _ in range(16)]
    assert host.get("profile?seconds=0.01")[0] == 503
    clients.pop().close()
    host.get("cmdline")
    assert host.get("profile?seconds=0.01")[0] == 200


def test_destroy_does_not_wait_for_a_profile_and_frees_the_port(host):
    under_way = host.begin("profile?seconds=3600")
    assert host.do("destroy") == "done"
    with pytest.raises(ConnectionError):
        under_way.getresponse()
    with pytest.raises(ConnectionRefusedError):
        host.get("")


def test_a_child_inherits_no_socket_and_the_parent_serves_on(host):
    if library.sanitizers():
        pytest.skip("a child can inherit a held lock of a sanitizer's allocator")
    under_way = host.begin("wall?seconds=0.5")
    assert host.do("fork") == "0 sockets, port 0, status 0, done"
    assert profile_of(under_way).samples


def test_a_bad_or_taken_address_is_an_error(host):
    for address, cause in [("6060", "not an address"), (f"127.0.0.1:{host.port}", "in use")]:
        assert (
            cause in library.run(library.program("endpoint_host.c"), address, 0, check=False).stdout
        )
