"""pyrometer.h, through ctypes. The library never calls back, so it never needs the GIL."""

from __future__ import annotations

import ctypes
import warnings
from ctypes import POINTER, c_bool, c_char_p, c_int, c_int64, c_size_t, c_uint32, c_uint64, c_void_p
from functools import cache
from pathlib import Path

CPU, WALL = 1, 2
INTERPRETER, GIL_ONLY, SUBPROCESSES, TAG_THREAD_NAME, TAG_THREAD_ID = 8, 16, 32, 64, 128
LOG_DEBUG, LOG_WARN = 0, 2
MOST_HZ = 10_000

_EXCEPTIONS = {2: MemoryError, 3: ValueError, 5: FileNotFoundError, 6: PermissionError}
_PATH = Path(__file__).with_name("libpyrometer.so")


class ProfilerOpts(ctypes.Structure):
    _fields_ = (
        ("size", c_size_t),
        *((name, c_uint32) for name in ("kinds", "flags", "hz", "max_depth")),
        ("heap_interval_bytes", c_uint64),
        ("lock_interval_ns", c_uint64),
        ("blocklist", c_void_p),
        ("pid", c_int64),
    )


class AgentOpts(ctypes.Structure):
    _fields_ = (
        ("size", c_size_t),
        ("application_name", c_char_p),
        ("tags", POINTER(c_char_p)),
        ("server_address", c_char_p),
        ("auth_token", c_char_p),
        ("basic_auth_user", c_char_p),
        ("basic_auth_password", c_char_p),
        ("tenant_id", c_char_p),
        ("headers", POINTER(c_char_p)),
        ("ca_file", c_char_p),
        ("folder", c_char_p),
        *((name, c_void_p) for name in ("on_profile", "on_log", "context")),
        ("log_level", c_int64),
        ("upload_interval_ns", c_int64),
        ("stop_timeout_ns", c_int64),
        ("profiler", POINTER(ProfilerOpts)),
    )


def _load(kind: type[ctypes.CDLL], **functions: tuple[type | None, ...]) -> ctypes.CDLL | None:
    if not _PATH.exists():
        return None
    loaded = kind(str(_PATH))
    for name, (result, *arguments) in functions.items():
        getattr(loaded, name).restype = result
        getattr(loaded, name).argtypes = arguments
    return loaded


# These may wait, and so let go of the GIL.
library = _load(
    ctypes.CDLL,
    pyro_error_code=(c_int, c_void_p),
    pyro_error_message=(c_char_p, c_void_p),
    pyro_error_destroy=(None, c_void_p),
    pyro_profiler_start=(c_void_p, POINTER(ProfilerOpts), POINTER(c_void_p)),
    pyro_profiler_finish=(c_void_p, c_void_p, c_char_p),
    pyro_profiler_destroy=(None, c_void_p),
    pyro_agent_create=(c_void_p, POINTER(AgentOpts), POINTER(c_void_p)),
    pyro_agent_set_tag=(c_void_p, c_void_p, c_char_p, c_char_p),
    pyro_agent_start=(c_void_p, c_void_p),
    pyro_agent_stop=(c_void_p, c_void_p),
    pyro_agent_destroy=(None, c_void_p),
)
tagging = _load(ctypes.PyDLL, pyro_tag_push=(c_bool, c_char_p, c_char_p), pyro_tag_pop=(None,))


@cache
def warn_unsupported() -> None:
    message = "Pyrometer profiles only on Linux with glibc, and does nothing here"
    warnings.warn(message, RuntimeWarning, stacklevel=3)


def check(error: int | None) -> None:
    if error and library:
        kind = _EXCEPTIONS.get(library.pyro_error_code(error), RuntimeError)
        message = library.pyro_error_message(error).decode(errors="replace")
        library.pyro_error_destroy(error)
        raise kind(message)


def encode(what: str, text: object) -> bytes:
    if not isinstance(text, str):
        raise TypeError(f"{what} must be a str, not {type(text).__name__}")
    if "\0" in text:
        raise ValueError(f"{what} holds a NUL")
    return text.encode(errors="replace")


def profiler_opts(sample_rate: int | None, oncpu: bool, gil_only: bool) -> ProfilerOpts:
    if sample_rate is not None and not isinstance(sample_rate, int):
        raise TypeError(f"sample_rate must be an int, not {type(sample_rate).__name__}")
    if sample_rate is not None and not 1 <= sample_rate <= MOST_HZ:
        raise ValueError(f"sample_rate is {sample_rate}; use 1 to {MOST_HZ}")
    flags = INTERPRETER | (GIL_ONLY if gil_only else 0)
    return ProfilerOpts(
        ctypes.sizeof(ProfilerOpts), CPU if oncpu else WALL, flags, sample_rate or 0
    )
