"""`pyrometer upload --symbols` names the frames of stripped programs, whoever profiled them."""

import re
import subprocess
from dataclasses import dataclass
from pathlib import Path

import pytest
from support import assert_fails_with_one_line, otlp, pyrometer
from support.profiling import open_folder, start
from support.server import assert_refused, selection
from support.wire import encode

SOURCE = """\
#include <time.h>
volatile unsigned long sink;
static inline __attribute__((always_inline)) void inlined_step(void) {
    for (int i = 0; i < 1000000; i++) sink += i;
}
__attribute__((noinline)) void hot_loop(void)
{ while (clock() < CLOCKS_PER_SEC / 4) inlined_step(); }
int main(void) { hot_loop(); return sink == 1; }
"""


@dataclass
class Program:
    full: Path
    stripped: Path
    debug: Path
    without_dwarf: Path
    build_id: str
    code_offset: int  # of its executable segment, in the file
    code_address: int
    hot_address: int


def output_of(*command):
    return subprocess.run(command, capture_output=True, text=True, check=True).stdout


@pytest.fixture(scope="module")
def program():
    """It is not position-independent, so its addresses differ from its offsets."""
    folder = open_folder()
    full, stripped, debug, without_dwarf = (folder / name for name in ["a", "shop", "b", "c"])
    (folder / "shop.c").write_text(SOURCE)
    output_of("gcc", "-O2", "-g", "-no-pie", "-Wl,--build-id", "-o", full, folder / "shop.c")
    output_of("objcopy", "--strip-all", full, stripped)
    output_of("objcopy", "--only-keep-debug", full, debug)
    output_of("objcopy", "--strip-debug", full, without_dwarf)
    headers = output_of("readelf", "-nlsW", full)
    code = re.search(r"LOAD +(\w+) (\w+) .* R E ", headers)
    hot = re.search(r"\d+: (\w+) .* hot_loop", headers)
    build_id = re.search(r"Build ID: (\w+)", headers)[1]
    numbers = (int(text, 16) for text in (*code.groups(), hot[1]))
    return Program(full, stripped, debug, without_dwarf, build_id, *numbers)


def upload(server, file, *flags, **options):
    return pyrometer("upload", "--server-address", server.url, *flags, "--symbols", file, **options)


def time_in(stacks, frames):
    return sum(value for stack, value in stacks.items() if frames in stack)


@pytest.mark.parametrize("how", ["outside", "preload"])
def test_a_stripped_program_gets_its_names_later_and_keeps_them(server, program, how, request):
    mode = request.getfixturevalue("any_mode") if how == "outside" else how
    run = start(mode, "exec", "--server-address", server.url, program.stripped)
    assert run.communicate(timeout=120) and run.returncode == 0
    before = server.stacks()
    assert time_in(before, f"shop+{program.hot_address:#x}") > 0
    assert not time_in(before, "hot_loop")

    assert program.build_id in upload(server, program.debug).stderr
    after = server.stacks()
    assert sum(after.values()) == sum(before.values())
    assert time_in(after, "hot_loop") == time_in(before, f"shop+{program.hot_address:#x}")
    assert time_in(after, "main;hot_loop;inlined_step") > 0

    server.kill()
    assert server.start().stacks() == after


def test_frames_from_pprof_files_and_otlp_get_names_files_and_lines(server, program):
    loaded_at = 0x7F00_0000_0000
    hot = loaded_at + program.hot_address - program.code_address
    pprof = {
        1: {1: 1, 2: 2},
        2: {1: 1, 2: 5},
        3: {1: 1, 2: loaded_at, 3: loaded_at + 4096, 4: program.code_offset, 5: 3, 6: 4},
        4: {1: 1, 2: 1, 3: hot},
        6: ["", "cpu", "nanoseconds", "/srv/shop", program.build_id.upper()],
        11: {1: 1, 2: 2},
    }
    server.ingest("pprof", encode(pprof), format="pprof")
    request = otlp.Request().profile()
    extent = {"memory_start": program.code_address, "file_offset": program.code_offset}
    for known in [extent, {}]:
        frame = request.native(program.hot_address, "shop", program.build_id, **known)
        request.sample([frame], ticks=1)
    assert otlp.export(server, request).status == 200
    assert all(stack.startswith("shop+0x") for stack in server.stacks())

    upload(server, program.full)
    assert server.stacks() == {"hot_loop": 2005}
    merged = server.rpc("SelectMergeProfile", selection())
    assert any(text.endswith("/shop.c") for text in merged["stringTable"])
    assert {line["line"] for place in merged["location"] for line in place["line"]} == {"7"}
    call_site = {"stackTraceSelector": {"callSite": [{"name": "hot_loop"}]}}
    assert server.total(**call_site) == 2005


def test_the_user_is_told_what_came_of_each_upload(server, program):
    assert "lines for 0%" in upload(server, program.without_dwarf).stderr
    assert "uploaded the symbols" in upload(server, program.debug).stderr
    assert "keeps the better symbols" in upload(server, program.without_dwarf).stderr
    assert "is stripped" in upload(server, program.stripped).stderr
    source = program.full.parent / "shop.c"
    assert_fails_with_one_line(upload(server, source, check=False), "shop.c", "not an ELF file")
    assert_fails_with_one_line(upload(server, "/no/such", check=False), "/no/such")


def test_the_server_takes_no_binary_and_no_newer_table(server, program):
    reply = server.request("POST", "/symbols", program.full.read_bytes())
    assert_refused(reply, 400, "pyrometer upload --symbols")
    assert_refused(server.request("POST", "/symbols", b"\x02PYRONAM"), 415, "version 2")
