"""The overview, breakdowns, ids, annotations and a function's page."""

import re
import time

import pytest
from playwright.sync_api import expect
from support.browser import open_page
from support.changes import MINUTE, NOON, times, upload, upload_slow_deploy
from support.server import Server
from support.ui import MARKUP, FlameGraph, button, filter_box, findings, function_names
from support.wire import pprof

RANGE = f"from={NOON}&until={NOON + 10 * MINUTE}"
SPAN, TRACE = "00000000000000a1", "b2" * 16


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    folder = tmp_path_factory.mktemp("explored")
    (folder / "walk.c").write_text("".join(f"line {n} {MARKUP}\n" for n in range(1, 20)))
    link = "https://example.com/{service}/{file:1}#L{line}"
    flags = ["--retention", "0", "--source-dir", folder, "--source-url", link]
    with Server(folder / "store", *flags) as running:
        upload_slow_deploy(running)
        upload(running, "db", (0, 7), times(0.2))
        upload(running, "db", (7, 8), times(0.2) | {"main;vacuum": 900})
        upload(running, "db", (8, 10), times(0.2))
        for service, ids in ("api", {"span_id": SPAN}), ("auth", {"span_id": "f" * 16}):
            stacks = {f"main;{service};walk": 10**9, "main;idle": 10**9}
            labels = {f"main;{service};walk": ids | {"trace_id": TRACE}}
            body = pprof(stacks, labels=labels, files={"walk": "/build/tree/walk.c"})
            running.ingest(service, body, format="pprof", start=NOON)
        yield running


def test_the_overview_sorts_by_cost_or_change_and_leads_to_a_service(page, server):
    page.goto(f"{server.url}/?{RANGE}")
    button(page, "Services").click()
    rows = page.get_by_role("table", name="Costs").locator("tbody tr")
    expect(rows.locator("th")).to_have_text(["shop", "db", "api", "auth"])
    expect(rows.first).to_contain_text(re.compile(r"3\.\d+ cores"))
    expect(rows.locator("svg.sparkline")).to_have_count(4)
    button(page, "Change").click()
    expect(rows.first.locator("th")).to_have_text("db")
    page.get_by_role("searchbox").fill("sh")
    rows.get_by_role("button").click()
    expect(function_names(page).first).to_have_text(re.compile("price|hash|compare|escape"))
    page.go_back()
    expect(rows.locator("th")).to_have_text(["shop"])


def test_the_overview_is_in_the_order_of_the_costs_that_it_shows(page, tmp_path):
    with Server(tmp_path) as own:
        now = int(time.time()) // 10 * 10
        own.ingest("burst", "main 900", start=now - 30)
        for step in range(1, 12):
            own.ingest("steady", "main 200", start=now - 10 * step)
        page.goto(f"{own.url}/?page=services&from=now-5m&live=off")
        rows = page.get_by_role("table", name="Costs").locator("tbody tr")
        expect(rows).to_contain_text(
            [re.compile(r"burst0\.9 cores"), re.compile(r"steady0\.2 cores")]
        )


def test_the_welcome_has_this_servers_address_for_each_language(page, server):
    page.goto(f"{server.url}/?tenant=new")
    languages = page.get_by_role("group", name="Language").get_by_role("button")
    expect(languages).to_contain_text(["Native", "Go", "Python", "Ruby", "PHP", "Java", ".NET"])
    for language in languages.all():
        language.click()
        for code in page.locator("code").all():
            expect(code).to_contain_text(re.compile(rf"{server.url}.*new", re.S))


def test_a_breakdown_is_searched_and_narrows_or_compares(page, server):
    page.goto(f"{server.url}/?service=shop&{RANGE}")
    page.get_by_label("Break down by").select_option("region")
    values = page.get_by_role("group", name="By region").locator("button.name")
    expect(values).to_have_count(3)
    expect(values.first).to_have_text("eu")
    page.get_by_role("searchbox", name="Search the values").fill("U")
    expect(values).to_have_text(["eu", "us"])
    button(page, "us").click()
    expect(page.locator(".chip")).to_have_text("region = us")
    page.go_back()
    button(page, "Compare eu with the others").click()
    expect(findings(page).first).to_contain_text("price")


def test_a_span_or_a_trace_leads_to_its_stacks_in_every_service(page, server):
    page.goto(f"{server.url}/?service=shop&{RANGE}&sort=name")
    for text, names in (SPAN, ["api"]), (TRACE.upper(), ["api", "auth"]):
        filter_box(page).fill(text)
        filter_box(page).press("Enter")
        expect(function_names(page)).to_have_text([*names, "main", "walk"])
    page.goto(f"{server.url}/?span={'e' * 16}&{RANGE}")
    expect(page.get_by_role("status")).to_contain_text("with that id")


def test_a_click_on_a_spike_says_what_it_was(page, server):
    page.goto(f"{server.url}/?service=db&{RANGE}")
    page.get_by_role("button", name="Spike at").click()
    expect(findings(page).first).to_contain_text("vacuumnew")


def test_an_annotation_is_posted_shown_as_text_and_removed(page, server):
    page.goto(f"{server.url}/?service=api&{RANGE}")
    button(page, "Annotate").click()
    page.get_by_label("What happened").fill(MARKUP)
    page.get_by_label("When").fill("2025-01-01T12:03")
    button(page, "Add to the timeline").click()
    expect(page.locator(".flag")).to_have_text(MARKUP)
    expect(page.locator("img")).to_have_count(0)
    button(page, "Annotate").click()
    page.get_by_role("button", name="Remove the annotation").click()
    expect(page.locator(".flag")).to_have_count(0)


def test_a_functions_page_has_its_cost_over_time_by_label_and_its_callers(page, server):
    page.goto(f"{server.url}/?service=shop&{RANGE}")
    button(page, "price").click()
    button(page, "Details").click()
    expect(page.get_by_role("region", name="Timeline").locator(".flag")).to_have_text("1.5")
    page.get_by_label("Break down by").select_option("region")
    expect(page.locator(".breakdown li").first).to_contain_text(re.compile(r"eu.*(49|50)\.\d%"))
    expect(page.get_by_role("region", name="Lines")).to_contain_text("no line numbers")
    FlameGraph(page, "Callers").click(0.5, 2)
    expect(page.get_by_role("region", name="Function").get_by_role("heading")).to_have_text(
        "checkout"
    )
    FlameGraph(page, "Callees").expect_frame(0.5, 2, "price")


def test_a_functions_lines_have_their_source_as_text_and_a_link(page, server):
    page.goto(f"{server.url}/?service=api&{RANGE}&details=walk")
    hottest = page.get_by_role("region", name="Lines").locator("tr.hottest")
    expect(hottest.locator("td")).to_have_text(["1 s", "1 s", "100%", "7", f"line 7 {MARKUP}"])
    link = "https://example.com/api/tree/walk.c#L7"
    expect(hottest.get_by_role("link")).to_have_attribute("href", link)


def test_a_pattern_that_the_server_refuses_is_explained_and_can_be_removed(browser, server):
    with open_page(browser, tolerate="400") as page:
        page.goto(rf"{server.url}/?service=api&{RANGE}&hide=/(?<=a*)b/")
        expect(page.get_by_role("alert")).to_contain_text("the pattern to hide")
        page.get_by_role("button", name="Remove the hiding").click()
        expect(function_names(page)).to_have_count(4)
