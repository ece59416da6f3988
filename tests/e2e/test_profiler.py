"""The library's profiler, used from a C program."""

from types import SimpleNamespace

import pytest
from support import library
from support.profiling import refusal

INVALID = 3

# A sanitizer puts pthread_create inside the program, where it cannot be hooked, and a forked child
# can inherit a held lock of its allocator.
NOT_UNDER_SANITIZERS = {"threads", "brief", "tags", "wall", "forks"}


@pytest.fixture
def scenario(tmp_path):
    def run(name, *args, flags=()):
        if name in NOT_UNDER_SANITIZERS and library.sanitizers():
            pytest.skip("a sanitizer stands in the way of new threads and forks")
        done = library.run(library.program("profiler.c", *flags), name, tmp_path, *args)
        said = {key: float(value) for key, value in map(str.split, done.stdout.splitlines())}
        files = {
            path.name.removesuffix(".pb.gz"): library.Profile(path) for path in tmp_path.iterdir()
        }
        return SimpleNamespace(
            stderr=done.stderr, files=files, profile=files.get("profile"), **said
        )

    return run


@pytest.fixture(params=["perf events", "timers"])
def ticks(request):
    """Arguments that choose what interrupts a thread."""
    if request.param == "perf events" and refusal("perf"):
        pytest.skip(refusal("perf"))
    return ["timers"] if request.param == "timers" else []


def test_old_new_and_signal_blocking_threads_each_get_their_own_time(scenario, ticks):
    result = scenario("threads", *ticks)
    profile = result.profile
    assert profile.units == {"samples": "count", "cpu": "nanoseconds"}
    for labels, frames, cpu_ns in [
        ({"thread_name": "old"}, ["old_thread", "first", "burn"], 100e6),
        ({"thread_name": "new"}, ["new_thread", "second", "burn"], 200e6),
        ({"thread_id": result.main_id}, ["_start", "main", "third", "burn"], 400e6),
    ]:
        stacks = profile.stacks(**labels)
        assert stacks.total() == pytest.approx(cpu_ns, rel=0.1)
        assert stacks.share(*frames) > 0.85
    assert profile.stacks().total() == pytest.approx(result.kernel_ns, rel=0.03)


def test_the_rate_achieved_is_reported_and_perf_events_pass_the_kernels_tick(scenario, ticks):
    result = scenario("threads", *ticks)
    samples = result.profile.stacks("samples").total()
    assert result.profile_hz == pytest.approx(samples / result.profile.stacks().total() * 1e9)
    assert (50 if ticks else 750) < result.profile_hz < 1500


def test_threads_that_end_before_a_tick_are_counted_under_their_function(scenario, ticks):
    result = scenario("brief", *ticks)
    assert result.profile.stacks().through("brief_thread") > 0.9 * 300e6
    assert result.profile.stacks().total() == pytest.approx(result.kernel_ns, rel=0.05)


def test_time_in_the_kernel_goes_to_the_system_call_and_not_to_the_next_code(scenario, ticks):
    stacks = scenario("kernel", *ticks).profile.stacks()
    assert [stacks.share("call_kernel"), stacks.share("first")] == pytest.approx(
        [0.5, 0.5], abs=0.12
    )


def test_a_sample_has_the_tags_that_its_thread_held_at_that_instant(scenario, ticks):
    result = scenario("tags", *ticks)
    seen = {
        (name, *(sample.labels.get(tag) for tag in ("job", "span_id", "trace_id")))
        for sample in result.profile.samples
        for name in {"first", "second", "third"}.intersection(sample.stack)
    }
    assert seen == {
        ("first", "other", None, None),
        ("second", None, None, None),
        ("first", "inner", "ab00000000000001", "cd000000000000000000000000000002"),
        ("third", "outer", None, None),
    }
    assert not result.pushed


def burners(profile):
    return {name for name in ("first", "second", "third") if profile.stacks().through(name) > 20e6}


def test_profilers_overlap_and_reports_reset_only_when_asked(scenario):
    result = scenario("reports")
    assert {name: burners(profile) for name, profile in result.files.items()} == {
        "kept": {"second"},
        "before_reset": {"second"},
        "after_reset": {"third"},
        "profile": {"first", "second", "third"},
    }
    earlier, later = result.files["before_reset"], result.files["after_reset"]
    assert earlier.time_ns + earlier.duration_ns == later.time_ns


def test_depth_blocklist_and_merged_threads(scenario):
    profile = scenario("options").profile
    stacks = profile.stacks()
    assert {stack for stack in stacks if "spin" in stack} == {
        ("[truncated]", *["descend"] * 7, "first", "burn", "spin")
    }
    assert stacks[("[blocklisted]",)] > 40e6
    assert not profile.label_values("thread_id")


@pytest.mark.parametrize(
    "flags", [(), ("-fno-omit-frame-pointer",)], ids=["plain", "frame pointers"]
)
def test_wall_time_shows_waiting_threads_without_waking_them(scenario, flags):
    result = scenario("wall", flags=flags)
    assert not result.interrupted
    asleep = result.profile.stacks("wall", job="nap")
    assert asleep.through("sleeper") == pytest.approx(result.slept_ns, rel=0.15)
    assert asleep.through("start_thread", "sleeper") or asleep.whole_share() == 1
    assert result.profile.stacks("wall").through("main", "first") == pytest.approx(
        result.ran_ns, rel=0.25
    )
    assert not any(name.startswith("pyro") for name in result.profile.label_values("thread_name"))


def test_a_forked_child_has_only_its_own_samples(scenario, ticks):
    files = scenario("forks", *ticks).files
    assert burners(files["child"]) == {"second"}
    assert burners(files["profile"]) == {"first", "third"}


def test_several_kinds_go_to_a_file_each(scenario):
    files = scenario("kinds").files
    assert {name: profile.types[-1] for name, profile in files.items()} == {
        "app.cpu": "cpu",
        "app.heap": "inuse_space",
    }


def test_a_mistake_is_an_error_from_the_call_that_took_it(scenario):
    errors = scenario("mistakes").stderr.splitlines()
    causes = ["hz is 10001", "max_depth", "kinds", "sizeof", "heap", "one kind", "profile.doc"]
    for error, cause in zip(errors, causes, strict=True):
        assert error.startswith(f"{INVALID} ")
        assert cause in error
