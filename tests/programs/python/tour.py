"""One thread that spends a known time in each kind of place."""

import asyncio
import ctypes
import functools
import gc
import os
import sys
import zlib

from work import clock, repeat, report, spin

BRIEF = 0.03


def half():
    return spin(0.75)  # line: half


def third():
    return spin(0.45)


def fifth():
    return spin(0.3)


def two_lines():
    first = [None] * 300_000
    start = clock()
    while clock() < start + 0.1:
        first.count(1)  # line: first
    start = clock()
    while clock() < start + 0.1:
        first.count(2)  # line: second


def decorated(function):
    @functools.wraps(function)
    def wrapper(*args):
        return function(*args)

    return wrapper


class Shape:
    def inherited(self):
        spin(BRIEF)


class Circle(Shape):
    class Arc:
        def length(self):
            spin(BRIEF)

    def __init__(self):
        spin(BRIEF / 30)

    def area(self):
        spin(BRIEF)
        self.__private()

    def __private(self):
        spin(BRIEF)

    @classmethod
    def unit(cls):
        spin(BRIEF)

    @staticmethod
    def parse():
        spin(BRIEF)

    @property
    def radius(self):
        return spin(BRIEF)

    @decorated
    def wrapped(self):
        spin(BRIEF)


class Square:
    def area(self):
        spin(BRIEF)


def methods():
    for _ in range(60):  # often enough for the call to be specialised
        circle = Circle()
    circle.area()
    circle.inherited()
    circle.wrapped()
    Circle.unit()
    Circle.parse()
    Circle.Arc().length()
    Square().area()
    return circle.radius


def inner_generator():
    for _ in range(30):
        yield spin(BRIEF / 30)  # line: generator


def outer_generator():
    yield from inner_generator()


async def inner_coroutine():
    await asyncio.sleep(0)
    spin(BRIEF)  # line: coroutine


async def outer_coroutine():
    await inner_coroutine()


def comprehension():
    return [spin(BRIEF) for _ in range(1)]  # line: comprehension


def größe():
    函数()


def 函数():
    𠀀()


def 𠀀():
    spin(BRIEF)


def descend(depth):
    return descend(depth - 1) if depth > 1 else bottom()


def bottom():
    spin(0.1)


def replace_code(caller, name):
    gc.collect()  # nothing else frees code in a free-threaded build
    space = {"spin": spin}
    exec(f"def {name}(): spin(0.02)", space)
    function = space.pop(name)
    caller(function)
    return id(function.__code__)


def even(function):
    function()


def odd(function):
    function()


def reuse():
    """Returns how many of the functions had the address of one before them."""
    addresses = [replace_code(odd if n % 2 else even, f"made{n:02}") for n in range(16)]
    return len(addresses) - len(set(addresses))


def compress():
    data = os.urandom(100_000).hex().encode()
    repeat(0.1, functools.partial(zlib.compress, data))


def key(item):
    return spin(BRIEF / 5)


def sort_with_key():
    sorted(range(10), key=key)


def compare(first, second):
    spin(BRIEF / 5)
    return 0


def sort_in_c():
    callback = ctypes.CFUNCTYPE(ctypes.c_int, ctypes.c_void_p, ctypes.c_void_p)(compare)
    ctypes.CDLL(None).qsort((ctypes.c_int * 8)(), ctypes.c_size_t(8), ctypes.c_size_t(4), callback)


def main():
    sys.setrecursionlimit(2000)
    seconds = {function.__name__: function() for function in (half, third, fifth)}  # line: shares
    two_lines()
    methods()
    list(outer_generator())
    asyncio.run(outer_coroutine())
    comprehension()
    größe()
    descend(1000)
    reused = reuse()
    compress()
    sort_with_key()
    sort_in_c()
    report(seconds=seconds, reused=reused, version=sys.version_info[:2])


main()  # line: main
