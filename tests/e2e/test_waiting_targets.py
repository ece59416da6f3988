"""Whose waits are profiled, and when they arrive."""

import signal
import subprocess
import time
from pathlib import Path

import pytest
from support import profiling, pyrometer
from support.profiling import Stacks, open_folder, start
from support.server import END_OF_TIME_MS
from support.waiting import (
    MS,
    OFF_CPU,
    WAITS,
    WALL,
    WALL_SAMPLES,
    blocked,
    record,
    spent_by_function,
    stacks_on,
    until,
    waits,
)


def finish(run):
    run.send_signal(signal.SIGTERM)
    stderr = run.communicate(timeout=120)[1]
    assert run.returncode == 0, stderr


@pytest.mark.vm
@pytest.mark.parametrize("end", ["stays blocked", "is killed"])
def test_a_wait_that_began_before_us_arrives_upload_by_upload(bpf, server, end):
    threads = 50
    flags = ["--profile", "offcpu", "--server-address", server.url, "--upload-interval", "100ms"]
    with blocked(waits(), "stuck", threads) as target:
        launched = time.monotonic_ns()
        run = start(bpf, "connect", "--pid", target.pid, *flags)
        run.stderr.readline()
        attached, totals = time.monotonic_ns(), set()
        until(lambda: totals.add(server.total("{}", OFF_CPU)) or len(totals) > 4)
        last_seen = time.monotonic_ns()
        if end == "is killed":
            target.kill()
            run.wait()
        finish(run)
    longest, stacks = time.monotonic_ns() - launched, stacks_on(server)
    each = stacks.through("waits", "measure", "for_ever", "pause") / threads
    assert last_seen - attached <= each <= longest
    assert stacks.through("main", "for_input", "read") == pytest.approx(each, rel=0.2)
    assert stacks.whole_share() == 1


def test_profilers_do_not_see_or_disturb_each_others_targets(bpf):
    with blocked(waits(), "stuck", 2) as one, blocked(waits(), "stuck", 8) as other:
        runs = []
        for target, threads in [(one, 2), (other, 8), (one, 2)]:
            output = open_folder() / "p.folded"
            flags = ["--profile", "offcpu", "--duration", "300ms", "-o", output]
            runs.append((start(bpf, "record", "--pid", target.pid, *flags), output, threads))
        for run, output, threads in runs:
            stacks = profiling.finish_recording(run, output).stacks
            assert stacks.through("for_input") >= 300 * MS
            assert round(stacks.through("for_ever") / stacks.through("for_input")) == threads
            assert stacks.share("for_ever") + stacks.share("for_input") == pytest.approx(1)


@pytest.mark.parametrize("with_subprocesses", [True, False])
def test_children_are_followed_unless_that_is_turned_off(with_subprocesses):
    flags = [f"--detect-subprocesses={str(with_subprocesses).lower()}"]
    stacks = record("sh", "-c", "sleep 0.1; true", flags=flags).off_cpu
    assert stacks.through("sh") > 90 * MS
    assert (stacks.through("sleep") > 90 * MS) == with_subprocesses
    assert {stack[0] for stack in stacks} <= {"sh", "sleep"}


def test_children_that_are_already_there_are_found(bpf):
    with blocked("sh", "-c", f"{waits()} stuck 1; true") as target:
        stacks = record(flags=["--pid", target.pid, "--duration", "200ms"]).off_cpu
    assert stacks.through("sh") > 0
    assert stacks.through("waits", "for_ever") > 0


def test_waits_are_named_inside_a_pid_namespace(bpf):
    output = open_folder() / "p.folded"
    unshare = ["unshare", "--pid", "--fork", "--mount-proc"]
    if subprocess.run([*unshare, "true"], capture_output=True, check=False).returncode:
        pytest.skip("no right to make a PID namespace")
    flags = ["--mode", bpf, "--profile", "offcpu", "-o", output]
    command = [*unshare, profiling.public_binary(), "record", *flags, waits(), "killed", "700"]
    subprocess.run(command, capture_output=True, check=True)
    stacks = Stacks.of_folded(output.read_text())
    assert stacks.through("waits", "main", "until_killed") > 690 * MS
    assert stacks.through("waits", "main", "for_ever") > 0


@pytest.mark.parametrize(("kinds", "has_hooks"), [("cpu", False), ("offcpu", True)])
def test_only_a_profile_of_waits_hooks_the_scheduler(bpf, kinds, has_hooks):
    flags = ["--profile", kinds, "-o", "/dev/null"]
    run = start(bpf, "record", *flags, "sh", "-c", "echo; cat", stdin=subprocess.PIPE)
    run.stdout.readline()
    links = []
    for path in Path(f"/proc/{run.pid}/fd").iterdir():
        links += [path.readlink().name] if path.exists() else []
    run.communicate()
    assert any("link" in name for name in links) == has_hooks
    assert (links.count("anon_inode:bpf-prog") > 1) == has_hooks


@pytest.mark.parametrize("way", ["exec", "record and upload"])
def test_the_server_gets_nanoseconds_and_counts_under_their_types(bpf, server, way):
    flags, address = ["--profile", "offcpu,wall"], ["--server-address", server.url]
    program, folder = [waits(), "lengths", 3], open_folder()
    if way == "exec":
        stdout = start(bpf, "exec", *flags, *address, *program).communicate()[0]
    else:
        stdout = start(bpf, "record", *flags, "-o", folder / "p.pb.gz", *program).communicate()[0]
        pyrometer("upload", *folder.iterdir(), *address)
    listed = server.rpc("ProfileTypes", {"start": 1, "end": END_OF_TIME_MS})["profileTypes"]
    assert {each["ID"] for each in listed} == {OFF_CPU, WAITS, WALL, WALL_SAMPLES}

    def of_few_long(kind):
        return stacks_on(server, kind).through("few_long")

    assert 89 * MS < of_few_long(OFF_CPU) <= spent_by_function(stdout)["few_long"].all + 30 * MS
    assert of_few_long(WALL) >= of_few_long(OFF_CPU)
    assert of_few_long(WAITS) >= 3
    assert of_few_long(WALL_SAMPLES) == pytest.approx(of_few_long(WALL) / (10 * MS), abs=2)
