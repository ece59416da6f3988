"""Comparing two times, two sets of labels or two files, and `pyrometer view`."""

import contextlib
import re
import subprocess
from urllib.parse import urlsplit

import pytest
from playwright.sync_api import expect
from support import PYROMETER, assert_fails_with_one_line, pyrometer
from support.browser import open_page
from support.changes import MINUTE, NOON
from support.server import Client, Server
from support.ui import FlameGraph, button, filter_box, findings, function_names, function_rows

BEFORE = "app;fell 3000\napp;gone 1000\napp;rose 1000\napp;same 3001\napp;still 1999\n"
AFTER = "app;fell 1000\napp;new 1000\napp;rose 3000\napp;same 3001\napp;still 1999\n"


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    with Server(tmp_path_factory.mktemp("store"), "--retention", "0") as running:
        for minute, (pod, stacks) in enumerate([("a", BEFORE), ("a", BEFORE), ("b", AFTER)]):
            running.ingest(f"app{{pod={pod}}}", stacks, start=NOON + minute * MINUTE)
        yield running


@pytest.fixture
def compared(page, server):
    before = f"base-from={NOON}&base-until={NOON + 2 * MINUTE}"
    after = f"from={NOON + 2 * MINUTE}&until={NOON + 3 * MINUTE}"
    page.goto(f"{server.url}/?page=compare&service=app&{before}&{after}")
    return page


@pytest.fixture
def files(tmp_path):
    for name, stacks in ("old.folded", BEFORE), ("new one.folded", AFTER):
        (tmp_path / name).write_text(stacks)
    return tmp_path / "old.folded", tmp_path / "new one.folded"


@contextlib.contextmanager
def viewer(*words):
    command = [PYROMETER, "view", "--no-browser", *words]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        try:
            yield process.stdout.readline().strip()
        finally:
            process.terminate()
    assert process.returncode == 0


def self_cost(page, name):
    return function_rows(page).filter(has_text=name).locator("td").nth(1)


def test_more_is_orange_less_is_blue_and_novelty_is_also_in_words(compared, graph):
    for share, name, paint in (0.1, "fell", "cold"), (0.4, "rose", "warm"), (0.6, "same", "grey"):
        graph.expect_paint(share, 2, paint)
        graph.expect_frame(share, 2, name)
    for share, name, word in (0.225, "gone", "removed"), (0.275, "new", "new"):
        graph.expect_frame(share, 2, name)
        expect(graph.tooltip).to_contain_text(f"This call is {word}.")
        expect(function_names(compared).filter(has_text=name).locator(".tag")).to_have_text(word)


def test_sides_of_different_lengths_are_compared_by_rate_amount_or_share(compared):
    expect(self_cost(compared, "rose")).to_have_text("0.5 cores +20.0%")
    button(compared, "Absolute").click()
    expect(self_cost(compared, "rose")).to_have_text("30 s +5.0%")
    button(compared, "Shares").click()
    compared.reload()
    expect(self_cost(compared, "rose")).to_have_text("30.0% +20.0%")


def test_graphs_side_by_side_zoom_together(compared):
    button(compared, "Side by side").click()
    before, after = (FlameGraph(compared, f"{side}: Flame graph") for side in ("Before", "After"))
    before.expect_frame(0.25, 2, "fell")
    after.click(0.25, 2)
    expect(after.zoomed).to_have_text("rose")
    before.expect_frame(0.9, 2, "rose")


def test_two_sets_of_labels_are_compared_and_an_empty_side_is_named(page, server):
    page.goto(f"{server.url}/?page=compare&service=app&from={NOON}&until={NOON + 3 * MINUTE}")
    for side, pod in ("before", "a"), ("after", "b"):
        filter_box(page, f"Filter {side}").fill(f"pod={pod}")
        page.keyboard.press("Enter")
    expect(findings(page).first).to_contain_text("rose")
    filter_box(page, "Filter before").fill("pod=c")
    page.keyboard.press("Enter")
    expect(page.get_by_role("heading", name="“Before” has no samples")).to_be_visible()


def test_request_counts_turn_into_a_cost_per_request(compared):
    button(compared, "Give request counts").click()
    compared.get_by_label("Requests before").fill("400")
    compared.get_by_label("Requests after").fill("100")
    button(compared, "Apply").click()
    compared.reload()
    expect(compared.locator(".summary")).to_contain_text("all code costs 100% more for each")


def test_a_dropped_file_is_shown_and_a_second_compared_with_it(page, server, files):
    page.goto(server.url)
    expect(button(page, "Services")).to_be_visible()
    carried = page.evaluate_handle(
        """(text) => {
            const carried = new DataTransfer();
            carried.items.add(new File([text], "old.folded"));
            return carried;
        }""",
        BEFORE,
    )
    page.dispatch_event("main", "drop", {"dataTransfer": carried})
    expect(function_names(page)).to_have_count(6)
    page.get_by_label("Compare with").set_input_files(files[1])
    expect(findings(page).first).to_contain_text("rose")
    page.go_back()
    expect(page.get_by_role("heading", level=1)).to_have_text("old.folded")


def test_a_file_that_is_bad_or_no_longer_held_is_explained(browser, server, tmp_path):
    (tmp_path / "photo.png").write_bytes(b"\x89PNG\r\n\x1a\n\0\0")
    with open_page(browser, tolerate="status of 40") as page:
        page.goto(server.url)
        page.get_by_label("Open a file").set_input_files(tmp_path / "photo.png")
        expect(page.get_by_role("alert")).to_contain_text(re.compile("cannot be shownphoto.png: ."))
        page.reload()
        expect(page.get_by_role("alert")).to_contain_text("Drop it here again")


def test_view_shows_one_file_or_compares_two(page, files):
    with viewer(files[0]) as url:
        page.goto(url)
        expect(function_names(page)).to_have_count(6)
    with viewer(*files) as url:
        page.goto(url)
        expect(page.get_by_role("heading", level=1)).to_have_text("old.folded → new one.folded")
        findings(page).get_by_role("button", name="rose").click()
        page.reload()
        expect(page.get_by_role("region", name="Function")).to_contain_text("10.0% → 30.0%")


def test_view_answers_only_under_its_secret_path_and_has_no_store(files):
    with viewer(files[0]) as url:
        address = urlsplit(url)
        client = Client(address.hostname, address.port)
        assert client.request("GET", f"{address.path}page/file?number=0").body == BEFORE.encode()
        for path in "/", "/page/file?number=0", f"{address.path}page/file?number=1":
            assert client.request("GET", path).status == 404
        assert client.request("POST", f"{address.path}ingest?name=a", "a 1").status == 404


@pytest.mark.parametrize(("words", "cause"), [([], "one file or two"), (["no.pb"], "no.pb")])
def test_view_says_what_is_wrong_before_it_listens(words, cause):
    assert_fails_with_one_line(pyrometer("view", *words, check=False), cause)
