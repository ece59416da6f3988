"""The process's one agent."""

from __future__ import annotations

import atexit
import ctypes
import enum
import os
import sys
import warnings
from collections.abc import Mapping
from contextlib import suppress

from pyrometer import _library as c
from pyrometer._library import library


class LineNo(enum.Enum):
    """Accepted for pyroscope-io's sake. Frames always have the line that is running."""

    LastInstruction = 0
    First = 1
    NoLine = 2


class _Agent:
    def __init__(self, handle: ctypes.c_void_p, reports_pid: bool) -> None:
        self.handle, self.reports_pid = handle, reports_pid

    def tag_pid(self) -> None:
        if library and self.reports_pid:
            c.check(library.pyro_agent_set_tag(self.handle, b"pid", b"%d" % os.getpid()))


# A list, whose pop() is atomic, as a fork could leave a lock taken.
_running: list[_Agent] = []


def configure(
    app_name: str | None = None,
    application_name: str | None = None,
    server_address: str | None = None,
    basic_auth_username: str = "",
    basic_auth_password: str = "",
    enable_logging: bool = False,
    sample_rate: int | None = None,
    oncpu: bool = True,
    native: object = None,
    gil_only: bool = True,
    report_pid: bool = False,
    report_thread_id: bool = False,
    report_thread_name: bool = False,
    tags: Mapping[str, object] | None = None,
    tenant_id: str = "",
    http_headers: Mapping[str, str] | None = None,
    line_no: LineNo = LineNo.LastInstruction,
    upload_interval: float | None = None,
    *,
    auth_token: str = "",
    detect_subprocesses: bool = False,
    cpu_enabled: bool = True,
    cpu_implementation: object = None,
    mem_enabled: bool = False,
    mem_max_nframe: int = 0,
    mem_heap_sample_size: int = 0,
    mem_enable_mem_domain: bool = True,
) -> bool:
    """Starts profiling and uploading, in place of any earlier configuration.

    What is left out comes from the PYROMETER_ and PYROSCOPE_ variables, or is the default: 100
    samples a second, sent to http://localhost:4040 every 10 seconds. Returns whether it runs.
    """
    for name, is_asked in ("native", native), ("mem_enabled", mem_enabled):
        if is_asked:
            warnings.warn(f"{name} has no effect in Pyrometer", RuntimeWarning, stacklevel=2)
    profiler = c.profiler_opts(sample_rate, oncpu, gil_only)
    profiler.flags |= c.SUBPROCESSES if detect_subprocesses else 0
    profiler.flags |= c.TAG_THREAD_ID if report_thread_id else 0
    profiler.flags |= c.TAG_THREAD_NAME if report_thread_name else 0
    if upload_interval is not None and not 0.1 <= upload_interval <= 600:
        raise ValueError(f"upload_interval is {upload_interval}; use 0.1 to 600 seconds")
    opts = c.AgentOpts(
        size=ctypes.sizeof(c.AgentOpts),
        application_name=_text("application_name", app_name or application_name),
        tags=_list("a tag", [text for k, v in _items("tags", tags) for text in (k, str(v))]),
        server_address=_text("server_address", server_address),
        auth_token=_text("auth_token", auth_token),
        basic_auth_user=_text("basic_auth_username", basic_auth_username),
        basic_auth_password=_text("basic_auth_password", basic_auth_password),
        tenant_id=_text("tenant_id", tenant_id),
        headers=_list("a header", [f"{k}: {v}" for k, v in _items("http_headers", http_headers)]),
        log_level=c.LOG_DEBUG if enable_logging else c.LOG_WARN,
        upload_interval_ns=round((upload_interval or 0) * 1e9),
        profiler=ctypes.pointer(profiler),
    )
    if not library:
        c.warn_unsupported()
    elif cpu_enabled:
        _start(library, opts, report_pid)
    return bool(library and cpu_enabled)


def shutdown() -> bool:
    """Stops profiling, and sends what is left within 3 seconds. Returns whether all was sent."""
    while library and _running:
        with suppress(IndexError):  # another thread was first
            handle = _running.pop().handle
            error = library.pyro_agent_stop(handle)
            library.pyro_error_destroy(error)
            library.pyro_agent_destroy(handle)
            return not error
    return False


def _text(name: str, value: str | None) -> bytes | None:
    return None if value is None else c.encode(name, value) or None


def _items(name: str, pairs: Mapping[str, object] | None) -> list[tuple[str, object]]:
    if pairs is not None and not isinstance(pairs, Mapping):
        raise TypeError(f"{name} must be a dict, not {type(pairs).__name__}")
    return list((pairs or {}).items())


def _list(what: str, texts: list[str]) -> ctypes.Array[ctypes.c_char_p] | None:
    """Two NULLs end it, so that it is also a list of pairs."""
    array = (ctypes.c_char_p * (len(texts) + 2))(*(c.encode(what, text) for text in texts))
    return array if texts else None


def _start(native: ctypes.CDLL, opts: c.AgentOpts, reports_pid: bool) -> None:
    opts.on_log = ctypes.cast(native.pyro_log_to_stderr, ctypes.c_void_p)
    agent = _Agent(ctypes.c_void_p(), reports_pid)
    c.check(native.pyro_agent_create(opts, agent.handle))
    try:
        agent.tag_pid()
        shutdown()
        c.check(native.pyro_agent_start(agent.handle))
    except BaseException:
        native.pyro_agent_destroy(agent.handle)
        raise
    _running.append(agent)
    _outlast_multiprocessing(agent)


def _outlast_multiprocessing(agent: _Agent) -> None:
    """Its children leave by os._exit(), and run only its own finalizers. It clears those once."""
    if util := sys.modules.get("multiprocessing.util"):
        util.Finalize(None, shutdown, exitpriority=-100)
        util.register_after_fork(agent, lambda _: util.Finalize(None, shutdown, exitpriority=-100))


def _after_fork() -> None:
    for agent in _running:
        agent.tag_pid()
        _outlast_multiprocessing(agent)


if library:
    atexit.register(shutdown)
    os.register_at_fork(after_in_child=_after_fork)
