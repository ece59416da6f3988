"""Preload mode: profiles from inside a program that was not built for it."""

import os
import signal
import subprocess

import pytest
from support import PYROMETER, assert_fails_with_one_line, library, pyrometer
from support.profiling import (
    IS_ROOT,
    NOBODY,
    PROGRAMS,
    SLOW_QUERY,
    Stacks,
    open_folder,
    record,
    start,
)

HEAP = "memory:alloc_space:bytes:space:bytes"


@pytest.fixture(scope="module")
def in_container():
    """Returns a function that runs pyrometer where BPF and perf events are forbidden."""
    wrapper = open_folder() / "deny_perf"
    subprocess.run(["gcc", "-o", wrapper, PROGRAMS / "deny_perf.c"], check=True)
    return lambda *args, check=True: library.run(wrapper, PYROMETER, *args, check=check)


@pytest.mark.parametrize("name", [pytest.param("gcc", marks=pytest.mark.vm), "bare", "musl"])
@pytest.mark.parametrize(
    ("workload", "frames"),
    [
        (["recursion", 100, 2000], ["main", *["descend"] * 2000]),
        (["unwritten_local", 100], ["main", "unwritten_local"]),
        (["signalled", 100, 1], ["main", "signalled", "handler"]),
        (["realigned", 100, 40], ["main", "realigned"]),
    ],
    ids=["deep", "unwritten", "alternate stack", "realigned"],
)
def test_stacks_are_whole(build, name, workload, frames):
    if (name, workload[0]) == ("bare", "realigned"):
        frames = ["realigned"]  # only CFI can tell where such a frame's caller is
    stacks = record("preload", build(name), *workload).stacks
    assert stacks.share("workloads", *frames, "burn") > 0.9


def test_a_stock_binary_is_whole():
    stacks = record("preload", "sqlite3", ":memory:", SLOW_QUERY.format(rows=300_000)).stacks
    assert stacks.whole_share() > 0.99
    assert stacks.share("sqlite3", "_start", "sqlite3_step") > 0.9


@pytest.mark.parametrize("workload", ["threads", "forks"])
def test_brief_threads_and_children_add_up(build, workload):
    recording = record("preload", build(), workload, 20, 20, hz=100)
    assert recording.stacks.total() == pytest.approx(recording.kernel_ns, rel=0.06)
    assert recording.stacks.through("burn") > 0.85 * recording.kernel_ns


def test_subprocesses_can_be_left_out(build):
    stacks = record(
        "preload", build(), "forks", 50, 2, flags=["--detect-subprocesses=false"]
    ).stacks
    assert not stacks.through("burn")


@pytest.mark.vm
def test_it_is_the_last_resort_where_bpf_and_perf_events_are_forbidden(in_container, build):
    done = in_container("record", "-o", "-", "sh", "-c", f"{build()} shares 700 300000 >&2")
    assert "preload mode" in done.stderr
    assert "perf_event_open" in done.stderr
    stacks = Stacks.of_folded(done.stdout)
    assert stacks.through("workloads", "_start", "main", "shares") == pytest.approx(700e6, rel=0.1)


def test_a_mode_that_was_asked_for_has_no_fallback(in_container):
    done = in_container("record", "-o", "-", "--mode", "perf", "true", check=False)
    assert_fails_with_one_line(done, "perf event")


def test_a_static_program_is_refused_with_the_remedy(in_container, build):
    done = pyrometer("record", "-o", "-", "--profile", "heap", build("static"), check=False)
    assert_fails_with_one_line(done, "statically linked", "libpyrometer")
    assert_fails_with_one_line(
        in_container("record", "-o", "-", build("static"), check=False), "perf event"
    )


def test_a_program_with_address_sanitizer_still_starts(build):
    assert record("preload", build("asan"), "burn", 100).stacks.through("main", "burn")


def test_a_program_that_is_killed_keeps_its_profile(build):
    output = open_folder() / "profile.folded"
    script = f"ulimit -t 1; exec {build()} burn 60000"
    run = start("preload", "record", "-o", output, "sh", "-c", script)
    run.communicate()
    assert run.returncode == -signal.SIGKILL
    assert Stacks.of_folded(output.read_text()).through("burn") > 0.8e9


def test_the_program_gets_no_thread_and_no_descriptor():
    show = ["sh", "-c", "ls /proc/$$/task | wc -l; ls /proc/$$/fd"]
    output = open_folder() / "profile.folded"
    profiled = pyrometer(
        "record", "-o", output, "--mode", "preload", "--profile", "cpu,heap,lock", *show
    )
    assert profiled.stdout == library.run(*show).stdout


def test_programs_that_outlive_the_profiler_start_quietly(build):
    variables = pyrometer("record", "-o", "/dev/null", "--mode", "preload", "env", "-0").stdout
    inherited = dict(entry.split("=", 1) for entry in variables.split("\0") if entry)
    assert "LD_PRELOAD" in inherited
    assert library.run(build(), "forks", 1, 2, env=inherited).stderr == ""


def test_wall_time_has_the_sleep_which_is_not_cut_short():
    output = open_folder() / "profile.folded"
    pyrometer("record", "-o", output, "--mode", "preload", "--profile", "wall", "sleep", "0.4")
    assert (
        Stacks.of_folded(output.read_text()).through("sleep", "_start", "clock_nanosleep") > 0.25e9
    )


def test_exec_uploads_every_kind(server, build):
    flags = ["--server-address", server.url, "--profile", "cpu,wall,heap", "--heap-interval", 4096]
    sudo = {"SUDO_UID": str(NOBODY), "SUDO_GID": str(NOBODY)} if IS_ROOT else {}
    pyrometer("exec", *flags, build(), "in_libc", 200, env={**os.environ, **sudo})
    assert {kind.split(":")[0] for kind in server.profile_types()} == {
        "process_cpu",
        "wall",
        "memory",
    }
    assert any(stack.endswith("main;in_libc") for stack in server.stacks(profile_type=HEAP))


@pytest.mark.parametrize(
    ("args", "words"),
    [
        (["--profile", "cpu,disk", "true"], ["disk", "heap"]),
        (["--profile", "heap", "--pid", os.getpid()], ["running process", "exec"]),
        (["--profile", "cpu,heap", "-o", "-", "true"], ["a file each"]),
    ],
)
def test_bad_input_gets_one_line(args, words):
    assert_fails_with_one_line(pyrometer("record", *args, check=False, cwd=open_folder()), *words)
