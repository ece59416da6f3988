"""A pytest plugin that gives pytest-xdist's workers whole files, long ones first.

So a module's fixtures are made once, and the run does not end on one busy worker.
"""

from fnmatch import fnmatch

import pytest

# Its first use of `go tool pprof` compiles that tool, which the others then find made.
FIRST = ["test_convert.py"]
BRIEF = ["test_endpoint.py", "test_render*", "test_scrape*", "test_server_*"]


def rank(item):
    name = item.path.name
    return name not in FIRST, any(fnmatch(name, pattern) for pattern in BRIEF), name


@pytest.hookimpl(wrapper=True)
def pytest_cmdline_main(config):
    # These are not in addopts, since the guests of ./dev vm have no pytest-xdist.
    if getattr(config.option, "numprocesses", None) and config.option.dist == "no":
        config.option.dist, config.option.loadscopereorder = "loadfile", False
    return (yield)


@pytest.hookimpl(trylast=True)
def pytest_collection_modifyitems(items):
    items.sort(key=rank)
