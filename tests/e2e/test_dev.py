"""./dev and the scripts behind it."""

import shutil
import subprocess
import sys

import pytest
from support import ROOT, assert_fails_with_one_line


def run(*command, **options):
    return subprocess.run(command, capture_output=True, text=True, **options)


@pytest.mark.parametrize(
    ("args", "word"),
    [(["bild"], "bild"), (["fuzz", "long"], "seconds"), (["fuzz", "1", "nonesuch"], "nonesuch")],
)
def test_a_mistake_gets_one_line_from_any_folder(args, word, tmp_path):
    assert_fails_with_one_line(run(ROOT / "dev", *args, cwd=tmp_path), word)


@pytest.fixture
def install_without_apt(tmp_path):
    """Runs install.sh with a list of the test's own, on a PATH that has no package manager."""
    shutil.copytree(ROOT / "scripts", tmp_path / "scripts")
    (tmp_path / "scripts/packages.txt").write_text(
        "# a comment\n\n"
        "present shell run:nonesuch run:bash\n"
        "absent frobnicator run:frobnicate\n"
        "absent/vax punch-cards run:punch\n"
        "other libnonesuch-dev pc:nonesuch\n"
    )
    for tool in ["bash", "dirname", "nproc", "sort", "uname"]:
        (tmp_path / tool).symlink_to(shutil.which(tool))
    return lambda *groups: run(tmp_path / "scripts/install.sh", *groups, env={"PATH": tmp_path})


def test_a_tool_on_the_path_needs_no_package(install_without_apt):
    done = install_without_apt("present")
    assert (done.returncode, done.stderr) == (0, "")


def test_without_apt_the_missing_packages_of_the_job_are_listed(install_without_apt):
    done = install_without_apt("present", "absent")
    assert_fails_with_one_line(done)
    assert done.stderr.endswith(": frobnicator\n")


@pytest.mark.parametrize(
    ("folder", "header", "complaint"),
    [
        ("format", "base/buf.h", None),
        ("cli", "store/store.h", None),
        ("base", "format/pprof.h", "a.c:2: base comes before format"),
        ("store", "symbol/module.h", "a.c:2: store serves and symbol collects"),
        ("base", "../cli/options.h", "a.c:2: write includes from src/"),
        ("novel", "base/buf.h", "give novel a place"),
    ],
)
def test_includes_must_follow_the_layer_order(folder, header, complaint, tmp_path):
    (tmp_path / folder).mkdir()
    (tmp_path / folder / "a.c").write_text(f'#include <stdio.h>\n#include "{header}"\n')
    done = run(sys.executable, ROOT / "scripts/check_layers.py", tmp_path)
    if complaint:
        assert_fails_with_one_line(done, complaint)
    else:
        assert (done.returncode, done.stderr) == (0, "")
