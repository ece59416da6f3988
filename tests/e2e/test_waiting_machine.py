"""`pyrometer ebpf` profiles the waits of a cgroup, or of a whole machine."""

import subprocess

import pytest
from support import cgroup, machine
from support.machine import WHOLE_MACHINE, Ebpf
from support.waiting import MS, OFF_CPU, WALL, blocked, until, waits

pytestmark = pytest.mark.vm

FLAGS = ["--profile", "offcpu,wall", "--upload-interval", "200ms"]


@pytest.fixture
def group(bpf):
    if reason := cgroup.refusal():
        pytest.skip(reason)
    with cgroup.own_cgroup() as made:
        yield made


def waited(server, *frames, kind=OFF_CPU):
    return machine.stacks(server, kind, service_name="waits").through(*frames)


def test_a_cgroup_has_the_waits_of_its_members_and_no_others(group, server):
    with (
        blocked(*group.below("inner").command(waits(), "stuck", 3)),
        blocked(waits(), "stuck", 20),
        Ebpf(server.url, group, *FLAGS),
    ):
        group.run(waits(), "killed", 150)
        until(lambda: waited(server, "for_input") > 500 * MS)
    assert round(waited(server, "measure", "for_ever") / waited(server, "for_input")) == 3
    assert waited(server, "until_killed") > 140 * MS
    assert waited(server, "for_input", kind=WALL) == waited(server, "for_input")


def test_a_blocked_process_counts_while_it_is_in_the_cgroup(group, server):
    inside, outside = group.below("in"), group.below("out")
    with blocked(waits(), "stuck", 1) as target, Ebpf(server.url, inside, *FLAGS):
        inside.adopt(target.pid)
        until(lambda: waited(server, "for_ever", "pause"))
        outside.adopt(target.pid)
        # Uploads come in order, so after two of another process none of the first is on its way.
        inside.start("cat", stdin=subprocess.PIPE)
        totals = []

        def has_two_more_uploads():
            totals.append(machine.stacks(server, OFF_CPU, service_name="cat").total())
            return len(set(totals) - {0}) > 2

        until(has_two_more_uploads)
        on_leaving = waited(server, "for_ever")
        totals.clear()
        until(has_two_more_uploads)
    assert waited(server, "for_ever") == on_leaving


def test_the_whole_machine_has_the_waits_of_processes_but_not_the_kernels(guest, bpf, server):
    with blocked(waits(), "stuck", 3), Ebpf(server.url, WHOLE_MACHINE, *FLAGS, hz=100):
        subprocess.run([waits(), "killed", "150"], capture_output=True, check=True)
        until(lambda: waited(server, "for_input") > 500 * MS)
    assert round(waited(server, "measure", "for_ever") / waited(server, "for_input")) == 3
    assert waited(server, "until_killed") > 140 * MS
    assert machine.stacks(server, OFF_CPU).through("kthread") == 0
