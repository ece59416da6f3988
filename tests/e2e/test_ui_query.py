"""Choosing what the server's page shows: service, type, labels and time."""

import re
from urllib.parse import parse_qs, urlsplit

import pytest
from playwright.sync_api import expect
from support.browser import open_page
from support.server import Server
from support.ui import MARKUP, button, filter_box, function_names, point_in, timeline_figures

NOON = 1_735_732_800_000  # 2025-01-01 12:00:00 UTC, in milliseconds


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    with Server(tmp_path_factory.mktemp("store")) as running:
        running.ingest("api{region=eu-1,tier=web}", "in_eu 300")
        running.ingest("api{region=us-1}", "in_us 200")
        running.ingest("api{region=us-2}", "in_us2 100")
        running.ingest("api.alloc_space", "allocate 10240")
        running.ingest("api.inuse_space", "retain 2048")
        running.ingest("db", "scan 100")
        running.ingest("markup{note=<img src=x>}", "main 1")
        # On both sides of the edges of the bars from 20 s to 40 s, each with a value of its own.
        for bit, offset in enumerate([19_999, 20_000, 39_999, 40_000, 94_999, 95_000]):
            running.ingest("batch", f"at_{offset} {100 << bit}", start=NOON + offset)
        for offset, pod, kib in [(0, "a", 1), (10_000, "a", 3), (0, "b", 4), (10_000, "b", 4)]:
            running.ingest(
                f"batch.inuse_space{{pod={pod}}}", f"keep {kib << 10}", start=NOON + offset
            )
        yield running


def suggestions(page):
    return page.get_by_role("listbox", name="Suggestions").get_by_role("option")


def test_the_pickers_offer_what_exists_and_switch_units(page, server):
    page.goto(f"{server.url}/?service=db")
    service, kind = page.get_by_label("Service"), page.get_by_label("Profile type")
    expect(service.locator("option")).to_have_text(["api", "db", "markup"])
    service.select_option("api")
    expect(timeline_figures(page).first).to_have_text("6 s")
    expect(kind.locator("option")).to_have_text(["Allocated memory", "Memory in use", "CPU time"])

    kind.select_option(label="Allocated memory")
    expect(timeline_figures(page)).to_have_text(["10 KiB", "1 KiB/s"])
    kind.select_option(label="Memory in use")
    expect(timeline_figures(page)).to_have_text(["2 KiB", "2 KiB"])
    expect(page.get_by_role("note")).to_contain_text("snapshot")

    service.select_option("db")
    expect(timeline_figures(page)).to_have_text(["1 s", "0.1 cores"])
    page.go_back()
    expect(function_names(page)).to_have_text(["retain"])


def test_memory_in_use_is_averaged_over_time_and_summed_over_instances(page, server, graph):
    heap = f"service=batch&type=memory:inuse_space:bytes::&from={NOON}&until={NOON + 20_000}"
    page.goto(f"{server.url}/?{heap}")
    expect(timeline_figures(page)).to_have_text(["6 KiB", "7 KiB"])
    expect(page.get_by_role("region", name="Timeline")).to_contain_text("Memory in use, on average")
    expect(button(page, "Self (avg)")).to_be_visible()
    graph.expect_frame(0.5, 1, "keep")
    expect(graph.tooltip).to_contain_text("Total (avg)6 KiB")


def test_a_filter_is_completed_from_the_labels_and_removed_by_its_chip(page, server):
    page.goto(f"{server.url}/?service=api")
    filter_box(page).click()
    expect(suggestions(page)).to_contain_text(["region", "tier"])
    page.keyboard.type("reg\n")
    expect(filter_box(page)).to_have_value("region=")
    page.keyboard.type("us")
    expect(suggestions(page)).to_have_text(["us-1", "us-2"])
    page.keyboard.press("ArrowDown")
    page.keyboard.press("Enter")
    expect(function_names(page)).to_have_text(["in_us"])

    page.reload()
    expect(function_names(page)).to_have_text(["in_us"])
    button(page, 'Remove the filter region="us-1"').click()
    expect(function_names(page)).to_have_text(["in_eu", "in_us", "in_us2"])


@pytest.mark.parametrize(
    ("operator", "value", "functions"),
    [
        ("!=", "us-1", ["in_eu", "in_us2"]),
        ("=~", r"us-\d", ["in_us", "in_us2"]),
        ("!~", "us.*", ["in_eu"]),
    ],
)
def test_a_typed_filter_applies_its_operator(page, server, operator, value, functions):
    page.goto(f"{server.url}/?service=api")
    filter_box(page).fill(f"region{operator}{value}")
    filter_box(page).press("Enter")
    expect(function_names(page)).to_have_text(functions)


def test_a_bad_pattern_is_explained_and_can_be_removed(browser, server):
    with open_page(browser, tolerate="400") as page:
        page.goto(f'{server.url}/?service=api&filter=region=~"("')
        expect(page.get_by_role("alert")).to_contain_text("parenthesis")
        button(page, 'Remove the filter region=~"("').click()
        expect(function_names(page)).to_have_count(3)


def test_filters_that_match_nothing_say_so(page, server):
    page.goto(f'{server.url}/?service=api&filter=region="mars"')
    expect(page.get_by_role("status")).to_contain_text("at any other time")
    button(page, "Remove the filters").click()
    expect(function_names(page)).to_have_count(3)


def test_markup_in_labels_stays_text(page, server):
    page.goto(f"{server.url}/?service=markup")
    filter_box(page).fill("note=")
    page.get_by_role("option", name="<img src=x>").click()
    expect(page.locator(".chip")).to_have_text("note = <img src=x>")
    expect(function_names(page)).to_have_text(["main"])
    page.goto(f"{server.url}/?service={MARKUP}")
    expect(page.get_by_role("status")).to_contain_text(MARKUP)
    expect(page.locator("img")).to_have_count(0)


def test_a_drag_selects_exactly_the_bars_under_it(page, server):
    page.goto(f"{server.url}/?service=batch&from={NOON}&until={NOON + 100_000}")
    bars = page.get_by_role("img", name="Timeline")
    page.mouse.move(*point_in(bars, 0.38, 30))
    expect(page.get_by_role("tooltip")).to_contain_text("0.4 cores · 4 s")
    page.mouse.down()
    page.mouse.move(*point_in(bars, 0.27, 30), steps=3)
    expect(page.get_by_role("tooltip")).to_contain_text("0.3 cores · 6 s")
    page.mouse.up()

    expect(function_names(page)).to_have_text(["at_39999", "at_20000"])
    expect(timeline_figures(page)).to_have_text(["6 s", "0.4 cores"])
    query = parse_qs(urlsplit(page.url).query)
    assert (query["from"], query["until"]) == ([str(NOON + 20_000)], [str(NOON + 40_000)])

    button(page, "Double the time range").click()
    expect(timeline_figures(page).first).to_have_text("15 s")
    page.go_back()
    page.go_back()
    expect(function_names(page)).to_have_count(6)


def test_the_timeline_paints_bars_only_where_profiles_are(page, server):
    page.goto(f"{server.url}/?service=batch&from={NOON}&until={NOON + 100_000}")
    bars = page.get_by_role("img", name="Timeline")
    places = [point_in(bars, (bar + 0.5) / 10, 0)[0] for bar in range(10)]
    painted = page.locator(".timeline canvas").evaluate(
        """(canvas, places) => places.map((x) => {
            const left = x - canvas.getBoundingClientRect().x;
            const { data } = canvas.getContext("2d").getImageData(left, 0, 1, canvas.height);
            return data.some((red, at) => at % 4 === 0 && red - data[at + 2] > 100);
        })""",
        places,
    )
    assert [bar for bar in range(10) if painted[bar]] == [1, 2, 3, 4, 9]


def test_an_exact_range_is_typed_in_local_time_and_may_end_inside_a_bar(browser, server):
    with open_page(browser, timezone_id="Asia/Tokyo") as page:
        page.goto(f"{server.url}/?service=batch")
        button(page, "Last 30 minutes").click()
        page.get_by_label("Until").fill("2025-01-01T21:01:35")
        expect(page.get_by_text("The end must come after the start.")).to_be_visible()
        expect(button(page, "Apply range")).to_be_disabled()
        page.get_by_label("From").fill("2025-01-01T21:00:40")
        button(page, "Apply range").click()
        expect(function_names(page)).to_have_text(["at_94999", "at_40000"])
        expect(timeline_figures(page).first).to_have_text("24 s")


def test_a_preset_moves_the_range_to_the_present(page, server):
    page.goto(f"{server.url}/?service=db&from={NOON}&until={NOON + 100_000}")
    page.get_by_role("button", name="12:00:00 – 12:01:40").click()
    button(page, "Last 6 hours").click()
    expect(function_names(page)).to_have_text(["scan"])
    expect(page).to_have_url(re.compile("from=now-6h$"))


def test_an_empty_range_offers_the_services_latest_data(page, server):
    page.goto(f"{server.url}/?service=batch")
    expect(page.get_by_role("heading", name="No samples in this time range")).to_be_visible()
    button(page, "Jump to the latest data").click()
    expect(function_names(page)).to_have_count(6)
