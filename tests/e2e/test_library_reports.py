"""Reports from inside a process: their names, their files, and the scope guards."""

import json
import shutil
from pathlib import Path

import pytest
from support import library, pyrometer
from support.library import Profile
from support.profiling import PROGRAMS, Stacks


def run(folder, *args):
    return library.run(library.program("reports.c"), folder, *args)


def line_of(text):
    lines = (PROGRAMS / "reports.c").read_text().splitlines()
    return next(number for number, line in enumerate(lines, 1) if text in line)


def assert_burn_has_lines_and_inlining(profile, module):
    leaves = [s.frames[-2:] for s in profile.samples if s.stack[-2:] == ("burn", "inlined_loop")]
    assert leaves
    for caller, callee in leaves:
        assert (caller.is_inlined, callee.is_inlined) == (False, True)
        assert (caller.file, caller.line) == (
            str(PROGRAMS / "reports.c"),
            line_of("inlined_loop();"),
        )
        assert Path(callee.module).name == module


def test_a_report_is_written_in_every_format_as_convert_would(tmp_path):
    run(tmp_path, "formats")
    profile = Profile(tmp_path / "a.pb.gz")
    assert_burn_has_lines_and_inlining(profile, "reports")
    assert profile.stacks().share("_start", "main", "burn") > 0.8
    assert Stacks.of_folded((tmp_path / "a.folded").read_text()) == profile.stacks()
    assert json.loads((tmp_path / "a.speedscope.json").read_text())["profiles"]
    for ending in ("speedscope.json", "svg", "html"):
        converted = tmp_path / f"b.{ending}"
        pyrometer("convert", tmp_path / "a.pb.gz", "--title", "a", "-o", converted)
        assert (tmp_path / f"a.{ending}").read_text() == converted.read_text()


def test_an_edited_report_is_resolved_after_its_library_is_unloaded_and_deleted(tmp_path):
    built = library.program("reports.c", "-shared", "-fPIC", "-Wl,-Bsymbolic")
    run(tmp_path, "unloaded", shutil.copy(built, tmp_path / "plugin.so"))
    before, after = Profile(tmp_path / "before.pb.gz"), Profile(tmp_path / "after.pb.gz")
    assert not any(frame.name for s in before.samples for frame in s.frames if frame.module)
    assert_burn_has_lines_and_inlining(after, "plugin.so")
    assert after.label_values("thread_name") == {"renamed"}
    assert after.label_values("thread_id") == before.label_values("thread_id") != set()
    assert after.stacks().total() == before.stacks().total()
    assert Profile(tmp_path / "again.pb.gz").samples == after.samples


def test_names_survive_a_program_that_closes_every_descriptor(tmp_path):
    run(tmp_path, "daemon")
    profile = Profile(tmp_path / "a.pb.gz")
    assert_burn_has_lines_and_inlining(profile, "reports")
    assert profile.stacks().through("__libc_start_main", "burn")


def test_scopes_end_with_their_blocks_and_tell_their_errors(tmp_path):
    none, at_start, at_end = run(tmp_path, "scopes").stdout.splitlines()
    assert none == "none"
    assert "hz is 1000000" in at_start
    assert "cannot write missing/a.svg" in at_end
    assert {path.name for path in tmp_path.iterdir()} == {"a.pb.gz", "empty.svg"}
    profile = Profile(tmp_path / "a.pb.gz")
    for level in ("inner", "outer"):
        assert profile.stacks(level=level).through("burn") > 0.3 * profile.stacks().through("burn")


def test_every_allocation_that_fails_is_an_error_or_is_coped_with():
    if library.sanitizers():
        pytest.skip("the program replaces malloc, as the sanitizers do")
    assert int(library.run(library.program("no_memory.c"), timeout=280).stdout) > 100
