"""Rewriting the GOT, for each libc, architecture and way of linking."""

import shutil
import subprocess

import pytest
from support import ROOT, library
from support.profiling import PROGRAMS

SOURCES = [
    PROGRAMS / "patch_self.c",
    ROOT / "src/inproc/patch.c",
    ROOT / "src/inproc/probe/linked_module.c",
]
PLUGIN = "long labs(long); long call_labs(long number) { return labs(number); }"
QEMU = ["qemu-aarch64", "-L", "/usr/aarch64-linux-gnu"]


@pytest.mark.parametrize(
    "build",
    [
        "gcc",
        "gcc -no-pie -fno-pie",
        "gcc -fno-plt -Wl,-z,now,--hash-style=sysv",
        "musl-gcc",
        "aarch64-linux-gnu-gcc",
        "aarch64-linux-gnu-gcc -no-pie -fno-pie",
    ],
)
def test_every_slot_that_held_the_function_leads_to_the_hook_once(build, tmp_path):
    compiler, *flags = build.split()
    runner = QEMU if compiler.startswith("aarch64") else []
    if not all(map(shutil.which, [compiler, *runner[:1]])):
        pytest.skip(f"cannot build or run with {compiler}")
    program, plugin = tmp_path / "program", tmp_path / "plugin.so"
    common = [compiler, "-fno-builtin", "-D_GNU_SOURCE", f"-I{ROOT / 'src'}"]
    subprocess.run([*common, *flags, "-o", program, *SOURCES], check=True)
    shared = [*common, "-shared", "-fPIC", "-o", plugin, "-xc", "-"]
    subprocess.run(shared, input=PLUGIN, text=True, check=True)

    seen = dict(map(str.split, library.run(*runner, program, plugin).stdout.splitlines()))
    assert seen.pop("reassigned") == "0"
    assert seen == dict.fromkeys(
        ["call", "address", "data", "relro", "lazy_plugin", "bound_plugin"], "1"
    )
