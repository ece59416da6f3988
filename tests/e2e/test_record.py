"""record writes a file and says what is in it."""

import os
import re
import signal
import subprocess

import pytest
from support import PYROMETER, library, pyrometer
from support.profiling import IS_ROOT, NOBODY, Stacks, open_folder, record, start


def test_the_summary_has_the_top_functions_and_what_is_missing(any_mode, build):
    recording = record(any_mode, build("gcc"), "oversized_frame", 150, 1)
    assert re.search(r"Self +Total +Function\n +\d+\.\d% +\d+\.\d% +spin\n", recording.stderr)
    counts = re.search(
        r"(\d+) samples for .*: (\d+) lost, (\d+) truncated, \d+ with unnamed", recording.stderr
    )
    samples, lost, truncated = map(int, counts.groups())
    assert truncated + lost > 0.9 * samples > 0
    assert "recording: " not in recording.stderr  # progress is for terminals


def test_unnamed_frames_are_counted_with_the_remedy(any_mode, build):
    stderr = record(any_mode, build("stripped"), "burn", 100).stderr
    assert int(re.search(r"(\d+) with unnamed frames", stderr)[1]) > 50
    assert "DEBUGINFOD_URLS" in stderr


@pytest.mark.parametrize("ending", ["pb.gz", "speedscope.json", "svg", "html"])
def test_every_format_is_written_even_when_the_program_fails(any_mode, build, ending):
    output = open_folder() / f"profile.{ending}"
    run = start(any_mode, "record", "-o", output, "sh", "-c", f"{build()} burn 60; exit 3")
    run.communicate()
    assert run.returncode == 3
    if ending in ("svg", "html"):
        assert "spin" in output.read_text()
    else:
        assert Stacks.of_folded(pyrometer("convert", output, "-o", "-").stdout).through(
            "main", "spin"
        )


def test_a_duration_ends_the_recording_and_leaves_the_program_alone(any_mode):
    output = open_folder() / "profile.folded"
    run = start(
        any_mode, "record", "-o", output, "--duration", "50ms", "cat", stdin=subprocess.PIPE
    )
    while "wrote" not in (line := run.stderr.readline()):
        assert line
    assert output.exists()
    assert run.communicate("still here")[0] == "still here"
    assert run.returncode == 0


def test_an_interrupted_recording_of_a_pid_is_kept(any_mode, build):
    output = open_folder() / "profile.folded"
    with subprocess.Popen(
        [build(), "waiting", "40"], stdin=subprocess.PIPE, stdout=subprocess.PIPE
    ) as target:
        target.stdout.readline()
        run = start("auto", "record", "-o", output, "--pid", target.pid)
        run.stderr.readline()
        run.send_signal(signal.SIGTERM)
        assert "wrote" in run.communicate()[1]
        assert run.returncode == 0
        assert output.exists()
        assert target.poll() is None


@pytest.mark.skipif(not IS_ROOT, reason="needs root")
def test_under_sudo_the_file_belongs_to_the_invoking_user(bpf):
    output = open_folder() / "profile.svg"
    sudo = {**os.environ, "SUDO_UID": str(NOBODY), "SUDO_GID": str(NOBODY)}
    pyrometer("record", "-o", output, "true", env=sudo)
    assert output.stat().st_uid == NOBODY


def test_a_kernel_that_rejects_the_bpf_program_is_named_and_perf_events_take_over(bpf, build):
    kernel = library.program("deny_perf.c", "-DREJECTING", "-fno-sanitize=all", linked=False)
    done = library.run(kernel, PYROMETER, "record", "-o", "-", build(), "burn", 200)
    assert "perf events" in done.stderr and "the kernel rejected the BPF program" in done.stderr
    assert "_start;" in done.stdout and ";burn;spin" in done.stdout
