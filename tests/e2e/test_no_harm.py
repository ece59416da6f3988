"""Programs behave as ever at 1,000 Hz with CPU, heap and lock profiling on, and are still sampled.

The programs check their own results. PYRO_TEST_LONG=1 runs each for longer.
"""

import os
import signal
import subprocess
from functools import cache

import pytest
from support import PYROMETER, ROOT, library
from support.profiling import C_FLAGS, PROGRAMS, open_folder

SCALE = 10 if os.environ.get("PYRO_TEST_LONG") else 1
TIMEOUT = 60 * SCALE
RUNTIME, PROCESS, STACKS = "stress_runtime.cpp", "stress_process.c", "stress_stacks.c"
SIGNALS, THREADS = "stress_signals.c", "stress_threads.c"

# Lazy binding needs kilobytes of stack, which some scenarios do not leave.
BIND_NOW = "-Wl,-z,now"

FORKING = [
    *["fork_from_threads", "fork_large_heap", "fork_in_constructor", "fork_while_listing"],
    *["exec", "spawn", "handlers_before", "handlers_after"],
]
UNFIT = {
    "address": {
        "full_stacks": "ASan's own frames do not fit",
        "alternate_stacks": "ASan's own frames do not fit",
        **dict.fromkeys(FORKING, "ASan's allocator may stay locked in a forked child"),
        "cancel": "ASan does not clear the frames that cancellation unwinds",
        "endless_stacks": "ASan keeps freed memory",
    },
    "thread": {
        **dict.fromkeys(FORKING, "TSan allows no new thread in the child of a threaded program"),
        **dict.fromkeys(
            ["inside_handlers", "generated_code", "cancel"],
            "TSan holds signals back until the next call that it intercepts",
        ),
        **dict.fromkeys(["full_stacks", "alternate_stacks"], "TSan's own frames do not fit"),
        "dlopen_churn": "TSan cannot see the loader's own lock",
        "main_exits": "TSan's own thread keeps the process alive",
        "close_descriptors": "TSan takes closing others' descriptors for a race",
        "endless_stacks": "TSan's shadow memory counts as resident",
    },
}


def compile_with(compiler, source, *flags):
    output = open_folder() / "stress"
    common = [*C_FLAGS, "-D_GNU_SOURCE=1", BIND_NOW]
    library.run(*compiler, *common, "-o", output, PROGRAMS / source, *flags)
    return output


@cache
def plain(source, *flags):
    """Compiles with neither the library nor a sanitizer, as preloading needs."""
    return compile_with(["g++" if source.endswith(".cpp") else "gcc"], source, *flags)


@cache
def with_library(source):
    # A sanitizer's runtime inside the program would take the calls that we hook.
    compiler = [word for word in library.compiler(source) if not word.startswith("-static-lib")]
    flags = [
        "-DLINKED",
        f"-I{ROOT / 'include'}",
        *(["-DSANITIZED"] if library.sanitizers() else []),
    ]
    place = library.folder()
    return compile_with(
        compiler, source, *flags, f"-L{place}", f"-Wl,-rpath,{place}", "-lpyrometer"
    )


def arguments_of(source):
    if source not in (RUNTIME, PROCESS):
        return []
    variants = [["-DINNER=first_inner"], ["-DINNER=other_inner"], ["-DINNER=inner", "-DFORKS"]]
    plugins = [plain("stress_plugin.c", "-shared", "-fPIC", *flags) for flags in variants]
    return plugins + ([plain(PROCESS)] if source == PROCESS else [])


def run_to_end(command, environment):
    """Runs in a session of its own, so that a hang leaves no process behind."""
    pipes = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    words, environment = [str(word) for word in command], {**os.environ, **environment}
    with subprocess.Popen(
        words, env=environment, text=True, start_new_session=True, **pipes
    ) as run:
        try:
            stdout, stderr = run.communicate(timeout=TIMEOUT)
        except subprocess.TimeoutExpired:
            os.killpg(run.pid, signal.SIGKILL)
            raise
    assert (run.returncode, stdout) == (0, "ok\n"), stderr


class Stress:
    """Runs scenarios in one way: linked with perf events, linked with timers, or preloaded."""

    def __init__(self, way, folder):
        self.way, self.folder = way, folder

    def __call__(self, source, scenario):
        """Returns the CPU profile's stacks."""
        if self.way == "preload":
            command, environment = self._preloaded(source), {}
        else:
            command, environment = self._linked(source, scenario)
        run_to_end([*command, scenario, SCALE, *arguments_of(source)], environment)
        return self.profile("cpu").stacks("cpu")

    def profile(self, kind):
        return library.Profile(self.folder / f"out.{kind}.pprof")

    def _preloaded(self, source):
        options = ["--mode", "preload", "--profile", "cpu,heap,lock", "--sample-rate", 1000]
        record = [PYROMETER, "record", *options, "-o", self.folder / "out.pprof", plain(source)]
        return ["sh", "-c", 'STRESS_READER=$$ exec "$@"', "sh", *record]

    def _linked(self, source, scenario):
        for sanitizer in library.sanitizers().split(","):
            if reason := UNFIT.get(sanitizer, {}).get(scenario):
                pytest.skip(reason)
        environment = {"STRESS_OUTPUT": str(self.folder / "out.pprof")}
        if self.way == "timers":
            environment["STRESS_TIMERS"] = "1"
        return [with_library(source)], environment


@pytest.fixture(params=["events", "timers", "preload"])
def stress(request, tmp_path):
    return Stress(request.param, tmp_path)


@pytest.fixture(params=["events", "timers"])
def linked(request, tmp_path):
    return Stress(request.param, tmp_path)


def time_in(stacks, part):
    """Returns the time of the ticks under a function, whatever is added to its name."""
    return sum(
        value
        for stack, value in stacks.items()
        if "[unsampled]" not in stack and any(part in name for name in stack)
    )


@pytest.mark.parametrize(
    ("source", "scenario", "function"),
    [
        (RUNTIME, "throws", "throw_from"),
        (RUNTIME, "backtraces", "tracer"),
        (RUNTIME, "dlopen_churn", "use_plugin"),
        (PROCESS, "fork_from_threads", "in_parent"),
        (PROCESS, "fork_large_heap", "in_parent"),
        (PROCESS, "fork_in_constructor", "in_parent"),
        (PROCESS, "fork_while_listing", "in_parent"),
        (PROCESS, "spawn", "in_parent"),
        (PROCESS, "exec", "in_parent"),
        (PROCESS, "close_descriptors", "in_parent"),
        (PROCESS, "no_perf_events", "sandboxed"),
        (PROCESS, "no_memory_reads", "sandboxed"),
        (STACKS, "fibers", "run_fiber"),
        (STACKS, "full_stacks", "leave_only"),
        (STACKS, "alternate_stacks", "on_odd_stack"),
        (SIGNALS, "errno_kept", "keep_errno"),
        (SIGNALS, "no_eintr", "wait_often"),
        (SIGNALS, "handlers_before", "between_signals"),
        (SIGNALS, "handlers_after", "between_signals"),
        (SIGNALS, "one_shot_handler", "between_signals"),
        (SIGNALS, "signal_descriptor", "between_signals"),
        (SIGNALS, "reset_all", "between_signals"),
        (SIGNALS, "block_all", "between_signals"),
        (THREADS, "thread_churn", "in_thread"),
        (THREADS, "cancel", "await_cancel"),
        (THREADS, "main_exits", "in_thread"),
    ],
)
def test_a_program_is_sampled_and_unharmed(stress, source, scenario, function):
    assert time_in(stress(source, scenario), function) > 0


def test_a_malloc_storm_shows_in_every_kind_of_profile(stress):
    assert time_in(stress(RUNTIME, "malloc_storm"), "storm") > 0
    assert time_in(stress.profile("heap").stacks("alloc_space"), "storm") > 0
    assert time_in(stress.profile("lock").stacks("delay"), "storm") > 0


def test_a_reused_address_gets_the_new_librarys_names(stress):
    stacks = stress(RUNTIME, "reused_address")
    pairs = {
        (user, inner)
        for stack in stacks
        for user in ("use_first", "use_second")
        for inner in ("first_inner", "other_inner")
        if time_in({stack: 1}, user) and time_in({stack: 1}, inner)
    }
    assert pairs == {("use_first", "first_inner"), ("use_second", "other_inner")}


def test_generated_code_with_garbage_frame_pointers_keeps_its_samples(stress):
    stacks = stress(STACKS, "generated_code")
    assert stacks.through("[truncated]") + stacks.through("[unknown]") > stacks.total() / 4


def test_too_deep_a_stack_keeps_its_leaf_end_under_one_root(stress):
    stacks = stress(STACKS, "deep_stack")
    root = 1 if stress.way == "preload" else 0  # after the process's name
    assert {s[root] for s in stacks if time_in({s: 1}, "on_odd_stack")} == {"[truncated]"}


def test_a_tick_inside_a_handler_unwinds_into_the_interrupted_code(stress):
    stacks = stress(SIGNALS, "inside_handlers")
    assert time_in({s: v for s, v in stacks.items() if "inside_handlers" in s}, "in_handler") > 0


def test_a_stalled_reader_costs_counted_samples_and_no_wait(stress):
    stress(THREADS, "stalled_reader")
    heap = stress.profile("heap").stacks("alloc_space")
    assert heap.through("[lost]") > 0
    assert heap.total() == pytest.approx(2500 * (8 << 20), rel=0.02)


def test_starts_and_stops_leave_nothing_behind(linked):
    assert time_in(linked(THREADS, "starts_and_stops"), "in_thread") > 0


def test_endless_new_stacks_take_bounded_memory(linked):
    assert time_in(linked(THREADS, "endless_stacks"), "in_thread") > 0


def test_a_cancelled_thread_finishes_its_call_to_the_library(linked):
    assert time_in(linked(THREADS, "cancel_in_library"), "in_thread") > 0
