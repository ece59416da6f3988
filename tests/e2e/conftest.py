"""Offers the fixtures that the guests of ./dev vm do without."""

from support.browser import browser, page
from support.kubernetes import cluster
from support.ui import graph

__all__ = ["browser", "cluster", "graph", "page"]
