"""The agent and exec against a Grafana Pyroscope, whose URL is in PYRO_TEST_PYROSCOPE."""

import json
import os
import time
import uuid
from urllib.request import Request, urlopen

import pytest
from support.agent import THINGS, host
from support.profiling import start
from support.server import CPU, selection, stacks_of

URL = os.environ.get("PYRO_TEST_PYROSCOPE")
pytestmark = pytest.mark.skipif(not URL, reason="no Pyroscope; set PYRO_TEST_PYROSCOPE to its URL")


def total_through(service, profile_type, name):
    """Waits until the service has such a profile, which a new Pyroscope shows a minute late."""
    now_ms = int(time.time() * 1000)
    hour = {"start": now_ms - 3_600_000, "end": now_ms + 60_000}
    body = json.dumps(selection(f'{{service_name="{service}"}}', profile_type, **hour)).encode()
    call = f"{URL}/querier.v1.QuerierService/SelectMergeStacktraces"
    for _ in range(1200):
        with urlopen(Request(call, body, {"Content-Type": "application/json"})) as reply:
            stacks = stacks_of({"levels": [], **json.load(reply).get("flamegraph", {})})
        if stacks:
            return sum(value for path, value in stacks.items() if name in path.split(";"))
        time.sleep(0.1)
    pytest.fail(f"{service} has no {profile_type}")


def test_the_agents_profiles_arrive_whole():
    service = f"test-{uuid.uuid4()}"
    steps = "kinds=15 interval=200 create backend start" + " allocate=400 periods=1" * 3
    done = host(f"server={URL} name={service}", steps, "burn=300 fork-many=5 stop")
    assert "stop:" not in done.stdout
    assert done.stderr == ""
    assert total_through(service, CPU, "burn_in_parent") == pytest.approx(300e6, rel=0.2)
    assert total_through(service, THINGS, "child") == 5
    allocated = total_through(service, "memory:alloc_space:bytes:space:bytes", "allocate")
    assert allocated == pytest.approx(1200 << 20, rel=0.15)


def test_the_profile_of_exec_arrives_whole(any_mode, build):
    service = f"test-{uuid.uuid4()}"
    flags = ["--server-address", URL, "--application-name", service]
    _, stderr = start(any_mode, "exec", *flags, build(), "burn", 300).communicate()
    assert "warning" not in stderr
    assert total_through(service, CPU, "burn") == pytest.approx(300e6, rel=0.2)
