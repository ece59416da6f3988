"""What a cluster stands on: PostgreSQL and SeaweedFS, on loopback and in a temporary folder."""

import json
import os
import pwd
import shutil
import signal
import subprocess
import tempfile
import uuid
from pathlib import Path

from botocore.auth import S3SigV4Auth
from botocore.awsrequest import AWSRequest
from botocore.credentials import Credentials

from support import ROOT
from support.agent import certificate
from support.ports import free_ports
from support.scraping import eventually
from support.server import Client

PASSWORD, KEY_ID, SECRET = "hush-database", "PYROMETERKEY", "hush/secret+key"
BUCKET = "profiles"

WEED = Path(os.environ.get("PYRO_TEST_SEAWEEDFS", ROOT / ".cache/runtimes/seaweedfs/bin/weed"))
_INSTALLED = sorted(
    Path("/usr/lib/postgresql").glob("*/bin"), key=lambda path: float(path.parts[4])
)
POSTGRES = Path(os.environ.get("PYRO_TEST_POSTGRES", _INSTALLED[-1] if _INSTALLED else "/"))


def refusal():
    if not (POSTGRES / "initdb").exists() or not WEED.exists():
        return "no PostgreSQL and SeaweedFS; ./dev cluster test installs them"
    return None


class _Service:
    """A context manager. After stop(), start() brings it back with its data and its ports."""

    user = None
    stop_signal = signal.SIGKILL

    def __enter__(self):
        self.folder = Path(tempfile.mkdtemp(prefix="pyrometer-"))
        self.process = None
        try:
            for name, path in zip(("server.crt", "server.key"), certificate(), strict=True):
                (self.folder / name).write_bytes(path.read_bytes())
                (self.folder / name).chmod(0o600)
            self.prepare()
            self.start()
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *_):
        if self.process:
            self.stop()
        shutil.rmtree(self.folder)

    def start(self):
        with (self.folder / "log").open("a") as log:
            self.process = subprocess.Popen(
                [str(word) for word in self.command()],
                stdout=log,
                stderr=log,
                cwd=self.folder,
                user=self.user,
                env=os.environ | {"GOGC": "400"},  # or SeaweedFS does little but collect garbage
                start_new_session=True,  # so that Ctrl-C reaches only whoever started it
            )
        eventually(lambda: self.process.poll() is not None or self.is_ready())
        assert self.process.poll() is None, (self.folder / "log").read_text()[-2000:]

    def stop(self):
        self.process.send_signal(signal.SIGCONT)
        self.process.send_signal(self.stop_signal)
        self.process.wait()


class Postgres(_Service):
    stop_signal = signal.SIGQUIT  # without a checkpoint, as in a crash

    def __init__(self, **settings):
        self.settings = settings

    def prepare(self):
        (self.port,) = free_ports(1)
        (self.folder / "password").write_text(PASSWORD)
        if os.getuid() == 0:  # as which it refuses to run
            self.user = pwd.getpwnam("nobody").pw_uid
            for path in (self.folder, *self.folder.iterdir()):
                os.chown(path, self.user, -1)
        flags = "-U pyrometer --pwfile password -A scram-sha-256 -E UTF8 --no-locale --no-sync data"
        command = [POSTGRES / "initdb", *flags.split()]
        subprocess.run(command, cwd=self.folder, user=self.user, check=True, capture_output=True)

    def command(self):
        settings = {"listen_addresses": "127.0.0.1", "unix_socket_directories": "", "ssl": "on"}
        settings |= {
            "ssl_cert_file": "../server.crt",
            "ssl_key_file": "../server.key",
        } | self.settings
        flags = (f"--{name}={value}" for name, value in settings.items())
        return [POSTGRES / "postgres", "-D", "data", "-p", self.port, *flags]

    def is_ready(self):
        command = [POSTGRES / "pg_isready", "-q", "-d", self.url("postgres")]
        return subprocess.run(command).returncode == 0

    def url(self, database):
        return f"postgres://pyrometer:{PASSWORD}@127.0.0.1:{self.port}/{database}"

    def sql(self, database, statement):
        command = [POSTGRES / "psql", "-XqAt", "-d", self.url(database), "-c", statement]
        done = subprocess.run(command, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr
        return done.stdout.strip()

    def new_database(self):
        name = f"c{uuid.uuid4().hex}"
        self.sql("postgres", f"CREATE DATABASE {name}")
        return name


class Seaweed(_Service):
    def prepare(self):
        names = ["master.port", "volume.port", "filer.port", "s3.port"]
        names += [f"{name}.grpc" for name in names] + ["s3.port.https"]
        self.ports = dict(zip(names, free_ports(len(names)), strict=True))
        self.url = f"http://127.0.0.1:{self.ports['s3.port']}"
        self.filer = Client("127.0.0.1", self.ports["filer.port"])
        user = {"name": "pyrometer", "actions": ["Read", "Write", "List"]}
        user["credentials"] = [{"accessKey": KEY_ID, "secretKey": SECRET}]
        (self.folder / "s3.json").write_text(json.dumps({"identities": [user]}))

    def command(self):
        flags = (
            "-dir=. -ip=127.0.0.1 -ip.bind=127.0.0.1 -master.telemetry=false -master.peers=none"
            " -master.volumeSizeLimitMB=1024 -volume.max=64 -volume.minFreeSpace=0"
            f" -filer.localSocket={self.folder}/filer.sock -s3.localSocket={self.folder}/s3.sock"
            " -s3 -s3.config=s3.json -s3.port.iceberg=0 -s3.domainName=localhost"
            " -s3.cert.file=server.crt -s3.key.file=server.key"
        )
        ports = (f"-{name}={port}" for name, port in self.ports.items())
        return [WEED, "server", *flags.split(), *ports]

    def is_ready(self):
        try:
            made = self.filer.request("POST", f"/buckets/{BUCKET}/").status in (201, 409)
            # A new server takes one object at once, and then none for a quarter of a minute.
            return made and all(self.s3("PUT", "ready", b"yes").status == 200 for _ in range(3))
        except OSError:
            return False

    def stop(self):
        super().stop()
        for port in self.ports.values():
            for socket in Path("/tmp").glob(f"seaweedfs-*-{port}.sock"):
                socket.unlink()

    def s3(self, method, key, body=b""):
        request = AWSRequest(method, f"{self.url}/{BUCKET}/{key}", data=body)
        S3SigV4Auth(Credentials(KEY_ID, SECRET), "s3", "us-east-1").add_auth(request)
        gateway = Client("127.0.0.1", self.ports["s3.port"])
        return gateway.request(method, f"/{BUCKET}/{key}", body, dict(request.headers))

    def sizes(self, folder):
        """Returns the size of each object in a folder, by its name."""
        path = f"/buckets/{BUCKET}/{folder}/?limit=1000000"
        reply = self.filer.request("GET", path, headers={"Accept": "application/json"})
        entries = [] if reply.status == 404 else reply.json()["Entries"] or []
        return {entry["FullPath"].rpartition("/")[2]: entry["FileSize"] for entry in entries}
