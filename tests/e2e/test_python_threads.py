"""Python's threads, workers and sub-interpreters: each version, in each mode."""

import pytest
from support import interpreters
from support.profiling import PROGRAMS

FOLDER = PROGRAMS / "python"


@pytest.fixture(scope="module")
def record(python, reading_mode):
    def run(program, **options):
        command = [python.path, "-B", FOLDER / program]
        return interpreters.record(reading_mode, *command, hz=1000, **options)

    return run


def labels_of(samples, label):
    return samples.by(lambda sample: str(sample.labels.get(label)))


def test_a_cpu_profile_has_the_working_threads_by_name_and_id(record):
    found = record("threads.py", flags=["--threads"])
    for name, function in [("Rechner für π", "compute"), ("zipper", "compress")]:
        samples = found.samples.through("run", function)
        assert labels_of(samples, "thread_name")[name] > 0.5
        assert labels_of(samples, "thread_id").keys() == {str(found.truth["ids"][name])}
        assert samples.ns() == pytest.approx(0.25e9, rel=0.4)
    assert found.samples.through("run", "wait").ns() < 0.05e9


def test_a_wall_profile_has_a_waiting_thread_as_python_sees_it(record):
    found = record("threads.py", kind="wall")
    waiting = found.samples.through("run", "wait")
    assert waiting.ns() == pytest.approx(found.truth["seconds"]["wait"] * 1e9, rel=0.3)
    assert found.samples.through("run", "compute")

    def as_traceback(sample):
        frames = (frame for frame in sample.frames if frame.file.endswith(".py"))
        return tuple((frame.name.split(".")[-1], frame.file, frame.line) for frame in frames)

    ((stack, _),) = waiting.by(as_traceback).most_common(1)
    assert stack == tuple(map(tuple, found.truth["waiting"]))


def test_gil_only_leaves_out_work_that_is_done_without_it(record):
    samples = record("threads.py", flags=["--gil-only"]).samples
    assert samples.through("run", "compute").ns() > 0.15e9
    assert samples.through("run", "compress").ns() < 0.05e9


def test_workers_are_followed_however_they_start(record):
    found = record("family.py", flags=["--threads"])
    assert len(found.truth["pids"]) == 4
    for function, pid in found.truth["pids"].items():
        samples = found.samples.through(function, "spin")
        assert labels_of(samples, "thread_id").keys() == {str(pid)}, function


def test_a_subinterpreters_frames_lie_under_those_that_entered_it(record):
    inside = record("subinterpreter.py").samples.through("inside", "spin")
    assert inside.through("<module>", "outside", "<module>", "inside").ns() == inside.ns() > 0
