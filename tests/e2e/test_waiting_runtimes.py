"""Waits have their language's frames, whether they end or go on."""

import shutil
import subprocess

import pytest
from support.profiling import PROGRAMS, open_folder, start
from support.waiting import MS, stacks_on, until


@pytest.fixture
def check_sleepers(bpf, server):
    def check(command, *paths):
        """Each path is frames in order, and the last is part of the name of a kernel frame."""

        def waited(stacks, *path):
            *frames, reason = path
            explained = {s: ns for s, ns in stacks.items() if reason in " ".join(s)}
            return type(stacks)(explained).through(*frames)

        flags = ["--profile", "offcpu", "--server-address", server.url]
        flags += ["--upload-interval", "200ms"]
        run = start(bpf, "exec", *flags, *command, stdin=subprocess.PIPE)
        try:
            until(lambda: all(waited(stacks_on(server), *path) > 300 * MS for path in paths), 60)
        finally:
            run.communicate(timeout=120)
        assert stacks_on(server).share("[lost]") < 0.05

    return check


def test_python(check_sleepers, python):
    check_sleepers(
        [python.path, PROGRAMS / "python" / "sleepers.py"],
        ("Thread.run", "for_ever", "futex"),
        ("<module>", "napping", "sys_"),
    )


def test_ruby(check_sleepers, ruby):
    check_sleepers(
        [ruby.path, PROGRAMS / "ruby" / "sleepers.rb"],
        ("Object#for_ever", "sys_"),  # a futex, or a poll if it is the one to wait for signals
        ("Object#napping", "sys_"),
    )


def test_go(check_sleepers):
    if not shutil.which("go"):
        pytest.skip("no compiler for Go")
    program = open_folder() / "sleepers"
    subprocess.run(["go", "build", "-o", program, PROGRAMS / "sleepers.go"], check=True)
    check_sleepers(
        [program],
        ("main.forEver", "syscall.read", "pipe_read"),
        ("main.napping", "syscall.Nanosleep", "nanosleep"),
    )
