"""Recognising Ruby however it was built, and saying so when it cannot be read."""

import re
import shutil
import subprocess
from pathlib import Path

import pytest
from support import interpreters, profiling, runtimes
from support.interpreters import marked_line
from support.ruby import FOLDER, WORK, ask, command


@pytest.fixture(scope="module")
def system():
    if "ruby-system" not in runtimes.chosen("ruby"):
        pytest.skip("needs only one version, and runs with the system's")
    return runtimes.find("ruby-system")


def library_of(ruby):
    path = ask(ruby, 'File.read("/proc/self/maps")[%r{/\\S*libruby\\S*}]')
    return Path(path) if path else pytest.skip(f"{ruby.name} has no libruby")


def record_with(library, mode, ruby, *parts):
    """Runs a Ruby with a changed copy of its library."""
    variables = [f"LD_PRELOAD={library}", f"LD_LIBRARY_PATH={library_of(ruby).parent}"]
    variables += ["RUBYLIB=" + ask(ruby, '$LOAD_PATH.join(":")')]
    return interpreters.record(mode, "env", *variables, *command(ruby, WORK, *parts), hz=1000)


def copy_as_version(ruby, version):
    library = library_of(ruby)
    tables = subprocess.check_output(["readelf", "-W", "--dyn-syms", "-S", library], text=True)
    symbol = re.search(r"(\w{16}) +(\d+) OBJECT .* (\d+) ruby_version$", tables, re.MULTILINE)
    section = re.search(rf"\[ *{symbol[3]}\] \S+ +\S+ +(\w+) (\w+)", tables)
    copy = Path(shutil.copy(library, profiling.open_folder()))
    with copy.open("r+b") as file:
        file.seek(int(symbol[1], 16) - int(section[1], 16) + int(section[2], 16))
        file.write(version.encode().ljust(int(symbol[2]), b"\0"))
    return copy


def assert_shows_the_job(found):
    job = found.samples.through("Array#each", "Object#job", "Object#spin")
    assert job.lines_of("Object#job").keys() == {marked_line(WORK, "job")}
    assert "warning" not in found.stderr


def assert_native_with_one_message(found, *words):
    (message,) = (line for line in found.stderr.splitlines() if "Ruby" in line)
    assert all(word in message for word in words), message
    assert found.samples.through("ruby_run_node") and not found.samples.through("Object#count")


def test_a_stripped_library_is_read_and_interleaved(ruby, reading_mode):
    library = profiling.open_folder() / library_of(ruby).name
    subprocess.run(
        ["strip", "-R", ".note.gnu.build-id", "-o", library, library_of(ruby)], check=True
    )
    found = record_with(library, reading_mode, ruby, "job", "native")
    assert_shows_the_job(found)
    if reading_mode == "bpf":
        called = found.samples.through("Object#weigh")
        inside = called.through("Array#sort", "rb_ary_sort_bang", "Object#weigh")
        assert inside.ns() > 0.9 * called.ns() > 0


def test_ruby_is_found_on_a_second_thread_of_a_program_that_embeds_it(system, reading_mode):
    folders = ask(system, 'RbConfig::CONFIG.values_at("rubyhdrdir", "rubyarchhdrdir").join(" ")')
    if not Path(folders.split()[0], "ruby.h").exists():
        runtimes.missing("ruby-dev")
    host = profiling.open_folder() / "billing"
    flags = ["-O1", "-pthread", "-fno-pic", "-no-pie", *(f"-I{each}" for each in folders.split())]
    subprocess.run(["gcc", *flags, FOLDER / "host.c", library_of(system), "-o", host], check=True)
    found = interpreters.record(reading_mode, host, "--disable-gems", WORK, "job", hz=1000)
    assert_shows_the_job(found)
    if reading_mode == "bpf":
        assert found.samples.through("host_runs_script", "<main>", "Object#job")


def test_an_unknown_patch_release_is_used(system, reading_mode):
    library = copy_as_version(system, ask(system, "RUBY_VERSION")[:4] + "9")
    assert_shows_the_job(record_with(library, reading_mode, system, "job"))


@pytest.mark.parametrize("version", ["3.0.7", "9.0.0"])
def test_an_unsupported_version_gets_native_frames(system, bpf, version):
    found = record_with(copy_as_version(system, version), bpf, system, "job")
    assert_native_with_one_message(found, f"Ruby {version}", "not supported")


def test_a_layout_that_does_not_fit_gets_native_frames(system, bpf):
    version = "3.4.0" if ask(system, "RUBY_VERSION") < "3.2" else "3.1.2"
    found = record_with(copy_as_version(system, version), bpf, system, "shares")
    assert_native_with_one_message(found, f"Ruby {version}", "laid out")
