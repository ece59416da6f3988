"""What a profile of Python shows: each version, in each mode."""

import pytest
from support import interpreters
from support.interpreters import marked_line
from support.profiling import PROGRAMS

TOUR = PROGRAMS / "python" / "tour.py"


@pytest.fixture(scope="module")
def tour(python, reading_mode):
    return interpreters.record(reading_mode, python.path, "-B", TOUR, hz=1000)


@pytest.fixture
def mixed(tour, reading_mode):
    """Samples that have native frames too."""
    if reading_mode != "bpf":
        pytest.skip("only BPF mode has native frames")
    return tour.samples


def paths_to_spin(samples):
    """Returns the stacks that end in spin(), cut down to their frames in the program."""
    return {sample.names_in(TOUR) for sample in samples.through("spin")}


def test_known_shares_are_within_two_points(tour):
    interpreters.assert_shares(tour.samples, tour.truth["seconds"])


def test_callers_have_their_file_and_the_line_of_the_call(tour):
    stacks = tour.samples.through("half", "spin").by(
        lambda sample: tuple(frame for frame in sample.frames if frame.file == str(TOUR))
    )
    (stack,) = stacks
    assert stack[0] == ("<module>", str(TOUR), marked_line(TOUR, "main"))
    assert stack[1] == ("main", str(TOUR), marked_line(TOUR, "shares"))
    assert stack[-1] == ("half", str(TOUR), marked_line(TOUR, "half"))


def test_a_functions_time_is_split_between_its_lines(tour):
    lines = tour.samples.lines_of("two_lines")
    first, second = (lines[marked_line(TOUR, mark)] for mark in ("first", "second"))
    assert min(first, second) > 0.25 and first + second > 0.75, lines


@pytest.mark.parametrize(
    "path",
    [
        ("Circle.__init__",),
        ("Circle.area",),
        ("Circle.area", "Circle.__private"),
        ("Square.area",),
        ("Shape.inherited",),
        ("Circle.unit",),
        ("Circle.parse",),
        ("Circle.radius",),
        ("Circle.Arc.length",),
    ],
    ids=lambda path: path[-1],
)
def test_a_method_has_the_class_that_defines_it(tour, path):
    assert ("<module>", "main", "methods", *path) in paths_to_spin(tour.samples)


def test_a_decorated_method_lies_under_its_wrapper(tour):
    wrapper = "decorated.<locals>.wrapper" if tour.truth["version"] >= [3, 11] else "wrapper"
    assert ("<module>", "main", "methods", wrapper, "Circle.wrapped") in paths_to_spin(tour.samples)


def test_the_interpreters_own_frames_are_hidden(tour):
    names = {name for sample in tour.samples.through("methods") for name in sample.names}
    assert "Circle.__init__" in names and not names & {"__init__", "<interpreter trampoline>"}


@pytest.mark.parametrize("kind", ["generator", "coroutine"])
def test_what_is_resumed_lies_under_what_resumed_it(tour, kind):
    inner = tour.samples.through(f"inner_{kind}", "spin")
    assert paths_to_spin(inner) == {("<module>", "main", f"outer_{kind}", f"inner_{kind}")}
    assert inner.lines_of(f"inner_{kind}").keys() == {marked_line(TOUR, kind)}


def test_a_comprehension_has_its_line(tour):
    samples = tour.samples.through("comprehension", "spin")
    lines = samples.by(lambda sample: [f.line for f in sample.frames if f.file == str(TOUR)][-1])
    assert lines.keys() == {marked_line(TOUR, "comprehension")}


def test_names_of_every_width_are_utf8(tour):
    assert ("<module>", "main", "größe", "函数", "𠀀") in paths_to_spin(tour.samples)


def test_chains_that_alternate_quickly_are_not_mixed(python, reading_mode):
    found = interpreters.record(
        reading_mode, python.path, "-B", TOUR.with_name("chains.py"), hz=4000
    )
    interpreters.assert_chains_stay_apart(found.samples)


def test_a_thousand_frames_are_whole(tour):
    interpreters.assert_deep_stacks_are_whole(
        tour.samples, root="main", link="descend", leaf="bottom"
    )


def test_code_at_a_reused_address_gets_its_own_name(tour):
    assert tour.truth["reused"], "the allocator reused no address, so this shows nothing"
    seen = {
        (caller, number % 2)
        for caller in ("even", "odd")
        for number in range(16)
        if tour.samples.through(caller, f"made{number:02}")
    }
    assert seen == {("even", 0), ("odd", 1)}


def test_zlib_lies_under_its_python_caller(mixed):
    samples = mixed.through("main", "compress", "repeat")
    assert samples.through("repeat", "deflate").ns() > 0.8 * samples.ns() > 0


def between(samples, caller, callee):
    """Returns each sequence of frames that lies between two functions."""
    called = samples.through(caller, callee)
    assert called
    return called.by(lambda s: s.names[s.names.index(caller) + 1 : s.names.index(callee)])


def test_a_callback_lies_under_the_c_that_calls_it(mixed):
    for names in between(mixed, "sort_in_c", "compare"):
        assert "ffi_call" in names and "qsort" in "".join(names[names.index("ffi_call") :])
    assert all(between(mixed, "sort_with_key", "key"))


def test_the_loop_is_replaced_by_the_frames_that_it_runs(mixed):
    names = {name for sample in mixed.through("main", "half") for name in sample.names}
    assert names and not [name for name in names if name.startswith("_PyEval_EvalFrame")]
