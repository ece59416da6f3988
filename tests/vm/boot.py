"""boot.py MACHINE GUEST_FOLDER BUILD_FOLDER [PYTEST_ARG...] runs pytest in a guest of QEMU.

It prints pytest's output and exits with its status. The kernel's log stays in the build's
folder, as console.log. With `-- COMMAND...` for pytest's arguments, it runs that instead.
"""

import os
import platform
import re
import shlex
import shutil
import socket
import subprocess
import sys
import tempfile
import threading
from pathlib import Path

from support import ROOT
from vm.compile_server import Compiler

BOARDS = {"x86_64": ("q35", "ttyS0"), "aarch64": ("virt,gic-version=max", "ttyAMA0")}
# The signing of pointers is on, but with a hash that is quick to emulate.
EMULATED_CPUS = {"x86_64": "Nehalem", "aarch64": "max,pauth-impdef=on,sve=off"}
OPTS_IN = re.compile(r"mark\.vm|\bguest\b")
STATUS = "exit status in the guest: "
SILENCE_LIMIT_S = 600
PASSED_ON = ["CI", "COLUMNS", "PYRO_TEST_LONG"]


def has_kvm(machine):
    flags = Path("/proc/cpuinfo").read_text().split()
    has_hardware = machine != "x86_64" or "vmx" in flags or "svm" in flags
    is_native = machine == platform.machine()
    return is_native and has_hardware and os.access("/dev/kvm", os.R_OK | os.W_OK)


def processor(machine):
    if has_kvm(machine):
        return ["-accel", "kvm", "-cpu", "host", "-smp", "2"]
    # The guest's clock counts instructions, so what it measures does not depend on the host's load.
    # With that, QEMU 7 does not share time fairly among several CPUs.
    return [
        "-accel",
        "tcg",
        "-cpu",
        EMULATED_CPUS[machine],
        "-icount",
        "shift=" + os.environ.get("SHIFT", "1"),
    ]


def pytest_command(arguments):
    """Only files that may have tests for the guest are read, as others import what it lacks."""
    files = sorted((ROOT / "tests" / "e2e").glob("test_*.py"))
    chosen = " ".join(
        f"tests/e2e/{file.name}" for file in files if OPTS_IN.search(file.read_text())
    )
    options = ["-p", "no:cacheprovider", "-o", f"testpaths={chosen}", "-m", "vm"]
    return ["python3", "-m", "pytest", *options, *arguments]


def command_script(arguments):
    command = arguments[1:] if arguments[:1] == ("--",) else pytest_command(arguments)
    variables = [f"{name}={os.environ[name]}" for name in PASSED_ON if name in os.environ]
    return f'uname -srm\n{shlex.join(["env", *variables, *command])}\necho "{STATUS}$?"\n'


def make_initrd(guest, build, arguments, work):
    """The initrd also carries all that changes from run to run, as /pyrometer."""
    top = shutil.copytree(guest / "initrd", work / "initrd")
    shutil.copy(ROOT / "tests" / "vm" / "init", top)
    project = top / "pyrometer"
    left_out = shutil.ignore_patterns("__pycache__", "fuzz", "recorded", "unit")
    for name in ("examples", "include", "scripts", "tests"):
        shutil.copytree(ROOT / name, project / name, ignore=left_out)
    (project / "tests" / "e2e" / "conftest.py").unlink()  # it needs a browser
    shutil.copy(ROOT / "pyproject.toml", project)
    (project / "build").mkdir()
    for name in ("pyrometer", "libpyrometer.so", "CMakeCache.txt"):
        shutil.copy(build / name, project / "build")
    (project / "command").write_text(command_script(arguments))
    archive = work / "initrd.cpio"
    pack = "chmod -R a+rX . && find . | cpio --quiet -o -H newc -R 0:0"
    with archive.open("wb") as file:
        subprocess.run(pack, shell=True, cwd=top, stdout=file, check=True)
    return archive


def start(machine, guest, initrd, log, ports):
    board, console = BOARDS[machine]
    kernel_flags = f"console={console} quiet panic=-1 mitigations=off cryptomgr.notests"
    command = [f"qemu-system-{machine}", "-M", board, *processor(machine), "-m", "2G"]
    command += ["-nodefaults", "-display", "none", "-nic", "none", "-no-reboot"]
    command += ["-kernel", "kernel", "-initrd", initrd, "-serial", f"file:{log}"]
    command += ["-append", f"{kernel_flags} pyrometer_test_guest"]
    command += ["-drive", "file=root.img,format=raw,if=virtio,snapshot=on"]
    command += ["-device", "virtio-serial"]
    for name, end in ports.items():
        command += ["-chardev", f"socket,id={name},fd={end.fileno()}"]
        command += ["-device", f"virtserialport,chardev={name},name={name}"]
    descriptors = [end.fileno() for end in ports.values()]
    return subprocess.Popen(command, cwd=guest, stdin=subprocess.DEVNULL, pass_fds=descriptors)


def relay(connection):
    """Prints the guest's output as it comes. Returns the command's status, if it gave one."""
    connection.settimeout(SILENCE_LIMIT_S)
    tail = b""
    try:
        while data := connection.recv(1 << 16):
            os.write(sys.stdout.fileno(), data)
            tail = (tail + data)[-100:]
    except TimeoutError:
        return None
    found = re.search(rf"{STATUS}(\d+)\n$".encode(), tail)
    return int(found[1]) if found else None


def main(machine, guest, build, *arguments):
    guest, log = Path(guest).resolve(), Path(build).resolve() / "console.log"
    (output, guest_output), (jobs, guest_jobs) = socket.socketpair(), socket.socketpair()
    with tempfile.TemporaryDirectory(prefix="pyrometer-vm-") as name:
        work = Path(name)
        initrd = make_initrd(guest, Path(build), arguments, work)
        (work / "tmp").mkdir()
        compiler = Compiler(f"{machine}-linux-gnu-gcc", guest / "root", work / "tmp")
        threading.Thread(target=compiler.serve, args=[jobs], daemon=True).start()
        with guest_output, guest_jobs:
            ports = {"output": guest_output, "compiler": guest_jobs}
            qemu = start(machine, guest, initrd, log, ports)
        try:
            status = relay(output)
        finally:
            qemu.kill()
            qemu.wait()
    if status is None:
        last_words = log.read_text(errors="replace")[-5000:]
        sys.exit(f"{last_words}\nthe {machine} guest stopped before its tests ended")
    sys.exit(status)


if __name__ == "__main__":
    main(*sys.argv[1:])
