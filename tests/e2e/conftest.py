"""Offers the fixtures that the guests of ./dev vm do without."""

import pytest
from playwright.sync_api import Page
from support.browser import browser, page
from support.kubernetes import cluster
from support.ui import graph

__all__ = ["browser", "cluster", "graph", "page"]


@pytest.hookimpl(tryfirst=True)
def pytest_runtest_teardown(item):
    """A page that outlived its server would report the requests that then fail."""
    if isinstance(opened := (item.funcargs or {}).get("page"), Page):
        opened.close()
