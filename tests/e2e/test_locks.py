"""Lock profiles, against the delays that the programs measured for themselves."""

import shutil
import subprocess

import pytest
from pytest import approx
from support import library, scenarios
from support.profiling import PROGRAMS, open_folder

each_way = pytest.mark.parametrize("way", scenarios.WAYS)
needs_hooks = pytest.mark.skipif(
    bool(library.sanitizers()), reason="a sanitizer links pthread_mutex_lock into the program"
)


def locks(way, scenario, **variables):
    return scenarios.lock_profile(way, scenarios.build(way, "locks.cpp"), scenario, **variables)


def assert_delays(profile, measured):
    delays = profile.stacks("delay")
    assert {name: delays.through(name) for name in measured} == approx(dict(measured), rel=0.1)


@needs_hooks
@each_way
def test_each_kind_of_lock_shows_its_waiter_and_its_holder(way):
    profile, measured = locks(way, "every_lock")
    assert len(measured) == 8
    assert_delays(profile, measured)
    assert {profile.stacks("contentions").through(name) for name in measured} == {1}

    held = profile.stacks("holder_delay")
    for holder, waiters in {
        "holds_mutex": ["waits_lock", "waits_timedlock"],
        "holds_plain": ["waits_plain"],
        "holds_timed": ["waits_clocklock"],
        "holds_to_write": ["waits_to_read", "waits_to_read_timed"],
        "holds_to_read": ["waits_to_write", "waits_to_write_timed"],
    }.items():
        # A waiter's time to wake is charged to the lock's next holder, if it has one.
        assert held.through("main", holder) >= 60e6 * len(waiters), holder
        assert profile.stacks("holder_contentions").through(holder) == len(waiters)
    assert held.total() <= 1.01 * profile.stacks("delay").total()


@needs_hooks
@each_way
def test_a_holder_is_charged_for_a_timeout_and_when_it_waits_on_a_condition(way):
    profile, measured = locks(way, "odd_holders")
    assert_delays(profile, measured)
    held = profile.stacks("holder_delay")
    assert held.through("outlasts_waiter") == profile.stacks("delay").through("gives_up")
    assert held.through("releases_by_waiting") >= 80e6
    assert profile.stacks("delay").through("releases_by_waiting") == 0


@needs_hooks
@each_way
def test_the_totals_of_waiters_and_holders_agree_in_a_crowd(way):
    profile, measured = locks(way, "crowd")
    assert_delays(profile, measured)
    assert profile.stacks("holder_delay").total() == approx(measured["contends"], rel=0.1)


@needs_hooks
def test_locks_that_nobody_waits_for_leave_no_samples():
    assert locks("linked", "uncontended", INTERVAL=1)[0].samples == []


@each_way
def test_mutex_types_writer_preference_and_cancellation_are_unchanged(way):
    profile = locks(way, "semantics")[0]
    assert profile.stacks("contentions").total() > 0


@each_way
def test_a_futex_wait_counts_only_if_it_is_for_a_lock(way):
    profile, measured = locks(way, "futexes")
    assert measured.pop("blocks_for_work") and measured
    assert_delays(profile, measured)
    assert profile.stacks("delay").through("blocks_for_work") == 0
    assert not profile.label_values("futex_wait")


def test_recorded_delays_are_sampled_without_bias():
    profile = locks("linked", "recorded", NO_HOOKS=1)[0]
    assert profile.stacks("delay").through("records") == approx(1e9, rel=0.05)
    assert profile.stacks("contentions").through("records") == approx(1e6, rel=0.05)
    assert profile.stacks("holder_delay").total() == 21e6
    assert profile.stacks("holder_contentions").total() == 3
    assert profile.stacks("delay").through("waits_lock") == 0


def rust(way, *flags):
    if not shutil.which("rustc") or library.sanitizers():
        pytest.skip("needs rustc, and a library without sanitizers")
    if way == "linked":
        folder = library.folder()
        flags += ("--cfg=linked", f"-L{folder}", f"-Clink-arg=-Wl,-rpath,{folder}")
    output = open_folder() / "locks"
    source = PROGRAMS / "locks.rs"
    subprocess.run(["rustc", "--edition=2021", "-O", *flags, "-o", output, source], check=True)
    return scenarios.lock_profile(way, output)


@each_way
def test_rusts_locks_count_but_not_its_condvars_parking_or_channels(way):
    profile, measured = rust(way)
    assert len(measured) == 3
    assert_delays(profile, measured)
    assert profile.stacks("delay").total() == approx(measured.total(), rel=0.1)


def test_a_stripped_rust_program_still_shows_mutexes_and_readers():
    profile, measured = rust("linked", "-Cstrip=symbols")
    expected = measured["waits_mutex"] + measured["waits_to_read"]
    assert profile.stacks("delay").total() == approx(expected, rel=0.1)
