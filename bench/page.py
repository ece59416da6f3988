"""How soon the page shows a million stacks, and follows a click or a search."""

import base64
import random
import time
from collections.abc import Iterator
from pathlib import Path
from statistics import median

from playwright.sync_api import Browser, Error, Page
from report import Row, table
from support import profiling, pyrometer
from support.browser import chromium, open_page
from support.server import Server
from support.ui import FlameGraph

STACKS, FUNCTIONS, UPLOADS, ROUNDS = 1_000_000, 5_000, 50, 3

# Notes when the flame graph is drawn, and when the user last acted.
WATCH = """
    const fill = CanvasRenderingContext2D.prototype.fillText;
    CanvasRenderingContext2D.prototype.fillText = function (...words) {
        if (!window.seen && this.canvas.closest(".flame")) {
            window.seen = true;
            requestAnimationFrame(() => setTimeout(() => (window.drawn = performance.now())));
        }
        fill.apply(this, words);
    };
    for (const type of ["click", "input"]) {
        const note = ({ timeStamp: acted }) => Object.assign(window, { acted, seen: 0, drawn: 0 });
        addEventListener(type, note, true);
    }
"""


def write_stacks(path: Path) -> None:
    """Each stack goes on from another. Few are costly, and the names are of a real length."""
    dice = random.Random(1)
    names = [f"pkg{n % 70}.(*Type{n % 900}).Method{n}" for n in range(FUNCTIONS)]
    stacks = dict.fromkeys(["main"])
    known = list(stacks)
    while len(stacks) < STACKS:
        stack = f"{known[int(len(known) * dice.random() ** 0.7)]};{dice.choice(names)}"
        if stack not in stacks:
            stacks[stack] = None
            known.append(stack)
    with path.open("w") as file:
        file.writelines(f"{stack} {int(dice.paretovariate(1.2))}\n" for stack in known)


def waited_ms(page: Page) -> float:
    page.wait_for_function("() => window.drawn")
    return float(page.evaluate("window.drawn - (window.acted ?? 0)"))


def use(browser: Browser, url: str) -> list[float]:
    with open_page(browser, reduced_motion="reduce") as page:
        page.add_init_script(WATCH)
        page.goto(url)
        paint = waited_ms(page)
        searches, zooms = [], []
        for step in range(5):
            time.sleep(0.7)
            page.get_by_role("searchbox").fill(f"Method{step + 1}")
            searches.append(waited_ms(page))
        for row in 2, 3, 1, 2, 3:
            FlameGraph(page).point(0.3, row)
            time.sleep(0.7)
            page.mouse.down()
            page.mouse.up()
            zooms.append(waited_ms(page))
        return [paint, median(zooms), median(searches)]


def speedscope_paint(browser: Browser, index: Path, folded: Path) -> str:
    """It is handed the file as its own command does, and has read it when its title says so."""
    script = folded.with_suffix(".js")
    text = base64.b64encode(folded.read_bytes()).decode()
    script.write_text(f'speedscope.loadFileFromBase64("{folded.name}", "{text}")')
    with browser.new_page() as page:
        try:
            page.goto(f"{index.resolve().as_uri()}#localProfilePath={script}", timeout=120_000)
            page.wait_for_function(f"document.title.includes('{folded.name}')", timeout=120_000)
        except Error as failure:
            return failure.message.splitlines()[0]
        return f"{page.evaluate('performance.now()'):,.0f} ms"


def rows(speedscope: Path | None) -> Iterator[Row]:
    folder = profiling.open_folder()
    folded, html = folder / "big.folded", folder / "big.html"
    write_stacks(folded)
    pyrometer("convert", folded, "-o", html)
    lines = folded.read_text().splitlines(keepends=True)
    with Server(folder / "store") as server, chromium() as browser:
        for part in range(UPLOADS):
            server.ingest("big", "".join(lines[part::UPLOADS]))
        server.request("POST", "/admin/compact")
        for name, url in ("The server", f"{server.url}/?live=off"), ("An HTML file", html.as_uri()):
            rounds = [use(browser, url) for _ in range(ROUNDS)]
            yield [name, *(f"{median(times):,.0f} ms" for times in zip(*rounds, strict=True))]
        if speedscope:
            yield ["speedscope", speedscope_paint(browser, speedscope, folded), "", ""]


def million_stacks(speedscope: Path | None) -> None:
    table(f"{STACKS:,} stacks", ["From", "First paint", "Zoom", "Search"], rows(speedscope))
