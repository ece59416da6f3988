"""cluster.py [PORT] runs three nodes, on that port and the next two, until it is interrupted."""

import argparse
import signal
import sys
from contextlib import suppress

from support.backends import Postgres, Seaweed
from support.cluster import Cluster


def run(first_port: int) -> None:
    with Postgres() as postgres, Seaweed() as seaweed, Cluster(postgres, seaweed) as cluster:
        nodes = [cluster.node(address=f"127.0.0.1:{first_port + i}") for i in range(3)]
        print("The nodes are", *(node.url for node in nodes))
        print("Their data is gone after Ctrl-C. To start one more:\n")
        for name, value in cluster.env.items():
            if name.startswith(("PYROMETER_S3", "PYROMETER_POSTGRES", "AWS_")):
                print(f"  export {name}={value}")
        print(f"  build/pyrometer server --api-bind-addr 127.0.0.1:{first_port + 3}", flush=True)
        signal.pause()


if __name__ == "__main__":
    parser = argparse.ArgumentParser(prog="./dev cluster")
    parser.add_argument("port", nargs="?", type=int, default=4040)
    port = parser.parse_args().port
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        signal.signal(number, signal.default_int_handler)
    try:
        with suppress(KeyboardInterrupt):
            run(port)
    except AssertionError as failure:
        sys.exit(str(failure).strip())
