"""The script that `./dev demo` runs once it has built."""

import contextlib
import os
import re
import signal
import socket
import subprocess
from pathlib import Path

import pytest
from support import PYROMETER, ROOT
from support.profiling import refusal
from support.server import Server


@contextlib.contextmanager
def demo(port, temporary, build=PYROMETER.parent):
    command = [ROOT / "examples/demo.sh", build, str(port), "1"]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    environment = {**os.environ, "TMPDIR": temporary}
    with subprocess.Popen(command, env=environment, start_new_session=True, **pipes) as process:
        try:
            yield process
        finally:
            process.terminate()


def announced_server(process):
    found = re.search(r"http://127\.0\.0\.1:(\d+)", process.stdout.readline())
    assert found, process.stderr.read()
    server = Server(None)
    server.port = int(found[1])
    return server


def descendants(pid):
    lists = Path(f"/proc/{pid}/task").glob("*/children")
    with contextlib.suppress(OSError):  # a brief helper may end while we look
        for child in " ".join(path.read_text() for path in lists).split():
            yield child
            yield from descendants(child)


def press_ctrl_c(process):
    os.killpg(process.pid, signal.SIGINT)


@pytest.mark.parametrize("stop", [press_ctrl_c, subprocess.Popen.terminate])
def test_the_demo_avoids_a_busy_port_shows_the_shop_and_leaves_nothing(stop, tmp_path):
    if reason := refusal("bpf") and refusal("perf"):
        pytest.skip(reason)
    with socket.create_server(("127.0.0.1", 0)) as busy:
        busy_port = busy.getsockname()[1]
        with demo(busy_port, tmp_path) as process:
            server = announced_server(process)
            assert server.port != busy_port
            assert any("serve;handle_request;" in s for s in server.stacks('{service_name="shop"}'))
            started = list(descendants(process.pid))
            assert len(started) >= 3  # the server, the profiler and the shop

            stop(process)
            _, stderr = process.communicate()
    assert process.returncode == 0
    assert not re.search("warning|error", stderr)
    assert not [pid for pid in started if Path("/proc", pid).exists()]
    assert not list(tmp_path.iterdir())


def test_the_demo_fails_with_the_profilers_message(tmp_path):
    (tmp_path / "pyrometer").symlink_to(PYROMETER)  # a build folder with no shop in it
    with demo(0, tmp_path, build=tmp_path) as process:
        stdout, stderr = process.communicate()
    assert process.returncode == 1
    assert not stdout
    assert re.search("pyrometer: error: .*examples/shop", stderr)
    assert [path.name for path in tmp_path.iterdir()] == ["pyrometer"]
