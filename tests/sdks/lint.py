"""`python -m sdks.lint go` or `rust` runs that language's linter on its shop."""

import os
import sys

from sdks import shops


def go():
    shops.require_go()
    shops.run("go", "vet", "./...", cwd=shops.SOURCES / "go")


def rust():
    # `cargo clippy` would compile the SDK a second time, only to check it.
    shops.compile_rust(".", "--deny=warnings", RUSTC_WORKSPACE_WRAPPER="clippy-driver")


if __name__ == "__main__":
    try:
        {"go": go, "rust": rust}[sys.argv[1]]()
    except shops.TooOld as reason:
        print(f"skipped: {reason}", file=sys.stderr)
        sys.exit(1 if os.environ.get("CI") else 0)
    except RuntimeError as failure:
        sys.exit(str(failure))
