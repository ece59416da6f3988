"""A cluster: a database and a prefix of its own, and nodes on them."""

import os
import tempfile
from contextlib import ExitStack
from pathlib import Path

from support import pyrometer
from support.backends import BUCKET, KEY_ID, SECRET
from support.server import Server


class Cluster(ExitStack):
    """A context manager, whose end stops the nodes."""

    def __init__(self, postgres, seaweed):
        super().__init__()
        self.postgres, self.seaweed = postgres, seaweed
        self.name = postgres.new_database()
        self.folder = Path(self.enter_context(tempfile.TemporaryDirectory()))
        self.env = {
            **{name: value for name, value in os.environ.items() if not name.startswith("AWS_")},
            "HOME": str(self.folder),
            "PYROMETER_STORAGE_PATH": str(self.folder / "cache"),
            "PYROMETER_POSTGRES_URL": postgres.url(self.name),
            "PYROMETER_S3_BUCKET": f"{BUCKET}/{self.name}",
            "PYROMETER_S3_ENDPOINT": seaweed.url,
            "AWS_ACCESS_KEY_ID": KEY_ID,
            "AWS_SECRET_ACCESS_KEY": SECRET,
        }

    def node(self, *flags, address="127.0.0.1:0", **variables):
        """Starts one. An empty variable counts as unset."""
        node = Server(None, *flags, address=address, env=self.env, variables=variables)
        return self.enter_context(node)

    def run(self, *words, check=True, **variables):
        added = {name: str(value) for name, value in variables.items()}
        return pyrometer(*words, check=check, env=self.env | added)

    def sql(self, statement):
        return self.postgres.sql(self.name, statement)

    def count(self, rows):
        return int(self.sql(f"SELECT count(*) FROM pyrometer.{rows}"))

    def objects(self, folder):
        return self.seaweed.sizes(f"{self.name}/{folder}")

    def forget(self, condition):
        """Makes it as if some nodes had been silent for minutes."""
        self.sql(f"UPDATE pyrometer.nodes SET seen = seen - interval '1 h' WHERE {condition}")


def compact(node):
    reply = node.request("POST", "/admin/compact")
    assert reply.status == 200, reply.body
