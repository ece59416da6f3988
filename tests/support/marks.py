"""A pytest plugin that marks tests, by what they use, for the jobs that run only some."""

RUNTIMES = {"python", "ruby", "php", "dotnet"}


def pytest_itemcollected(item):
    parameters = item.callspec.params if hasattr(item, "callspec") else {}
    if "guest" in item.fixturenames:
        item.add_marker("vm")
    if RUNTIMES.intersection(item.fixturenames) or parameters.get("cluster") == "real":
        item.add_marker("runtimes")
