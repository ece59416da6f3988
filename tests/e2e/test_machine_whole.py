"""`pyrometer ebpf` with no restriction, which only a guest of ./dev vm may run."""

import subprocess
from pathlib import Path

import pytest
from support import services
from support.machine import BURN, WHOLE_MACHINE, Ebpf, named, series, stacks


def busy_ns():
    """User, nice, system, interrupts and soft interrupts, of all CPUs."""
    ticks = [int(word) for word in Path("/proc/stat").read_text().split()[1:8]]
    return (sum(ticks[:3]) + sum(ticks[5:])) * 10**7


def test_every_process_and_the_kernel_are_profiled(guest, mode, group, server):
    early = services.start(group.below("early.service"), "sqlite3")
    with Ebpf(server.url, WHOLE_MACHINE, "--mode", mode, hz=200):
        before = busy_ns()
        early.work(100)
        subprocess.run([named("late"), "burn", "300"], check=True, capture_output=True)
        # Writing a file back is the work of the kernel's own threads.
        subprocess.run("head -c 60M /dev/zero >/tmp/big && sync && rm /tmp/big", shell=True)
        worked = busy_ns() - before
    assert stacks(server, service_name="late").share(*BURN) > 0.8
    assert stacks(server, service_name="early").share("sqlite3_step", "sqlite3VdbeExec") > 0.8
    assert stacks(server, service_name="kernel").through("kthread", "worker_thread")
    assert not any("swapper" in each.get("program", "") for each in series(server))
    assert server.total() == pytest.approx(worked, rel=0.3)
