"""Builds a Dockerfile and runs the result with no container engine.

Every image but `scratch` is a bare Debian with PHP, from debootstrap. Its commands run in
namespaces of their own, on a network that has only loopback.
"""

import fcntl
import json
import os
import shlex
import signal
import subprocess
import tempfile
from contextlib import ExitStack
from dataclasses import dataclass, field
from pathlib import Path

from support import PYROMETER, ROOT, library
from support.container import deny_perf
from support.scraping import eventually

SUITE = os.environ.get("PYRO_TEST_SUITE", "bookworm")
PATH = "/usr/sbin:/usr/bin:/sbin:/bin"

# Its arguments: the root, pairs of a folder and where to mount it, "--", and the command.
MOUNT = """
set -e
root=$1; shift
mkdir -p "$root/proc"; mount -t proc proc "$root/proc"
while [ "$1" != -- ]; do mkdir -p "$root$2"; mount --rbind "$1" "$root$2"; shift 2; done
shift; exec "$@"
"""


def bare_debian():
    folder = ROOT / ".cache" / f"debian-{SUITE}"
    with folder.with_suffix(".lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not folder.exists():
            draft = tempfile.mkdtemp(dir=folder.parent)
            flags = ["--variant=minbase", "--include=php-cli,ca-certificates"]
            library.run(
                "unshare", "--mount", "/usr/sbin/debootstrap", *flags, SUITE, draft, timeout=900
            )
            os.chmod(draft, 0o755)
            os.rename(draft, folder)
    return folder


@dataclass
class Image:
    root: Path
    user: str = "0:0"
    env: dict = field(default_factory=lambda: {"PATH": PATH})
    entrypoint: list = field(default_factory=list)
    cmd: list = field(default_factory=list)

    @classmethod
    def of(cls, name, folder):
        root = Path(tempfile.mkdtemp(dir=folder))
        root.chmod(0o755)
        if name != "scratch":
            library.run("cp", "-aT", bare_debian(), root)
        return cls(root)

    def command(self, words, env=None, mounts=None):
        """As in a container, it is pid 1, and may use neither BPF nor perf events."""
        pairs = [word for pair in {"/dev": "/dev", **(mounts or {})}.items() for word in pair]
        variables = [f"{name}={value}" for name, value in (self.env | (env or {})).items()]
        whole = [
            *("unshare", "--mount", "--pid", "--kill-child", "sh", "-c", MOUNT, "-", self.root),
            *(*pairs, "--", deny_perf(), "env", "-i", *variables, "/usr/sbin/chroot"),
            *(f"--userspec={self.user}", self.root, *words),
        ]
        return [str(word) for word in whole]

    def shell(self, script, **options):
        return library.run(*self.command(["sh", "-ec", script]), **options).stdout

    def copy(self, source, to, owner=None):
        target = self.root / to.lstrip("/")
        target.parent.mkdir(parents=True, exist_ok=True)
        library.run("cp", "-aT", source, target)
        if owner:
            library.run("chown", "-R", owner, target)


def build(dockerfile, context, folder, images=None, run=Image.shell):
    """`images` are those that COPY --from may name. `run` carries out a RUN."""
    stages, image = dict(images or {}), None
    for line in dockerfile.read_text().splitlines():
        instruction, _, rest = line.partition(" ")
        if not line or instruction in ("#", "EXPOSE", "VOLUME"):
            continue
        words = shlex.split(rest)
        if instruction == "FROM":
            image = stages[words[-1]] = Image.of(words[0], folder)
        elif instruction == "RUN":
            run(image, rest)
        elif instruction == "COPY":
            flags = dict(word[2:].split("=") for word in words[:-2])
            origin = stages[flags["from"]].root if "from" in flags else context
            image.copy(origin / words[-2].lstrip("/"), words[-1], flags.get("chown"))
        elif instruction == "USER":
            image.user = rest
        elif instruction == "ENV":
            image.env |= dict(word.split("=") for word in words)
        else:
            assert instruction in ("ENTRYPOINT", "CMD"), line
            setattr(image, instruction.lower(), json.loads(rest))
    return image


def kill(process):
    """With its children, as `unshare` cannot end one that has become another user."""
    if process.poll() is None:
        os.killpg(process.pid, signal.SIGKILL)
        process.wait()


class Network(ExitStack):
    """A context manager, whose end kills all that was started on it."""

    def __init__(self, folder):
        super().__init__()
        self._log = folder / "log"
        script = "ip link set lo up && echo && exec sleep infinity"
        holder = self._start(["unshare", "--net", "sh", "-c", script], stdout=subprocess.PIPE)
        assert holder.stdout.readline()
        self.enter = ["nsenter", f"--net=/proc/{holder.pid}/ns/net"]

    def _start(self, command, **options):
        words = [str(word) for word in command]
        process = self.enter_context(subprocess.Popen(words, start_new_session=True, **options))
        self.callback(kill, process)
        return process

    def start(self, command, **options):
        with self._log.open("a") as log:
            return self._start([*self.enter, *command], stdout=log, stderr=log, **options)

    def run_image(self, image, words=None, hosts=(), **options):
        (image.root / "etc/hosts").write_text(f"127.0.0.1 localhost {' '.join(hosts)}\n")
        return self.start(image.command([*image.entrypoint, *(words or image.cmd)], **options))

    def pyrometer(self, *words):
        return library.run(*self.enter, PYROMETER, *words, check=False)

    def await_answer(self, *words, containing=""):
        def has_answered():
            done = self.pyrometer("query", *words)
            return done.returncode == 0 and containing in done.stdout

        try:
            eventually(has_answered)
        except AssertionError:
            raise AssertionError(self._log.read_text()[-3000:]) from None
