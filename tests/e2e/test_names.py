"""Frames are named from the very file that a process has mapped."""

import os
import re
import shutil
import signal
import subprocess

import pytest
from support import PYROMETER, library
from support.profiling import (
    IS_ROOT,
    PROGRAMS,
    Stacks,
    as_ordinary_user,
    finish_recording,
    open_folder,
    record,
    start,
)


def needs_namespaces():
    if not IS_ROOT or subprocess.run(["unshare", "-mpf", "true"]).returncode:
        pytest.skip("needs the right to create namespaces")


def test_an_unnamed_function_is_one_frame_at_its_start(mode, build):
    stacks = record(mode, build("stripped"), "burn", 200).stacks
    symbols = subprocess.run(["nm", build()], capture_output=True, text=True, check=True).stdout
    start_of = {
        name: int(address, 16) for address, name in re.findall(r"(\w+) [Tt] (\w+)", symbols)
    }
    burn, spin = (f"workloads+{start_of[name]:#x}" for name in ("burn", "spin"))
    assert stacks.share("_start", burn, spin) > 0.9


def test_a_binary_that_was_replaced_before_attaching_keeps_its_own_names(mode, build):
    path = shutil.copy(build(), open_folder())
    user = as_ordinary_user() if mode == "perf" else {}
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    target = subprocess.Popen([path, "waiting", "60"], **pipes, **user)
    target.stdout.readline()
    shutil.move(shutil.copy(build("static"), open_folder()), path)

    output = open_folder() / "profile.folded"
    run = start(mode, "record", "--sample-rate", 1000, "-o", output, "--pid", target.pid)
    run.stderr.readline()
    target.communicate(b"go")
    assert finish_recording(run, output).stacks.share("burn", "spin") > 0.9


def test_a_path_that_is_reused_gives_each_program_its_own_stacks(mode, build):
    path = open_folder() / "app"
    run = f"{path} recursion 100 2 && rm {path}"
    script = f"cp {build()} {path} && {run} && cp {build('static')} {path} && {run}"
    stacks = record(mode, "sh", "-c", script).stacks
    assert stacks.through("app", "_start", "main", "descend", "spin") > 170e6


def test_a_library_keeps_its_names_when_another_takes_its_address(bpf):
    folder = open_folder()
    compile_to = ["gcc", PROGRAMS / "plugins.c", "-o"]
    subprocess.run([*compile_to, folder / "plugins"], check=True)
    for name in "first", "other":
        library = [folder / f"{name}.so", "-shared", "-fPIC", f"-DPLUGIN={name}"]
        subprocess.run([*compile_to, *library], check=True)
    output = folder / "profile.folded"
    run = start(bpf, "record", "-o", output, "./plugins", cwd=folder, stdin=subprocess.PIPE)
    run.stdout.readline()

    # The profiler hears of the first library only once the other is in its place.
    run.send_signal(signal.SIGSTOP)
    os.waitid(os.P_PID, run.pid, os.WSTOPPED)
    print(file=run.stdin, flush=True)
    run.stdout.readline()
    run.send_signal(signal.SIGCONT)
    stacks = finish_recording(run, output).stacks
    assert stacks.share("run", "first") > 0.3
    assert stacks.share("run", "other") > 0.3


def test_kernel_frames_whose_names_are_hidden_become_one(bpf):
    without_syslog = ["setpriv", "--bounding-set", "-syslog"]
    symbol = subprocess.run([*without_syslog, "tail", "-1", "/proc/kallsyms"], capture_output=True)
    if not symbol.stdout.startswith(b"0" * 16):
        pytest.skip("the kernel does not hide its addresses")
    command = [PYROMETER, "record", "--mode", bpf, "--sample-rate", "1000", "-o", "-"]
    copy = ["dd", "if=/dev/urandom", "of=/dev/null", "bs=1M", "count=30"]
    done = subprocess.run([*without_syslog, *command, *copy], capture_output=True, text=True)
    stacks = Stacks.of_folded(done.stdout)
    assert stacks.share("dd", "[kernel]") > 0.5
    assert not stacks.through("[kernel]", "[kernel]")


def test_a_program_in_other_namespaces_is_read_from_its_own_files(bpf, build):
    needs_namespaces()
    folder = open_folder()
    shutil.copy("/bin/true", folder / "app")  # what that path is outside
    script = f"mount -t tmpfs none {folder} && cp {build()} {folder}/app && {folder}/app burn 200"
    stacks = record(bpf, "unshare", "-mpf", "sh", "-c", script).stacks
    assert stacks.through("app", "_start", "main", "burn", "spin") > 170e6


def test_the_profiler_works_as_the_first_process_of_a_container(bpf, build):
    needs_namespaces()
    inside = ["unshare", "-pf", "--mount-proc", PYROMETER, "record", "--mode", bpf, "-o", "-"]
    script = f"{build()} forks 100 2 >/dev/null"
    done = subprocess.run([*inside, "sh", "-c", script], capture_output=True, text=True, check=True)
    assert Stacks.of_folded(done.stdout).share("workloads", "_start", "forks", "spin") > 0.8


@pytest.mark.parametrize("way", ["bpf", "perf", "preload"])
def test_a_pid_that_is_used_again_keeps_nothing_of_its_last_process(way, bpf, build):
    needs_namespaces()
    as_pid = f"{library.program('same_pid.c', '-fno-sanitize=all', linked=False)} 5000"
    code = "import time\ndef {0}():\n while time.process_time() < 0.25: sum(range(999))\n{0}()"
    first, last = (f"/usr/bin/python3 -Sc '{code.format(name)}'" for name in ("first", "last"))
    script = f"{as_pid} {first} && {as_pid} {build()} burn 200 >/dev/null && {as_pid} {last}"
    inside = ["unshare", "-pf", "--mount-proc", PYROMETER, "record", "--mode", way, "-o", "-"]
    flags, outer = ([], ("first", "last")) if way == "bpf" else (["--native-only"], ("_start",))
    stacks = Stacks.of_folded(library.run(*inside, *flags, "sh", "-c", script).stdout)
    assert stacks.through("workloads", "_start", "burn") > 130e6
    assert all(stacks.through("python3", name) > 130e6 for name in outer)
    assert stacks.whole_share() > 0.9 and not stacks.through("first", "last")
    assert stacks.through("burn") == stacks.through("workloads", "burn")


@pytest.mark.parametrize("section", [".eh_frame", ".eh_frame_hdr", ".symtab", "section headers"])
def test_a_corrupt_binary_costs_frames_but_not_time(mode, build, section):
    path = open_folder() / "corrupt"
    content = bytearray(build().read_bytes())
    table = subprocess.run(["readelf", "-SW", build()], capture_output=True, text=True).stdout
    if found := re.search(rf"{re.escape(section)} +\w+ +\w+ (\w+) (\w+)", table):
        offset, size = (int(field, 16) for field in found.groups())
    else:
        offset = int.from_bytes(content[40:48], "little")
        size = len(content) - offset
    content[offset + 12 : offset + size] = bytes((at * 89) % 251 for at in range(size - 12))
    path.write_bytes(content)
    path.chmod(0o755)
    recording = record(mode, path, "recursion", 150, 3)
    assert recording.stacks.through("corrupt") > 0.85 * recording.kernel_ns
