"""The shop under any version of the Python SDK."""

import inspect
import sys
import time

import pyroscope


def spin(budget: int) -> None:
    start = time.thread_time_ns()
    while time.thread_time_ns() - start < budget:
        for _ in range(100_000):
            pass


def checkout(budget: int) -> None:
    spin(budget)


def browse(budget: int) -> None:
    spin(budget // 3)


def restock() -> list[bytes]:
    """Allocates 32 MiB."""
    return [bytes(64 << 10) for _ in range(512)]


def main(url: str, millis: str) -> None:
    has_memory = "mem_enabled" in inspect.signature(pyroscope.configure).parameters
    pyroscope.configure(
        application_name="shop",
        server_address=url,
        tags={"region": "eu-west"},
        **({"mem_enabled": True} if has_memory else {}),
    )
    shelves = restock()
    for handler in checkout, browse:
        with pyroscope.tag_wrapper({"route": handler.__name__}):
            cpu, wall = time.thread_time_ns(), time.monotonic_ns()
            handler(int(millis) * 1_000_000)
            cpu, wall = time.thread_time_ns() - cpu, time.monotonic_ns() - wall
            print("spent", handler.__name__, cpu, wall, flush=True)
    pyroscope.shutdown()
    # Not every version waits for its last upload.
    sys.stdin.readline()
    shelves.clear()


if __name__ == "__main__":
    main(*sys.argv[1:])
