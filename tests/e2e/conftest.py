"""Offers the fixtures that the guests of ./dev vm do without."""

import pytest
from support.browser import browser, page
from support.kubernetes import cluster
from support.ui import graph

__all__ = ["browser", "cluster", "graph", "page"]


@pytest.hookimpl(tryfirst=True)
def pytest_runtest_teardown(item):
    """A page that outlived its server would report the requests that then fail."""
    if opened := (item.funcargs or {}).get("page"):
        opened.close()
