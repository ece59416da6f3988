"""The HTML file that `convert` writes, opened from the disk with no server."""

import pytest
from playwright.sync_api import expect
from support import pyrometer
from support.ui import (
    MARKUP,
    ROW_HEIGHT,
    SHOP,
    function_names,
    function_rows,
    highlighted,
    search_box,
)


@pytest.fixture
def html_of(tmp_path):
    def convert(folded):
        (tmp_path / "shop.folded").write_text(folded)
        pyrometer("convert", tmp_path / "shop.folded", "-o", tmp_path / "shop.html")
        return tmp_path / "shop.html"

    return convert


def test_a_file_shows_its_graph_and_table_and_loads_nothing_else(page, graph, html_of):
    url, requested = html_of(SHOP).as_uri(), []
    page.on("request", lambda request: requested.append(request.url))
    page.goto(url)
    expect(page.get_by_role("heading")).to_have_text("shop.folded")
    graph.expect_paint(0.65, 5, "warm")
    graph.expect_frame(0.65, 5, "escape")
    recursive = function_rows(page).filter(has_text="render")
    expect(recursive.locator("td")).to_have_text(["render", "100 10.0%", "500 50.0%"])
    assert requested == [url]


def test_a_files_url_holds_zoom_and_search(page, graph, html_of):
    page.goto(html_of(SHOP).as_uri())
    graph.click(0.2, 3)
    search_box(page).fill("charge")
    page.reload()
    expect(graph.zoomed).to_have_text("checkout")
    expect(highlighted(page)).to_have_text("300 · 30.0%")
    page.go_back()
    expect(search_box(page)).to_have_value("")


def test_a_stack_of_10000_frames_scrolls_to_its_leaf_on_a_small_canvas(page, graph, html_of):
    page.goto(html_of(";".join(f"f{n}" for n in range(1, 10_001)) + " 1\n").as_uri())
    graph.expect_frame(0.5, 1, "f1")
    height = graph.canvas.evaluate("canvas => canvas.height")
    assert height < page.viewport_size["height"]

    page.mouse.wheel(0, 10_001 * ROW_HEIGHT)
    graph.expect_frame(0.5, height / ROW_HEIGHT - 1, "f10000")
    graph.click(0.5, height / ROW_HEIGHT - 1)
    expect(graph.zoomed).to_have_text("f10000")
    assert len(page.url.partition("#")[2]) < 30

    page.reload()
    graph.expect_paint(0.5, height / ROW_HEIGHT - 1, "warm")
    graph.expect_frame(0.5, height / ROW_HEIGHT - 1, "f10000")


def test_markup_in_a_files_names_stays_text(page, graph, html_of):
    page.goto(html_of(f"app;<!--;{MARKUP} 1\n").as_uri())
    graph.expect_frame(0.5, 3, MARKUP)
    expect(function_names(page).first).to_have_text(MARKUP)
    expect(page.locator("img")).to_have_count(0)


@pytest.mark.parametrize(
    ("nodes", "message"),
    [("0,0,0", "This profile has no samples"), ("0,0,0,5,1,7", "a frame has no caller")],
)
def test_an_empty_or_damaged_file_explains_itself(page, html_of, nodes, message):
    path = html_of("main 7\n")
    path.write_text(path.read_text().replace('"nodes":[0,0,0,1,1,7]', f'"nodes":[{nodes}]'))
    page.goto(path.as_uri())
    expect(page.get_by_role("main")).to_contain_text(message)
