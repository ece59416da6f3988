"""Profiling into a file."""

from __future__ import annotations

import ctypes
import os
from collections.abc import Iterator
from contextlib import contextmanager

from pyrometer import _library as c
from pyrometer._library import library

_ENDINGS = (".html", ".svg", ".pb.gz", ".folded", ".speedscope.json")


@contextmanager
def profile(
    path: str | os.PathLike[str],
    *,
    sample_rate: int = 100,
    oncpu: bool = True,
    gil_only: bool = False,
) -> Iterator[None]:
    """Profiles every thread until the block ends, also by an exception, and then writes a file.

    Its ending picks the format: .html, .svg, .pb.gz, .folded or .speedscope.json.
    """
    opts = c.profiler_opts(sample_rate, oncpu, gil_only)
    target = os.path.abspath(path)
    if not target.endswith(_ENDINGS):
        raise ValueError(f"{target} must end in one of {', '.join(_ENDINGS)}")
    if not os.path.isdir(os.path.dirname(target)):
        raise FileNotFoundError(f"the folder of {target} does not exist")
    if not library:
        c.warn_unsupported()
        yield
        return
    profiler, owner = ctypes.c_void_p(), os.getpid()
    c.check(library.pyro_profiler_start(opts, profiler))
    try:
        yield
    finally:
        if os.getpid() == owner:
            c.check(library.pyro_profiler_finish(profiler, os.fsencode(target)))
        else:  # a forked child must not replace its parent's file
            library.pyro_profiler_destroy(profiler)
