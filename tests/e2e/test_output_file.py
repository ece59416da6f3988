"""Where a profile is written: files, links, pipes and descriptors."""

import os
import resource
import signal
import subprocess

import pytest
from support import PYROMETER, assert_fails_with_one_line, pyrometer

STACKS = "main;work 3\n"


def write(path, **options):
    return pyrometer("convert", "-", "-o", path, input=STACKS, **options)


def test_a_replaced_file_keeps_its_mode_and_a_new_one_follows_the_umask(tmp_path):
    old, new = tmp_path / "old.txt", tmp_path / "new.txt"
    old.write_text("a much longer text than the profile")
    old.chmod(0o604)
    for path in (old, new):
        write(path, umask=0o027)
        assert path.read_text() == STACKS
    assert [path.stat().st_mode & 0o777 for path in (old, new)] == [0o604, 0o640]
    assert sorted(tmp_path.iterdir()) == [new, old]


def test_a_write_that_fails_leaves_the_old_file_and_nothing_else(tmp_path):
    def allow_only_tiny_files():
        signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
        resource.setrlimit(resource.RLIMIT_FSIZE, (100, 100))

    old = tmp_path / "old.svg"
    old.write_text("precious")
    done = write(old, check=False, preexec_fn=allow_only_tiny_files)
    assert_fails_with_one_line(done, str(old), "File too large")
    assert old.read_text() == "precious"
    assert list(tmp_path.iterdir()) == [old]


def test_links_are_followed_even_to_a_file_that_is_not_there_yet(tmp_path):
    (tmp_path / "runs").mkdir()
    (tmp_path / "latest.txt").symlink_to("runs/link")
    (tmp_path / "runs/link").symlink_to("today")
    write(tmp_path / "latest.txt")
    assert (tmp_path / "latest.txt").is_symlink()
    assert (tmp_path / "runs/today").read_text() == STACKS


@pytest.mark.parametrize("name", ["-", "/dev/stdout", "/dev/fd/1"])
def test_standard_output_gets_folded_text_and_can_be_appended_to(tmp_path, name):
    log = tmp_path / "log"
    log.write_text("before\n")
    with log.open("a") as stdout:
        command = [PYROMETER, "convert", "-", "-o", name]
        subprocess.run(command, input=STACKS, text=True, stdout=stdout, check=True)
    assert log.read_text() == "before\n" + STACKS


def test_a_link_to_standard_output_picks_the_format_by_its_own_name(tmp_path):
    (tmp_path / "out.svg").symlink_to("/dev/stdout")
    assert write(tmp_path / "out.svg").stdout.endswith("</svg>\n")


def test_a_named_pipe_is_written_to_and_not_replaced(tmp_path):
    pipe = tmp_path / "pipe"
    os.mkfifo(pipe)
    with open(os.open(pipe, os.O_RDONLY | os.O_NONBLOCK)) as reader:
        write(pipe)
        assert reader.read() == STACKS
    assert pipe.is_fifo()


@pytest.mark.parametrize(
    ("name", "words"),
    [
        ("out.png", [".svg, .html"]),
        ("absent/out.svg", ["No such file", "create the folder"]),
        ("folder.svg", ["is a folder"]),
        ("loop.svg", ["symbolic links"]),
    ],
)
def test_a_bad_output_is_found_before_the_input_is_read(tmp_path, name, words):
    (tmp_path / "folder.svg").mkdir()
    (tmp_path / "loop.svg").symlink_to("loop.svg")
    done = pyrometer("convert", tmp_path / "no-input", "-o", tmp_path / name, check=False)
    assert_fails_with_one_line(done, name, *words)
