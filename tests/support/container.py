"""Runs a command as an ordinary container would, but on the host's files.

It is pid 1 of a PID namespace, with its own /proc and /tmp. It has Docker's default capabilities,
which leave out CAP_SYS_PTRACE, and seccomp denies it BPF and perf events.
"""

import subprocess
from functools import cache
from pathlib import Path

import pytest

from support import ROOT
from support.profiling import IS_ROOT, PROGRAMS, finish_recording, open_folder, public_binary
from support.runtimes import FOLDER

CAPABILITIES = (
    "audit_write chown dac_override fowner fsetid kill mknod net_bind_service net_raw setfcap "
    "setgid setpcap setuid sys_chroot"
)

# Its arguments: an empty folder, the entries of /tmp to keep, "--", and the command.
OWN_TMP = """
set -e
new=$1; shift
mount -t tmpfs tmpfs "$new"
while [ "$1" != -- ]; do mkdir "$new/$1"; mount --bind "/tmp/$1" "$new/$1"; shift; done
mount --rbind "$new" /tmp
shift; exec "$@"
"""


@cache
def deny_perf():
    """Returns a program that runs its arguments with BPF and perf events denied."""
    output = open_folder() / "deny_perf"
    subprocess.run(["cc", "-o", output, PROGRAMS / "deny_perf.c"], check=True)
    return output


def _kept_in_tmp(paths):
    named = [Path(path) for path in paths if str(path).startswith("/")]
    inside = [p for path in named for p in (path, path.resolve()) if p.parts[1:2] == ("tmp",)]
    return sorted({p.parts[2] for p in inside if p.parts[2:] and Path(*p.parts[:3]).is_dir()})


def _wrap(words):
    empty = open_folder()
    kept = _kept_in_tmp([ROOT, FOLDER, empty, *words])
    user = [] if IS_ROOT else ["--map-root-user"]
    capabilities = ",".join(["-all", *(f"+{name}" for name in CAPABILITIES.split())])
    return [
        str(word)
        for word in (
            *("unshare", *user, "--pid", "--mount-proc", "--fork", "--kill-child"),
            *("sh", "-c", OWN_TMP, "sh", empty, *kept, "--"),
            *("setpriv", "--inh-caps=-all", f"--bounding-set={capabilities}", deny_perf(), *words),
        )
    ]


@cache
def refusal():
    """Returns why no container can be made here, or None."""
    try:
        run = subprocess.run(_wrap(["true"]), capture_output=True, text=True)
    except FileNotFoundError as error:
        return str(error)
    return run.stderr.strip() if run.returncode else None


def command(*words):
    """Returns the command line that runs `words` in a new container, or skips the test.

    Of the host's /tmp it sees the checkout, every open_folder(), and the folders that `words` name.
    Killing the process ends the container.
    """
    if reason := refusal():
        pytest.skip(f"cannot make a container: {reason}")
    return _wrap(words)


def start(*words, **options):
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    return subprocess.Popen(command(*words), **{"cwd": "/", **pipes, **options})


def first_pid(started):
    """Returns the host's pid for pid 1 of a container, or None if it does not exist yet."""
    children = Path(f"/proc/{started.pid}/task/{started.pid}/children").read_text().split()
    return int(children[0]) if children else None


def record(*program, hz=1000, flags=(), **options):
    """As profiling.record(), with pyrometer as pid 1 and the mode left to it."""
    output = open_folder() / "profile.folded"
    words = [public_binary(), "record", "--sample-rate", hz, "-o", output, *flags, *program]
    return finish_recording(start(*words, **options), output)
