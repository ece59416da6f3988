"""The stores in tests/stores, one of each format, and the answers that they once gave."""

import json
import subprocess

from support import ROOT
from support.server import stacks_of

STORES = ROOT / "tests" / "stores"


def unpack(archive, folder):
    """Makes folder/store, and returns its calls with their answers."""
    subprocess.run(["tar", "-xf", archive, "-C", folder], check=True)
    return json.loads((folder / "answers.json").read_text())


def assert_answers(server, answers):
    def meaning(answer):
        return stacks_of(answer["flamegraph"]) if "flamegraph" in answer else answer

    for method, message, answer in answers:
        assert meaning(answer)
        assert meaning(server.rpc(method, message)) == meaning(answer), message
