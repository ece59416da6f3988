"""Chromium for the tests, through Playwright."""

import re
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import pytest
from playwright.sync_api import Browser, ConsoleMessage, Page, Route, expect, sync_playwright

PUBLIC_NAME = "profiles.test"  # leads to loopback, but is not trusted as localhost is
FLAGS = [
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-gpu",
    "--disable-quic",
    "--disable-sync",
    f"--host-resolver-rules=MAP {PUBLIC_NAME} 127.0.0.1",
    "--no-first-run",
    "--no-proxy-server",
]
PATIENCE_MS = 30_000
BEYOND_LOOPBACK = re.compile(
    rf"^https?://(?!(127\.0\.0\.1|localhost|\[::1\]|{re.escape(PUBLIC_NAME)})(:\d+)?/)"
)


@contextmanager
def chromium() -> Iterator[Browser]:
    path = shutil.which("chromium") or shutil.which("chromium-browser")
    if not path:
        pytest.skip("no chromium on PATH")
    expect.set_options(timeout=PATIENCE_MS)
    with sync_playwright() as playwright:
        launched = playwright.chromium.launch(executable_path=path, args=FLAGS)
        yield launched
        launched.close()


@pytest.fixture(scope="module")
def browser() -> Iterator[Browser]:
    with chromium() as launched:
        yield launched


@pytest.fixture
def page(browser: Browser) -> Iterator[Page]:
    with open_page(browser) as opened:
        yield opened


@contextmanager
def open_page(browser: Browser, tolerate: str | None = None, **options: Any) -> Iterator[Page]:
    """A page that fails the test on a console error, an exception or a request beyond loopback.

    Console errors that contain `tolerate` pass. `options` go to Playwright's new_context().
    """
    problems: list[str] = []

    def note_error(message: ConsoleMessage) -> None:
        if message.type == "error" and not (tolerate and tolerate in message.text):
            problems.append(f"console: {message.text} ({message.location['url']})")

    def refuse(route: Route) -> None:
        problems.append(f"request beyond loopback: {route.request.url}")
        route.abort()

    defaults = {"viewport": {"width": 1440, "height": 900}, "locale": "en-US", "timezone_id": "UTC"}
    with browser.new_context(**(defaults | options)) as context:
        context.set_default_timeout(PATIENCE_MS)
        context.route(BEYOND_LOOPBACK, refuse)
        opened = context.new_page()
        opened.on("console", note_error)
        opened.on("pageerror", lambda error: problems.append(f"exception: {error}"))
        yield opened
    assert not problems, "\n".join(problems)
