"""A store of each format that there has been still gives the answers that it gave then."""

import json
import subprocess

import pytest
from support import ROOT, pyrometer
from support.server import Server, stacks_of

STORES = ROOT / "tests" / "stores"


def meaning(answer):
    return stacks_of(answer["flamegraph"]) if "flamegraph" in answer else answer


@pytest.mark.parametrize("archive", sorted(STORES.glob("*.tar.xz")), ids=lambda path: path.name)
def test_an_old_store_answers_as_it_did_before_and_after_compaction(archive, tmp_path):
    subprocess.run(["tar", "-xf", archive, "-C", tmp_path], check=True)
    answers = json.loads((tmp_path / "answers.json").read_text())
    assert "no damage" in pyrometer("admin", "check", "--storage-path", tmp_path / "store").stdout
    with Server(tmp_path / "store", "--retention", "0") as server:
        for _ in range(2):
            for method, message, answer in answers:
                assert meaning(answer)
                assert meaning(server.rpc(method, message)) == meaning(answer), message
            pyrometer("admin", "compact", "--server-address", server.url)
        assert "damaged" not in server.log


def test_todays_format_is_among_them(tmp_path):
    with Server(tmp_path):
        version = (tmp_path / "FORMAT").read_text().split()[-1]
    assert (STORES / f"format-{version}.tar.xz").exists(), "run tests/stores/make.py"
