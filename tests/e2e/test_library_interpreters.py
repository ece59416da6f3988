"""The library's profiler on Python, Ruby and PHP, used from a C program."""

import os
import shlex
from pathlib import Path
from types import SimpleNamespace

import pytest
from support import chains, library, profiling, runtimes

INVALID, NOT_FOUND, PERMISSION, UNSUPPORTED = 3, 5, 6, 7
WHOLE_CHAIN = ["alternate", *(f"a{link}" for link in range(50))]


def run(scenario, argument="", **options):
    folder = profiling.open_folder()
    program = library.program("interpreter_profiler.c", "-Wl,--no-as-needed", "-lpyrometer")
    done = library.run(program, scenario, folder, argument, **options)
    files = {path.name.removesuffix(".pb.gz"): library.Profile(path) for path in folder.iterdir()}
    lines = (line.split(" ", 2) for line in done.stdout.splitlines())
    refusals = {name: (int(code), message) for name, code, message in filter(any, lines)}
    return SimpleNamespace(files=files, refusals=refusals)


@pytest.fixture(scope="module")
def system_python():
    return runtimes.find("python-system")


@pytest.fixture(scope="module")
def libpython(system_python):
    ask = "import sysconfig; print(*sysconfig.get_config_vars('LIBDIR', 'INSTSONAME'), sep='/')"
    path = Path(library.run(system_python.path, "-c", ask).stdout.strip())
    return path if path.exists() else runtimes.missing("libpython3")


@pytest.mark.parametrize("language", chains.ENDINGS)
def test_another_process_is_profiled_reported_and_reset(language):
    with chains.running(runtimes.find(f"{language}-system")) as target:
        files = run("other_process", target.pid).files
    cpu, wall = files["cpu"], files["wall"]
    assert cpu.units == {"samples": "count", "cpu": "nanoseconds"}
    assert cpu.stacks().through(*WHOLE_CHAIN) and wall.stacks().through(*WHOLE_CHAIN)
    assert cpu.label_values("thread_id") == {target.pid}
    assert wall.stacks(thread_id=target.pid).total() == pytest.approx(wall.duration_ns, rel=0.25)
    assert files["early"].stacks("samples") <= cpu.stacks("samples")
    assert not files["after_reset"].samples

    shallow = files["shallow"]
    assert not shallow.label_values("thread_id")
    deepest = {stack for stack in shallow.stacks() if stack[-1] == "a49"}
    assert deepest == {("[truncated]", *WHOLE_CHAIN[-10:])}


def test_the_agent_delivers_an_interpreters_profiles(system_python):
    with chains.running(system_python) as target:
        files = run("agent", target.pid).files
    assert {"process_cpu0", "process_cpu1", "process_cpu2"} <= files.keys()
    assert sum(profile.stacks().through(*WHOLE_CHAIN) for profile in files.values())
    assert not any(profile.label_values("thread_id") for profile in files.values())


def test_subprocesses_that_start_later_are_profiled(system_python):
    command = shlex.join(chains.command(system_python, 0.3, 200)) + " >/dev/null"
    stacks = run("family", command).files["cpu"].stacks()
    assert stacks.through(*WHOLE_CHAIN)
    assert stacks.total() == pytest.approx(0.3e9, rel=0.2)


def test_a_program_profiles_the_python_inside_it_with_its_tags(libpython):
    files = run("own_process", libpython).files
    cpu = files["all.cpu"]
    for function in ("first", "second", "unlocked"):
        assert cpu.stacks().through("<module>", function, "work") == pytest.approx(0.15e9, rel=0.2)
    assert cpu.stacks(job="first").share("first") > 0.95
    assert cpu.stacks(job=None).share("first") < 0.02
    assert len(files["all.wall"].label_values("thread_id")) == 1  # none of the profiler's own

    gil = files["gil"].stacks()
    assert gil.through("unlocked") < 0.2 * gil.through("second")


def test_a_forked_child_profiles_itself_unless_a_pid_was_given(libpython):
    if library.sanitizers():
        pytest.skip("a forked child can inherit a held lock of a sanitizer's allocator")
    files = run("forks", libpython).files
    seen = {
        name: {frame for stack in profile.stacks() for frame in stack} & {"first", "second"}
        for name, profile in files.items()
    }
    assert seen == {
        "parent": {"first"},
        "child": {"second"},
        "by_pid": {"first"},
        "by_pid_in_child": set(),
    }


def test_what_cannot_be_profiled_is_an_error_that_says_why():
    refusals = run("refusals").refusals
    for name, code, words in [
        ("no_interpreter", NOT_FOUND, "runs no Python, Ruby or PHP"),
        ("no_process", NOT_FOUND, "there is no process"),
        ("no_pid", INVALID, "-1 is no pid"),
        ("heap", UNSUPPORTED, "only CPU and wall"),
        ("native", UNSUPPORTED, "need PYRO_PROFILER_INTERPRETER"),
    ]:
        assert refusals[name][0] == code and words in refusals[name][1], refusals[name]


@pytest.mark.skipif(os.geteuid() != 0, reason="it takes root to be two users")
def test_another_users_process_is_refused_with_the_remedy(system_python):
    with chains.running(system_python) as target:
        refusals = run("denied", target.pid, **profiling.as_ordinary_user()).refusals
    code, message = refusals["denied"]
    assert code == PERMISSION and "another user's" in message and "CAP_SYS_PTRACE" in message


def test_options_from_before_they_had_a_pid_still_work():
    assert run("older_options").files["cpu"].types == ["samples", "cpu"]
