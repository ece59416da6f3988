#!/usr/bin/python3 -IS
"""The guest's gcc. It sends the job to compile_server.py, as compiling under emulation is slow."""

import fcntl
import marshal
import os
import sys


def inputs(words):
    """Yields the files in /tmp that the words name, alone or by their folder."""
    for word in words:
        path = os.path.abspath(word[2:] if word[:2] in ("-I", "-L") else word)
        if path.startswith("/tmp/") and os.path.exists(path):
            paths = [entry.path for entry in os.scandir(path)] if os.path.isdir(path) else [path]
            yield from filter(os.path.isfile, paths)


def read(path):
    with open(path, "rb") as file:
        return file.read()


def main():
    words = sys.argv[1:]
    source = sys.stdin.buffer.read() if "-" in words else b""
    job = (words, os.getcwd(), source, {path: read(path) for path in inputs(words)})
    with open(__file__) as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)  # the port opens for one process at a time
        port = os.open("/dev/compiler", os.O_RDWR)
        with open(port, "wb", closefd=False) as requests:
            marshal.dump(job, requests, 4)
        with open(port, "rb") as replies:
            status, stdout, stderr, outputs = marshal.load(replies)
    for path, content in outputs.items():
        with open(path, "wb") as file:
            file.write(content)
        os.chmod(path, 0o755)
    sys.stdout.buffer.write(stdout)
    sys.stderr.buffer.write(stderr)
    return status


sys.exit(main())
