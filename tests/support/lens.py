"""What a lens does to stacks, written as plainly as can be, and stacks to try it on."""

import random
import re
from collections import Counter

from support.wire import pprof

NAMES = ["main", "serve", "parse", "walk", "emit", "alloc", "hash"]
FILES = {
    "main": "/src/app/main.c",
    "serve": "/src/app/main.c",
    "parse": "/src/app/parse.c",
    "walk": "/src/tree/walk.c",
    "emit": "/src/tree/emit.c",
    "alloc": "/src/libmem/alloc.c",
}

# Each as the API takes it, and as the page's address has it.
LENSES = {
    "clear": ({}, ""),
    "a name hidden": ({"hide": "parse"}, "hide=/^parse$/"),
    "a module hidden": ({"hide": "tree"}, "hide=/^tree$/"),
    "by file": ({"groupBy": "file"}, "group=file"),
    "by module": ({"groupBy": "module"}, "group=module"),
    "focus": ({"focus": "walk"}, "focus=walk"),
    "no recursion": ({"collapseRecursion": True}, "recursion=collapse"),
    "inverted": ({"inverted": True}, "shape=inverted"),
    "all at once": (
        {
            "hide": "alloc",
            "groupBy": "file",
            "focus": "/src/tree/walk.c",
            "collapseRecursion": True,
            "inverted": True,
        },
        "hide=/^alloc$/&group=file&focus=/src/tree/walk.c&recursion=collapse&shape=inverted",
    ),
}


def tangle(seed, count=300):
    """Returns {stack: value}, with much recursion. Every stack starts in main."""
    dice = random.Random(seed)
    return {
        ";".join(["main", *dice.choices(NAMES[1:], k=dice.randrange(7))]): dice.randrange(1, 99)
        for _ in range(count)
    }


def profile_of(stacks, **options):
    return pprof(stacks, files=FILES, **options)


def module_of(name):
    return FILES[name].split("/")[-2] if name in FILES else ""


def reshape(frames, lens):
    """Returns None for a stack that is left out."""
    if hide := lens.get("hide"):
        texts = {name: (name, FILES.get(name, ""), module_of(name)) for name in frames}
        frames = [name for name in frames if not any(re.fullmatch(hide, t) for t in texts[name])]
    if group := {"file": FILES.get, "module": module_of}.get(lens.get("groupBy")):
        frames = [group(name) or name for name in frames]
        frames = [name for at, name in enumerate(frames) if not at or name != frames[at - 1]]
    if focus := lens.get("focus"):
        if focus not in frames:
            return None
        at = frames.index(focus)
        frames = frames[: at + 1] if lens.get("callers") else frames[at:]
    if lens.get("collapseRecursion"):
        kept = []
        for name in frames:
            kept = kept[: kept.index(name) + 1] if name in kept else [*kept, name]
        frames = kept
    return frames[::-1] if lens.get("inverted") else frames


def through(lens, stacks):
    seen = Counter()
    for stack, value in stacks.items():
        if frames := reshape(stack.split(";"), lens):
            seen[";".join(frames)] += value
    return dict(seen)


def stacks_of_tree(tree):
    """Reads SelectGraph's answer."""
    numbers = [int(number) for number in tree["nodes"]]
    stacks, path = {}, []
    for depth, name, own in zip(*[iter(numbers)] * 3, strict=True):
        path[depth:] = [tree["names"][name]]
        if own:
            stacks[";".join(path[1:])] = own
    return stacks


def stacks_of_folded(text):
    pairs = (line.rsplit(" ", 1) for line in text.splitlines())
    return {stack: int(value) for stack, value in pairs}
