"""Reads and works the flame graph, function table and timeline of a page, as a user would."""

from pathlib import Path

import pytest
from playwright.sync_api import Locator, Page, expect

from support import ROOT

ROW_HEIGHT = 22

# One second of CPU time is 100 samples. Siblings are drawn in order of name, from the left.
SHOP = """\
shop;main;checkout;charge 300
shop;main;checkout;validate 100
shop;main;render;escape 200
shop;main;render;render;escape 200
shop;main;render 100
shop;worker;libz.so.1+0x3a40 100
"""

MARKUP = "</script><img src=x onerror=console.error(1)><b>bold</b>"


class FlameGraph:
    """A place in the graph is a share of its width, and a row counted from the top of the view."""

    def __init__(self, page: Page, name: str = "Flame graph") -> None:
        self.page = page
        self.scroller = page.get_by_role("application", name=name, exact=True)
        self.canvas = self.scroller.locator("canvas")
        self.tooltip = page.get_by_role("tooltip")
        self.pointed = self.tooltip.locator(".tooltip-title")
        self.zoomed = page.locator("[aria-current=location]")

    def point(self, share: float, row: int) -> None:
        expect(self.canvas).to_be_visible()
        self.scroller.evaluate("box => box.scrollIntoView({ block: 'nearest' })")
        self.page.mouse.move(*point_in(self.canvas, share, (row + 0.5) * ROW_HEIGHT))

    def click(self, share: float, row: int) -> None:
        self.point(share, row)
        self.page.mouse.down()
        self.page.mouse.up()

    def expect_frame(self, share: float, row: int, name: str) -> None:
        self.point(share, row)
        expect(self.pointed).to_have_text(name)

    def expect_paint(self, share: float, row: int, paint: str) -> None:
        """Waits until the canvas is "warm", "cold", "grey" or "empty" there, above any text."""
        expect(self.canvas).to_be_visible()
        self.page.wait_for_function(
            """([canvas, share, y, wanted]) => {
                const at = [share * canvas.width, y * devicePixelRatio];
                const [red, , blue, alpha] = canvas.getContext("2d").getImageData(...at, 1, 1).data;
                const hue = red - blue > 30 ? "warm" : blue - red > 30 ? "cold" : "grey";
                return wanted === (alpha === 0 ? "empty" : hue);
            }""",
            arg=[self.canvas.element_handle(), share, row * ROW_HEIGHT + 3, paint],
        )


@pytest.fixture
def graph(page: Page) -> FlameGraph:
    return FlameGraph(page)


def point_in(element: Locator, share: float, down: float) -> tuple[float, float]:
    box = element.bounding_box()
    assert box
    return box["x"] + share * box["width"], box["y"] + down


def button(page: Page, name: str) -> Locator:
    return page.get_by_role("button", name=name, exact=True)


def function_rows(page: Page) -> Locator:
    return page.get_by_role("table", name="Functions").locator("tr[aria-rowindex]")


def function_names(page: Page) -> Locator:
    return function_rows(page).get_by_role("button")


def search_box(page: Page) -> Locator:
    return page.get_by_role("searchbox", name="Search functions")


def filter_box(page: Page, name: str = "Filter") -> Locator:
    return page.get_by_role("combobox", name=name, exact=True)


def findings(page: Page) -> Locator:
    return page.get_by_role("region", name="What changed").get_by_role("listitem")


def export(page: Page, ending: str) -> Path:
    button(page, "Export").click()
    with page.expect_download() as download:
        page.get_by_role("dialog").get_by_text(ending, exact=True).click()
    return download.value.path()


def serious_findings(page: Page) -> list[str]:
    """What axe-core has against the page as it is."""
    page.evaluate((ROOT / "ui/node_modules/axe-core/axe.min.js").read_text())
    return [
        f"{rule['id']}: {node['html']} {node['failureSummary']}"
        for rule in page.evaluate("async () => (await axe.run()).violations")
        for node in rule["nodes"]
        if rule["impact"] in ("serious", "critical")
    ]


def highlighted(page: Page) -> Locator:
    return page.get_by_label("Highlighted")


def timeline_figures(page: Page) -> Locator:
    """The total and the peak."""
    return page.get_by_role("region", name="Timeline").locator("dd")
