"""The library as users get it: installed, moved elsewhere, and found by pkg-config or CMake."""

import os
import re
import shutil

import pytest
from support import ROOT, library
from support.library import Profile, run
from support.profiling import PROGRAMS

EXAMPLES = ROOT / "examples"
STRICT = ["-Wall", "-Wextra", "-Wpedantic", "-Wpadded", "-Wshadow", "-Wconversion", "-Werror"]


@pytest.fixture(scope="module")
def prefix(tmp_path_factory):
    folder = tmp_path_factory.mktemp("library")
    run("cmake", "--install", library.BUILD, "--prefix", folder / "first")
    return (folder / "first").rename(folder / "moved")


@pytest.fixture(scope="module")
def libdir(prefix):
    return prefix / library.setting("CMAKE_INSTALL_LIBDIR")


@pytest.fixture
def build(libdir, tmp_path):
    """Returns a function that compiles a copy of an example with what pkg-config says."""

    def build(example, package, *flags):
        environment = {**os.environ, "PKG_CONFIG_PATH": str(libdir / "pkgconfig")}
        query = ["pkg-config", "--cflags", "--libs", *package.split()]
        found = run(*query, env=environment).stdout.split()
        shutil.copy(EXAMPLES / example, tmp_path)
        command = [*library.compiler(example), "-O2", "-g", example, *found, *flags]
        run(*command, f"-Wl,-rpath,{libdir}", cwd=tmp_path)
        return tmp_path / "a.out"

    return build


def needed(binary):
    return set(re.findall(r"NEEDED.*\[(.*)\]", run("readelf", "-d", binary).stdout))


def defined(*arguments):
    lines = run("nm", "--defined-only", "--extern-only", *arguments).stdout.splitlines()
    return {line.split()[2] for line in lines if len(line.split()) == 3}


def declared():
    header = (ROOT / "include" / "pyrometer.h").read_text()
    return set(re.findall(r"^PYRO_API [^;(]*?\b(pyro_\w+)\(", header, re.M))


def assert_prints_its_heaviest_stack(program):
    output = run(program).stdout
    assert re.search(r"is_prime at \S*walk_report.c:\d+ \(inlined\)", output), output
    assert output.splitlines()[-1].startswith("  main at ")


def test_the_installed_binary_runs(prefix):
    assert "0.1.0" in run(prefix / "bin" / "pyrometer", "--version").stdout


def test_only_the_headers_functions_are_exported_and_they_have_versions(libdir):
    versioned = {f"{name}@@PYROMETER_0.1" for name in declared()}
    assert defined("-D", libdir / "libpyrometer.so.0") == {*versioned, "PYROMETER_0.1"}
    assert defined(libdir / "libpyrometer.a") == declared()


def test_the_shared_library_needs_only_libc(libdir):
    if library.sanitizers():
        pytest.skip("the sanitizers need more")
    names = {re.match(r"[a-z]+", name)[0] for name in needed(libdir / "libpyrometer.so")}
    assert names <= {"ld", "libc", "libdl", "libm", "libpthread", "librt"}


def test_three_lines_give_a_flame_graph(build, tmp_path):
    program = build("three_lines.c", "pyrometer")
    assert "libpyrometer.so.0" in needed(program)
    run(program, cwd=tmp_path)
    assert "collatz_steps" in (tmp_path / "profile.html").read_text()


@pytest.mark.parametrize("package", ["pyrometer", "pyrometer-static"])
def test_cxx_scopes_profile_and_tag(build, package, tmp_path):
    program = build("scope.cpp", package)
    assert ("libpyrometer.so.0" in needed(program)) == (package == "pyrometer")
    run(program, cwd=tmp_path)
    cpu = Profile(tmp_path / "words.cpu.pb.gz")
    assert cpu.stacks(phase="sort").share("main", "words::sort", "std::sort") > 0.9
    heap = Profile(tmp_path / "words.heap.pb.gz")
    assert heap.stacks("alloc_space", phase="invent").share("words::invent") > 0.9


def test_a_fully_static_program_profiles_itself(build):
    if library.sanitizers():
        pytest.skip("the sanitizers cannot be linked statically")
    program = build("walk_report.c", "--static pyrometer", "-static")
    assert not needed(program)
    assert_prints_its_heaviest_stack(program)


def test_the_archive_links_into_a_shared_library_and_beside_names_like_its_own(libdir, tmp_path):
    source = tmp_path / "user.c"
    source.write_text(
        "int profile_create, error_new, libdeflate_crc32, ZSTD_decompress;\n"
        "const char *pyro_version(void);\n"
        "const char *version(void) { return pyro_version(); }\n"
    )
    output = tmp_path / "user.so"
    run(
        *library.compiler(source),
        "-shared",
        "-fPIC",
        source,
        libdir / "libpyrometer.a",
        "-o",
        output,
    )
    assert "pyro_version" in defined("-D", output)


def test_cmake_finds_both_libraries(prefix, tmp_path):
    shutil.copy(EXAMPLES / "walk_report.c", tmp_path)
    (tmp_path / "CMakeLists.txt").write_text(
        """
        cmake_minimum_required(VERSION 3.16)
        project(user C)
        find_package(pyrometer 0.1 REQUIRED)
        foreach(form pyrometer static)
          add_executable(with_${form} walk_report.c)
          target_link_libraries(with_${form} pyrometer::${form})
        endforeach()
        """
    )
    compiler, *flags = library.compiler("walk_report.c")
    settings = [f"-DCMAKE_C_COMPILER={compiler}", f"-DCMAKE_C_FLAGS=-O2 -g {' '.join(flags)}"]
    run("cmake", "-GNinja", "-B", "out", f"-DCMAKE_PREFIX_PATH={prefix}", *settings, cwd=tmp_path)
    run("cmake", "--build", "out", cwd=tmp_path)
    assert "libpyrometer.so.0" not in needed(tmp_path / "out" / "with_static")
    for form in ("pyrometer", "static"):
        assert_prints_its_heaviest_stack(tmp_path / "out" / f"with_{form}")


@pytest.mark.parametrize("standard", ["c99", "c11", "c++11", "c++20"])
@pytest.mark.parametrize("compiler", ["gcc", "clang"])
def test_the_header_and_its_macros_draw_no_warning(prefix, compiler, standard):
    if not shutil.which(compiler):
        pytest.skip(f"no {compiler}")
    language = ["-x", standard.rstrip("0123456789"), f"-std={standard}", "-O2", "-c"]
    run(
        compiler, *language, *STRICT, f"-I{prefix}/include", PROGRAMS / "header.c", "-o", os.devnull
    )


def test_the_options_macros_mean_the_same_in_c_and_cxx(tmp_path):
    as_cxx = shutil.copy(PROGRAMS / "header.c", tmp_path / "header.cpp")
    for source in ("header.c", as_cxx):
        assert run(library.program(source)).stdout == "1 shop 1 5 0 first -\n1 shop 2 5 0 first -\n"
