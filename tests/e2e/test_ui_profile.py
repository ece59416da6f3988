"""The flame graph and the function table on the server's page."""

import re

import pytest
from playwright.sync_api import expect
from support.browser import open_page
from support.server import Server
from support.ui import (
    MARKUP,
    SHOP,
    FlameGraph,
    button,
    function_names,
    function_rows,
    highlighted,
    search_box,
)


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    with Server(tmp_path_factory.mktemp("store")) as running:
        running.ingest("shop", SHOP)
        running.ingest("gaps", "app;main 85\napp;[truncated];deep 10\napp;[lost] 4\n[unsampled] 1")
        running.ingest("markup", f"app;{MARKUP} 1")
        running.ingest("wide", "".join(f"app;f{n} {n}\n" for n in range(1, 40_001)))
        yield running


@pytest.fixture
def shop(page, server):
    page.goto(f"{server.url}/?service=shop")
    return page


def test_frames_are_painted_as_wide_as_their_share(shop, graph):
    graph.expect_paint(0.5, 0, "grey")
    graph.expect_paint(0.39, 4, "warm")
    graph.expect_paint(0.39, 5, "empty")
    graph.expect_paint(0.65, 5, "warm")
    graph.expect_paint(0.85, 4, "empty")


def test_a_tooltip_gives_total_and_self(shop, graph):
    graph.expect_frame(0.5, 3, "render")
    expect(graph.tooltip.locator("td")).to_have_text(["5 s", "50.0% of all", "1 s", "10.0% of all"])
    graph.expect_frame(0.95, 3, "libz.so.1+0x3a40")
    expect(graph.tooltip).to_contain_text("without a symbol in libz.so.1")


def test_a_click_zooms_and_breadcrumbs_lead_back(shop, graph):
    graph.click(0.2, 3)
    expect(graph.zoomed).to_have_text("checkout")
    graph.expect_frame(0.9, 4, "validate")
    expect(graph.tooltip).to_contain_text("25.0% of the zoom")
    graph.expect_paint(0.85, 4, "warm")

    shop.get_by_role("navigation", name="Zoom").get_by_role("button", name="main").click()
    expect(graph.zoomed).to_have_text("main")
    button(shop, "Reset zoom").click()
    graph.expect_frame(0.95, 2, "worker")


def test_search_highlights_frames_and_narrows_the_table(shop, graph):
    graph.expect_paint(0.2, 3, "warm")
    shop.keyboard.press("/")
    shop.keyboard.type("REND")
    expect(highlighted(shop)).to_have_text("5 s · 50.0%")
    expect(function_names(shop)).to_have_text(["render"])
    graph.expect_paint(0.2, 3, "grey")
    graph.expect_paint(0.5, 3, "warm")

    search_box(shop).fill("/^(charge|validate)$/")
    expect(highlighted(shop)).to_have_text("4 s · 40.0%")
    search_box(shop).fill("absent")
    expect(highlighted(shop)).to_have_text("No frame matches")
    expect(shop.get_by_text("No function matches “absent”.")).to_be_visible()
    button(shop, "Clear").click()
    graph.expect_paint(0.2, 3, "warm")


def test_the_keyboard_walks_and_zooms(shop, graph):
    for key, frame in [
        ("ArrowDown", "shop"),
        ("ArrowDown", "main"),
        ("ArrowDown", "render"),
        ("ArrowLeft", "checkout"),
    ]:
        graph.scroller.press(key)
        expect(graph.pointed).to_have_text(frame)
    graph.scroller.press("Enter")
    expect(graph.zoomed).to_have_text("checkout")
    graph.scroller.press("End")
    expect(graph.pointed).to_have_text("charge")
    graph.scroller.press("Backspace")
    expect(graph.zoomed).to_have_text("main")
    graph.scroller.press("Escape")
    expect(graph.zoomed).to_have_count(0)


def test_the_table_sorts_by_each_column(shop):
    rows = function_rows(shop)
    expect(rows.first.locator("td")).to_have_text(["escape", "4 s 40.0%", "4 s 40.0%"])
    button(shop, "Total").click()
    expect(rows.nth(2).locator("td")).to_have_text(["render", "1 s 10.0%", "5 s 50.0%"])
    button(shop, "Function").click()
    expect(function_names(shop).first).to_have_text("charge")
    button(shop, "Function").click()
    expect(function_names(shop).first).to_have_text("worker")


def test_the_table_and_the_graph_point_at_each_other(shop, graph):
    button(shop, "escape").click()
    expect(highlighted(shop)).to_have_text("4 s · 40.0%")
    graph.expect_paint(0.5, 3, "grey")
    graph.expect_paint(0.65, 5, "warm")
    graph.point(0.1, 4)
    expect(shop.locator("tr.pointed")).to_contain_text("charge")


def test_the_url_holds_the_view_and_back_undoes_each_step(shop, graph):
    graph.click(0.5, 3)
    search_box(shop).press_sequentially("esc")
    button(shop, "Total").click()
    button(shop, "Graph").click()
    expect(function_rows(shop)).to_have_count(0)

    shop.reload()
    expect(graph.zoomed).to_have_text("render")
    expect(search_box(shop)).to_have_value("esc")
    expect(button(shop, "Graph")).to_have_attribute("aria-pressed", "true")

    shop.go_back()
    expect(shop.locator("th[aria-sort]")).to_have_text("Total")
    shop.go_back()
    expect(shop.locator("th[aria-sort]")).to_have_text("Self")
    shop.go_back()
    expect(search_box(shop)).to_have_value("")
    expect(graph.zoomed).to_have_text("render")
    shop.go_back()
    expect(graph.zoomed).to_have_count(0)


def test_a_note_says_what_the_profile_could_not_see(page, server):
    page.goto(f"{server.url}/?service=gaps")
    for share, frame in [("4.0%", "[lost]"), ("10.0%", "[truncated]"), ("1.0%", "[unsampled]")]:
        expect(page.get_by_role("note")).to_contain_text(f"{share} is under {frame}")


def test_the_table_counts_what_the_graph_trims_and_holds_only_rows_in_view(page, server):
    page.goto(f"{server.url}/?service=wide&live=off")
    expect(page.get_by_role("note")).to_contain_text("merged into “other”")
    expect(function_names(page).first).to_have_text("f40000")
    assert function_rows(page).count() < 60
    page.locator(".functions-scroller").evaluate("box => box.scrollTop = box.scrollHeight")
    expect(function_names(page).last).to_have_text("app")
    search_box(page).fill("/^f7$/")
    expect(function_rows(page)).to_contain_text(["70 ms"])
    expect(highlighted(page)).to_have_text(re.compile("^70 ms"))


def test_a_zoom_to_other_fetches_what_it_stands_for(page, server, graph):
    page.goto(f"{server.url}/?service=wide&live=off")
    graph.expect_frame(0.99, 2, "other")
    graph.click(0.99, 2)
    expect(graph.zoomed).to_have_text("other")
    page.reload()
    graph.expect_paint(0.5, 3, "warm")
    graph.scroller.press("End")
    expect(graph.pointed).to_have_text(re.compile(r"^f\d{1,4}$"))


def test_markup_in_a_function_name_stays_text(page, server, graph):
    page.goto(f"{server.url}/?service=markup")
    graph.expect_frame(0.5, 2, MARKUP)
    graph.click(0.5, 2)
    expect(graph.zoomed).to_have_text(MARKUP)
    expect(function_names(page).first).to_have_text(MARKUP)
    expect(page.locator("img")).to_have_count(0)


def test_a_dense_narrow_screen_gets_a_sharp_graph_that_fits(browser, server):
    phone = {"viewport": {"width": 390, "height": 800}, "device_scale_factor": 2}
    with open_page(browser, **phone) as page:
        page.goto(f"{server.url}/?service=shop")
        graph = FlameGraph(page)
        graph.expect_paint(0.65, 5, "warm")
        assert graph.canvas.evaluate("canvas => canvas.width / canvas.clientWidth") == 2
        assert page.evaluate("document.documentElement.scrollWidth") == 390


def test_the_theme_follows_the_system_until_the_user_chooses(browser, server):
    dark, light = re.compile(r"rgb\(\d\d, "), re.compile(r"rgb\(2\d\d, ")
    with open_page(browser, color_scheme="dark") as page:
        page.goto(server.url)
        expect(page.locator("body")).to_have_css("background-color", dark)
        button(page, "Switch to the light theme").click()
        page.reload()
        expect(button(page, "Switch to the dark theme")).to_be_visible()
        expect(page.locator("body")).to_have_css("background-color", light)
