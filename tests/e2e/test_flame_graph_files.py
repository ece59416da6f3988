"""The SVG and HTML files, as Chromium shows them."""

import json
from xml.etree import ElementTree

import pytest
from playwright.sync_api import expect
from support import pyrometer
from support.browser import browser, open_page  # noqa: F401

STACKS = "main;parse;parse_token 30\nmain;parse 10\nmain;render 50\nmain;[unknown] 10\n"
MARKUP = '</script><img src=x onerror=alert(1)>]]><!-- & "q" \uffff'
SVG = "{http://www.w3.org/2000/svg}"


@pytest.fixture
def draw(tmp_path):
    def to_file(stacks, ending=".svg", title="A title"):
        path = tmp_path / f"graph{ending}"
        pyrometer("convert", "-", "-o", path, "--title", title, input=stacks)
        return path

    return to_file


@pytest.fixture
def tab(browser):  # noqa: F811
    with open_page(browser) as opened:
        yield opened


def frame(tab, name):
    return tab.get_by_label(name, exact=True).locator("rect")


def share(tab, name):
    """A frame's width beside the root's, in percent."""
    widths = [frame(tab, each).bounding_box()["width"] for each in (name, "total")]
    return round(100 * widths[0] / widths[1])


def test_a_click_zooms_and_reset_or_escape_returns(tab, draw):
    tab.goto(draw(STACKS).as_uri())
    assert [share(tab, name) for name in ("parse", "parse_token", "render")] == [40, 30, 50]
    for leave in (tab.get_by_text("Reset zoom").click, lambda: tab.keyboard.press("Escape")):
        frame(tab, "parse").click()
        expect(frame(tab, "render")).to_be_hidden()
        assert [share(tab, name) for name in ("main", "parse", "parse_token")] == [100, 100, 75]
        leave()
        expect(frame(tab, "render")).to_be_visible()
        assert share(tab, "parse") == 40


def test_search_takes_text_or_a_pattern_and_counts_nested_matches_once(tab, draw):
    tab.goto(draw(STACKS).as_uri())
    tab.keyboard.press("/")
    for query, labels, status in [
        ("PARSE", ["parse", "parse_token"], "40.00% matched"),
        ("token$|^ren", ["parse_token", "render"], "80.00% matched"),
        ("[unknown]", ["[unknown]"], "10.00% matched"),
        ("(", [], "No match"),
    ]:
        tab.keyboard.type(query)
        expect(tab.locator("#matched")).to_have_text(status)
        assert tab.locator(".match text").all_text_contents() == labels
        tab.keyboard.press("Escape")


def test_a_tooltip_gives_the_figures_and_shows_markup_as_text(tab, draw):
    tab.goto(draw(f"main 500\nmain;{MARKUP} 1500\n", title=MARKUP).as_uri())
    shown = MARKUP.replace("\uffff", "\ufffd")
    frame(tab, shown).hover()
    expect(tab.locator("#tooltip")).to_have_text(f"{shown}1,500 (75.00%), self 1,500")
    assert tab.title() == shown
    expect(tab.locator("img")).to_have_count(0)


def test_labels_stay_inside_their_frames_with_or_without_script(browser, draw):  # noqa: F811
    path = draw("main;example.com/a/long/package/path/server.(*Handler).ServeHTTP 1\nmain;b 7\n")
    for script in (True, False):
        with open_page(browser, java_script_enabled=script) as opened:
            opened.goto(path.as_uri())
            narrow = opened.locator("#frames g").last
            label, box = (narrow.locator(part).bounding_box() for part in ("text", "rect"))
            assert narrow.locator("text").text_content().startswith("server.(*Handler)")
            assert box["x"] < label["x"] < label["x"] + label["width"] < box["x"] + box["width"]


def test_a_huge_graph_leaves_out_slivers_and_says_so(draw):
    stacks = "main;hot 30000\n" + "".join(f"main;cold{i} 1\n" for i in range(30000))
    picture = ElementTree.parse(draw(stacks))
    titles = [group.findtext(f"{SVG}title") for group in picture.find(f"{SVG}g")]
    assert titles[1:] == ["main\n60,000 (100.00%), self 0", "hot\n30,000 (50.00%), self 30,000"]
    assert "1 or less are not drawn" in picture.findtext(f"{SVG}text[@id='summary']")


def test_an_empty_graph_says_so(draw):
    picture = ElementTree.parse(draw("main 0\n"))
    assert picture.findtext(f"{SVG}text[@id='summary']") == "samples: no samples"


def test_the_page_holds_the_whole_tree_and_fetches_nothing(tab, draw):
    path = draw(f"main 1\nmain;{MARKUP} 3\n", ".html", title="</title>")
    requests = []
    tab.on("request", lambda request: requests.append(request.url))
    tab.goto(path.as_uri())
    assert json.loads(tab.locator("#profile").text_content()) == {
        "title": "</title>",
        "sampleType": "samples",
        "unit": "count",
        "durationNanos": 0,
        "sampleTypes": ["samples"],
        "origins": [{"file": "", "module": "", "kind": "native"}],
        "originOfName": [0, 0, 0],
        "lines": [],
        "names": ["total", "main", MARKUP],
        "nodes": [0, 0, 0, 1, 1, 1, 2, 2, 3],
    }
    expect(tab.locator("#app canvas").first).to_be_visible()
    expect(tab.locator("img")).to_have_count(0)
    assert requests == [path.as_uri()]
