"""A forked child's agent runs on by itself, and leaves what is the parent's alone."""

import pytest
from support import library
from support.agent import THINGS, PausingHost, host, mock_server

pytestmark = pytest.mark.skipif(
    bool(library.sanitizers()), reason="a child can inherit a held lock of a sanitizer's allocator"
)


@pytest.fixture(params=["http", "https"])
def mock(request):
    with mock_server(request.param) as running:
        yield running


def uploads(mock):
    return [series for request in mock.requests.queue for series in request.series]


def test_parent_and_child_each_report_their_own_cpu_time(server):
    host(f"server={server.url} create start burn=200 {{ burn=300 }} wait")
    stacks = server.stacks()
    for name, ns in [("burn_in_parent", 200e6), ("burn_in_child", 300e6)]:
        assert sum(v for path, v in stacks.items() if name in path) == pytest.approx(ns, rel=0.25)


def test_workers_with_equal_profiles_all_count(server):
    host(f"server={server.url} create backend start fork-many=20")
    assert server.stacks(profile_type=THINGS) == {"parent": 20, "child": 20}


def test_forks_in_the_middle_of_uploads_all_deliver_under_sessions_of_their_own(mock):
    host(mock.steps, "interval=100 create backend start fork-many=60")
    children = [labels for labels, profile in uploads(mock) if ("child",) in profile.stacks()]
    assert len({labels["__session_id__"] for labels in children}) == len(children) == 60


def test_a_child_sends_nothing_of_the_parents_queue(mock):
    mock.statuses = [503]
    steps = "interval=100 create backend start count=1 pause { count=10 } wait"
    with PausingHost(mock.steps, steps) as running:
        queued = mock.next_request().body
        running.finish()
    # The child has one try, which a queue of the parent's would have used up.
    [sent] = {
        request.body: request for request in mock.requests.queue if request.body != queued
    }.values()
    assert sent.series[0][1].stacks() == {("child",): 10}


def test_a_child_has_its_own_connection_and_the_parents_survives(mock):
    steps = "interval=100 create backend start count=1 pause { sockets count=1 } wait count=1"
    with PausingHost(mock.steps, steps) as running:
        before = mock.next_request()
        assert "0 sockets" in running.finish()[0]
    child, after = mock.next_request(), mock.next_request()
    assert before.client_port == after.client_port != child.client_port


def test_a_daemon_that_closes_all_descriptors_keeps_its_later_files(mock):
    daemon = "open-files count=1 burn=50 periods=2 open-files count=1 periods=2 destroy check-files"
    steps = "interval=100 kinds=1 create backend start count=1 burn=50 periods=2"
    done = host(mock.steps, steps, "{", daemon, "} wait")
    assert "files are untouched" in done.stdout
    assert done.stderr == ""
    assert sum(profile.stacks()[("child",)] for _, profile in uploads(mock)) == 2


def test_a_stopped_agent_stays_stopped_in_a_child_and_can_start_there(server):
    steps = "create backend start stop { count=1 } wait { start count=10 } wait"
    host(f"server={server.url}", steps)
    assert server.total(profile_type=THINGS) == 10
