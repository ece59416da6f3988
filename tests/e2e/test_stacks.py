"""Stacks are whole, whatever the binary and whatever it is doing."""

import platform
import shutil
import subprocess
import sys

import pytest
from support import DEEP_HZ, ROOT
from support.profiling import C_FLAGS, NO_CFI, PROGRAMS, SLOW_QUERY, open_folder, record

WHOLE = 0.99


def user_frames(stack):
    """Drops the process's name, and whatever follows the leaf of the workloads."""
    return stack[1 : stack.index("spin") + 1]


@pytest.mark.parametrize(
    "name",
    ["gcc", "clang", "static", "debug-frame", "frame-pointers", "bare", "musl", "musl-static"],
)
def test_the_call_path_is_exact_in_every_kind_of_build(mode, build, name):
    stacks = record(mode, build(name), "recursion", 150, 3).stacks
    paths = {user_frames(stack) for stack in stacks if "spin" in stack}
    assert len(paths) == 1
    path = paths.pop()
    assert path[0] == "_start"
    assert path[-7:] == ("main", "recursion", "descend", "descend", "descend", "burn", "spin")


@pytest.mark.vm
def test_two_thousand_frames_are_all_there(mode, build):
    stacks = record(mode, build(), "recursion", 200, 2000, hz=DEEP_HZ).stacks
    assert {stack.count("descend") for stack in stacks if "spin" in stack} == {2000}
    assert stacks.share("_start", "main", "descend", "spin") > 0.9


@pytest.mark.parametrize(
    ("workload", "frames"),
    [
        (["realigned", 150, 40], ["_start", "main", "realigned", "burn", "spin"]),
        (["signalled", 150], ["_start", "main", "signalled", "handler", "burn", "spin"]),
        (["vdso", 150], ["_start", "main", "vdso"]),
        (["plt", 150], ["_start", "main", "plt"]),
        (["in_libc", 300], ["_start", "main", "in_libc"]),
        (["threads", 50, 3], ["thread_main", "burn", "spin"]),
    ],
    ids=lambda value: value[0] if isinstance(value[1], int) else "",
)
@pytest.mark.parametrize("name", [pytest.param("gcc", marks=pytest.mark.vm), "musl-static"])
def test_unusual_frames_are_crossed(mode, build, name, workload, frames):
    stacks = record(mode, build(name), *workload).stacks
    assert stacks.whole_share() > (0.97 if "musl" in name else WHOLE)
    assert stacks.share(*frames) > 0.85


def test_a_sample_in_a_plt_stub_has_its_caller(mode, build):
    # A stub is one jump, and some processors seldom take an interrupt there.
    for milliseconds in 400, 2000, 8000:
        stacks = record(mode, build(), "plt", milliseconds).stacks
        if in_stubs := [stack for stack in stacks if stack[-1] in ("labs@plt", "strlen@plt")]:
            break
    assert in_stubs
    assert {stack[-3:-1] for stack in in_stubs} == {("main", "plt")}


def test_a_fiber_is_whole_down_to_its_own_start(mode, build):
    stacks = record(mode, build(), "fiber", 150, 2).stacks
    assert stacks.share("recursion", "descend", "descend", "burn", "spin") > 0.85
    if platform.machine() == "x86_64":
        assert stacks.whole_share() > WHOLE


@pytest.mark.vm
def test_bpf_mode_copies_past_a_local_that_was_never_written(bpf, build):
    stacks = record(bpf, build(), "unwritten_local", 150).stacks
    assert stacks.share("_start", "main", "unwritten_local", "burn", "spin") > 0.9


@pytest.mark.vm
def test_bpf_mode_follows_a_handler_back_from_its_alternate_stack(bpf, build):
    stacks = record(bpf, build(), "signalled", 150, 1).stacks
    assert stacks.share("_start", "main", "signalled", "handler", "burn", "spin") > 0.9


def test_bpf_mode_gets_through_the_assembly_of_openssl(bpf):
    for cipher in (["sha512"], ["-evp", "aes-128-gcm"]):
        stacks = record(bpf, "openssl", "speed", "-seconds", 1, "-bytes", 16384, *cipher).stacks
        assert stacks.share("_start") > 0.98


def test_a_stack_over_the_limit_keeps_its_leaf_end(mode, build):
    stacks = record(mode, build(), "oversized_frame", 150, 1).stacks
    paths = {user_frames(stack) for stack in stacks if "spin" in stack}
    assert paths == {("[truncated]", "oversized_frame", "burn", "spin")}


@pytest.mark.parametrize(("more_frames", "flags"), [(0, []), (1, ["--max-stack-kib", 1024])])
def test_bpf_mode_crosses_one_huge_frame_and_more_under_a_higher_limit(
    bpf, build, more_frames, flags
):
    stacks = record(bpf, build(), "oversized_frame", 150, more_frames, flags=flags).stacks
    assert stacks.through("_start", "main", "oversized_frame", "burn", "spin")
    assert not stacks.through("[truncated]")


def test_wrong_cfi_costs_only_the_frames_above_it(mode, build):
    stacks = record(mode, build(), "wrong_cfi", 150).stacks
    paths = {user_frames(stack) for stack in stacks if "spin" in stack}
    assert paths == {("[truncated]", "wrong_cfi", "burn", "spin")}


def test_stripped_go_is_named_and_whole_across_its_stack_switches(mode, build):
    stacks = record(mode, build("go"), 1200).stacks
    assert stacks.whole_share() > 0.98
    assert stacks.share("runtime.goexit", "main.serve", "encoding/json.Unmarshal") > 0.05
    assert stacks.through("runtime.goexit", "runtime.systemstack")


def test_rust_is_demangled_and_whole_on_both_threads(mode, build):
    stacks = record(mode, build("rust"), 500).stacks
    assert stacks.whole_share() > WHOLE
    assert stacks.share("workload::count_words") > 0.9
    assert (
        0
        < stacks.through("_start", "workload::count_words")
        < stacks.through("workload::count_words")
    )


def test_a_stripped_system_binary_without_frame_pointers_is_whole(mode):
    stacks = record(mode, "sqlite3", ":memory:", SLOW_QUERY.format(rows=400_000)).stacks
    assert stacks.whole_share() > WHOLE
    assert stacks.share("sqlite3", "_start", "sqlite3_step") > 0.9


def test_an_interpreter_is_whole(mode):
    python = shutil.which("python3", path="/usr/bin") or sys.executable
    script = "import json\nfor i in range(80000): json.loads(json.dumps({'a': [i, str(i)]}))"
    stacks = record(mode, python, "-c", script, flags=["--native-only"]).stacks
    assert stacks.whole_share() > WHOLE
    assert stacks.share("_start", "_PyEval_EvalFrameDefault") > 0.7


AARCH64_BUILDS = {
    "cfi": [],
    "signed-returns": ["-mbranch-protection=standard"],
    "frame-pointers": [*NO_CFI, "-fno-omit-frame-pointer"],
    "bare": NO_CFI,
}


@pytest.mark.parametrize("name", AARCH64_BUILDS)
def test_the_unwinder_reaches_the_root_on_aarch64(name):
    """Under emulation there are no perf events, so the program unwinds itself on a timer."""
    if not all(map(shutil.which, ["aarch64-linux-gnu-gcc", "qemu-aarch64"])):
        pytest.skip("needs gcc-aarch64-linux-gnu and qemu-user")
    binary = open_folder() / "workloads"
    sources = [
        *(ROOT / "src/unwind").glob("*.c"),
        *(ROOT / f"src/base/{f}.c" for f in ("buf", "error", "utf8", "vec")),
    ]
    subprocess.run(
        ["aarch64-linux-gnu-gcc", "-static", "-D_GNU_SOURCE=", *C_FLAGS, *AARCH64_BUILDS[name]]
        + ["-Wl,--eh-frame-hdr", "-I", ROOT / "src", "-I", ROOT / "include", "-o", binary]
        + [PROGRAMS / "workloads.c", PROGRAMS / "unwind_self.c", *sources],
        check=True,
    )
    for workload, least_depth in [
        ("recursion", 100),
        ("signalled", 8),
        ("realigned", 6),
        ("in_libc", 5),
    ]:
        command = ["qemu-aarch64", "-cpu", "max,pauth-impdef=on", binary, workload, "200"]
        command += ["100"] if workload == "recursion" else []
        done = subprocess.run(command, capture_output=True, text=True, check=True)
        samples, whole, deepest = map(int, done.stderr.split())
        assert samples > 10
        assert whole >= 0.95 * samples, workload
        assert deepest >= least_depth
