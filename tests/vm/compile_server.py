"""Runs the jobs of the guest's gcc, compile_client.py, with a compiler on the host."""

import marshal
import os
import re
import subprocess
from dataclasses import dataclass
from pathlib import Path

from support import ROOT

GUEST_PATH = re.compile(r"^(-I|-L|)(/(?:pyrometer|tmp|usr)(?:/.*)?)$")
MARSHAL_VERSION = 4  # one that the Python of both sides knows


@dataclass
class Compiler:
    command: str
    sysroot: Path
    scratch: Path  # stands for the guest's /tmp

    def serve(self, connection):
        """Answers jobs until the guest is gone."""
        with connection, connection.makefile("rb") as requests:
            while requests.peek(1):
                connection.sendall(
                    marshal.dumps(self._run(*marshal.load(requests)), MARSHAL_VERSION)
                )

    def _folders(self):
        return {"pyrometer": ROOT, "tmp": self.scratch, "usr": self.sysroot / "usr"}

    def _on_host(self, path):
        """Returns the stand-in for an absolute path of the guest."""
        top, _, rest = os.path.normpath(path)[1:].partition("/")
        return self._folders().get(top, self.scratch) / rest

    def _translate(self, word):
        found = GUEST_PATH.match(word)
        return f"{found[1]}{self._on_host(found[2])}" if found else word

    def _run(self, words, cwd, source, inputs):
        outputs = [os.path.join(cwd, words[at + 1]) for at, w in enumerate(words) if w == "-o"]
        if not all(path.startswith("/tmp/") for path in outputs):
            return 1, b"", b"gcc: in the guest, the output must go in /tmp\n", {}
        for path in (*inputs, *outputs):
            self._on_host(path).parent.mkdir(parents=True, exist_ok=True)
        for path, content in inputs.items():
            self._on_host(path).write_bytes(content)
        folder = self._on_host(cwd)
        names = [f"-ffile-prefix-map={host}=/{top}" for top, host in self._folders().items()]
        done = subprocess.run(
            [self.command, f"--sysroot={self.sysroot}", *names, *map(self._translate, words)],
            cwd=folder if folder.is_dir() else self.scratch,
            input=source,
            capture_output=True,
        )
        made = {} if done.returncode else {p: self._on_host(p).read_bytes() for p in outputs}
        return done.returncode, done.stdout, done.stderr, made
