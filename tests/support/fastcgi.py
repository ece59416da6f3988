"""A pool of pre-forked PHP workers, and requests to it over a Unix socket."""

import os
import socket
import struct
import subprocess
import time
from contextlib import contextmanager
from pathlib import Path

BEGIN, END, PARAMETERS, STDIN, STDOUT = 1, 3, 4, 5, 6
HEADER = struct.Struct(">BBHHBx")

SETTINGS = """
[global]
error_log = {folder}/log
daemonize = no
[pool]
listen = {folder}/socket
pm = static
pm.max_children = {workers}
pm.max_requests = {lifetime}
"""


def _record(kind, content=b""):
    return HEADER.pack(1, kind, 1, len(content), 0) + content


def _pair(name, value):
    lengths = (struct.pack(">I", len(text) | 1 << 31) for text in (name, value))
    return b"".join([*lengths, name, value])


def _server_command(php, folder, workers, lifetime):
    """php-fpm where there is one. conda-forge has only php-cgi, which also forks workers."""
    fpm = php.parents[1] / "sbin" / php.name.replace("php", "php-fpm")
    if fpm.exists():
        settings = folder / "fpm.conf"
        settings.write_text(SETTINGS.format(folder=folder, workers=workers, lifetime=lifetime))
        return [fpm, "--allow-to-run-as-root", "--fpm-config", settings]
    cgi = php.with_name(php.name.replace("php", "php-cgi"))
    variables = [f"PHP_FCGI_CHILDREN={workers}", f"PHP_FCGI_MAX_REQUESTS={lifetime}"]
    return ["env", *variables, cgi, "-b", folder / "socket"] if cgi.exists() else None


class Pool:
    def __init__(self, process, address):
        self.process, self.address = process, str(address)

    def request(self, script):
        """Returns the body of a script's reply."""
        variables = {b"SCRIPT_FILENAME": os.fsencode(script), b"REQUEST_METHOD": b"GET"}
        variables[b"REDIRECT_STATUS"] = b"200"
        with socket.socket(socket.AF_UNIX) as connection:
            connection.connect(self.address)
            connection.sendall(
                _record(BEGIN, struct.pack(">HB5x", 1, 0))
                + _record(PARAMETERS, b"".join(_pair(*each) for each in variables.items()))
                + _record(PARAMETERS)
                + _record(STDIN)
            )
            stream, output, kind = connection.makefile("rb"), b"", None
            while kind != END:
                _, kind, _, length, padding = HEADER.unpack(stream.read(HEADER.size))
                content = stream.read(length + padding)[:length]
                output += content if kind == STDOUT else b""
        return output.partition(b"\r\n\r\n")[2].decode()

    def is_listening(self):
        with socket.socket(socket.AF_UNIX) as connection:
            return connection.connect_ex(self.address) == 0


@contextmanager
def pool(php, folder, *flags, workers=3, lifetime=0):
    """Gives a running Pool, or None if this PHP has no FastCGI server.

    A worker is replaced after `lifetime` requests, unless that is 0.
    """
    command = _server_command(Path(php), folder, workers, lifetime)
    if not command:
        yield None
        return
    with subprocess.Popen([*command, *flags], start_new_session=True) as process:
        try:
            running = Pool(process, folder / "socket")
            while not running.is_listening():
                assert process.poll() is None
                time.sleep(0.01)
            yield running
        finally:
            process.terminate()
