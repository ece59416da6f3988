"""The agent inside a program: its options, its life, and where its profiles go."""

import os
import re
import time

import pytest
from support import ROOT, library
from support.agent import THINGS, host
from support.profiling import Stacks
from support.server import CPU

ALLOCATED = "memory:alloc_space:bytes:space:bytes"


def stacks_on(server, selector="{}", profile_type=CPU):
    found = server.stacks(selector, profile_type)
    return Stacks({tuple(path.split(";")): value for path, value in found.items()})


def test_with_only_a_server_it_profiles_the_cpu_and_sends_that_at_exit(server):
    done = host("create start burn=300 libcurl", PYROSCOPE_SERVER_ADDRESS=server.url)
    assert (done.stdout, done.stderr) == ("no libcurl\n", "")
    assert server.label_values("service_name") == ["agent_host"]
    assert stacks_on(server).through("main", "burn_in_parent") == pytest.approx(300e6, rel=0.2)
    assert server.label_values("thread_name") == []


def test_it_starts_again_and_samples_nothing_while_stopped(server):
    host(
        f"server={server.url} create start burn=150 stop burn=400 start burn=150 stop stop destroy"
    )
    assert stacks_on(server).through("burn_in_parent") == pytest.approx(300e6, rel=0.25)


def test_allocations_arrive_as_what_is_new_in_each_period(server):
    if library.sanitizers():
        pytest.skip("the sanitizer has its own malloc")
    steps = "interval=100 create backend start" + " allocate=400 periods=1" * 3
    host(f"server={server.url}", steps, PYROMETER_PROFILE="cpu, heap")
    allocated = stacks_on(server, profile_type=ALLOCATED).through("allocate")
    assert allocated == pytest.approx(1200 << 20, rel=0.15)


def test_a_backend_is_started_stopped_and_destroyed_and_replaces_the_default(server):
    steps = "create backend start count=2 burn=50 stop start count=3 destroy"
    done = host(f"server={server.url}", steps)
    assert done.stdout.split() == ["started", "stopped", "started", "stopped", "destroyed"]
    assert server.profile_types() == [THINGS]
    assert server.total(profile_type=THINGS) == 5


def test_a_backend_that_cannot_start_stops_the_others():
    done = host("callback=print create backend bad-backend=broken start destroy")
    assert done.stdout.splitlines() == [
        *["started", "started", "stopped"],
        "start: 5: starting the backend bad: broken",
        *["destroyed", "destroyed"],
    ]


def test_a_failed_collection_is_logged_once_and_returned_by_stop():
    steps = "interval=100 callback=print create backend start count=-1 periods=2 count=-1 stop"
    done = host(steps)
    assert "stop: 1: a profile of counter is lost: cannot count" in done.stdout
    assert re.findall(r"^\w+", done.stderr, re.M) == ["warning", "debug"]


def test_tags_change_while_it_runs(server):
    steps = "name=shop{env=prod} interval=100 create backend start count=1 periods=2"
    host(
        f"server={server.url}",
        steps,
        "tag=env=test tag=zone=b count=10 periods=2 tag=env count=100",
    )
    totals = [server.total(f'{{env="{env}"}}', THINGS) for env in ("prod", "test", "")]
    assert totals == [1, 10, 100]
    assert server.total('{service_name="shop", zone="b"}', THINGS) == 110


def test_code_wins_over_variables_and_our_prefix_over_pyroscopes():
    variables = {"PYROSCOPE_APPLICATION_NAME": "theirs", "PYROMETER_TAG": "a=1, b = 2"}
    steps = "callback=print create backend start count=1"
    assert "service_name=theirs a=1 b=2\n" in host(steps, **variables).stdout
    variables["PYROMETER_APPLICATION_NAME"] = "ours"
    assert "service_name=ours a=1" in host(steps, **variables).stdout
    assert "service_name=mine c=code\n" in host("name=mine tags=c", steps, **variables).stdout


def test_every_destination_gets_the_profile(server, tmp_path):
    steps = "name=a/b folder=deep/down callback=print create chdir=/ backend start count=7 stop"
    started_ns = time.time_ns()
    done = host(f"server={server.url}", steps, cwd=tmp_path)
    assert "profile counter things pyroscope_spy=pyrometer service_name=a/b" in done.stdout
    assert server.total(profile_type=THINGS) == 7
    [file] = (tmp_path / "deep" / "down").iterdir()
    assert re.fullmatch(r"a_b\.counter\.\d{8}T\d{6}\.\d{9}Z\.\d+\.pb\.gz", file.name)
    profile = library.Profile(file)
    assert profile.stacks() == {("parent",): 7}
    assert started_ns < profile.time_ns < profile.time_ns + profile.duration_ns < time.time_ns()


@pytest.mark.parametrize(
    ("steps", "variables", "message"),
    [
        ("server=ftp://host", {}, "not an HTTP address"),
        ("server=http://me:s3cret@host:99999", {}, '"host:99999" is not an HTTP address'),
        ("server=http://host/?key=s3cret", {}, "not an HTTP address"),
        ("name=shop{", {}, "not an application name"),
        ("tags=a-b", {}, "cannot name a tag"),
        ("header=s3cret", {}, "Name: value"),
        ("header=Content-Length:1", {}, "cannot be set"),
        ("token=s3cret header=authorization:s3cret", {}, "two options set the header"),
        ("token=s3cret user=me", {}, "give only one"),
        ("ca=/no/such/file", {}, "CA file /no/such/file"),
        ("folder=/dev/null/below", {}, "/dev/null"),
        ("interval=1", {}, "use 0.1s to 600s"),
        ("timeout=-1", {}, "negative"),
        ("level=4", {}, "log level"),
        ("hz=10001", {}, "hz is 10001"),
        ("kinds=16", {}, "kinds"),
        ("", {"PYROSCOPE_AUTH_TOKEN": "s3cret\nHost: other"}, "line break"),
        ("", {"PYROSCOPE_UPLOAD_INTERVAL": "soon"}, "PYROSCOPE_UPLOAD_INTERVAL"),
        ("", {"PYROMETER_SAMPLE_RATE": "fast"}, "PYROMETER_SAMPLE_RATE"),
        ("", {"PYROMETER_PROFILE": "cpu,gpu"}, "gpu"),
        ("", {"PYROMETER_TAG": "lonely"}, "name=value"),
    ],
)
def test_a_bad_option_is_an_error_from_create_that_quotes_no_secret(steps, variables, message):
    stdout = host(steps, "create", **variables).stdout
    assert stdout.startswith("create: ")
    assert message in stdout
    assert "s3cret" not in stdout


def test_calls_at_the_wrong_time_are_errors_and_the_agent_goes_on():
    steps = "start callback=stop create backend=a:b backend start start backend tag=__x=1"
    lines = host(steps, "tag=service_name count=1 stop").stdout.splitlines()
    assert [line.split(": ", 2)[2][:28] for line in lines if ": 3: " in line] == [
        "pyro_agent_start() needs its",
        '"a:b" cannot name a backend;',
        "the agent is already running",
        "the agent is running; stop i",
        '"__x" cannot name a tag; use',
        "service_name can be changed,",
        "an agent cannot be stopped f",
    ]
    assert lines.count("destroyed") == 2


def test_an_idle_run_is_told_once_unless_the_log_level_is_higher():
    steps = "callback=print interval=100 create backend start periods=3 stop"
    assert host(steps).stderr == "info: nothing was uploaded, as no sample was taken\n"
    assert host("level=2", steps).stderr == ""


def test_a_step_of_the_clock_brings_a_gap_and_no_burst(tmp_path):
    period, hour = "count=1 periods=2", 3600
    steps = f"{period} step={hour} periods=2 {period} step={-2 * hour} periods=2 {period}"
    done = host(f"folder={tmp_path} interval=100 create backend start {steps} stop collections")
    assert int(done.stdout.split()[-2]) < hour  # catching up would take ten times as many
    profiles = sorted(map(library.Profile, tmp_path.iterdir()), key=lambda each: each.time_ns)
    assert [profile.stacks().total() for profile in profiles] == [1, 1, 1]
    first_ns = profiles[0].time_ns
    assert [round((each.time_ns - first_ns) / 1e9 / hour) for each in profiles] == [0, 1, 2]
    assert all(0 < profile.duration_ns < hour * 1e9 / 2 for profile in profiles)


def test_a_callback_may_end_the_program():
    done = host("interval=100 callback=exit create backend start count=1 periods=1000")
    assert "profile counter" in done.stdout


def example(name, server, **variables):
    program = library.program(ROOT / "examples" / name)
    library.run(program, server.url, 1, env={**os.environ, **variables})


def test_the_agent_example_tags_its_requests_and_spans(server, tmp_path):
    if "thread" in library.sanitizers():
        pytest.skip("ThreadSanitizer holds ticks back until a short span is over")
    example("agent.c", server, PYROMETER_OUTPUT_FOLDER=str(tmp_path / "out"))
    assert server.label_values("route") == ["/checkout", "/search"]
    search = stacks_on(server, '{service_name="shop", region="eu", route="/search"}')
    assert search.share("main", "search") > 0.9
    files = (tmp_path / "out").glob("shop.process_cpu.*")
    spans = set().union(*(library.Profile(file).label_values("span_id") for file in files))
    assert spans == {f"{span:016x}" for span in range(1, 11)}


def test_the_backend_example_brings_its_own_profile(server):
    example("own_backend.c", server)
    found = server.stacks(profile_type="database:rows:count:rows:count")
    assert found == {"orders;select": 100 * 40, "orders;insert": 100, "users;select": 100 * 3}
