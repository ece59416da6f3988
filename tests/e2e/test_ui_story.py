"""From a slow deploy to its line, on real profiles; and what every page owes its readers."""

import gzip
import re
from concurrent.futures import ThreadPoolExecutor

import pytest
from playwright.sync_api import expect
from support import PYROMETER, ROOT, pyrometer
from support.browser import open_page
from support.server import Server
from support.ui import FlameGraph, button, findings, serious_findings

CONFIG = "credentials: [{token: secret, allow: [read, write]}]"
SIGNED_IN = {"http_credentials": {"username": "any", "password": "secret"}}
SECONDS = 6


def run_shop(url, region, version, *feature):
    tags = ["--tag", f"region={region}", "--tag", f"version={version}"]
    flags = ["--server-address", url, "--auth-token", "secret", "--application-name", "shop"]
    flags += ["--upload-interval", "1s", "--sample-rate", "1000", *tags]
    shop = [PYROMETER.parent / "examples/shop", "shop", 150, *feature]
    done = pyrometer("exec", *flags, "timeout", SECONDS, *shop, check=False)
    assert done.returncode == 124, done.stderr


@pytest.fixture(scope="module")
def home(tmp_path_factory):
    folder = tmp_path_factory.mktemp("story")
    (folder / "server.yml").write_text(CONFIG)
    flags = ["--config", folder / "server.yml", "--base-url", "/tools/profiler"]
    with Server(folder / "data", *flags, "--source-dir", ROOT / "examples") as server:
        for version, feature in ("1.4", []), ("1.5", ["coupons"]):
            with ThreadPoolExecutor() as pool:
                other = pool.submit(run_shop, server.url, "us", version)
                run_shop(server.url, "eu", version, *feature)
                other.result()
        yield f"{server.url}/tools/profiler/"


def hottest_line(page):
    return page.get_by_role("region", name="Lines").locator("tr.hottest td.code")


def walk_the_story(page, home):
    """Yields the name of each step once the page shows it."""
    page.goto(f"{home}?page=services&from=now-5m")
    expect(button(page, "shop")).to_be_visible()
    yield "overview"
    button(page, "shop").press("Enter")
    page.get_by_label("Break down by").select_option("region")
    expect(button(page, "Leave out eu")).to_be_visible()
    yield "explore"
    page.get_by_role("button", name="Deploy of 1.5, after 1.4").press("Enter")
    expect(findings(page).first).to_contain_text(re.compile("apply_coupons.*new.*in region=eu"))
    expect(FlameGraph(page).canvas).to_be_visible()
    yield "compare"
    findings(page).get_by_role("button", name="apply_coupons").press("Enter")
    expect(hottest_line(page)).to_contain_text("count_in_cart(session, good)")
    yield "function"


def test_a_slow_deploy_leads_to_its_line_by_a_link_that_can_be_shared(browser, home):
    with open_page(browser, **SIGNED_IN) as page:
        requested = []
        page.on("request", lambda request: requested.append(request.url))
        links = {step: page.url for step in walk_the_story(page, home)}
        page.go_back()
        expect(findings(page).first).to_contain_text("apply_coupons")
        page.go_back()
        expect(page).to_have_url(links["explore"])
        assert all(url.startswith(home) for url in requested)

    with open_page(browser, **SIGNED_IN) as colleague:
        colleague.goto(links["function"])
        expect(hottest_line(colleague)).to_contain_text("count_in_cart(session, good)")


@pytest.mark.parametrize("theme", ["light", "dark"])
def test_axe_finds_nothing_serious_on_any_page(browser, home, theme):
    with open_page(browser, color_scheme=theme, reduced_motion="reduce", **SIGNED_IN) as page:
        found = {step: serious_findings(page) for step in walk_the_story(page, home)}
        page.goto(f"{home}?service=shop&shape=callers&hide=libc")
        for menu in "Simplify", "Export", "Annotate", "Last 30 minutes":
            button(page, menu).click()
            found[menu] = serious_findings(page)
            page.keyboard.press("Escape")
        page.goto(f"{home}?tenant=new")
        expect(page.locator("code").first).to_be_visible()
        found["welcome"] = serious_findings(page)
    assert {step: problems for step, problems in found.items() if problems} == {}


def test_no_page_is_wider_than_a_phone(browser, home):
    with open_page(browser, viewport={"width": 390, "height": 800}, **SIGNED_IN) as page:
        widths = {
            step: page.evaluate("document.documentElement.scrollWidth")
            for step in walk_the_story(page, home)
        }
    assert widths == dict.fromkeys(widths, 390)


def test_the_page_is_under_150_kb_compressed(page, server):
    replies = []
    page.on("response", lambda reply: replies.append(reply))
    page.goto(server.url)
    expect(page.locator("code").first).to_be_visible()
    sizes = [len(gzip.compress(one.body())) for one in replies if one.request.method == "GET"]
    assert 20_000 < sum(sizes) < 150_000
