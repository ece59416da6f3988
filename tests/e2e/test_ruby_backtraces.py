"""Ruby's frames, against what its own backtraces say of the same stacks."""

import re
import subprocess

import pytest
from support import PYROMETER, interpreters
from support.ruby import FOLDER, ask, command, yjit_options

POSES = FOLDER / "poses.rb"


@pytest.fixture(scope="module", params=["interpreted", "yjit"])
def poses(request, ruby, reading_mode):
    options = yjit_options(ruby) if request.param == "yjit" else []
    return interpreters.record(reading_mode, *command(ruby, *options, POSES), hz=1000)


def is_ruby(frame):
    """A method in C has no file, but it has a class, which no native function has."""
    return frame.file.endswith((".rb", ".erb")) or re.match(r"[A-Z][\w:]*[#.]", frame.name)


def as_backtrace(frames, with_classes):
    """Ruby gives a method in C the place of its caller. Before 3.4 it names no classes."""
    lines, place = [], None
    for name, file, line in filter(is_ruby, frames):
        place = (file, line) if file and not file.startswith("<internal:") else place
        label = name if with_classes else re.sub(r"[A-Z][\w:]*[#.]", "", name)
        lines.append((label, *place))
    return tuple(lines)


def without_clauses(backtrace):
    """Before 3.4, a rescue or ensure clause is a frame of its own. Ours go by the later way."""
    lines = []
    for label, file, line in reversed(backtrace):
        if re.match("(rescue|ensure) in ", label):
            label = lines.pop()[0]
        lines.append((label, *(lines[-1][1:] if file.startswith("<internal:") else (file, line))))
    return tuple(lines)


def test_every_stack_has_the_labels_files_and_lines_of_the_backtrace(ruby, poses):
    with_classes = ask(ruby, "RUBY_VERSION") >= "3.4"
    expected = {without_clauses(backtrace) for backtrace in poses.truth.values()}
    found = poses.samples.through("Object#probe").by(
        lambda s: as_backtrace(s.frames[: s.names.index("Object#probe")], with_classes)
    )
    assert not expected - found.keys()
    assert sum(found[backtrace] for backtrace in expected) > 0.99


def test_methods_have_their_classes_in_every_version(poses):
    path = ["Shop.open", "Shop::Cart.build", "Shop::Cart#total", "Array#each"]
    path += ["block in Shop::Cart#total", "Shop::Taxed#tax", "block (2 levels) in Shop::Cart#total"]
    assert poses.samples.through(*path, "Object#probe")
    assert poses.samples.through("Enumerable#each_slice", "Range#each", "Object#probe")
    names = {name for sample in poses.samples for name in sample.names}
    methods = ["matched", "escaped", "rescued", "evaluated", "値段", "+", "original", "long"]
    assert names >= {f"Shop::Cart#{method}" for method in methods} | {"only", "hidden"}


def test_dump_shows_each_thread_with_its_name_and_id(ruby):
    program = """
        def rest = sleep
        thread = Thread.new { Fiber.new { rest }.resume }
        thread.name = "名前"
        Thread.pass until thread.stop? && thread.backtrace&.first&.include?("sleep")
        puts thread.native_thread_id
        $stdout.flush
        $stdin.read
    """
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen(command(ruby, "-e", program), **pipes) as target:
        tid = int(target.stdout.readline())
        dump = subprocess.check_output([PYROMETER, "dump", "--pid", str(target.pid)], text=True)
    assert f"\nRuby {ask(ruby, 'RUBY_VERSION')}\n" in dump
    assert re.search(rf'\nThread {tid} "名前" .*\n +Kernel#sleep\n +Object#rest \(-e:2\)\n', dump)
    assert re.search(rf"\nThread {target.pid} .*\n( +\S+\n)* +<main> \(-e:[678]\)\n", dump)
