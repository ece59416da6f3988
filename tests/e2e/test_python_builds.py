"""Recognising CPython however it was built, and saying so when it cannot be read."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from support import ROOT, interpreters, runtimes
from support.interpreters import marked_line
from support.profiling import PROGRAMS

FOLDER = PROGRAMS / "python"
BRIEF = FOLDER / "brief.py"


def ask(python, expression):
    command = [python.path, "-c", f"import importlib.util, sys, sysconfig; print({expression})"]
    return subprocess.run(command, check=True, capture_output=True, text=True).stdout.strip()


def setting(python, name):
    return ask(python, f"sysconfig.get_config_var({name!r})")


def headers(python):
    folder = Path(setting(python, "INCLUDEPY"))
    if not (folder / "Python.h").exists():
        runtimes.missing(f"the headers of {python.name}")
    return folder


def record_brief(mode, path, python=None):
    """`python` is the installation that a copy of its executable belongs to."""
    home = {"PYTHONHOME": ask(python, "sys.base_prefix")} if python else {}
    return interpreters.record(mode, path, "-B", BRIEF, hz=1000, env=os.environ | home)


def assert_shows_the_job(found):
    assert found.samples.through("job", "spin").lines_of("job").keys() == {
        marked_line(BRIEF, "job")
    }
    assert "warning" not in found.stderr


def assert_native_with_one_message(found, *words):
    (message,) = (line for line in found.stderr.splitlines() if "Python" in line)
    assert all(word in message for word in words), message
    assert found.samples.through("Py_BytesMain") and not found.samples.through("job")


@pytest.fixture(scope="module")
def system():
    """For the tests that need only one version."""
    return runtimes.find("python-system")


def copy_with_version(python, folder, change):
    """Copies an executable, with its Py_Version changed by a function."""
    symbols = subprocess.check_output(["readelf", "-W", "--dyn-syms", "-S", python.path], text=True)
    symbol = re.search(r"([0-9a-f]{16}) +8 OBJECT .* (\d+) Py_Version$", symbols, re.MULTILINE)
    if not symbol:
        pytest.skip("needs a static executable of Python 3.11 or later")
    section = re.search(rf"\[ *{symbol[2]}\] \S+ +\S+ +(\w+) (\w+)", symbols)
    at = int(symbol[1], 16) - int(section[1], 16) + int(section[2], 16)
    data = bytearray(python.path.read_bytes())
    data[at : at + 4] = change(int.from_bytes(data[at : at + 4], "little")).to_bytes(4, "little")
    copy = folder / "python3"
    copy.write_bytes(data)
    copy.chmod(0o755)
    return copy


@pytest.mark.parametrize("architecture", ["x86_64", "aarch64"])
def test_the_table_has_what_the_headers_say(python, architecture):
    command = [sys.executable, ROOT / "scripts/layouts/generate.py", "python", headers(python)]
    if architecture != os.uname().machine:
        compiler, emulator = f"{architecture}-linux-gnu-gcc", f"qemu-{architecture}"
        if python.name == "python-system" or not all(map(shutil.which, [compiler, emulator])):
            pytest.skip(f"needs {compiler}, {emulator} and headers that serve any architecture")
        command += ["--cc", compiler, "--emulator", emulator]
    done = subprocess.run([*command, "--check"], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr


@pytest.mark.vm
def test_an_executable_is_recognised_under_any_name(system, reading_mode, tmp_path):
    renamed = shutil.copy(system.path, tmp_path / "billing")
    assert_shows_the_job(record_brief(reading_mode, renamed, system))


def test_the_shared_library_is_read_in_a_program_that_embeds_it(system, reading_mode, tmp_path):
    library = Path(setting(system, "LIBDIR"), setting(system, "INSTSONAME"))
    flags = ["-O1", "-fno-pic", "-no-pie", f"-I{headers(system)}", f"-Wl,-rpath,{library.parent}"]
    subprocess.run(["gcc", *flags, FOLDER / "host.c", library, "-o", tmp_path / "host"], check=True)
    variables = {"PYTHONPATH": str(FOLDER), "PYTHONDONTWRITEBYTECODE": "1"}
    found = interpreters.record(
        reading_mode, tmp_path / "host", "import brief", hz=1000, env=os.environ | variables
    )
    assert_shows_the_job(found)
    if reading_mode == "bpf":
        job = found.samples.through("job")
        assert job.through("host_runs_script", "<module>", "job").ns() == job.ns()


def test_numpy_lies_between_its_caller_and_its_callback(python, bpf):
    if ask(python, "bool(importlib.util.find_spec('numpy'))") != "True":
        pytest.skip(f"{python.name} has no numpy")
    samples = interpreters.record(bpf, python.path, "-B", FOLDER / "arrays.py", hz=1000).samples

    def has_numpy(sample, caller, callee=None):
        end = sample.names.index(callee) if callee else None
        between = sample.binaries[sample.names.index(caller) : end]
        return any("_multiarray_umath" in binary for binary in between)

    assert samples.through("sort", "repeat").by(lambda s: has_numpy(s, "repeat"))[True] > 0.8
    called = samples.through("apply", "element")
    assert called.by(lambda s: has_numpy(s, "apply", "element")).keys() == {True}


def test_an_unknown_patch_release_is_used(system, reading_mode, tmp_path):
    copy = copy_with_version(system, tmp_path, lambda version: version & ~0xFF00 | 99 << 8)
    assert_shows_the_job(record_brief(reading_mode, copy, system))


def test_a_layout_that_does_not_fit_gets_native_frames(system, bpf, tmp_path):
    copy = copy_with_version(system, tmp_path, lambda version: version & ~0xFF0000 | 10 << 16)
    assert_native_with_one_message(record_brief(bpf, copy, system), "Python 3.10", "laid out")


def test_a_future_version_gets_native_frames(system, bpf, tmp_path):
    copy = copy_with_version(system, tmp_path, lambda version: version & ~0xFF0000 | 99 << 16)
    assert_native_with_one_message(record_brief(bpf, copy, system), "Python 3.99", "not supported")


def test_a_debug_build_gets_native_frames(system, bpf):
    path = shutil.which("python3-dbg", path=os.defpath) or runtimes.missing("python3-dbg")
    assert_native_with_one_message(record_brief(bpf, path), "debug build")


@pytest.mark.runtimes
def test_an_old_version_gets_native_frames(bpf):
    path = runtimes.FOLDER / "old-python" / "bin" / "python3"
    if os.environ.get("PYRO_TEST_RUNTIMES") != "all":
        pytest.skip("runs with ./dev runtimes")
    if not path.exists():
        runtimes.missing("old-python")
    assert_native_with_one_message(record_brief(bpf, path), "Python 3.8.20", "not supported")
