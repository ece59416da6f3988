"""`pyrometer ebpf` stays under its cap on memory, and goes on naming what it can."""

import subprocess

import pytest
from support import library, profiling
from support.machine import BURN, Ebpf, named, stacks
from support.profiling import C_FLAGS, PROGRAMS, open_folder
from support.scraping import eventually

CAP_MIB = 64
FLAGS = ["--max-memory-mib", CAP_MIB, "--upload-interval", "500ms"]

# Each has a long name and an entry in .eh_frame.
FILLER = r"""
.macro function
filler_\@_{padding}: .cfi_startproc
nop; .cfi_adjust_cfa_offset 8; nop; .cfi_adjust_cfa_offset -8; ret
.cfi_endproc
.type filler_\@_{padding}, %function
.endm
.section .note.GNU-stack,"",%progbits
.text
.rept 300000
function
.endr
"""


def assert_under_the_cap(agent, server, last_service):
    eventually(lambda: stacks(server, service_name=last_service).through(*BURN))
    if not library.sanitizers():
        assert agent.peak_bytes() < CAP_MIB << 20


@pytest.fixture(scope="module")
def huge():
    """A program whose symbols and unwind tables are larger than the cap."""
    folder = open_folder()
    (folder / "filler.s").write_text(FILLER.format(padding="x" * 200))
    sources = [folder / "filler.s", PROGRAMS / "workloads.c"]
    subprocess.run(["gcc", *C_FLAGS, *sources, "-o", folder / "huge"], check=True)
    assert (folder / "huge").stat().st_size > CAP_MIB << 20
    return folder / "huge"


def test_a_huge_binary_gets_whole_named_stacks(group, server, huge):
    with Ebpf(server.url, group, *FLAGS) as agent:
        group.run(huge, "burn", 200)
        assert_under_the_cap(agent, server, "huge")
    assert stacks(server, service_name="huge").share(*BURN) > 0.9


def test_churn_of_processes_and_binaries_leaves_room_for_the_next(group, server):
    # Each copy is another file, and the added byte keeps anything from being shared by content.
    churn = "for i in $(seq 600); do cp $0 job; echo $i >>job; ./job burn 3; rm job; done"
    with Ebpf(server.url, group, *FLAGS) as agent:
        group.run("sh", "-c", churn, profiling.program("gcc"), cwd=open_folder())
        group.run(named("next"), "burn", 100)
        assert_under_the_cap(agent, server, "next")
    assert stacks(server, service_name="next").share(*BURN) > 0.8
    assert server.total() == pytest.approx(group.cpu_ns(), rel=0.15)
