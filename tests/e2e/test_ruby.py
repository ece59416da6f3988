"""What a profile of Ruby shows: each version, in each mode."""

import re
from itertools import pairwise

import pytest
from support import interpreters
from support.interpreters import marked_line
from support.ruby import WORK, command, record_work, yjit_options

SHARES = ["Shop::Cart#total", "Shop::Cart.build", "block in Shop::Cart#discount"]


@pytest.fixture(scope="module")
def tour(ruby, reading_mode):
    parts = ["shares", "chains", "deep", "native", "threads", "churn", "compaction"]
    return record_work(reading_mode, ruby, *parts, flags=["--threads"])


@pytest.fixture(scope="module")
def compiled(ruby, reading_mode):
    return interpreters.record(reading_mode, *command(ruby, *yjit_options(ruby), WORK, "native"))


@pytest.fixture(params=["tour", "compiled"])
def mixed(request, ruby, reading_mode):
    """Samples that have native frames too."""
    if reading_mode != "bpf":
        pytest.skip("only BPF mode has native frames")
    return request.getfixturevalue(request.param).samples


def test_known_shares_are_within_two_points(tour):
    interpreters.assert_shares(tour.samples, {name: tour.truth[name] for name in SHARES})


def test_a_methods_time_is_split_between_its_lines(tour):
    lines = tour.samples.lines_of("Shop::Cart#total")
    expected = {marked_line(WORK, "most"): 0.75, marked_line(WORK, "least"): 0.25}
    assert {line: lines[line] for line in expected} == pytest.approx(expected, abs=0.05)


def test_the_leaf_has_the_line_that_it_runs(tour):
    assert tour.samples.lines_of("Object#count")[marked_line(WORK, "count")] > 0.95


def test_chains_that_alternate_quickly_are_not_mixed(tour):
    interpreters.assert_chains_stay_apart(tour.samples)


def test_a_thousand_frames_are_whole(tour):
    interpreters.assert_deep_stacks_are_whole(
        tour.samples, root="<main>", link="Object#link", leaf="Object#bottom"
    )


def test_a_c_method_has_its_name(tour):
    samples = tour.samples.through("Object#compress")
    assert samples.through("Object#compress", "Zlib::Deflate.deflate").ns() > 0.9 * samples.ns()


def test_zlib_lies_under_its_ruby_caller(mixed):
    samples = mixed.through("Object#compress")
    inside = samples.through("<main>", "Object#compress", "Zlib::Deflate.deflate", "deflate")
    assert inside.ns() > 0.8 * samples.ns() > 0


def test_a_block_lies_under_the_c_that_calls_it(mixed):
    samples = mixed.through("Object#weigh", "Object#count")
    inside = samples.through("Object#native", "Array#sort", "rb_ary_sort_bang", "Object#weigh")
    assert inside.ns() > 0.9 * samples.ns() > 0


def test_the_loop_and_compiled_code_are_replaced_by_the_frames_that_they_run(mixed):
    samples = mixed.through("Object#count")
    assert samples.by(lambda sample: sample.names[-1])["Object#count"] > 0.7
    assert not [name for sample in samples for name in sample.names if "vm_exec" in name]


@pytest.mark.parametrize("name", ["first-worker-with-a-long-name", "second"])
def test_a_thread_has_the_name_that_the_program_gave_it(tour, name):
    samples = tour.samples.through("Object#in_thread")
    own = samples.where(lambda sample: sample.labels["thread_name"] == name)
    assert 0.1 < own.ns() / samples.ns() < 0.8
    assert {sample.labels.get("thread_id") for sample in own} <= {tour.truth[name], None}


@pytest.mark.parametrize("method", ["Object#in_fiber", "Object#in_ractor"])
def test_fibers_and_ractors_have_stacks_of_their_own(tour, method):
    samples = tour.samples.through(method, "Object#spin")
    assert samples.ns() == pytest.approx(0.1e9, rel=0.5)
    roots = samples.by(lambda sample: sample.names_in(WORK)[:2])
    assert roots.keys() == {("block in Object#threads", method)}


def test_code_at_a_reused_address_gets_its_own_name_and_line(tour):
    seen = {
        (caller.name, frame)
        for sample in tour.samples
        for caller, frame in pairwise(sample.frames)
        if re.fullmatch(r"round\d+", frame.name)
    }
    assert len(seen) >= 5
    for caller, (name, file, line) in seen:
        assert caller == ("Object#odd_round" if line % 2 else "Object#even_round")
        assert (name, file) == (f"round{line}", f"round{line}.rb")


def test_code_keeps_its_names_when_the_collector_moves_it(tour):
    def callers(method):
        samples = tour.samples.through(method, "Object#count")
        paths = samples.by(lambda sample: sample.names_in(WORK)[: -len(inner) - 1])
        assert samples.through(*inner).ns() > 0.9 * samples.ns()
        return paths.most_common(1)[0][0]

    inner = ["Object#spin", "Object#repeat_for", "block in Object#spin", "Object#count"]
    expected = ("<main>", "block in <main>", "Object#compaction")
    assert callers("Object#before_move") == callers("Object#after_move") == expected


def test_a_wall_profile_has_the_time_that_each_thread_waits_or_works(ruby, reading_mode):
    found = record_work(reading_mode, ruby, "waits", kind="wall", hz=1000)
    for name in ["Object#idle", "Object#nap", "Object#toil"]:
        assert found.samples.through(name).ns() == pytest.approx(found.truth[name] * 1e9, rel=0.3)
    assert found.samples.through("Object#idle", "Thread::Queue#pop")
    assert found.samples.through("Object#nap", "Kernel#sleep")


def test_a_cpu_profile_leaves_out_threads_that_wait(tour):
    assert (
        tour.samples.through("Thread#join").ns()
        < 0.1 * tour.samples.through("Object#in_thread").ns()
    )


@pytest.mark.vm
def test_forked_workers_and_subprocesses_are_followed(ruby, reading_mode):
    samples = record_work(reading_mode, ruby, "processes", hz=500).samples
    for name in ["Object#in_worker", "Object#in_threads_worker", "Object#subprocess"]:
        assert samples.through(name, "Object#spin").ns() > 0.03e9, name
