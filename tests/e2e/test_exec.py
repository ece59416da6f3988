"""exec stands in for its program, which must never notice or suffer."""

import os
import pty
import signal
import socket
import subprocess

import pytest
from support import PYROMETER, assert_fails_with_one_line, pyrometer
from support.profiling import IS_ROOT, NOBODY, as_ordinary_user, open_folder, public_binary, start


@pytest.fixture
def nowhere():
    """The address of a port that we hold and nobody listens on."""
    with socket.socket() as held:
        held.bind(("127.0.0.1", 0))
        yield f"127.0.0.1:{held.getsockname()[1]}"


@pytest.fixture
def quiet_exec(any_mode, nowhere):
    return lambda *args, **options: start(
        any_mode, "exec", "--no-logging", "--server-address", nowhere, *args, **options
    )


def test_streams_and_exit_code_are_the_programs(quiet_exec):
    run = quiet_exec("sh", "-c", "cat; echo oops >&2; exit 7", stdin=subprocess.PIPE)
    assert run.communicate("hello") == ("hello", "oops\n")
    assert run.returncode == 7


def test_closed_streams_stay_closed_and_none_of_our_files_takes_their_place(quiet_exec):
    def close_input_and_errors():
        os.close(0)
        os.close(2)

    script = "for fd in 0 2; do [ -e /proc/$$/fd/$fd ] || readlink /proc/$PPID/fd/$fd; done"
    run = quiet_exec("sh", "-c", script, preexec_fn=close_input_and_errors)
    assert run.communicate()[0] == "/\n/\n"


def test_flags_after_the_program_are_its_own(quiet_exec):
    assert quiet_exec("echo", "--help", "-o").communicate()[0] == "--help -o\n"


def test_a_program_killed_by_a_signal_ends_us_the_same_way(quiet_exec):
    run = quiet_exec("sh", "-c", "kill -TERM $$")
    run.communicate()
    assert run.returncode == -signal.SIGTERM


@pytest.mark.parametrize("name", ["INT", "TERM", "HUP", "QUIT", "USR1", "WINCH"])
def test_signals_reach_the_program(quiet_exec, name):
    script = f"trap 'exit 42' {name}; echo ready; while :; do sleep 0.01; done"
    number = getattr(signal, f"SIG{name}")
    run = quiet_exec("sh", "-c", script, preexec_fn=lambda: signal.signal(number, signal.SIG_DFL))
    run.stdout.readline()
    run.send_signal(number)
    run.communicate()
    assert run.returncode == 42


def test_the_program_inherits_nothing_of_ours(quiet_exec):
    show = ["sh", "-c", "ls /proc/$$/fd; grep -E 'Sig(Blk|Ign)' /proc/self/status; ulimit -n"]
    alone = subprocess.run(show, capture_output=True, text=True, check=True).stdout
    assert quiet_exec(*show).communicate()[0] == alone


def read_until(terminal, text):
    seen = b""
    while text not in seen:
        seen += os.read(terminal, 1024)
    return seen


def start_on_terminal(*command):
    pid, terminal = pty.fork()
    if not pid:
        signal.signal(signal.SIGINT, signal.SIG_DFL)
        os.execvp(command[0], [str(word) for word in command])
    return pid, terminal


def test_on_a_terminal_the_program_can_read_and_gets_ctrl_c_once(any_mode, nowhere):
    script = "trap 'n=$((n+1))' INT; read a; echo got $a; until [ $n ]; do sleep .01; done; "
    script += "echo interrupted; read b; exit $n"
    pid, terminal = start_on_terminal(
        PYROMETER, "exec", "--server-address", nowhere, "sh", "-c", script
    )
    os.write(terminal, b"tea\n")
    read_until(terminal, b"got tea")
    os.write(terminal, b"\x03")
    read_until(terminal, b"interrupted")
    os.write(terminal, b"\n")
    assert os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1]) == 1


def test_ctrl_z_and_fg_work_in_a_shell(any_mode, nowhere):
    job = f"{PYROMETER} exec --server-address {nowhere} sh -c 'echo ready; read a; exit 5'"
    pid, terminal = start_on_terminal("bash", "-mc", f"{job}; echo suspended; fg; exit $?")
    read_until(terminal, b"ready")
    os.write(terminal, b"\x1a")
    read_until(terminal, b"suspended")
    os.write(terminal, b"\n")
    assert os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1]) == 5


def test_record_shows_progress_on_a_terminal(any_mode):
    output = open_folder() / "profile.svg"
    pid, terminal = start_on_terminal(PYROMETER, "record", "-o", output, "head", "-n1")
    read_until(terminal, b"recording: ")
    os.write(terminal, b"\n")
    read_until(terminal, b"wrote")
    assert os.waitpid(pid, 0)[1] == 0


@pytest.mark.skipif(not IS_ROOT, reason="needs root")
@pytest.mark.parametrize(
    ("flags", "ids"),
    [
        ([], f"{NOBODY} {NOBODY}"),
        (["--no-root-drop"], "0 0"),
        (["--user-name", "daemon"], "1 1"),
        (["--user-name", "daemon", "--group-name", "bin"], "1 2"),
    ],
)
def test_under_sudo_the_program_runs_as_the_invoking_user(bpf, quiet_exec, flags, ids):
    sudo = {**os.environ, "SUDO_UID": str(NOBODY), "SUDO_GID": str(NOBODY)}
    run = quiet_exec(*flags, "sh", "-c", "echo $(id -u) $(id -G)", env=sudo, extra_groups=[0])
    assert run.communicate()[0].strip() == ids


@pytest.mark.parametrize(
    ("args", "words"),
    [
        (["exec"], ["name a program"]),
        (["exec", "--bogus", "true"], ["--bogus", "--help"]),
        (["exec", "--sample-rate", "fast", "true"], ["--sample-rate", "fast"]),
        (["exec", "--sample-rate=0", "true"], ["--sample-rate", "1 to 10000"]),
        (["exec", "--mode", "magic", "true"], ["magic", "bpf"]),
        (["exec", "-spy-name", "gospy", "true"], ["gospy", "ebpfspy"]),
        (["exec", "--server-address", "ftp://localhost", "true"], ["ftp://localhost", "http://"]),
        (["exec", "--tag", "novalue", "true"], ["novalue", "name=value"]),
        (["exec", "--application-name", "a{b", "true"], ["a{b", "shop{"]),
        (["exec", "--user-name", "no-such-user", "true"], ["no-such-user"]),
        (["exec", "--upstream-request-timeout", "10", "true"], ["duration", "10s"]),
        (["connect"], ["--pid"]),
        (["connect", "--pid", "2147483647"], ["no process 2147483647", "ps"]),
        (["record", "--pid", "1", "true"], ["either"]),
        (["record", "-o", "profile.doc", "true"], ["profile.doc", ".svg"]),
        (["record", "-o", "/no/such/folder/p.svg", "true"], ["/no/such/folder"]),
        (["frobnicate"], ["frobnicate", "--help"]),
    ],
)
def test_bad_input_gets_one_line(args, words):
    assert_fails_with_one_line(pyrometer(*args, check=False), *words)


def test_a_bad_variable_is_named():
    done = pyrometer("exec", "true", check=False, env={**os.environ, "PYROSCOPE_SAMPLE_RATE": "x"})
    assert_fails_with_one_line(done, "PYROSCOPE_SAMPLE_RATE")


@pytest.mark.parametrize(("program", "status"), [("no-such-program", 127), ("/etc/passwd", 126)])
def test_a_program_that_cannot_run_gets_the_status_of_a_shell(any_mode, nowhere, program, status):
    done = pyrometer("exec", "--server-address", nowhere, program, check=False)
    assert_fails_with_one_line(done, f"cannot run {program}")
    assert done.returncode == status


def run_as_ordinary_user(*args):
    command = [public_binary(), *map(str, args)]
    return subprocess.run(command, capture_output=True, text=True, cwd="/", **as_ordinary_user())


def test_bpf_mode_without_root_names_the_remedy_and_runs_nothing():
    marker = open_folder() / "ran"
    done = run_as_ordinary_user("record", "-o", "-", "--mode", "bpf", "touch", marker)
    assert_fails_with_one_line(done, "BPF", "sudo")
    assert not marker.exists()


def test_without_root_the_best_mode_is_perf_events_and_it_says_so(perf):
    done = run_as_ordinary_user("record", "-o", "-", "-spy-name", "ebpfspy", "true")
    assert done.returncode == 0
    assert "perf events mode" in done.stderr


@pytest.mark.skipif(not IS_ROOT, reason="needs a process of another user")
def test_another_users_process_is_refused_with_the_remedy(perf):
    with subprocess.Popen(["cat"], stdin=subprocess.PIPE) as target:
        done = run_as_ordinary_user("record", "-o", "-", "--pid", target.pid)
    assert_fails_with_one_line(done, str(target.pid), "sudo")
