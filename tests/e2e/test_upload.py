"""Profiles get from exec and connect to a server, and a bad server never hurts the program."""

import os
import re
import signal
import socket
import subprocess
import time

import pytest
from support.agent import mock_server
from support.profiling import SLOW_QUERY, Stacks, start
from support.server import Server


def stacks_on(server, selector="{}"):
    return Stacks({tuple(path.split(";")): ns for path, ns in server.stacks(selector).items()})


def finish(run):
    stdout, stderr = run.communicate(timeout=120)
    assert run.returncode == 0, stderr
    return stdout, stderr


def test_a_query_in_stock_sqlite_arrives_with_whole_stacks(mode, server):
    flags = ["-spy-name", "ebpfspy", "-server-address", f"localhost:{server.port}"]
    query = SLOW_QUERY.format(rows=400_000)
    stdout, stderr = finish(start(mode, "exec", *flags, "sqlite3", ":memory:", query))
    assert stdout == "400000\n"
    assert len(stderr.splitlines()) == 1
    [service] = server.label_values("service_name")
    assert re.fullmatch(r"ebpfspy\.sqlite3-[0-9a-f]{6}", service)
    assert service in stderr
    assert stacks_on(server).share("sqlite3", "_start", "sqlite3_step") > 0.85


def test_periods_add_up_to_the_kernels_total(mode, server, build, near):
    flags = ["--server-address", server.url, "--upload-interval", "100ms"]
    stdout, _ = finish(start(mode, "exec", *flags, build(), "threads", 130, 6))
    assert server.total() == near(float(stdout) * 1e9)


def test_threads_that_take_many_periods_to_reach_a_sample_count_once(bpf, server, build, near):
    flags = ["--server-address", server.url, "--upload-interval", "100ms"]
    stdout, _ = finish(start(bpf, "exec", *flags, build(), "dozing", 25, 20))
    assert server.total() == near(float(stdout) * 1e9, 0.15)
    stacks = stacks_on(server)
    # A thread that ends in a later period than its last sample leaves its tail unsampled.
    assert stacks.through("work_in_bursts") > 0.5 * stacks.total()


def test_flags_win_over_variables_and_both_prefixes_work(any_mode, server, build):
    variables = {
        "PYROSCOPE_SERVER_ADDRESS": server.url,
        "PYROSCOPE_APPLICATION_NAME": "from-variable",
        "PYROMETER_TAG": "region=eu,tier=gold",
    }
    name = ["--application-name", "shop{env=prod, tier=iron}"]
    finish(start(any_mode, "exec", *name, build(), "burn", 50, env={**os.environ, **variables}))
    assert server.label_values("service_name") == ["shop"]
    assert server.total('{env="prod", region="eu", tier="gold", pyroscope_spy="ebpfspy"}')


@pytest.mark.parametrize("end", ["exit", "interrupt"])
def test_connect_uploads_when_it_ends(any_mode, server, build, end):
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    script = f"read go; {build()} burn 100; read stop"
    with subprocess.Popen(["sh", "-c", script], **pipes) as target:
        run = start("auto", "connect", "--pid", target.pid, "--server-address", server.url)
        assert "profiling as ebpfspy." in run.stderr.readline()
        os.write(target.stdin.fileno(), b"\n")
        target.stdout.readline()
        if end == "exit":
            target.stdin.close()
        else:
            run.send_signal(signal.SIGTERM)
        finish(run)
    assert stacks_on(server).through("main", "burn", "spin") > 70e6


def warnings(stderr):
    return [line for line in stderr.splitlines() if "warning" in line]


@pytest.mark.parametrize("trouble", ["down", "hung"])
def test_a_bad_server_costs_one_warning(any_mode, build, trouble):
    with socket.socket() as held:
        held.bind(("127.0.0.1", 0))
        if trouble == "hung":
            held.listen()
        address = f"127.0.0.1:{held.getsockname()[1]}"
        flags = ["--server-address", address, "--upload-interval", "100ms"]
        flags += ["--upstream-request-timeout", "1h"]
        _, stderr = finish(start(any_mode, "exec", *flags, build(), "burn", 700))
    [warning] = warnings(stderr)
    assert address in warning


def test_profiles_wait_for_a_server_that_starts_late_and_count_once(
    any_mode, build, tmp_path, near
):
    with socket.socket() as held:
        held.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        held.bind(("127.0.0.1", 0))
        address = f"127.0.0.1:{held.getsockname()[1]}"
        flags = ["--server-address", address, "--upload-interval", "100ms"]
        script = f"{build()} burn 400; read stop"
        run = start(any_mode, "exec", *flags, "sh", "-c", script + "; true", stdin=subprocess.PIPE)
        kernel_ns = float(run.stdout.readline()) * 1e9
        while "cannot upload" not in (line := run.stderr.readline()):
            assert line
    with Server(tmp_path, address=address) as server:
        while not server.total():
            time.sleep(0.05)
        assert "work again" in finish(run)[1]
        assert server.total() == near(kernel_ns, 0.08)


@pytest.fixture
def scripted_server():
    with mock_server() as mock:
        yield mock


def test_a_retry_is_the_same_request_with_the_token_and_path(any_mode, build, scripted_server):
    scripted_server.statuses = [503, 200]
    flags = ["--server-address", f"{scripted_server.url}/behind/proxy/", "--auth-token", "s3cret"]
    flags += ["--upload-interval", "100ms", "--upstream-threads", 1]
    script = f"{build()} burn 50; read stop; true"
    run = start(any_mode, "exec", *flags, "sh", "-c", script, stdin=subprocess.PIPE)
    first, second = scripted_server.next_request(), scripted_server.next_request()
    assert "s3cret" not in finish(run)[1]
    assert first.path == "/behind/proxy/push.v1.PusherService/Push"
    assert first.headers["Authorization"] == "Bearer s3cret"
    assert first.body == second.body


def test_a_refusal_is_explained_once_and_not_retried(any_mode, build, scripted_server):
    scripted_server.statuses = [401]
    flags = ["--server-address", scripted_server.url, "--upload-interval", "100ms"]
    _, stderr = finish(start(any_mode, "exec", *flags, build(), "burn", 400))
    [warning] = warnings(stderr)
    assert all(word in warning for word in ["401", "not today", "auth token"])
    bodies = [request.body for request in scripted_server.requests.queue]
    assert len(set(bodies)) == len(bodies) > 1
