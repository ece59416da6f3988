"""Joining .NET, Node.js and the JVM while they run, each as pid 1 of a container."""

import os
import re
import signal
import subprocess
import time
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import pytest
from support import container, jit, machine, profiling
from support.profiling import IS_ROOT, NOBODY, open_folder, public_binary

shop = jit.shops("dotnet", "node", "java")
dotnet_shop, node_shop, java_shop = jit.shops("dotnet"), jit.shops("node"), jit.shops("java")
askable_shop = jit.shops("dotnet", "java")

OPTIONS = {"dotnet": [], "node": jit.NODE_FLAGS, "java": [jit.FRAME_POINTERS]}
AS_NOBODY = ["setpriv", f"--reuid={NOBODY}", f"--regid={NOBODY}", "--clear-groups"]

pytestmark = pytest.mark.skipif(not IS_ROOT, reason="needs root")


@dataclass
class Running:
    process: subprocess.Popen
    pid: int

    def maps(self):
        return jit.maps_in(f"/proc/{self.pid}/root/tmp")

    def has_jvm_listener(self):
        return Path(f"/proc/{self.pid}/root/tmp/.java_pid1").exists()

    def work(self, seconds):
        """Waits until it has used this much more CPU time."""

        def used():
            fields = Path(f"/proc/{self.pid}/stat").read_text().rsplit(")", 1)[1].split()
            return int(fields[11]) / os.sysconf("SC_CLK_TCK")

        goal = used() + seconds
        while used() < goal:
            assert self.process.poll() is None
            time.sleep(0.01)

    def record(self, mode, meanwhile=lambda: None):
        output = open_folder() / "profile.folded"
        words = ["--sample-rate", 1000, "-o", output, "--pid", self.pid]
        run = profiling.start(mode, "record", *words)
        assert "recording" in run.stderr.readline()
        meanwhile()
        self.work(0.3)
        run.send_signal(signal.SIGINT)
        return profiling.finish_recording(run, output)

    def doctor(self):
        """Returns what doctor says of its runtime, as one line."""
        words = [public_binary(), "doctor", "--pid", str(self.pid)]
        report = subprocess.run(words, capture_output=True, text=True, timeout=240).stdout
        return " ".join(re.search(r"(?m)^runtime (.*(\n .*)*)", report)[1].split())


@contextmanager
def running(shop, *options, **variables):
    """Runs the shop as another user. In the end it must finish as if nothing had happened."""
    command = [*AS_NOBODY, *shop.command("shares", 0, *options)]
    settings = {"stdin": subprocess.PIPE, "env": os.environ | variables, "cwd": open_folder()}
    with container.start(*command, **settings) as process:
        try:
            assert process.stdout.readline() == "ready\n", process.stderr.read()
            yield Running(process, container.first_pid(process))
            stdout, stderr = process.communicate(timeout=120)
        finally:
            process.kill()
    assert (process.returncode, len(stdout.splitlines()), stderr) == (0, 1, ""), stdout


def assert_named(shop, stacks):
    assert stacks.share(shop.frame("shares"), shop.frame("browse")) > 0.1
    assert stacks.share("[unknown]") < 0.05


def test_joining_names_its_frames_each_time_and_leaves_no_file(shop, bpf):
    with running(shop, *OPTIONS[shop.language]) as target:
        maps = target.maps()
        assert re.match(r"ok (\.NET|Node\.js|JVM), with named frames", target.doctor())
        assert not target.has_jvm_listener()
        for mode in (bpf, "perf") if not profiling.refusal("perf") else (bpf, bpf):
            done = target.record(mode)
            assert_named(shop, done.stacks)
            assert "warning" not in done.stderr
            assert target.maps() == maps


def test_ebpf_asks_only_with_attach(askable_shop, server, bpf):
    with running(askable_shop, *OPTIONS[askable_shop.language]) as target:
        with machine.Ebpf(server.url, target.pid, "--tag", "asked=no") as ebpf:
            target.work(0.3)
            assert not target.maps()
        assert "pass --attach" in ebpf.log
        assert not target.has_jvm_listener()
        assert machine.stacks(server, asked="no").share("[unknown]") > 0.5

        with machine.Ebpf(server.url, target.pid, "--tag", "asked=yes", "--attach"):
            target.work(0.3)
        assert_named(askable_shop, machine.stacks(server, asked="yes"))
        assert not target.maps()


def test_a_plain_jvm_is_followed_as_it_compiles_and_the_flag_is_named(java_shop, bpf):
    with running(java_shop) as target:

        def call_new_method():
            target.work(0.1)
            print(file=target.process.stdin, flush=True)

        assert f"remedy: start it with {jit.FRAME_POINTERS}" in target.doctor()
        done = target.record(bpf, call_new_method)
    assert f"will lack their callers; start it with {jit.FRAME_POINTERS}" in done.stderr
    assert done.stacks.share("shop.Shop.refund") > 0.1
    assert done.stacks.share("[unknown]") < 0.05
    if os.uname().machine == "x86_64":
        whole = done.stacks.through("JavaMain", "shop.Shop.shares", "shop.Shop.browse")
        assert whole > 0.9 * done.stacks.through("shop.Shop.browse")


def test_a_jvm_that_forbids_attaching_gets_no_signal(java_shop, bpf):
    flag = "-XX:+DisableAttachMechanism"
    with running(java_shop, jit.FRAME_POINTERS, flag) as target:
        assert flag in target.doctor()
        assert flag in target.record(bpf).stderr
        assert not target.maps()


def test_node_without_a_map_gets_native_frames_and_the_flags(node_shop, bpf):
    remedy = f"start it with {' '.join(jit.NODE_FLAGS)}"
    with running(node_shop) as target:
        assert remedy in target.doctor()
        done = target.record(bpf)
    assert remedy in done.stderr
    assert done.stacks.through("node::Start", "[unknown]", "deflate")


def test_dotnet_without_diagnostics_gets_the_variable(dotnet_shop, bpf):
    remedy = "start it with DOTNET_PerfMapEnabled=1"
    with running(dotnet_shop, DOTNET_EnableDiagnostics="0") as target:
        assert remedy in target.doctor()
        assert remedy in target.record(bpf).stderr
