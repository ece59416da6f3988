"""The wheel, installed outside the checkout."""

import re
import socket
import subprocess
import sys
from pathlib import Path

import pytest
from support import ROOT, container, manual, packages, runtimes
from support.packages import MACHINE, WARNING, run, time_in
from support.profiling import IS_ROOT, NOBODY, open_folder
from support.server import Client

PROGRAMS = Path(__file__).with_name("programs")
SHOP = ROOT / "examples/shop.py"
APP = '{service_name="app"}'


def install(source, **variables):
    folder = open_folder()
    run(sys.executable, "-m", "pip", "install", "--target", folder, source, **variables)
    for program in *PROGRAMS.glob("*.py"), SHOP:
        (folder / program.name).write_text(program.read_text())
    return folder


@pytest.fixture(scope="module")
def site():
    return install(packages.built(f"*-py3-none-manylinux_*_{MACHINE}.whl"))


@pytest.fixture
def script(site, server):
    def run_code(code, check=True, folder=site):
        code = f"import pyrometer; from work import *\n{code}"
        return run(sys.executable, "-c", code, check=check, PYTHONPATH=folder, URL=server.url)

    return run_code


def test_the_manuals_example_runs(site, server, tmp_path):
    code = manual.example("python", "python", server).replace("...", "sum(range(10**7))")
    assert run(sys.executable, "-c", code, cwd=tmp_path, PYTHONPATH=site).stderr == ""
    assert server.total('{service_name="shop",route="/checkout"}') > 0
    assert (tmp_path / "profile.html").exists()


def test_one_wheel_serves_each_version_and_tags_follow_tasks(site, python, server):
    assert run(python.path, site / "shop.py", server.url).stderr == ""
    packages.assert_shop_was_profiled(server, "python-shop")


def test_tags_follow_tasks_under_uvloop(script, server):
    script("import shop, uvloop; configure(); uvloop.run(shop.main())")
    packages.assert_shop_was_profiled(server, "app")


def test_a_stock_pyroscope_takes_the_example(site):
    packages.assert_pyroscope_takes(
        lambda url: run(sys.executable, site / "shop.py", url), "python-shop"
    )


def test_it_needs_no_privilege_in_a_container(site, server):
    user = ["setpriv", f"--reuid={NOBODY}", f"--regid={NOBODY}", "--clear-groups"] * IS_ROOT
    python = runtimes.find("python-system").path
    assert (
        run(*container.command(*user, python, site / "shop.py", server.url), cwd="/").stderr == ""
    )
    packages.assert_shop_was_profiled(server, "python-shop")


def test_the_wheel_has_the_command_and_its_types(site):
    assert "pyrometer" in run(site / "bin/pyrometer", "--version").stdout
    code = "import pyrometer; pyrometer.configure(sample_rate='fast')"
    checked = run(sys.executable, "-m", "mypy", "-c", code, check=False, PYTHONPATH=site)
    assert 'incompatible type "str"' in checked.stdout


def test_options_become_labels_and_a_tag_ends_also_with_an_exception(script, server):
    script("""
configure(tags={"zone": "a,b", "n": 1}, report_thread_name=True)
try:
    with pyrometer.tag_wrapper({"step": "one"}):
        pyrometer.add_thread_tag("job", "import")
        burn(0.2)
        raise KeyError
except KeyError:
    burn(0.4)
pyrometer.remove_thread_tag("job", "import")
assert pyrometer.shutdown() and not pyrometer.shutdown()
burn(0.2)
""")
    for step, seconds in ("one", 0.2), ("", 0.4):
        stacks = server.stacks(f'{{zone="a,b",n="1",job="import",step="{step}"}}')
        assert time_in(stacks, "burn") == pytest.approx(seconds, rel=0.3)
    assert server.label_values("thread_name") == ["MainThread"]
    assert server.label_values("thread_id") == []


def test_without_oncpu_a_sleeping_thread_counts(script, server):
    script("""
configure(oncpu=False, gil_only=False, report_thread_id=True)
def nap(): time.sleep(0.5)
nap()
""")
    wall = server.stacks('{thread_id=~"[0-9]+"}', "wall:wall:nanoseconds:wall:nanoseconds")
    assert time_in(wall, "nap") == pytest.approx(0.5, rel=0.3)


def test_a_block_is_written_to_a_file_with_no_server(script, tmp_path):
    script(f"with pyrometer.profile('{tmp_path}/out.folded', sample_rate=500): burn()")
    lines = (tmp_path / "out.folded").read_text().splitlines()
    in_burn = sum(int(line.split()[-1]) for line in lines if "<module>;burn" in line)
    assert in_burn == pytest.approx(0.3e9, rel=0.2)


@pytest.mark.parametrize("method", ["fork", "spawn", "forkserver"])
def test_each_child_of_multiprocessing_sends_its_own_time(site, server, method):
    pids = run(sys.executable, site / "children.py", method, URL=server.url).stdout.split()
    times = [time_in(server.stacks(f'{{pid="{pid}"}}'), "in_child") for pid in pids]
    assert times == pytest.approx([0.3, 0.3], rel=0.25)


def test_gunicorns_workers_go_on_with_the_agent_of_their_master(site, server):
    with socket.create_server(("127.0.0.1", 0)) as port:
        flags = ["--preload", "--workers=2", f"--bind=fd://{port.fileno()}", "work:make_app()"]
        command = [sys.executable, "-m", "gunicorn", *flags]
        variables = {"URL": server.url, "HOME": open_folder()}
        with subprocess.Popen(command, cwd=site, env=variables, pass_fds=[port.fileno()]) as master:
            try:
                pid = Client(*port.getsockname()).request("GET", "/cart").body.decode()
            finally:
                master.terminate()
    assert master.returncode == 0 and int(pid) != master.pid
    stacks = server.stacks(f'{{pid="{pid}",path="/cart"}}')
    assert time_in(stacks, "burn") == pytest.approx(0.3, rel=0.25)


@pytest.mark.parametrize(
    ("code", "error"),
    [
        ("pyrometer.configure(sample_rate=0)", "ValueError: sample_rate is 0"),
        ("pyrometer.configure(sample_rate='9')", "TypeError: sample_rate must be an int"),
        ("pyrometer.configure(server_address='ftp://localhost')", "ValueError: .*ftp://localhost"),
        ("pyrometer.configure(tags=['a'])", "TypeError: tags must be a dict"),
        ("pyrometer.configure(colour=1)", "TypeError: .*colour"),
        ("with pyrometer.tag_wrapper({'n': 1}): pass", "TypeError: the tag n must be a str"),
        ("with pyrometer.profile('out.txt'): print(1)", "ValueError: .*must end in"),
        ("with pyrometer.profile('no/out.svg'): print(1)", "FileNotFoundError: "),
    ],
)
def test_a_bad_option_raises_with_its_cause(script, code, error):
    done = script(code, check=False)
    assert re.match(error, done.stderr.splitlines()[-1]) and not done.stdout


def test_a_server_that_never_answers_is_reported_and_the_exit_goes_on(site):
    with socket.create_server(("127.0.0.1", 0)) as deaf:
        url = f"http://127.0.0.1:{deaf.getsockname()[1]}"
        done = run(sys.executable, site / "shop.py", url, PYROMETER_STOP_TIMEOUT="200ms")
    assert re.fullmatch(r"pyrometer: .*\n", done.stderr)


def test_the_wheel_for_other_systems_warns_once_and_does_nothing(script, server, tmp_path):
    code = f"""
configure()
with pyrometer.profile("{tmp_path}/out.svg"), pyrometer.tag_wrapper({{"a": "b"}}):
    configure()
pyrometer.shutdown()
"""
    done = script(code, folder=install(packages.built("*-py3-none-any.whl")))
    assert done.stderr.count(WARNING) == 1
    assert server.profile_types() == [] and not (tmp_path / "out.svg").exists()


@pytest.mark.timeout(900)
def test_it_is_installed_from_a_git_url(server):
    url = f"git+{packages.git_url()}#subdirectory=bindings/python"
    run(sys.executable, install(url, **packages.native_parts()) / "shop.py", server.url)
    packages.assert_shop_was_profiled(server, "python-shop")
