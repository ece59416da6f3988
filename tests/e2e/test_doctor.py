"""doctor says what works here, why the rest does not, and what would help."""

import os
import re
import resource
import shutil
import subprocess
from contextlib import contextmanager
from pathlib import Path

import pytest
from support import assert_fails_with_one_line, container, profiling, pyrometer
from support.doctor import doctor, examine, run
from support.profiling import (
    IS_ROOT,
    NOBODY,
    PROGRAMS,
    as_ordinary_user,
    open_folder,
    public_binary,
)
from support.targets import running

MODES = ["bpf", "offcpu", "whole machine", "perf", "memory", "preload"]
WAITER = (
    "#include <unistd.h>\n"
    'int main(void) { char c; __asm__(".skip 2048, 0x90"); write(1, "\\n", 1); read(0, &c, 1); }'
)
WAITER_32 = """
.globl _start
_start: mov $4, %eax; mov $1, %ebx; mov $line, %ecx; mov $1, %edx; int $0x80
        mov $29, %eax; int $0x80
line:   .ascii "\\n"
"""

as_root = pytest.mark.skipif(not IS_ROOT, reason="needs root")


def compiled(source, *flags):
    output = open_folder() / "waiter"
    subprocess.run(["gcc", "-w", *flags, "-", "-o", output], input=source.encode(), check=True)
    return output


@contextmanager
def setting(name, value):
    path = Path("/proc/sys/kernel", name)
    before = path.read_text()
    path.write_text(str(value))
    try:
        yield
    finally:
        path.write_text(before)


@as_root
def test_root_with_bpf_has_every_mode(bpf):
    findings = doctor()
    assert list(findings) == MODES
    assert all(map(findings.works, MODES)), findings
    assert findings.status == 0


@as_root
def test_an_ordinary_user_hears_what_root_would_add():
    findings = doctor("--pid", os.getpid(), **as_ordinary_user())
    assert re.match(r"refused .*\ncause: .*CAP_BPF and CAP_PERFMON\nremedy: ", findings["bpf"])
    assert findings["offcpu"] == findings["whole machine"] == "refused it needs bpf\n"
    assert findings.works("perf") == (not profiling.refusal("perf"))
    assert findings.works("preload")
    assert re.search(r"cause: it is another user's\nremedy: .*CAP_SYS_PTRACE", findings["access"])
    assert not findings.works("mode")
    assert findings.status == 1


@as_root
def test_the_remedy_for_an_ordinary_user_gives_every_mode(bpf, php):
    copy = Path(shutil.copy(public_binary(), open_folder()))
    if not shutil.which("setcap") or os.statvfs(copy).f_flag & os.ST_NOSUID:
        pytest.skip("needs setcap, and a file system that honours it")
    os.chown(copy, 0, NOBODY)
    copy.chmod(0o750)
    remedy = re.search(r"sudo (setcap \S+) pyrometer", doctor(**as_ordinary_user())["bpf"])
    subprocess.run([*remedy[1].split(), copy], check=True)
    with running(php.path, PROGRAMS / "php" / "kinds.php") as pid:
        findings = run(copy, "doctor", "--pid", pid, **as_ordinary_user())
    assert all(map(findings.works, findings)), findings
    assert "setcap" not in "".join(findings.values())
    assert re.fullmatch(r"ok PHP 8\.\d+\.\d+, mixed with native frames\n", findings["interpreter"])


def test_a_container_hears_of_seccomp_and_keeps_no_trace():
    script = 'before=$(ls -AR /tmp/pyrometer-0 2>&1); "$0" doctor; '
    script += '[ "$before" = "$(ls -AR /tmp/pyrometer-0 2>&1)" ]'
    findings = run(*container.command("sh", "-c", script, public_binary()))
    assert findings.status == 0
    assert "seccomp filter denies bpf" in findings["bpf"]
    assert not IS_ROOT or "--cap-add BPF --cap-add PERFMON" in findings["bpf"]
    assert "seccomp filter denies perf_event_open\nremedy: " in findings["perf"]
    assert findings.works("memory")
    assert findings.works("preload")


@as_root
def test_missing_btf_is_the_cause(bpf):
    hide = 'mount -t tmpfs tmpfs /sys/kernel/btf && exec "$0" doctor'
    findings = run("unshare", "--mount", "sh", "-c", hide, public_binary())
    if findings.works("bpf"):
        pytest.skip("libbpf found the kernel's types elsewhere")
    assert "cause: there is no BTF" in findings["bpf"]
    assert findings.works("perf")


@as_root
def test_locked_memory_that_another_profiler_has_used_up_is_the_cause(perf):
    def as_own_user():  # the kernel counts it by user
        resource.setrlimit(resource.RLIMIT_MEMLOCK, (0, 0))
        os.setuid(100_000 + owner)

    owner = os.getpid()
    command = [public_binary(), "record", "--mode", "perf", "-o", "/dev/null", "cat"]
    pipes = {"stdin": subprocess.PIPE, "stderr": subprocess.PIPE}
    with subprocess.Popen(command, preexec_fn=as_own_user, **pipes) as other:
        other.stderr.readline()
        findings = doctor(preexec_fn=as_own_user)
        other.communicate()
    if findings.works("perf"):
        pytest.skip("this host allows room for both")
    assert re.search(r"perf_event_mlock_kb.* 0 KB\nremedy: .*ulimit -l", findings["perf"])


def test_each_setting_of_a_strict_kernel_is_named(guest):
    with setting("perf_event_paranoid", 3), setting("yama/ptrace_scope", 1):
        findings = doctor(**as_ordinary_user())
    assert "sysctl kernel.perf_event_paranoid=2" in findings["perf"]
    assert re.match(r"limited .*\ncause: kernel.yama.ptrace_scope is 1\n", findings["memory"])
    with setting("kptr_restrict", 2):
        findings = doctor()
    assert re.match(r"limited .*\ncause: kernel.kptr_restrict is 2\n", findings["bpf"])


def test_an_interpreter_has_its_version(php):
    with running(php.path, PROGRAMS / "php" / "kinds.php") as pid:
        findings = examine(pid)
    assert re.match(r"\w+ PHP 8\.\d+\.\d+, ", findings["interpreter"])
    assert findings.status == 0


@pytest.mark.skipif(os.uname().machine != "x86_64", reason="the programs are for x86")
class TestBinaries:
    def test_a_stripped_program_without_unwind_data_is_named(self):
        with running(compiled(WAITER, "-xc", "-s", *profiling.NO_CFI)) as pid:
            findings = examine(pid)
        assert re.search("cause: stripped: waiter.*\nremedy: .*dbgsym", findings["symbols"])
        assert re.search("cause: .*: waiter\nremedy: .*unwind-tables", findings["unwinding"])

    def test_a_program_that_has_both_is_not(self):
        with running(compiled(WAITER, "-xc", "-static")) as pid:
            findings = examine(pid)
        assert findings["symbols"].startswith("ok")
        assert findings["unwinding"].startswith("ok")

    def test_a_32_bit_program_is_named(self):
        program = compiled(WAITER_32, "-xassembler", "-m32", "-nostdlib", "-static")
        try:
            with running(program) as pid:
                assert "32-bit" in examine(pid)["architecture"]
        except OSError:
            pytest.skip("this kernel runs no 32-bit programs")


def test_a_missing_process_is_one_line():
    assert_fails_with_one_line(pyrometer("doctor", "--pid", 2**31 - 1, check=False), "no process")
