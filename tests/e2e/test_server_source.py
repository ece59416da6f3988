"""Source code from the folders that a server was given, and from nowhere else."""

import os

import pytest
from support import assert_fails_with_one_line, pyrometer
from support.server import Server

LINK = "https://example.com/{service}/{file:2}#L{line}"


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    top = tmp_path_factory.mktemp("source")
    code = top / "code"
    for name, content in {
        "code/shop/cart.c": b"one\ntwo\nthree\n",
        "code/cart.c": b"another\n",
        "code/windows.c": b"\xef\xbb\xbfone\r\ncaf\xe9\rthree",
        "code/program": b"\x7fELF\0",
        "code/.env": b"secret\n",
        "code/.git/config": b"secret\n",
        "outside/secret.c": b"secret\n",
    }.items():
        (top / name).parent.mkdir(parents=True, exist_ok=True)
        (top / name).write_bytes(content)
    (code / "link.c").symlink_to(top / "outside/secret.c")
    (code / "linked").symlink_to(top / "outside")
    os.mkfifo(code / "pipe.c")
    with Server(top / "store", "--source-dir", code, "--source-url", LINK) as running:
        running.top = top
        yield running


def read(server, file, first=1, last=100):
    request = {"file": file, "firstLine": first, "lastLine": last}
    return server.rpc("pyrometer.v1.ProfileService/ReadSource", request)


def test_the_longest_end_of_a_path_that_exists_counts(server):
    assert read(server, "/build/42/shop/cart.c", 2, 3) == {
        "lines": ["two", "three"],
        "urlTemplate": LINK,
        "hasFolders": True,
    }
    assert read(server, "/build/till/cart.c")["lines"] == ["another"]


def test_any_line_ending_and_encoding_gives_lines(server):
    assert read(server, "windows.c")["lines"] == ["one", "caf\ufffd", "three"]


@pytest.mark.parametrize(
    "file",
    [
        *("../outside/secret.c", "shop/../../outside/secret.c", "{top}/outside/secret.c"),
        *("link.c", "linked/secret.c", ".env", ".git/config", "program", "pipe.c", "shop", ""),
    ],
)
def test_only_plain_text_files_in_the_folder_are_shown(server, file):
    assert "lines" not in read(server, file.format(top=server.top))


@pytest.mark.parametrize(
    ("flag", "value", "words"),
    [
        ("--source-dir", "/no/such/folder", "/no/such/folder"),
        ("--source-url", "https://example.com/", "{file}"),
        ("--source-url", "javascript://%0aalert({file})", "must be a URL"),
        ("--source-url", " javascript://%0aalert({file})", "must be a URL"),
    ],
)
def test_a_bad_setting_stops_the_start(tmp_path, flag, value, words):
    flags = ["--storage-path", tmp_path, "--api-bind-addr", "127.0.0.1:0", flag, value]
    assert_fails_with_one_line(pyrometer("server", *flags, check=False), words)
