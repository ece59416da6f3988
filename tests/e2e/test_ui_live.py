"""The server's page while profiles arrive, and while the server is slow, away or behind a proxy."""

import time

from playwright.sync_api import expect
from support.browser import open_page
from support.ui import SHOP, button, function_names, timeline_figures


def test_an_open_page_goes_from_the_command_to_the_flame_graph_without_a_click(page, server, graph):
    page.goto(server.url)
    command = f"sudo pyrometer exec --server-address {server.url} sqlite3"
    expect(page.locator("code").first).to_contain_text(command)

    server.ingest("shop", SHOP)
    graph.expect_paint(0.65, 5, "warm")
    expect(timeline_figures(page)).to_have_text(["10 s", "1 core"])

    server.ingest("xz", "xz;compress 100")
    expect(page.get_by_label("Service")).to_have_value("xz")
    expect(function_names(page)).to_have_text(["compress", "xz"])


def test_the_page_opens_on_the_cpu_time_of_the_latest_service(page, server):
    now = int(time.time())
    for service, age in [("a", 9), ("m", 1), ("z", 5)]:
        server.ingest(f"{service}.alloc_space", "allocate 1", start=now - age)
        server.ingest(service, f"in_{service} 1", start=now - age)
    page.goto(server.url)
    expect(function_names(page)).to_have_text(["in_m"])


def test_an_upload_from_a_clock_that_is_ahead_is_in_the_range(page, server):
    server.ingest("shop", SHOP, start=int(time.time()) + 240)
    page.goto(server.url)
    expect(timeline_figures(page).first).to_have_text("10 s")


def test_new_samples_keep_the_users_service_and_zoom(page, server, graph):
    server.ingest("shop", SHOP)
    page.goto(server.url)
    graph.click(0.2, 3)
    expect(graph.zoomed).to_have_text("checkout")
    server.ingest("newcomer", "main 1")
    server.ingest("shop", "shop;main;auth 500")
    expect(timeline_figures(page).first).to_have_text("15 s")
    expect(graph.zoomed).to_have_text("checkout")


def test_a_paused_page_waits_for_refresh(page, server):
    server.ingest("shop", "main 100")
    page.clock.install()
    page.goto(server.url)
    button(page, "Live").click()
    page.reload()
    expect(button(page, "Live")).to_have_attribute("aria-pressed", "false")
    expect(timeline_figures(page).first).to_have_text("1 s")

    polls = []
    page.on("request", lambda request: polls.append(request.url.endswith("GetProfileStats")))
    page.clock.run_for(60_000)
    server.ingest("shop", "main 200")
    button(page, "Refresh").click()
    expect(timeline_figures(page).first).to_have_text("3 s")
    assert sum(polls) == 1


def test_a_slow_query_shows_that_it_is_loading(page, server):
    server.ingest("shop", SHOP)
    held = []
    page.route("**/SelectGraph", lambda route: held.append(route))
    with page.expect_request("**/SelectGraph"):
        page.goto(server.url)
    expect(page.get_by_role("status")).to_have_text("Merging profiles…")
    page.unroute_all()
    expect(timeline_figures(page).first).to_have_text("10 s")


def test_a_server_that_goes_away_is_reported_and_the_graph_stays(browser, server):
    server.ingest("shop", "main 100")
    with open_page(browser, tolerate="net::ERR_") as page:
        page.goto(server.url)
        expect(function_names(page)).to_have_text(["main"])
        page.route("**/GetProfileStats", lambda route: route.abort("connectionrefused"))
        expect(page.get_by_role("alert")).to_contain_text(f"{server.url} does not answer")
        expect(function_names(page)).to_have_text(["main"])

        page.reload()
        expect(page.get_by_role("alert")).to_contain_text("The profiles cannot be listed")
        page.unroute_all()
        expect(function_names(page)).to_have_text(["main"])
        expect(page.get_by_role("alert")).to_have_count(0)


def test_the_page_works_under_a_proxys_sub_path(page, server, graph):
    base = f"{server.url}/tools/profiler"
    requested = []

    def strip_prefix(route):
        requested.append(route.request.url)
        route.fulfill(response=route.fetch(url=route.request.url.replace(base, server.url)))

    page.route("**", strip_prefix)
    page.goto(f"{base}/")
    expect(page.locator("code").first).to_contain_text(f"--server-address {base} ")
    server.ingest("shop", SHOP)
    graph.click(0.2, 3)
    expect(graph.zoomed).to_have_text("checkout")
    page.unroute_all(behavior="wait")
    assert all(url.startswith(f"{base}/") for url in [page.url, *requested])


def test_a_damaged_block_is_named_above_what_is_left(page, server, tmp_path):
    server.ingest("shop", "lost 1")
    server.request("POST", "/admin/compact")
    server.kill()
    (block,) = tmp_path.rglob("*.blk")
    block.unlink()
    server.start().ingest("shop", "kept 1")
    page.goto(server.url)
    expect(page.get_by_role("alert")).to_contain_text(f"{block.name} is damaged")
    expect(function_names(page)).to_have_text(["kept"])
