"""Heap profiles of programs that allocate known amounts."""

import re
import shutil
import subprocess

import pytest
from pytest import approx
from support import ROOT, library, scenarios
from support.profiling import C_FLAGS, PROGRAMS, open_folder
from support.scenarios import WAYS, allocator_path

BIG = 16 << 20
C_WAYS = "malloc pointer calloc realloc reallocarray aligned_alloc memalign posix_memalign valloc"
CPP_WAYS = "new new_array nothrow nothrow_array aligned aligned_array aligned_nothrow vector"
ALLOCATORS = ["glibc", "jemalloc", "tcmalloc", "jemalloc-preloaded", "tcmalloc-preloaded"]

each_way = pytest.mark.parametrize("way", WAYS)
each_allocator = pytest.mark.parametrize("allocator", ALLOCATORS)
needs_hooks = pytest.mark.skipif(
    bool(library.sanitizers()), reason="a sanitizer's allocator is linked into the program"
)


def heap(way, scenario, *flags, source="heap.c", allocator="glibc", **variables):
    name, _, preloaded = allocator.partition("-")
    if preloaded:
        variables["LD_PRELOAD"] = allocator_path(name)
    elif name != "glibc":
        flags += (allocator_path(name),)
    program = scenarios.build(way, source, *flags)
    return scenarios.profile(way, "heap", program, scenario, **variables)[0]


def blocks(profile, function):
    """Returns what a function allocated and what of that is in use, in units of BIG."""
    kinds = ("alloc_space", "inuse_space")
    return tuple(round(profile.stacks(kind).through(function) / BIG) for kind in kinds)


def assert_two_blocks_and_one_kept(profile, ways):
    found = {way: blocks(profile, f"by_{way}") for way in ways.split()}
    assert found == dict.fromkeys(found, (2, 1))


@needs_hooks
@pytest.mark.parametrize("pattern", scenarios.HEAP_PATTERNS)
@pytest.mark.parametrize(
    ("way", "allocator"), [("preload", "glibc"), *(("linked", name) for name in ALLOCATORS[:3])]
)
def test_bytes_and_objects_are_within_five_percent(way, allocator, pattern):
    profile = heap(way, pattern, allocator=allocator)
    space, objects = profile.stacks("alloc_space"), profile.stacks("alloc_objects")
    for function, (size, count) in scenarios.HEAP_PATTERNS[pattern].items():
        assert space.through("main", function) == approx(size * count, rel=0.05), function
        assert objects.through("main", function) == approx(count, rel=0.05), function
        assert blocks(profile, function)[1] == 0


@needs_hooks
@each_way
@each_allocator
def test_every_c_function_counts_once_and_is_freed(way, allocator):
    assert_two_blocks_and_one_kept(heap(way, "families", allocator=allocator), C_WAYS)


@needs_hooks
@each_way
@each_allocator
def test_every_cpp_operator_counts_once_even_after_one_has_thrown(way, allocator):
    profile = heap(way, "operators", source="heap_new.cpp", allocator=allocator)
    assert_two_blocks_and_one_kept(profile, CPP_WAYS)


@needs_hooks
@each_way
def test_jemallocs_own_functions_count(way):
    profile = heap(way, "jemalloc_api", allocator="jemalloc")
    assert blocks(profile, "by_mallocx") == (3, 0)
    assert blocks(profile, "by_rallocx") == (3, 2)


@needs_hooks
@each_way
@pytest.mark.parametrize("flags", ["-no-pie -fno-pie", "-fno-plt -Wl,-z,now"])
def test_any_way_of_binding_is_hooked(way, flags):
    # Without PIE the program's PLT entry stands for calloc, and it must not become the original.
    assert_two_blocks_and_one_kept(heap(way, "families", *flags.split()), C_WAYS)


@needs_hooks
@pytest.mark.parametrize("flags", ["-pie", "-no-pie -fno-pie"])
def test_a_program_with_the_static_library_inside_is_hooked(flags):
    ask = ["pkg-config", "--libs-only-l", *library.BUILD.glob("**/pyrometer-static.pc")]
    archive = [f"-L{library.BUILD}", "-upyro_profiler_start", *library.run(*ask).stdout.split()]
    program = library.program("heap.c", *flags.split(), *archive, linked=False)
    profile = scenarios.profile("linked", "heap", program, "families")[0]
    assert_two_blocks_and_one_kept(profile, C_WAYS)


@needs_hooks
def test_the_stack_begins_at_the_caller_of_malloc():
    stacks = heap("linked", "families").stacks("alloc_space")
    assert {stack[-1] for stack in stacks if "by_malloc" in stack} == {"by_malloc"}
    assert stacks.whole_share() == 1


@needs_hooks
def test_a_musl_program_is_profiled():
    if not shutil.which("musl-gcc"):
        pytest.skip("no musl-gcc")
    program = open_folder() / "heap"
    flags = [*C_FLAGS, "-D_GNU_SOURCE", f"-I{ROOT / 'include'}"]
    subprocess.run(["musl-gcc", *flags, "-o", program, PROGRAMS / "heap.c"], check=True)
    profile = scenarios.profile("preload", "heap", program, "families")[0]
    # musl has no unwind tables, so blocks that it allocates for another call lose their callers.
    assert_two_blocks_and_one_kept(profile, "malloc pointer posix_memalign")
    assert round(profile.stacks("alloc_space").total() / BIG) == 2 * len(C_WAYS.split())


@needs_hooks
def test_preloading_defines_no_function_that_the_program_lacked():
    assert blocks(heap("preload", "lacks_optional_names"), "by_malloc") == (1, 1)


@needs_hooks
@each_way
def test_a_block_is_in_use_until_it_is_freed_or_really_resized(way):
    profile = heap(way, "lifetimes")
    assert blocks(profile, "then_grown") == (1, 0)
    assert blocks(profile, "grows") == (3, 2)
    assert blocks(profile, "then_not_grown") == (1, 1)
    assert blocks(profile, "then_freed_elsewhere") == (1, 0)


@needs_hooks
def test_what_threads_keep_is_in_use():
    profile = heap("linked", "in_use", INTERVAL=2000)
    assert profile.stacks("inuse_objects").through("keep_a_quarter") == approx(1800, rel=0.05)
    assert profile.stacks("inuse_space").through("keep_a_quarter") == approx(1800 * 4000, rel=0.05)


@needs_hooks
def test_threads_that_allocate_less_than_the_interval_get_their_share():
    space = heap("linked", "brief_threads").stacks("alloc_space")
    assert space.through("allocate_once") == approx(2000 * (256 << 10), rel=0.15)


@needs_hooks
def test_a_change_of_interval_takes_effect_at_once():
    space = heap("linked", "finer_profiler", INTERVAL=1 << 30).stacks("alloc_space")
    assert space.through("large_blocks") == approx(30e6, rel=0.05)


@needs_hooks
def test_a_custom_block_and_a_malloc_block_may_share_an_address():
    profile = heap("linked", "custom")
    assert blocks(profile, "carve") == (3, 2)
    assert blocks(profile, "make_arena") == (8, 4)


def test_without_hooks_only_recorded_blocks_count():
    profile = heap("linked", "custom", NO_HOOKS=1, ASAN_OPTIONS="detect_leaks=0")
    assert blocks(profile, "carve") == (3, 2)
    assert blocks(profile, "make_arena") == (0, 0)


def plugin():
    return library.program("heap_plugin.cpp", "-shared", "-fPIC", linked=False)


@needs_hooks
@each_way
@pytest.mark.parametrize("allocator", ["glibc", "jemalloc"])
def test_a_library_that_is_loaded_later_is_hooked(way, allocator):
    profile = heap(way, "plugin", allocator=allocator, PLUGIN=plugin())
    assert blocks(profile, "plugin_allocates") == (2, 1)


@needs_hooks
@each_way
def test_libraries_come_and_go_during_patching_and_none_is_pinned(way):
    profile = heap(way, "plugin_storm", allocator="jemalloc", PLUGIN=plugin())
    assert blocks(profile, "by_malloc") == (1, 1)


@needs_hooks
def test_the_profiler_may_itself_be_loaded_later_and_closed():
    module = scenarios.build("linked", "heap.c", "-shared", "-fPIC")
    host = library.program("heap_host.c", linked=False)
    profile = scenarios.profile("linked", "heap", host, "families", PLUGIN=module)[0]
    assert_two_blocks_and_one_kept(profile, C_WAYS)


@needs_hooks
@each_way
def test_a_childs_free_leaves_the_parents_block_in_use(way):
    assert blocks(heap(way, "child_frees"), "by_malloc") == (1, 1)


@needs_hooks
def test_read_only_relocations_are_sealed_again():
    def own_permissions(maps):
        return re.findall(r"(?m)^\S+ (\S+) (\S+) .*/(heap|libc\.so\.6)$", maps)

    program = scenarios.build("linked", "heap.c", "-fno-plt", "-Wl,-z,now")
    profile, patched = scenarios.profile("linked", "heap", program, "print_maps")
    assert blocks(profile, "by_malloc") == (1, 1)
    assert own_permissions(patched) == own_permissions(library.run(program, "print_maps").stdout)
