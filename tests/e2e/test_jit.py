"""What a profile shows of .NET, Node.js and the JVM, when we start them."""

import os
import re
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path

import pytest
from support import container, interpreters, jit, machine, profiling
from support.interpreters import Samples, assert_shares
from support.profiling import open_folder, public_binary

shop = jit.shops("dotnet", "node", "java")
dotnet_shop, node_shop, java_shop = jit.shops("dotnet"), jit.shops("node"), jit.shops("java")
trapping_shop = jit.shops("dotnet", "java")


@dataclass
class Tour:
    shop: jit.Shop
    samples: Samples
    stdout: str
    stderr: str
    files: set  # that it left in its /tmp and its working folder

    def through(self, *functions):
        return self.samples.through(*map(self.shop.frame, functions))


@pytest.fixture(params=["bpf", "perf", "container"], scope="module")
def way(request):
    if request.param != "container" and (reason := profiling.refusal(request.param)):
        pytest.skip(reason)
    return request.param


@pytest.fixture(scope="module")
def tour(shop, way):
    folder = open_folder()
    output = folder / "profile.pb.gz"
    # The shell tells its pid, after which the runtime names its files.
    telling = ["sh", "-c", 'echo $$; exec "$@"', "sh"]
    seconds = 2 if way == "container" else 1
    words = ["--sample-rate", 2000, "-o", output, *telling, *shop.command("shares", seconds)]
    if way == "container":
        run = container.start(public_binary(), "record", *words, cwd=folder)
    else:
        run = profiling.start(way, "record", *words, cwd=folder)
    stdout, stderr = run.communicate(timeout=240)
    assert run.returncode == 0, stderr
    assert way != "container" or "preload mode" in stderr
    pid, stdout = stdout.split("\n", 1)
    in_tmp = set() if way == "container" else {f"perf-{pid}.map", f"jit-{pid}.dump"}
    files = jit.maps_in(folder) | (in_tmp & jit.maps_in("/tmp"))
    return Tour(shop, Samples.of_pprof(output), stdout, stderr, files)


def test_known_shares_come_out(tour, way):
    # Without perf events, samples come only with the kernel's tick, and are too few for more.
    points = 10 if way == "container" else 2
    assert_shares(tour.samples, tour.shop.truth(tour.stdout), points)


def test_nearly_every_frame_has_a_name(tour):
    unnamed = tour.samples.where(lambda s: {"[unknown]", "[interpreted]"} & set(s.names))
    assert unnamed.ns() < 0.02 * tour.samples.ns()


def test_no_caller_is_skipped_or_doubled(tour):
    callers = [tour.shop.frame(name) for name in ("shares", "run", "browse")]
    paths = tour.through("browse").by(lambda s: [n for n in s.names if n in callers] == callers)
    # V8 and HotSpot may inline the one into the other, and their maps do not tell of that.
    if tour.shop.language == "dotnet":
        assert paths[True] > 0.99
    rooted = tour.through("shares", "browse").where(lambda s: "[truncated]" not in s.names)
    assert rooted.ns() > 0.98 * tour.through("browse").ns() > 0


def test_native_frames_lie_in_call_order_with_managed_ones(tour, way):
    frame = tour.shop.frame
    path = {
        "dotnet": ["coreclr_execute_assembly", frame("sort"), "qsort_r", frame("compare")],
        "node": ["node::Start", "compress", "deflate"],
        "java": ["JavaMain", frame("compress"), "deflate"],
    }[tour.shop.language]
    share = 0.1 if way == "container" else 0.5  # there it gets only a few samples
    assert tour.samples.through(*path).ns() > share * tour.samples.through(path[1]).ns() > 0


def test_the_program_prints_what_it_always_does_and_nothing_is_left_behind(tour):
    assert len(tour.stdout.splitlines()) == 1
    assert not re.search("warning|Picked up", tour.stderr, re.IGNORECASE), tour.stderr
    assert not tour.files


def test_a_function_has_its_script_and_its_first_line(node_shop, any_mode):
    samples = interpreters.record(any_mode, *node_shop.command("shares", 0.1)).samples
    line = jit.SCRIPT.read_text().splitlines().index("function browse() {") + 1
    frames = {f for sample in samples for f in sample.frames if f.name == "browse"}
    assert frames == {("browse", str(node_shop.words[0]), line)}


def test_an_address_that_is_used_again_has_the_name_of_its_time(node_shop, any_mode):
    # With a map that the user asked for, which therefore stays and shows what happened.
    folder = open_folder()
    variables = {"NODE_OPTIONS": " ".join(jit.NODE_FLAGS)}
    command = ["sh", "-c", 'echo $$; exec "$@"', "sh", *node_shop.command("reuse", 1)]
    done = interpreters.record(any_mode, *command, env=os.environ | variables, cwd=folder)
    pid = done.stdout.split()[0]
    path = Path(f"/tmp/perf-{pid}.map")
    text = path.read_text()
    path.unlink()

    offers_at = defaultdict(set)
    for start, size, name in re.findall(r"(?m)^(\w+) (\w+) .*?(offer\d)", text):
        for address in range(int(start, 16), int(start, 16) + int(size, 16)):
            offers_at[address].add(name)
    if max(map(len, offers_at.values())) == 1:
        pytest.skip("V8 used no address twice in this run")

    assert_shares(done.samples, done.truth)


def test_sampling_inside_does_not_upset_a_runtimes_own_signals(trapping_shop):
    stacks = profiling.record("preload", *trapping_shop.command("signals", 0.8), hz=4000).stacks
    own = sum(ns for stack, ns in stacks.items() if any("Shop." in name for name in stack))
    assert own > 0.3 * stacks.sampled()


def test_a_jvm_that_is_told_to_drop_frame_pointers_is_left_so(java_shop, any_mode):
    command = java_shop.command("shares", 0.2, "-XX:-PreserveFramePointer")
    done = profiling.record(any_mode, *command)
    assert f"will lack their callers; start it with {jit.FRAME_POINTERS}" in done.stderr
    assert done.stacks.through("shop.Shop.browse")


def test_exec_dotnet_as_pid_1_of_a_container_uploads_named_frames(dotnet_shop, server):
    flags = ["--server-address", server.url, "--application-name", "shop"]
    flags += ["--spy-name", "dotnetspy", "--sample-rate", 1000]
    run = container.start(public_binary(), "exec", *flags, *dotnet_shop.command("shares", 0.5))
    stderr = run.communicate(timeout=240)[1]
    assert run.returncode == 0, stderr
    assert "preload mode" in stderr
    stacks = machine.stacks(server, service_name="shop", pyroscope_spy="dotnetspy")
    assert stacks.share("Shop.Program.Main", "Shop.Basket.Total", "Shop.Program.Spin") > 0.1
    assert stacks.through("Shop.Program.Format", "System.Numerics.BigInteger.Pow")  # precompiled
