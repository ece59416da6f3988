"""PHP's frames in profiles, by BPF and by reading memory."""

import os
import re
import shutil
import subprocess
import sys

import pytest
from support import ROOT, container, interpreters, profiling
from support.interpreters import marked_line, record

WORKLOADS = profiling.PROGRAMS / "php" / "workloads.php"
JIT = ["-dopcache.enable_cli=1", "-dopcache.jit=tracing", "-dopcache.jit_buffer_size=16M"]


@pytest.fixture(scope="module")
def tour(php, reading_mode):
    names = ["sorting", "compressing", "fibers", "closures", "deep", "arithmetic"]
    return record(reading_mode, php.path, WORKLOADS, 0.15, *names, hz=4000).samples


def altered(php, folder, pattern, replacement):
    """Returns a copy of PHP that runs as before, but says something else of itself."""
    copy = folder / "php"
    copy.write_bytes(re.sub(pattern, replacement, php.path.read_bytes()))
    copy.chmod(0o755)
    return copy


def libraries_of(php):
    return {**os.environ, "LD_LIBRARY_PATH": str(php.path.parents[1] / "lib")}


def usual_line(samples, name):
    return max(samples.lines_of(name).items(), key=lambda pair: pair[1])[0]


def test_shares_and_lines_are_those_that_the_program_measured(php, reading_mode):
    run = record(reading_mode, php.path, WORKLOADS, 1, "shares", hz=4000)
    seconds = {name: run.truth[name] for name in ("Cart::total", "checkout", "greet")}
    interpreters.assert_shares(run.samples, seconds)
    for name in seconds:
        burning = run.samples.through(name, "burn", "spin")
        assert burning.lines_of(name).keys() == {marked_line(WORKLOADS, name.split("::")[-1])}
        assert burning.by(lambda sample: sample.names_in(WORKLOADS)).keys() == {
            ("{main}", "shares", "measure", name, "burn", "spin")
        }


def test_wall_time_includes_sleep(php, reading_mode):
    run = record(reading_mode, php.path, WORKLOADS, 0.25, "waiting", kind="wall", hz=1000)
    seconds = {name: run.truth[name] for name in ("nap", "Cart::total")}
    interpreters.assert_shares(run.samples, seconds, points=5)
    assert usual_line(run.samples.through("usleep"), "nap") == marked_line(WORKLOADS, "nap")


def test_chains_that_alternate_quickly_stay_apart(php, reading_mode):
    run = record(reading_mode, php.path, WORKLOADS, 1, "chains", hz=4000)
    interpreters.assert_chains_stay_apart(run.samples)


def test_a_thousand_frames_are_whole(tour):
    interpreters.assert_deep_stacks_are_whole(tour, root="{main}", link="descend", leaf="bottom")


def test_a_callback_lies_under_the_function_of_c_that_calls_it(tour, reading_mode):
    between = ["zend_sort"] if reading_mode == "bpf" else []
    called = tour.through("compare")
    assert called.through("{main}", "sorting", "usort", "compare").ns() == called.ns()
    assert called.through("usort", *between, "compare").ns() > 0.9 * called.ns() > 0
    assert usual_line(called, "sorting") == marked_line(WORKLOADS, "usort")


def test_a_library_lies_under_the_function_that_calls_it(tour, reading_mode):
    below = ["deflate"] if reading_mode == "bpf" else []
    compressing = tour.through("compressing")
    assert compressing.through("compressing", "gzcompress", *below).ns() > 0.5 * compressing.ns()
    assert not any("execute_ex" in sample.names for sample in compressing)


def test_generators_and_fibers_lie_under_what_resumed_them(tour):
    inside = tour.through("producer", "burn")
    assert inside.ns()
    path = ["{main}", "fibers", "Fiber::start", "in_fiber", "delegator", "producer"]
    assert inside.through(*path).ns() > 0.99 * inside.ns()


def test_every_stack_has_the_script_for_its_root(tour):
    assert tour.through("{main}").by(lambda sample: sample.names.index("{main}"))[1] > 0.99


def test_closures_that_reuse_each_others_memory_keep_their_names(tour):
    spinning = tour.through("closures", "spin")
    for name in ("Even", "Odd"):
        own = spinning.through(f"{name}::run")
        right = own.through(f"{name}::run", f"{name}::{{closure}}", "spin")
        assert right.ns() > 0.95 * own.ns() > 0
        assert usual_line(right, f"{name}::{{closure}}") == marked_line(WORKLOADS, name.lower())


def test_bpf_has_the_line_that_the_vm_keeps_in_a_register(tour, reading_mode):
    if reading_mode != "bpf":
        pytest.skip("registers are not in memory")
    lines = tour.lines_of("arithmetic")
    short, long = (lines[marked_line(WORKLOADS, f"{size} loop")] for size in ("short", "long"))
    assert (short, long) == pytest.approx((0.25, 0.75), abs=0.1)


def test_code_from_the_jit_has_its_frames(php, reading_mode):
    run = record(reading_mode, php.path, *JIT, WORKLOADS, 0.2, "shares", "sorting")
    if not run.truth["jit"]:
        pytest.skip("this PHP has no JIT")
    sorting = run.samples.through("sorting")
    between = ["zend_sort"] if reading_mode == "bpf" else []
    assert sorting.through("usort", *between, "compare", "spin").ns() > 0.7 * sorting.ns() > 0
    total = run.samples.through("Cart::total")
    assert total.where(lambda sample: sample.names[-1] == "spin").ns() > 0.5 * total.ns() > 0


@pytest.mark.vm
def test_frames_are_read_on_this_kernel_and_architecture(php, reading_mode):
    samples = record(reading_mode, php.path, WORKLOADS, 1, "sorting", hz=200).samples
    called = samples.through("{main}", "sorting", "usort", "compare")
    assert usual_line(called, "sorting") == marked_line(WORKLOADS, "usort")


def test_a_container_without_bpf_or_perf_events_gets_named_frames(php, server):
    flags = ["--application-name", "shop", "--server-address", server.url, "--sample-rate", 1000]
    program = ["--spy-name", "phpspy", php.path, WORKLOADS, 0.3, "shares"]
    run = container.start(profiling.public_binary(), "exec", *flags, *program)
    stderr = run.communicate(timeout=240)[1]
    assert run.returncode == 0, stderr
    assert "preload mode" in stderr
    stacks = server.stacks('{service_name="shop", pyroscope_spy="phpspy"}')
    path = ";{main};shares;measure;Cart::total;burn;spin"
    named = sum(ns for stack, ns in stacks.items() if stack.endswith(path))
    assert named > 0.25 * sum(stacks.values())


def test_an_unsupported_version_gets_native_frames_and_one_message(php, reading_mode, tmp_path):
    future = altered(php, tmp_path, rb"API20\d\d", b"API2099")
    run = record(reading_mode, future, "-n", WORKLOADS, 0.1, "shares", env=libraries_of(php))
    assert run.stderr.count("is not supported") == 1
    assert not run.samples.through("checkout")
    assert reading_mode == "memory" or run.samples.through("execute_ex")


def test_an_unknown_patch_release_is_used(php, tmp_path):
    later = altered(php, tmp_path, rb"(X-Powered-By: PHP/\d\.\d\.)\d", rb"\1x")
    run = record("memory", later, "-n", WORKLOADS, 0.1, "shares", env=libraries_of(php))
    assert run.samples.through("{main}", "checkout")


def test_a_thread_safe_build_is_refused_by_name(php, tmp_path):
    lacking = altered(php, tmp_path, rb"\0executor_globals\0", b"\0executor_global_\0")
    run = record("memory", lacking, "-n", WORKLOADS, 0.1, "shares", env=libraries_of(php))
    assert run.stderr.count("thread-safe (ZTS)") == 1


@pytest.mark.parametrize("architecture", ["x86_64", "aarch64"])
def test_the_layout_is_that_of_the_installed_headers(php, architecture):
    config = php.path.with_name(php.path.name.replace("php", "php-config"))
    if not config.exists() or not shutil.which("cc"):
        pytest.skip("the headers of this PHP are not installed")
    flags = subprocess.run([config, "--includes"], capture_output=True, text=True, check=True)
    folders = [flag.removeprefix("-I") for flag in flags.stdout.split()]
    generate = ROOT / "scripts" / "layouts" / "generate.py"
    subprocess.run([sys.executable, generate, "php", "--check", *folders], check=True)
