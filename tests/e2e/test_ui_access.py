"""The server's page with credentials, tenants, and a sub-path that no proxy strips."""

import pytest
from playwright.sync_api import expect
from support.browser import open_page
from support.server import Server
from support.ui import button, function_names

CONFIG = """\
credentials:
  - {token: writer, allow: write}
  - {token: reader, allow: read}
  - {token: bound, allow: read, tenant: team-a}
"""


@pytest.fixture(scope="module")
def home(tmp_path_factory):
    folder = tmp_path_factory.mktemp("guarded")
    (folder / "server.yml").write_text(CONFIG)
    flags = ["--config", folder / "server.yml", "--base-url", "/tools/profiler"]
    with Server(folder / "data", *flags) as server:
        for tenant in "team-a", "team-b":
            headers = {"Authorization": "Bearer writer", "X-Scope-OrgID": tenant}
            server.ingest("shop", f"of_{tenant} 1", headers=headers)
        yield f"{server.url}/tools/profiler/"


def signed_in(browser, token, **options):
    return open_page(browser, http_credentials={"username": "any", "password": token}, **options)


def test_the_tenant_is_in_the_address_and_stays_there(browser, home):
    with signed_in(browser, "reader") as page:
        page.goto(f"{home}?tenant=team-a")
        button(page, "Table").click()
        page.reload()
        expect(function_names(page)).to_have_text(["of_team-a"])

        button(page, "Tenant team-a").click()
        page.get_by_role("textbox", name="Tenant").fill("team-b")
        button(page, "Open").click()
        expect(function_names(page)).to_have_text(["of_team-b"])
        expect(page).to_have_url(f"{home}?tenant=team-b")

        page.goto(f"{home}?tenant=it's")
        expect(page.locator("code").first).to_contain_text("--tenant-id 'it'\\''s' ")


def test_credentials_for_another_tenant_are_explained(browser, home):
    with signed_in(browser, "bound", tolerate="403") as page:
        page.goto(f"{home}?tenant=team-b")
        expect(page.get_by_role("alert")).to_contain_text("You may not read these profiles")
        expect(page.get_by_role("alert")).to_contain_text('for the tenant "team-a"')


def test_a_wrong_password_is_reported_and_not_asked_for_again_at_every_poll(browser, home):
    with signed_in(browser, "wrong", tolerate="401") as page:
        polls = []
        page.on("request", lambda request: polls.append(request.url.endswith("GetProfileStats")))
        page.clock.install()
        page.goto(f"{home}?tenant=team-a")
        expect(page.get_by_role("alert")).to_contain_text("Sign in to see profiles")
        page.clock.run_for(60_000)
        assert sum(polls) == 1

        page.set_extra_http_headers({"Authorization": "Bearer reader"})
        button(page, "Sign in").click()
        expect(function_names(page)).to_have_text(["of_team-a"])
