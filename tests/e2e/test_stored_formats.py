"""A store of each format that there has been still gives the answers that it gave then."""

import pytest
from support import pyrometer
from support.server import Server
from support.stores import STORES, assert_answers, unpack


@pytest.mark.parametrize("archive", sorted(STORES.glob("*.tar.xz")), ids=lambda path: path.name)
def test_an_old_store_answers_as_it_did_before_and_after_compaction(archive, tmp_path):
    answers = unpack(archive, tmp_path)
    assert "no damage" in pyrometer("admin", "check", "--storage-path", tmp_path / "store").stdout
    with Server(tmp_path / "store", "--retention", "0") as server:
        for _ in range(2):
            assert_answers(server, answers)
            pyrometer("admin", "compact", "--server-address", server.url)
        assert "damaged" not in server.log


def test_todays_format_is_among_them(tmp_path):
    with Server(tmp_path):
        version = (tmp_path / "FORMAT").read_text().split()[-1]
    assert (STORES / f"format-{version}.tar.xz").exists(), "run tests/stores/make.py"
