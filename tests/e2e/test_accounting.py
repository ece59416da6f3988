"""Shares and totals match the kernel's, and every thread and process is followed."""

import os
import signal
import subprocess
import time
from pathlib import Path

import pytest
from support.profiling import as_ordinary_user, finish_recording, open_folder, record, start


@pytest.mark.vm
def test_known_shares_come_out(mode, build, near):
    recording = record(mode, build(), "shares", 1400, 3_000_000)
    for name, parts in [("one_part", 1), ("two_parts", 2), ("four_parts", 4)]:
        assert recording.stacks.share(name) == pytest.approx(parts / 7, abs=0.03)
    assert recording.stacks.total() == near(recording.kernel_ns)


@pytest.mark.parametrize("workload", ["threads", "forks"])
def test_tasks_that_live_20_ms_arrive_with_their_time_and_names(mode, build, workload, near):
    recording = record(mode, build(), workload, 20, 25, hz=100)
    assert recording.stacks.total() == near(recording.kernel_ns)
    assert recording.stacks.through("burn", "spin") > 0.8 * recording.kernel_ns
    assert not recording.stacks.through("[truncated]")


@pytest.mark.vm
def test_programs_that_a_script_runs_for_20_ms_are_whole_and_named(mode, build):
    script = f"for i in $(seq 25); do {build()} burn 20; done"
    stacks = record(mode, "sh", "-c", script, hz=100).stacks
    assert stacks.through("workloads", "_start", "main", "burn", "spin") > 0.8 * 25 * 20e6


def test_the_loader_is_seen_before_main(mode):
    script = "for i in $(seq 60); do sqlite3 -version; done"
    stacks = record(mode, "sh", "-c", script, hz=5000).stacks
    before_libc = [
        s for s in stacks if s[:2] == ("sqlite3", "_start") and "__libc_start_main" not in s
    ]
    assert before_libc


@pytest.mark.vm
def test_time_in_the_kernel_has_kernel_frames_under_its_caller(bpf, build):
    stacks = record(bpf, build(), "in_kernel", 300).stacks
    under_call = [s[s.index("syscall") + 1 :] for s in stacks if "syscall" in s and "main" in s]
    assert any(
        "getppid" in frame or "svc" in frame or "syscall_64" in frame
        for s in under_call
        for frame in s
    )


def test_kernel_time_that_an_ordinary_user_cannot_sample_is_still_counted(perf, build, near):
    recording = record(perf, build(), "in_kernel", 300)
    assert recording.stacks.total() == near(recording.kernel_ns)


def test_subprocesses_can_be_left_out_while_threads_stay(mode, build):
    flags = ["--detect-subprocesses=false"]
    assert not record(mode, build(), "forks", 50, 2, flags=flags).stacks.through("burn")
    assert record(mode, build(), "threads", 50, 2, flags=flags).stacks.through("burn") > 80e6


def start_waiting(mode, build, milliseconds):
    """Starts a process that has an idle thread and child, and attaches a recording to it."""
    user = as_ordinary_user() if mode == "perf" else {}
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    target = subprocess.Popen([build(), "waiting", str(milliseconds)], **pipes, **user)
    assert target.stdout.readline() == b"ready\n"
    output = open_folder() / "profile.folded"
    run = start(mode, "record", "--sample-rate", 1000, "-o", output, "--pid", target.pid)
    assert "recording in" in run.stderr.readline()
    return target, run, output


@pytest.mark.vm
def test_attaching_finds_old_threads_old_children_and_new_threads(mode, build, near):
    target, run, output = start_waiting(mode, build, 150)
    target.communicate(b"go")
    stacks = finish_recording(run, output).stacks
    old_child = stacks.through("_start", "main", "burn_after_a_line", "spin")
    old_thread = stacks.through("burn_after_a_line", "spin") - old_child
    new_thread = stacks.through("thread_main", "spin")
    assert [old_child, old_thread, new_thread] == [near(150e6, 0.2)] * 3


def test_samples_that_do_not_fit_the_ring_are_counted(mode, build, near):
    target, run, output = start_waiting(mode, build, 500)
    run.send_signal(signal.SIGSTOP)
    kernel_ns = float(target.communicate(b"go")[0]) * 1e9
    run.send_signal(signal.SIGCONT)
    stacks = finish_recording(run, output).stacks
    assert stacks.total() == near(kernel_ns)
    assert stacks.through("spin")
    if os.cpu_count() <= 2:  # rings grow with the machine
        assert stacks.through("[lost]") + stacks.through("[unsampled]") > 0.2 * kernel_ns


def test_the_target_runs_on_when_the_profiler_is_killed(mode, build):
    target, run, _ = start_waiting(mode, build, 50)
    children = Path(f"/proc/{run.pid}/task/{run.pid}/children")
    helpers = children.read_text().split() if children.exists() else []
    run.kill()
    run.communicate()
    target.communicate(b"go")
    assert target.returncode == 0
    while any(is_running(pid) for pid in helpers):
        time.sleep(0.01)


def is_running(pid):
    try:
        return "State:\tZ" not in Path(f"/proc/{pid}/status").read_text()
    except OSError:
        return False
