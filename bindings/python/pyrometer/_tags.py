"""Tags belong to a context, such as an asyncio task's, and the library knows only threads.

So each time that an event loop turns to a callback, its thread is given that context's tags.
"""

from __future__ import annotations

import sys
import threading
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar
from types import ModuleType
from typing import Any

from pyrometer._library import encode, tagging

Tags = tuple[tuple[bytes, bytes], ...]


class _Thread(threading.local):
    applied: Tags = ()
    outside_loops: Tags = ()
    is_in_step = False  # of a loop that is not asyncio's own


_wanted: ContextVar[Tags] = ContextVar("pyrometer_tags", default=())
_thread = _Thread()
_followed: set[type] = set()


@contextmanager
def tag_wrapper(tags: Mapping[str, str]) -> Iterator[None]:
    """Tags the samples of this thread, or of this task and those that it starts, in a block."""
    own = [_pair(key, value) for key, value in tags.items()]
    _want((*_wanted.get(), *own))
    try:
        yield
    finally:
        _want(tuple(pair for pair in _wanted.get() if not any(pair is mine for mine in own)))


def add_thread_tag(*words: Any) -> None:
    """add_thread_tag(key, value) tags this thread or task until remove_thread_tag()."""
    _want((*_wanted.get(), _own_pair(*words)))


def remove_thread_tag(*words: Any) -> None:
    """remove_thread_tag(key, value) undoes add_thread_tag()."""
    gone = _own_pair(*words)
    _want(tuple(pair for pair in _wanted.get() if pair != gone))


def _pair(key: str, value: str) -> tuple[bytes, bytes]:
    if key == "":
        raise ValueError("a tag needs a name")
    return encode("a tag's name", key), encode(f"the tag {key}", value)


def _own_pair(*words: Any) -> tuple[bytes, bytes]:
    """pyroscope-io before 1.0 has a thread's id come first."""
    if len(words) == 3 and words[0] != threading.get_ident():
        raise ValueError("a thread can tag only itself")
    return _pair(*(words[1:] if len(words) == 3 else words))


def _apply(tags: Tags) -> None:
    applied = _thread.applied
    if tags is applied or not tagging:
        return
    same = 0
    while same < len(tags) and same < len(applied) and tags[same] is applied[same]:
        same += 1
    for _ in range(len(applied) - same):
        tagging.pyro_tag_pop()
    for key, value in tags[same:]:
        tagging.pyro_tag_push(key, value)
    _thread.applied = tags


def _want(tags: Tags) -> None:
    _wanted.set(tags)
    asyncio = sys.modules.get("asyncio")
    loop = asyncio and asyncio._get_running_loop()
    if asyncio and asyncio.Handle not in _followed:
        _follow_asyncio(asyncio)
    if not loop:
        _thread.outside_loops = tags
    elif asyncio and not isinstance(loop, asyncio.BaseEventLoop):
        if type(loop) not in _followed:
            _follow_loop(type(loop))
        if not _thread.is_in_step and asyncio.current_task(loop):
            return  # nothing would take the tags off when this task next waits
    _apply(tags)


def _follow_asyncio(asyncio: ModuleType) -> None:
    _followed.add(asyncio.Handle)
    run = asyncio.Handle._run

    def _run(handle: Any) -> None:
        _apply(handle._context.get(_wanted, ()))
        try:
            run(handle)
        finally:
            _apply(_wanted.get())

    asyncio.Handle._run = _run


def _step(callback: Callable[..., object], *arguments: object) -> None:
    _thread.is_in_step = True
    _apply(_wanted.get())
    try:
        callback(*arguments)
    finally:
        _thread.is_in_step = False
        _apply(_thread.outside_loops)


def _follow_loop(kind: Any) -> None:
    """Such as uvloop's. Tasks of any loop take each step through its call_soon()."""
    _followed.add(kind)
    original = kind.call_soon

    def call_soon(loop: object, *call: object, **options: object) -> object:
        return original(loop, _step, *call, **options)

    try:
        kind.call_soon = call_soon
    except TypeError:  # it is compiled, so its tasks go untagged
        return
