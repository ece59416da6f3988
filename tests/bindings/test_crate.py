"""The crate, as a project outside the checkout uses it."""

import re
import shutil
import subprocess
import sys
import tarfile

import pytest
from support import ROOT, manual, packages
from support.packages import WARNING, run, time_in
from support.profiling import open_folder

pytestmark = pytest.mark.timeout(900)
TARGET = ROOT / ".cache/cargo/bindings"
APP = '{service_name="app"}'
FRAME = "shop::{}::{{{{closure}}}}"


def project(dependency):
    folder = open_folder() / "user"
    shutil.copytree(ROOT / "tests/bindings/rust", folder, ignore=shutil.ignore_patterns("target"))
    manifest = (folder / "Cargo.toml").read_text()
    manifest = manifest.replace('path = "../../../bindings/rust"', dependency)
    (folder / "Cargo.toml").write_text(manifest.replace("../../..", str(ROOT)))
    return folder


def cargo(folder, *words, **variables):
    return run("cargo", *words, cwd=folder, CARGO_TARGET_DIR=TARGET, **variables)


def build(folder, *names, **variables):
    cargo(folder, "build", *(f"--bin={name}" for name in names), **variables)
    return [shutil.copy(TARGET / "debug" / name, open_folder()) for name in names]


@pytest.fixture(scope="module")
def user():
    unpacked = open_folder()
    with tarfile.open(packages.built("*.crate")) as crate:
        crate.extractall(unpacked)
    return project(f'path = "{next(unpacked.iterdir())}"')


@pytest.fixture(scope="module")
def programs(user):
    names = "shop", "slow_holder", "agent"
    return dict(zip(names, build(user, *names), strict=True))


@pytest.mark.parametrize("name", ["guard", "heap", "locks", "tags"])
def test_its_own_tests_pass(user, name):
    assert re.search(r"ok\. [1-9]\d* passed", cargo(user, "test", "--test", name).stdout)


def test_the_manuals_example_runs(user, server):
    code = manual.example("rust", "rust", server)
    work = "(0..1_000_000).for_each(|n| drop(std::hint::black_box(n.to_string())));"
    main = f"fn main() -> Result<(), pyrometer::Error> {{ {code}\n{work} Ok(()) }}"
    (user / "src/bin/manual.rs").write_text(main)
    assert run(*build(user, "manual")).stderr == ""
    assert server.total('{service_name="shop"}') > 0


def test_the_examples_in_its_documentation_compile(user):
    assert re.search(
        r"ok\. [1-9]\d* passed", cargo(user, "test", "--doc", "-p", "pyrometer").stdout
    )


def test_the_example_uploads_tagged_cpu_time_and_its_heap(programs, server):
    assert run(programs["shop"], server.url).stderr == ""
    packages.assert_shop_was_profiled(server, "rust-shop", FRAME)
    assert "memory:alloc_space:bytes:space:bytes" in server.profile_types()


def test_a_stock_pyroscope_takes_the_example(programs):
    packages.assert_pyroscope_takes(lambda url: run(programs["shop"], url), "rust-shop", FRAME)


def test_a_hold_of_3_seconds_has_its_waiter_its_holder_and_its_delay(programs):
    sides = run(programs["slow_holder"]).stdout.split("# ")[1:]
    for side, function in zip(sides, ["sell", "restock"], strict=True):
        lines = [line for line in side.splitlines() if f"slow_holder::{function}::" in line]
        assert sum(int(line.split()[-1]) for line in lines) == pytest.approx(3e9, rel=0.1)


@pytest.mark.parametrize(("scenario", "spell"), [("tags", str), ("func", str.upper)])
def test_the_agent_has_tags_of_every_kind_and_starts_again(programs, server, scenario, spell):
    assert "a thread can tag only itself" in run(programs["agent"], scenario, server.url).stdout
    early = server.stacks('{env="a,b",step="one",phase="",thread_name="agent"}')
    late = server.stacks('{env="a,b",step="",phase="late",thread_name="agent"}')
    assert time_in(early, spell("agent::tagged")) == pytest.approx(0.2, rel=0.15)
    assert time_in(late, spell("agent::untagged")) == pytest.approx(0.2, rel=0.15)


def test_an_agent_that_is_dropped_runs_until_the_exit(programs, server):
    run(programs["agent"], "dropped", server.url)
    assert time_in(server.stacks(APP), "agent::untagged") == pytest.approx(0.2, rel=0.15)


@pytest.mark.parametrize(("scenario", "untagged"), [("own", 1), ("panics", 0)])
def test_a_backend_of_ones_own_gets_rules_and_may_panic(programs, server, scenario, untagged):
    done = run(programs["agent"], scenario, server.url)
    assert done.stdout.split() == ["initialize", "shutdown"]
    assert ("it panicked" in done.stderr) == (scenario == "panics")
    assert server.stacks('{job="import",thread_id="77",pyroscope_spy="own"}') == {"root;leaf": 5e8}
    assert server.total('{job=""}') == untagged * 5e8


def test_a_backend_that_hangs_does_not_hang_the_exit(programs, server):
    assert run(programs["agent"], "hangs", server.url, PYROMETER_STOP_TIMEOUT="1ms").returncode == 0


@pytest.mark.parametrize(
    ("command", "scenario", "name"),
    [
        ([sys.executable, "-uc", "def spin():\n print()\n while 1: 0\nspin()"], "python", "spin"),
        (["ruby", "-e", "def spin = (puts; $>.flush; nil while 1); spin"], "ruby", "Object#spin"),
    ],
    ids=["python", "ruby"],
)
def test_an_interpreters_backend_profiles_its_process(programs, server, command, scenario, name):
    with subprocess.Popen(command, stdout=subprocess.PIPE) as target:
        try:
            target.stdout.readline()
            run(programs["agent"], scenario, server.url, target.pid)
        finally:
            target.kill()
    assert time_in(server.stacks(APP), name) > 0


def test_a_bad_address_is_an_error_with_its_cause(programs):
    done = run(programs["agent"], "tags", "ftp://localhost", check=False)
    assert re.match(r"Error: Invalid\(.*ftp://localhost", done.stderr)


def test_without_the_library_it_builds_warns_once_and_sends_nothing(user, server):
    agent, holder = build(user, "agent", "slow_holder", PYROMETER_BUILD="none")
    assert run(agent, "tags", server.url).stderr == f"Pyrometer {WARNING}\n"
    assert run(holder).stdout.split() == ["#", "delay", "#", "holder_delay"]
    assert server.profile_types() == []


def test_it_is_installed_from_a_git_url(server):
    folder = project(f'git = "{packages.git_url()}"')
    (shop,) = build(folder, "shop", **packages.native_parts())
    run(shop, server.url)
    packages.assert_shop_was_profiled(server, "rust-shop", FRAME)
