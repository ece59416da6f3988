"""dump prints each thread's stack, or says why it cannot."""

import os
import re
import subprocess
import sys
import time
from pathlib import Path

import pytest
from support import assert_fails_with_one_line, pyrometer
from support.profiling import IS_ROOT, PROGRAMS, as_ordinary_user, public_binary
from support.targets import running

THREADS = """
import sys, threading
def wait_for_ever(): threading.Event().wait()
def spin():
    print("ready", flush=True)
    while True: pass
threading.Thread(target=wait_for_ever, name="waiter\\033[2J", daemon=True).start()
threading.Thread(target=spin, name="spinner", daemon=True).start()
sys.stdin.read()
"""


def wait_until_asleep(pid):
    while Path(f"/proc/{pid}/stat").read_text().rpartition(") ")[2][0] != "S":
        time.sleep(0.005)


def dump(pid):
    done = pyrometer("dump", "--pid", pid, check=False)
    if "ptrace_scope" in done.stderr:
        pytest.skip(done.stderr)
    assert done.returncode == 0, done.stderr
    return done


def threads_of(done):
    """Returns each thread's state and frames, by its name."""
    found = re.findall(r'^Thread \d+ "(.*)" \((.*)\)\n((?:    .*\n)*)', done.stdout, re.MULTILINE)
    return {name: (state, re.findall("    (.*)", frames)) for name, state, frames in found}


def test_every_kind_of_php_frame_has_its_name_file_and_line(php):
    script = PROGRAMS / "php" / "kinds.php"
    with running(php.path, script) as pid:
        wait_until_asleep(pid)
        done = dump(pid)
    assert re.match(rf"Process {pid}: .*kinds.php\nPHP 8\.\d+\.\d+\n\nThread {pid} ", done.stdout)
    ((state, frames),) = threads_of(done).values()
    assert state == "sleeping"
    assert [frame.replace(f"{script.parent}/", "") for frame in frames] == [
        "fgets",
        "include (kinds_included.php:3)",
        "eval (kinds.php(64) : eval()'d code:1)",
        "class@anonymous::naïve (kinds.php:64)",
        "array_map",
        r"Shop\in_fiber (kinds.php:61)",
        "Fiber::resume",
        r"Shop\inner (kinds.php:55)",
        r"Shop\middle (kinds.php:47)",
        r"Shop\outer (kinds.php:42)",
        r"Shop\Base::walk (kinds.php:9)",
        r"Shop\Base::{closure} (kinds.php:25)",
        r"Shop\Base::__call (kinds.php:27)",
        r"Shop\Base::start (kinds.php:19)",
        "{main} (kinds.php:69)",
    ]


def test_threads_have_their_names_and_states_and_one_holds_the_gil():
    with running(sys.executable, "-c", THREADS) as pid:
        # The others need the GIL for a moment on their way to sleep.
        while (threads := threads_of(dump(pid)))["spinner"][0] != "running, holds the GIL":
            pass
    assert threads.keys() == {"MainThread", "waiter?[2J", "spinner"}
    assert threads["spinner"][1][0].startswith("spin (<string>:")
    assert "wait_for_ever (<string>:3)" in threads["waiter?[2J"][1]
    assert "GIL" not in threads["waiter?[2J"][0]


def test_a_waiting_native_thread_has_its_stack_and_is_not_woken():
    with running("sh", "-c", "echo; read line") as pid:
        wait_until_asleep(pid)
        switches = Path(f"/proc/{pid}/status").read_text().split("voluntary_ctxt")[1:]
        done = dump(pid)
        assert Path(f"/proc/{pid}/status").read_text().split("voluntary_ctxt")[1:] == switches
    assert "no Python, Ruby or PHP" in done.stderr
    frames = threads_of(done)["sh"][1]
    assert "read" in frames[0]
    assert frames[-1] == "_start" or os.uname().machine != "x86_64"


def test_running_native_code_is_left_to_record():
    with running("sh", "-c", "echo; while :; do :; done") as pid:
        assert f"pyrometer record --pid {pid}" in dump(pid).stderr


@pytest.mark.skipif(not IS_ROOT, reason="needs two users")
def test_another_users_process_names_the_missing_permission():
    command = [public_binary(), "dump", "--pid", str(os.getpid())]
    done = subprocess.run(command, capture_output=True, text=True, **as_ordinary_user())
    assert_fails_with_one_line(done, "another user's", "CAP_SYS_PTRACE")
    assert not done.stdout


@pytest.mark.parametrize(
    ("words", "message"), [([], "name a process"), (["--pid", 2**31 - 1], "no process")]
)
def test_a_missing_process_is_one_line(words, message):
    assert_fails_with_one_line(pyrometer("dump", *words, check=False), message)


def test_a_process_that_has_exited_is_one_line():
    with subprocess.Popen(["true"]) as zombie:
        os.waitid(os.P_PID, zombie.pid, os.WEXITED | os.WNOWAIT)
        assert_fails_with_one_line(pyrometer("dump", "--pid", zombie.pid, check=False), "exited")
