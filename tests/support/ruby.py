"""Runs the Ruby programs of tests/programs/ruby."""

import subprocess

import pytest

from support import interpreters
from support.profiling import PROGRAMS

FOLDER = PROGRAMS / "ruby"
WORK = FOLDER / "work.rb"


def command(ruby, *words):
    """RubyGems takes a while to load, and the programs need none."""
    return [ruby.path, "--disable-gems", *words]


def ask(ruby, expression, *options):
    words = command(ruby, *options, "-rrbconfig", "-e", f"print(({expression}))")
    return subprocess.run(words, check=True, capture_output=True, text=True).stdout


def record_work(mode, ruby, *parts, **options):
    return interpreters.record(mode, *command(ruby, WORK, *parts), **options)


def yjit_options(ruby):
    """Returns options that compile every method at once, or skips the test."""
    options = ["--yjit", "--yjit-call-threshold=1", "--yjit-exec-mem-size=8"]
    if ask(ruby, "defined?(RubyVM::YJIT) && RubyVM::YJIT.enabled?", *options) != "true":
        pytest.skip(f"{ruby.name} was built without YJIT")
    return options
