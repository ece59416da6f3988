"""Off-CPU and wall profiles say where threads wait, why, and for how long."""

import re
import signal
import subprocess

import pytest
from support import DEEP_HZ
from support.interpreters import Samples
from support.profiling import Stacks, open_folder, start
from support.waiting import MS, RUNNABLE, record, spent_by_function, stolen_ns, waits

# What each function's kernel frames must mention. Their exact names vary with the kernel.
REASONS = {
    "in_sleep": "nanosleep",
    "on_mutex": "futex",
    "on_pipe": "pipe_read",
    "on_socket": "tcp_recvmsg",
    "on_disk": "sync",
    "on_fault": "handle_mm_fault",
}


@pytest.fixture(scope="module")
def reasons():
    return record(waits(), "reasons", 800, hz=DEEP_HZ)


def blocked_in(stacks, function):
    return Stacks({s: ns for s, ns in stacks.items() if function in s and RUNNABLE not in s})


@pytest.mark.vm
@pytest.mark.parametrize("function", REASONS)
def test_kernel_frames_say_why_a_thread_is_blocked(reasons, function):
    spent = reasons.truth[function]
    if spent.off_cpu - spent.queued < 20 * MS + reasons.stolen_ns and "on_" in function[:3]:
        pytest.skip("the temporary folder is in memory, or its disk is too fast to wait for")
    stacks = blocked_in(reasons.off_cpu, function)
    explained = sum(ns for s, ns in stacks.items() if REASONS[function] in " ".join(s))
    assert explained > 0.5 * stacks.total()


@pytest.mark.vm
def test_stacks_are_whole_and_have_none_of_our_machinery(reasons):
    stacks = reasons.off_cpu
    assert stacks.whole_share() > 0.98
    deep = [stack for stack in stacks if "deep_down" in stack and "in_sleep" in stack]
    assert {stack.count("descend") for stack in deep} == {1000}
    sleeps = blocked_in(stacks, "nap")
    frames = {frame for stack in sleeps for frame in stack}
    assert not [frame for frame in frames if re.search("bpf|trace|irq_work|ipi|perf_", frame)]


def time_in(stacks, function, *leaf):
    """One of the measured functions calls another."""
    inner = stacks.through("deep_down", function, *leaf) if function == "in_sleep" else 0
    return stacks.through(function, *leaf) - inner


@pytest.mark.vm
def test_each_threads_waits_add_up_to_its_own_clocks(reasons):
    for function, spent in reasons.truth.items():
        assert time_in(reasons.off_cpu, function) == reasons.near(spent.off_cpu), function


def test_waiting_for_a_cpu_is_told_from_being_blocked(reasons):
    for function, spent in reasons.truth.items():
        runnable = time_in(reasons.off_cpu, function, RUNNABLE)
        assert runnable == pytest.approx(spent.queued, abs=0.08 * spent.all), function
    assert reasons.off_cpu.through("preempted", RUNNABLE) > 0.3 * reasons.truth["preempted"].all


def test_a_threads_wall_time_is_its_lifetime(reasons):
    for function, spent in reasons.truth.items():
        assert time_in(reasons.wall, function) == reasons.near(spent.all, 0.05), function
    assert blocked_in(reasons.wall, "on_the_cpu").total() > 10 * MS


def test_many_short_waits_and_a_few_long_ones_get_their_shares(bpf):
    output, rounds, before = open_folder() / "p.pb.gz", 20, stolen_ns()
    flags = ["--profile", "offcpu", "--sample-rate", 1000, "-o", output]
    truth = spent_by_function(
        start(bpf, "record", *flags, waits(), "lengths", rounds).stdout.read()
    )
    total = sum(spent.off_cpu for spent in truth.values())
    samples, margin = Samples.of_pprof(output), 0.02 + (stolen_ns() - before) / total
    for function, spent in truth.items():
        share = samples.through(function).ns() / samples.ns()
        assert share == pytest.approx(spent.off_cpu / total, abs=margin), function
    counted = sum(sample.count for sample in samples.through("many_short"))
    assert counted == pytest.approx(200 * rounds, rel=0.5)


def test_totals_hold_when_there_are_too_many_threads_to_keep_each_ones_waits():
    recording = record(waits(), "crowd", 100, hz=100)
    waited = recording.truth["in_sleep"].off_cpu
    assert recording.off_cpu.through("in_sleep") == recording.near(waited, 0.1)


def test_a_thread_that_is_killed_while_blocked_counts():
    recording = record(waits(), "killed", 150)
    waited = recording.off_cpu.through("killed", "for_ever", "pause")
    assert waited + recording.off_cpu.through("killed", RUNNABLE) > 140 * MS
    assert waited > 0


def test_what_the_ring_has_no_room_for_shows_as_lost(bpf):
    output = open_folder() / "p.folded"
    flags = ["--profile", "offcpu", "--sample-rate", 10_000, "--max-stack-kib", 16, "-o", output]
    script = f"echo; read go; {waits()} crowd 100; echo; read stop"
    run = start(bpf, "record", *flags, "sh", "-c", script, stdin=subprocess.PIPE)
    run.stdout.readline()
    run.send_signal(signal.SIGSTOP)
    print(file=run.stdin, flush=True)
    truth = spent_by_function("".join(iter(run.stdout.readline, "\n")))
    run.send_signal(signal.SIGCONT)
    run.communicate("\n")
    stacks = Stacks.of_folded(output.read_text())
    assert stacks.through("[lost]") > 0
    waited = stacks.total() - stacks.through("sh")
    assert waited == pytest.approx(truth["in_sleep"].off_cpu, rel=0.25)
