"""pyrometer diff: who is blamed for a change, in which words, and with which exit status."""

import json
import random

import pytest
from support import assert_fails_with_one_line, pyrometer
from support.changes import COSTS, MINUTE, NOON, sample, times, upload_slow_deploy
from support.server import Server
from support.wire import pprof

PRICE = "main;serve;checkout;price"
RUNS = 20


@pytest.fixture
def sides(tmp_path):
    """Returns a function that writes a minute of profile for each side."""

    def write(after, before=COSTS, seed=0):
        dice = random.Random(seed)
        for name, costs in ("before", before), ("after", after):
            (tmp_path / f"{name}.folded").write_text(sample(dice, times(6, costs)))
        return tmp_path / "before.folded", tmp_path / "after.folded"

    return write


def explain(*words):
    return json.loads(pyrometer("diff", "--json", *words).stdout)


def blamed(explanation):
    found = [one for one in explanation.get("findings", []) if one.get("significant")]
    return [(one["function"], one["scope"], one.get("callee") or one.get("code")) for one in found]


def scaled(factor, part):
    return COSTS | {stack: factor * cost for stack, cost in COSTS.items() if part in stack}


@pytest.mark.parametrize(
    ("after", "culprits"),
    [
        (scaled(1.7, "price"), [("price", "self", None)]),
        (scaled(1.7, "escape"), [("escape", "self", None)]),
        (scaled(1.7, "rank"), [("rank", "total", None)]),
        (scaled(2.5, "checkout;render"), [("checkout", "call", "render")]),
        (COSTS | {f"{PRICE};tax;a": 40, f"{PRICE};tax;b": 40}, [("tax", "total", "new")]),
        (scaled(0, "collect"), [("collect", "total", "removed")]),
        (scaled(0.3, "hash"), [("hash", "self", None)]),
        (times(2, scaled(1.7, "price")), [("price", "self", None)]),
        (
            scaled(2.5, "price") | {"main;serve;checkout;parse": 200},
            [("price", "self", None), ("parse", "self", None)],
        ),
    ],
    ids=[
        *("a leaf", "a leaf with two callers", "a function and its callee", "more calls"),
        *("new code", "removed code", "a speed-up", "under more load", "two under one caller"),
    ],
)
def test_the_frame_where_cost_came_or_went_is_blamed_and_no_other(sides, after, culprits):
    assert blamed(explain(*sides(after))) == culprits


def test_a_regression_of_a_twentieth_ranks_first_in_19_of_20(sides):
    found = [blamed(explain(*sides(scaled(1.5, "parse"), seed=seed))) for seed in range(RUNS)]
    assert sum(run[:1] == [("parse", "self", None)] for run in found) >= RUNS - 1


@pytest.mark.parametrize("load", [1, 2])
def test_unchanged_code_raises_an_alarm_in_at_most_1_of_20(sides, load):
    assert sum(bool(blamed(explain(*sides(times(load), seed=s)))) for s in range(RUNS)) <= 1


def test_only_request_counts_tell_load_from_a_slowdown(sides):
    files = sides(times(2))
    assert "A uniform slowdown and more load look alike" in pyrometer("diff", *files).stdout
    loaded = pyrometer("diff", *files, "--requests", "100,200", "--fail-above", "5")
    assert "costs the same for each" in loaded.stdout
    slowed = pyrometer("diff", *files, "--requests", "100,100", "--fail-above", "5", check=False)
    assert slowed.returncode == 1
    assert explain(*files, "--requests", "1,1")["slowdownPercent"] == pytest.approx(100, abs=20)


@pytest.mark.parametrize(
    ("after", "flags", "status"),
    [
        (scaled(1.7, "price"), [], 0),
        (scaled(1.7, "price"), ["--fail-above", "5%"], 1),
        (scaled(1.7, "price"), ["--fail-above", "20"], 0),
        (scaled(0.3, "hash"), ["--fail-above", "0"], 0),
        ({s.replace("price", "cost"): c for s, c in COSTS.items()}, ["--fail-above", "3"], 0),
    ],
    ids=["no limit", "above", "below", "a speed-up", "a new name"],
)
def test_only_a_regression_above_the_limit_fails(sides, after, flags, status):
    assert pyrometer("diff", *sides(after), *flags, check=False).returncode == status


def test_folders_of_runs_tell_how_much_a_function_varies(tmp_path):
    dice = random.Random(1)
    for side, costs in ("before", [20, 300, 50, 40]), ("after", [350, 60, 300, 30]):
        (tmp_path / side).mkdir()
        for run, cost in enumerate(costs):
            text = sample(dice, times(6, COSTS | {"main;collect": cost}))
            (tmp_path / side / f"{run}.folded").write_text(text)
    assert blamed(explain(tmp_path / "before/0.folded", tmp_path / "after/0.folded"))
    assert not blamed(explain(tmp_path / "before", tmp_path / "after"))


def test_the_type_is_picked_from_files_that_have_several(tmp_path):
    types = ("cpu:nanoseconds", "alloc_space:bytes")
    for side, size in ("before", 1), ("after", 9):
        stacks = {"a": [10**9, 1 << 30], "b": [10**9, 1 << 30], "c": [10**9, size << 30]}
        (tmp_path / f"{side}.pb").write_bytes(pprof(stacks, types))
    files = tmp_path / "before.pb", tmp_path / "after.pb"
    assert not blamed(explain(*files, "--type", "cpu"))
    assert "1.00 GiB    9.00 GiB  c" in pyrometer("diff", *files, "--type", "alloc_space").stdout


def test_a_period_far_above_the_values_is_taken_for_nominal(tmp_path):
    for side, slow in ("before", 100), ("after", 300):
        counts = {"a": slow, "b": 201, "c": 302, "rare": 1}
        stacks = {name: count * 10**7 for name, count in counts.items()}
        (tmp_path / f"{side}.pb").write_bytes(pprof(stacks, period=10**9))
    assert blamed(explain(tmp_path / "before.pb", tmp_path / "after.pb")) == [("a", "self", None)]


def test_a_name_is_neither_markup_nor_a_mention_nor_a_terminals_code(sides):
    files = sides(COSTS | {"main;<b>|@all\x1b[2J": 300})
    assert r"| \<b\>\|@&#8203;all" in pyrometer("diff", *files, "--markdown").stdout
    assert "\x1b" not in pyrometer("diff", *files).stdout


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        (["before.folded"], "pyrometer diff BEFORE AFTER"),
        (["before.folded", "absent.folded"], "absent.folded"),
        (["before.folded", "empty"], "empty has no files"),
        (["before.folded", "after.folded", "--fail-above", "much"], "no percentage"),
        (["before.folded", "after.folded", "--requests", "5"], "before and after"),
        (["before.folded", "after.folded", "--type", "wall"], "wall"),
        (["before.folded", "after.folded", "--colour"], "--colour"),
    ],
)
def test_an_error_has_the_status_2(sides, tmp_path, words, cause):
    sides(COSTS)
    (tmp_path / "empty").mkdir()
    done = pyrometer("diff", *words, cwd=tmp_path, check=False)
    assert done.returncode == 2
    assert_fails_with_one_line(done, cause)


def test_queries_are_compared_by_label_by_time_or_with_a_file(tmp_path):
    with Server(tmp_path / "store", "--retention", "0") as server:
        upload_slow_deploy(server)
        start, deploy, end = (NOON + minute * MINUTE for minute in (0, 5, 10))
        common = ["--server-address", server.url, "--until", end]
        versions = ['shop{version="1.4"}', 'shop{version="1.5"}', *common]
        done = pyrometer("diff", *versions, "--fail-above", "5", check=False)
        assert done.returncode == 1, done.stderr
        assert "price, from checkout; " in done.stdout
        assert "% in region=eu" in done.stdout

        ranges = ["--before-from", start, "--before-until", deploy, "--from", deploy]
        assert blamed(explain("shop", "shop", *ranges, *common)) == [("price", "self", None)]

        saved = tmp_path / "old.pb.gz"
        pyrometer("query", "export", versions[0], *common, "-o", saved)
        assert blamed(explain(saved, *versions[1:])) == [("price", "self", None)]

        absent = pyrometer("diff", "shop", "till", *common, check=False)
        assert absent.returncode == 2
        assert_fails_with_one_line(absent, "till")
