"""Puts the library and the command into the wheel.

Off Linux, or with PYROMETER_BUILD=none, it has neither, and is the wheel for all other systems.
"""

from __future__ import annotations

import os
import platform
import re
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface


def platform_tag(library: Path, command: Path) -> str:
    if b"ld-linux" in command.read_bytes()[:4096]:  # so it needs this system's libraries
        return f"linux_{platform.machine()}"
    glibc = max(map(int, re.findall(rb"GLIBC_2\.(\d+)", library.read_bytes())))
    return f"manylinux_2_{glibc}_{platform.machine()}"


class NativeParts(BuildHookInterface):  # type: ignore[type-arg]
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        if sys.platform != "linux" or os.environ.get("PYROMETER_BUILD") == "none":
            return
        self.folder = TemporaryDirectory()
        library, command = (Path(self.folder.name, n) for n in ("libpyrometer.so", "pyrometer"))
        script = Path(self.root).parent / "native.sh"
        subprocess.run([script, self.folder.name, library.name, command.name], check=True)
        build_data["force_include"][str(library)] = f"pyrometer/{library.name}"
        build_data["shared_scripts"][str(command)] = command.name
        build_data["tag"] = f"py3-none-{platform_tag(library, command)}"
        build_data["pure_python"] = False
