"""Small services in several languages, which work when they are told to."""

import os
import shutil
import subprocess
from functools import cache

from support.profiling import PROGRAMS, SLOW_QUERY, open_folder

FOLDER = PROGRAMS / "services"
SCRIPTS = {"python": "orders.py", "ruby": "billing.rb", "php": "catalog.php", "node": "gateway.js"}

# Native programs, each with a request that takes very roughly {0} milliseconds.
PERL_LOOP = "$| = 1; $h{$_ % 999} = sprintf '%x', $_ for 1 .. $_; print"
NATIVE = {
    "sqlite3": (["sqlite3"], SLOW_QUERY.format(rows="{0} * 1500") + ";"),
    "perl": (["perl", "-ne", PERL_LOOP], "{0}0000"),
    "bash": (["bash"], "for ((i = 0; i < {0} * 300; i++)); do x=${{i//1/one}}; done; echo"),
}


@cache
def _classes():
    folder = open_folder()
    subprocess.run(["javac", "-d", folder, FOLDER / "Ledger.java"], check=True)
    return folder


def _command(language):
    """Returns the command of a service, on the system's runtime."""
    name = "python3" if language == "python" else language
    runtime = shutil.which(name, path=os.defpath) or name
    if language == "java":
        return [runtime, "-XX:+PreserveFramePointer", "-cp", _classes(), "Ledger"]
    flags = ["--perf-basic-prof", "--no-logfile-per-isolate", "--logfile=/dev/null"]
    return [runtime, *(flags if language == "node" else []), FOLDER / SCRIPTS[language]]


class Service:
    """A process in a Cgroup that answers each line with a line. It is ready once this is made."""

    def __init__(self, group, *command, request="{}"):
        self.request = request
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
        self.process = group.start(*command, bufsize=0, **pipes)
        self.work(1)

    def ask(self, milliseconds):
        self.process.stdin.write(f"{self.request.format(milliseconds)}\n".encode())

    def await_answer(self):
        assert self.process.stdout.readline()

    def work(self, milliseconds):
        self.ask(milliseconds)
        self.await_answer()


def start(group, kind):
    """Starts one of NATIVE or of SCRIPTS, or "java"."""
    if kind in NATIVE:
        command, request = NATIVE[kind]
        return Service(group, *command, request=request)
    return Service(group, *_command(kind))
