"""What a toolchain that is too old means for a test."""

import os

import pytest

from sdks.shops import TooOld


def result_or_skip(future):
    """CI has every toolchain, so there it fails."""
    try:
        return future.result()
    except TooOld as reason:
        if os.environ.get("CI"):
            raise
        pytest.skip(str(reason))
