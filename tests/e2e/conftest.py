"""Offers the browser's fixtures to every end-to-end test."""

from support.browser import browser, page
from support.ui import graph

__all__ = ["browser", "graph", "page"]
