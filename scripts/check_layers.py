"""check_layers.py SRC lists the includes under SRC that break the order of its folders."""

import re
import sys
from collections.abc import Iterator
from pathlib import Path

COMMON = ["base", "profile", "format", "net", "discover"]
IN_LIBRARY = ["unwind", "symbol", "runtime", "agent", "inproc", "api"]
COLLECTING = [*IN_LIBRARY, "workload", "observe", "preload"]
SERVING = ["store", "query", "scrape", "server"]
ORDER = [*COMMON, *COLLECTING, *SERVING, "cli"]

INCLUDE = re.compile(r'\s*#\s*include\s*"([^"/]+)/')


def objection(folder: str, included: str) -> str | None:
    if included == "..":
        return "write includes from src/, as in base/error.h"
    if included not in ORDER:
        return None
    if ORDER.index(included) > ORDER.index(folder):
        return f"{folder} comes before {included}, so it must not include it"
    if folder in SERVING and included in COLLECTING:
        return f"{folder} serves and {included} collects; share code through {', '.join(COMMON)}"
    return None


def faults(src: Path) -> Iterator[str]:
    for path in sorted(src.glob("*/**/*.[ch]")):
        folder = path.relative_to(src).parts[0]
        if folder not in ORDER:
            yield f"{path}: give {folder} a place in {Path(__file__).name}"
            continue
        for number, line in enumerate(path.read_text().splitlines(), 1):
            if (match := INCLUDE.match(line)) and (reason := objection(folder, match[1])):
                yield f"{path}:{number}: {reason}"


if __name__ == "__main__":
    sys.exit("\n".join(faults(Path(sys.argv[1]))) or None)
