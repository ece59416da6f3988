"""Code that runs in the signal handler calls nothing unsafe, going by the built objects."""

import re
from collections import defaultdict
from pathlib import Path

import pytest
from support import ROOT, library

SECTION = ".text.pyro_signal"

SAFE_IN_LIBC = {
    **dict.fromkeys(
        ["memchr", "memcmp", "memcpy", "memmove", "memset", "strcmp", "strlen"],
        "POSIX lists it as async-signal-safe",
    ),
    "clock_gettime": "POSIX lists it as async-signal-safe",
    "pthread_self": "POSIX lists it as async-signal-safe",
    "__errno_location": "it adds an offset to the thread pointer",
    "getauxval": "it reads an array that never changes",
    "pthread_setspecific": "for the first 32 keys, which alone we use there, it is a plain store",
    "__stack_chk_fail": "it is only reached once the stack is corrupt",
}

# What the linker provides, and the compiler's own lock-free atomics for aarch64.
NOT_A_CALL_OUT = re.compile(r"_GLOBAL_OFFSET_TABLE_|__stack_chk_guard|__aarch64_\w+")


def objects_of(*targets):
    folders = [next(library.BUILD.glob(f"src/*/CMakeFiles/{target}.dir")) for target in targets]
    return [path for folder in folders for path in folder.rglob("*.o")]


def rows(pattern, *command):
    return re.findall(pattern, library.run(*command).stdout, re.M)


class Linked:
    """Objects linked into one, in which every function and variable still has its own section."""

    def __init__(self, objects, folder):
        path = folder / "all.o"
        library.run("ld", "-r", "-S", "-o", path, *objects)
        names = dict(rows(r"^ *\[ *(\d+)\] (\S+)", "readelf", "-SW", path))
        symbols = rows(r"^ *(\d+): \w+ +\w+ \w+ +\w+ +\w+ +(\w+) (\S+)$", "readelf", "-sW", path)
        self.symbols = {int(number): (name, names.get(at)) for number, at, name in symbols}
        self.references = defaultdict(set)
        pattern = r"^Relocation section '\.rela(\S+)'|^\w{16} +(\w{8})\w{8} R_"
        section = None
        for heading, symbol in rows(pattern, "readelf", "-rW", path):
            section = heading or section
            if symbol and int(symbol, 16):
                self.references[section].add(self.symbols[int(symbol, 16)])

    def unsafe_calls(self):
        """Returns the other code that SECTION refers to, directly or through tables of pointers."""
        unsafe, reached = set(), [SECTION]
        for source in reached:
            for name, section in self.references[source]:
                if section is None:
                    if name not in SAFE_IN_LIBC and not NOT_A_CALL_OUT.fullmatch(name):
                        unsafe.add(name)
                elif section.startswith(".text") and section != SECTION:
                    unsafe.add(name.removeprefix(".text."))
                elif section not in reached:
                    reached.append(section)
        return unsafe


@pytest.fixture(params=["library", "preload"])
def objects(request):
    if request.param == "preload":
        return objects_of("preload")
    if library.sanitizers():
        pytest.skip("a sanitizer adds calls of its own to every function")
    return objects_of("pyro_inproc", "pyro_unwind", "pyro_base")


def test_the_handler_and_all_that_it_calls_are_signal_safe(objects, tmp_path):
    linked = Linked(objects, tmp_path)
    for function in ("on_signal", "cpu_on_tick", "walk_stack"):
        assert (function, SECTION) in linked.symbols.values()
    assert linked.unsafe_calls() == set()


@pytest.mark.parametrize(
    ("expression", "culprit"),
    [("malloc(1)", "malloc"), ("unmarked()", "unmarked"), ("table[i]()", "unmarked")],
)
def test_a_planted_call_is_found(objects, tmp_path, expression, culprit):
    source, planted = tmp_path / "planted.c", tmp_path / "planted.o"
    source.write_text(
        '#include "base/macros.h"\n'
        "__attribute__((noinline)) static void *unmarked(void) { return malloc(2); }\n"
        "void *(*table[2])(void) = {unmarked};\n"
        f"SIGNAL_SAFE void *planted(int i) {{ return {expression}; }}\n"
    )
    flags = ["-O2", "-ffunction-sections", "-fdata-sections", "-D_GNU_SOURCE", f"-I{ROOT / 'src'}"]
    library.run("gcc", *flags, "-c", "-o", planted, source)
    assert Linked([*objects, planted], tmp_path).unsafe_calls() == {culprit}


def test_the_preload_library_imports_only_unversioned_symbols_that_musl_has_too():
    musl = next(Path("/lib").glob("ld-musl-*.so.1"), None)
    if not musl:
        pytest.skip("musl is not installed")
    preload = next(library.BUILD.glob("src/preload/*preload.so"))
    imported = set(rows(r"^ +U (\S+)", "nm", "-D", preload))  # a version would follow an @
    assert "clock_gettime" in imported
    assert imported - set(rows(r"^\w+ \w (\S+)", "nm", "-D", "--defined-only", musl)) == set()
