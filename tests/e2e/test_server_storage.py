"""The store as an operator meets it: crashes, full disks, damage, backups and deletions."""

import http.client
import itertools
import os
import random
import shutil
import subprocess
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import pytest
from support import assert_fails_with_one_line, pyrometer
from support.server import Server, assert_refused, selection

KILLS = 500 if os.environ.get("PYRO_TEST_LONG") else 20
SAMPLE_NS = 10_000_000
NOW = int(time.time())
SMALL_MEMORY = ("--store-memory-mib", "16")


def admin(server, *words, check=True):
    return pyrometer("admin", *words, "--server-address", server.url, check=check)


def counts(server, selector="{}"):
    return {stack: value // SAMPLE_NS for stack, value in server.stacks(selector).items()}


def metric(server, name):
    lines = server.request("GET", "/metrics").body.decode().splitlines()
    return next(float(line.split()[1]) for line in lines if line.startswith(f"pyrometer_{name} "))


def wait_for(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.05)


class Load:
    """Uploads numbered profiles from several clients, which send one again until it is taken."""

    def __init__(self, server):
        self.server, self.numbers = server, itertools.count()
        self.acknowledged, self.unanswered = set(), []
        self.stops = threading.Event()

    def send(self, number):
        body = f"main;a{number % 7};upload{number} 1\nmain;common 1\n"
        name = f"app{number % 3}.cpu{{pod=p{number % 5}}}"
        self.server.ingest(name, body, start=NOW - 2 * 86400 + number * 7919 % 170_000)
        self.acknowledged.add(number)

    def upload(self):
        while not self.stops.is_set():
            try:
                number = self.unanswered.pop()
            except IndexError:
                number = next(self.numbers)
            try:
                self.send(number)
            except (OSError, http.client.HTTPException):
                self.unanswered.append(number)
                return

    def compact(self):
        with suppress(OSError, http.client.HTTPException):
            while not self.stops.is_set():
                assert self.server.request("POST", "/admin/compact").status == 200

    def during(self, action):
        self.stops.clear()
        with ThreadPoolExecutor(5) as pool:
            tasks = [pool.submit(task) for task in [self.upload] * 4 + [self.compact]]
            try:
                action()
            finally:
                self.stops.set()
            for task in tasks:
                task.result()


def stored_numbers(server):
    """Checks that each upload is there whole and once."""
    found = counts(server)
    common = found.pop("main;common", 0)
    assert set(found.values()) <= {1}
    assert common == len(found)
    return {int(stack.rpartition("upload")[2]) for stack in found}


def test_kills_under_load_and_in_compaction_lose_and_double_nothing(tmp_path):
    dice = random.Random(1)
    with Server(tmp_path, *SMALL_MEMORY) as server:
        load = Load(server)

        def kill_soon():
            before = len(load.acknowledged)
            wait_for(lambda: len(load.acknowledged) > before)
            time.sleep(dice.uniform(0, 0.2))
            server.kill()

        for _ in range(KILLS):
            load.during(kill_soon)
            server.start()
            stored = stored_numbers(server)
            assert load.acknowledged <= stored <= load.acknowledged | set(load.unanswered)
            assert "damaged" not in server.log
        admin(server, "compact")
        assert not list(tmp_path.glob("segments/*"))
        assert len(list(tmp_path.glob("blocks/*"))) == metric(server, "blocks") <= 9
    assert "no damage" in pyrometer("admin", "check", "--storage-path", tmp_path).stdout


def test_backups_of_a_busy_store_are_whole_and_hold_all_that_was_acknowledged(tmp_path):
    folder, backups = tmp_path / "data", {}
    with Server(folder, *SMALL_MEMORY) as server:
        load = Load(server)

        def back_up():
            for round_number in range(4):
                wait_for(lambda least=50 * (round_number + 1): len(load.acknowledged) > least)
                copy = tmp_path / f"copy{round_number}"
                backups[copy] = set(load.acknowledged)
                pyrometer("admin", "backup", copy, "--storage-path", folder)
                pyrometer("admin", "check", "--storage-path", folder)

        load.during(back_up)
    for copy, acknowledged in backups.items():
        with Server(copy) as restored:
            assert acknowledged <= stored_numbers(restored)
            assert "damaged" not in restored.log
    again = pyrometer("admin", "backup", copy, "--storage-path", folder, check=False)
    assert_fails_with_one_line(again, "not empty")


@pytest.fixture
def filled(tmp_path):
    with Server(tmp_path) as server:
        for age, name in enumerate(("shop.cpu{env=test}", "shop.cpu{env=prod}", "cart.cpu")):
            server.ingest(name, f"main;f{age} 1\n", start=NOW - 3600 * age - 60)
        yield server


@pytest.mark.parametrize(
    ("words", "left"),
    [
        (["shop"], "2"),
        (['shop{env="test"}'], "12"),
        (['{env=~"p.*"}'], "02"),
        (["shop", "--until", "30m"], "02"),
        (['{service_name=~".*"}', "--from", "90m"], "2"),
        (["nothing"], "012"),
    ],
)
def test_an_admin_deletes_just_what_is_named(filled, words, left):
    admin(filled, "delete", *words)
    filled.kill()
    filled.start()
    assert counts(filled) == {f"main;f{age}": 1 for age in left}


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        (["{}"], "the selector is empty"),
        (["shop{env"], "selector"),
        (["shop", "--until", "yesterday-ish"], "until"),
        (["shop", "--from", ""], "is empty"),
        (["shop", "cart"], "write it as"),
        ([], "write it as"),
    ],
)
def test_a_deletion_that_is_not_clear_deletes_nothing(filled, words, cause):
    assert_fails_with_one_line(admin(filled, "delete", *words, check=False), cause)
    assert len(counts(filled)) == 3


def test_a_misspelt_bound_is_refused(filled):
    reply = filled.request("POST", '/admin/delete?query={env="test"}&untill=now-1d')
    assert_refused(reply, 400, "untill")
    assert len(counts(filled)) == 3


def test_a_damaged_block_is_named_in_the_check_the_log_and_the_answers(filled, tmp_path):
    admin(filled, "compact")
    before = set(tmp_path.glob("blocks/*"))
    filled.ingest("unlucky.cpu", "main;lost 1\n")
    admin(filled, "compact")
    filled.stop()
    (block,) = set(tmp_path.glob("blocks/*")) - before
    block.write_bytes(block.read_bytes()[:-9])
    check = pyrometer("admin", "check", "--storage-path", tmp_path, check=False)
    assert check.returncode == 1
    assert check.stdout.startswith(f"blocks/{block.name}: ")
    filled.start()
    affected = filled.call("SelectMergeStacktraces", selection("{}"))
    assert block.name in affected.headers["Pyrometer-Warning"]
    assert block.name in filled.log
    assert counts(filled) == {"main;f0": 1, "main;f1": 1, "main;f2": 1}
    listed = pyrometer("query", "services", "--server-address", filled.url)
    assert listed.stderr.count(block.name) == 1
    sound = filled.call("SelectMergeStacktraces", selection('{service_name="shop"}'))
    assert "Pyrometer-Warning" not in sound.headers


def test_retention_deletes_unasked(tmp_path):
    with Server(tmp_path, "--retention", "3s") as server:
        server.ingest("app.cpu{pod=a}", "main 1\n")
        wait_for(lambda: not server.label_values("pod"))
        wait_for(lambda: not list(tmp_path.glob("*/*")))


def test_checking_what_is_no_store_says_so(tmp_path):
    done = pyrometer("admin", "check", "--storage-path", tmp_path, check=False)
    assert_fails_with_one_line(done, "holds no store")
    assert not list(tmp_path.iterdir())


@pytest.fixture
def small_disk(tmp_path):
    mount = ["mount", "-t", "tmpfs", "-o", "size=32m", "tmpfs", tmp_path]
    if not shutil.which("mount") or subprocess.run(mount, capture_output=True).returncode:
        pytest.skip("needs the right to mount a tmpfs")
    yield tmp_path
    subprocess.run(["umount", "--lazy", tmp_path], check=True)


@pytest.mark.parametrize("percentage", ["5", "0"])
def test_on_a_full_disk_it_starts_answers_and_deletes_and_later_resumes(small_disk, percentage):
    with Server(small_disk / "data", "--min-free-space-percentage", percentage) as server:
        for name in ("shop", "cart"):
            server.ingest(f"{name}.cpu", f"{name} 1\n")
        server.stop()
        filler = small_disk / "filler"
        with suppress(OSError), filler.open("wb", buffering=0) as file:
            while file.write(bytes(4096)):
                continue

        server.start()
        assert counts(server) == {"shop": 1, "cart": 1}
        large = "".join(f"{os.urandom(64).hex()} 1\n" for _ in range(30_000))
        assert_refused(server.ingest("large.cpu", large, check=False), 503, "try again later")
        admin(server, "delete", "shop")
        assert counts(server) == {"cart": 1}

        filler.unlink()
        server.ingest("later.cpu", "later 1\n")
        admin(server, "compact")
        assert counts(server) == {"cart": 1, "later": 1}


def test_below_the_free_space_asked_for_uploads_are_refused_for_now(filled, tmp_path):
    filled.stop()
    with Server(tmp_path, "--min-free-space-percentage", "100") as server:
        reply = server.ingest("app.cpu", "main 1\n", check=False)
        assert_refused(reply, 503, "--min-free-space-percentage")
        assert len(counts(server)) == 3
