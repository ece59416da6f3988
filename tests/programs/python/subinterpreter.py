"""Runs code in a second interpreter."""

import importlib
import os
import sys

SOURCE = f"""
import sys
sys.path.insert(0, {os.path.dirname(__file__)!r})
from work import spin
def inside():
    spin(0.3)
inside()
"""


def outside():
    name = "_interpreters" if sys.version_info >= (3, 13) else "_xxsubinterpreters"
    interpreters = importlib.import_module(name)
    interpreter = interpreters.create()
    assert not interpreters.run_string(interpreter, SOURCE)
    interpreters.destroy(interpreter)


outside()
