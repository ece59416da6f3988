"""Continuous profiling from inside a Python program.

import pyrometer

pyrometer.configure(application_name="shop", server_address="http://localhost:4040")
with pyrometer.tag_wrapper({"route": "/checkout"}):
    ...
"""

from pyrometer._agent import LineNo, configure, shutdown
from pyrometer._file import profile
from pyrometer._retired import (
    build_summary,
    change_name,
    remove_tags,
    stop,
    tag,
    test_logger,
)
from pyrometer._tags import add_thread_tag, remove_thread_tag, tag_wrapper

__all__ = [
    "LineNo",
    "add_thread_tag",
    "build_summary",
    "change_name",
    "configure",
    "profile",
    "remove_tags",
    "remove_thread_tag",
    "shutdown",
    "stop",
    "tag",
    "tag_wrapper",
    "test_logger",
]
